"""Make and revoke the credential that a stack's work runs on, once the caller's token has expired.

Both kinds can revoke themselves. That is why the application credential is an unrestricted one: a colleague who deletes
the stack, or a token that expires during the delete, could not revoke it otherwise.
"""

from __future__ import annotations

import json
import secrets
from typing import Any

import urllib3

from chalicelib.cloud import errors, identity
from chalicelib.cloud.client import segment
from chalicelib.cloud.credential import Credential
from chalicelib.cloud.identity import Caller
from chalicelib.settings import settings

_TRUSTS = "/OS-TRUST/trusts"


def new_marker(root: str) -> str:
    """Names what `delegate` makes. Store it first, so that `find` can see what a crash left."""
    return f"latent-{root}-{secrets.token_hex(4)}"


def delegate(caller: Caller, marker: str) -> Credential | None:
    """A trust, or else an application credential. None if Keystone lets this caller make neither."""
    if caller.restricted:
        return None
    if settings().trustee_id and not caller.application:
        trust = {
            "trustor_user_id": caller.user,
            "trustee_user_id": settings().trustee_id,
            "project_id": caller.project,
            "impersonation": True,
            "roles": [{"name": role} for role in caller.roles],
            "latent_marker": marker,
        }
        if made := _make(caller, _TRUSTS, "trust", trust):
            return Credential("trust", id=made["id"], user=caller.user)
    application = {"name": marker, "description": "Latent runs one stack on this.", "unrestricted": True}
    if made := _make(caller, _applications(caller.user), "application_credential", application):
        return Credential("application", made["secret"], made["id"], caller.user)
    return None


def find(caller: Caller, marker: str) -> list[Credential]:
    """Whatever this caller has delegated under a marker, without its secret."""
    listed = _list(caller, f"{_applications(caller.user)}?name={marker}", "application_credentials")
    found = [Credential("application", id=each["id"], user=caller.user) for each in listed if each["name"] == marker]
    if settings().trustee_id and not caller.application:
        listed = _list(caller, f"{_TRUSTS}?trustor_user_id={segment(caller.user)}", "trusts")
        ids = (each["id"] for each in listed if each.get("latent_marker") == marker)
        found += [Credential("trust", id=each, user=caller.user) for each in ids]
    return found


def revoke(credential: Credential, root: str, token: str) -> None:
    """With `token` if that has the right, or else with the credential itself. Already gone is success.

    Raises CloudError if it still exists. `root` is only for the message.
    """
    base = _TRUSTS if credential.kind == "trust" else _applications(credential.user)
    path = f"{base}/{segment(credential.id)}"
    if token and _deleted(path, token):
        return
    try:
        own = identity.log_in(credential).token
    except errors.Unauthorized:
        return  # It went with its owner, or with the owner's role.
    if not _deleted(path, own):
        raise errors.CloudError(f"Keystone would not revoke the credential of the stack {root}.", 403, "Forbidden")


def works(credential: Credential) -> bool:
    try:
        identity.log_in(credential)
    except errors.Unauthorized:
        return False
    return True


def serves(credential: Credential, caller: Caller) -> bool:
    """Whether it still logs in, and would give this caller no role that the caller lacks."""
    try:
        login = identity.log_in(credential)
    except errors.Unauthorized:
        return False
    return caller.is_admin or set(login.roles) <= set(caller.roles)


def _applications(user: str) -> str:
    return f"/users/{segment(user)}/application_credentials"


def _call(method: str, path: str, token: str, body: Any = None) -> urllib3.BaseHTTPResponse:
    reply = identity.keystone(method, path, {"X-Auth-Token": token}, None if body is None else json.dumps(body))
    if reply.status >= 500 or reply.status == 429:
        raise errors.Unavailable(f"Keystone answered {reply.status}.", reply.status)
    return reply


def _make(caller: Caller, path: str, key: str, body: dict[str, Any]) -> dict[str, Any] | None:
    reply = _call("POST", path, caller.token, {key: body})
    if reply.status == 401:
        raise errors.Unauthorized("The token has been revoked.", 401)
    made: dict[str, Any] | None = identity.document(reply, key) if reply.status == 201 else None
    return made


def _list(caller: Caller, path: str, key: str) -> list[dict[str, Any]]:
    reply = _call("GET", path, caller.token)
    return list(identity.document(reply, key)) if reply.status == 200 else []


def _deleted(path: str, token: str) -> bool:
    return _call("DELETE", path, token).status in (200, 204, 404)

"""Who a caller is, by Keystone's word. It uses plain HTTP, because the SDK is slow to load."""

from __future__ import annotations

import functools
import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import urllib3
from cachetools import TLRUCache

from chalicelib.cloud import errors, transport
from chalicelib.cloud.credential import Credential
from chalicelib.cloud.passwords import password
from chalicelib.settings import names, settings

CACHE_SECONDS = 60
CACHE_SIZE = 50_000  # In endpoints, which are most of a token: some 25 MB.
TIMEOUT = 12
_FROM_EC2_KEYS = "ec2credential"
_TOKEN = re.compile(r"[!-~]{1,8192}")


@dataclass(frozen=True)
class Caller:
    token: str = field(repr=False)
    user: str
    user_name: str
    project: str  # Empty unless the token is scoped to one.
    roles: tuple[str, ...]
    expires: float
    is_admin: bool = False  # Of the whole cloud: every project's stacks are in reach.
    may_use_admin_types: bool = False
    restricted: bool = False  # Keystone lets this login delegate nothing.
    application: str = ""  # The application credential that it logged in with.
    application_name: str = ""
    access_rules: list[dict[str, str]] | None = None
    catalog: list[dict[str, Any]] = field(default_factory=list, repr=False)

    @property
    def can_write(self) -> bool:
        return _has_any(self.roles, settings().writer_roles) or _has_any(self.roles, settings().admin_roles)

    @property
    def credential(self) -> Credential:
        return Credential("token", self.token, user=self.user)


_cache: TLRUCache[bytes, Caller] = TLRUCache(
    CACHE_SIZE,
    ttu=lambda _, caller, now: min(now + CACHE_SECONDS, caller.expires),
    timer=lambda: time.time(),
    getsizeof=lambda caller: min(10 + sum(len(each["endpoints"]) for each in caller.catalog), CACHE_SIZE),
)
_lock = threading.Lock()


def keystone(
    method: str, path: str, headers: dict[str, str] | None = None, body: Any = None
) -> urllib3.BaseHTTPResponse:
    """One call to the configured Keystone, whatever its status. `body` is JSON, as text or as a value."""
    url = settings().auth_url + path
    content = body if isinstance(body, str | None) else json.dumps(body)
    sent = {"Accept": "application/json", **({"Content-Type": "application/json"} if content else {})}
    # A kept connection may have been closed, so what is safe to repeat is tried twice.
    retries = urllib3.Retry(1, redirect=False, respect_retry_after_header=False)
    try:
        with transport.within(TIMEOUT):
            return _pool().request(
                method,
                url,
                body=content.encode() if content else None,
                headers=sent | (headers or {}),
                redirect=False,
                retries=retries,
            )
    except urllib3.exceptions.HTTPError as error:
        transport.raise_if_certificate(error, url)
        cause = type(getattr(error, "reason", None) or error).__name__
        raise errors.Unavailable(f"Keystone did not answer ({cause}).") from None


def document(reply: urllib3.BaseHTTPResponse, key: str) -> Any:
    try:
        return json.loads(reply.data)[key]
    except (ValueError, KeyError, TypeError):
        raise errors.Unavailable(f"Keystone's answer (HTTP {reply.status}) is not in Keystone's format.") from None


def reason(reply: urllib3.BaseHTTPResponse) -> str:
    """Why Keystone refused, in its own words."""
    if "Openstack-Auth-Receipt" in reply.headers:
        return "the user must log in with several factors"
    try:
        return f"HTTP {reply.status}: {document(reply, 'error')['message'][:300]}"
    except (errors.Unavailable, KeyError, TypeError):
        return f"HTTP {reply.status}"


def moment(text: str) -> float:
    """Keystone's times are in UTC, and only some of them say so."""
    parsed = datetime.fromisoformat(text)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def validate(token: str) -> Caller:
    """Raises Unauthorized or Unavailable. A token validates itself, so Latent needs no account."""
    if not _TOKEN.fullmatch(token):
        raise errors.Unauthorized("The token is malformed.", 401)
    key = hashlib.sha256(f"{settings().auth_url} {token}".encode()).digest()
    with _lock:
        if known := _cache.get(key):
            return replace(known, token=token)
    caller = _caller(token, describe(token))
    with _lock:
        _cache[key] = replace(caller, token="")  # The token itself does not outlive its request.
    return caller


def describe(token: str) -> dict[str, Any]:
    headers = {"X-Auth-Token": token, "X-Subject-Token": token, "OpenStack-Identity-Access-Rules": "1.0"}
    reply = keystone("GET", "/auth/tokens", headers)
    if reply.status == 403 and settings().trustee_id:
        # A token from EC2 keys works in every service but Keystone, so it cannot validate itself.
        second = keystone("GET", "/auth/tokens", headers | {"X-Auth-Token": _trustees_token()})
        if second.status == 200 and _FROM_EC2_KEYS in document(second, "token")["methods"]:
            reply = second
    return _token(reply)


def log_in(credential: Credential) -> Caller:
    """Ask Keystone afresh whether a stored credential works. Raises Unauthorized or Unavailable."""
    if credential.kind == "token":
        return validate(credential.secret)
    if credential.kind == "trust":
        auth: dict[str, Any] = {"identity": _trustee(), "scope": {"OS-TRUST:trust": {"id": credential.id}}}
    else:
        secret = {"id": credential.id, "secret": credential.secret}
        auth = {"identity": {"methods": ["application_credential"], "application_credential": secret}}
    reply = keystone("POST", "/auth/tokens", body={"auth": auth})
    return _caller(reply.headers.get("X-Subject-Token", ""), _token(reply))


def ec2_token(signed: dict[str, Any]) -> str | None:
    """A token for whoever signed a request with EC2 keys. Newer Keystones answer only a user with the service role."""
    headers = {"X-Auth-Token": _trustees_token()} if settings().trustee_id else {}
    reply = keystone("POST", "/ec2tokens", headers, {"credentials": signed})
    try:
        return validate(reply.headers.get("X-Subject-Token", "")).token if reply.status == 200 else None
    except errors.Unauthorized:
        return None


def _trustees_token() -> str:
    """It is scoped to the trustee's default project, which is where a service role must be."""
    login = keystone("POST", "/auth/tokens?nocatalog", body={"auth": {"identity": _trustee()}})
    return login.headers.get("X-Subject-Token", "")


def _trustee() -> dict[str, Any]:
    user = {"id": settings().trustee_id, "password": password("trustee_password")}
    return {"methods": ["password"], "password": {"user": user}}


def _token(reply: urllib3.BaseHTTPResponse) -> dict[str, Any]:
    if reply.status in (400, 401, 403, 404):
        raise errors.Unauthorized(reason(reply), 401)
    if reply.status not in (200, 201):
        raise errors.Unavailable(f"Keystone answered {reply.status}.", reply.status)
    body: dict[str, Any] = document(reply, "token")
    return body


def _caller(token: str, body: dict[str, Any]) -> Caller:
    roles = tuple(role["name"] for role in body.get("roles") or ())
    application = body.get("application_credential") or {}
    has_admin_role = _has_any(roles, settings().admin_roles)
    return Caller(
        token,
        body["user"]["id"],
        body["user"].get("name", ""),
        (body.get("project") or {}).get("id", ""),
        roles,
        moment(body["expires_at"]),
        is_admin=has_admin_role and ("system" in body or _is_admin_project(body)),
        # These types act with the caller's own rights, so the cloud's policy has the last word on them.
        may_use_admin_types=has_admin_role and "domain" not in body and body.get("is_admin_project", True),
        restricted=bool(application.get("restricted"))
        or "OS-TRUST:trust" in body
        or _FROM_EC2_KEYS in body.get("methods", ()),
        application=application.get("id", ""),
        application_name=application.get("name", ""),
        access_rules=application.get("access_rules"),
        catalog=body.get("catalog") or [],
    )


def _has_any(roles: tuple[str, ...], setting: str) -> bool:
    return not {role.lower() for role in roles}.isdisjoint(names(setting.lower()))


def _is_admin_project(body: dict[str, Any]) -> bool:
    """A token has `is_admin_project` only where Keystone names such a project, which few clouds do."""
    project, named = body.get("project"), settings().admin_project
    if not project or not named:
        return False
    # Whoever manages another domain can make a project of any name in it.
    in_default_domain = project.get("domain", {}).get("id") == "default"
    return bool(
        body.get("is_admin_project", project["id"] == named or (in_default_domain and project["name"] == named))
    )


@functools.cache
def _pool() -> urllib3.PoolManager:
    # Half the time for each of two tries to connect.
    return transport.prepared(urllib3.PoolManager(maxsize=16, timeout=urllib3.Timeout(TIMEOUT, connect=TIMEOUT / 2)))

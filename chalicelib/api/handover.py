"""Choose the credential for a request, store the request, and revoke what no stack uses any more.

A note is written before a credential is made or superseded, and removed once that is settled. So if this function dies
half way, the project's next change finds the note and finishes the job.
"""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from chalicelib.api import credentials
from chalicelib.api.http import ApiError, Request
from chalicelib.cloud import delegation, errors
from chalicelib.cloud.credential import Credential
from chalicelib.cloud.identity import Caller
from chalicelib.driver.telemetry import log
from chalicelib.engine.care import CHECK, care
from chalicelib.engine.model import DELEGATION, Wanted
from chalicelib.resources import registry
from chalicelib.settings import settings
from chalicelib.store import roots, trees
from chalicelib.store.records import ProjectRecords

ABANDONED = 60  # Seconds after which the request that wrote a note is surely over.
FORGOTTEN = 30 * 86_400
PER_REQUEST = 2


@dataclass(frozen=True)
class Need:
    cloud: bool = False  # The work calls the cloud.
    unattended: str = ""  # What will do so long after the request.

    @classmethod
    def of(cls, types: Iterable[str], tags: Collection[str] = (), *, cloud: bool = False) -> Need:
        kinds = {name: registry.get(name) for name in types}
        cloud = cloud or any(not kind.local for kind in kinds.values())
        unattended = next((name for name, kind in kinds.items() if kind.unattended), "")
        if not unattended and care(tags).interval and any(not kind.local for kind in kinds.values()):
            unattended = f"The tag {CHECK}"
        return cls(cloud or bool(unattended), unattended)


def submit(request: Request, wanted: Wanted, need: Need, store: Callable[[], None]) -> None:
    """`wanted.credential` is the stack's present one, and is replaced before `store` is called."""
    caller, old = request.caller, wanted.credential
    notes: list[dict[str, Any]] = []
    records = ProjectRecords(wanted.project)

    def note(**content: Any) -> str:
        marker = delegation.new_marker(wanted.root)
        notes.append({"marker": marker, "root": wanted.root, "user": caller.user, "at": time.time(), **content})
        records.put(DELEGATION, marker, notes[-1])
        return marker

    def delegate() -> Credential | None:
        made = None if caller.restricted else delegation.delegate(caller, note())
        if made:
            notes[-1]["credential"] = dataclasses.asdict(made)
        return made

    try:
        wanted.credential = _choose(caller, wanted, need, delegate)
        if wanted.credential == caller.credential:
            wanted.foreign = wanted.project != caller.project
        elif wanted.credential != old:
            wanted.foreign = False
        wanted.user, wanted.token = caller.user, caller.token if wanted.action == "DELETE" else ""
        if old.delegated and old != wanted.credential:
            note(credential=dataclasses.asdict(old))
        store()
    finally:
        # The store is asked again, because an error does not prove that nothing was written.
        for each in notes:
            _settle(caller, records, each)
    if notes:
        _tidy(request, records)


def _choose(caller: Caller, wanted: Wanted, need: Need, delegate: Callable[[], Credential | None]) -> Credential:
    old, action = wanted.credential, wanted.action
    if wanted.project != caller.project:
        return _for_admin(caller, wanted, need)
    if not need.cloud:
        return caller.credential
    # A new template must run on its sender's roles. An action on what is there may run as whoever built it.
    fresh = action in ("CREATE", "ADOPT", "UPDATE") or (action == "DELETE" and old.user != caller.user)
    if not fresh and old.kind != "token" and delegation.serves(old, caller):
        return old
    if lasting := delegate() or credentials.usable(caller, wanted.project):
        return lasting
    # Nor may an action swap a lasting credential that works for a token that will expire.
    if need.unattended and action != "DELETE" and (fresh or (old.kind != "token" and delegation.works(old))):
        remedy = (
            "Log in with a password or an unrestricted application credential"
            if caller.restricted
            else "See why `openstack application credential create` fails (your roles may have changed)"
        )
        message = (
            f"{need.unattended} works long after this request, and Keystone does not let this login delegate. "
            f"{remedy}, or register a credential that has none but your roles: latent credential set."
        )
        raise ApiError(400, message, "MissingCredentialError")
    return caller.credential


def _for_admin(caller: Caller, wanted: Wanted, need: Need) -> Credential:
    """An admin's token reaches any project's objects, but would make new ones in the admin's own project."""
    old = wanted.credential
    if wanted.generation > 1 and (not need.cloud or (not wanted.foreign and delegation.serves(old, caller))):
        return old
    if not need.cloud or wanted.action in ("DELETE", "SUSPEND", "RESUME", "CHECK"):
        return caller.credential
    if registered := credentials.usable(caller, wanted.project):
        return registered
    message = "Latent has no working credential for this stack's project. Use a token that is scoped to that project."
    raise ApiError(400, message, "MissingCredentialError")


def _tidy(request: Request, records: ProjectRecords) -> None:
    caller, before = request.caller, max(time.time() - ABANDONED, settings().started_at)
    left = [each for each in records.list(DELEGATION) if each["at"] < before]
    for each in left:
        if each["at"] < time.time() - FORGOTTEN:
            records.delete(DELEGATION, each["marker"])
    for each in [each for each in left if "credential" in each or each["user"] == caller.user][-PER_REQUEST:]:
        if request.time_left > 15:
            _settle(caller, records, each)


def _settle(caller: Caller, records: ProjectRecords, note: dict[str, Any]) -> None:
    """A failure here blocks nothing: the note stays."""
    try:
        current = roots.wanted(note["root"])
        # A delete can end just before a second one is stored, and then no driver revokes the second's credential.
        if current and current.action == "DELETE" and (stack := trees.stack(current.root, current.root)):
            current = None if stack.deleted else current
        made = [Credential(**note["credential"])] if "credential" in note else delegation.find(caller, note["marker"])
        for credential in made:
            if not current or current.credential.id != credential.id:
                token = caller.token if caller.user == credential.user and not caller.restricted else ""
                delegation.revoke(credential, note["root"], token)
        records.delete(DELEGATION, note["marker"])
    except errors.CloudError as error:
        log.warning("A credential was not revoked", stack=note["root"], error=error.kind)

"""Choose the credential for a request: the least that will do, for the shortest time."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from chalicelib.api.auth import registered
from chalicelib.api.auth.need import Need
from chalicelib.api.auth.revocation import Ledger
from chalicelib.api.http.request import ApiError, Request
from chalicelib.cloud import delegation
from chalicelib.cloud.credential import Credential
from chalicelib.cloud.identity import Caller
from chalicelib.driver.telemetry import log
from chalicelib.engine.state import requests
from chalicelib.engine.state.requests import Access, DesiredState, WithTemplate
from chalicelib.settings import settings
from chalicelib.store import roots

# Seconds that a credential must outlast the deadline by. Steps that are under way, and a forced delete, go on past it.
OVERRUN = 600
# A new one gets this much more, so that requests which follow one another closely can share it.
SPARE = 300


def submit(request: Request, desired: DesiredState, need: Need, store: Callable[[DesiredState], None]) -> None:
    """`desired` has the stack's present credential. `store` is given it with the one that is chosen."""
    _submit(request, desired, need, desired.revision.request, store)


def renew(request: Request, desired: DesiredState, need: Need, *, working: bool) -> None:
    """Before work that is no revision, such as a health check. `working` says that the credential is in use now."""
    old = desired.access.credential
    if not (old.standing and need.unattended) and not ((working or old.standing) and delegation.works(old)):
        _submit(request, desired, need, None, roots.amend)


def require_possible(caller: Caller, desired: DesiredState, need: Need) -> None:
    """For a preview: refuse a login that `submit` is sure to refuse, without making a credential to find out."""

    def suppose(root: str, expires: float) -> Credential:
        delegation.require_able(caller)
        return caller.credential

    if caller.restricted or desired.project != caller.project:
        _Choice(caller, desired, need, desired.revision.request).access(suppose)


def _submit(
    request: Request,
    desired: DesiredState,
    need: Need,
    asked: requests.Request | None,
    store: Callable[[DesiredState], None],
) -> None:
    with Ledger(request, desired.project) as ledger:
        access, old = _Choice(request.caller, desired, need, asked).access(ledger.delegate), desired.access.credential
        if old.id != access.credential.id:
            ledger.retire(old, desired.root)
        revoker = request.caller.credential if isinstance(asked, requests.Delete) else None
        in_person = access.in_person if asked is None else _in_person(request.caller, desired, need, asked)
        store(replace(desired, access=replace(access, revoker=revoker, in_person=in_person)))


def _in_person(caller: Caller, desired: DesiredState, need: Need, asked: requests.Request) -> Credential | None:
    builds = isinstance(asked, WithTemplate | requests.Restore | requests.Cancel)
    own = caller.project == desired.project and not (caller.application or caller.restricted)
    return replace(caller.credential, expires=caller.expires) if need.trusts and builds and own else None


@dataclass
class _Choice:
    caller: Caller
    desired: DesiredState
    need: Need
    asked: requests.Request | None

    def __post_init__(self) -> None:
        self.old = self.desired.access.credential
        self.deleting = isinstance(self.asked, requests.Delete)
        options = self.desired.revision.options
        timeout = options.timeout_mins * 60 if options.timeout_mins else settings().stack_timeout
        if isinstance(self.asked, WithTemplate | requests.Restore) and not options.disable_rollback:
            timeout *= 2  # A rollback has a time-out of its own, which starts when the operation fails.
        self.needed_until = time.time() + (0 if isinstance(self.asked, requests.Stop) else timeout) + OVERRUN

    def access(self, delegate: Callable[[str, float], Credential]) -> Access:
        caller, need, old = self.caller, self.need, self.old
        if self.desired.project != caller.project:
            return self._for_admin()
        if isinstance(self.asked, requests.Stop):  # It begins no work, and must not wait for a login that hangs.
            return self.desired.access
        if not need.cloud:
            return Access(caller.credential)
        if self._keeps_old():
            return self.desired.access
        # What scales now still does if this request fails, though its template may have nothing of the kind.
        provisional = not need.standing and not self.deleting and (need.unsure or self._was_standing())
        expires = 0.0 if provisional or (need.standing and not self.deleting) else self.needed_until + SPARE
        try:
            return Access(delegate(self.desired.root, expires), provisional=provisional)
        except delegation.CannotDelegate as refusal:
            why = str(refusal)
        if lasting := registered.usable(caller, self.desired.project, expires):
            return Access(lasting, provisional=provisional)
        # Nor may an action swap a standing credential that works for a token that will expire.
        if need.unattended and not self.deleting and (self._is_new or (old.standing and delegation.works(old))):
            raise ApiError(400, self._refusal(why), "MissingCredentialError")
        if not caller.restricted:
            log.warning("A stack runs on its caller's token", root=self.desired.root, reason=why)
        return Access(caller.credential)

    @property
    def _is_new(self) -> bool:
        return isinstance(self.asked, WithTemplate)

    def _keeps_old(self) -> bool:
        """A new template must run on its sender's roles. An action on what is there may run as whoever built it."""
        old, need = self.old, self.need
        if self._is_new or old.kind == "token" or (self.deleting and old.user != self.caller.user):
            return False
        if self.desired.access.provisional and not need.unattended:
            return False  # The driver may be revoking it just now.
        if old.lapsed(self.needed_until) or (need.standing and not old.standing and not self.deleting):
            return False
        if old.kind == "registered" and (self.deleting or not need.unattended):
            return False  # The project may have replaced it, and it is revoked once no stack needs it.
        return delegation.serves(old, self.caller)

    def _was_standing(self) -> bool:
        return self.old.standing and (not self.desired.access.provisional or delegation.works(self.old))

    def _for_admin(self) -> Access:
        """An admin's token reaches any project's objects, but would make new ones in the admin's own project."""
        caller, need, access = self.caller, self.need, self.desired.access
        if self.desired.revision.number > 1 and not need.cloud:
            return access
        harmless = self.asked is None or isinstance(
            self.asked, requests.Delete | requests.Suspend | requests.Resume | requests.Check | requests.Stop
        )
        if not isinstance(self.asked, requests.Create | requests.Adopt) and not access.foreign:
            # It need not last for the whole time-out: there may be no other to be had, and most work is far shorter.
            lasts = not self.old.lapsed(time.time() + OVERRUN) and (
                harmless or self.old.standing or not need.unattended
            )
            if lasts and delegation.serves(self.old, caller):
                return replace(access, provisional=access.provisional and not need.standing)
        if harmless or not need.cloud:
            return Access(caller.credential, foreign=True)
        expires = 0.0 if need.standing or need.unsure or self.old.standing else self.needed_until + SPARE
        if lasting := registered.usable(caller, self.desired.project, expires):
            return Access(lasting)
        message = (
            "Latent has no credential of this stack's project that lasts for this work. Use a token that is scoped to "
            "that project, or have a member register one: latent credential set."
        )
        raise ApiError(400, message, "MissingCredentialError")

    def _refusal(self, why: str) -> str:
        remedy = (
            "Log in with a password or an unrestricted application credential"
            if self.caller.restricted
            else "Mend that (`openstack application credential create` fails likewise)"
        )
        return (
            f"{self.need.unattended} works long after this request, and this login cannot delegate: {why}. "
            f"{remedy}, or register a credential that has none but your roles: latent credential set."
        )

"""Call one step of a type and turn whatever happens into an outcome that can be stored."""

from __future__ import annotations

import dataclasses
import logging
import traceback
from dataclasses import dataclass, field
from typing import Any, Literal

from chalicelib.cloud import errors
from chalicelib.resources.context import Context, Record
from chalicelib.resources.contract import Done, Failed, NeedsReplacement, Pending, ResourceType, Result, Retry, Waiting
from chalicelib.template.problems import TemplateError

log = logging.getLogger(__name__)

Status = Literal["done", "pending", "waiting", "failed", "conflict", "unavailable", "replace"]


@dataclass
class Outcome:
    status: Status
    id: str | None = None
    state: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    published: list[Record] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    after: float = 0.0
    until: float | None = None
    kind: str = ""
    message: str = ""
    doubt: bool = False  # The step may have had an effect that it did not see.


def perform(kind: ResourceType, verb: str, ctx: Context) -> Outcome:
    try:
        outcome = _from_result(_call(kind, verb, ctx))
    except NeedsReplacement as error:
        outcome = Outcome("replace", message=str(error))
    except Failed as error:
        outcome = Outcome("conflict" if isinstance(error, Retry) else "failed", kind=error.kind, message=str(error))
    except TemplateError as error:
        outcome = Outcome("failed", kind=error.problems[0].kind, message=str(error))
    except errors.CloudError as error:
        outcome = from_cloud(error)
    except Exception as error:
        # A bug in one type must fail one resource, not stall a stack. Its text may hold a secret: log only where.
        log.error(
            "%s in %s.%s\n%s", type(error).__name__, kind.name, verb, "".join(traceback.format_tb(error.__traceback__))
        )
        outcome = Outcome("failed", kind=type(error).__name__, message=f"Latent failed here: {error}", doubt=True)
    outcome.id, outcome.state, outcome.data = ctx.id, ctx.state, ctx.data
    outcome.notes, outcome.published = ctx.notes, ctx.published
    return outcome


def _call(kind: ResourceType, verb: str, ctx: Context) -> Result:
    if verb == "read":
        return Done(dict.fromkeys(ctx.reading) | dict(kind.read(ctx)))
    if verb == "observe":
        return Done(_observe(kind, ctx))
    if verb == "inspect":
        return _inspect(kind, ctx)
    if ctx.doubt and verb in ("create", "delete") and not _settle_doubt(kind, ctx):
        return Pending()
    if verb == "delete" and ctx.id is None and not ctx.data and not kind.local:
        return Done()
    result: Result = getattr(kind, verb)(ctx)
    return result


def _observe(kind: ResourceType, ctx: Context) -> dict[str, Any]:
    """A 404 may be about something that the object only names. That must not have the object replaced."""
    try:
        return dict(kind.observe(ctx))
    except errors.NotFound as error:
        kind.check(ctx)
        raise errors.CloudError(str(error), error.status, "BadReference") from None


def _inspect(kind: ResourceType, ctx: Context) -> Result:
    """Only a clear answer is a finding. Any other error leaves the object's health unknown."""
    try:
        result = kind.check(ctx)
        return Done({"actual": _observe(kind, ctx)}) if isinstance(result, Done) else result
    except errors.NotFound as error:
        return Done({"missing": str(error)})
    except Retry:
        raise
    except Failed as error:
        return Done({"unhealthy": str(error)})


def _settle_doubt(kind: ResourceType, ctx: Context) -> bool:
    """Take up the object that a lost create made, and delete any twin. False while a twin remains."""
    found = kind.find(ctx)
    if ctx.id is None and found:
        ctx.id = found[0]
    twins = [each for each in found if each != ctx.id]
    states = ctx.state.setdefault("twins", {}) if twins else {}
    results = [
        kind.delete(
            dataclasses.replace(ctx, id=twin, state=states.setdefault(twin, {}), data={}, deletion_policy="Delete")
        )
        for twin in twins
    ]
    return all(isinstance(result, Done) for result in results)


def _from_result(result: Result) -> Outcome:
    if isinstance(result, Waiting):
        return Outcome("waiting", until=result.until, message=result.why)
    if isinstance(result, Pending):
        return Outcome("pending", after=result.after)
    return Outcome("done", attributes=dict(result.attributes))


def from_cloud(error: errors.CloudError) -> Outcome:
    outcome = Outcome("failed", kind=error.kind, message=str(error), after=error.retry_after)
    if isinstance(error, errors.Conflict):
        outcome.status = "conflict"
    elif isinstance(error, errors.Throttled | errors.Unavailable):
        outcome.status, outcome.doubt = "unavailable", isinstance(error, errors.Unavailable)
    elif isinstance(error, errors.NotFound):
        outcome.kind = "NotFound"
    elif isinstance(error, errors.Unauthorized):
        outcome.kind = "Unauthorized"
        outcome.message = (
            "The cloud refused the stack's credential, which has expired or was revoked. Update or delete the stack "
            "with a new login to carry on. `latent credential set` gives a project a credential that lasts."
        )
    return outcome

"""Ask the door whether something may start, and put a refusal in the form that Heat's clients expect."""

from __future__ import annotations

from chalicelib import heat_wording
from chalicelib.api.heat import formats
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http.request import ApiError
from chalicelib.engine import door
from chalicelib.engine.door import Answer, Entrant, Situation
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.tags import PROTECTED

_AS_HEAT_SAYS = {
    Situation.SUSPENDED: "suspended",
    Situation.SUSPENDING: "suspended",
    Situation.DELETING: "deleting",
    Situation.HALF_DELETED: "deleting",
}


def unsupported(what: str, more: str = "") -> ApiError:
    return ApiError(400, f"{heat_wording.NOT_SUPPORTED.format(what)} {more}".rstrip(), "NotSupported")


def in_progress(stack: Stack) -> ApiError:
    return ApiError(409, heat_wording.ACTION_IN_PROGRESS.format(stack.name, stack.operation.action), "ActionInProgress")


def require_still(found: Found) -> None:
    """A group scales while its root is at rest, which the door does not see."""
    if busy := next((stack for stack in found.tree.stacks.values() if stack.busy), None):
        raise in_progress(busy)


def require(entrant: Entrant, found: Found) -> None:
    """`found` is a root."""
    root = found.stack
    verdict = door.ask(entrant, root, found.desired)
    if verdict.starts:
        return
    if verdict.protected:
        message = f"The stack {root.name} has the tag {PROTECTED}. Update it without that tag to delete it."
        raise ApiError(409, message, "ResourceActionRestricted")
    if verdict.answer is Answer.WAIT:
        raise in_progress(root)
    why = f"{verdict.why[0].upper()}{verdict.why[1:]}."
    if entrant is Entrant.INSPECT:
        raise ApiError(409, f"A stack that is {formats.state(root)} is not checked.", "ActionInProgress")
    if entrant in (Entrant.CANCEL, Entrant.STOP):
        raise unsupported(heat_wording.CANCELLING_WHEN.format(formats.state(root)), why)
    if entrant is Entrant.UPDATE and verdict.situation in _AS_HEAT_SAYS:
        raise unsupported(heat_wording.UPDATING_WHEN.format(_AS_HEAT_SAYS[verdict.situation]))
    raise unsupported(f"That, when the stack is {formats.state(root)},", why)

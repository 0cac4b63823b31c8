"""What the list of stacks shows beyond Heat's listing, for many stacks in one request."""

from __future__ import annotations

from typing import Any

from chalicelib.api.heat import lookup
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http.request import ApiError, Request
from chalicelib.api.http.times import iso
from chalicelib.engine.state.history import Ending
from chalicelib.engine.unattended.health import standing, status_of
from chalicelib.resources.steps import Condition
from chalicelib.resources.words import Action
from chalicelib.store import history, schedules

MOST = 25


def index(request: Request) -> dict[str, Any]:
    if len(ids := request.get("ids").split(",")) > MOST:
        raise ApiError(400, f"Give at most {MOST} ids.", "RequestLimitExceeded")
    stacks = (found for each in ids if (found := lookup.by_id(request, each)) and not found.stack.parent)
    return {"stacks": {each.stack.id: each.sparingly(_health) | {"undone": _undone(each)} for each in stacks}}


def _health(found: Found) -> dict[str, Any]:
    tree = found.tree
    if not (checked := max(tree.health.checked or 0, schedules.passes(found.desired.root)[1])):
        return {"checked_time": None}
    drifted = sum(each.condition is Condition.DRIFT for each in standing(tree))
    return {"checked_time": iso(checked), "status": status_of(tree, checked), "drifted": drifted}


def _undone(found: Found) -> str | None:
    """Why the operation that a stack has rolled back from failed. The stack's own reason is the rollback's."""
    if found.stack.operation.action is not Action.ROLLBACK:
        return None
    chapters = history.read(found.desired.root)[1]
    undone = [each for each in chapters if each.action is not Action.ROLLBACK and each.ending is Ending.FAILED]
    return max(undone, key=lambda each: each.started).reason if undone else None

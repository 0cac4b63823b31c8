"""Keep a preview, show it again, and apply it: what was reviewed, and no more."""

from __future__ import annotations

import json
import time
from typing import Any

from msgspec.structs import replace

from chalicelib.api.admission import parse
from chalicelib.api.heat import dry_runs, formats, lookup, mutations, refusals
from chalicelib.api.heat.dry_runs import DryRun
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http.request import ApiError, Request, Response
from chalicelib.api.http.times import iso
from chalicelib.engine.preview import permits
from chalicelib.engine.state.fingerprint import fingerprint
from chalicelib.engine.state.lookups import Answered
from chalicelib.engine.state.requests import Create, DesiredState, Source, Update
from chalicelib.store import plans, roots
from chalicelib.store.plans import SavedPlan

_NAMED = 10


def save(request: Request, dry: DryRun, source: Source, found: Found | None, shown: dict[str, Any]) -> dict[str, Any]:
    """Returns the preview, with what tells of the saved plan."""
    desired, asked = dry.desired, dry.desired.revision.request
    if not isinstance(asked, Create | Update):
        raise ApiError(400, "An adoption cannot be saved as a plan.", "NotSupported")
    if found:
        refusals.require_still(found)  # What the plan would start from must be there.
    now, plan_id = time.time(), plans.new_id()
    about = {
        "id": plan_id,
        "stack_name": desired.name,
        "stack_id": desired.root if found else None,
        "stack_status": formats.state(found.stack) if found else None,
        "action": asked.action.value,
        "author": request.caller.user_name,
        "time": iso(now),
        "expires_time": iso(now + plans.LIFE),
    }
    contract = permits.contract(dry.report, plan_id, fingerprint(found.tree) if found else "")
    lookups = {key: reply for key, reply in desired.revision.lookups.items() if isinstance(reply, Answered)}
    root, number = (found.desired.root, found.desired.revision.number) if found else (None, 0)
    as_sent = json.loads(Response(shown | {"plan": about}).content())
    plan = SavedPlan(desired.name, root, number, asked, source, desired.revision.options, lookups, contract, as_sent)
    plans.put(desired.project, plan, now + plans.LIFE)
    return shown | {"plan": about}


def show(request: Request) -> dict[str, Any]:
    plan = _named(request)
    return {**plan.shown, "plan": plan.shown["plan"] | {"stale": _is_stale(request, plan, _stack(request, plan))}}


def apply(request: Request) -> Response:
    plan = _named(request)
    if _is_stale(request, plan, found := _stack(request, plan)):
        message = f"The stack {plan.name} has changed since this plan was made, so nothing was done. Plan again."
        raise ApiError(412, message, "PlanStale")
    given = parse.again(plan.source, plan.options)
    if found and isinstance(plan.request, Update):
        proposal = mutations.propose(request, found, given, plan.request)
    else:
        proposal = mutations.propose_first(request, plan.name, given)
    revision = proposal.desired.revision
    desired = replace(proposal.desired, revision=replace(revision, lookups={**revision.lookups, **plan.lookups}))
    # The cloud, or another stack's outputs, may have changed under a stack that has not.
    dry = dry_runs.preview(request, desired, plan.source, found.tree if found else None)
    if beyond := permits.excess(dry.report, plan.contract):
        listed = ", ".join(beyond[:_NAMED]) + ", …" * (len(beyond) > _NAMED)
        message = f"The plan would now do more than it showed, to {listed}. Nothing was done. Plan again."
        raise ApiError(409, message, "PlanExceeded")
    revision = replace(desired.revision, request=replace(plan.request, contract=plan.contract))
    proposal.desired = desired = replace(desired, revision=revision)
    mutations.submit(request, proposal)
    links = [formats.link(formats.stack_url(request, desired, desired.name, desired.root))]
    stack = {"id": desired.root, "stack_name": desired.name, "links": links}
    return Response({"stack": stack, "revision": revision.number}, 202)


def _named(request: Request) -> SavedPlan:
    if plan := plans.get(request.project, request.params["plan"]):
        return plan
    limits = f"A plan is kept for {plans.LIFE // 86_400} days, among the project's newest {plans.MAX_PLANS}"
    raise ApiError(404, f"This project has no such saved plan. {limits}. Plan again.", "PlanNotFound")


def _stack(request: Request, plan: SavedPlan) -> Found | None:
    return lookup.by_id(request, plan.root) if plan.root else None


def is_overtaken(project: str, plan: SavedPlan, desired: DesiredState | None) -> bool:
    """Whether a request has been accepted since, which may be the plan's own. `desired` is that of the plan's root."""
    if plan.root is None:
        return roots.named(project, plan.name) is not None
    return desired is None or desired.revision.number != plan.revision


def _is_stale(request: Request, plan: SavedPlan, found: Found | None) -> bool:
    if is_overtaken(request.project, plan, found.desired if found else None):
        return True
    return found is not None and fingerprint(found.tree) != plan.contract.fingerprint

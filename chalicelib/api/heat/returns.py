"""Updates to a template that the stack already has, or has had: a repair, and a rollback to a revision."""

from __future__ import annotations

from chalicelib.api.admission import parse
from chalicelib.api.heat import dry_runs, history, lookup, mutations, previews, refusals
from chalicelib.api.heat.lookup import Found
from chalicelib.api.heat.mutations import Proposal
from chalicelib.api.http.request import ApiError, Request, Response, boolean, whole_number
from chalicelib.engine import door
from chalicelib.engine.state.requests import Update


def rollback(request: Request) -> Response:
    return _answer(request, *_rollback(request))


def repair(request: Request) -> Response:
    return _answer(request, *_repair(request))


def _answer(request: Request, found: Found, proposal: Proposal) -> Response:
    if request.segments[-1] == "preview":
        return previews.of_update(request, found, proposal)
    dry_runs.refuse_early(request, proposal.desired, proposal.given.source, found.tree)
    mutations.submit(request, proposal)
    return Response({"revision": proposal.desired.revision.number}, 202)


def _rollback(request: Request) -> tuple[Found, Proposal]:
    found, body = _updatable(request, "revision")
    if body.get("revision") is None:
        raise ApiError(400, 'Give the revision to return to, as in {"revision": 3}.')
    number = whole_number("revision", body["revision"])
    given = parse.again(found.tree.sources[history.source_of(found, number)])
    return found, mutations.propose(request, found, given, Update(returns_to=number))


def _repair(request: Request) -> tuple[Found, Proposal]:
    found, body = _updatable(request, "remove_added")
    if (verdict := door.ask_for_rest(found.stack)).answer is door.WAIT:
        raise refusals.in_progress(found.stack)
    if not (verdict.starts and found.held.source):
        why = verdict.situation.value if found.held.source else "without a template"
        raise refusals.unsupported(f"Repairing a stack that is {why}", "Apply a template with converge instead.")
    asked = Update(converge=True, repair=True, remove_added=boolean("remove_added", body.get("remove_added") or False))
    return found, mutations.propose(request, found, parse.again(found.tree.sources[found.held.source]), asked)


def _updatable(request: Request, key: str) -> tuple[Found, dict[str, object]]:
    body, found = request.object(), mutations.root(request, lookup.stack(request))
    if unknown := sorted(body.keys() - {key}):
        raise ApiError(400, f"The body takes only {key}, and not {unknown[0][:100]}.")
    refusals.require(door.Entrant.UPDATE, found)
    return found, body

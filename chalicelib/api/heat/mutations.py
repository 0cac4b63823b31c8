"""Requests that change a stack. Each is checked, stored as the stack's next revision, and left to the driver."""

from __future__ import annotations

import functools
import time
import uuid
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from chalicelib import stored
from chalicelib.api.admission import availability, parse, vet
from chalicelib.api.admission.parse import Submission
from chalicelib.api.auth import delegation
from chalicelib.api.auth.need import Need
from chalicelib.api.heat import dry_runs, formats, lookup, members, needs, refusals
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http import etag
from chalicelib.api.http.request import ApiError, Request, Response
from chalicelib.driver import requests as driver
from chalicelib.engine import door, gate
from chalicelib.engine.evaluate.export import export
from chalicelib.engine.stack.take_up import why_not_delete
from chalicelib.engine.state import requests
from chalicelib.engine.state.messages import DeleteNested
from chalicelib.engine.state.requests import Access, Author, DesiredState, Options, Revision, Source
from chalicelib.engine.state.tags import NAMESPACE, PROTECTED
from chalicelib.settings import settings
from chalicelib.store import roots

_VISITS: dict[str, requests.Request] = {
    "suspend": requests.Suspend(),
    "resume": requests.Resume(),
    "check": requests.Check(),
}
ACTIONS = (*_VISITS, "cancel_update", "cancel_without_rollback")


@dataclass
class Proposal:
    """A create or an update that has been vetted, and can be previewed or stored."""

    desired: DesiredState
    given: Submission
    need: Need


def author(request: Request) -> Author:
    return Author(request.caller.user, request.caller.user_name)


def create(request: Request) -> Response:
    desired = start(request, parse.body_of(request))
    url = formats.stack_url(request, desired, desired.name, desired.root)
    return Response({"stack": {"id": desired.root, "links": [formats.link(url)]}}, 201, {"Location": url})


def first_request(request: Request, name: str, given: Submission) -> DesiredState:
    caller, now = request.caller, time.time()
    options = Options(endpoint=request.base, **given.options)
    asked = requests.Adopt(given.export) if given.export else requests.Create()
    revision = Revision(1, now, author(request), asked, "", options, protected=PROTECTED in options.tags)
    return DesiredState(
        str(uuid.uuid4()), name, request.project, now, caller.user_name, Access(caller.credential), revision
    )


def _exists(name: str) -> ApiError:
    return ApiError(409, f"The Stack ({name}) already exists.", "StackExists")


def propose_create(request: Request, body: dict[str, Any]) -> Proposal:
    name = parse.stack_name(body)
    return propose_first(request, name, parse.parse(request, body))


def propose_first(request: Request, name: str, given: Submission) -> Proposal:
    if roots.named(request.project, name):
        raise _exists(name)
    if given.converge:
        raise ApiError(400, "converge flag only supported in stack update (or update preview) request.")
    first = replace(first_request(request, name, given), region=availability.require_region(request.caller))
    desired, report = vet.vet(request, first, given.source)
    if not given.export:  # An export must be taken as it is.
        vet.refuse_slips(desired, given.slips + report.warnings)
    return Proposal(desired, given, needs.of_template(desired, given, report))


def start(request: Request, body: dict[str, Any]) -> DesiredState:
    proposal = propose_create(request, body)
    if not proposal.given.export:
        dry_runs.refuse_early(request, proposal.desired, proposal.given.source, None)
    submit(request, proposal)
    return proposal.desired


def submit(request: Request, proposal: Proposal) -> None:
    store = driver.create if proposal.desired.revision.number == 1 else driver.change
    try:
        delegation.submit(
            request, proposal.desired, proposal.need, functools.partial(store, source=proposal.given.source)
        )
    except roots.NameTaken:
        raise _exists(proposal.desired.name) from None
    except roots.TooManyStacks:
        message = f"You have reached the maximum stacks per tenant, {settings().max_stacks}. Delete some first."
        raise ApiError(400, message, "RequestLimitExceeded") from None


def root(request: Request, found: Found) -> Found:
    """The stack, if this caller may change it."""
    if found.stack.parent:
        raise refusals.unsupported(
            f"{found.stack.name} is nested in {found.desired.name}: change that. Changing a nested stack directly"
        )
    etag.require(request, found.desired)
    availability.refuse_admin_types(request.caller, _types(found))
    return found


def _types(found: Found) -> set[str]:
    return {version.builtin for version in found.tree.versions.values()}


def update(request: Request) -> Response:
    found = lookup.stack(request)
    if group := members.group_of(found):
        members.update(request, found, group)
    else:
        revise(request, found, parse.body_of(request), patch=request.method == "PATCH")
    return Response(None, 202)


def propose_update(request: Request, found: Found, body: dict[str, Any], *, patch: bool) -> Proposal:
    refusals.require(door.Entrant.UPDATE, root(request, found))
    present = present_source(found)
    given = parse.parse(request, body, present, patch=patch)
    if given.export:
        raise ApiError(400, "adopt_stack_data is for a new stack, not for an update.")
    return propose(request, found, given, requests.Update(given.converge), present if patch else None)


def propose(
    request: Request, found: Found, given: Submission, asked: requests.Update, base: Source | None = None
) -> Proposal:
    """`base` is what a PATCH changes. A source that is `given` again is its own."""
    refusals.require(door.Entrant.UPDATE, root(request, found))
    base = given.source if given.again else base
    # A PUT without tags clears them, but it takes a deliberate list to end checks, repair or protection.
    tags = tuple(tag for tag in found.desired.tags if base or tag.startswith(NAMESPACE))
    options = replace(found.desired.revision.options, **{"tags": tags, "endpoint": request.base, **given.options})
    desired = driver.following(found.desired, found.stack, author(request), asked, options)
    desired, report = vet.vet(request, desired, given.source, found.tree)
    vet.refuse_slips(desired, given.slips + report.warnings, base)
    _refuse_immutable(found, given)
    return Proposal(desired, given, needs.of_template(desired, given, report, found))


def revise(request: Request, found: Found, body: dict[str, Any], *, patch: bool) -> None:
    proposal = propose_update(request, found, body, patch=patch)
    if not _only_unprotects(found.desired, proposal):
        dry_runs.refuse_early(request, proposal.desired, proposal.given.source, found.tree)
    submit(request, proposal)


def _only_unprotects(before: DesiredState, proposal: Proposal) -> bool:
    """A failed update may have left a deletion that protection forbids. Refusing this too would leave no way out."""
    lifts = PROTECTED in before.tags and PROTECTED not in proposal.desired.tags
    # Not by their ids, which differ once the key has been rotated.
    return lifts and stored.encode(proposal.given.source) == stored.encode(
        roots.source(before.root, before.revision.source)
    )


def present_source(found: Found) -> Source:
    """After the rollback of a create a stack has no template, and the one that failed may still be stored."""
    if found.held.source:
        return found.tree.sources[found.held.source]
    try:
        return found.tree.sources[found.desired.revision.source]
    except roots.Superseded:
        return Source(None)


def _refuse_immutable(found: Found, given: Submission) -> None:
    if not (old := lookup.blueprint_of(found.tree, found.held)):
        return
    environment, changed = given.environment, []
    for name, parameter in old.template.parameters.items():
        if parameter.immutable and (new := given.template.parameters.get(name)):
            values = (environment.parameters.get(name), environment.parameter_defaults.get(name), new.default)
            if new.convert(next(each for each in values if each is not None)) != old.parameters[name]:
                changed.append(name)
    if changed:
        message = f"The following parameters are immutable and may not be updated: {', '.join(changed)}"
        raise ApiError(400, message, "ImmutableParameterModified")


def following(request: Request, found: Found, asked: requests.Request) -> DesiredState:
    """The revision for a request that brings no template of its own, if the door lets it in."""
    entrant = door.entrant_of(asked)
    assert entrant
    refusals.require(entrant, root(request, found))
    if isinstance(asked, requests.Delete):
        _refuse_guarded(found, why_not_delete(found.tree, asked))
    return driver.following(found.desired, found.stack, author(request), asked)


def _refuse_guarded(found: Found, why: str | None) -> None:
    if why:
        message = f"The stack {found.stack.name} cannot be deleted, because {why}. Turn that off in an update first."
        raise ApiError(409, message, gate.GUARDED)


def follow(request: Request, found: Found, asked: requests.Request) -> DesiredState:
    """Store such a request."""
    desired = following(request, found, asked)
    delegation.submit(request, desired, needs.of_action(found, asked), driver.change)
    return desired


def delete(request: Request) -> Response:
    remove(request, lookup.stack(request), force=request.flag("force"))
    return Response(None, 204)


def abandon(request: Request) -> dict[str, Any]:
    found = root(request, lookup.stack(request))
    refusals.require(door.Entrant.DETACH, found)
    refusals.require_still(found)  # What is still being made would be in neither the export nor a stack.
    data = export(found.tree, found.held)
    # The export is the only record of the stack that will be left, so it must be known to fit first.
    Response(data).content()
    follow(request, found, requests.Delete(abandon=True))
    return data


def remove(request: Request, found: Found, *, force: bool = False) -> None:
    if found.stack.parent and not force:
        # Its owner stays, and the next update makes the stack again.
        refusals.require(door.Entrant.DETACH, root(request, Found(found.desired, found.tree.root)))
        inside = (each for version in found.tree.in_stack(found.held) for each in found.tree.within(version))
        _refuse_guarded(found, gate.why_undeletable(found.tree, inside))
        needs.renew_credential(request, found)
        driver.deliver(found.desired.root, DeleteNested(found.stack.id), wait=5)
    else:
        follow(request, found, requests.Delete(force=force))


def act(request: Request) -> Response:
    body = request.object()
    if len(body) != 1:
        raise ApiError(400, "Multiple actions specified" if body else "No action specified")
    if (name := next(iter(body))) not in ACTIONS:
        raise ApiError(400, f"Invalid action {name[:100]} specified. The actions are {', '.join(ACTIONS)}.")
    request.params["action"] = name  # For the audit log.
    found = root(request, lookup.stack(request))
    if name not in _VISITS:
        follow(
            request,
            found,
            requests.Cancel() if name == "cancel_update" else requests.Stop(found.stack.operation.action),
        )
    elif name == "check" or formats.state(found.stack) != f"{name.upper()}_COMPLETE":
        follow(request, found, _VISITS[name])
    return Response(text="null")

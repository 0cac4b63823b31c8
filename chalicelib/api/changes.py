"""Requests that change a stack. Each is checked, stored as the stack's next generation, and left to the driver."""

from __future__ import annotations

import time
import uuid
from typing import Any

from chalicelib.api import formats, handover, locating, offers, preconditions, submission, vetting
from chalicelib.api.handover import Need
from chalicelib.api.http import ApiError, Request, Response
from chalicelib.api.locating import Found
from chalicelib.api.submission import Submission
from chalicelib.driver import requests
from chalicelib.engine import export
from chalicelib.engine.model import PROTECTED, Message, Source, Wanted
from chalicelib.engine.report import Report
from chalicelib.settings import settings
from chalicelib.store import roots

ACTIONS = ("suspend", "resume", "check", "cancel_update", "cancel_without_rollback")


def unsupported(what: str) -> ApiError:
    return ApiError(400, f"{what} is not supported.", "NotSupported")


def create(request: Request) -> Response:
    wanted = start(request, request.object())
    url = formats.stack_url(request, wanted, wanted.name, wanted.root)
    return Response({"stack": {"id": wanted.root, "links": [formats.link(url)]}}, 201, {"Location": url})


def first_request(request: Request, name: str, options: dict[str, Any]) -> Wanted:
    caller, now = request.caller, time.time()
    if options.get("converge"):
        raise ApiError(400, "converge flag only supported in stack update (or update preview) request.")
    action = "ADOPT" if "adopt" in options else "CREATE"
    people: dict[str, Any] = {"user": caller.user, "owner": caller.user_name, "endpoint": request.base}
    return Wanted(str(uuid.uuid4()), name, request.project, 1, action, now, now, caller.credential, **people, **options)


def _exists(name: str) -> ApiError:
    return ApiError(409, f"The Stack ({name}) already exists.", "StackExists")


def plan_create(request: Request, body: dict[str, Any]) -> tuple[Wanted, Submission, Report]:
    name = submission.stack_name(body)
    given = submission.parse(request, body)
    if roots.named(request.project, name):
        raise _exists(name)
    wanted = first_request(request, name, given.options)
    return wanted, given, vetting.vet(request, wanted, given.source)


def start(request: Request, body: dict[str, Any]) -> Wanted:
    wanted, given, report = plan_create(request, body)
    need = Need.of(report.types, wanted.tags, cloud=bool(given.environment.event_sinks))
    try:
        handover.submit(request, wanted, need, lambda: requests.create(wanted, given.source))
    except roots.NameTaken:
        raise _exists(wanted.name) from None
    except roots.TooManyStacks:
        message = f"You have reached the maximum stacks per tenant, {settings().max_stacks}. Delete some first."
        raise ApiError(400, message, "RequestLimitExceeded") from None
    return wanted


def root(request: Request, found: Found) -> Found:
    """The stack, if this caller may change it."""
    if found.stack.parent:
        what = f"{found.stack.name} is nested in {found.wanted.name}: change that. Changing a nested stack directly"
        raise unsupported(what)
    preconditions.require(request, found.wanted)
    offers.refuse_admin_types(request.caller, _types(found))
    return found


def _types(found: Found) -> set[str]:
    return {version.impl for version in found.tree.versions.values()}


def update(request: Request) -> Response:
    revise(request, locating.stack(request), request.object(), patch=request.method == "PATCH")
    return Response(None, 202)


def plan_update(request: Request, found: Found, body: dict[str, Any], patch: bool) -> tuple[Wanted, Submission, Report]:
    root(request, found)
    given = submission.parse(request, body, _present(found) if patch else None)
    if "adopt" in given.options:
        raise ApiError(400, "adopt_stack_data is for a new stack, not for an update.")
    # A PUT without tags clears them, but it takes a deliberate list to end the protection.
    tags = [tag for tag in found.wanted.tags if patch or tag == PROTECTED]
    wanted = requests.following(found.wanted, "UPDATE", **{"tags": tags, "endpoint": request.base, **given.options})
    report = vetting.vet(request, wanted, given.source, found.tree)
    _refuse_immutable(found, given)
    return wanted, given, report


def revise(request: Request, found: Found, body: dict[str, Any], *, patch: bool) -> None:
    if found.stack.action in ("SUSPEND", "DELETE"):
        raise unsupported(
            f"Updating a stack when it is {'deleting' if found.stack.action == 'DELETE' else 'suspended'}"
        )
    wanted, given, report = plan_update(request, found, body, patch)
    # What goes away must be deleted, but will start no work later.
    need = Need.of(report.types, wanted.tags, cloud=bool(given.environment.event_sinks) or Need.of(_types(found)).cloud)
    handover.submit(request, wanted, need, lambda: requests.change(wanted, given.source))


def _present(found: Found) -> Source:
    """After the rollback of a create a stack has no template, and the one that failed may still be stored."""
    if found.held.source:
        return found.tree.source(found.held.source)
    try:
        return roots.source(found.wanted.root, found.wanted.source)
    except KeyError:
        return Source(None)


def _refuse_immutable(found: Found, given: Submission) -> None:
    if not (old := locating.blueprint_of(found.tree, found.held)):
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


def follow(request: Request, found: Found, action: str, **changes: Any) -> Wanted:
    """Store an action that brings no template of its own."""
    wanted = requests.following(found.wanted, action, **changes)
    # A stack whose driver has yet to start has no resources to tell by.
    cloud = found.wanted.credential.kind != "token" or action == "RESTORE"
    handover.submit(request, wanted, Need.of(_types(found), wanted.tags, cloud=cloud), lambda: requests.change(wanted))
    return wanted


def delete(request: Request) -> Response:
    remove(request, locating.stack(request), force=request.flag("force"))
    return Response(None, 204)


def abandon(request: Request) -> dict[str, Any]:
    found = deletable(request, locating.stack(request))
    # What is still being made would be in neither the export nor a stack.
    for stack in (found.stack, *found.tree.stacks.values()):  # A group scales while its root is at rest.
        refuse_busy(Found(found.wanted, stack), deleting=True)
    data = export.export(found.tree, found.held)
    # The export is the only record of the stack that will be left, so it must be known to fit first.
    Response(data).content()
    follow(request, found, "DELETE", abandon=True)
    return data


def remove(request: Request, found: Found, *, force: bool = False) -> None:
    if found.stack.parent and not force:
        _remove_nested(request, found)
        return
    # A delete that follows an abandon at once must not destroy what its caller meant to keep.
    abandoning = found.wanted.abandon and found.stack.action == "DELETE"
    follow(request, deletable(request, found), "DELETE", force=force, abandon=abandoning)


def _remove_nested(request: Request, found: Found) -> None:
    """Its owner stays, and the next update makes the stack again."""
    refuse_busy(deletable(request, Found(found.wanted, found.tree.stacks[found.wanted.root])), deleting=True)
    requests.deliver(found.wanted.root, Message("delete_nested", body=found.stack.id), wait=5)


def deletable(request: Request, found: Found) -> Found:
    if PROTECTED in root(request, found).wanted.tags:
        message = f"The stack {found.stack.name} has the tag {PROTECTED}. Update it without that tag to delete it."
        raise ApiError(409, message, "ResourceActionRestricted")
    return found


def refuse_busy(found: Found, *, deleting: bool = False) -> None:
    stack = found.stack
    if stack.busy:
        raise ApiError(
            409, f"Stack {stack.name} already has an action ({stack.action}) in progress.", "ActionInProgress"
        )
    if stack.action == "DELETE" and not deleting:
        raise unsupported("Anything but a delete of a stack that is partly deleted")


def act(request: Request) -> Response:
    body = request.object()
    if len(body) != 1:
        raise ApiError(400, "Multiple actions specified" if body else "No action specified")
    if (name := next(iter(body))) not in ACTIONS:
        raise ApiError(400, f"Invalid action {name[:100]} specified. The actions are {', '.join(ACTIONS)}.")
    found = root(request, locating.stack(request))
    if name.startswith("cancel"):
        cancel(request, found, rollback=name == "cancel_update")
    else:
        refuse_busy(found)
        if name == "check" or formats.state(found.stack) != f"{name.upper()}_COMPLETE":
            follow(request, found, name.upper())
    return Response(text="null")


def cancel(request: Request, found: Found, *, rollback: bool) -> None:
    stack = found.stack
    if not stack.busy or stack.action not in (("UPDATE",) if rollback else ("UPDATE", "CREATE")):
        raise unsupported(f"Cancelling update when stack is {formats.state(stack)}")
    if rollback:
        follow(request, found, "ROLLBACK")
    else:
        follow(request, found, stack.action, cancel=True)

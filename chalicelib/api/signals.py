"""What a member tells one resource: a signal, a hook to clear, or that it is unhealthy."""

from __future__ import annotations

import time
from typing import Any

from chalicelib.api import locating, resources
from chalicelib.api.http import ApiError, Request, Response, boolean
from chalicelib.api.locating import Found
from chalicelib.driver.requests import deliver
from chalicelib.engine import scope
from chalicelib.engine.model import Message, Version
from chalicelib.resources import registry
from chalicelib.resources.contract import BadSignal
from chalicelib.template.environment_files import HOOKS

WAIT = 5  # So that the caller's next read shows the effect.
MAX_REASON = 2000


def signal(request: Request) -> Response:
    found, body = locating.stack(request), request.json()
    version = _existing(found, request.params["resource"])
    if isinstance(body, dict) and "unset_hook" in body:
        message = _unset_hook(found, version, body["unset_hook"])
    else:
        _check(found, version, body)
        message = Message("signal", version=version.id, body=body)
    deliver(found.wanted.root, message, wait=WAIT)
    return Response(text="null")


def _existing(found: Found, name: str) -> Version:
    if version := found.tree.current(found.held, name) or resources.named(found, name).version:
        return version
    raise ApiError(404, f"The Resource ({name}) is not available.", "ResourceNotAvailable")


def _unset_hook(found: Found, version: Version, hook: Any) -> Message:
    if hook not in HOOKS:
        raise ApiError(400, f'Invalid hook type "{str(hook)[:100]}" for {version.name}', "InvalidBreakPointHook")
    # An old version waits at a delete hook while its replacement is the current one.
    waiting = [each for each in found.tree.named(found.held, version.name) if each.hook == hook]
    if not waiting:
        raise ApiError(400, f'The "{hook}" hook is not defined on {version.name}', "InvalidBreakPointHook")
    return Message("unset_hook", version=waiting[0].id, body=hook)


def _check(found: Found, version: Version, body: Any) -> None:
    kind = registry.get(version.impl)
    if not kind.takes_signals:
        raise ApiError(400, "signal is not supported for resource.", "ResourceActionNotSupported")
    # A deployment that runs on DELETE or SUSPEND is waiting for just this.
    if version.action in ("SUSPEND", "DELETE") and not (version.step and version.step.waiting is not None):
        refusal = Message("note", version=version.id, body=f"Cannot signal resource during {version.action}")
        deliver(found.wanted.root, refusal, wait=WAIT)
        raise ApiError(400, f"Signal resource during {version.action} is not supported.", "NotSupported")
    try:
        kind.check_signal(scope.context(found.tree, version, time.time()), body)
    except BadSignal as error:
        raise ApiError(400, str(error), "Invalid") from None


def mark(request: Request) -> Response:
    body = request.object()
    if unknown := sorted(body.keys() - {"mark_unhealthy", "resource_status_reason"}):
        raise ApiError(400, f"Invalid keys in resource mark unhealthy {unknown}")
    if "mark_unhealthy" not in body:
        raise ApiError(400, "Missing mandatory (mark_unhealthy) key from mark unhealthy request")
    unhealthy = boolean("mark_unhealthy", body["mark_unhealthy"])
    reason = body.get("resource_status_reason") or "state changed by resource_mark_unhealthy api"
    if not isinstance(reason, str) or len(reason) > MAX_REASON:
        raise ApiError(400, f"resource_status_reason must be text of at most {MAX_REASON} characters.")
    found = locating.stack(request)
    version = _meant(found, request.params["resource"])
    if version.status == "IN_PROGRESS":
        message = f"Stack {found.stack.name} already has an action ({version.action}) in progress."
        raise ApiError(409, message, "ActionInProgress")
    mark = Message("mark", version=version.id, body={"unhealthy": unhealthy, "reason": reason})
    deliver(found.wanted.root, mark, wait=WAIT)
    return Response(text="null")


def _meant(found: Found, label: str) -> Version:
    """By name, else by physical id, else by what `get_resource` gives."""
    tree = found.tree
    if version := tree.current(found.held, label):
        return version
    versions = tree.resources(found.held)
    matches = [each for each in versions if each.physical_id == label]
    matches = matches or [each for each in versions if each.made and scope.reference(tree, each) == label]
    if len(matches) > 1:
        message = f"Multiple resources were found with the physical ID ({label})."
        raise ApiError(400, message, "PhysicalResourceIDAmbiguity")
    return matches[0] if matches else _existing(found, label)

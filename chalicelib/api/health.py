"""What health checks have found in a stack, and a way to ask for a check now."""

from __future__ import annotations

from typing import Any

from chalicelib.api import changes, locating
from chalicelib.api.http import ApiError, Request, Response
from chalicelib.api.times import iso
from chalicelib.driver.requests import deliver
from chalicelib.engine import masking
from chalicelib.engine.care import care
from chalicelib.engine.model import Finding, Message
from chalicelib.engine.scope import hide_guest_secrets
from chalicelib.engine.tree import Tree
from chalicelib.resources import registry
from chalicelib.resources.properties import with_defaults


def show(request: Request) -> dict[str, Any]:
    found = changes.root(request, locating.stack(request))
    tree, policy = found.tree, care(found.wanted.tags)
    health = tree.health
    findings = [_format(tree, each) for each in health.findings if each.version in tree.versions]
    kinds = {each["finding"] for each in findings}
    status = "unhealthy" if kinds - {"unknown"} else "unknown" if kinds or not health.checked else "healthy"
    shown = {
        "status": status,
        "checks": health.checks,
        "checking": health.started is not None,
        "checked_time": iso(health.checked) if health.checked else None,
        "interval": policy.interval,
        "repair": policy.repair,
        "findings": findings,
    }
    return {"health": shown if request.caller.can_write else hide_guest_secrets(shown)}


def check(request: Request) -> Response:
    """It only reports: repairs follow scheduled checks alone."""
    found = changes.root(request, locating.stack(request))
    changes.refuse_busy(found)
    if found.stack.action in ("SUSPEND", "DELETE"):
        raise ApiError(
            409, f"A stack that is {found.stack.action}_{found.stack.status} is not checked.", "ActionInProgress"
        )
    deliver(found.wanted.root, Message("check", body={"scheduled": False}), wait=5)
    return Response(None, 202)


def _format(tree: Tree, finding: Finding) -> dict[str, Any]:
    version = tree.versions[finding.version]
    wanted = with_defaults(registry.get(version.impl).properties, version.props)
    properties = {name: {"wanted": wanted[name], "actual": actual} for name, actual in finding.actual.items()}
    return {
        "resource_path": finding.path,
        "resource_name": version.name,
        "resource_type": version.type,
        "stack_id": version.stack,
        "physical_resource_id": version.physical_id,
        "finding": finding.kind,
        "detail": finding.detail,
        "properties": masking.mask(tree, tree.stacks[version.stack], properties),
        "first_seen_time": iso(finding.since),
        "times_seen": finding.seen,
        "not_repaired_because": finding.left or None,
    }

"""What health checks have found in a stack, and a way to ask for a check now."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from chalicelib.api.admission import availability
from chalicelib.api.heat import lookup, mutations, needs, refusals
from chalicelib.api.http.request import ApiError, Request, Response
from chalicelib.api.http.times import iso
from chalicelib.cloud import choices, client
from chalicelib.cloud.errors import CloudError
from chalicelib.driver.requests import deliver
from chalicelib.engine.door import Entrant
from chalicelib.engine.evaluate.reader import Reader
from chalicelib.engine.state.health import Finding
from chalicelib.engine.state.messages import CheckHealth
from chalicelib.engine.state.tags import health_policy
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.unattended.health import standing, status_of
from chalicelib.resources.marks import below, cover
from chalicelib.store import schedules
from chalicelib.template.values import MASK


def show(request: Request) -> dict[str, Any]:
    found = lookup.stack(request)
    if found.stack.parent:
        raise refusals.unsupported(f"{found.stack.name} is nested in {found.desired.name}. A health check of its own")
    names = functools.cache(functools.partial(_names, request))
    return {"health": found.sparingly(lambda part: _health(part.tree, names))}


def _health(tree: Tree, names: Callable[[str], dict[str, str]]) -> dict[str, Any]:
    policy = health_policy(tree.desired.tags)
    health, (passes, passed) = tree.health, schedules.passes(tree.desired.root)
    checked = max(health.checked or 0, passed)
    return {
        "status": status_of(tree, checked),
        "checks": health.checks + passes,
        "checking": health.running is not None,
        "checked_time": iso(checked) if checked else None,
        "interval": policy.interval,
        "repair": policy.repair,
        "credential_refused": tree.baseline.locked_out,
        "findings": [_format(tree, each, names) for each in standing(tree)],
    }


def check(request: Request) -> Response:
    """It only reports: repairs follow scheduled checks alone."""
    found = mutations.root(request, lookup.stack(request))
    refusals.require(Entrant.INSPECT, found)
    needs.renew_credential(request, found)
    deliver(found.desired.root, CheckHealth(scheduled=False), wait=5)
    return Response(None, 202)


def _names(request: Request, kind: str) -> dict[str, str]:
    """A finding must be shown even while the cloud does not answer, so its ids then go without names."""
    try:
        return choices.names(
            client.connect(request.caller.credential, availability.require_region(request.caller)), kind
        )
    except (CloudError, ApiError):
        return {}


def _format(tree: Tree, finding: Finding, names: Callable[[str], dict[str, str]]) -> dict[str, Any]:
    version = tree.versions.get(finding.version or "")
    shown: dict[str, Any] = {
        "resource_path": finding.path,
        "resource_name": version.name if version else finding.path.rpartition("/")[2],
        "resource_type": version.type if version else None,
        "stack_id": version.stack if version else None,
        "physical_resource_id": version.physical.id if version else None,
        "finding": finding.condition.value,
        "detail": finding.detail,
        "properties": {},
        "names": {},
        "added": list(finding.added),
        "first_seen_time": iso(finding.since),
        "times_seen": finding.seen,
        "not_repaired_because": finding.excuse,
    }
    if version and finding.actual:
        wanted = Reader(tree, finding.since).context(version).props
        marks = below(version.declared.marks, "properties")
        # What the cloud has may be in another order, so a mark inside it says nothing of where the secret is.
        shown["properties"] = {
            name: {"wanted": cover(wanted[name], below(marks, name)), "actual": MASK if below(marks, name) else actual}
            for name, actual in finding.actual.items()
        }
        for name, pair in shown["properties"].items():
            if (rule := version.resource_type.properties.get(name)) and rule.lookup in choices.KINDS:
                known = names(str(rule.lookup))
                shown["names"] |= {each: known[each] for each in map(str, pair.values()) if known.get(each)}
    return shown

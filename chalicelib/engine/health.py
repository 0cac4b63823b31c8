"""Health checks: look at every object, keep what is wrong as findings, and repair what was seen twice.

A check is not an operation. It changes no status, and any request overtakes it.
"""

from __future__ import annotations

from typing import Any

from chalicelib.engine import actions, masking, nesting, operations, signals
from chalicelib.engine.care import REPAIR_DATA, Care, care
from chalicelib.engine.journal import Round
from chalicelib.engine.model import FAILED, PROTECTED, Finding, Stack, Version
from chalicelib.engine.scope import context, links
from chalicelib.engine.tree import Tree
from chalicelib.resources.properties import same, with_defaults
from chalicelib.resources.schema import Props

MAX_REPAIRS = 3


def request(run: Round, *, scheduled: bool) -> None:
    health, root = run.tree.health, run.tree.root
    if root is None or root.deleted or root.action in ("SUSPEND", "DELETE"):
        return
    if health.started is None and not any(stack.busy for stack in run.tree.stacks.values()):
        health.started, health.scheduled, health.sightings = run.now, scheduled, {}
        health.waiting = [each.id for each in run.tree.versions.values() if _can_be_checked(run, each)]
        run.touch(health)


def advance(run: Round) -> None:
    tree, health = run.tree, run.tree.health
    if health.started is None:
        return
    if any(stack.busy for stack in tree.stacks.values()):  # What it has seen may be out of date.
        health.started, health.waiting, health.sightings = None, [], {}
        run.touch(health)
        return
    while health.waiting:
        version = tree.versions.get(health.waiting.pop())
        run.touch(health)
        if version and version.step is None:
            actions.begin_quietly(run, version, "inspect")
        run.checkpoint()
    if not any(each.step and each.step.verb == "inspect" for each in tree.active.values()):
        _conclude(run)


def path_of(tree: Tree, version: Version) -> str:
    owners = [each.owner_name for each in tree.lineage(tree.stacks[version.stack]) if each.parent]
    return "/".join([*reversed(owners), version.name])


def _can_be_checked(run: Round, version: Version) -> bool:
    kind = actions.kind_of(version)
    if not (version.current and version.made) or version.suspended or actions.is_local(run, version):
        return False
    return any(map(kind.implements, ("check", "read", "observe")))


def _conclude(run: Round) -> None:
    tree, health = run.tree, run.tree.health
    before = {each.version: each for each in health.findings}
    findings = []
    for version_id, sighting in health.sightings.items():
        if (version := tree.versions.get(version_id)) and (finding := _finding(run, version, sighting)):
            earlier = before.get(version_id)
            if earlier and (earlier.kind, earlier.actual.keys()) == (finding.kind, finding.actual.keys()):
                finding.seen, finding.since, finding.left = earlier.seen + 1, earlier.since, earlier.left
            findings.append(finding)
    health.findings, health.sightings = sorted(findings, key=lambda each: each.path), {}
    health.checks, health.checked, health.started = health.checks + 1, health.started, None
    run.touch(health)
    for finding in health.findings:
        if finding.seen == 1 and finding.kind != "unknown":
            actions.note(run, tree.versions[finding.version], f"Health check: {finding.detail}", "HEALTH", FAILED)
            run.found.append(finding)
    if not findings or health.generation != tree.wanted.generation:
        health.repairs, health.next_repair, health.generation = 0, 0.0, tree.wanted.generation
    if health.scheduled:
        _respond(run, care(tree.wanted.tags))


def _finding(run: Round, version: Version, sighting: dict[str, Any]) -> Finding | None:
    stack = run.tree.stacks[version.stack]
    path = path_of(run.tree, version)
    if "actual" not in sighting:
        [(kind, detail)] = sighting.items()
        detail = masking.reason(run.tree, stack, f"it is missing: {detail}" if kind == "missing" else detail)
        return Finding(version.id, path, kind, detail, run.now)
    wanted = with_defaults(actions.kind_of(version).properties, version.props)
    actual = {name: value for name, value in sighting["actual"].items() if not same(value, wanted[name])}
    if not actual or version.external:
        return None
    return Finding(version.id, path, "drift", f"drift in {', '.join(sorted(actual))}", run.now, actual)


def _respond(run: Round, policy: Care) -> None:
    tree, health, root = run.tree, run.tree.health, run.tree.root
    assert root
    confirmed = [each for each in health.findings if each.seen > 1 and each.kind != "unknown"]
    watched = [each for each in confirmed if each.kind != "drift" and _has_restarter(tree, each.version)]
    chosen = [each for each in (confirmed if policy.repair else watched) if _may_repair(run, root, each, policy)]
    if not chosen or run.now < health.next_repair or health.repairs > MAX_REPAIRS:
        return
    health.repairs += 1
    health.next_repair = run.now + (policy.interval or 0) * 2**health.repairs
    if health.repairs > MAX_REPAIRS:
        for each in chosen:
            _leave(run, each, f"{MAX_REPAIRS} repairs in a row did not help. Update the stack to try again")
    elif restart := [each for each in chosen if each in watched]:
        if refusal := signals.restart(run, tree.versions[restart[0].version]):
            _leave(run, restart[0], refusal)
    else:
        _repair(run, root, chosen)


def _has_restarter(tree: Tree, version_id: str) -> bool:
    restarters = (each for each in tree.versions.values() if each.impl == "OS::Heat::HARestarter" and each.current)
    return any(linked.id == version_id for each in restarters for linked in links(tree, each).values())


def _may_repair(run: Round, root: Stack, finding: Finding, policy: Care) -> bool:
    version = run.tree.versions[finding.version]
    kind = actions.kind_of(version)
    if finding.kind == "drift":
        ctx = context(run.tree, version, run.now)
        ctx.old, ctx.changed = Props(ctx.props, **finding.actual), frozenset(finding.actual)
        replaces = bool(list(kind.replaces(ctx))) or not kind.erased_by.isdisjoint(finding.actual)
    else:
        replaces = not _revives(run, version, finding)
    lost = finding.kind == "missing" and kind.expendable
    if version.external:
        _leave(run, finding, "it is an external resource")
    elif run.tree.wanted.foreign:
        _leave(run, finding, signals.NO_CREDENTIAL)
    elif root.source != root.good_source:
        _leave(run, finding, "the stack's last update failed, and a repair would carry it on")
    elif replaces and policy.protected:
        _leave(run, finding, f"that would replace it, and the stack has the tag {PROTECTED}")
    elif replaces and kind.holds_data and not (policy.repair_data or lost or _has_restarter(run.tree, version.id)):
        _leave(run, finding, f"that would replace it, and it holds data. The tag {REPAIR_DATA} allows it")
    else:
        return True
    return False


def _revives(run: Round, version: Version, finding: Finding) -> bool:
    """A stopped server is started before anyone thinks of replacing it."""
    return finding.kind == "unhealthy" and actions.kind_of(version).implements("revive") and not finding.left


def _leave(run: Round, finding: Finding, why: str) -> None:
    if finding.left != why:
        finding.left = why
        actions.note(run, run.tree.versions[finding.version], f"Not repaired: {why}.", "HEALTH", FAILED)


def _repair(run: Round, root: Stack, findings: list[Finding]) -> None:
    drift: dict[str, dict[str, Any]] = {}
    for finding in findings:
        version = run.tree.versions[finding.version]
        if not _revives(run, version, finding):
            drift[version.id] = finding.actual
        elif version.step is None and not nesting.is_nested(version):
            run.make_room(4)
            finding.left = "starting it was tried"
            actions.note(run, version, "Starting it again", "HEALTH", "IN_PROGRESS")
            actions.begin_quietly(run, version, "revive")
    if drift:
        paths = [each.path for each in findings if each.version in drift]
        signals.forget_answers(run)
        operations.start(run, root, "UPDATE", run.now + run.tree.wanted.timeout, f"Repairing {', '.join(paths[:10])}")
        root.repair = drift

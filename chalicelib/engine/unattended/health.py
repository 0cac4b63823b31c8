"""Health checks: look at every object, and keep what is wrong as findings.

A check is not an operation. It changes no status, and any operation overtakes it, since what it has seen may then be
out of date. A stack is healthy only if every resource that its template names exists and was seen to be sound.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec.structs import replace

from chalicelib.engine import door
from chalicelib.engine.evaluate import blueprints, echoes
from chalicelib.engine.evaluate.holdings import Holdings
from chalicelib.engine.evaluate.reader import is_local
from chalicelib.engine.resource import beliefs, steps
from chalicelib.engine.round import Round
from chalicelib.engine.state.health import Finding, Repairs, RunningCheck
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Taint, Version
from chalicelib.engine.unattended import repair
from chalicelib.resources.steps import Condition, Observation, has_step
from chalicelib.resources.words import Action, Verb
from chalicelib.template.problems import TemplateError


def request(rnd: Round, *, scheduled: bool) -> None:
    tree = rnd.tree
    if tree.health.running is None and door.ask(door.Entrant.INSPECT, tree.root, tree.desired).starts:
        tree.health.running = RunningCheck(rnd.now, scheduled)


def advance(rnd: Round) -> None:
    health, last = rnd.tree.health, rnd.tree.root.operation
    # An adoption takes the export's word for what each object is. A check shows where that was wrong.
    if (last.action, last.status) == (Action.ADOPT, Status.COMPLETE) and not health.checks:
        request(rnd, scheduled=False)
    if health.running is None:
        return
    if any(stack.busy for stack in rnd.tree.stacks.values()):
        health.running = None
    elif inspect_all(rnd, health.running.started):
        _conclude(rnd, health.running)


def standing(tree: Tree) -> list[Finding]:
    """The last check's findings, less those about objects that have been deleted since."""
    return [each for each in tree.health.findings if each.version is None or each.version in tree.versions]


def status_of(tree: Tree, checked: float | None) -> Literal["healthy", "unhealthy", "unknown"]:
    """`checked` is when the last check began, whether a driver made it or not."""
    health, operation, findings = tree.health, tree.root.operation, standing(tree)
    if any(each.condition is not Condition.UNKNOWN for each in findings):
        return "unhealthy"
    # A check says nothing of what has happened since, so one from before a failure vouches for nothing.
    outdated = not checked or (operation.status is Status.FAILED and operation.started >= checked)
    # What was wrong has been deleted, and its successor may not be there yet.
    mending = len(findings) < len(health.findings) and any(stack.busy for stack in tree.stacks.values())
    return "unknown" if findings or outdated or mending or tree.baseline.locked_out else "healthy"


def can_be_inspected(tree: Tree, version: Version) -> bool:
    physical = version.physical
    if not (version.current and physical.exists) or physical.suspended:
        return False
    return has_step(version.resource_type, Verb.INSPECT) and not is_local(tree, version)


def inspect_all(rnd: Round, since: float) -> bool:
    """Whether every object has been seen since that time. One that is being changed is passed over."""
    done = True
    for version in list(rnd.tree.versions.values()):
        if version.step:
            done = done and not version.step.background
        elif not (version.observation and version.observation.at >= since) and can_be_inspected(rnd.tree, version):
            steps.begin_in_background(rnd, version, Verb.INSPECT)
            rnd.checkpoint()
            done = False
    return done


def is_quiet(tree: Tree) -> bool:
    """Whether nothing is under way, and a check that finds nothing would have nothing to take back."""
    health, taints = tree.health, (version.physical.taint for version in tree.versions.values())
    return (
        tree.baseline.revision == tree.desired.revision.number
        and not (tree.active or tree.baseline.locked_out or any(stack.busy for stack in tree.stacks.values()))
        and not (health.running or health.findings or health.repairs.tried)
        and not any(taint and taint.observed for taint in taints)
        and all(each.observation.condition is Condition.SOUND for each in tree.versions.values() if each.observation)
    )


def finds_nothing(tree: Tree, observations: Mapping[str, Observation], now: float) -> bool:
    """`observations` are of every version that can be inspected. They are put in the tree, so do not store it."""
    for version_id, seen in observations.items():
        tree.versions[version_id].observation = replace(seen, at=now)
    return not any(_findings(tree, Holdings(tree), tree.root, now, now))


def _conclude(rnd: Round, check: RunningCheck) -> None:
    tree, health = rnd.tree, rnd.tree.health
    before = {finding.path: finding for finding in health.findings}
    findings = []
    for finding in sorted(_findings(tree, rnd.holdings, tree.root, check.started, rnd.now), key=lambda each: each.path):
        earlier = before.get(finding.path)
        if earlier and _gist(earlier) == _gist(finding):
            finding = replace(finding, seen=earlier.seen + 1, since=earlier.since, excuse=earlier.excuse)
        findings.append(finding)
    health.findings, health.checks, health.checked, health.running = (
        tuple(findings),
        health.checks + 1,
        check.started,
        None,
    )
    if all(each.only_added for each in findings) or health.repairs.revision != tree.baseline.revision:
        health.repairs = Repairs(tree.baseline.revision)
    for finding in findings:
        if finding.seen == 1 and finding.condition is not Condition.UNKNOWN:
            rnd.tally.findings.append(finding)
            if version := tree.versions.get(finding.version or ""):
                rnd.note(version, f"Health check: {finding.detail}", Action.HEALTH, Status.FAILED)
                rnd.journal.boundary()
    if check.scheduled:
        repair.respond(rnd)


def _gist(finding: Finding) -> tuple[object, ...]:
    return finding.condition, set(finding.actual), set(finding.added)


def _findings(tree: Tree, holdings: Holdings, stack: Stack, since: float, now: float) -> Iterator[Finding]:
    try:
        named = list(blueprints.blueprint(tree, stack).resources)
    except TemplateError:
        named = []  # The stack's reason says what is wrong with its template.
    for name in dict.fromkeys([*named, *(version.name for version in tree.resources(stack))]):
        version, path = tree.current(stack, name), "/".join((*tree.path(stack), name))
        if version and (child := tree.child(version)):
            yield from _findings(tree, holdings, child, since, now)
        elif version is None or not version.begun:
            yield Finding(version.id if version else None, path, Condition.MISSING, "it has not been created", now)
        elif finding := _finding(tree, holdings, version, since, now):
            yield finding


def _finding(tree: Tree, holdings: Holdings, version: Version, since: float, now: float) -> Finding | None:
    found = _wrong_with(version, since)
    added = sorted(each.what for each in beliefs.additions(tree, holdings, version, since))
    if not (found or added):
        return None
    condition, detail = found or (Condition.DRIFT, "")
    seen, physical = version.observation, version.physical
    # An object that is stopped or in error may have drifted as well.
    actual = seen.actual if seen and seen.at >= since and physical.exists and not physical.external else {}
    detail = "; ".join(filter(None, (detail, f"added outside the stack: {', '.join(added)}" if added else "")))
    secrets = echoes.given_to(version)
    shown = tuple(echoes.reason(each, secrets) for each in added)
    path = "/".join((*tree.path(tree.stacks[version.stack]), version.name))
    return Finding(version.id, path, condition, echoes.reason(detail, secrets), now, actual, added=shown)


def _wrong_with(version: Version, since: float) -> tuple[Condition, str] | None:
    physical, seen, latest = version.physical, version.observation, version.latest
    if not physical.exists:
        return (
            Condition.MISSING,
            f"it was never fully created: {latest.failure.message if latest.failure else latest.reason}",
        )
    if (
        seen
        and seen.at >= since
        and seen.condition is not Condition.SOUND
        and not (physical.external and seen.condition is Condition.DRIFT)
    ):
        return seen.condition, seen.detail
    if physical.taint in (Taint.HALF_DELETED, Taint.CONSUMED) or physical.loan:
        return Condition.UNHEALTHY, "an operation that did not complete has left it " + (
            "detached" if physical.loan else "partly deleted"
        )
    if physical.suspended:
        return Condition.UNHEALTHY, "it is still suspended"
    return None

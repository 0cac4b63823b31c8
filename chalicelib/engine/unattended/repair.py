"""Repair what scheduled checks have found twice in a row.

The mildest remedy comes first: start what has stopped, put back what has drifted, and only then replace. Data is lost
only with the stack's tag for that. Whatever is not repaired says why, in its finding and in an event.
"""

from __future__ import annotations

from msgspec.structs import replace

from chalicelib.engine import door, gate, operations
from chalicelib.engine.evaluate import echoes
from chalicelib.engine.evaluate.reader import links
from chalicelib.engine.resource import steps
from chalicelib.engine.round import Round
from chalicelib.engine.state.health import Finding
from chalicelib.engine.state.stacks import Cause, Phase, Repair
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tags import PROTECTED, REPAIR_DATA, HealthPolicy, health_policy
from chalicelib.engine.state.versions import Taint, Version
from chalicelib.engine.unattended import restart
from chalicelib.resources.protocols import HoldsData, Restarting, Revivable
from chalicelib.resources.schema import Props
from chalicelib.resources.steps import Condition
from chalicelib.resources.words import Action, Verb

# After this many repairs that completed and did not help, another will not either. One that fails is always tried
# again.
MAX_FUTILE = 3
_LONGEST_PAUSE = 3600
_NAMED = 10


def respond(rnd: Round) -> None:
    tree, health = rnd.tree, rnd.tree.health
    policy, watched = health_policy(tree.desired.tags), _watched(rnd)
    chosen: list[Finding] = []
    for finding in health.findings:
        restartable = finding.condition is not Condition.DRIFT and finding.version in watched
        if finding.seen > 1 and finding.condition is not Condition.UNKNOWN and (policy.repair or restartable):
            excuse = _excuse(rnd, finding, policy, restartable=restartable)
            chosen += [] if excuse else [finding]
            _excuse_with(rnd, finding, excuse)
    repairs, last = health.repairs, tree.root.operation
    if not chosen or rnd.now < repairs.not_before:
        return
    last_failed = last.cause in (Cause.REPAIR, Cause.RESTART) and last.phase is Phase.FAILED
    futile = repairs.futile + bool(repairs.tried and not last_failed)
    interval = policy.interval or 0
    pause = min(interval * 2 ** min(repairs.tried + 1, 20), max(_LONGEST_PAUSE, interval))
    health.repairs = replace(
        repairs, tried=repairs.tried + 1, futile=min(futile, MAX_FUTILE), not_before=rnd.now + pause
    )
    if futile >= MAX_FUTILE:
        health.repairs = replace(health.repairs, not_before=0.0)
        for finding in chosen:
            _excuse_with(rnd, finding, _FUTILE)
    else:
        _mend(rnd, chosen, policy, watched)


_FUTILE = f"{MAX_FUTILE} repairs in a row did not help. Update the stack to try again"


def _watched(rnd: Round) -> set[str]:
    """The versions that a restarter names."""
    tree = rnd.tree
    restarters = (
        each for each in tree.versions.values() if each.current and isinstance(each.resource_type, Restarting)
    )
    return {linked.id for restarter in restarters for linked in links(tree, restarter).values()}


def _excuse(rnd: Round, finding: Finding, policy: HealthPolicy, *, restartable: bool) -> str | None:
    """Why this is not to be repaired, if it is not."""
    tree, version = rnd.tree, rnd.tree.versions.get(finding.version or "")
    if finding.only_added:
        return "a repair removes nothing that others have added. `latent repair --remove-added` does"
    if not (verdict := door.ask(door.Entrant.REPAIR, tree.root, tree.desired)).starts:
        return verdict.why
    if tree.health.repairs.futile >= MAX_FUTILE:
        return _FUTILE
    if version and version.physical.external:
        return "it is an external resource"
    if version is None or not _is_destroyed(rnd, finding, version):
        return None
    if PROTECTED in tree.desired.tags:
        return f"that would replace it, and the stack has the tag {PROTECTED}"
    if guard := gate.guard_of(tree, version):
        return f"that would replace it, and {guard.name} has the control protect"
    resource_type = version.resource_type
    nothing_to_lose = (
        finding.condition is Condition.MISSING and isinstance(resource_type, HoldsData) and resource_type.expendable
    )
    if gate.holds_data(version) and not (policy.repair_data or nothing_to_lose or restartable):
        return f"that would replace it, and it holds data. The tag {REPAIR_DATA} allows it"
    return None


def _is_destroyed(rnd: Round, finding: Finding, version: Version) -> bool:
    """Whether mending this replaces or erases the object."""
    if finding.condition is not Condition.DRIFT:
        return version.physical.exists and not _is_started(finding, version) and not version.physical.loan
    resource_type, ctx = version.resource_type, rnd.reader().context(version)
    ctx.old, ctx.changed = Props(ctx.props, **finding.actual), frozenset(finding.actual)
    return bool(list(resource_type.replaces(ctx))) or (
        isinstance(resource_type, HoldsData) and resource_type.erases(ctx)
    )


def _is_started(finding: Finding, version: Version) -> bool:
    """A stopped server is started. Only when that has failed, which taints it, does anyone think of replacing it."""
    physical = version.physical
    return (
        finding.condition is Condition.UNHEALTHY
        and isinstance(version.resource_type, Revivable)
        and not (physical.taint or physical.loan or physical.suspended)
    )


def _excuse_with(rnd: Round, finding: Finding, excuse: str | None) -> None:
    health = rnd.tree.health
    if finding.excuse != excuse:
        health.findings = tuple(
            replace(each, excuse=excuse) if each.path == finding.path else each for each in health.findings
        )
        if excuse and (version := rnd.tree.versions.get(finding.version or "")):
            rnd.note(version, f"Not repaired: {excuse}.", Action.HEALTH, Status.FAILED)
        rnd.journal.boundary()


def _mend(rnd: Round, findings: list[Finding], policy: HealthPolicy, watched: set[str]) -> None:
    tree, paths = rnd.tree, []
    versions: set[str] = set()
    warrant: set[str] = set()
    for finding in findings:
        version = tree.versions.get(finding.version or "")
        if version and _is_started(finding, version):
            if version.step is None:
                rnd.note(version, "Starting it again", Action.HEALTH, Status.IN_PROGRESS)
                steps.begin_in_background(rnd, version, Verb.REVIVE)
        elif version and version.id in watched and finding.condition is not Condition.DRIFT and version.physical.exists:
            _excuse_with(rnd, finding, restart.restart(rnd, version, f"{finding.path}: {finding.detail}"))
            return
        else:
            paths.append(finding.path)
            if version:
                # An earlier try may have retired the object that this one is really about.
                versions.update(each.id for each in tree.named(tree.stacks[version.stack], version.name))
                if finding.condition is Condition.UNHEALTHY and _is_destroyed(rnd, finding, version):
                    version.physical.taint = version.physical.taint or Taint.UNHEALTHY
        rnd.journal.boundary()
    if paths:
        restart.forget_lookups(rnd)
        warrant = {each for each in versions if tree.versions[each].physical.taint is Taint.MISSING}
        reason, intent = f"Repairing {', '.join(paths[:_NAMED])}", Repair(frozenset(versions), policy.repair_data)
        operation = operations.start(
            rnd, tree.root, Action.UPDATE, Cause.REPAIR, rnd.now + tree.timeout, intent, reason
        )
        mended = (f"{each.path}: {each.detail}" for each in findings if each.path in paths[:_NAMED])
        operation.draft.trigger = echoes.reason("; ".join(mended))
        operation.warrant, operation.terms.protected = frozenset(warrant), PROTECTED in tree.desired.tags

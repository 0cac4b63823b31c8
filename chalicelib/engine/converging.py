"""Bring one resource to its target: create it, update it, replace it or take an older version back."""

from __future__ import annotations

import dataclasses

from chalicelib.engine import actions, blueprints, cleanup, deciding, export, hooks, masking, nesting, sizes, targets
from chalicelib.engine.deciding import Decision
from chalicelib.engine.journal import Round
from chalicelib.engine.model import COMPLETE, FAILED, Stack, Version
from chalicelib.engine.operations import GRACE
from chalicelib.engine.report import Change
from chalicelib.engine.scope import context
from chalicelib.engine.targets import Target
from chalicelib.resources.contract import Failed, NestedType
from chalicelib.resources.properties import differences, same, with_defaults
from chalicelib.resources.schema import Props
from chalicelib.settings import settings


def converge(run: Round, stack: Stack, name: str, needs: list[Version]) -> bool:
    """Whether the resource is settled in this operation. Raises Failed or TemplateError if it cannot be."""
    current = run.tree.current(stack, name)
    if not (current and current.run == stack.run):
        if _start(run, stack, name, needs, current):
            return True
        current = run.tree.current(stack, name)
        if not (current and current.run == stack.run):
            return False
    nesting.move(run, current)
    if current.status != COMPLETE or current.run != stack.run:
        return False
    return hooks.passed(run, stack, current, "post-create" if current.action == "CREATE" else "post-update")


def _start(run: Round, stack: Stack, name: str, needs: list[Version], current: Version | None) -> bool:
    """Begin whatever the resource needs, if it can begin. True if it needs nothing."""
    if current and current.action != "INIT" and not hooks.passed(run, stack, current, "pre-update"):
        return False
    target = targets.identify(run, stack, blueprints.blueprint(run.tree, stack).resources[name], needs)
    if not targets.resolve(run, stack, target, max([stack.started, *(each.settled for each in needs)])):
        return False
    if current and not run.report and not (_make_way(run, stack, current, target) and _observed(run, stack, current)):
        return False
    decision = deciding.decide(run, stack, target)
    deciding.check_allowed(run, stack, decision)
    if decision.kind != "unchanged" or (current and current.metadata != target.metadata):
        sizes.admit(run, stack, target.props, target.metadata)
    if decision.kind in ("added", "replaced"):
        _create(run, stack, target, decision)
        return False
    return _keep(run, stack, target, decision)


def _make_way(run: Round, stack: Stack, version: Version, target: Target) -> bool:
    """Deal with a step left by an earlier operation. Whether the version is free for this one."""
    step = version.step
    if step is None or step.verb == "nest" or step.action == "DELETE":
        return True
    if step.quiet or step.verb not in ("create", "update"):
        return False
    if version.impl == target.impl and not differences(
        with_defaults(target.kind.properties, version.props), target.props
    ):
        # It is already doing what is wanted.
        if same(version.metadata, target.metadata):
            _describe(version, target)
            version.run = stack.run
        if step.deadline != stack.deadline or version.run == stack.run:
            step.deadline = stack.deadline
            run.touch(version)
        return False
    if step.waiting is not None or deciding.compare(run, stack, version, target, unfinished=True).kind == "replaced":
        return actions.abort(run, version, "a newer operation wants something else")
    if step.deadline > stack.started + GRACE:
        step.deadline = stack.started + GRACE
        run.touch(version)
    return False


def _observed(run: Round, stack: Stack, version: Version) -> bool:
    wanted = stack.observe and version.made and not (version.external or version.step or actions.is_local(run, version))
    if wanted and version.observed != stack.run and actions.kind_of(version).implements("observe"):
        actions.begin_quietly(run, version, "observe")
        return False
    return True


def _create(run: Round, stack: Stack, target: Target, decision: Decision) -> None:
    version = fresh_version(run, stack, target)
    if not (hooks.passed(run, stack, version, "pre-create") and _evict(run, stack, version, target)):
        return
    if target.declared is not None and not stack.given:
        target = dataclasses.replace(target, props=target.declared, declared=None)
    _describe(version, target)
    version.props = target.props
    _report(run, stack, version, target, decision)
    nested = isinstance(target.kind, NestedType)
    reason = "state changed"
    if decision.version and decision.version.made:
        reason = masking.reason(run.tree, stack, f"Replaces {decision.version.physical_id}, because {decision.why}")
    if target.definition.external_id is not None:
        version.physical_id = str(target.definition.external_id)
        actions.begin(run, version, "CHECK", "adopt", stack.deadline)
    elif stack.action == "ADOPT":
        given = export.take_over(stack, version, target.kind)
        actions.begin(run, version, "ADOPT", "nest" if nested else "adopt", stack.deadline, given=given)
    else:
        if target.kind.implements("prepare") and not run.report:
            ctx = context(run.tree, version, run.now)
            target.kind.prepare(ctx)
            actions.keep(run, version, ctx)
        given = _restoring(stack, version) if nested else None
        actions.begin(
            run, version, "CREATE", "nest" if nested else "create", stack.deadline, reason=reason, given=given
        )


def fresh_version(run: Round, stack: Stack, target: Target) -> Version:
    """The current version, made now unless one is waiting to be created."""
    tree, name = run.tree, target.definition.name
    current = tree.current(stack, name)
    if current and current.action == "INIT" and current.impl == target.impl:
        return current
    if current:
        _retire(run, current)
    elif len(tree.versions) >= settings().max_resources and _count(run) >= settings().max_resources:
        raise Failed(f"Maximum resources per stack exceeded ({settings().max_resources}).", "RequestLimitExceeded")
    version = Version(run.new_id(), stack.id, name, target.definition.type, target.impl, actions.marker(run), run.now)
    version.key, version.endpoint = tree.signer.current, tree.wanted.endpoint
    run.add(version)
    return version


def _count(run: Round) -> int:
    return sum(version.current for version in run.tree.versions.values())


def _retire(run: Round, version: Version) -> None:
    version.current, version.hook = False, ""
    if version.made or version.physical_id or version.data or version.doubt or version.step or version.records:
        run.touch(version)
    else:
        actions.drop(run, version)


def _keep(run: Round, stack: Stack, target: Target, decision: Decision) -> bool:
    version = decision.version
    assert version
    if not version.current:
        if version.step and not run.report:
            return False
        if other := run.tree.current(stack, version.name):
            _retire(run, other)
        if run.report and other and other.made:
            changed = differences(other.props, target.props)
            why = "an earlier version, which still exists, takes its place"
            _report(run, stack, version, target, Decision("replaced", other, Props(other.props), changed, why=why))
            version.current = True
            return True
        version.current = True
        run.touch(version)
        actions.note(run, version, "This version is in use again")
    if (decision.changed or version.released) and not _evict(run, stack, version, target):
        return False
    if version.released and not run.report:
        actions.begin(run, version, "UPDATE", "reclaim", stack.deadline, reason="Taking back what it had released")
        return False
    _report(run, stack, version, target, decision)
    before = dict(vars(version))
    previous, metadata = version.requires, version.metadata
    _describe(version, target)
    if decision.kind == "unchanged":
        if decision.changed:
            version.props = target.props
        if vars(version) != before:
            run.touch(version)
        return True
    version.held = sorted({*version.held, *previous} - {*version.requires})
    version.props, version.old, version.changed = target.props, decision.old, sorted(decision.changed)
    if isinstance(target.kind, NestedType):
        actions.begin(run, version, "UPDATE", "nest", stack.deadline, given=_restoring(stack, version))
    else:
        ctx = context(run.tree, version, run.now)
        needed = target.kind.needs_update(ctx) or (target.kind.watches_metadata and not same(metadata, target.metadata))
        actions.begin(run, version, "UPDATE", "update" if needed else "nothing", stack.deadline)
    return False


def _restoring(stack: Stack, version: Version) -> dict[str, object] | None:
    saved: dict[str, object] | None = stack.given.get("resources", {}).get(version.name)
    return saved


def _describe(version: Version, target: Target) -> None:
    """Everything but the properties, whose change is an action."""
    definition = target.definition
    version.type, version.file, version.requires = definition.type, target.file, target.requires
    version.deletion_policy, version.external = definition.deletion_policy, definition.external_id is not None
    version.metadata, version.update_policy = target.metadata, target.update_policy
    version.names, version.declared = target.names, target.declared


def _evict(run: Round, stack: Stack, version: Version, target: Target) -> bool:
    """Have versions that are on their way out give up what this one needs. Whether they have."""
    if run.report or stack.run == 1 or not (needed := set(target.kind.holds(target.props))):
        return True
    doomed = [each for each in cleanup.garbage(run.tree, stack) if each is not version and not each.external]
    rivals = [each for each in doomed if not each.released and not needed.isdisjoint(_holdings(each))]
    to_delete, repaired = {}, run.tree.root.repair if run.tree.root else {}
    for rival in rivals:
        shared = sorted(needed & _holdings(rival))
        lends = all(map(actions.kind_of(rival).lends, shared))
        if lends and rival.made and not rival.broken and rival.id not in repaired:
            if rival.step is None and (rival.run, rival.status) != (stack.run, FAILED):
                rival.current = False
                given, reason = {"holds": shared}, f"Making way for {version.name}"
                actions.begin(run, rival, "UPDATE", "release", stack.deadline, reason=reason, given=given)
                nesting.move(run, rival)
        elif rival.deletion_policy != "Retain":
            to_delete[rival.id] = rival
    # What was built on those, and is going too, must go before them.
    for each, _ in reversed(list(cleanup.last_first(doomed if to_delete else ()))):
        if not to_delete.keys().isdisjoint(each.requires) and (not each.current or each.name != version.name):
            to_delete[each.id] = each
    progress = cleanup.clear(run, stack, to_delete.values(), stack.deadline)
    if progress.failure and not progress.busy:
        raise Failed(f"Its predecessor holds what it needs, and could not be deleted: {progress.failure}")
    return (
        progress.done
        and all(each.released or each.id in to_delete or not each.step for each in rivals)
        and not stack.failure
    )


def _holdings(version: Version) -> set[str]:
    kind = actions.kind_of(version)
    return {
        each
        for props in (version.props, version.old)
        if props
        for each in kind.holds(with_defaults(kind.properties, props))
    }


def _report(run: Round, stack: Stack, version: Version, target: Target, decision: Decision) -> None:
    report = run.report
    if report is None:
        return
    if decision.kind != "unchanged":
        (report.altered if decision.kind == "updated" else report.unmade).add(version.id)
    if version.id in report.unmade and isinstance(name := version.props.get("name"), str):
        report.coming.add(name)
    changed = sorted(decision.changed) if decision.version else []
    pairs = (
        masking.mask(run.tree, stack, [[decision.old[name], target.props[name]] for name in changed]) if changed else []
    )
    used = (run.tree.versions[each] for each in target.requires if each in report.unmade or each in report.altered)
    report.changes.append(
        Change(
            decision.kind,
            stack,
            version,
            {name: (before, after) for name, (before, after) in zip(changed, pairs, strict=True)},
            decision.forced_by,
            masking.reason(run.tree, stack, decision.why) if decision.why else "",
            [each.name for each in used],
            decision.version if decision.kind == "replaced" else None,
        )
    )

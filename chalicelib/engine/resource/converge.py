"""Bring one resource to its target: create it, update it, replace it, or take an older version back.

`converge` is called again and again during an operation, in any process, and each call does the next thing that can be
done. Nothing is stored to say that a resource was found unchanged, so an identical update writes nothing for it.
"""

from __future__ import annotations

from chalicelib.engine import chronicle, gate
from chalicelib.engine.evaluate import blueprints, echoes, sizes
from chalicelib.engine.evaluate.reader import is_local
from chalicelib.engine.operations import GRACE
from chalicelib.engine.resource import (
    adoption,
    beliefs,
    breakpoints,
    controls,
    diff,
    imports,
    moves,
    nested,
    planned,
    rivals,
    steps,
    succession,
)
from chalicelib.engine.resource import target as targets
from chalicelib.engine.resource.nested import Work
from chalicelib.engine.round import Round
from chalicelib.engine.state.decisions import Change, Decision, Target
from chalicelib.engine.state.history import Effect
from chalicelib.engine.state.stacks import Converge, FromExport, Stack
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.versions import Role, Step, UnfinishedUpdate, Version
from chalicelib.heat_wording import STATE_CHANGED
from chalicelib.resources.contract import Failed
from chalicelib.resources.marks import below
from chalicelib.resources.nesting import NestedType, ReadsOutputs
from chalicelib.resources.properties import differences, same, with_defaults
from chalicelib.resources.protocols import Prepared, Revivable, Spanning, WatchesMetadata
from chalicelib.resources.steps import REMOVE, Condition, has_step
from chalicelib.resources.words import Action, Verb


def converge(rnd: Round, stack: Stack, name: str, needs: list[Version]) -> Work[bool]:
    """Whether the resource is settled in this operation. Raises a Fault if it cannot be."""
    number, bound = stack.operation.number, blueprints.blueprint(rnd.tree, stack)
    if moves.may_concern(rnd.tree, bound.resources[name]):
        moves.take_place(rnd, stack, bound.resources[name], targets.builtin_of(bound, bound.resources[name]))
    current = rnd.tree.current(stack, name)
    if not (current and current.latest.operation == number):
        if (yield from _start(rnd, stack, name, needs, current)):
            return True
        current = rnd.tree.current(stack, name)
        if not (current and current.latest.operation == number):
            return False
    yield from nested.move(rnd, current)
    if current.latest.status is not Status.COMPLETE or current.latest.operation != number:
        return False
    return breakpoints.passed(
        rnd, stack, current, "post-create" if current.latest.action is Action.CREATE else "post-update"
    )


def fresh_version(rnd: Round, stack: Stack, target: Target) -> Version:
    """The current version, made now unless one is waiting to be created."""
    tree, definition, limit = rnd.tree, target.definition, rnd.tree.deployment.limits.max_resources
    current = tree.current(stack, definition.name)
    if current and not current.begun and current.builtin == target.builtin:
        return current
    if current:
        _retire(rnd, current)
    elif len(tree.versions) >= limit and sum(version.current for version in tree.versions.values()) >= limit:
        raise Failed(f"Maximum resources per stack exceeded ({limit}).", "RequestLimitExceeded")
    identity = (rnd.chance.new_id(), stack.id, definition.name, definition.type, target.builtin)
    version = Version(*identity, steps.new_marker(rnd), steps.origin(rnd))
    version.physical.trail = current.physical.trail if current else ()
    tree.add(version)
    return version


def _start(rnd: Round, stack: Stack, name: str, needs: list[Version], current: Version | None) -> Work[bool]:
    """Begin whatever the resource needs, if it can begin. True if it needs nothing."""
    if any(rivals.is_waiting(rnd.tree, version) for version in rnd.tree.named(stack, name)):
        return False
    if current and rnd.sink.stands(current):
        return True
    if current and current.begun and not breakpoints.passed(rnd, stack, current, "pre-update"):
        return False
    target = targets.identify(rnd, stack, blueprints.blueprint(rnd.tree, stack).resources[name], needs)
    # A server shows its port's address, so what a resource is built on can change what it shows.
    below = filter(None, (rnd.tree.versions.get(each) for version in needs for each in version.requires))
    since = max([stack.operation.started, *(each.latest.settled for each in (*needs, *below))])
    if not targets.resolve(rnd, stack, target, since):
        return False
    if current and not _is_free(rnd, stack, current, target):
        return False
    if not all(_is_confirmed(rnd, stack, version) for version in rnd.tree.named(stack, name)):
        return False
    imports.require_sense(rnd.tree, stack, target)
    importing = imports.is_due(rnd.tree, stack, target)
    decision = Decision(Change.ADDED, new=target.props, imports=True) if importing else diff.decide(rnd, stack, target)
    diff.require_allowed(rnd, stack, decision)
    makes = decision.change in (Change.ADDED, Change.REPLACED) and not importing
    if not makes:  # Otherwise it may yet take a predecessor's object, and be decided on again.
        planned.require_decision(rnd.tree, stack, name, decision)
    if decision.change is not Change.UNCHANGED or (current and current.declared.metadata != target.declared.metadata):
        sizes.admit(rnd.tree, stack, target.props, target.declared.metadata)
    if importing:
        _import(rnd, stack, target, decision)
        return False
    if makes:
        if not targets.look_up_afresh(rnd, stack, target, since):
            return False
        if predecessor := succession.predecessor(rnd, stack, target):
            _succeed(rnd, stack, name, predecessor)
        else:
            planned.require_decision(rnd.tree, stack, name, decision)
            yield from _create(rnd, stack, target, decision)
        return False
    return (yield from _keep(rnd, stack, decision.target or target, decision))


def _import(rnd: Round, stack: Stack, target: Target, decision: Decision) -> None:
    """The object has its claims already, so nothing needs to make way."""
    imports.clear_way(rnd, stack, target)
    version = fresh_version(rnd, stack, target)
    if breakpoints.passed(rnd, stack, version, "pre-create"):
        rnd.sink.decided(rnd, stack, version, target, decision)
        _describe(version, target)
        version.props = target.props
        imports.begin(rnd, stack, version)


def _succeed(rnd: Round, stack: Stack, name: str, predecessor: Version) -> None:
    """The resource is then decided on again."""
    if predecessor.step is None:
        if current := rnd.tree.current(stack, name):
            _retire(rnd, current)
        succession.move(rnd, predecessor, stack, name)


def _is_free(rnd: Round, stack: Stack, version: Version, target: Target) -> bool:
    """Deal with a step that an earlier operation has left. Whether the version is free for this one."""
    step, operation = version.step, stack.operation
    if step is None or step.verb is Verb.NEST:
        return True
    if step.action is Action.DELETE:
        return steps.abort(rnd, version, "a newer operation wants it")
    if step.background or step.verb not in (Verb.CREATE, Verb.UPDATE):
        return False
    target = controls.ignoring(version, target)
    applying = with_defaults(target.resource_type.properties, version.props)
    if version.builtin == target.builtin and not (differences(applying, target.props) or target.restoring):
        # It is already doing what is wanted.
        if same(version.declared.metadata, target.declared.metadata):
            _describe(version, target)
            version.latest.operation, version.latest.converged = operation.number, rnd.tree.root.operation.number
        step.deadline = operation.deadline
        return False
    # An update is let finish even so. Half done, it may leave the object unable to make way, or to be taken back.
    doomed = step.verb is Verb.CREATE and diff.compare(rnd, version, target, in_flight=True).change is Change.REPLACED
    if step.waiting is not None or doomed:
        return steps.abort(rnd, version, "a newer operation wants something else")
    step.deadline = min(step.deadline, operation.started + GRACE)
    return False


def _is_confirmed(rnd: Round, stack: Stack, version: Version) -> bool:
    """Ask the cloud again about an object that is believed to be missing or ill. Whether it has answered."""
    tree, seen = rnd.tree, version.observation
    converging = bool(tree.running and isinstance(tree.running.intent, Converge) and version.current)
    fresh = seen and seen.at >= (tree.running or stack.operation).started
    suspect = version.physical.exists and not version.physical.external and beliefs.is_suspect(tree, version)
    # A converge looks at everything first, but passes over what an earlier operation's step still has.
    unseen = converging and version.physical.exists and not (version.physical.external or version.physical.suspended)
    inspectable = has_step(version.resource_type, Verb.INSPECT) and not is_local(tree, version)
    if (suspect or unseen) and not fresh and inspectable:
        if version.step is None:
            steps.begin_in_background(rnd, version, Verb.INSPECT)
        return False
    if seen and fresh and (suspect or converging) and not version.physical.external:
        if seen.condition is Condition.UNKNOWN:
            raise Failed(f"Its state in the cloud could not be read: {seen.detail}", "ResourceUnknownStatus")
        if beliefs.is_unhealthy(tree, version) and not (
            version.physical.taint or isinstance(version.resource_type, Revivable)
        ):
            raise Failed(f"{seen.detail}. Mend it, or mark it unhealthy to have it replaced", "ResourceInError")
    return True


def _create(rnd: Round, stack: Stack, target: Target, decision: Decision) -> Work[None]:
    version, operation, resource_type = fresh_version(rnd, stack, target), stack.operation, target.resource_type
    if not breakpoints.passed(rnd, stack, version, "pre-create"):
        return
    rnd.sink.decided(rnd, stack, version, target, decision)
    if (room := (yield from rivals.make_room(rnd, stack, version, target))) is None:
        return
    _describe(version, target)
    version.props, version.physical.restored = target.props, target.restoring
    if decision.version and decision.version.physical.exists:
        _note(rnd, version, Effect.REPLACED, decision, target)
    else:
        chronicle.note(rnd.tree, version, Effect.IMPORTED if operation.action is Action.ADOPT else Effect.ADDED)
    is_nested = isinstance(resource_type, NestedType)
    if target.definition.external_id is not None:
        version.physical.id = str(target.definition.external_id)
        steps.begin(rnd, version, Action.CHECK, Verb.ADOPT, operation.deadline)
    elif operation.action is Action.ADOPT:
        given = adoption.take_over(rnd, stack, version)
        if _was_suspended(stack, version):  # An adoption changes nothing, so only a resume ends that.
            version.physical.suspended = rnd.tree.baseline.suspended = True
        steps.begin(
            rnd, version, Action.ADOPT, Verb.NEST if is_nested else Verb.ADOPT, operation.deadline
        ).given = given
    else:
        if isinstance(resource_type, Prepared):
            ctx = rnd.reader().writable(version)
            rnd.sink.prepare(resource_type, ctx)
            steps.keep(rnd, version, ctx)
        reason = STATE_CHANGED
        if decision.version and decision.version.physical.exists:
            reason = f"Replaces {decision.version.physical.id}, because {decision.why}"
            reason = echoes.reason(reason, echoes.given_to(decision.version))
        # It may delete what it has half made, which has been given to nobody.
        step = _begin(rnd, stack, version, Action.CREATE, Verb.CREATE, reason)
        step.warranted = True
        room.enter(rnd, version, step)


def _note(rnd: Round, version: Version, effect: Effect, decision: Decision, target: Target) -> None:
    why = decision.why or "; ".join(f"{each.what} was added outside the stack" for each in decision.removes)
    why = echoes.reason(why, echoes.given_to(decision.version or version)) if why else ""
    chronicle.note(rnd.tree, version, effect, diff.masked(decision, target), why)


def _was_suspended(stack: Stack, version: Version) -> bool:
    intent = stack.operation.intent
    exported = intent.of(version.name) if isinstance(intent, FromExport) else None
    return (exported or {}).get("action") == Action.SUSPEND.value


def _keep(rnd: Round, stack: Stack, target: Target, decision: Decision) -> Work[bool]:
    version, deadline = decision.version, stack.operation.deadline
    assert version
    if not version.current and not _take_back(rnd, stack, version, target):
        return False
    rnd.sink.decided(rnd, stack, version, target, decision)
    physical, resource_type = version.physical, target.resource_type
    if physical.external and isinstance(resource_type, ReadsOutputs) and not rnd.tree.child(version):
        version.builtin = target.builtin  # In format 1 it has the type of a nested stack.
    if physical.released and target.definition.external_id is None:
        version.requires = target.requires
        return True
    # An update visits every nested stack, and its properties only repeat what happens inside it.
    if decision.change is Change.UPDATED and not nested.is_nested(version):
        _note(rnd, version, Effect.UPDATED, decision, target)
    if decision.change is Change.UPDATED and beliefs.why_start(rnd.tree, version) and not nested.is_nested(version):
        action, verb = (Action.RESUME, Verb.RESUME) if physical.suspended else (Action.UPDATE, Verb.REVIVE)
        steps.begin(rnd, version, action, verb, deadline, "Starting it again")
        return False
    room: rivals.Room | None = rivals.Room()
    if decision.change is Change.UPDATED and (decision.changed or physical.loan or physical.lingering):
        room = yield from rivals.make_room(rnd, stack, version, target)
    if room is None:
        return False
    previous, metadata, applied = version.requires, version.declared.metadata, version.props
    old_marks = (
        *below(version.declared.marks, "properties"),
        *(version.unfinished.marks if version.unfinished else ()),
    )
    _describe(version, target)
    if decision.change is Change.UNCHANGED:
        if decision.changed:
            version.props = target.props
        return True
    # What only the restore changes is the step's, and goes with it. Left on the version, a later update would retry it.
    lasting = differences(applied, target.props).union(version.unfinished.changed if version.unfinished else ())
    version.previous_requires = tuple(sorted({*version.previous_requires, *previous} - {*version.requires}))
    version.props = target.props
    changed = decision.changed - (target.restoring.keys() - lasting)
    version.unfinished = UnfinishedUpdate(decision.old, changed, tuple(dict.fromkeys(old_marks)))
    ctx = rnd.reader().context(version)
    told = isinstance(resource_type, WatchesMetadata) and not same(metadata, target.declared.metadata)
    told |= isinstance(resource_type, Spanning) and {*previous} != {*version.requires}
    needed = told or bool(target.restoring or physical.loan or decision.removes) or resource_type.needs_update(ctx)
    step = _begin(rnd, stack, version, Action.UPDATE, Verb.UPDATE if needed else Verb.NOTHING)
    step.restoring, step.warranted = target.restoring, decision.erases
    if decision.removes:
        step.given = {REMOVE: [each.key for each in decision.removes]}
    room.enter(rnd, version, step)
    return False


def _take_back(rnd: Round, stack: Stack, version: Version, target: Target) -> bool:
    """Make a retired version current again, as a rollback does. False while a step still has it."""
    if version.step and not (
        version.step.action is Action.DELETE and nested.interrupt(rnd, version, "it is wanted again")
    ):
        return False
    if version.physical.taint and version.latest.action is Action.DELETE:
        return False  # The delete had got too far. The next pass decides again.
    if other := rnd.tree.current(stack, version.name):
        if other.physical.exists:
            why = "an earlier version, which still exists, takes its place"
            gate.require_replaceable(rnd, other, why)
            planned.require_deletion(rnd.tree, other)
            _note(rnd, version, Effect.REPLACED, diff.replacement(other, target, why), target)
            rnd.sink.decided(rnd, stack, version, target, diff.replacement(other, target, why))
        _retire(rnd, other)
    version.role = Role.CURRENT
    rnd.note(version, "This version is in use again")
    return True


def _begin(rnd: Round, stack: Stack, version: Version, action: Action, verb: Verb, reason: str = STATE_CHANGED) -> Step:
    is_nested, intent = nested.is_nested(version), stack.operation.intent
    step = steps.begin(rnd, version, action, Verb.NEST if is_nested else verb, stack.operation.deadline, reason)
    version.latest.converged = rnd.tree.root.operation.number
    if is_nested and isinstance(intent, FromExport):
        step.given = intent.of(version.name) or {}
    return step


def _retire(rnd: Round, version: Version) -> None:
    physical = version.physical
    version.role = Role.RETIRED
    breakpoints.leave(version)
    if (
        not (physical.exists or physical.id or physical.data or physical.rows or version.step)
        and physical.unknown_until is None
    ):
        rnd.tree.remove(version)  # Nothing came of it.


def _describe(version: Version, target: Target) -> None:
    """Take on everything but the properties, whose change is an action."""
    version.type, version.declared = target.definition.type, target.declared
    version.requires, version.names = target.requires, target.names
    version.physical.external = target.definition.external_id is not None

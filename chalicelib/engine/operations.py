"""Begin and end an operation on one stack.

Requests, parents, alarms and repairs all start operations, and failures, time-outs and cancels all end them. Each goes
through here, so that the status, its event, the root's baseline and the rollback can never disagree.
"""

from __future__ import annotations

from chalicelib import heat_wording
from chalicelib.engine import chronicle
from chalicelib.engine.evaluate import blueprints, echoes, sizes
from chalicelib.engine.round import Round
from chalicelib.engine.state.history import KEPT, KEPT_TEMPLATES
from chalicelib.engine.state.requests import Landmark, Summary
from chalicelib.engine.state.stacks import BUILDING, Cause, Intent, Operation, Phase, Removal, Stack, Standing
from chalicelib.engine.state.status import Failure, Status
from chalicelib.resources.words import Action, Verb

# How long work in the cloud may go on after its operation has failed or been superseded.
GRACE = 240.0
# So that the commit which ends an operation stays small. The rest go with later ones.
_SOURCES_AT_ONCE = 5


def start(
    rnd: Round,
    stack: Stack,
    action: Action,
    cause: Cause,
    deadline: float,
    intent: Intent | None = None,
    reason: str = "",
) -> Operation:
    last = stack.operation
    chronicle.close(rnd, stack, late=True)
    if last.busy and last.action is not action:
        # Clients that wait for the old action look for its name.
        rnd.event(stack, last.action, Status.FAILED, f"Stack {last.action} was superseded by {action}")
    number = last.number + 1
    operation = Operation(
        number,
        action,
        Phase.FORWARD,
        cause,
        reason or heat_wording.STACK_STARTED.format(action),
        rnd.now,
        deadline,
        intent,
        number,
    )
    if last.busy and last.phase is not Phase.CLEANING:  # Undoing this one must undo that one too.
        operation.since, operation.warrant = last.since, last.warrant
    if cause is not Cause.PARENT:
        operation.draft.revision = rnd.tree.baseline.revision
    stack.operation = operation
    if action not in (Action.CREATE, Action.ADOPT):
        stack.updated = rnd.now
    rnd.event(stack, action, Status.IN_PROGRESS, operation.reason)
    return operation


def summarise(rnd: Round, stack: Stack) -> None:
    bound = blueprints.blueprint(rnd.tree, stack)
    shown = bound.shown_parameters
    if (summary := Summary(bound.template.description, shown)) != stack.summary:
        sizes.admit(rnd.tree, stack, summary.description, shown)
        stack.summary = summary


def pass_point_of_no_return(stack: Stack) -> None:
    """Clean-up is about to delete part of what a rollback would return to."""
    operation = stack.operation
    operation.phase, operation.rolls_back = Phase.CLEANING, False
    if stack.baseline and operation.cause is Cause.REQUEST:
        stack.baseline.built = Landmark(stack.baseline.revision, stack.source)


def complete(rnd: Round, stack: Stack) -> None:
    operation = stack.operation
    reason = heat_wording.STACK_COMPLETED.format(operation.action)
    if operation.left:
        reason = echoes.reason(f"Stack DELETE completed, but had to leave: {'; '.join(operation.left)}")
    operation.warrant = operation.terms.spent = frozenset()
    _end(rnd, stack, Phase.COMPLETE, reason)
    if stack.baseline and operation.action is Action.DELETE:
        stack.deleted, rnd.journal.open.deleted = rnd.now, True
    elif stack.baseline and operation.action in BUILDING and operation.cause is Cause.REQUEST:
        # Undoing an adoption does not make it safe to update: that would build empty twins of the exported objects.
        if operation.action is Action.ADOPT or stack.baseline.standing is not Standing.HALF_ADOPTED:
            stack.baseline.standing = Standing.SETTLED
        _drop_unused_sources(rnd)


def fail(rnd: Round, stack: Stack, failure: Failure, reason: str, *, grace: float = GRACE) -> None:
    stack.operation.failure = failure
    _end(rnd, stack, Phase.FAILED, echoes.reason(reason))
    if stack.operation.rolls_back:
        roll_back(rnd, stack, rnd.now + rnd.tree.timeout)
    if stack.baseline:
        _drop_unused_sources(rnd)
    # Last, as it may take many commits. If those are lost, the steps merely keep their earlier deadlines.
    for version in rnd.tree.in_stack(stack):
        if (step := version.step) and not step.background:
            rnd.journal.boundary()
            step.deadline = min(step.deadline, rnd.now + (0 if step.verb is Verb.NEST else grace))
            if (child := rnd.tree.child(version)) and child.busy:
                stop(rnd, child, grace=grace)


def stop(rnd: Round, stack: Stack, *, grace: float = GRACE) -> None:
    stack.operation.rolls_back = False
    fail(rnd, stack, Failure("cancelled"), heat_wording.STACK_CANCELLED.format(stack.operation.action), grace=grace)


def roll_back(rnd: Round, root: Stack, deadline: float) -> None:
    """Undo the root's operation, which has just failed or is being cancelled."""
    undone = root.operation
    if undone.rollback_to:  # A repair has none: it never left the template.
        root.source = undone.rollback_to.source
    # An adoption made nothing, so undoing it must delete nothing.
    intent = Removal(abandon=True) if undone.action is Action.ADOPT else None
    operation = start(rnd, root, Action.ROLLBACK, Cause.REQUEST, deadline, intent)
    operation.since, operation.warrant, operation.phase = undone.since, undone.warrant, Phase.PLANNING
    operation.terms.spent, operation.terms.returns_to = (
        undone.terms.spent,
        undone.rollback_to.revision if undone.rollback_to else None,
    )


def _end(rnd: Round, stack: Stack, phase: Phase, reason: str) -> None:
    operation = stack.operation
    operation.phase, operation.reason = phase, reason
    if not isinstance(operation.intent, Removal):  # An export is large, and of no further use.
        operation.intent = None
    operation.terms.contract, operation.terms.journeys, operation.terms.guarded = None, {}, frozenset()
    chronicle.close(rnd, stack)
    rnd.event(stack, operation.action, operation.status, reason)
    if not stack.parent:
        rnd.journal.open.final = True
        rnd.tally.ended.append((operation.status, rnd.now - operation.started))


def _drop_unused_sources(rnd: Round) -> None:
    tree, baseline = rnd.tree, rnd.tree.baseline
    used = {tree.desired.revision.source, baseline.built and baseline.built.source}
    used.update(holder.source for holder in tree.stacks.values())
    used.update(snapshot.source for snapshot in tree.snapshots.values())
    if baseline.built is None:  # Until a template has been built, a rollback returns to the create's.
        used.add(tree.desired.revision.rollback_to.source)
    every = {**baseline.archived, **baseline.sources}
    baseline.sources = {source: last for source, last in baseline.sources.items() if source in used}
    newest_first = sorted((source for source in every if source not in used), key=lambda source: -every[source])
    recent = {source for source in newest_first[:KEPT_TEMPLATES] if every[source] > baseline.revision - KEPT}
    dropped = [source for source in reversed(newest_first) if source not in recent][:_SOURCES_AT_ONCE]
    rnd.journal.open.dropped_sources += dropped
    baseline.archived = {source: last for source, last in every.items() if source not in (*baseline.sources, *dropped)}

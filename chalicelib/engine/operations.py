"""Begin and end an operation on one stack."""

from __future__ import annotations

from collections.abc import Sequence

from chalicelib.engine import blueprints, masking, sizes
from chalicelib.engine.journal import ROOM, Round
from chalicelib.engine.model import BUILDING, COMPLETE, FAILED, IN_PROGRESS, Failure, Stack

# How long work in the cloud may go on after its operation has failed or been superseded.
GRACE = 240.0
# Resources may still hold the hidden values of failed updates, so this many are kept to mask them.
FAILED_SOURCES = 10


def start(run: Round, stack: Stack, action: str, deadline: float, reason: str = "") -> None:
    if stack.busy and stack.action != action:
        # Clients that wait for the old action look for its name.
        run.event(stack, stack.action, FAILED, f"Stack {stack.action} was superseded by {action}")
    stack.run, stack.started, stack.deadline = stack.run + 1, run.now, deadline
    stack.built = stack.defer = stack.rollback = stack.abandon = stack.observe = False
    stack.failure, stack.given, stack.left, stack.condemned = None, {}, [], []
    stack.repair = {}
    if action not in ("CREATE", "ADOPT"):
        stack.updated = run.now
    _set(run, stack, action, IN_PROGRESS, reason or f"Stack {action} started")


def describe(run: Round, stack: Stack) -> None:
    """Store what a listing shows, so that the API need not parse a template for it."""
    bound = blueprints.blueprint(run.tree, stack)
    shown = bound.shown_parameters
    if stack.parent:
        shown = masking.mask(run.tree, run.tree.stacks[stack.parent], shown)
    if (stack.description, stack.parameters) != (bound.template.description, shown):
        sizes.admit(run, stack, bound.template.description, shown)
        stack.description, stack.parameters = bound.template.description, shown
        run.touch(stack)


def complete(run: Round, stack: Stack) -> None:
    reason = f"Stack {stack.action} completed successfully"
    if stack.left:
        reason = masking.reason(run.tree, stack, f"Stack DELETE completed, but had to leave: {'; '.join(stack.left)}")
    stack.given = {}
    _set(run, stack, stack.action, COMPLETE, reason)
    if stack.parent:
        return
    if stack.action == "DELETE":
        stack.deleted, run.commit.deleted = run.now, True
    elif stack.action in BUILDING:
        stack.good_source = stack.source
        _drop_unused_sources(run, stack)


def fail(run: Round, stack: Stack, failure: Failure, reason: str, *, grace: float = GRACE) -> None:
    stack.failure, stack.given = failure, {}
    _set(run, stack, stack.action, FAILED, masking.reason(run.tree, stack, reason))
    if stack.rollback:
        adopting = stack.action == "ADOPT"
        stack.source = stack.good_source
        start(run, stack, "ROLLBACK", run.now + run.tree.wanted.timeout)
        stack.abandon = adopting  # It made nothing, so it must delete nothing.
    if not stack.parent:
        _drop_unused_sources(run, stack, keep=stack.sources[-FAILED_SOURCES:])
    # Last, as it may take many transactions. If those are lost, the steps merely keep their earlier deadlines.
    for version in run.tree.in_stack(stack):
        step = version.step
        if step and not step.quiet:
            run.make_room(ROOM)
            child = run.tree.child(version)
            step.deadline = min(step.deadline, run.now + (0 if step.verb == "nest" else grace))
            run.touch(version)
            if child and child.busy:
                fail(run, child, Failure("", "", "cancelled"), f"Stack {child.action} cancelled", grace=grace)


def _set(run: Round, stack: Stack, action: str, status: str, reason: str) -> None:
    stack.action, stack.status, stack.reason = action, status, reason
    run.touch(stack)
    run.event(stack, action, status, reason)
    if status != IN_PROGRESS and not stack.parent:
        run.commit.final = True
        run.ended.append((action, status, run.now - stack.started))


def _drop_unused_sources(run: Round, root: Stack, keep: Sequence[str] = ()) -> None:
    tree = run.tree
    used = {tree.wanted.source, root.good_source, *keep, *(each.source for each in tree.stacks.values())}
    used.update(each.source for each in tree.snapshots.values())
    unused = [source for source in root.sources if source not in used][:5]
    run.commit.dropped_sources += unused
    root.sources = [source for source in root.sources if source not in unused]

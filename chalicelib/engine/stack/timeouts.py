"""End an operation whose time is up, and say what it was still waiting for."""

from __future__ import annotations

from chalicelib import heat_wording
from chalicelib.engine import operations
from chalicelib.engine.resource import delete, steps
from chalicelib.engine.round import Round
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.status import Failure
from chalicelib.engine.state.tree import Tree
from chalicelib.resources.words import Verb

_NAMED = 5


def time_out(rnd: Round, stack: Stack) -> None:
    if delete.is_forced(rnd.tree) and rnd.now >= rnd.tree.root.operation.deadline:
        _give_up_on_the_stuck(rnd)
        return
    unfinished = _unfinished(rnd.tree, stack, "")
    waiting = stack.baseline.waiting if stack.baseline else ""
    if waiting and not any(waiting in each for each in unfinished[:_NAMED]):
        unfinished.insert(0, waiting)
    detail = "; ".join(unfinished[:_NAMED]) + (
        f"; and {len(unfinished) - _NAMED} more" if len(unfinished) > _NAMED else ""
    )
    reason = heat_wording.TIMED_OUT.format(stack.operation.action.value.title()) + (
        f" waiting for {detail}" if detail else ""
    )
    operations.fail(rnd, stack, Failure(reason), reason, grace=0)


def _give_up_on_the_stuck(rnd: Round) -> None:
    """A forced delete must finish. It leaves what is stuck, and takes a little longer for what was held up by that."""
    tree, later = rnd.tree, rnd.now + operations.GRACE
    for version in list(tree.versions.values()):
        if tree.versions.get(version.id) is not version:
            continue
        if version.breakpoint.waiting:
            delete.leave(rnd, tree.root, version)
        elif version.step and version.step.verb is Verb.NEST:
            version.step.deadline = later
        elif version.step:
            steps.abort(rnd, version, "it timed out")
        rnd.journal.boundary()
    for stack in sorted(tree.stacks.values(), key=lambda each: -each.depth):  # The root's marks this as done.
        if stack.busy:
            stack.operation.deadline = later
            rnd.journal.boundary()


def _unfinished(tree: Tree, stack: Stack, above: str) -> list[str]:
    found = []
    for version in tree.in_stack(stack):
        path = f"{above}resources.{version.name}"
        if hook := version.breakpoint.waiting:
            found.append(f"{path} (its hook {hook} was never cleared)")
        elif version.step and not version.step.background:
            child = tree.child(version)
            inner = _unfinished(tree, child, f"{path}.") if child else []
            found += inner or [f"{path} ({version.step.holdup})" if version.step.holdup else path]
    return found

"""The heart of the driver: (tree, inbox, now) -> (commits, batches to run, when to come back)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chalicelib.engine import actions, dispatch, health, inbox, nesting, signals, snapshots, stacks
from chalicelib.engine.journal import Commit, Round, RoundFull
from chalicelib.engine.model import Finding, Message
from chalicelib.engine.tree import StoreUnavailable, Tree


@dataclass
class Plan:
    commits: list[Commit]
    batches: list[str]
    wake_at: float | None  # None: the root is at rest.
    retries: int
    ended: list[tuple[str, str, float]]
    found: list[Finding]


def plan(
    tree: Tree,
    messages: Sequence[Message],
    now: float,
    *,
    more: bool = False,
    enough: Callable[[bool], bool] | None = None,
) -> Plan:
    """Changes the tree, which is then what the store will hold. `more` says that messages are left in the inbox.

    `enough` may end the round early. It is told whether the round has changed anything.
    """
    run = Round(tree, now, stacks.advance)
    run.enough = enough
    try:
        # Results first: a request must find them applied, and a command must find the request taken up.
        for message in messages:
            if message.batch:
                inbox.take(run, message)
        stacks.take_request(run)
        for message in messages:
            if not message.batch:
                inbox.take(run, message)
        if not (more and messages and messages[-1].batch):
            settle(run)
            dispatch.dispatch(run)
    except RoundFull:
        more = True
    dispatch.notify_sinks(run)
    dispatch.store_timers(run)
    run.cut()
    wake_at = now if more else dispatch.wake_at(run)
    return Plan(run.commits, dispatch.offers(run), wake_at, run.retries, run.ended, run.found)


def settle(run: Round) -> None:
    """Do all that can be done without the cloud."""
    tree, seen = run.tree, -1
    while seen != run.progress:
        seen = run.progress
        run.errands.clear()
        run.followed.clear()
        root = tree.root
        if root and root.busy and run.now >= root.deadline:
            stacks.advance(run, root)  # Before its steps time out one by one.
        for version in list(tree.active.values()):
            if version.step and version.id in tree.active:
                _step(run, version.id)
                run.checkpoint()
        # A nested stack that its owner follows has just been moved along by that owner.
        for stack in [each for each in tree.stacks.values() if each.busy and each.owner not in tree.active]:
            if stack.busy and stack.id in tree.stacks:
                stacks.advance(run, stack)
                run.checkpoint()
        for stack in [each for each in tree.stacks.values() if each.scaled and not run.report]:
            signals.refresh_metadata(run, stack)
        snapshots.settle(run)
        health.advance(run)


def _step(run: Round, version_id: str) -> None:
    version = run.tree.versions[version_id]
    step, stack = version.step, run.tree.stacks[version.stack]
    assert step
    if run.now < step.deadline:
        try:
            nesting.move(run, version)
        except StoreUnavailable:
            raise
        except Exception as error:
            failure = stacks.bug(error)
            if version.step:
                actions.fail(run, version, failure.kind, failure.message)
    elif stack.busy and run.now >= stack.deadline:
        stacks.advance(run, stack)
    else:
        nesting.interrupt(run, version, "its operation is over" if not (stack.busy or step.quiet) else "it timed out")

"""One round of the driver: (tree, requests, inbox, now) -> (commits, batches to run, when to come back)."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from chalicelib.engine import dispatch, inbox
from chalicelib.engine.evaluate import sizes
from chalicelib.engine.preview import planning
from chalicelib.engine.round import Chance, Round, RoundFull, Sink, Tally
from chalicelib.engine.settle import settle
from chalicelib.engine.stack.take_up import take_up
from chalicelib.engine.state.journal import Commit, IsFull, Journal
from chalicelib.engine.state.messages import Message, Report
from chalicelib.engine.state.requests import Revision
from chalicelib.engine.state.tree import Tree


@dataclass(frozen=True)
class Inputs:
    """All that a round depends on, apart from the tree."""

    now: float
    chance: Chance
    revisions: Sequence[Revision]  # Those that the root has not taken up, oldest first.
    messages: Mapping[str, Message]  # By id, with batches' reports first.
    more: bool  # Further messages are left in the inbox.
    is_full: IsFull
    # Whether to end the round early. It is told how many commits there are, and whether anything has changed.
    enough: Callable[[int, bool], bool] = lambda commits, changed: False
    recall: Callable[[str], bool] = lambda batch: False  # As in `Round`.


@dataclass(frozen=True)
class Result:
    commits: list[Commit]
    batches: list[str]  # Those that are to be offered to a worker.
    wake_at: float | None  # None: there is no timer. Unless a batch is out, the root is at rest.
    tally: Tally


def sources_needed(tree: Tree, revisions: Sequence[Revision]) -> set[str]:
    """Those that `tree.sources` must hold for the next round."""
    needed = {stack.source for stack in tree.stacks.values()} | {revision.source for revision in revisions}
    if tree.desired.root in tree.stacks:
        needed.update(tree.baseline.sources if revisions or tree.root.busy else ())
    return {source for source in needed if source}


def reconcile(tree: Tree, inputs: Inputs) -> Result:
    """Changes the tree, which is then what the store will hold once every commit has been written."""
    journal, before, more = Journal(tree, inputs.is_full), tree.changes.count, inputs.more

    def enough() -> bool:
        return inputs.enough(len(journal.commits), tree.changes.count > before or bool(journal.open.consumed))

    def begin() -> None:
        take_up(rnd, inputs.revisions)
        planning.plan(rnd)

    rnd = Round(tree, inputs.now, inputs.chance, journal, Sink(), enough)
    rnd.recall, wake_at = inputs.recall, inputs.now
    reports = {key: message for key, message in inputs.messages.items() if isinstance(message, Report)}
    try:
        # Reports first: a request must find them applied, and a command must find the request taken up.
        for key, report in reports.items():
            inbox.take(rnd, key, report)
        take_up(rnd, inputs.revisions)
        for key, message in inputs.messages.items():
            if key not in reports:
                inbox.take(rnd, key, message)
        if not (more and len(reports) == len(inputs.messages)):  # Or else further reports may be unread.
            settle(rnd, begin)
            while dispatch.recall(rnd):
                settle(rnd, begin)
            wake_at = dispatch.dispatch(rnd)
            sizes.reconsider(tree)
    except RoundFull:
        more = True
    dispatch.notify(rnd)
    offers = dispatch.offers(rnd)
    journal.boundary()
    tree.store_timers()
    journal.cut()
    wake_at = inputs.now if more else min(wake_at, dispatch.next_timer(rnd))
    return Result(journal.commits, offers, wake_at if wake_at < math.inf else None, rnd.tally)

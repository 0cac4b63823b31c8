"""Gather the steps that are due into batches for `act`, and say when the next will be."""

from __future__ import annotations

import copy
import itertools
from collections import defaultdict
from typing import Any

from chalicelib import codec
from chalicelib.engine import actions, blueprints
from chalicelib.engine.journal import Round
from chalicelib.engine.model import Batch, Task, Version
from chalicelib.engine.scope import context
from chalicelib.engine.stacks import REVOKE
from chalicelib.resources.context import Context, Guest, Linked
from chalicelib.resources.schema import Props
from chalicelib.signing import Grant, Signer
from chalicelib.template.blueprint import StackIdentity

BATCH_SIZE = 50
MAX_BATCHES = 8
# A poll that is nearly due joins this round, as another round costs more than an early poll.
EARLY = 0.5

_PLAIN = (
    *("name", "type", "marker", "id", "state", "data", "signals", "attributes", "metadata", "update_policy"),
    *("deletion_policy", "action", "serial", "started", "deadline", "doubt", "given"),
)


def dispatch(run: Round) -> None:
    tree = run.tree
    room = (MAX_BATCHES - len(tree.batches)) * BATCH_SIZE
    errands = [key for key in run.errands if key not in tree.out and tree.facts.timers.get(key, 0) <= run.now + EARLY]
    ready = [(at, each) for each in tree.active.values() if (at := _remote_due(run, each)) is not None]
    work: list[str | Version] = [
        *errands,
        *(each for at, each in sorted(ready, key=lambda pair: pair[0]) if at <= run.now),
    ]
    if work:
        work += [each for at, each in ready if run.now < at <= run.now + EARLY and each.id in tree.facts.timers]
    by_region: dict[str, list[str | Version]] = defaultdict(list)
    for each in work[: max(room, 0)]:
        by_region[
            tree.stacks[each.stack].region if isinstance(each, Version) else each.rpartition("|")[0].partition("|")[0]
        ].append(each)
    for region, listed in by_region.items():
        listed.sort(key=lambda each: each.impl if isinstance(each, Version) else "")
        for start in range(0, len(listed), BATCH_SIZE):
            run.make_room(BATCH_SIZE + 2)
            _add(run, region, [_task(run, each) for each in listed[start : start + BATCH_SIZE]])


def notify_sinks(run: Round) -> None:
    """Post this round's events to the queues that the environment names."""
    root = run.tree.root
    events = [*itertools.chain.from_iterable(commit.events for commit in run.commits), *run.commit.events]
    # After the final event of a delete there is no credential to post with, and a foreign one reaches other queues.
    if root is None or root.deleted or run.tree.wanted.foreign:
        return
    if events and (sinks := blueprints.environment(run.tree, root).event_sinks):
        given = {"sinks": sinks, "events": [vars(event) for event in events]}
        _add(run, "", [Task(run.new_id(), "sink", given=given)])


def store_timers(run: Round) -> None:
    """Once a round, as they may be thousands. If this commit is lost, a poll merely comes early or late."""
    tree = run.tree
    # Such a loss may also leave the timers of work that has ended. A look-up's key has bars in it.
    ended = [key for key in tree.facts.timers.keys() - {REVOKE, *tree.active, *tree.batches} if "|" not in key]
    for key in ended:
        del tree.facts.timers[key]
    if ended or run.retimed:
        run.make_room(1)
        run.touch(tree.facts)


def offers(run: Round) -> list[str]:
    """New batches, and any whose result has not come. `act` claims a batch once, however often it is offered."""
    return [each for each in run.tree.batches if run.tree.facts.timers.get(each, 0) <= run.now]


def wake_at(run: Round) -> float | None:
    """When something is next due, or None if the root is at rest."""
    tree = run.tree
    times = [stack.deadline for stack in tree.stacks.values() if stack.busy]
    # With no room for another batch, work for the cloud waits until one has ended.
    full = len(tree.batches) >= MAX_BATCHES
    errands = () if full else run.errands
    times += [tree.facts.timers.get(key, 0) for key in (*tree.batches, *errands) if key not in tree.out]
    for version in tree.active.values():
        if version.step and version.id not in tree.out:
            at = None if full and _remote_due(run, version) is not None else actions.due(run, version)
            times += [version.step.deadline] if at is None else [version.step.deadline, at]
    return min(times, default=None)


def _remote_due(run: Round, version: Version) -> float | None:
    remote = version.step and version.step.verb != "nest" and not actions.is_local(run, version)
    return actions.due(run, version) if remote else None


def _add(run: Round, region: str, tasks: list[Task]) -> None:
    run.add(Batch(run.new_id(), region, run.tree.wanted.generation, run.now, tasks))


def _task(run: Round, work: str | Version) -> Task:
    if isinstance(work, str):
        actions.set_timer(run, work, None)
        return Task(work, "revoke" if work == REVOKE else "lookup")
    step = work.step
    assert step
    if step.poked:
        step.poked = False
        run.touch(work)
    return Task(work.id, step.verb, work.impl, _pack(context(run.tree, work, run.now)))


def _pack(ctx: Context) -> dict[str, Any]:
    return {
        **{name: getattr(ctx, name) for name in (*_PLAIN, "props", "old")},
        "stack": vars(ctx.stack),
        "guest": [ctx.guest.endpoint, ctx.guest.key],
        "changed": sorted(ctx.changed),
        "reading": sorted(ctx.reading),
        "links": {label: vars(each) for label, each in ctx.links.items()},
    }


def unpack(task: Task, root: str, signer: Signer, now: float) -> Context:
    given = copy.deepcopy(task.given)
    endpoint, key = given["guest"]
    return Context(
        **{name: given[name] for name in _PLAIN},
        stack=StackIdentity(**given["stack"]),
        guest=Guest(endpoint, Grant(root, task.key), key, signer),
        props=Props(given["props"]),
        old=Props(given["old"]),
        now=now,
        changed=frozenset(given["changed"]),
        reading=frozenset(given["reading"]),
        links={label: codec.decode(Linked, each) for label, each in given["links"].items()},
    )

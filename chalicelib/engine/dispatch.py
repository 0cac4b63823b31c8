"""Gather the work that is due into batches for `act`, and say when the next will be.

A batch carries all that its steps need, so `act` never loads the tree. It is stored before it is offered, so whatever a
call does, the intent to make it is already on record. Each service has a *lane*, with its own batches and its own
limits, so that one which hangs or is down holds up no other.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from chalicelib.cloud import services
from chalicelib.engine import polling
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.evaluate.reader import is_local
from chalicelib.engine.resource import retries, steps
from chalicelib.engine.round import Round
from chalicelib.engine.state.batches import Batch, Lane, Notification, Probe, Revocation, StepCall, Task
from chalicelib.engine.state.lookups import Lookup, Unanswered
from chalicelib.engine.state.troubles import Outage, RateLimit, describe
from chalicelib.engine.state.versions import Version
from chalicelib.resources.words import Verb

# These are for each lane. Polls are counted apart from other work.
BATCH_SIZE, MAX_TASKS, MAX_BATCHES = 50, 100, 6
POLL_BATCH_SIZE, MAX_POLL_BATCHES = 250, 4
# Under a rate limit, a lane is handed this many seconds' worth of calls.
_AHEAD = 5.0
# While more objects are being asked for, polls of the first wait this long, so that one batch can take them all.
_GATHER_POLLS = 2.0


@dataclass(frozen=True)
class _Work:
    at: float
    item: Lookup | Revocation | Probe | Version


@dataclass
class _Queue:
    """What one lane has to do."""

    work: list[_Work] = field(default_factory=list)
    polls: list[_Work] = field(default_factory=list)
    out: list[Batch] = field(default_factory=list)


def dispatch(rnd: Round) -> float:
    """Returns when there will next be work to hand out. Work that only waits for room is not counted."""
    tree, times = rnd.tree, [math.inf]
    queues: dict[Lane, _Queue] = defaultdict(_Queue)
    awaited: dict[Lane, str] = {}
    for batch in tree.batches.values():
        queues[batch.lane].out.append(batch)
    for lane, work, obstacle in _waiting(rnd):
        held = next((each for each in (obstacle, lane) if each and _outage(rnd, each)), None)
        if held and _is_patient(rnd, work):
            awaited[held] = ""
        else:
            (queues[lane].polls if _is_poll(rnd, work) else queues[lane].work).append(work)
            if obstacle:
                awaited.setdefault(obstacle, _last_failure(rnd, work))
    for lane in awaited:
        if (outage := _outage(rnd, lane)) and (probe := Probe(*lane)).key not in tree.out:
            queues[lane].work.append(_Work(outage.until, probe))
    for lane, queue in queues.items():
        times += [_hand_out(rnd, lane, queue), _hand_out_polls(rnd, lane, queue)]
    _note_troubles(rnd, {**dict.fromkeys(queues, ""), **awaited})
    return min(times)


def recall(rnd: Round) -> bool:
    """Take back the batches whose versions are wanted for something else. Whether any came."""
    wanted = [each for each in rnd.tree.batches.values() if any(task.key in rnd.wanted_back for task in each.tasks)]
    rnd.wanted_back.clear()
    return any([_recall(rnd, batch) for batch in wanted])  # noqa: C419  Each is to be tried.


def notify(rnd: Round) -> None:
    """Post this round's events to the queues that the environment names."""
    tree = rnd.tree
    # After the final event of a delete there is no credential to post with, and a foreign one reaches other queues.
    if tree.root.deleted or tree.desired.access.foreign:
        return
    if (events := tuple(rnd.journal.events())) and (queues := blueprints.environment(tree, tree.root).event_sinks):
        _add(rnd, Lane("", "message"), [Notification(rnd.chance.new_id(), tuple(queues), events)])


def offers(rnd: Round) -> list[str]:
    """New batches, and those that were postponed until now."""
    timers = rnd.tree.timers
    due = [batch for batch in rnd.tree.batches if timers.get(batch, math.inf) <= rnd.now]
    for batch in due:
        del timers[batch]
    return due


def next_timer(rnd: Round) -> float:
    """When something other than work for the cloud is next due."""
    tree = rnd.tree
    times = [stack.operation.deadline for stack in tree.stacks.values() if stack.busy]
    times += [tree.timers[batch] for batch in tree.batches if batch in tree.timers]
    for version in tree.active.values():
        if version.step and version.id not in tree.out:
            at = None if _is_remote(rnd, version) else steps.due(rnd, version)
            times += [version.step.deadline] if at is None else [version.step.deadline, at]
    return min(times, default=math.inf)


def _waiting(rnd: Round) -> Iterator[tuple[Lane, _Work, Lane | None]]:
    """Work that is in no batch. With each comes its lane, and that of the service which last failed it, if one did."""
    tree = rnd.tree
    for call in [each for each in rnd.calls.values() if each.key not in tree.out]:
        if isinstance(call, Lookup):
            lane, last = Lane(call.region, services.of_lookup(call.category)), tree.lookups.replies.get(call.key)
        else:
            lane, last = Lane("", "identity"), tree.root.operation.revocation
        at, awaits = (last.retry_at, last.awaits) if isinstance(last, Unanswered) else (0.0, "")
        yield lane, _Work(at, call), Lane(lane.region, awaits) if awaits else None
    for version in tree.active.values():
        if version.step and (due := steps.due(rnd, version)) is not None and _is_remote(rnd, version):
            region, awaits = tree.stacks[version.stack].region, version.step.setback.awaits
            lane = Lane(region, services.of_catalog(version.resource_type.service))
            yield lane, _Work(due, version), Lane(region, awaits) if awaits else None


def _is_remote(rnd: Round, version: Version) -> bool:
    return bool(version.step and version.step.verb is not Verb.NEST and not is_local(rnd.tree, version))


def _is_poll(rnd: Round, work: _Work) -> bool:
    item = work.item
    return isinstance(item, Version) and item.step is not None and not item.step.tries and item.id in rnd.tree.timers


def _is_patient(rnd: Round, work: _Work) -> bool:
    if isinstance(work.item, Version):
        return retries.patience(rnd, work.item) == math.inf
    return isinstance(work.item, Lookup)


def _last_failure(rnd: Round, work: _Work) -> str:
    return work.item.step.setback.message if isinstance(work.item, Version) and work.item.step else ""


def _outage(rnd: Round, lane: Lane) -> Outage | None:
    known = rnd.tree.troubles.known.get(lane.key)
    return known if isinstance(known, Outage) else None


def _hand_out(rnd: Round, lane: Lane, queue: _Queue) -> float:
    limit, most = rnd.tree.troubles.known.get(lane.key), MAX_TASKS
    if queue.work and isinstance(limit, RateLimit):
        if limit.until - _AHEAD / 2 > rnd.now:
            return limit.until - _AHEAD / 2
        most = min(math.ceil(_AHEAD / limit.gap) + 1, most)
    out = [batch for batch in queue.out if not batch.polls]
    room = min(most - sum(len(batch.tasks) for batch in out), (MAX_BATCHES - len(out)) * BATCH_SIZE)
    waiting = sorted(queue.work, key=lambda work: work.at)
    due = [work for work in waiting if work.at <= rnd.now]
    if room < min(len(due), most / 2) or room <= 0:  # A batch for each place that comes free would cost too much.
        return math.inf
    if due:
        due = [work for work in waiting if work.at <= rnd.now + polling.EARLY][:room]
    queue.out += _add_all(rnd, lane, due, BATCH_SIZE, polls=False)
    return waiting[len(due)].at if len(due) < min(len(waiting), room) else math.inf


def _hand_out_polls(rnd: Round, lane: Lane, queue: _Queue) -> float:
    """Polls that are near go out at once, and their worker waits. A lane's share a batch, and so their listings."""
    tree, out = rnd.tree, [batch for batch in queue.out if batch.polls]
    near = [work for work in queue.polls if work.at <= rnd.now + polling.IN_PLACE]
    later = min((work.at for work in queue.polls if work.at > rnd.now + polling.IN_PLACE), default=math.inf)
    if near and len(out) < len(queue.out) and (ready := min(work.at for work in near) + _GATHER_POLLS) > rnd.now:
        near, later = [], ready
    for batch in list(out):
        versions = [version for task in batch.tasks if (version := tree.versions.get(task.key)) and version.step]
        joined = near and len(near) + len(versions) <= POLL_BATCH_SIZE
        if not joined and not any(each.step and each.step.signalled for each in versions):
            continue
        # Its worker must have had time for a poll, or a stream of arrivals would keep it from ever making one.
        if (ready := batch.at + max(polling.spacing(batch), 1)) > rnd.now:
            near, later = [] if joined else near, min(later, ready)
        elif _recall(rnd, batch):
            out.remove(batch)
            near += [_Work(steps.due(rnd, each) or 0, each) for each in versions]
    near.sort(key=lambda work: work.at)
    room = max(MAX_POLL_BATCHES - len(out), 0) * POLL_BATCH_SIZE
    _add_all(rnd, lane, near[:room], POLL_BATCH_SIZE, polls=True)
    return later


def _recall(rnd: Round, batch: Batch) -> bool:
    if not rnd.recall(batch.id):
        return False
    for task in batch.tasks:
        if version := rnd.tree.versions.get(task.key):
            steps.not_started(version)
            rnd.journal.boundary()
    rnd.tree.remove(batch)
    return True


def _note_troubles(rnd: Round, lanes: dict[Lane, str]) -> None:
    """Keep those that matter to the lanes which have work, and have the root's status tell of them."""
    tree, told = rnd.tree, []
    known = {lane.key: tree.troubles.known[lane.key] for lane in lanes if lane.key in tree.troubles.known}
    for lane, why in sorted(lanes.items()):
        if isinstance(trouble := known.get(lane.key), Outage):
            why = trouble.message
        elif trouble and trouble.refused:
            why = RateLimit.message
        told += [describe(lane.service, why)] if why else []
    rnd.journal.boundary()
    tree.troubles.known = known
    tree.baseline.waiting = "; ".join(told) if tree.running else ""


def _add_all(rnd: Round, lane: Lane, work: Sequence[_Work], size: int, *, polls: bool) -> list[Batch]:
    tasks = [_task(rnd, each, polls) for each in work]
    tasks.sort(key=lambda task: task.builtin if isinstance(task, StepCall) else "")  # Like steps share listings.
    return [_add(rnd, lane, tasks[start : start + size], polls=polls) for start in range(0, len(tasks), size)]


def _task(rnd: Round, work: _Work, polls: bool) -> Task:
    if not isinstance(version := work.item, Version):
        return version
    assert version.step
    ctx = rnd.reader().context(version)
    ctx.lent = None
    at = work.at if polls else version.physical.unknown_until or 0
    return StepCall(version.id, version.builtin, version.step.verb, ctx, at if at > rnd.now else 0.0)


def _add(rnd: Round, lane: Lane, tasks: list[Task], *, polls: bool = False) -> Batch:
    tree = rnd.tree
    rnd.journal.boundary()
    batch = Batch(rnd.chance.new_id(), lane.region, tree.desired.revision.number, rnd.now, tuple(tasks))
    batch.service, batch.polls = lane.service, polls
    tree.add(batch)
    tree.timers[batch.id] = rnd.now
    # After the batch, which carries the signals. If these commits are lost, a step is merely woken once more.
    for task in tasks:
        if (version := tree.versions.get(task.key)) and version.step and version.step.signalled:
            rnd.journal.boundary()
            version.step.signalled = False
    return batch

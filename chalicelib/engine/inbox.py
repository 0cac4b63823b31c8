"""Take in a root's messages.

A message is deleted in the commit that holds the last of its effects. So none is lost, and one whose effects span
several commits may be read again after a crash, which each rule here allows for.
"""

from __future__ import annotations

from typing import assert_never

from msgspec.structs import replace

from chalicelib.engine import door, operations
from chalicelib.engine.resource import breakpoints, retries, steps
from chalicelib.engine.round import Round
from chalicelib.engine.stack import snapshots
from chalicelib.engine.state import messages
from chalicelib.engine.state.batches import Batch, Lane, Revocation, StepCall, Task, Withdrawn
from chalicelib.engine.state.lookups import Answered, Lookup, Refused, Reply, Unanswered
from chalicelib.engine.state.stacks import Cause, Stack
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.versions import Taint, Version
from chalicelib.engine.unattended import health, restored, scaling, signals
from chalicelib.resources.steps import UNAUTHORIZED, Ending, Outcome
from chalicelib.resources.words import Action

_CALL_TRIES = 8


def take(rnd: Round, message_id: str, message: messages.Message) -> None:
    tree = rnd.tree
    match message:
        case messages.Nudge():
            pass
        case messages.Postponed():
            if message.batch in tree.batches:
                tree.timers[message.batch] = message.until
        case messages.Outcomes() | messages.Lost():
            if batch := tree.batches.get(message.batch):
                _report(rnd, batch, message)
            elif isinstance(message, messages.Outcomes):
                _late(rnd, message)
        case messages.Signal() | messages.Note() | messages.ClearHook() | messages.Mark():
            if version := tree.versions.get(message.version):
                _address(rnd, version, message)
        case messages.DeleteNested():
            if stack := tree.stacks.get(message.stack):
                _delete_nested(rnd, stack)
        case messages.Redefine():
            if (group := tree.versions.get(message.group)) and (why := scaling.redefine(rnd, group, message.members)):
                rnd.note(group, f"Its members were not changed: {why}", Action.UPDATE, Status.FAILED)
        case messages.DeleteSnapshot():
            if (snapshot := tree.snapshots.get(message.snapshot)) and snapshot.status is not Status.IN_PROGRESS:
                snapshots.discard(rnd, snapshot)
        case messages.Restored():
            restored.hold(rnd, message.revision)
        case messages.CheckHealth():
            health.request(rnd, scheduled=message.scheduled)
        case _:
            assert_never(message)
    rnd.journal.open.consumed.append(message_id)
    rnd.checkpoint()


def _address(
    rnd: Round, version: Version, message: messages.Signal | messages.Note | messages.ClearHook | messages.Mark
) -> None:
    match message:
        case messages.ClearHook():
            breakpoints.clear(rnd, version, message.hook)
        case messages.Note():
            rnd.note(version, message.text)
        case messages.Mark():
            _mark(rnd, version, message)
        case messages.Signal():
            try:
                signals.signal(rnd, version, message.body)
            except Exception as error:  # One signal that trips a bug must not block the inbox for ever.
                rnd.note(
                    version,
                    f"A signal could not be used: {rnd.sink.bug(rnd, error).error}",
                    Action.SIGNAL,
                    Status.FAILED,
                )
        case _:
            assert_never(message)


def _mark(rnd: Round, version: Version, mark: messages.Mark) -> None:
    latest = version.latest
    if latest.status is Status.IN_PROGRESS or not version.begun:
        return
    if mark.unhealthy or (latest.action, latest.status) == (Action.CHECK, Status.FAILED):
        version.physical.taint, latest.operation = Taint.MARKED if mark.unhealthy else None, None
        steps.set_status(
            rnd, version, Action.CHECK, Status.FAILED if mark.unhealthy else Status.COMPLETE, mark.reason[:1000]
        )


def _delete_nested(rnd: Round, stack: Stack) -> None:
    tree, owner = rnd.tree, rnd.tree.owner(stack)
    at_rest = owner and not owner.step and not any(each.busy for each in tree.lineage(stack))
    if at_rest and door.ask(door.Entrant.DETACH, tree.root, tree.desired).starts:
        operations.start(rnd, stack, Action.DELETE, Cause.REQUEST, rnd.now + tree.timeout)


def _report(rnd: Round, batch: Batch, message: messages.Outcomes | messages.Lost) -> None:
    tree = rnd.tree
    report = message if isinstance(message, messages.Outcomes) else messages.Outcomes(batch.id, {})
    covered = {task.key for task in batch.tasks} if report.tasks is None else set(report.tasks)
    for task in [each for each in batch.tasks if each.key in covered]:
        outcome = _under_credential(rnd, batch, task, report.outcomes.get(task.key))
        if isinstance(task, Lookup):
            if reply := _reply(rnd, tree.lookups.replies.get(task.key), outcome, patient=True):
                tree.lookups.replies = {**tree.lookups.replies, task.key: reply}
        elif isinstance(task, Revocation):
            operation = tree.root.operation
            operation.revocation = _reply(rnd, operation.revocation, outcome, patient=False) or operation.revocation
        elif (version := tree.versions.get(task.key)) and version.step and version.latest.batch != batch.id:
            _outcome(rnd, batch, version, _lost(version) if isinstance(message, messages.Lost) else outcome)
        rnd.checkpoint()
    known = {**tree.troubles.known, **{Lane(batch.region, name).key: each for name, each in report.troubles.items()}}
    tree.troubles.known = {key: trouble for key, trouble in known.items() if trouble}
    tree.remove(batch)
    # Its worker has the steps' contexts, so they need not be stored again.
    if left := [Withdrawn(t.key) if isinstance(t, StepCall) else t for t in batch.tasks if t.key not in covered]:
        tree.add(replace(batch, tasks=tuple(left)))


def _under_credential(rnd: Round, batch: Batch, task: Task, outcome: Outcome | None) -> Outcome | None:
    """Note whether the stack's credential still works. A newer request may have brought another."""
    tree = rnd.tree
    if outcome and batch.revision != tree.desired.revision.number:
        stale = outcome.error == UNAUTHORIZED or isinstance(task, Revocation)
        return replace(outcome, ending=Ending.PENDING) if stale else outcome
    if (
        outcome
        and isinstance(task, StepCall | Withdrawn | Lookup)
        and (outcome.error == UNAUTHORIZED or outcome.ending is Ending.DONE)
    ):
        lapsed = tree.desired.access.credential.lapsed(rnd.now)  # As it was meant to. Each request brings its own.
        tree.baseline.locked_out = outcome.error == UNAUTHORIZED and not lapsed
    return outcome


def _lost(version: Version) -> Outcome:
    assert version.step
    state, data, why = (
        dict(version.step.state),
        dict(version.physical.data),
        "The worker was lost each time that it tried.",
    )
    return Outcome(Ending.UNAVAILABLE, version.physical.id, state, data, message=why, unknown=True)


def _outcome(rnd: Round, batch: Batch, version: Version, outcome: Outcome | None) -> None:
    assert version.step
    before = rnd.tree.changes.count
    if outcome:
        steps.apply(rnd, version, outcome)
    else:
        steps.not_started(version)
    # A poll that changed nothing can be applied twice, and is not worth a write.
    if rnd.tree.changes.count != before or (outcome and (outcome.notes or outcome.published)):
        version.latest.batch = batch.id


def _reply(rnd: Round, last: Reply | None, outcome: Outcome | None, *, patient: bool) -> Reply | None:
    if outcome is None or outcome.ending is Ending.PENDING:
        return None
    if outcome.ending is Ending.DONE:
        return Answered(outcome.attributes.get("value"))
    tries = last.tries + 1 if isinstance(last, Unanswered) else 1
    if outcome.outage and patient:
        tries = min(tries, retries.SLOWEST)
    if outcome.ending in (Ending.CONFLICT, Ending.UNAVAILABLE) and tries < _CALL_TRIES:
        retry_at = rnd.now + max(outcome.after, retries.pause(rnd, tries))
        return Unanswered(tries, retry_at, outcome.service if outcome.outage else "")
    return Refused(outcome.message, rnd.now)


def _late(rnd: Round, message: messages.Outcomes) -> None:
    """The attempt was given up for lost. An id that it brings is still worth having."""
    for key, outcome in message.outcomes.items():
        version = rnd.tree.versions.get(key)
        if version and version.physical.unknown_until is not None and key not in rnd.tree.out:
            steps.identify(rnd, version, version.physical.id or outcome.id)
            rnd.checkpoint()

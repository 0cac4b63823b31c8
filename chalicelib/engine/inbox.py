"""Take in a root's messages. Each is deleted in the commit that holds the last of its effects."""

from __future__ import annotations

import dataclasses
import logging

from chalicelib.engine import actions, health, hooks, signals, snapshots, stacks
from chalicelib.engine.journal import Round
from chalicelib.engine.model import COMPLETE, FAILED, IN_PROGRESS, Answer, Batch, Message, Task, Version
from chalicelib.engine.tree import StoreUnavailable
from chalicelib.resources.steps import Outcome

log = logging.getLogger(__name__)

_LOOKUP_TRIES = 8


def take(run: Round, message: Message) -> None:
    tree = run.tree
    version = tree.versions.get(message.version)
    if batch := tree.batches.get(message.batch):
        _report(run, batch, message)
    elif message.kind == "outcomes":
        _late(run, message)
    elif version:
        _address(run, version, message)
    elif message.kind == "delete_nested":
        if stack := tree.stacks.get(message.body):
            stacks.delete_nested(run, stack)
    elif message.kind == "check":
        health.request(run, scheduled=message.body["scheduled"])
    elif message.kind == "delete_snapshot":
        snapshot = tree.snapshots.get(message.body)
        if tree.root and snapshot and snapshot.status != IN_PROGRESS:
            snapshots.delete(run, tree.root, snapshot)
    run.commit.consumed.append(message.id)
    run.checkpoint()


def _address(run: Round, version: Version, message: Message) -> None:
    if message.kind == "unset_hook":
        hooks.clear(run, version, message.body)
    elif message.kind == "note":
        actions.note(run, version, message.body)
    elif message.kind == "mark":
        _mark(run, version, message.body["unhealthy"], message.body.get("reason") or "state changed by API")
    else:
        try:
            signals.signal(run, version, message.body)
        except StoreUnavailable:
            raise
        except Exception as error:  # One signal that trips a bug must not block the inbox for ever.
            log.error("%s while taking a signal for %s", type(error).__name__, version.impl)
            actions.note(run, version, f"A signal could not be used: {type(error).__name__}", "SIGNAL", FAILED)


def _mark(run: Round, version: Version, unhealthy: bool, reason: str) -> None:
    if version.status == IN_PROGRESS or version.action == "INIT":
        return
    if unhealthy or (version.action, version.status) == ("CHECK", FAILED):
        version.broken, version.run = unhealthy, 0
        actions.set_status(run, version, "CHECK", FAILED if unhealthy else COMPLETE, reason[:1000])


def _report(run: Round, batch: Batch, message: Message) -> None:
    if message.kind == "claimed":
        actions.set_timer(run, batch.id, message.body)
        return
    # Like work takes like time, so when one step ends, its fellows are probably close.
    done = {key for key, outcome in message.outcomes.items() if outcome.status == "done"}
    ending = {(task.type, task.verb) for task in batch.tasks if task.key in done}
    for task in batch.tasks:
        outcome = message.outcomes.get(task.key)
        if outcome and outcome.kind == "Unauthorized" and batch.generation != run.tree.wanted.generation:
            outcome = dataclasses.replace(outcome, status="pending")  # A newer request brought a new credential.
        if task.verb in ("lookup", "revoke"):
            _answer(run, task, outcome)
        elif (version := run.tree.versions.get(task.key)) and version.step and version.last_batch != batch.id:
            _outcome(run, batch, version, outcome, lost=message.kind == "lost", soon=(task.type, task.verb) in ending)
        run.checkpoint()
    actions.set_timer(run, batch.id, None)
    run.remove(batch)


def _outcome(run: Round, batch: Batch, version: Version, outcome: Outcome | None, *, lost: bool, soon: bool) -> None:
    assert version.step
    version.last_batch = batch.id
    if lost:
        message = "The worker was lost each time that it tried."
        outcome = Outcome(
            "unavailable", version.physical_id, version.step.state, version.data, message=message, doubt=True
        )
    if outcome:
        actions.apply(run, version, outcome, soon=soon)
    elif version.step.waiting is not None:  # It was not started, so it has yet to see whatever woke it.
        version.step.poked = True
        run.touch(version)


def _answer(run: Round, task: Task, outcome: Outcome | None) -> None:
    facts = run.tree.facts
    if outcome is None or outcome.status == "pending":
        return
    tries = facts.answers.get(task.key, Answer()).tries + 1
    if outcome.status in ("conflict", "unavailable") and tries < _LOOKUP_TRIES:
        facts.answers[task.key] = Answer(tries=tries)
        actions.set_timer(run, task.key, run.now + max(outcome.after, actions.pause(tries)))
    else:
        facts.answers[task.key] = Answer(outcome.attributes.get("value"), outcome.message, outcome.kind, run.now)
    run.touch(facts)


def _late(run: Round, message: Message) -> None:
    """The attempt was given up for lost. An id that it brings is still worth having."""
    for key, outcome in message.outcomes.items():
        version = run.tree.versions.get(key)
        if version and version.doubt and version.physical_id is None and outcome.id and key not in run.tree.out:
            version.physical_id = outcome.id
            run.touch(version)
            run.checkpoint()

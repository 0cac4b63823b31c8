"""The life of one action on one version: begin it, apply each step's outcome, and end it."""

from __future__ import annotations

import math
import random
from typing import Any

from chalicelib.engine import masking
from chalicelib.engine.journal import Round
from chalicelib.engine.model import COMPLETE, FAILED, IN_PROGRESS, Failure, Stack, Step, Version
from chalicelib.engine.scope import context, links
from chalicelib.resources import registry
from chalicelib.resources.context import Context, Record
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.steps import Outcome, perform

# How many failures in a row a step may have. The pauses add up to about half a minute, and four minutes.
_TRIES = {"conflict": 7, "unavailable": 20}
_QUIET_TRIES = 3
_LONGEST_PAUSE = 15.0


def kind_of(version: Version) -> ResourceType:
    return registry.get(version.impl)


def is_local(run: Round, version: Version) -> bool:
    kind = kind_of(version)
    return kind.runs_locally(context(run.tree, version, run.now)) if kind.implements("runs_locally") else kind.local


def set_status(run: Round, version: Version, action: str, status: str, reason: str = "state changed") -> None:
    version.action, version.status, version.reason = action, status, reason
    if action != "CREATE":
        version.updated = run.now
    run.touch(version)
    run.event(run.tree.stacks[version.stack], action, status, reason, version)


def note(run: Round, version: Version, text: str, action: str | None = None, status: str | None = None) -> None:
    stack = run.tree.stacks[version.stack]
    run.event(stack, action or version.action, status or version.status, masking.reason(run.tree, stack, text), version)


def begin(
    run: Round,
    version: Version,
    action: str,
    verb: str,
    deadline: float,
    *,
    reason: str = "state changed",
    given: dict[str, Any] | None = None,
) -> None:
    version.run, version.serial = run.tree.stacks[version.stack].run, version.serial + 1
    version.failure, version.hook = None, ""
    version.step = Step(verb, action, run.now, deadline, given=given or {})
    set_status(run, version, action, IN_PROGRESS, reason)


def begin_quietly(run: Round, version: Version, verb: str, action: str = "") -> Step:
    version.step = Step(verb, action or version.action, run.now, run.now + run.tree.wanted.timeout, quiet=True)
    run.touch(version)
    return version.step


def due(run: Round, version: Version) -> float | None:
    step = version.step
    if step is None or version.id in run.tree.out:
        return None
    at = 0.0 if step.poked and step.waiting is not None else run.tree.facts.timers.get(version.id, step.due)
    return at if at is None or run.report else max(at, version.landing)


def work(run: Round, version: Version) -> None:
    """Take a step that needs no cloud as far as it will go. Any other is left for a batch."""
    while (step := version.step) and (at := due(run, version)) is not None and at <= run.now:
        kind = kind_of(version)
        if run.report or _is_empty(kind, step.verb):
            finish(run, version)
        elif is_local(run, version):
            step.poked = False
            apply(run, version, perform(kind, step.verb, context(run.tree, version, run.now)))
        else:
            return


def _is_empty(kind: ResourceType, verb: str) -> bool:
    if verb in ("check", "adopt"):
        return not (kind.implements(verb) or kind.implements("read"))
    return verb == "nothing" or (verb != "inspect" and not kind.implements(verb))


def keep(run: Round, version: Version, made: Context | Outcome) -> None:
    """Store what a step or a hook left in its context."""
    version.physical_id, version.data = made.id, made.data
    for record in made.published:
        run.publish(version, record)
    for text in made.notes:
        note(run, version, text)
    run.touch(version)


def apply(run: Round, version: Version, outcome: Outcome, *, soon: bool = False) -> None:
    """`soon` says that there is reason to expect the end of a step that is still pending."""
    step = version.step
    assert step
    if (outcome.id, outcome.data, outcome.state) != (version.physical_id, version.data, step.state) or (
        outcome.published or outcome.notes or is_local(run, version)
    ):
        step.state = outcome.state
        keep(run, version, outcome)
    if outcome.doubt and step.verb not in ("read", "observe", "inspect", "check"):
        version.doubt, version.landing = True, run.now + outcome.after
        run.touch(version)
    set_timer(run, version.id, None)
    if outcome.status in ("pending", "waiting"):
        _carry_on(run, version, step, outcome, soon)
    elif outcome.status == "done" or (outcome.kind == "NotFound" and step.verb.startswith(("delete", "release"))):
        finish(run, version, outcome.attributes)
    elif step.tries + 1 < min(_TRIES.get(outcome.status, 0), _QUIET_TRIES if step.quiet else 99):
        step.tries += 1
        run.retries += 1
        run.touch(version)
        set_timer(run, version.id, run.now + max(outcome.after, pause(step.tries)))
    elif step.verb in ("update", "reclaim") and (outcome.status == "replace" or outcome.kind == "NotFound"):
        _suspect(run, version, outcome)
    else:
        fail(run, version, outcome.kind or "Error", outcome.message, passing=outcome.status != "failed")


def pause(tries: int) -> float:
    return min(2.0 ** (tries - 2), _LONGEST_PAUSE) * random.uniform(0.8, 1.2)


def set_timer(run: Round, key: str, at: float | None) -> None:
    facts = run.tree.facts
    if at is not None:
        facts.timers[key] = at
    elif facts.timers.pop(key, None) is None:
        return
    run.retimed = True
    run.progress += 1


def _carry_on(run: Round, version: Version, step: Step, outcome: Outcome, soon: bool) -> None:
    waiting = outcome.message if outcome.status == "waiting" else None
    until = outcome.until if outcome.status == "waiting" else 0.0
    if until and until <= run.now:
        until = run.now + 0.001  # A step that asks for a time just past must not spin.
    if (step.tries, step.waiting, step.due) != (0, waiting, until):
        step.tries, step.waiting, step.due = 0, waiting, until
        run.touch(version)
    if waiting is None and outcome.after:
        rest = _poll_pause(run.now - step.started) / (2 if soon else 1)
        set_timer(run, version.id, run.now + max(outcome.after, rest))


def _poll_pause(waited: float) -> float:
    """A poll costs a round, and a late one costs time. Growing as a square root keeps the sum of the two least."""
    return min(max(0.6 * math.sqrt(max(waited, 0)), waited / 10), _LONGEST_PAUSE)


def _suspect(run: Round, version: Version, outcome: Outcome) -> None:
    """An update could not be made in place. A 404 may be about some other object, so first look for this one."""
    step = version.step
    assert step
    if outcome.status == "replace":
        _leave_for_replacement(run, version, outcome.message)
    else:
        step.verb, step.given, step.tries = "read", {"missed": outcome.message}, 0
        run.touch(version)


def _leave_for_replacement(run: Round, version: Version, why: str) -> None:
    stack = run.tree.stacks[version.stack]
    version.step, version.broken, version.run, version.status = None, True, 0, FAILED
    version.reason = masking.reason(run.tree, stack, f"It cannot be updated in place: {why}")
    run.touch(version)


def finish(run: Round, version: Version, attributes: dict[str, Any] | None = None) -> None:
    step = version.step
    assert step
    if "missed" in step.given and step.verb == "read":
        fail(run, version, "EntityNotFound", step.given["missed"])
        return
    version.step = None
    if step.verb == "inspect":
        _sighted(run, version, attributes or {"actual": {}})
    elif step.verb == "observe":
        version.actual, version.observed = attributes, run.tree.stacks[version.stack].run
    elif attributes or step.verb == "read":
        version.attributes, version.read = version.attributes | (attributes or {}), run.now
    run.touch(version)
    if step.quiet:
        return
    version.settled = run.now
    if step.action == "DELETE":
        _deleted(run, version)
        return
    if step.verb in ("release", "reclaim"):
        version.released, version.run = step.verb == "release", 0  # What else it needs is decided afresh.
    elif step.action in ("CREATE", "ADOPT", "UPDATE") or step.verb == "adopt":
        version.made, version.old, version.changed = True, None, []
        if step.verb != "nest":
            version.held = []
        if version.physical_id is None:
            version.physical_id = run.new_id()
    elif step.action == "CHECK":
        version.broken = False
    elif step.action == "RESUME":
        version.suspended = False
    set_status(run, version, step.action, COMPLETE)


def _sighted(run: Round, version: Version, sighting: dict[str, Any]) -> None:
    if run.tree.health.started is not None:
        run.tree.health.sightings[version.id] = sighting
        run.touch(run.tree.health)


def _deleted(run: Round, version: Version) -> None:
    if not version.ghost:
        set_status(run, version, "DELETE", COMPLETE)
    retained = version.deletion_policy == "Retain" or run.tree.stacks[version.stack].abandon
    for kind, key in [] if retained else list(version.records):
        run.publish(version, Record(kind, key, None))
    for linked in links(run.tree, version).values() if kind_of(version).clears_links and version.current else ():
        linked.signals = {}
        run.touch(linked)
    drop(run, version)
    if version.id in run.tree.stacks[version.stack].condemned:
        # The same id, so that URLs which guests and alarms hold still work.
        names = ("id", "stack", "name", "type", "impl", "key", "endpoint", "file", "serial")
        again = Version(**{name: getattr(version, name) for name in names}, marker=marker(run), created=run.now)
        again.reborn = run.tree.stacks[version.stack].run
        run.add(again)


def marker(run: Round) -> str:
    return f"latent-{run.new_id().replace('-', '')}"


def drop(run: Round, version: Version) -> None:
    set_timer(run, version.id, None)
    run.remove(version)


def fail(run: Round, version: Version, kind: str, message: str, path: str = "", *, passing: bool = False) -> None:
    """End the step as failed. `passing` says that the cloud was at fault, and not the object."""
    step = version.step
    assert step
    stack = run.tree.stacks[version.stack]
    set_timer(run, version.id, None)
    gone = kind == "NotFound"
    if gone and step.verb == "read" and "missed" in step.given:
        _leave_for_replacement(run, version, "it no longer exists")
        return
    version.step = None
    run.touch(version)
    if step.verb == "inspect":
        _sighted(run, version, {"unknown": message})
    elif step.verb == "observe":
        version.actual, version.observed, version.broken = None, stack.run, version.broken or gone
    elif step.quiet and step.verb == "read":  # The stored values will have to do.
        version.attributes, version.read = dict.fromkeys(step.reading) | version.attributes, run.now
    elif step.quiet:
        note(run, version, str(Failure(kind, path, message)), step.action, FAILED)
    else:
        if step.verb == "check" and not passing and kind != "Unauthorized":
            version.broken = version.broken or gone or not kind_of(version).holds_data
        blame(run, stack, version, step.action, Failure(kind, path, message))


def blame(run: Round, stack: Stack, version: Version, action: str, failure: Failure) -> None:
    path = ".".join(filter(None, ("resources", version.name, failure.path)))
    version.failure = Failure(failure.kind, path, masking.reason(run.tree, stack, failure.message))
    set_status(run, version, action, FAILED, str(version.failure))
    if stack.busy and version.run == stack.run and stack.failure is None and action != "DELETE":
        stack.failure = version.failure
        run.touch(stack)


def abort(run: Round, version: Version, why: str) -> bool:
    """Give up on a step. False while an attempt at it is out: nothing may overtake that."""
    step = version.step
    assert step
    if version.id in run.tree.out:
        return False
    kind = kind_of(version)
    if kind.implements("aborted"):
        ctx = context(run.tree, version, run.now)
        kind.aborted(ctx)
        keep(run, version, ctx)
    waiting = f"; {step.waiting}" if step.waiting else ""
    fail(run, version, "", f"{step.action} aborted ({why}{waiting})", passing=True)
    return True

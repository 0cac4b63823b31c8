"""Whether a step is called again after a failure that may pass.

An outage says nothing about the step, so it is waited out until the deadline. Anything else is counted, and ends the
action with the cloud's reason.
"""

from __future__ import annotations

import math

from msgspec.structs import replace

from chalicelib.engine import polling
from chalicelib.engine.evaluate import echoes
from chalicelib.engine.round import Round
from chalicelib.engine.state.stacks import Removal
from chalicelib.engine.state.troubles import describe
from chalicelib.engine.state.versions import Version
from chalicelib.resources.steps import Ending, Outcome

_REFUSALS = 7  # In one action, whatever comes between them. In a row, the pauses add up to half a minute.
_FAILURES = 20  # In a row, while the service answers other requests. That is four minutes.
_BACKGROUND_FAILURES = 3
SLOWEST = 6  # After this many tries, the pause grows no more.


def patience(rnd: Round, version: Version) -> float:
    """How many calls in a row an outage may take before the step fails."""
    running = rnd.tree.running
    if version.step and version.step.background and not rnd.operation_of(version).busy:
        return _BACKGROUND_FAILURES
    # A forced delete is how a user gets rid of a stack whose service is gone for good.
    return _FAILURES if running and isinstance(running.intent, Removal) and running.intent.force else math.inf


def again(rnd: Round, version: Version, outcome: Outcome) -> bool:
    """Set the timer for the next call, unless there is to be none."""
    step, most = version.step, patience(rnd, version)
    assert step
    if outcome.ending not in (Ending.CONFLICT, Ending.UNAVAILABLE):
        return False
    if outcome.outage and most == math.inf:
        step.tries = min(step.tries + 1, SLOWEST)
    else:
        step.tries += 1
        step.setback = replace(step.setback, refusals=step.setback.refusals + (outcome.ending is Ending.CONFLICT))
        if step.setback.refusals >= _REFUSALS or step.tries >= min(most, _FAILURES):
            return False
    step.setback = replace(step.setback, message=echoes.reason(outcome.message, echoes.given_to(version)))
    rnd.tally.retries += 1
    rnd.tree.timers[version.id] = rnd.now + max(outcome.after, pause(rnd, step.tries))
    return True


def note_outage(rnd: Round, version: Version, outcome: Outcome) -> None:
    """Tell of each outage once, and of its end."""
    step, service = version.step, outcome.service if outcome.outage else ""
    assert step
    if service == step.setback.awaits:
        return
    if not step.background:
        if service:
            rnd.note(version, f"Waiting for {describe(service, outcome.message)}")
        elif outcome.ending in (Ending.PENDING, Ending.WAITING):
            rnd.note(version, f"No longer waiting for {describe(step.setback.awaits)}")
    step.setback = replace(step.setback, awaits=service, message="")


def pause(rnd: Round, tries: int) -> float:
    return min(2.0 ** (tries - 2), polling.LONGEST_PAUSE) * rnd.chance.uniform(0.8, 1.2)

"""The `health` function: have `act` check each stack whose turn has come."""

from __future__ import annotations

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from chalicelib.driver import attendance, telemetry
from chalicelib.engine import door
from chalicelib.engine.stack.views import seen
from chalicelib.engine.state.tags import health_policy
from chalicelib.settings import on_lambda, settings
from chalicelib.store import aws, heartbeats, roots, schedules

# What does not fit in one run is first in the next.
_PER_RUN = 2000
_BUDGET = 45  # Seconds. A run that Lambda ended could have put off a check without starting it.
_THREADS = 8
_DAY, _DAILY_WINDOW = 86_400, 120


def handle() -> None:
    now = time.time()
    due = sorted(itertools.islice(schedules.due(now), 10 * _PER_RUN), key=lambda each: each[1])[:_PER_RUN]
    with ThreadPoolExecutor(_THREADS) as pool:
        failures = sum(pool.map(lambda each: time.time() < now + _BUDGET and not _queue(*each), due))
    if on_lambda() and now % _DAY < _DAILY_WINDOW:
        _keep_active()
    heartbeats.beat("health", failures)


def _keep_active() -> None:
    """Lambda takes a function off its VPC after two idle weeks, and calls then fail until it is back."""
    attendance.invoke({"root": "none"})
    api = settings().state_machine.rpartition(":")[2]
    aws.client("lambda").invoke(FunctionName=api, InvocationType="Event", Payload="{}")


def _queue(root: str, at: float) -> bool:
    """False if it failed."""
    try:
        found = roots.summaries([root])
        stack = seen(*found[0]) if found else None
        interval = health_policy(found[0][0].tags).interval if stack and not stack.deleted else None
        # Keeping to its own phase keeps the stacks spread out.
        following = at + interval * (1 + (time.time() - at) // interval) if interval else None
        if (
            schedules.move(root, at, following)
            and interval
            and stack
            and door.ask(door.Entrant.INSPECT, stack, found[0][0]).starts
        ):
            attendance.invoke({"root": root})
    except Exception:
        telemetry.log.exception("A health check was not queued", root=root)
        return False
    return True

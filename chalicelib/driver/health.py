"""The `health` function: have `act` check each stack whose turn has come."""

from __future__ import annotations

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from chalicelib.driver import attendance, telemetry
from chalicelib.engine import door
from chalicelib.engine.stack.views import seen
from chalicelib.engine.state.tags import health_policy
from chalicelib.store import roots, schedules

# What does not fit in one run is first in the next.
_PER_RUN = 2000
_THREADS = 8


def handle() -> None:
    due = sorted(itertools.islice(schedules.due(time.time()), 10 * _PER_RUN), key=lambda each: each[1])[:_PER_RUN]
    if due:
        with ThreadPoolExecutor(_THREADS) as pool:
            pool.map(_queue, *zip(*due, strict=True))


def _queue(root: str, at: float) -> None:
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

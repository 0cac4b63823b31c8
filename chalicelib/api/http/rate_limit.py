"""A project's requests, and its guests' signals, for each minute of the clock.

A process adds to the shared tally only once it has served a hundredth of the limit, so a quiet project costs no write.
Each process may therefore serve that many more before it finds that the limit has been reached.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from pynamodb.exceptions import PynamoDBException

from chalicelib.api.http.request import ApiError
from chalicelib.settings import settings
from chalicelib.store import tallies


@dataclass
class _Minute:
    number: int
    served: Counter[tuple[str, str]] = field(default_factory=Counter)
    full: set[tuple[str, str]] = field(default_factory=set)


_minute = _Minute(0)
_lock = threading.Lock()


def count(project: str, kind: Literal["requests", "signals"]) -> None:
    """Raises a 429 if the project has had its share. Call it before anything is stored."""
    global _minute
    limit = settings().max_requests_per_minute if kind == "requests" else settings().max_signals_per_minute
    step, key, now = max(limit // 100, 1), (project, kind), int(time.time())
    with _lock:
        minute = _minute = _minute if _minute.number == now // 60 else _Minute(now // 60)
        minute.served[key] += 1
        due = key not in minute.full and minute.served[key] % step == 0
    if due:
        with contextlib.suppress(PynamoDBException):  # A tally that cannot be kept is no reason to refuse.
            if tallies.add(project, kind, minute.number, step) > limit:
                minute.full.add(key)
    if key in minute.full:
        message = f"This project has sent its limit of {limit} {kind} in a minute. Nothing was stored."
        raise ApiError(429, message, "RequestLimitExceeded", {"Retry-After": str(60 - now % 60)})

"""Processor time for all the work of one request, or one stretch of planning.

Each value has limits of its own, but a template may hold thousands of values that each stay just within them.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_watcher: ContextVar[Callable[[], None] | None] = ContextVar("watcher", default=None)


class RequestLimitExceeded(Exception):
    """No TemplateError, because those are taken to be faults of one value, and often passed over."""


class Stopwatch:
    """Counts this thread's processor time, so a busy machine refuses nothing that a quiet one allows."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._began = time.thread_time()

    @property
    def seconds(self) -> float:
        return time.thread_time() - self._began


@contextlib.contextmanager
def watched(watcher: Callable[[], None]) -> Iterator[None]:
    """`watcher` is called between any two pieces of work, and ends them by raising."""
    previous = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(previous)


def check() -> None:
    if watcher := _watcher.get():
        watcher()

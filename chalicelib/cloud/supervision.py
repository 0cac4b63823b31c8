"""Lets whoever runs a step see each call that it makes, on whichever connection, without the step knowing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Supervisor:
    """This one lets everything pass."""

    def send(self, service: str, prepare: Callable[[], object], call: Callable[[], T]) -> T:
        """It may wait, repeat a call that had no effect, or raise. `prepare` does the login that `call` would."""
        return call()

    def before_change(self) -> None:
        """Something outside this process is about to be changed. It may raise, and then nothing must be."""


_current = ContextVar("supervisor", default=Supervisor())  # noqa: B039  It has no state.


def supervisor() -> Supervisor:
    return _current.get()


@contextlib.contextmanager
def supervised(by: Supervisor) -> Iterator[None]:
    token = _current.set(by)
    try:
        yield
    finally:
        _current.reset(token)

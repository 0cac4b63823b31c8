"""How the API hands work to a root's driver: store it, then wake the driver."""

from __future__ import annotations

import dataclasses
import time
from typing import Any

from chalicelib.driver.telemetry import log
from chalicelib.driver.wake import wake
from chalicelib.engine.model import Message, Source, Wanted
from chalicelib.store import inbox, roots

_ONE_REQUEST: dict[str, Any] = {"cancel": False, "abandon": False, "force": False, "converge": False, "snapshot": ""}


def create(wanted: Wanted, source: Source) -> None:
    """Raises roots.NameTaken or roots.TooManyStacks."""
    roots.create(wanted, source)
    _wake(wanted.root)


def following(wanted: Wanted, action: str, **changes: Any) -> Wanted:
    """The next generation of a request."""
    fresh = {**_ONE_REQUEST, "answers": {}, "adopt": {}, "snapshot_name": None, "at": time.time(), **changes}
    return dataclasses.replace(wanted, generation=wanted.generation + 1, action=action, **fresh)


def change(wanted: Wanted, source: Source | None = None) -> None:
    """Raises roots.Superseded: read the stack again, and decide again."""
    roots.change(wanted, source)
    _wake(wanted.root)


def deliver(root: str, message: Message, *, wait: float = 0) -> None:
    """Store a message. With `wait`, give the driver up to that many seconds to take it in."""
    inbox.put(root, message)
    _wake(root)
    until = time.monotonic() + wait
    pause = 0.02
    while time.monotonic() < until and inbox.holds(root, message.id):
        time.sleep(pause := min(pause * 1.5, 0.5))


def _wake(root: str) -> None:
    # What is stored will be done, as `sweep` finds it. An error here would make the caller send it twice.
    try:
        wake(root)
    except Exception:
        log.exception("The driver was not woken", root=root)

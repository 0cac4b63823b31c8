"""When `sweep` and `health` last ran to their end, for `latent doctor`. The local runtime watches its own schedules."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from chalicelib.settings import on_lambda
from chalicelib.store import items
from chalicelib.store.items import Item


class Heartbeat(NamedTuple):
    at: float
    failures: int  # The jobs of that run which raised an error.


def beat(function: str, failures: int) -> None:
    if on_lambda():
        values: list[Any] = [Item.number.set(time.time()), Item.seq.set(failures), Item.format.set(items.FORMAT)]
        Item("deployment", function).update(values)


def last(function: str) -> Heartbeat | None:
    item = items.get("deployment", function)
    return Heartbeat(item.number, int(item.seq)) if item else None

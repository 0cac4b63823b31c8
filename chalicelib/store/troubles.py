"""A project's outages and rate limits, which all its stacks share."""

from __future__ import annotations

import functools
import random
import time
from collections.abc import Callable
from typing import Any

from chalicelib.engine.state.troubles import Trouble
from chalicelib.store import items, sealing
from chalicelib.store.items import Item

# Seconds after its next call was due. Nobody has made that call, so nobody knows whether it still holds.
STALE = 300

_Trouble: Any = Trouble  # To mypy a union is no class.


def get(project: str, key: str) -> Trouble | None:
    return _open(items.get(f"trouble#{project}", key))


def change(project: str, key: str, rule: Callable[[Trouble | None], Trouble | None]) -> Trouble | None:
    """Store what the rule makes of the stored one, and return that. It is asked again if another writer came first."""
    pk = f"trouble#{project}"
    while True:
        held = items.get(pk, key)
        before = _open(held)
        if (after := rule(before)) == before:
            return after
        condition = Item.number == held.number if held else Item.pk.does_not_exist()
        if after is None:
            write: Callable[..., object] = Item(pk, key).delete
        else:
            write = sealing.seal(pk, key, after, number=random.getrandbits(48), expires=int(after.until + STALE)).save
        if items.conditionally(functools.partial(write, condition)):
            return after


def _open(item: Item | None) -> Trouble | None:
    return sealing.unseal(item, _Trouble) if item and item.expires > time.time() else None

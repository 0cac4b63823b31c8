"""A project's share of the functions. Slow work takes one of a fixed number of turns, so none can fill them all."""

from __future__ import annotations

import contextlib
import random
import time
from typing import Literal

from pynamodb.exceptions import PynamoDBException

from chalicelib.settings import settings
from chalicelib.store import items
from chalicelib.store.items import Item

# Past every function's time-out. The turn of one that died is free again after this.
LIFE = 125.0
_TRIES = 3


class Turn:
    """Nothing is taken until `take` is called. Leaving the `with` block gives the turn back."""

    def __init__(self, project: str, pool: Literal["drivers", "polls", "requests"]) -> None:
        self._pk = f"turns#{project}#{pool}"
        self._held: Item | None = None

    def __enter__(self) -> Turn:
        return self

    def __exit__(self, *_: object) -> None:
        if held := self._held:
            self._held = None
            with contextlib.suppress(PynamoDBException):  # It lapses by itself, and the work is done.
                held.delete(Item.number == held.number)

    def take(self) -> bool:
        if self._held:
            return True
        # An item for each turn, so that takers seldom meet. Most projects have nearly all of theirs free.
        names = [str(number) for number in range(settings().max_workers)]
        if self._try(random.choice(names)):
            return True
        taken = {each.sk for each in items.query(self._pk) if each.number >= _lapsed_before()}
        free = [name for name in names if name not in taken]
        return any(map(self._try, random.sample(free, min(len(free), _TRIES))))

    def _try(self, name: str) -> bool:
        now = time.time()
        item = Item(self._pk, name, number=now, expires=int(now + LIFE) + 1)
        # The last is for a write that landed, and that the SDK has repeated.
        free = Item.pk.does_not_exist() | (Item.number < _lapsed_before()) | (Item.number == now)
        if items.conditionally(lambda: item.save(free)):
            self._held = item
        return self._held is not None


def _lapsed_before() -> float:
    return max(time.time() - LIFE, settings().started_at)

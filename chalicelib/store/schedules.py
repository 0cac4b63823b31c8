"""When each stack that asked for health checks is next due, and the checks that it has passed with no driver."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import Any

from chalicelib.store import items
from chalicelib.store.items import Item


def first(root: str, now: float, interval: int) -> Item:
    """At a random point of the interval, so that stacks made together are not checked together."""
    return Item(f"control#{root}", "health", shard=items.shard("health", root), due=now + random.uniform(0, interval))


def due(now: float) -> Iterator[tuple[str, float]]:
    return ((root, at) for root, _, at in items.due("health", now))


def passed(root: str, began: float) -> None:
    item = Item(f"control#{root}", "checked")
    counted: list[Any] = [Item.seq.add(1), Item.number.set(began), Item.format.set(items.FORMAT)]
    items.conditionally(lambda: item.update(counted, Item.number.does_not_exist() | (Item.number < began)))


def passes(root: str) -> tuple[int, float]:
    """How many there have been, and when the last began."""
    item = items.get(f"control#{root}", "checked")
    return (int(item.seq), item.number) if item else (0, 0.0)


def move(root: str, at: float, to: float | None) -> bool:
    """Put off, or cancel, the check that was due `at`. False if someone else has, or the index was behind."""
    item = Item(f"control#{root}", "health", shard=items.shard("health", root), due=to)
    write = item.delete if to is None else item.save
    return items.conditionally(lambda: write(Item.due == at))

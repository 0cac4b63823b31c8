"""How many requests or signals a project has sent this minute, over all the functions."""

from __future__ import annotations

from typing import Any

from chalicelib.store import items
from chalicelib.store.items import Item


def add(project: str, kind: str, minute: int, count: int) -> int:
    """Returns the minute's total. One item serves for every minute in turn."""
    item = Item(f"turns#{project}#tallies", kind)
    begin: list[Any] = [
        Item.seq.set(minute),
        Item.number.set(count),
        Item.expires.set((minute + 2) * 60),
        Item.format.set(items.FORMAT),
    ]
    counted = (
        items.conditionally(lambda: item.update([Item.number.add(count)], Item.seq >= minute))
        or items.conditionally(lambda: item.update(begin, Item.pk.does_not_exist() | (Item.seq < minute)))
        or items.conditionally(lambda: item.update([Item.number.add(count)], Item.seq >= minute))
    )
    return int(item.number) if counted else count

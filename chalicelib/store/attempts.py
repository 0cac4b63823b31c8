"""Which worker has a batch. The attempt is kept on the batch's item, beside its body, and goes with it.

A worker that has only read can be *recalled* at any moment, since nothing that it does matters. So before its first
change to the cloud it *arms* its attempt. Arming and recalling exclude each other.
"""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass
from typing import Any

from chalicelib.engine.state.batches import Batch
from chalicelib.store import items, sealing
from chalicelib.store.items import Item

# `number` is the time at which it was taken, and `text` names the worker. `seq` is there until the attempt is armed.
_RECALLED = "recalled"


@dataclass(frozen=True)
class Standing:
    taken: float | None
    armed: bool
    recalled: bool


class Attempt:
    """One worker's. Each write is conditional on its name, so one that the SDK repeats does no harm."""

    def __init__(self, root: str, batch_id: str) -> None:
        self._root, self._batch, self._name = root, batch_id, secrets.token_hex(8)

    def take(self) -> bool:
        free = Item.pk.exists() & (Item.number.does_not_exist() | (Item.text == self._name))
        return items.conditionally(lambda: _item(self._root, self._batch).update(_given_to(self._name), free))

    def arm(self) -> bool:
        item = _item(self._root, self._batch)
        return items.conditionally(lambda: item.update([Item.seq.remove()], Item.text == self._name))

    def is_held(self) -> bool:
        item = _get(self._root, self._batch)
        return item is not None and item.text == self._name


def untaken(root: str, batch_id: str) -> Batch | None:
    item = _get(root, batch_id)
    return sealing.unseal(item, Batch) if item and item.number is None else None


def standing(root: str, batch_id: str) -> Standing | None:
    """None if the batch is over."""
    if (item := _get(root, batch_id)) is None:
        return None
    return Standing(item.number, item.number is not None and item.seq is None, item.text == _RECALLED)


def recall(root: str, batch_id: str) -> bool:
    """Whether it is now certain that no worker has changed anything for this batch, or ever will."""
    harmless = Item.pk.exists() & (Item.number.does_not_exist() | Item.seq.exists())
    return items.conditionally(lambda: _item(root, batch_id).update(_given_to(_RECALLED), harmless))


def _given_to(name: str) -> list[Any]:
    return [Item.number.set(time.time()), Item.text.set(name), Item.seq.set(1)]


def _item(root: str, batch_id: str) -> Item:
    return Item(f"tree#{root}", f"Batch#{batch_id}")


def _get(root: str, batch_id: str) -> Item | None:
    return items.get(f"tree#{root}", f"Batch#{batch_id}")

"""Who drives a root. The head's epoch names the execution, and its seq counts the commits."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass
from typing import Any

from chalicelib.engine.state.requests import DesiredState
from chalicelib.store import items, sealing
from chalicelib.store.items import Item

# Longer than a round with its retries. Taking over too early is safe, as commits are fenced.
LEASE = 180


@dataclass
class Head:
    epoch: int
    seq: int
    last_event: int
    format: int  # That of the oldest item in the tree.
    lease: float = 0  # When it lapses.
    receipt: str = ""  # Of the last commit.


def read(root: str) -> tuple[Head, DesiredState] | None:
    found = {each.sk: each for each in items.query(f"control#{root}")}
    if "head" not in found or "wanted" not in found:
        return None
    head = found["head"]
    known = Head(
        int(head.epoch), int(head.seq), int(head.number), int(head.format), head.lease or 0, head.receipt or ""
    )
    return known, sealing.unseal(found["wanted"], DesiredState)


def head_item(root: str) -> Item:
    return Item(f"control#{root}", "head")


def renewal(root: str, seconds: float = LEASE) -> list[Any]:
    now = time.time()
    until = now + seconds
    return [
        Item.lease.set(until),
        Item.renewed.set(now),
        Item.shard.set(items.shard("lease", root)),
        Item.due.set(until),
    ]


def surrender(root: str, purge_at: float | None) -> list[Any]:
    if purge_at is None:
        return [Item.lease.remove(), Item.shard.remove(), Item.due.remove()]
    return [Item.lease.remove(), Item.shard.set(items.shard("purge", root)), Item.due.set(purge_at)]


def acquire(root: str, *, force: bool = False, silent: float | None = None) -> int | None:
    """The next epoch, if no driver holds the lease or its holder has been `silent` for that many seconds.

    It fences out every earlier one.
    """
    name = secrets.token_hex(8)  # So that a write which landed, and which the SDK has repeated, wins again.
    free = Item.lease.does_not_exist() | (Item.lease < time.time()) | (Item.text == name)
    if silent is not None:
        free |= Item.renewed.does_not_exist() | (Item.renewed < time.time() - silent)
    condition = Item.pk.exists() if force else Item.pk.exists() & free
    head = head_item(root)
    won = items.conditionally(lambda: head.update([Item.epoch.add(1), Item.text.set(name), *renewal(root)], condition))
    return int(head.epoch) if won else None


def renew(root: str, epoch: int, seconds: float = LEASE) -> bool:
    return items.conditionally(lambda: head_item(root).update(renewal(root, seconds), Item.epoch == epoch))


def give_back(root: str, epoch: int) -> None:
    """No driver was started under this epoch, as far as is known. If one was, its next commit renews the lease."""
    lapsed = renewal(root, 0)
    items.conditionally(lambda: head_item(root).update(lapsed, (Item.epoch == epoch) & Item.lease.exists()))


def put_token(root: str, epoch: int, wait: int, token: str) -> bool:
    """False if a later wait has stored its own. `wait` rises with each of an execution's."""
    item = Item(f"control#{root}", "token", text=token, epoch=epoch, number=wait)
    earlier = (Item.epoch < epoch) | ((Item.epoch == epoch) & (Item.number.does_not_exist() | (Item.number <= wait)))
    return items.conditionally(lambda: item.save(Item.pk.does_not_exist() | earlier))


def token(root: str) -> str | None:
    """The task token of the newest wait. That wait may be over."""
    item = items.get(f"control#{root}", "token")
    return item.text if item else None

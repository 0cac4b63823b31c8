"""A root's inbox. A message is consumed by deleting it, in the commit that holds its effect."""

from __future__ import annotations

import json
import secrets
import time

from chalicelib import codec
from chalicelib.engine.model import Message
from chalicelib.store import items, sealing
from chalicelib.store.items import Item

# How much one round takes in.
MAX_MESSAGES = 400
MAX_BLOBS = 40
MAX_TEXT = 8_000_000  # Bytes of JSON. A small item may hold megabytes, compressed.


def item(root: str, message: Message) -> Item:
    if message.batch:
        # An attempt has one result, whoever reports it. Results sort before everything else.
        message.id = f"0#{message.batch}#{'claimed' if message.kind == 'claimed' else 'result'}"
    else:
        message.id = f"1#{time.time_ns():020d}#{secrets.token_hex(4)}"
    return sealing.seal(f"inbox#{root}", message.id, message, shard=items.shard("inbox", root), due=time.time())


def put(root: str, message: Message) -> None:
    sealed = item(root, message)
    items.conditionally(lambda: sealed.save(Item.pk.does_not_exist()))


def read(root: str) -> tuple[list[Message], bool]:
    """The oldest messages, and whether more are left."""
    found, blobs, size = [], 0, 0
    for each in items.query(f"inbox#{root}", limit=MAX_MESSAGES):
        text = sealing.unseal_text(each)
        found.append(codec.decode(Message, json.loads(text)))
        blobs, size = blobs + bool(each.blob), size + len(text)
        if blobs >= MAX_BLOBS or size >= MAX_TEXT:
            return found, True
    return found, len(found) == MAX_MESSAGES


def is_empty(root: str) -> bool:
    return not any(items.query(f"inbox#{root}", limit=1))


def holds(root: str, message_id: str) -> bool:
    return items.get(f"inbox#{root}", message_id) is not None

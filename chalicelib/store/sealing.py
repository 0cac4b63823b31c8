"""An item's body: JSON, compressed, encrypted for that item alone, and moved to the bucket if it is large."""

from __future__ import annotations

import json
import os
import zlib
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from chalicelib import codec
from chalicelib.store import blobs, keyring
from chalicelib.store.items import Item

# A hundred of these fit in a transaction's 4 MB.
MAX_BODY = 32_000


def seal(pk: str, sk: str, value: Any, **attributes: Any) -> Item:
    return seal_text(pk, sk, json.dumps(value, default=codec.encode, separators=(",", ":")), **attributes)


def seal_text(pk: str, sk: str, text: str, /, **attributes: Any) -> Item:
    number, nonce = keyring.current(), os.urandom(12)
    body = number.to_bytes(2) + nonce + _cipher(number, pk).encrypt(nonce, zlib.compress(text.encode(), 1), sk.encode())
    if len(body) <= MAX_BODY:
        return Item(pk, sk, body=body, **attributes)
    return Item(pk, sk, blob=blobs.put(pk, body), **attributes)


def unseal(item: Item) -> Any:
    return json.loads(unseal_text(item))


def unseal_text(item: Item) -> bytes:
    body = item.body or blobs.get(item.blob)
    cipher = _cipher(int.from_bytes(body[:2]), item.pk)
    return zlib.decompress(cipher.decrypt(body[2:14], body[14:], item.sk.encode()))


def _cipher(number: int, pk: str) -> AESGCM:
    key = keyring.derive(number, f"sealing {pk}")
    if key is None:
        raise KeyError(f"The keyring has no key number {number}")
    return AESGCM(key)

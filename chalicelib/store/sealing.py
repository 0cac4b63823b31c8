"""An item's body: JSON, compressed, encrypted for that item alone, and moved to the bucket if it is large."""

from __future__ import annotations

import contextvars
import os
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from chalicelib import stored
from chalicelib.store import blobs, keyring
from chalicelib.store.items import FORMAT, Item, Unreadable

T = TypeVar("T")

# A hundred of these fit in a transaction's 4 MB.
MAX_BODY = 32_000
_THREADS = 10  # As many as boto3 keeps connections.


def seal(pk: str, sk: str, value: Any, **attributes: Any) -> Item:
    return seal_json(pk, sk, stored.encode(value), **attributes)


def seal_json(pk: str, sk: str, text: bytes, /, **attributes: Any) -> Item:
    number, nonce = keyring.current(), os.urandom(12)
    body = number.to_bytes(2) + nonce + _cipher(number, pk).encrypt(nonce, zlib.compress(text, 1), sk.encode())
    if len(body) <= MAX_BODY:
        return Item(pk, sk, body=body, **attributes)
    return Item(pk, sk, blob=blobs.put(pk, body), **attributes)


def unseal(item: Item, as_type: type[T]) -> T:
    return parse(item, unseal_json(item), as_type)


def parse(item: Item, text: bytes, as_type: type[T]) -> T:
    try:
        if item.format == FORMAT:
            return stored.decode(text, as_type)
        from chalicelib.store import format1

        return format1.read(item, text, as_type)
    except msgspec.ValidationError as error:
        raise Unreadable(f"The item {item.pk} {item.sk} is not in format {item.format}: {error}") from None


def fetch_bodies(found: Iterable[Item]) -> None:
    """One after another, a thousand blobs would take longer than a request may. A few are not worth the threads."""
    if len(away := [each for each in found if each.blob and not each.body]) > _THREADS:
        with ThreadPoolExecutor(_THREADS) as pool:
            fetching = [pool.submit(contextvars.copy_context().run, blobs.get, each.blob) for each in away]
        for item, fetched in zip(away, fetching, strict=True):
            item.body = fetched.result()


def unseal_json(item: Item) -> bytes:
    body = item.body or blobs.get(item.blob)
    cipher = _cipher(int.from_bytes(body[:2]), item.pk)
    return zlib.decompress(cipher.decrypt(body[2:14], body[14:], item.sk.encode()))


def _cipher(number: int, pk: str) -> AESGCM:
    key = keyring.derive(number, f"sealing {pk}")
    if key is None:
        raise KeyError(f"The keyring has no key number {number}")
    return AESGCM(key)

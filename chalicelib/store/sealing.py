"""An item's body: JSON, compressed, encrypted for that item alone, and moved to the bucket if it is large."""

from __future__ import annotations

import json
import os
import time
import uuid
import zlib
from collections.abc import Collection
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from chalicelib import codec
from chalicelib.settings import settings
from chalicelib.store import aws, keyring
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
    # A new name each time: the item that is being replaced must stay whole until its replacement is written.
    name = f"{_folder(pk)}{uuid.uuid4().hex}"
    aws.client("s3").put_object(Bucket=settings().bucket, Key=name, Body=body)
    return Item(pk, sk, blob=name, **attributes)


def unseal(item: Item) -> Any:
    body = item.body or aws.client("s3").get_object(Bucket=settings().bucket, Key=item.blob)["Body"].read()
    cipher = _cipher(int.from_bytes(body[:2]), item.pk)
    return json.loads(zlib.decompress(cipher.decrypt(body[2:14], body[14:], item.sk.encode())))


def delete_blobs(pk: str, keep: Collection[str | None] = (), min_age: float = 0) -> None:
    s3, bucket = aws.client("s3"), settings().bucket
    for page in s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=_folder(pk)):
        unused = [
            {"Key": each["Key"]}
            for each in page.get("Contents", ())
            if each["Key"] not in keep and (not min_age or each["LastModified"].timestamp() < time.time() - min_age)
        ]
        if unused:
            s3.delete_objects(Bucket=bucket, Delete={"Objects": unused})


def _folder(pk: str) -> str:
    return pk.replace("#", "/") + "/"


def _cipher(number: int, pk: str) -> AESGCM:
    key = keyring.derive(number, f"sealing {pk}")
    if key is None:
        raise KeyError(f"The keyring has no key number {number}")
    return AESGCM(key)

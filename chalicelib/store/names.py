"""Which version has each resource's name, so that one resource of a large root can be read without the rest.

These are hints. The driver writes them outside its commits, when it rests, and a reader checks what it finds. So one
that is missing or stale costs time, and nothing else.
"""

from __future__ import annotations

import contextlib
import hashlib
from collections import defaultdict

from pynamodb.exceptions import PynamoDBException

from chalicelib import stored
from chalicelib.engine.state.tree import Tree
from chalicelib.store import items, sealing
from chalicelib.store.items import Item

# A smaller root is about as cheap to load whole. A page has up to twice as many, and is one read unit.
PER_PAGE = 64
# Pages divide the names' hashes evenly, and each one's key is the last hash that it may hold.
_HASHES = 2**48
_CONTENTS = "#contents"  # Each page's digest. It sorts before them.


def hint(root: str, stack_id: str, name: str) -> str | None:
    key = f"{_hash(stack_id, name):012x}"
    page = next(items.query(f"names#{root}", Item.sk >= key, limit=1), None)
    return sealing.unseal(page, dict[str, str]).get(key) if page else None


def refresh(tree: Tree) -> None:
    """Write the pages that have changed."""
    if len(tree.versions) < PER_PAGE:
        return
    pk, pages = f"names#{tree.desired.root}", _pages(tree)
    digests = {key: hashlib.sha256(text).hexdigest()[:16] for key, text in pages.items()}
    with contextlib.suppress(PynamoDBException):
        if (before := tree.memo.pop("names", None)) is None:
            before = sealing.unseal(held, dict[str, str]) if (held := items.get(pk, _CONTENTS)) else {}
        for key in sorted(before.keys() - pages.keys()):
            Item(pk, key).delete()
        for key in [each for each in pages if before.get(each) != digests[each]]:
            sealing.seal_json(pk, key, pages[key]).save()
        if before != digests:
            sealing.seal(pk, _CONTENTS, digests).save()
        tree.memo["names"] = digests


def _pages(tree: Tree) -> dict[str, bytes]:
    width = _HASHES >> (len(tree.versions) // PER_PAGE).bit_length() - 1
    pages: dict[str, dict[str, str]] = defaultdict(dict)
    for number, version in sorted(
        (_hash(each.stack, each.name), each.id) for each in tree.versions.values() if each.current
    ):
        pages[f"{number | width - 1:012x}"][f"{number:012x}"] = version
    return {key: stored.encode(page) for key, page in pages.items()}


def _hash(stack_id: str, name: str) -> int:
    return int.from_bytes(hashlib.blake2s(f"{stack_id}/{name}".encode(), digest_size=6).digest())

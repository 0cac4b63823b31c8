"""Root stacks as the API sees them: requests, names, listings and sources."""

from __future__ import annotations

import hmac
import json
from collections.abc import Iterator, Sequence

from pynamodb.transactions import TransactWrite

from chalicelib import codec
from chalicelib.engine.care import care
from chalicelib.engine.families import family
from chalicelib.engine.model import Message, Source, Stack, Wanted
from chalicelib.settings import settings
from chalicelib.store import inbox, items, keyring, schedules, sealing
from chalicelib.store.items import Item


class NameTaken(Exception):
    pass


class TooManyStacks(Exception):
    pass


class Superseded(Exception):
    """Another request on this stack was stored first."""


def create(wanted: Wanted, source: Source) -> None:
    _count(wanted.project)
    project = f"project#{wanted.project}"
    rest = [
        _source_item(wanted, source),
        wanted_item(wanted),
        Item(f"control#{wanted.root}", "head", epoch=0, seq=0, number=0),
        family_item(wanted.root),
        Item(project, listing_key("live", wanted)),
        *_with_request(wanted),
    ]

    def fill(transaction: TransactWrite) -> None:
        transaction.save(Item(project, f"name#{wanted.name}", text=wanted.root), Item.pk.does_not_exist())
        for each in rest:
            transaction.save(each)

    try:
        items.transact(fill)
    except items.Refused:
        raise NameTaken(wanted.name) from None


def change(wanted: Wanted, source: Source | None = None) -> None:
    """Store the generation that follows the stored one."""
    rest = [_source_item(wanted, source)] if source else []
    rest += _with_request(wanted)
    request = wanted_item(wanted)

    def fill(transaction: TransactWrite) -> None:
        transaction.save(request, Item.number == wanted.generation - 1)
        for each in rest:
            transaction.save(each)

    try:
        items.transact(fill)
    except items.Refused:
        raise Superseded from None


def wanted(root: str) -> Wanted | None:
    item = items.get(f"control#{root}", "wanted")
    return codec.decode(Wanted, sealing.unseal(item)) if item else None


def source(root: str, source_id: str) -> Source:
    """Raises KeyError if a newer operation has since ended, and nothing uses this source any more."""
    item = items.get(f"source#{root}", source_id)
    if item is None:
        raise KeyError(source_id)
    return codec.decode(Source, sealing.unseal(item))


def root_of(stack_id: str) -> str | None:
    """The only root that can hold a stack of this id."""
    found = [each.sk for each in items.query(family_item(stack_id).pk)]
    if len(found) > 1:  # Two roots have drawn the same number.
        found = [root for root in found if items.get(f"tree#{root}", f"Stack#{stack_id}")]
    return next(iter(found), None)


def named(project: str, name: str) -> str | None:
    """The id of the root stack that has this name now."""
    item = items.get(f"project#{project}", f"name#{name[:300]}")
    return item.text if item else None


def listed(
    project: str, *, deleted: bool = False, newest_first: bool = True, after: Wanted | None = None
) -> Iterator[str]:
    """The ids of a project's live, or deleted, root stacks by time of creation. Pages are read as they are needed."""
    kind = "gone" if deleted else "live"
    low, high = f"{kind}#", f"{kind}#~"
    if after:
        low, high = (low, listing_key(kind, after)) if newest_first else (listing_key(kind, after), high)
    found = items.query(
        f"project#{project}", Item.sk.between(low, high), scan_index_forward=not newest_first, page_size=100
    )
    return (root for each in found if (root := each.sk.rpartition("#")[2]) != (after and after.root))


def projects() -> Iterator[str]:
    return (each.sk for each in items.query("projects"))


def summaries(roots: Sequence[str]) -> list[tuple[Wanted, Stack | None]]:
    """Each root's request, and its stack once the driver has made one, in the order given."""
    keys = [key for root in roots for key in ((f"control#{root}", "wanted"), (f"tree#{root}", f"Stack#{root}"))]
    found = {each.pk: sealing.unseal(items.checked(each)) for each in Item.batch_get(keys, consistent_read=True)}
    return [
        (codec.decode(Wanted, request), codec.decode(Stack, stack) if (stack := found.get(f"tree#{root}")) else None)
        for root in roots
        if (request := found.get(f"control#{root}"))
    ]


def wanted_item(request: Wanted) -> Item:
    return sealing.seal(f"control#{request.root}", "wanted", request, number=request.generation)


def family_item(root: str) -> Item:
    return Item(f"family#{family(root):016x}", root)


def listing_key(kind: str, request: Wanted) -> str:
    return f"{kind}#{request.created:018.6f}#{request.root}"


def _with_request(request: Wanted) -> list[Item]:
    """A schedule that is no longer wanted is removed when it comes due."""
    interval = care(request.tags).interval
    schedule = [schedules.first(request.root, request.at, interval)] if interval else []
    return [inbox.item(request.root, Message("nudge")), *schedule]


def _source_item(request: Wanted, content: Source) -> Item:
    text = json.dumps(content, default=codec.encode)
    # Keyed, so that the digest does not help anyone to guess a parameter.
    key = keyring.derive(keyring.current(), f"digest {request.root}") or b""
    request.source = hmac.new(key, text.encode(), "sha256").hexdigest()[:32]
    return sealing.seal_text(f"source#{request.root}", request.source, text)


def _count(project: str) -> None:
    """The counter only rises, and so only says when it is worth counting properly."""
    counter = Item("projects", project)
    counter.update([Item.number.add(1), Item.format.set(items.FORMAT)])
    if counter.number > settings().max_stacks:
        live = sum(1 for _ in listed(project))
        if live >= settings().max_stacks:
            raise TooManyStacks
        counter.update([Item.number.set(live + 1)])

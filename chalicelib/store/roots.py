"""Root stacks as the API sees them: their desired state, revisions, sources, names and listings."""

from __future__ import annotations

import hmac
from collections.abc import Iterator, Sequence

from pynamodb.transactions import TransactWrite

from chalicelib import stored
from chalicelib.engine.state import history
from chalicelib.engine.state.messages import Nudge
from chalicelib.engine.state.requests import DesiredState, Revision, Source
from chalicelib.engine.state.stack_ids import family
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.tags import health_policy
from chalicelib.settings import settings
from chalicelib.store import inbox, items, keyring, schedules, sealing
from chalicelib.store.items import Item

# Each request deletes the revision that is this many before it.
KEPT_REVISIONS = history.KEPT


class NameTaken(Exception):
    pass


class TooManyStacks(Exception):
    pass


class Superseded(Exception):
    """Another request on this stack was stored first."""


def source_id(root: str, content: Source) -> str:
    # Keyed, so that the digest does not help anyone to guess a parameter.
    key = keyring.derive(keyring.current(), f"digest {root}") or b""
    return hmac.new(key, stored.encode(content), "sha256").hexdigest()[:32]


def create(state: DesiredState, content: Source) -> None:
    _count(state.project)
    project = f"project#{state.project}"
    rest = [
        desired_item(state),
        Item(f"control#{state.root}", "head", epoch=0, seq=0, number=0),
        family_item(state.root),
        Item(project, listing_key("live", state)),
        *_with_request(state, content),
    ]

    def fill(transaction: TransactWrite) -> None:
        transaction.save(Item(project, f"name#{state.name}", text=state.root), Item.pk.does_not_exist())
        for each in rest:
            transaction.save(each)

    try:
        items.transact(fill)
    except items.Refused:
        raise NameTaken(state.name) from None


def change(state: DesiredState, content: Source | None = None) -> None:
    """Store the revision that follows the stored one."""
    newest, rest, number = desired_item(state), _with_request(state, content), state.revision.number

    def fill(transaction: TransactWrite) -> None:
        transaction.save(newest, Item.number == number - 1)
        for each in rest:
            transaction.save(each)
        if number > KEPT_REVISIONS:
            transaction.delete(Item(f"history#{state.root}", _revision_key(number - KEPT_REVISIONS)))

    try:
        items.transact(fill)
    except items.Refused:
        raise Superseded from None


def amend(state: DesiredState) -> None:
    """Store another credential, or the region, with the stored revision."""
    if not items.conditionally(lambda: desired_item(state).save(Item.number == state.revision.number)):
        raise Superseded


def desired(root: str) -> DesiredState | None:
    item = items.get(f"control#{root}", "wanted")
    return sealing.unseal(item, DesiredState) if item else None


def revisions(state: DesiredState, after: int) -> list[Revision]:
    """Those that follow this number, up to the state's own."""
    newest = state.revision
    if after >= newest.number - 1:
        return [newest] if after < newest.number else []
    between = Item.sk.between(_revision_key(after + 1), _revision_key(newest.number - 1))
    return [*(sealing.unseal(each, Revision) for each in items.query(f"history#{state.root}", between)), newest]


def source(root: str, digest: str) -> Source:
    """Raises Superseded if a newer operation has since ended, and nothing uses this source any more."""
    item = items.get(f"source#{root}", digest)
    if item is None:
        raise Superseded
    return sealing.unseal(item, Source)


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
    project: str, *, deleted: bool = False, newest_first: bool = True, after: DesiredState | None = None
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


def summaries(roots: Sequence[str]) -> list[tuple[DesiredState, Stack | None]]:
    """Each root's desired state, and its stack once the driver has made one, in the order given."""
    keys = [key for root in roots for key in ((f"control#{root}", "wanted"), (f"tree#{root}", f"Stack#{root}"))]
    found = {each.pk: items.checked(each) for each in Item.batch_get(keys, consistent_read=True)}
    sealing.fetch_bodies(found.values())
    return [
        (
            sealing.unseal(state, DesiredState),
            sealing.unseal(stack, Stack) if (stack := found.get(f"tree#{root}")) else None,
        )
        for root in roots
        if (state := found.get(f"control#{root}"))
    ]


def desired_item(state: DesiredState) -> Item:
    return sealing.seal(f"control#{state.root}", "wanted", state, number=state.revision.number)


def revision_item(state: DesiredState) -> Item:
    return sealing.seal(f"history#{state.root}", _revision_key(state.revision.number), state.revision)


def family_item(root: str) -> Item:
    return Item(f"family#{family(root):016x}", root)


def listing_key(kind: str, state: DesiredState) -> str:
    return f"{kind}#{state.created:018.6f}#{state.root}"


def _revision_key(number: int) -> str:
    return f"revision#{number:012d}"


def _with_request(state: DesiredState, content: Source | None) -> list[Item]:
    found = [revision_item(state), inbox.item(state.root, Nudge(state.revision.number))]
    if content:
        found.append(sealing.seal(f"source#{state.root}", state.revision.source, content))
    # A schedule that is no longer wanted is removed when it comes due.
    if interval := health_policy(state.tags).interval:
        found.append(schedules.first(state.root, state.revision.at, interval))
    return found


def _count(project: str) -> None:
    """The counter only rises, and so only says when it is worth counting properly."""
    counter = Item("projects", project)
    counter.update([Item.number.add(1), Item.format.set(items.FORMAT)])
    if counter.number > settings().max_stacks:
        live = sum(1 for _ in listed(project))
        if live >= settings().max_stacks:
            raise TooManyStacks
        counter.update([Item.number.set(live + 1)])

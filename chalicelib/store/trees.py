"""Load a root's tree, and commit the engine's changes to it."""

from __future__ import annotations

import dataclasses
import functools
import time
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from pynamodb.exceptions import PynamoDBException
from pynamodb.transactions import TransactWrite

from chalicelib import codec
from chalicelib.cloud.credential import Credential
from chalicelib.engine.journal import Commit
from chalicelib.engine.model import Batch, Entity, Facts, Health, Snapshot, Source, Stack, Version, Wanted
from chalicelib.engine.tree import StoreUnavailable, Tree
from chalicelib.settings import settings
from chalicelib.store import blobs, events, items, keyring, leases, roots, sealing
from chalicelib.store.items import Item
from chalicelib.store.records import ProjectRecords

_KINDS: dict[str, type[Any]] = {kind.__name__: kind for kind in (Stack, Version, Snapshot, Facts, Health, Batch)}


def load(wanted: Wanted) -> Tree:
    """Only the driver sees one moment. For anyone else a commit may land between two items."""
    source = functools.cache(functools.partial(_source, wanted.root))
    return Tree(wanted, source, keyring.signer(), map(_entity, items.query(f"tree#{wanted.root}")))


def stack(root: str, stack_id: str) -> Stack | None:
    item = items.get(f"tree#{root}", f"Stack#{stack_id}")
    return codec.decode(Stack, sealing.unseal(item)) if item else None


def version(root: str, version_id: str) -> Version | None:
    item = items.get(f"tree#{root}", f"Version#{version_id}")
    return codec.decode(Version, sealing.unseal(item)) if item else None


def batch(root: str, batch_id: str) -> Batch | None:
    item = items.get(f"tree#{root}", f"Batch#{batch_id}")
    return codec.decode(Batch, sealing.unseal(item)) if item else None


def claim(root: str, batch_id: str) -> Batch | float | None:
    """The batch if this is the first claim on it, or else when it was claimed. None if it is over."""
    item = Item(f"tree#{root}", f"Batch#{batch_id}")
    unclaimed = Item.pk.exists() & Item.number.does_not_exist()
    if items.conditionally(lambda: item.update([Item.number.set(time.time())], unclaimed)):
        return codec.decode(Batch, sealing.unseal(items.checked(item)))
    held = items.get(item.pk, item.sk)
    return held.number if held else None


def commit(tree: Tree, head: leases.Head, change: Commit, *, retire: bool = False) -> None:
    """Raises Refused if another driver has taken over, or if a final status met a newer request."""
    wanted = tree.wanted
    root = wanted.root
    puts, deletes = _writes(wanted, change)
    last_event = change.events[-1].seq if change.events else head.last_event
    deleted = tree.root.deleted if tree.root else None
    purge_at = deleted + settings().keep_deleted if deleted else None
    lease = leases.surrender(root, purge_at) if retire else leases.renewal(root)
    unchanged = Item.number == wanted.generation

    def fill(transaction: TransactWrite) -> None:
        transaction.update(
            leases.head_item(root),
            [Item.seq.set(head.seq + 1), Item.number.set(last_event), *lease],
            (Item.epoch == head.epoch) & (Item.seq == head.seq),
        )
        if change.deleted:
            spent = dataclasses.replace(wanted, credential=Credential("token"), token="")
            transaction.save(roots.wanted_item(spent), unchanged)
        elif change.final:
            transaction.condition_check(Item, f"control#{root}", "wanted", condition=unchanged)
        for each in puts:
            transaction.save(each)
        for each in deletes:
            transaction.delete(each)

    items.transact(fill)
    head.seq, head.last_event = head.seq + 1, last_event


def purge(root: str) -> None:
    """Remove every trace of a deleted root. The head goes last, so an interrupted purge is found again."""
    wanted = roots.wanted(root)
    for kind in ("tree", "source", "inbox", "events"):
        with Item.batch_write() as batch:
            for each in items.query(f"{kind}#{root}"):
                batch.delete(each)
        blobs.purge(f"{kind}#{root}")
    if wanted:
        Item(f"project#{wanted.project}", roots.listing_key("gone", wanted)).delete()
    roots.family_item(root).delete()
    Item(f"chore#{root}", "trim").delete()
    blobs.purge(f"control#{root}")
    for sk in ("token", "health", "wanted", "head"):
        Item(f"control#{root}", sk).delete()


def _writes(wanted: Wanted, change: Commit) -> tuple[list[Item], list[Item]]:
    root = wanted.root
    puts: list[Item] = []
    deletes = [Item(f"inbox#{root}", message) for message in change.consumed]
    deletes += [Item(f"source#{root}", source) for source in change.dropped_sources]
    for (kind, entity_id), text in change.entities.items():
        if text is None:
            deletes.append(Item(f"tree#{root}", f"{kind}#{entity_id}"))
        else:
            puts.append(sealing.seal_text(f"tree#{root}", f"{kind}#{entity_id}", text))
    records = ProjectRecords(wanted.project)
    for (kind, key), body in change.records.items():
        (deletes if body is None else puts).append(records.item(kind, key, body))
    if change.events:
        puts += filter(None, [events.page(root, change.events), events.trimming(root, change.events)])
    if change.deleted:
        project = f"project#{wanted.project}"
        deletes += [Item(project, f"name#{wanted.name}"), Item(project, roots.listing_key("live", wanted))]
        puts.append(Item(project, roots.listing_key("gone", wanted)))
    return puts, deletes


def _entity(item: Item) -> Entity:
    entity: Entity = codec.decode(_KINDS[item.sk.partition("#")[0]], sealing.unseal(item))
    return entity


def _source(root: str, source_id: str) -> Source:
    try:
        return roots.source(root, source_id)
    except (KeyError, PynamoDBException, BotoCoreError, ClientError) as error:
        raise StoreUnavailable(f"The source {source_id} of {root} could not be read") from error

"""Bring every root to the present format.

Any item of an older format can be read at any time, so an upgrade needs no pause in service. But a root is rewritten
before its driver works on it, and only then do its objects appear in the index of owners. So `sweep` wakes each old
root.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from chalicelib.engine.state import ownership
from chalicelib.engine.state.journal import Commit, Journal
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.store import items, leases, roots, trees
from chalicelib.store.items import Item

_MARK = ("deployment", "upgraded")


def rewrite(tree: Tree, head: leases.Head) -> None:
    """Stacks go last, and the root after those, because reading an old item may need what they say."""
    journal = Journal(tree, trees.is_full)
    entities = [entity for entity in tree.entities() if (type(entity), entity.id) in tree.in_store]
    for entity in sorted(entities, key=lambda each: (1, -each.depth) if isinstance(each, Stack) else (0, 0)):
        tree.changes.note((type(entity), entity.id))
        if isinstance(entity, Version) and (owner := ownership.row(tree.desired.root, entity)):
            journal.open.rows[owner.kind, owner.key] = owner.body
        journal.boundary()
    journal.cut()
    items.conditionally(roots.revision_item(tree.desired).save)
    for commit in journal.commits:
        trees.commit(tree, head, commit)
    head.format = items.FORMAT
    trees.commit(tree, head, Commit())


def is_finished() -> bool:
    mark = items.get(*_MARK)
    return mark is not None and mark.format == items.FORMAT


def finish() -> None:
    items.conditionally(lambda: Item(*_MARK).update([Item.format.set(items.FORMAT)]))


def old_roots(projects: Iterable[str]) -> Iterator[str]:
    for root in (root for project in projects for root in roots.listed(project)):
        if (head := items.get(f"control#{root}", "head")) and head.format < items.FORMAT:
            yield root

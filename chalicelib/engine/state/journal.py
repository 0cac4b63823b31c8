"""A round's changes, cut into commits.

A round may change thousands of records, and a store can write only so many at once. The rules mark each *boundary*: a
point between two transitions, where the tree is a state that they can carry on from. The journal cuts only there, so
whichever commit is the last to be written, what is stored makes sense. How much fits in one is for the store to say.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from chalicelib import stored
from chalicelib.engine.state.events import Event
from chalicelib.engine.state.history import Chapter
from chalicelib.engine.state.tracking import Key
from chalicelib.engine.state.tree import Tree

# Told how many records and how many events a commit has so far, it says whether another transition might not fit.
IsFull = Callable[[int, int], bool]


@dataclass
class Commit:
    entities: dict[Key, bytes | None] = field(default_factory=dict)  # As JSON, or None to delete one.
    rows: dict[tuple[str, str], dict[str, Any] | None] = field(default_factory=dict)  # The project's, by kind and key.
    events: list[Event] = field(default_factory=list)
    chapters: dict[str, Chapter] = field(default_factory=dict)  # By slot.
    consumed: list[str] = field(default_factory=list)  # The ids of messages.
    dropped_sources: list[str] = field(default_factory=list)
    final: bool = False  # It gives the root a final status, and so holds only if no newer request has been stored.
    deleted: bool = False  # The root is gone, and its name is free.


class Journal:
    def __init__(self, tree: Tree, is_full: IsFull) -> None:
        self._tree, self._is_full = tree, is_full
        self.commits: list[Commit] = []
        self.open = Commit()

    def events(self) -> Iterator[Event]:
        return (event for commit in (*self.commits, self.open) for event in commit.events)

    def boundary(self) -> None:
        commit = self.open
        records = len(self._tree.changes.unsaved) + len(commit.rows) + len(commit.consumed)
        if self._is_full(records + len(commit.dropped_sources) + len(commit.chapters), len(commit.events)):
            self.cut()

    def cut(self) -> None:
        tree = self._tree
        for key in tree.changes.unsaved:
            if entity := tree.get(key):
                self.open.entities[key] = stored.encode(entity)
                tree.in_store.add(key)
            elif key in tree.in_store:
                self.open.entities[key] = None
                tree.in_store.remove(key)
        tree.changes.unsaved.clear()
        if self.open != Commit():
            self.commits.append(self.open)
            self.open = Commit()

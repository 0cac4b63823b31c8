"""One round of planning: the tree as it changes, and those changes cut into transactions.

A cut falls only where a rule calls `checkpoint`, between transitions. So whichever transaction is the last to be
written, what is stored is a state that the rules can carry on from.
"""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from chalicelib import codec
from chalicelib.engine.model import Entity, Event, Finding, Stack, Version
from chalicelib.engine.tree import Tree
from chalicelib.resources.context import Record
from chalicelib.template import allowance

if TYPE_CHECKING:
    from chalicelib.engine.report import Report

# A transaction takes 100 items. The rest is for the head, the events, and what the end of an operation adds.
FULL = 90
ROOM = 16  # For one transition.
MAX_EVENTS = 400
MAX_COMMITS = 60


@dataclass
class Commit:
    entities: dict[tuple[str, str], str | None] = field(default_factory=dict)  # (kind, id) -> JSON, or None to delete.
    records: dict[tuple[str, str], dict[str, Any] | None] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    consumed: list[str] = field(default_factory=list)
    dropped_sources: list[str] = field(default_factory=list)
    final: bool = False  # It holds only if no newer request has been stored.
    deleted: bool = False  # The root is gone, and its name is free.


class RoundFull(BaseException):
    """Enough for one invocation. Not an Exception, so that no rule mistakes it for a resource's failure."""


class Round:
    def __init__(
        self, tree: Tree, now: float, advance: Callable[[Round, Stack], None], report: Report | None = None
    ) -> None:
        self.tree = tree
        self.now = now
        self.report = report  # Set in a dry run, where actions end at once and nothing is written.
        self.advance = advance  # Lets a resource move its nested stack along without importing the stack's rules.
        self.enough: Callable[[bool], bool] | None = None
        self.commits: list[Commit] = []
        self.commit = Commit()
        self.progress = 0  # Rises with every change.
        # The nested operations moved along in this pass. Each ancestor would otherwise go through them again.
        self.followed: set[tuple[str, int]] = set()
        self.retries = 0
        self.retimed = False  # A timer has changed.
        self.found: list[Finding] = []
        self.ended: list[tuple[str, str, float]] = []  # The action, status and seconds of operations on the root.
        self.errands: dict[str, None] = {}  # The look-ups that something is waiting for, in order.
        self._dirty: dict[tuple[str, str], Entity | None] = {}
        self._new: set[tuple[str, str]] = set()

    def new_id(self) -> str:
        return str(uuid.uuid4())

    def add(self, entity: Entity) -> None:
        self.tree.add(entity)
        if _key(entity) not in self._dirty:  # Or else it takes the place of one that is stored.
            self._new.add(_key(entity))
        self.touch(entity)

    def touch(self, entity: Entity) -> None:
        if isinstance(entity, Version):
            self.tree.index(entity)
        self._dirty[_key(entity)] = entity
        self.progress += 1

    def remove(self, entity: Entity) -> None:
        self.tree.remove(entity)
        self.progress += 1
        key = _key(entity)
        if key in self._new:
            del self._dirty[key]
        else:
            self._dirty[key] = None

    def publish(self, version: Version, record: Record) -> None:
        self.commit.records[record.kind, record.key] = record.body
        others = [each for each in version.records if each != [record.kind, record.key]]
        version.records = others if record.body is None else [*others, [record.kind, record.key]]

    def event(self, stack: Stack, action: str, status: str, reason: str, version: Version | None = None) -> None:
        if self.report:
            return
        self.tree.last_event += 1
        event = Event(self.tree.last_event, self.now, stack.id, stack.name, stack.depth, action, status, reason)
        if stack.depth > 1:
            event.ancestors = [each.id for each in self.tree.lineage(stack)][-2:0:-1]
        if version:
            event.resource, event.type, event.version = version.name, version.type, version.id
            event.physical_id = version.physical_id
        self.commit.events.append(event)

    def checkpoint(self) -> None:
        self.make_room(ROOM)
        if self.report:
            allowance.check()
        elif len(self.commits) >= MAX_COMMITS or (self.enough and self.enough(self.progress > 0)):
            raise RoundFull

    def make_room(self, items: int) -> None:
        """Begin a new transaction unless this one has room for that many more items."""
        commit = self.commit
        size = len(self._dirty) + len(commit.records) + len(commit.consumed) + len(commit.dropped_sources)
        if not self.report and (size + items > FULL or len(commit.events) >= MAX_EVENTS):
            self.cut()

    def cut(self) -> None:
        for key, entity in self._dirty.items():
            text = json.dumps(entity, default=codec.encode, separators=(",", ":")) if entity else None
            self.commit.entities[key] = text
        if self.commit != Commit():
            self.commits.append(self.commit)
        self.commit, self._dirty, self._new = Commit(), {}, set()


def _key(entity: Entity) -> tuple[str, str]:
    return type(entity).__name__, entity.id

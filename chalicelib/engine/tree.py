"""A root stack and everything nested in it, in memory, with the indexes that the rules need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from chalicelib.engine.model import Batch, Entity, Facts, Health, Snapshot, Source, Stack, Version, Wanted
from chalicelib.signing import Signer


class StoreUnavailable(Exception):
    """A source could not be read just now. The round is lost, and must not be held against any resource."""


class Tree:
    def __init__(
        self, wanted: Wanted, source: Callable[[str], Source], signer: Signer, entities: Iterable[Entity] = ()
    ) -> None:
        self.wanted = wanted
        self.source = source  # By id. A source never changes.
        self.signer = signer
        self.last_event = 0
        self.stacks: dict[str, Stack] = {}
        self.versions: dict[str, Version] = {}
        self.snapshots: dict[str, Snapshot] = {}
        self.batches: dict[str, Batch] = {}
        self.facts = Facts()
        self.health = Health()
        self.active: dict[str, Version] = {}  # Those with a step.
        self.out: set[str] = set()  # The keys of the tasks in batches.
        self.memo: dict[Any, Any] = {}  # Derived from the rest, and so safe to lose.
        self._named: dict[str, dict[str, list[Version]]] = defaultdict(dict)
        self._by_physical_id: dict[str, list[Version]] = defaultdict(list)
        for entity in entities:
            self.add(entity)

    @property
    def root(self) -> Stack | None:
        return self.stacks.get(self.wanted.root)

    def add(self, entity: Entity) -> None:
        if isinstance(entity, Version):
            self.versions[entity.id] = entity
            self._named[entity.stack].setdefault(entity.name, []).append(entity)
            self.index(entity)
        elif isinstance(entity, Stack):
            self.stacks[entity.id] = entity
        elif isinstance(entity, Batch):
            self.batches[entity.id] = entity
            self.out.update(task.key for task in entity.tasks)
        elif isinstance(entity, Snapshot):
            self.snapshots[entity.id] = entity
        elif isinstance(entity, Health):
            self.health = entity
        else:
            self.facts = entity

    def remove(self, entity: Entity) -> None:
        if isinstance(entity, Version):
            del self.versions[entity.id]
            self.active.pop(entity.id, None)
            named = self._named[entity.stack]
            named[entity.name] = [each for each in named[entity.name] if each is not entity]
            if not named[entity.name]:
                del named[entity.name]
        elif isinstance(entity, Stack):
            del self.stacks[entity.id]
        elif isinstance(entity, Batch):
            del self.batches[entity.id]
            self.out.difference_update(task.key for task in entity.tasks)
        elif isinstance(entity, Snapshot):
            del self.snapshots[entity.id]

    def index(self, version: Version) -> None:
        if version.step:
            self.active[version.id] = version
        else:
            self.active.pop(version.id, None)
        if isinstance(version.physical_id, str):
            alike = self._by_physical_id[version.physical_id]
            if not any(each is version for each in alike):
                alike.append(version)

    def named(self, stack: Stack, name: str) -> list[Version]:
        """A resource's versions: the current one, and then the newest first."""
        return sorted(self._named[stack.id].get(name, ()), key=lambda each: (not each.current, -each.created))

    def current(self, stack: Stack, name: str) -> Version | None:
        return next((each for each in self._named[stack.id].get(name, ()) if each.current), None)

    def in_stack(self, stack: Stack) -> list[Version]:
        return [version for versions in self._named[stack.id].values() for version in versions]

    def resources(self, stack: Stack) -> list[Version]:
        """The current version of each resource that exists, including any that await clean-up."""
        return [version for version in self.in_stack(stack) if version.current]

    def child(self, version: Version) -> Stack | None:
        stack = self.stacks.get(version.physical_id) if isinstance(version.physical_id, str) else None
        return stack if stack and stack.owner == version.id else None

    def lineage(self, stack: Stack) -> Iterator[Stack]:
        """A stack and its ancestors, ending with the root."""
        each: Stack | None = stack
        while each:
            yield each
            each = self.stacks.get(each.parent or "")

    def with_id(self, physical_id: str) -> Version | None:
        alike = self._by_physical_id.get(physical_id, ())
        # A restart makes a new version with the id of the old one.
        live = [each for each in alike if self.versions.get(each.id) is each and each.physical_id == physical_id]
        return max(live, key=lambda each: each.current, default=None)

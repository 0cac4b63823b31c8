"""A root stack and everything nested in it, in memory.

The rules ask the same few questions again and again: which versions has this name, which have work under way, whose is
this id? A tree may have ten thousand versions, so it keeps an index for each, and keeps them right by itself.
"""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

from chalicelib.engine.state.batches import Batch, Timers
from chalicelib.engine.state.health import Health
from chalicelib.engine.state.lookups import Lookups
from chalicelib.engine.state.requests import DesiredState, Source
from chalicelib.engine.state.snapshots import Snapshot
from chalicelib.engine.state.stacks import Baseline, Operation, Stack
from chalicelib.engine.state.tracking import Changes, Key
from chalicelib.engine.state.troubles import Troubles
from chalicelib.engine.state.versions import Version
from chalicelib.limits import Limits
from chalicelib.signing import Signer

# A record that is stored as an item of its own.
Entity = Stack | Version | Snapshot | Lookups | Timers | Troubles | Health | Batch


@dataclass(frozen=True)
class Deployment:
    """What the engine is told of the service that runs it."""

    signer: Signer
    limits: Limits
    region: str = ""


class Tree:
    def __init__(
        self,
        desired: DesiredState,
        sources: Mapping[str, Source],
        deployment: Deployment,
        stored: Iterable[Entity] = (),
    ) -> None:
        self.desired, self.sources, self.deployment = desired, sources, deployment
        self.last_event = 0
        self.changes = Changes()
        self.stacks: dict[str, Stack] = {}
        self.versions: dict[str, Version] = {}
        self.snapshots: dict[str, Snapshot] = {}
        self.batches: dict[str, Batch] = {}
        self.out: set[str] = set()  # The keys of the tasks in batches.
        self.memo: dict[Any, Any] = {}  # Only what is derived from the rest, and so is safe to lose.
        self.allow_missing = False  # A validation may leave parameters without a value.
        self._tables: dict[type, dict[str, Any]] = defaultdict(
            dict, {Stack: self.stacks, Version: self.versions, Snapshot: self.snapshots, Batch: self.batches}
        )
        self._active: dict[str, Version] = {}
        self._named: dict[str, dict[str, list[Version]]] = defaultdict(dict)
        self._by_physical_id: dict[str, dict[str, None]] = defaultdict(dict)
        self.in_store: set[Key] = {self._hold(entity) for entity in stored}
        self.lookups: Lookups = self._single(Lookups())
        self.health: Health = self._single(Health())
        self.troubles: Troubles = self._single(Troubles())
        self._timers: Timers = self._single(Timers())
        self.timers = dict(self._timers.due)  # When a version or a batch is next due. See `store_timers`.

    @property
    def root(self) -> Stack:
        """Raises KeyError until the first request has been taken up."""
        return self.stacks[self.desired.root]

    @property
    def baseline(self) -> Baseline:
        return cast(Baseline, self.root.baseline)

    @property
    def running(self) -> Operation | None:
        """The root's operation, if it is under way. A nested stack may scale or restart while it is not."""
        return self.root.operation if self.root.busy else None

    @property
    def timeout(self) -> float:
        minutes = self.desired.revision.options.timeout_mins
        return minutes * 60 if minutes else self.deployment.limits.stack_timeout

    @property
    def active(self) -> Mapping[str, Version]:
        """The versions that have a step."""
        self._reindex()
        return self._active

    def get(self, key: Key) -> Entity | None:
        return self._tables[key[0]].get(key[1])

    def entities(self) -> Iterator[Entity]:
        return (entity for table in self._tables.values() for entity in table.values())

    def add(self, entity: Entity) -> None:
        self.changes.note(self._hold(entity))

    def remove(self, entity: Stack | Version | Snapshot | Batch) -> None:
        del self._tables[type(entity)][entity.id]
        self.changes.note((type(entity), entity.id))
        self.timers.pop(entity.id, None)
        if isinstance(entity, Version):
            self._unname(entity)
        elif isinstance(entity, Batch):
            self.out.difference_update(task.key for task in entity.tasks)

    def move(self, version: Version, stack: Stack, name: str) -> None:
        self._unname(version)
        version.stack, version.name = stack.id, name
        self._named[stack.id].setdefault(name, []).append(version)

    def store_timers(self) -> None:
        """Once a round, as they may be thousands. If that commit is lost, a poll merely comes early or late."""
        # Such a loss also brings back the timers of work that has ended.
        active = self.active
        self.timers = {key: at for key, at in self.timers.items() if key in active or key in self.batches}
        self._timers.due = dict(self.timers)

    def copy(self) -> Tree:
        entities = pickle.loads(pickle.dumps(list(self.entities())))
        return Tree(self.desired, self.sources, self.deployment, entities)

    def named(self, stack: Stack, name: str) -> list[Version]:
        """A resource's versions: the current one, and then the newest first."""
        return sorted(self._named[stack.id].get(name, ()), key=lambda each: (not each.current, -each.origin.created))

    def current(self, stack: Stack, name: str) -> Version | None:
        return next((each for each in self._named[stack.id].get(name, ()) if each.current), None)

    def in_stack(self, stack: Stack) -> list[Version]:
        return [version for versions in self._named[stack.id].values() for version in versions]

    def resources(self, stack: Stack) -> list[Version]:
        """The current version of each resource, including any that the template has dropped."""
        return [version for version in self.in_stack(stack) if version.current]

    def child(self, version: Version) -> Stack | None:
        stack = self.stacks.get(version.physical.id or "")
        return stack if stack and stack.nesting and stack.nesting.owner == version.id else None

    def owner(self, stack: Stack) -> Version | None:
        return self.versions.get(stack.nesting.owner) if stack.nesting else None

    def within(self, version: Version) -> Iterator[Version]:
        """A version and, if it is a stack, every version in that at any depth."""
        yield version
        if child := self.child(version):
            for each in self.in_stack(child):
                yield from self.within(each)

    def lineage(self, stack: Stack) -> Iterator[Stack]:
        """A stack and its ancestors, ending with the root."""
        ancestor: Stack | None = stack
        while ancestor:
            yield ancestor
            ancestor = self.stacks.get(ancestor.parent or "")

    def path(self, stack: Stack) -> tuple[str, ...]:
        """The names of the resources that lead from the root down to this stack."""
        return tuple(each.nesting.owner_name for each in self.lineage(stack) if each.nesting)[::-1]

    def path_of(self, version: Version) -> tuple[str, ...]:
        return (*self.path(self.stacks[version.stack]), version.name)

    def at(self, path: Iterable[str]) -> Version | None:
        stack: Stack | None = self.root
        version = None
        for name in path:
            version = self.current(stack, name) if stack else None
            stack = self.child(version) if version else None
        return version

    def with_id(self, physical_id: str) -> Version | None:
        return max(self._with_id(physical_id), key=lambda version: version.current, default=None)

    def owner_of(self, physical_id: str) -> Version | None:
        """As `with_id`, but never something that only borrows the id, as an attachment does its volume's."""
        found = self._with_id(physical_id)
        return max(found, key=lambda each: (bool(each.resource_type.category), each.current), default=None)

    def _with_id(self, physical_id: str) -> list[Version]:
        self._reindex()
        alike = (self.versions.get(each) for each in self._by_physical_id.get(physical_id, ()))
        return [version for version in alike if version and version.physical.id == physical_id]

    def _hold(self, entity: Entity) -> Key:
        key = (type(entity), entity.id)
        self._tables[type(entity)][entity.id] = entity
        entity.watch(self.changes, key)
        if isinstance(entity, Version):
            self._named[entity.stack].setdefault(entity.name, []).append(entity)
            self.changes.unindexed[key] = None
        elif isinstance(entity, Batch):
            self.out.update(task.key for task in entity.tasks)
        return key

    def _unname(self, version: Version) -> None:
        named = self._named[version.stack]
        named[version.name] = [each for each in named[version.name] if each is not version]
        if not named[version.name]:
            del named[version.name]

    def _single(self, blank: Entity) -> Any:
        """A record of which a root has one. It is not stored until it changes."""
        return self.get((type(blank), blank.id)) or self.get(self._hold(blank))

    def _reindex(self) -> None:
        for record, version_id in self.changes.unindexed:
            if record is Version:
                version = self.versions.get(version_id)
                if version and version.step:
                    self._active[version_id] = version
                else:
                    self._active.pop(version_id, None)
                if version and version.physical.id:
                    self._by_physical_id[version.physical.id][version_id] = None
        self.changes.unindexed.clear()

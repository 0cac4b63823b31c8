"""What a resource should be, and the decision on how it gets there. Neither is stored: each is worked out when
needed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from chalicelib.engine.state.versions import Version
from chalicelib.resources import registry
from chalicelib.resources.context import Declared
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.protocols import Addition
from chalicelib.resources.schema import Props
from chalicelib.stored import Word
from chalicelib.template.blueprint import ResourceDef


class Change(Word):
    ADDED = "added"
    UNCHANGED = "unchanged"
    UPDATED = "updated"
    REPLACED = "replaced"
    DELETED = "deleted"


@dataclass
class Target:
    """What one resource should be. Its fields mean what a version's do."""

    definition: ResourceDef
    builtin: str
    requires: tuple[str, ...]
    declared: Declared
    props: Props = field(default_factory=Props)
    written: Props = field(default_factory=Props)  # The same, before its names were looked up.
    names: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)  # Those among its properties, which an error must not quote.
    restoring: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)

    @property
    def resource_type(self) -> ResourceType:
        return registry.get(self.builtin)


@dataclass
class Decision:
    change: Change
    version: Version | None = None  # The one to keep, or to replace.
    old: Props = field(default_factory=Props)  # What that one has.
    new: Props = field(default_factory=Props)  # What it is to have.
    changed: frozenset[str] = frozenset()  # The names of the properties that differ.
    forced_by: list[str] = field(default_factory=list)  # Those of them that force a replacement.
    why: str = ""  # The cause in words, to follow "because".
    erases: bool = False  # The update is made in place, and still loses the object's data.
    imports: bool = False  # The object is taken over, and not made.
    removes: tuple[Addition, ...] = ()  # Entries that others have added, and that the update takes away.
    target: Target | None = None  # As the version to keep understands its names.
    objection: str | None = None  # Why the cloud cannot make the update at all.

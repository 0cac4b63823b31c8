"""What is remembered of an operation once it is over."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import field

from chalicelib.resources.words import Action
from chalicelib.stored import Value, Word

KEPT = 100  # Requests, and as many unattended operations.
KEPT_TEMPLATES = 50
LISTED = 200  # Resources in one entry. The rest are only counted.


class Effect(Word):
    """Of two on one resource in one operation, the earlier here is what it is remembered for."""

    IMPORTED = "imported"
    REPLACED = "replaced"
    ADDED = "added"
    DELETED = "deleted"
    RELEASED = "released"
    MOVED = "moved"
    UPDATED = "updated"


class Deed(Value, frozen=True):
    """What an operation has set out to do to one version. It is kept on the version, so it costs no write."""

    # Which operation: its stack, and the number that it began with.
    operation: str = field(name="operation")
    effect: Effect = field(name="effect")
    # By property: its value before and after, with secrets masked.
    differences: Mapping[str, tuple[Any, Any]] = field(name="differences", default={})
    why: str = field(name="why", default="")
    moved_from: tuple[str, ...] = field(name="moved_from", default=())


class Affected(Value, frozen=True):
    path: tuple[str, ...] = field(name="path")
    type: str = field(name="type")
    version: str = field(name="version")
    physical_id: str | None = field(name="physical_id")
    deed: Deed = field(name="deed")
    # It had not been done when the operation ended.
    failed: bool = field(name="failed", default=False)


class Ending(Word):
    IN_PROGRESS = "IN_PROGRESS"
    COMPLETE = "COMPLETE"
    FAILED = "FAILED"
    SUPERSEDED = "SUPERSEDED"
    UNKNOWN = "UNKNOWN"  # Never stored: no chapter was kept.


class Chapter(Value, frozen=True):
    """One operation in a root's history."""

    # Where it is stored. A later chapter takes the same slot, which is how old ones go.
    slot: str = field(name="slot")
    revision: int = field(name="revision")
    action: Action = field(name="action")
    # The value of its `Cause`, and what set it off, in words.
    cause: str = field(name="cause")
    trigger: str = field(name="trigger")
    ending: Ending = field(name="ending")
    reason: str = field(name="reason")
    started: float = field(name="started")
    ended: float | None = field(name="ended")
    # The root's, as the operation left it.
    source: str | None = field(name="source")
    # By the value of each `Effect`.
    counts: Mapping[str, int] = field(name="counts", default={})
    affected: tuple[Affected, ...] = field(name="affected", default=())

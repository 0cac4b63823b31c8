"""What can lie in a root's inbox. Everyone but the driver changes a root by leaving it one of these."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import field

from chalicelib.engine.state.troubles import Trouble
from chalicelib.resources.steps import Outcome
from chalicelib.stored import Value


class Nudge(Value, frozen=True, tag="nudge"):
    """There is a new revision."""

    revision: int = field(name="revision", default=0)


class Signal(Value, frozen=True, tag="signal"):
    version: str = field(name="version")
    body: Any = field(name="body", default=None)


class Note(Value, frozen=True, tag="note"):
    """The text of an event for a resource."""

    version: str = field(name="version")
    text: str = field(name="text")


class ClearHook(Value, frozen=True, tag="clear_hook"):
    version: str = field(name="version")
    hook: str = field(name="hook")


class Mark(Value, frozen=True, tag="mark"):
    version: str = field(name="version")
    unhealthy: bool = field(name="unhealthy")
    reason: str = field(name="reason")


class DeleteSnapshot(Value, frozen=True, tag="delete_snapshot"):
    snapshot: str = field(name="snapshot")


class DeleteNested(Value, frozen=True, tag="delete_nested"):
    stack: str = field(name="stack")


class Redefine(Value, frozen=True, tag="redefine"):
    """A user has changed some members of a group that scales, through the group's own nested stack."""

    group: str = field(name="group")
    # By name: each one's new definition.
    members: Mapping[str, Any] = field(name="members")


class CheckHealth(Value, frozen=True, tag="check_health"):
    scheduled: bool = field(name="scheduled")


class Restored(Value, frozen=True, tag="restored"):
    """The root has come out of a backup, whose newest revision is this."""

    revision: int = field(name="revision")


class Outcomes(Value, frozen=True, tag="outcomes"):
    batch: str = field(name="batch")
    # By the tasks' keys. A task that has none was not started.
    outcomes: Mapping[str, Outcome] = field(name="outcomes")
    # The keys of the tasks that it is about. None is all that are left.
    tasks: tuple[str, ...] | None = field(name="tasks", default=None)
    # By each service that the worker has had to do with.
    troubles: Mapping[str, Trouble | None] = field(name="troubles", default={})


class Lost(Value, frozen=True, tag="lost"):
    """The batch's worker died, and the calls of any task that is left may have been made."""

    batch: str = field(name="batch")


class Postponed(Value, frozen=True, tag="postponed"):
    """There is no use in offering the batch again before this time, as its project has no turn free."""

    batch: str = field(name="batch")
    until: float = field(name="until")


Report = Outcomes | Lost | Postponed
Message = (
    Nudge
    | Signal
    | Note
    | ClearHook
    | Mark
    | DeleteSnapshot
    | DeleteNested
    | Redefine
    | CheckHealth
    | Restored
    | Report
)

"""Calls that the planner has handed to `act`, and when each piece of work is next due."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from msgspec import field

from chalicelib.engine.state.events import Event
from chalicelib.engine.state.lookups import Lookup
from chalicelib.engine.state.tracking import Tracked
from chalicelib.resources.context import Context
from chalicelib.resources.words import Verb
from chalicelib.stored import Value


class Lane(NamedTuple):
    """One service in one region."""

    region: str
    service: str

    @property
    def key(self) -> str:
        return f"{self.region}|{self.service}"


class StepCall(Value, frozen=True, tag="step"):
    # The version's id.
    key: str = field(name="key")
    builtin: str = field(name="builtin")
    verb: Verb = field(name="verb")
    context: Context = field(name="context")
    # Its worker waits until then.
    at: float = field(name="at", default=0.0)


class Probe(Value, frozen=True, tag="probe"):
    """Find out whether an outage is over."""

    region: str = field(name="region")
    service: str = field(name="service")

    @property
    def key(self) -> str:
        return f"probe|{self.region}|{self.service}"


class Revocation(Value, frozen=True, tag="revoke"):
    """Revoke the credential of a stack that has been deleted."""

    key: ClassVar = "revoke"


class Notification(Value, frozen=True, tag="notify"):
    """Post events to the queues that the environment's `event_sinks` name."""

    key: str = field(name="key")
    queues: tuple[Mapping[str, Any], ...] = field(name="queues")
    events: tuple[Event, ...] = field(name="events")


class Withdrawn(Value, frozen=True, tag="withdrawn"):
    """A task that no worker is to start any more. One may have started it already, so its outcome is still awaited."""

    key: str = field(name="key")


# Each has a `key`, under which its outcome comes back.
Task = StepCall | Lookup | Probe | Revocation | Notification | Withdrawn


class Batch(Tracked):
    """One attempt at some tasks. Each stays in it until it is reported, and nothing else touches its version."""

    id: str = field(name="id")
    region: str = field(name="region")
    # The newest revision when it was made. A later one may have brought another credential.
    revision: int = field(name="revision")
    at: float = field(name="at")
    tasks: tuple[Task, ...] = field(name="tasks")
    # The one that its tasks' types belong to. They may call others too.
    service: str = field(name="service", default="")
    # Its steps are waiting for their objects, so its worker calls each again until it sees a change.
    polls: bool = field(name="polls", default=False)

    @property
    def lane(self) -> Lane:
        return Lane(self.region, self.service)


class Timers(Tracked):
    """Kept together, so that a poll which sees no change rewrites no version."""

    id: str = field(name="id", default="timers")
    # By the id of a version or a batch.
    due: Mapping[str, float] = field(name="due", default={})

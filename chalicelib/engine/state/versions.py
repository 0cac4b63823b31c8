"""A resource's versions.

A version is one object in the cloud, and what the stack knows of it. A replacement makes a new version and keeps the
old until clean-up, so that a rollback can take the old one back. Each records the versions that it was built on, so
that clean-up needs no template.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import field

from chalicelib.engine.state.history import Deed
from chalicelib.engine.state.status import Failure, Status
from chalicelib.engine.state.tracking import Tracked
from chalicelib.engine.state.troubles import describe
from chalicelib.resources import registry
from chalicelib.resources.claims import Claim
from chalicelib.resources.context import Declared, GuestAddress
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.marks import Marks
from chalicelib.resources.steps import Observation
from chalicelib.resources.words import Action, Verb
from chalicelib.stored import Value, Word


class Role(Word):
    CURRENT = "current"  # It is what the resource's name means. The template may since have dropped that name.
    RETIRED = "retired"  # Another has taken its place, and it awaits clean-up or a rollback.
    COPY = "copy"  # It stands for a snapshot's copy that is being deleted, and clients do not see it.


class Taint(Word):
    """Why only a replacement can mend an object."""

    MISSING = "missing"  # Its service said that it does not exist.
    UNHEALTHY = "unhealthy"  # It was found in error, and could not be started.
    MARKED = "marked"  # A user marked it unhealthy.
    NOT_UPDATABLE = "not_updatable"  # An update found that it cannot be made in place.
    HALF_DELETED = "half_deleted"  # A delete has begun, and may have had an effect.
    CONSUMED = "consumed"  # The cloud has deleted it along with another object.

    @property
    def observed(self) -> bool:
        """Whether it is a belief about the cloud, which may have been wrong or may no longer be true."""
        return self in (Taint.MISSING, Taint.UNHEALTHY)

    @property
    def is_beyond_use(self) -> bool:
        return self in (Taint.MISSING, Taint.HALF_DELETED, Taint.CONSUMED)


class Origin(Value, frozen=True):
    created: float = field(name="created")
    # The number of the root's operation at that time.
    operation: int = field(name="operation")
    address: GuestAddress = field(name="address")


class Loan(Value, frozen=True):
    """What an object has given up for another. It lasts until an update has brought the object back."""

    # The properties that it may no longer match.
    parts: frozenset[str] = field(name="parts", default=frozenset())
    # The keys of the claims that it is known to have let go of, or to rely on no longer.
    released: frozenset[str] = field(name="released", default=frozenset())
    # The root's operation in which it was last asked.
    operation: int = field(name="operation", default=0)
    # In that operation, it may not come back before this version has had its turn.
    taker: str | None = field(name="taker", default=None)


class Stay(Value, frozen=True):
    """A path that a version has had."""

    path: tuple[str, ...] = field(name="path")
    # The revision under which it left.
    until: int = field(name="until")
    # It did not move itself: a stack that holds it did.
    carried: bool = field(name="carried", default=False)


class Destination(Value, frozen=True):
    """A place under another root."""

    root: str = field(name="root")
    name: str = field(name="name")
    path: tuple[str, ...] = field(name="path")


class Physical(Tracked):
    """The object in the cloud."""

    id: str | None = field(name="id", default=None)
    # Its create or adoption finished. Until then it may have an id, but nobody has been told to use it.
    exists: bool = field(name="exists", default=False)
    # The template only refers to it, with `external_id`. It is never changed or deleted.
    external: bool = field(name="external", default=False)
    taint: Taint | None = field(name="taint", default=None)
    # Set once a step may have had an effect that was never recorded: the time until which that effect may still come.
    # No step runs before that time, and those that run afterwards look before they make anything.
    unknown_until: float | None = field(name="unknown_until", default=None)
    # From when a suspend begins until a resume ends.
    suspended: bool = field(name="suspended", default=False)
    loan: Loan | None = field(name="loan", default=None)
    # By property: the template's value, and what a restore has left in its place. That stands until the template's
    # changes.
    restored: Mapping[str, tuple[Any, Any]] = field(name="restored", default={})
    # The type's own notes.
    data: Mapping[str, Any] = field(name="data", default={})
    attributes: Mapping[str, Any] = field(name="attributes", default={})
    # When each live attribute was last read. A step brings only some of them.
    read_at: Mapping[str, float] = field(name="read_at", default={})
    # The kind and key of each of the project's rows that it has published.
    rows: tuple[tuple[str, str], ...] = field(name="rows", default=())
    # Facts that its template has dropped, and that it keeps true until another resource has taken them over.
    lingering: tuple[Claim, ...] = field(name="lingering", default=())
    # The revision that took it over, if the root did not make it. Going back before that lets it go.
    imported: int = field(name="imported", default=0)
    # It has been given to another root, and is external since, whatever the template says.
    released: Destination | None = field(name="released", default=None)
    # The paths that its version has had, oldest first. A successor inherits this.
    trail: tuple[Stay, ...] = field(name="trail", default=())
    # The root's operation in which it came to where it is.
    arrived: int = field(name="arrived", default=0)
    # It has come from another root, and no template that names it has been built. Until one has, it is no garbage.
    unnamed: bool = field(name="unnamed", default=False)


class LatestAction(Tracked):
    action: Action = field(name="action", default=Action.INIT)
    status: Status = field(name="status", default=Status.COMPLETE)
    reason: str = field(name="reason", default="")
    failure: Failure | None = field(name="failure", default=None)
    # The operation of its stack in which this was the resource's turn. None if it is to be decided afresh.
    operation: int | None = field(name="operation", default=None)
    # It counts the version's actions.
    serial: int = field(name="serial", default=0)
    # When its status last changed, if it has since its create.
    updated: float | None = field(name="updated", default=None)
    # When an action last completed.
    settled: float = field(name="settled", default=0.0)
    # The last batch whose outcome was applied. A crash can have a batch's message read twice.
    batch: str | None = field(name="batch", default=None)
    # The root's operation in which it last began to create or update.
    converged: int = field(name="converged", default=0)
    # What the history is to say of it.
    deed: Deed | None = field(name="deed", default=None)


class UnfinishedUpdate(Value, frozen=True):
    """The object may have any mix of the old properties and the new."""

    old: Mapping[str, Any] = field(name="old")
    changed: frozenset[str] = field(name="changed")
    # The secrets in `old`.
    marks: Marks = field(name="marks", default=())


class Setback(Value, frozen=True):
    """What a step has met that may pass."""

    # The conflicts, in a row or not.
    refusals: int = field(name="refusals", default=0)
    # What the last failure said.
    message: str = field(name="message", default="")
    # The service whose outage or rate limit it is waiting out.
    awaits: str = field(name="awaits", default="")


class Step(Tracked):
    """The unfinished work on a version."""

    verb: Verb = field(name="verb")
    action: Action = field(name="action")
    started: float = field(name="started")
    deadline: float = field(name="deadline")
    # It changes no status, and the stack's operation does not depend on it.
    background: bool = field(name="background", default=False)
    # The gate has let it destroy the object's data.
    warranted: bool = field(name="warranted", default=False)
    # When it is next called, or None if only a signal wakes it. The tree's timer for the version overrides this.
    due: float | None = field(name="due", default=0.0)
    # Failures in a row that may pass.
    tries: int = field(name="tries", default=0)
    setback: Setback = field(name="setback", default=Setback())
    # What it is waiting for, while it waits and does not poll.
    waiting: str | None = field(name="waiting", default=None)
    # A signal has come that it has not yet seen.
    signalled: bool = field(name="signalled", default=False)
    # The type's own notes.
    state: Mapping[str, Any] = field(name="state", default={})
    # The step's argument.
    given: Mapping[str, Any] = field(name="given", default={})
    # For READ: the live attributes that something is waiting for.
    reading: frozenset[str] = field(name="reading", default=frozenset())
    # In a restore: what `Physical.restored` is to be. It becomes that only if the step succeeds.
    restoring: Mapping[str, tuple[Any, Any]] = field(name="restoring", default={})
    # For CONFIRM: the error that the update met.
    suspicion: str = field(name="suspicion", default="")
    # For NEST: the nested stack's operation has begun.
    launched: bool = field(name="launched", default=False)
    # For SCALE: what asked for it, in words.
    trigger: str = field(name="trigger", default="")
    # As in `StepInfo`.
    claims: tuple[Claim, ...] = field(name="claims", default=())
    shared: frozenset[str] = field(name="shared", default=frozenset())

    @property
    def holdup(self) -> str:
        """Why it has not ended, as far as that is known."""
        awaits, message = self.setback.awaits, self.setback.message
        return describe(awaits, message) if awaits else self.waiting or message


class Breakpoint(Value, frozen=True):
    # The hook that it waits at.
    waiting: str | None = field(name="waiting", default=None)
    # The hooks that a user has cleared.
    cleared: frozenset[str] = field(name="cleared", default=frozenset())
    # The operation of its stack in which they were cleared. They hold for no other.
    operation: int = field(name="operation", default=0)


class Version(Tracked):
    id: str = field(name="id")
    stack: str = field(name="stack")
    name: str = field(name="name")
    # As the template spells it.
    type: str = field(name="type")
    # The name of the built-in type behind that.
    builtin: str = field(name="builtin")
    # Its create carries this, so that the object can be found if the reply is lost.
    marker: str = field(name="marker")
    origin: Origin = field(name="origin")
    role: Role = field(name="role", default=Role.CURRENT)

    # The template's properties, resolved, as they were last applied or are being applied.
    props: Mapping[str, Any] = field(name="props", default={})
    # The ids that the names in them were found to have, by "category|name". A later update keeps these.
    names: Mapping[str, str] = field(name="names", default={})
    declared: Declared = field(name="declared", default=Declared())
    # The versions that it was built on.
    requires: tuple[str, ...] = field(name="requires", default=())
    # Those that it was built on before an update, and that a part of it may still use.
    previous_requires: tuple[str, ...] = field(name="previous_requires", default=())
    unfinished: UnfinishedUpdate | None = field(name="unfinished", default=None)

    physical: Physical = field(name="physical", default_factory=Physical)
    latest: LatestAction = field(name="latest", default_factory=LatestAction)
    step: Step | None = field(name="step", default=None)
    # What the type has kept of the signals that it got.
    signals: Mapping[str, Any] = field(name="signals", default={})
    # What the last inspection saw.
    observation: Observation | None = field(name="observation", default=None)
    breakpoint: Breakpoint = field(name="breakpoint", default=Breakpoint())

    @property
    def current(self) -> bool:
        return self.role is Role.CURRENT

    @property
    def begun(self) -> bool:
        return self.latest.action is not Action.INIT

    @property
    def resource_type(self) -> ResourceType:
        return registry.get(self.builtin)

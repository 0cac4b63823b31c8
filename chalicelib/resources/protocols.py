"""What a resource type may add to the core of `contract.py`. A type opts into a protocol by inheriting from it.

The engine and the API know types through these alone. A method that returns a `Result` is a step, and may call the
cloud. The others are questions, which never do.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from msgspec import field

from chalicelib.cloud.quotas import Quota
from chalicelib.resources.claims import Claim
from chalicelib.resources.context import Context, Linked
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.schema import Props
from chalicelib.stored import Value
from chalicelib.template.problems import Path

# Who may use it, and how it is listed.


class AdminOnly:
    """Members neither see it nor may use it."""


class Unlisted:
    """It works, but the API does not list it."""


class Alias:
    """An older name of another type. Changing a template from one to the other replaces nothing."""

    renamed: ClassVar[str]


# What a template may say of it.


class FreeForm:
    """It accepts properties that its schema does not name."""


class NamesResources(ABC):
    @abstractmethod
    def named_resources(self, props: Props) -> Iterable[tuple[Path, str]]:
        """Values that must be names of resources in the same stack, each with its path."""


class Referenced(ABC):
    sensitive_reference: ClassVar[bool] = False

    @abstractmethod
    def reference(self, ctx: Context) -> Any:
        """What `get_resource` gives, where that is not the object's id."""


class Objecting(ABC):
    @abstractmethod
    def objection(self, ctx: Context) -> str | None:
        """Why the cloud cannot make the update from `ctx.old` to `ctx.props`, with the remedy. A plan then refuses it.

        A rollback is not asked about: its `update` must do the best that it can.
        """


class Predictable:
    """Its attributes follow from its properties alone, so a preview knows them."""


class Composed:
    """Its attributes are made from its properties in a form of their own, so each is a secret if any property is."""


class WatchesMetadata:
    """A change of the resource's `metadata` section calls `update`."""


@dataclass(frozen=True)
class Neighbour:
    """A resource of the same stack, before any property is resolved."""

    name: str
    type: str  # The built-in type's name.
    uses: Mapping[str, frozenset[str]]  # For each property given: the resources and parameters that it names.
    inside: frozenset[str] = frozenset()  # For a nested template or a group: the built-in types within, at any depth.


class Neighbours:
    """All the resources of a stack. Each may ask about the rest, so none may have to go through them all."""

    def __init__(self, everyone: Iterable[Neighbour]) -> None:
        self._by_type: dict[str, list[Neighbour]] = {}
        for each in everyone:
            for name in sorted({each.type, *each.inside}):
                self._by_type.setdefault(name, []).append(each)

    def having(self, *types: str) -> list[Neighbour]:
        """Those that are of one of these types, or have one inside."""
        return list({each.name: each for name in types for each in self._by_type.get(name, ())}.values())

    def of_type(self, *types: str) -> list[Neighbour]:
        return [each for each in self.having(*types) if each.type in types]


class Ordered(ABC):
    @abstractmethod
    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        """(later, earlier) pairs of names, for order that templates don't state. One that forms a cycle is dropped."""


class Spanning(Ordered):
    """Its object must cover what it comes after, though no property names that. So a change in which objects those are
    calls `update`."""


class Linking(ABC):
    """Its steps see other resources of the same root, in `ctx.links`, and wake when one of them gets a signal."""

    clears_links: ClassVar[bool] = False  # Deleting it clears the signals that they have received.

    @abstractmethod
    def links(self, props: Props) -> Mapping[str, str | tuple[str, str]]:
        """A label for each, with its reference, its id, or its stack's id and its name."""


# Where its steps run, and how they survive a crash.


class Local:
    """Its steps run in the planner, where there is no cloud, and a stack of such types needs no credential."""

    def runs_locally(self, ctx: Context) -> bool:
        """False where certain properties or links need the cloud, or the project's records, after all."""
        return True


class Prepared(ABC):
    @abstractmethod
    def prepare(self, ctx: Context) -> None:
        """Put generated secrets in `ctx.data`. They are stored before `create` is first called."""


class Findable(ABC):
    @abstractmethod
    def find(self, ctx: Context) -> list[str]:
        """The ids of all objects that a lost `create` of this version may have made. Never go by a name alone."""


class Combinable(ABC):
    """The service makes many objects in one call, all or none, and sooner than in a call for each."""

    @abstractmethod
    def combines(self, ctx: Context) -> Hashable | None:
        """Creates with equal answers can share a call. None unless the next call of `create` would make the object."""

    @abstractmethod
    def create_all(self, contexts: Sequence[Context]) -> list[Result]:
        """As `create` for each, with one call. It changes no context unless that call succeeds."""


class Abortable(ABC):
    @abstractmethod
    def aborted(self, ctx: Context) -> None:
        """The engine gave up on an unfinished action. Publish whatever should now say so."""


# Looking at the object.


class Checkable(ABC):
    @abstractmethod
    def check(self, ctx: Context) -> Result:
        """Raise NotFound if the object is missing, and Failed if it is in error or stopped."""


class Adoptable(ABC):
    @abstractmethod
    def adopt(self, ctx: Context) -> Result:
        """Take over the object `ctx.id`, from an export (`ctx.step.given`) or as an external resource."""


class Readable(Checkable, Adoptable):
    """Reading the object serves as its check and its adoption too, unless the type has more to do."""

    @abstractmethod
    def read(self, ctx: Context) -> Mapping[str, Any]:
        """Fresh attributes. Raises NotFound if the object is gone."""

    def check(self, ctx: Context) -> Result:
        return Done(self.read(ctx))

    def adopt(self, ctx: Context) -> Result:
        return Done(self.read(ctx))


class Observable(ABC):
    @abstractmethod
    def observe(self, ctx: Context) -> Mapping[str, Any]:
        """The actual value of each given property that can drift, in the form of `ctx.props`.

        Leave out what the cloud filled in: an untouched object gives values equal to `ctx.props`. Drift is put right
        by an `update` whose `ctx.old` holds these values.
        """


class Addition(Value, frozen=True):
    """An entry that an object has, and that its own properties do not ask for."""

    # In words, such as "rule ingress IPv4 tcp 22 from anywhere".
    what: str = field(name="what")
    # What a resource that stood for the entry would claim.
    claims: tuple[Claim, ...] = field(name="claims", default=())
    # What `remove_addition` takes. Empty if the entry cannot be removed.
    key: str = field(name="key", default="")
    # The property that could have asked for it. With `ignore_changes` for that, it is no drift.
    part: str = field(name="part", default="")


class Extensible(ABC):
    """Others can add entries to the object, as rules to a security group. A check reports them."""

    @abstractmethod
    def additions(self, ctx: Context) -> Iterable[Addition]:
        """Leave out what the cloud put there, and what another stack owns. The engine leaves out this root's claims."""

    def remove_addition(self, ctx: Context, key: str) -> bool:
        """Only a user's repair that opts in calls this. It is called again until it returns True."""
        raise NotImplementedError


class Revivable(ABC):
    @abstractmethod
    def revive(self, ctx: Context) -> Result:
        """Start an object that `check` found stopped. A repair tries this before it replaces anything."""


class Exportable(ABC):
    @abstractmethod
    def export(self, ctx: Context) -> dict[str, str]:
        """`resource_data`, as Heat writes it when it abandons a stack."""


class Suspendable(ABC):
    @abstractmethod
    def suspend(self, ctx: Context) -> Result: ...

    @abstractmethod
    def resume(self, ctx: Context) -> Result: ...


# Data.


class HoldsData:
    """Deleting the object loses something that no template can bring back."""

    expendable: ClassVar[bool] = False  # A repair may make a new one once the old is gone.

    def erases(self, ctx: Context) -> bool:
        """Whether the update from `ctx.old` to `ctx.props`, made in place, loses it too."""
        return False


class SavedOnDelete:
    """Its `delete` honours `deletion_policy: Snapshot`."""


class Snapshotting(ABC):
    @abstractmethod
    def snapshot(self, ctx: Context) -> Result:
        """Save the object's contents, and describe the copy in `ctx.data["snapshot"]` (a map of strings)."""

    @abstractmethod
    def delete_snapshot(self, ctx: Context) -> Result:
        """Delete the copy that `ctx.step.given` describes."""

    @abstractmethod
    def restored(self, props: Props, snapshot: Mapping[str, Any]) -> Props:
        """The properties that bring back the copy which `snapshot` describes."""


class Metered(ABC):
    @abstractmethod
    def uses(self, props: Props) -> Mapping[Quota, Any]:
        """How much the object takes of each of its project's quotas. A plan leaves out what is UNKNOWN."""


# What only one resource can have. `claims.py` has the questions.


class Lending(ABC):
    """The object can give up a claim, or stop relying on one, and stay in existence.

    It comes back by an `update`, in which `ctx.changed` has the `part` of each claim that it gave up.
    """

    def lends(self, claim: Claim) -> bool:
        return True

    @abstractmethod
    def release(self, ctx: Context) -> Result:
        """Give up `ctx.step.claims`, as far as the object still has them."""


# Signals and guests.


class BadSignal(Exception):
    """The sender gets a 400 with this message."""


@dataclass(frozen=True)
class Resize:
    group: str  # Its reference or id.
    change: float
    kind: str  # change_in_capacity, exact_capacity or percent_change_in_capacity.
    min_step: int | None = None
    cooldown: float | None = None


@dataclass(frozen=True)
class Restart:
    resource: str  # Its reference or id.


@dataclass(frozen=True)
class Reaction:
    reason: str | None = None  # For the event. None makes no event.
    command: Resize | Restart | None = None


class Signalled(ABC):
    @abstractmethod
    def check_signal(self, ctx: Context, body: Any) -> None:
        """Raise BadSignal to refuse it. The API calls this before it stores the signal."""

    @abstractmethod
    def on_signal(self, ctx: Context, body: Any) -> Reaction:
        """Note the signal in `ctx.signals`. Steps that are waiting for it are then called again."""


class Mailbox(Signalled):
    @abstractmethod
    def signals_in(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        """Its `ctx.signals`, from the metadata in an export, which is where Heat keeps them."""


class HasGuest:
    """It is a server of the cloud's."""


class CalledBack(ABC):
    @abstractmethod
    def is_called_back(self, props: Props) -> bool:
        """Whether a guest is given this service's URL for it. A plan warns if no guest could reach that."""


class Expecting(Linking):
    """It waits for the guests that were told of its links."""

    @abstractmethod
    def is_overdue(self, state: Mapping[str, Any]) -> bool:
        """From then on, `ctx.links` also has the servers that were built on its links, at any remove."""


class Unattended:
    """It starts work long after the request, and so needs a lasting credential."""


class Restarting(Linking):
    """A health check restarts the resources that it links to, when it finds them missing or in error."""


class Finder(Protocol):
    def __call__(self, label: str, *, by_id: bool = False) -> Linked | None:
        """A resource of the same stack, by its name or by its version's id."""


class GuestKey(ABC):
    """A key with which a guest reads the metadata of other resources."""

    @abstractmethod
    def may_read(self, ctx: Context, find: Finder, name: str) -> bool: ...

"""All that a step can see. It never sees the table or the stack."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from chalicelib.cloud.client import Cloud
from chalicelib.resources.schema import Props
from chalicelib.signing import Grant, Signer
from chalicelib.template.scope import StackIdentity


@dataclass(frozen=True)
class Record:
    """A project-scoped row that is visible beyond its stack, such as a software config. No body removes it."""

    kind: str
    key: str
    body: dict[str, Any] | None


class Records(Protocol):
    def get(self, kind: str, key: str) -> dict[str, Any] | None: ...

    def list(self, kind: str, prefix: str = "") -> list[dict[str, Any]]: ...


@dataclass(frozen=True)
class Linked:
    """A read-only copy of another resource under the same root."""

    name: str
    type: str  # The built-in type's name.
    version: str
    id: str | None
    props: dict[str, Any]
    data: dict[str, Any]
    signals: dict[str, Any]
    attributes: dict[str, Any]


class Member(Protocol):
    """A resource of a nested stack, as its owner sees it."""

    @property
    def reference(self) -> Any: ...

    @property
    def failed(self) -> bool: ...

    @property
    def created(self) -> float: ...

    def attribute(self, name: str, path: Sequence[Any] = ()) -> Any: ...

    def attributes(self) -> Any: ...


class Nested(Protocol):
    """A nested stack, as its owner sees it."""

    @property
    def identity(self) -> StackIdentity: ...

    @property
    def template(self) -> Mapping[str, Any]:
        """The template that it was last given."""

    @property
    def members(self) -> Mapping[str, Member]:
        """Those of that template's resources that exist, healthy or not."""

    @property
    def output_names(self) -> Sequence[str]: ...

    def output(self, name: str) -> Any:
        """Raises TemplateError if the output has an error."""


@dataclass(frozen=True)
class Guest:
    """What a resource can hand to a guest. It is good for this resource alone, and never changes."""

    endpoint: str  # The service's base URL, without /v1.
    grant: Grant
    key: int
    signer: Signer

    @property
    def token(self) -> str:
        return self.signer.token(self.grant, self.key)


@dataclass
class Context:
    name: str
    type: str  # A built-in type's name, or the name of a template file.
    stack: StackIdentity
    marker: str  # Unique to this version: 39 letters, digits and dashes. A create carries it, and `find` seeks it.
    guest: Guest
    props: Props
    now: float

    # Stored after every step, even one that raises.
    id: str | None = None  # Set it as soon as the object exists. A local type that sets none gets one.
    state: dict[str, Any] = field(default_factory=dict)  # Small. Emptied when the action ends.
    data: dict[str, Any] = field(default_factory=dict)  # Lasts as long as the version.
    notes: list[str] = field(default_factory=list)  # Each becomes an event.
    published: list[Record] = field(default_factory=list)  # They are removed with the version.

    # Only `on_signal` may change these.
    signals: dict[str, Any] = field(default_factory=dict)

    attributes: dict[str, Any] = field(default_factory=dict)  # As last stored.
    metadata: dict[str, Any] = field(default_factory=dict)
    update_policy: dict[str, Any] = field(default_factory=dict)
    deletion_policy: str = "Delete"
    action: str = ""  # CREATE, UPDATE, DELETE and so on.
    serial: int = 0  # Counts this version's actions, so an id derived from it is the same on a retry.
    started: float = 0.0  # When the action began.
    deadline: float = 0.0  # When the stack's operation times out.
    doubt: bool = False  # A step may have had an effect that was never recorded: look before making anything.
    old: Props = field(default_factory=Props)  # In an update, the properties last applied.
    changed: frozenset[str] = frozenset()  # In an update: names that differ, or that a failed update tried to change.
    given: dict[str, Any] = field(default_factory=dict)  # To `adopt`: the exported resource_data.
    reading: frozenset[str] = frozenset()  # To `read`: the live attributes that something is waiting for.
    # The markers of the batch's steps of this type that have an object. With many, list once instead of polling each.
    peers: tuple[str, ...] = ()
    links: Mapping[str, Linked] = field(default_factory=dict)

    # Set only in the planner.
    child: Nested | None = None
    dry: bool = False  # A validation or a preview: properties may hold UNKNOWN.
    validating: bool = False  # One member stands for a whole group.

    # Set only for steps that run with the cloud.
    _cloud: Cloud | None = None
    _records: Records | None = None

    @property
    def cloud(self) -> Cloud:
        assert self._cloud, "Only the steps of a type that is not local can call the cloud"
        return self._cloud

    @property
    def records(self) -> Records:
        assert self._records, "Only the steps of a type that is not local can read records"
        return self._records

    def physical_name(self, limit: int = 255) -> str:
        """The name for an object that the template does not name, in Heat's form: stack-resource-suffix."""
        name = f"{self.stack.name}-{self.name}-{self.marker[-12:]}"
        return name if len(name) <= limit else f"{name[:2]}-{name[3 - limit :]}"

    def publish(self, kind: str, key: str, body: dict[str, Any] | None) -> None:
        self.published.append(Record(kind, key, body))

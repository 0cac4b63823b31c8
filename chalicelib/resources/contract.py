"""What a resource type is: a schema, and steps that return at once.

A step is called again and again until it returns `Done`, each time perhaps in another process, and possibly twice with
the same context. One instance serves every tenant, so it keeps nothing.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from chalicelib.resources.context import Context
from chalicelib.resources.schema import Attribute, Property, Props
from chalicelib.template.paths import select
from chalicelib.template.problems import Path, Problem, TemplateError, suggest


@dataclass(frozen=True)
class Done:
    attributes: Mapping[str, Any] = field(default_factory=dict)  # Merged into those stored.


@dataclass(frozen=True)
class Pending:
    """Store the context and call again. Polls back off from `after`; 0 means the next phase, at once."""

    after: float = 1.0


@dataclass(frozen=True)
class Waiting:
    """Call again at `until`, or when this resource or one that it links to gets a signal. It costs nothing."""

    until: float | None = None
    why: str = ""  # What has not happened yet, for the reason if the stack times out.


Result = Done | Pending | Waiting


class Failed(Exception):
    """The action cannot succeed. `kind` begins the status reason."""

    def __init__(self, message: str, kind: str = "Error") -> None:
        super().__init__(message)
        self.kind = kind


class Retry(Failed):
    """It may pass. The engine tries a few more times, further and further apart, and then fails with this message."""


class NeedsReplacement(Exception):
    """An update found that it cannot be made in place. Prefer `replaces`, which a preview can see."""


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
class Signalled:
    reason: str | None = None  # For the event. None makes no event.
    command: Resize | Restart | None = None


@dataclass(frozen=True)
class Child:
    """What a nested stack should be next."""

    file: str | None = None  # A name in the request's files, or
    text: str | None = None  # a template as the user wrote it, or
    generated: dict[str, Any] | None = None  # one that the type made, whose properties are plain data.
    parameters: dict[str, Any] = field(default_factory=dict)
    environment: dict[str, Any] | None = None  # Replaces the inherited environment.
    region: str = ""
    timeout: float | None = None  # Seconds.
    more: bool = False  # Call `next_child` again once this has converged,
    pause: float = 0.0  # this many seconds later.
    held: Collection[str] = ()  # Members to leave exactly as they are, such as those whose batch has not come.
    weight: int = 1  # In a validation: how many members each resource stands for.


@dataclass(frozen=True)
class Neighbour:
    """Another resource of the same stack, before any property is resolved."""

    name: str
    type: str  # The built-in type's name.
    uses: Mapping[str, frozenset[str]]  # For each property given: the resources and parameters that it names.
    inside: frozenset[str] = frozenset()  # For a nested template or a group: the built-in types within, at any depth.


class ResourceType:
    """The class's docstring is its description in the API and the docs."""

    name: ClassVar[str]
    properties: ClassVar[Mapping[str, Property]] = {}
    attributes: ClassVar[Mapping[str, Attribute]] = {}
    update_policy: ClassVar[Mapping[str, Property]] = {}
    any_properties: ClassVar[bool] = False  # Accept properties that the schema does not name.

    service: ClassVar[str | None] = None  # The catalog's type. Without it, the cloud does not offer this type.
    extension: ClassVar[str | None] = None  # The same, for a Neutron extension's alias.
    admin_only: ClassVar[bool] = False
    hidden: ClassVar[bool] = False  # It works, but is not listed.
    renamed: ClassVar[str | None] = None  # The type that does its work: moving to that name replaces nothing.
    local: ClassVar[bool] = False  # Its steps need neither the cloud nor records, and run in the planner.
    predictable: ClassVar[bool] = False  # Its attributes follow from its properties alone, so a dry run knows them.
    unattended: ClassVar[bool] = False  # It starts work long after the request, and so needs a lasting credential.
    holds_data: ClassVar[bool] = False  # Replacing it loses something.
    expendable: ClassVar[bool] = False  # Even so, a repair may make a new one once the old is gone.
    erased_by: ClassVar[frozenset[str]] = frozenset()  # Properties whose update in place loses that too.
    takes_signals: ClassVar[bool] = False
    clears_links: ClassVar[bool] = False  # Deleting it clears the signals of what it links to.
    watches_metadata: ClassVar[bool] = False  # A changed `metadata` section calls `update`.
    snapshots_on_delete: ClassVar[bool] = False  # It honours `deletion_policy: Snapshot`.

    # Pure: these never call the cloud. In a dry run any value in `props` may be UNKNOWN.

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        """Rules that span properties: the path below `properties`, and what is wrong there."""
        return ()

    def named_resources(self, props: Props) -> Iterable[tuple[Path, str]]:
        """Values that must be names of resources in the same stack, each with its path."""
        return ()

    def runs_locally(self, ctx: Context) -> bool:
        """For a type that needs the cloud only with certain properties or links."""
        return self.local

    def replaces(self, ctx: Context) -> Iterable[str]:
        """The properties that force a replacement. It is asked even if `ctx.changed` is empty."""
        return [name for name in ctx.changed if name in self.properties and not self.properties[name].update]

    def needs_update(self, ctx: Context) -> bool:
        return bool(ctx.changed)

    def holds(self, props: Props) -> Iterable[str]:
        """What only one resource can have at a time, such as "keypair NAME".

        A version that is on its way out gives these up before another takes them: through `release` if the type has
        that step and `lends` them, or else by being deleted first.
        """
        return ()

    def lends(self, held: str) -> bool:
        """Whether `release` can give this up."""
        return self.implements("release")

    def implied_edges(self, me: Neighbour, others: Sequence[Neighbour]) -> Iterable[tuple[str, str]]:
        """(later, earlier) pairs of names, for order that templates don't state. One that forms a cycle is dropped."""
        return ()

    def links(self, props: Props) -> Mapping[str, str]:
        """Label -> the reference or id of a resource under the same root. Those found appear in `ctx.links`."""
        return {}

    def prepare(self, ctx: Context) -> None:
        """Put generated secrets in `ctx.data`. They are stored before `create` is first called."""

    def reference(self, ctx: Context) -> Any:
        """What `get_resource` gives."""
        return ctx.id

    def attribute(self, ctx: Context, name: str, path: Sequence[Any]) -> Any:
        if name != "show" and name not in self.attributes:
            raise no_such_attribute(ctx.name, name, self.attributes)
        return select(ctx.attributes.get(name), list(path))

    def attribute_names(self, ctx: Context) -> Iterable[str]:
        """Those in the all-attributes form of `get_attr`, and in the API's view of the resource."""
        return [name for name in self.attributes if name != "show"]

    def check_signal(self, ctx: Context, body: Any) -> None:
        """Raise BadSignal to refuse it. The API calls this before it stores the signal."""

    def on_signal(self, ctx: Context, body: Any) -> Signalled:
        """Note the signal in `ctx.signals`. Steps that are waiting for it are then called again."""
        raise BadSignal(f"Resource {ctx.name} does not support signals")

    def aborted(self, ctx: Context) -> None:
        """The engine gave up on an unfinished action. Publish whatever should now say so."""

    def export(self, ctx: Context) -> dict[str, str]:
        """`resource_data`, as Heat writes it when it abandons a stack."""
        return {}

    def restored(self, props: Props, snapshot: Mapping[str, Any]) -> Props:
        """The properties that bring back what `snapshot` left in `ctx.data["snapshot"]`."""
        return props

    # Steps.

    def create(self, ctx: Context) -> Result:
        """If `ctx.id` is None, make the object and set it. Nothing that can fail follows that in the same call."""
        return Done()

    def find(self, ctx: Context) -> list[str]:
        """The ids of all objects that a lost `create` of this version may have made. Never go by a name alone."""
        return []

    def update(self, ctx: Context) -> Result:
        return Done()

    def delete(self, ctx: Context) -> Result:
        """Already gone is success. `ctx.id` is None if the create left something in `ctx.data` but made no object."""
        return Done()

    def read(self, ctx: Context) -> Mapping[str, Any]:
        """Fresh attributes. Raises NotFound if the object is gone."""
        return {}

    def adopt(self, ctx: Context) -> Result:
        """Take over the object `ctx.id`, from an export (`ctx.given`) or as an external resource."""
        return Done(self.read(ctx))

    def check(self, ctx: Context) -> Result:
        """Fail if the object is missing, in error or stopped."""
        return Done(self.read(ctx))

    def observe(self, ctx: Context) -> Mapping[str, Any]:
        """The actual value of each given property that can drift, in the form of `ctx.props`.

        Leave out what the cloud filled in: an untouched object gives values equal to `ctx.props`. Drift is put right
        by an `update` whose `ctx.old` holds these values.
        """
        return {}

    def revive(self, ctx: Context) -> Result:
        """Start an object that `check` found stopped. A repair tries this before it replaces anything."""
        return Done()

    def suspend(self, ctx: Context) -> Result:
        return Done()

    def resume(self, ctx: Context) -> Result:
        return Done()

    def snapshot(self, ctx: Context) -> Result:
        """Save the object's contents, and describe the copy in `ctx.data["snapshot"]` (a map of strings)."""
        return Done()

    def delete_snapshot(self, ctx: Context) -> Result:
        """Delete the copy that `ctx.given` describes."""
        return Done()

    def release(self, ctx: Context) -> Result:
        """Give up what `ctx.given["holds"]` names, but stay in existence, so that a rollback can `reclaim` it."""
        return Done()

    def reclaim(self, ctx: Context) -> Result:
        return Done()

    def implements(self, step: str) -> bool:
        return getattr(type(self), step) is not getattr(ResourceType, step)


class NestedType(ResourceType):
    """A resource that is a stack. The engine converges, suspends and deletes that stack; `ctx.child` shows it."""

    local = True

    def next_child(self, ctx: Context) -> Child:
        """Called when a create, an update or a resize begins, and again after each child that said `more`.

        In an ADOPT, `ctx.given` is the nested stack's whole export, with its `template` and `resources`.
        """
        raise NotImplementedError

    def resize(self, ctx: Context, command: Resize) -> str | None:
        """Put the new capacity in `ctx.data`, or return why not. `next_child` follows, with the action SCALE."""
        return f"{ctx.name} is not a group that scales"

    def settled(self, ctx: Context) -> None:
        """The last child has converged."""

    def needs_update(self, ctx: Context) -> bool:
        return True  # Files, the environment or a member's health may have changed.

    def reference(self, ctx: Context) -> Any:
        return ctx.child.identity.arn if ctx.child else None


def no_such_attribute(resource: str, name: object, known: Iterable[str]) -> TemplateError:
    message = f"The Referenced Attribute ({resource} {name}) is incorrect."
    return TemplateError(Problem(message, hint=suggest(name, known), kind="InvalidTemplateAttribute"))

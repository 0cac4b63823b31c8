"""The contract of a resource that is a stack. It has no steps: it says what the stack should be, and the engine
converges, suspends and deletes that stack."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from msgspec import field

from chalicelib.resources.context import Context
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.marks import Marks, below, under
from chalicelib.resources.protocols import Local, Referenced, Resize
from chalicelib.resources.schema import Property
from chalicelib.stored import Value
from chalicelib.template.problems import Path


class Child(Value, frozen=True):
    """What a nested stack should be next. Only a preview may leave all three kinds of template out."""

    # The template, as a name in the request's files.
    file: str | None = field(name="file", default=None)
    # The template, as the user wrote it.
    text: str | None = field(name="text", default=None)
    # A template that the type made, whose properties are plain data.
    generated: dict[str, Any] | None = field(name="generated", default=None)
    parameters: dict[str, Any] = field(name="parameters", default={})
    # It replaces the inherited environment.
    environment: dict[str, Any] | None = field(name="environment", default=None)
    region: str = field(name="region", default="")
    # In seconds.
    timeout: float | None = field(name="timeout", default=None)
    # Whether `next_child` is to be called again once this has converged.
    more: bool = field(name="more", default=False)
    # Seconds to wait before that call.
    pause: float = field(name="pause", default=0.0)
    # Members to leave exactly as they are, such as those whose batch has not come.
    untouched: frozenset[str] = field(name="untouched", default=frozenset())
    # In a validation: how many members each resource stands for.
    weight: int = field(name="weight", default=1)
    # The secrets that it is given, which the engine takes from `handed_down`.
    marks: Marks = field(name="marks", default=())


class NestedType(ResourceType, Local, Referenced):
    """`ctx.child` shows the nested stack."""

    update_policy: ClassVar[Mapping[str, Property]] = {}
    # Where a part of its properties ends up: below "parameters", or below "member", in each member's definition.
    # A secret that ends up at the empty path is in the template's own text.
    passes: ClassVar[Mapping[Path, Path]] = {}

    # The built-in type that stands for it where it has an `external_id`.
    external: ClassVar[str | None] = None

    def handed_down(self, ctx: Context) -> Marks:
        marks = below(ctx.declared.marks, "properties")
        return tuple(each for part, place in self.passes.items() for each in under(below(marks, *part), *place))

    @abstractmethod
    def next_child(self, ctx: Context) -> Child:
        """Called when a create, an update or a resize begins, and again after each child that said `more`.

        In an ADOPT, `ctx.step.given` is the nested stack's whole export, with its `template` and `resources`.
        """

    def settled(self, ctx: Context) -> None:
        """The last child has converged."""

    def needs_update(self, ctx: Context) -> bool:
        return True  # Files, the environment or a member's health may have changed.

    def reference(self, ctx: Context) -> Any:
        return ctx.child.identity.arn if ctx.child else None


# In the `ctx.state` of a SCALE that keeps the size: by name, the definitions that a user has given some members.
REDEFINED = "redefined"


class ReadsOutputs(ABC):
    """It stands for another root, whose outputs it has in one live attribute."""

    attribute_name: ClassVar = "outputs"
    # The kind of the project's rows that say who reads a root. Each key begins with that root's id.
    rows: ClassVar = "reader"

    @abstractmethod
    def secrets(self, ctx: Context) -> Marks:
        """Those among the outputs."""


class Resizable(ABC):
    @abstractmethod
    def resize(self, ctx: Context, command: Resize) -> str | None:
        """Put the new capacity in `ctx.data`, or return why not. `next_child` follows, with the action SCALE."""

"""Objects that no stack made: how a type takes one over, and how it lists those that a project has.

Both rest on one question, `survey`: which properties describe this object? An import compares the answer with the
template, and a discovery writes it down.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from chalicelib.resources.context import Context
from chalicelib.resources.protocols import Adoptable

CHOSEN: Any = object()  # In `usual`: whatever its value, the cloud chose it.


class Importable(Adoptable):
    """The control `import_id` takes an object over: `survey` and `observe` compare it, and then `adopt` is called."""

    @abstractmethod
    def survey(self, ctx: Context) -> Mapping[str, Any]:
        """The properties of the object `ctx.id`, as a template would give them, with ids for names. It changes nothing.

        Leave out what the cloud does not show. Raises NotFound, or Failed if the object is not the project's.
        """


@dataclass
class Found:
    """An object that a project has."""

    id: str  # What `import_id` takes.
    properties: dict[str, Any]  # As from `survey`, less what the cloud would choose anyway.
    name: str = ""  # Its name in the cloud.
    tags: tuple[str, ...] = ()
    # The ids of the objects that it is a part of, or joins. A filter that takes all of those takes it too.
    part_of: tuple[str, ...] = ()
    # The ids of other objects that it makes for itself, and that are therefore no resources.
    covers: tuple[str, ...] = ()
    # The ids of other objects that go with it. If a stack owns this one, they are that stack's too.
    takes: tuple[str, ...] = ()
    # By id: the attribute through which a template names something of this object's.
    provides: Mapping[str, str] = field(default_factory=dict)
    stated: tuple[str, ...] = ()  # The properties that mean something although they are empty.
    personal: bool = False  # It is the user's and not the project's, so it is taken only if it is used or asked for.
    left_out: str = ""  # Why it is to be no resource, to follow "because".
    remarks: tuple[str, ...] = ()  # What a copy that is built from the template would lack.


class Discoverable(Importable, ABC):
    """`latent discover` lists the project's objects of this type, unless it inherits from another that is listed."""

    # For an object that is listed under another: the property that has that one's id, and that one's type.
    listed_under: ClassVar[tuple[str, str] | None] = None
    # By property: the value that the cloud gives where a template gives none, or CHOSEN.
    usual: ClassVar[Mapping[str, Any]] = {}

    @abstractmethod
    def discover(self, ctx: Context) -> Iterable[Found]:
        """Those of the project `ctx.stack.project`. `ctx.props` has only the property of `listed_under`."""

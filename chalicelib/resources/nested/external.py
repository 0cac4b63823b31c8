"""An OS::Heat::Stack with an `external_id`: another root of the project, of which only the outputs are read."""

from __future__ import annotations

from typing import Any

from chalicelib import stored
from chalicelib.cloud.errors import NotFound
from chalicelib.resources.context import Context, OtherStack
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.marks import Mark, Marks
from chalicelib.resources.nesting import ReadsOutputs
from chalicelib.resources.protocols import Local, Readable, Referenced
from chalicelib.resources.registry import EXTERNAL_STACK
from chalicelib.resources.schema import Attribute

_MARKS = "_marks"  # Stored beside the attributes, so that both are always from one reading.


class ExternalStack(ResourceType, Local, Readable, ReadsOutputs, Referenced):
    """Another stack of the project, by its id or its name."""

    name = EXTERNAL_STACK
    attributes = {
        "stack_name": Attribute("The stack's name.", fixed=True),
        "outputs": Attribute("The stack's outputs.", "map", live=True),
    }

    def runs_locally(self, ctx: Context) -> bool:
        return False

    def reference(self, ctx: Context) -> Any:
        return (ctx.attributes.get("show") or {}).get("id", ctx.id)

    def secrets(self, ctx: Context) -> Marks:
        return tuple(stored.from_json(each, Mark) for each in ctx.attributes.get(_MARKS) or ())

    def adopt(self, ctx: Context) -> Result:
        other = self._other(ctx)
        return Pending(2) if other.busy else Done(self._described(ctx, other))

    def read(self, ctx: Context) -> dict[str, Any]:
        """Halfway through an operation, an output may be null, or name an object that a rollback will delete."""
        other = self._other(ctx)
        return dict(ctx.attributes) if other.busy and ctx.attributes else self._described(ctx, other)

    def _other(self, ctx: Context) -> OtherStack:
        if (row := ctx.records.get(OtherStack.KIND, str(ctx.id))) is None:
            raise NotFound(f"The Stack ({ctx.id}) could not be found among this project's root stacks.", 404)
        if (other := OtherStack(**row)).id == ctx.host.grant.root:
            raise Failed("A stack cannot read its own outputs.")
        return other

    def _described(self, ctx: Context, other: OtherStack) -> dict[str, Any]:
        if (before := ctx.data.get("read")) != other.id:  # A name may have passed to a new stack.
            grant, ctx.data["read"] = ctx.host.grant, other.id
            if before:
                ctx.publish(self.rows, f"{before}#{grant.version}", None)
            ctx.publish(self.rows, f"{other.id}#{grant.version}", {"root": grant.root, "version": grant.version})
        return {
            "show": {"id": other.id, "stack_name": other.name},
            "stack_name": other.name,
            "outputs": dict(other.outputs),
            _MARKS: [{"path": list(each.path), "hidden": each.hidden} for each in other.marks],
        }

"""A relation between Neutron's objects, which has no id of its own and nowhere to carry a marker."""

from __future__ import annotations

from typing import Any, ClassVar

from chalicelib.cloud.errors import NotFound
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.importing import Importable
from chalicelib.resources.protocols import Findable, Lending, Readable


class Attachment(ResourceType, Findable, Importable, Lending, Readable):
    service = "network"
    repeatable: ClassVar[bool] = True  # Making it again is harmless. Otherwise one that was there is someone else's.

    def key(self, ctx: Context) -> str:
        raise NotImplementedError

    def label(self, ctx: Context) -> str:
        raise NotImplementedError

    def present(self, ctx: Context) -> bool:
        """May raise NotFound."""
        raise NotImplementedError

    def attach(self, ctx: Context) -> None:
        raise NotImplementedError

    def detach(self, ctx: Context) -> None:
        """May raise NotFound."""
        raise NotImplementedError

    def create(self, ctx: Context) -> Result:
        if ctx.id is None:
            if not self.repeatable and not ctx.data.get("absent"):
                if self.present(ctx):
                    raise Failed(f"{self.label(ctx)} already exists, and this resource did not make it.", "Conflict")
                ctx.data["absent"] = True
                return Pending(0)
            self.attach(ctx)
            ctx.id = self.key(ctx)
        return Done()

    def find(self, ctx: Context) -> list[str]:
        if ctx.id or not (self.repeatable or ctx.data.get("absent")):
            return []
        try:
            return [self.key(ctx)] if self.present(ctx) else []
        except NotFound:
            return []

    def delete(self, ctx: Context) -> Result:
        try:
            # If it now leads elsewhere, someone else set that.
            if ctx.id and self.present(ctx):
                self.detach(ctx)
        except NotFound:
            pass
        return Done()

    def update(self, ctx: Context) -> Result:
        if not self.present(ctx):  # It has stepped aside.
            self.attach(ctx)
        return Done()

    def release(self, ctx: Context) -> Result:
        return self.delete(ctx)

    def import_id(self, ctx: Context) -> str:
        return self.key(ctx)

    def survey(self, ctx: Context) -> dict[str, Any]:
        """The relation is its properties, so they can only be right or name another."""
        if ctx.id != self.import_id(ctx):
            raise Failed(f"{self.label(ctx)} has the id {self.import_id(ctx)}. Give that as its import_id.")
        self.read(ctx)
        return dict(ctx.props)

    def read(self, ctx: Context) -> dict[str, Any]:
        if not self.present(ctx):
            raise NotFound(f"{self.label(ctx)} no longer exists.", 404)
        return {}

"""Objects that take one request at a time, and show its effect only later: shares, databases, clusters, containers.

Each step compares the object with what is wanted, and asks for the first thing that differs. So it needs no memory of
where it was, and an update that failed half way is carried on, or undone, by the same code.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import ClassVar

from chalicelib.cloud.errors import NotFound
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, Result
from chalicelib.resources.markers import Body
from chalicelib.resources.phases import asked, once
from chalicelib.resources.rest import FollowUp, RestType

# What is to be done, in words that follow "to", and the call that asks for it.
Change = tuple[str, FollowUp]

_FIELDS = "change its fields"
# How long an object may be at rest without showing what the service has accepted, in seconds.
PATIENCE = 180


class GradualType(RestType):
    deletes_when_busy: ClassVar[bool] = False

    def outstanding(self, ctx: Context, found: Body, names: Collection[str]) -> Iterator[Change]:
        """What the object still lacks of the properties `names`. Each is asked for once, and then waited for."""
        yield from ()

    def is_settling(self, ctx: Context, found: Body) -> bool:
        return self.is_busy(found)

    def before_removal(self, ctx: Context, found: Body) -> Iterator[Change]:
        yield from ()

    def create(self, ctx: Context) -> Result:
        unmade = ctx.id is None
        result = super().create(ctx)
        return Pending(0) if unmade and isinstance(result, Done) else result

    def complete(self, ctx: Context, found: Body, displaced: Body) -> Result:
        self.require_sound(found)
        return self._converge(ctx, found, displaced, ctx.props)

    def update(self, ctx: Context) -> Result:
        found = self.fetch(ctx)
        return self._converge(ctx, found, self.update_body(ctx, found), ctx.changed)

    def delete(self, ctx: Context) -> Result:
        if ctx.id is None:
            return Done()
        try:
            found = self.fetch(ctx)
        except NotFound:
            return Done()
        if self.status(found) in self.gone:
            return Done()
        if self.is_busy(found) and (asked(ctx, "delete it") or not self.deletes_when_busy):
            ctx.state.pop("active", None)
            ctx.state["began"] = asked(ctx, "delete it")
            return Pending(self.poll)
        if ctx.state.get("began"):  # Until then, an error may be the one that it had before the request.
            self.require_sound(found)
        return self._ask(ctx, next(self.before_removal(ctx, found), ("delete it", lambda: self.remove(ctx))))

    def _converge(self, ctx: Context, found: Body, body: Body, names: Collection[str]) -> Result:
        if self.is_settling(ctx, found):
            ctx.state.pop("active", None)
            return Pending(self.poll)
        if body and once(ctx, _FIELDS, lambda: self.change(ctx, body)):
            return Pending(0)
        change = next(self.outstanding(ctx, found, names), None)
        if change is None or asked(ctx, change[0]):  # A new request may be what mends it.
            self.require_sound(found)
        return self._ask(ctx, change) if change else Done(self.read(ctx))

    def _ask(self, ctx: Context, change: Change) -> Result:
        if once(ctx, *change):
            ctx.state["active"] = ctx.now
        elif ctx.now > ctx.state.setdefault("active", ctx.now) + PATIENCE:
            raise Failed(f"The cloud accepted the request to {change[0]}, and did not carry it out", "ResourceInError")
        return Pending(self.poll)

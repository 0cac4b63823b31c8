"""A load balancer takes one change at a time, to itself or to any of its parts. The others queue here."""

from __future__ import annotations

import random
import re
import threading
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import Conflict, NotFound
from chalicelib.resources.claims import Claim, Holder, Kind, Reliant, claim
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, Result, Retry
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body, InTags
from chalicelib.resources.rest import Listed, RestType
from chalicelib.resources.schema import string

PROTOCOLS = ("TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP")
DESCRIPTION = string("Free text about it.", default="", update=True)

_BUSY = re.compile(r"is immutable|Invalid state PENDING_")


class _NotMyTurn(Exception):
    pass


class _InError(Failed):
    def __init__(self, balancer: str) -> None:
        remedy = "Have an admin fail it over, or delete it, which takes its parts too."
        super().__init__(f"Load balancer {balancer} is in ERROR and takes no changes. {remedy}", "ResourceInError")
        self.balancer = balancer


class OctaviaType(RestType, Reliant):
    service, api = "load-balancer", "load_balancer"
    marker = InTags()
    status_field = "provisioning_status"
    deletes_later = True
    parents: ClassVar[tuple[str, ...]] = ()  # The properties that can lead to the load balancer.

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        names = (*self.parents, "vip_subnet", "subnet", "redirect_pool")
        return [each for name in names for each in claim(Kind.OBJECT, own.props[name])]

    def create(self, ctx: Context) -> Result:
        return self._in_turn(ctx, super().create)

    def update(self, ctx: Context) -> Result:
        return self._in_turn(ctx, super().update)

    def delete(self, ctx: Context) -> Result:
        """A load balancer in ERROR can only be deleted whole. If it is about to be, that takes this part too."""
        if ctx.step.given.get("going"):
            return Done()
        try:
            return self._in_turn(ctx, super().delete)
        except _InError as error:
            raise Retry(str(error), error.kind, blockers=[error.balancer]) from None

    def post(self, ctx: Context, body: Body) -> Body:
        self._take_turn(ctx)
        return super().post(ctx, body)

    def change(self, ctx: Context, body: Body) -> Body:
        self._take_turn(ctx)
        return super().change(ctx, body)

    def remove(self, ctx: Context) -> bool:
        self._take_turn(ctx)
        return super().remove(ctx)

    def create_body(self, ctx: Context) -> Body:
        body = super().create_body(ctx)
        if project := body.pop("tenant_id", None):
            body["project_id"] = project
        return body

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        """Octavia is told of a parent by its id, and shows it in a list."""
        shown = {name: [each["id"] for each in found.get(f"{name}s") or ()] for name in self.parents}
        parents = {name: ctx.props[name] if ctx.props[name] in ids else ids[0] for name, ids in shown.items() if ids}
        return super().properties_of(ctx, found) | parents

    def fault(self, found: Body) -> str:
        return "a failure in the load balancer's provider, which Octavia explains only in its own log"

    def _take_turn(self, ctx: Context) -> None:
        """Of the siblings in one batch only the first asks, because Octavia would refuse the rest."""
        if parent := self._parent(ctx):
            turn = ctx.cloud.once(f"octavia turn {parent[1]}", threading.Lock)
            if not turn.acquire(blocking=False):
                raise _NotMyTurn

    def _in_turn(self, ctx: Context, step: Callable[[Context], Result]) -> Result:
        try:
            return step(ctx)
        except _NotMyTurn:
            pass
        except Conflict as error:
            if not _BUSY.search(str(error)):
                raise
            self._require_movable(ctx)
        return Pending(random.uniform(0.5, 2.0))  # Spread out, so that someone asks soon after each change ends.

    def _require_movable(self, ctx: Context) -> None:
        """A load balancer in ERROR refuses changes in the same words as a busy one, but for ever."""
        try:
            balancer = self._balancer(ctx)
        except NotFound:  # The next try meets this too, and knows what it means.
            return
        if balancer["provisioning_status"] == "ERROR":
            raise _InError(balancer["id"])

    def _parent(self, ctx: Context) -> tuple[str, str] | None:
        return next(((name, ctx.props[name]) for name in self.parents if ctx.props[name]), None)

    def _balancer(self, ctx: Context) -> Body:
        kind, id = self._parent(ctx) or ("loadbalancer", ctx.id)
        while True:
            path = "l7policies" if kind == "l7policy" else f"{kind}s"
            found: Body = ctx.cloud.get(self.api, f"/lbaas/{path}/{segment(id)}")[kind]
            if kind == "loadbalancer":
                return found
            if kind == "l7policy":
                kind, id = "listener", found["listener_id"]
            else:
                kind, id = "loadbalancer", found["loadbalancers"][0]["id"]


class ListedPart(OctaviaType, Listed):
    def as_found(self, ctx: Context, found: Body) -> Found:
        described = super().as_found(ctx, found)
        described.part_of = tuple(filter(None, map(described.properties.get, self.parents)))
        return described

"""Static routes of a router. Several resources can each own some of one router's routes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, Reliant, claim
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.importing import Discoverable, Found
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron import order
from chalicelib.resources.neutron.base import ROUTE, known, send_routes
from chalicelib.resources.owners import is_owned, is_owned_elsewhere
from chalicelib.resources.protocols import Addition, Lending, Neighbour, Neighbours, Observable, Ordered, Readable
from chalicelib.resources.schema import Props, list_of, string


def _listed(routes: list[Body]) -> str:
    return ", ".join(f"{route['destination']} via {route['nexthop']}" for route in routes)


def _claim(router: Any, route: Body, part: str = "") -> list[Claim]:
    return claim(Kind.ROUTE, router, _listed([route]), part=part)


def _given_up(ctx: Context) -> list[Body]:
    """A path that the resource relied on has the route that needs it as its value."""
    return [_route(each.name or each.value) for each in ctx.step.claims]


def _route(text: str) -> Body:
    return dict(zip(("destination", "nexthop"), text.split(" via "), strict=True))


class ExtraRouteSet(ResourceType, Claiming, Discoverable, Lending, Observable, Ordered, Readable, Reliant):
    """Some static routes of a router."""

    name = "OS::Neutron::ExtraRouteSet"
    service, extension = "network", "extraroute-atomic"
    properties = {
        "router": string("The router.", required=True, lookup="neutron.router"),
        "routes": list_of("The routes to add to it.", item=ROUTE, default=[], update=True),
    }
    part = "routes"
    listed_under = ("router", "OS::Neutron::Router")

    def router(self, props: Props) -> Any:
        return props["router"]

    def routes(self, props: Props) -> Any:
        return props["routes"]

    def key(self, props: Props) -> str:
        return str(props["router"])

    def claims(self, own: Holder) -> Iterable[Claim]:
        return [each for route in self._known(own.props) for each in _claim(self.router(own.props), route, self.part)]

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        router = self.router(own.props)
        for route in self._known(own.props):
            # The range of a subnet that is not the root's is not known, so any of the router's may be the one.
            interfaces = [
                holder for holder, _ in own.holders(claim(Kind.REACH, router, route["nexthop"]))
            ] or own.built_on()
            for path in (each for holder in interfaces for each in holder.claims()):
                if (path.kind, path.value) == (Kind.PATH, router):
                    yield Claim(Kind.PATH, path.scope, "", _listed([route]), self.part)

    def release(self, ctx: Context) -> Result:
        self._send(ctx, "remove", _given_up(ctx))
        return Done()

    def implied_edges(self, me: Neighbour, others: Neighbours) -> order.Edges:
        return order.after_path(me, others)

    def create(self, ctx: Context) -> Result:
        result = self.update(ctx)
        if isinstance(result, Done):
            ctx.id = self.key(ctx.props)
        return result

    def update(self, ctx: Context) -> Result:
        """A route is noted as ours before it is added, and only if the router lacks it."""
        wanted, ours = send_routes(self.routes(ctx.props)), self._ours(ctx)
        if new := [route for route in wanted if route not in ours]:
            existing = self._existing(ctx)
            if taken := [route for route in new if route in existing and not self._shares(ctx, route)]:
                raise Failed(f"The router already has a route that this resource did not add: {_listed(taken)}.")
            ctx.data["routes"] = ours + new
            return Pending(0)
        self._send(ctx, "add", wanted)
        self._send(ctx, "remove", [route for route in ours if route not in wanted and not self._shares(ctx, route)])
        ctx.data["routes"] = wanted
        return Done()

    def delete(self, ctx: Context) -> Result:
        with contextlib.suppress(NotFound):
            self._send(
                ctx, "remove", [*(each for each in self._ours(ctx) if not self._shares(ctx, each)), *_given_up(ctx)]
            )
        return Done()

    def adopt(self, ctx: Context) -> Result:
        ctx.data["routes"] = send_routes(self.routes(ctx.props))
        return Done(self.read(ctx))

    def survey(self, ctx: Context) -> dict[str, Any]:
        if ctx.id != self.key(ctx.props):
            raise Failed(f"These routes have the id {self.key(ctx.props)}. Give that as their import_id.")
        self._existing(ctx)
        return dict(ctx.props)  # Any route that is missing is drift, which an update mends.

    def discover(self, ctx: Context) -> list[Found]:
        router = ctx.props["router"]
        free = [
            route
            for route in self._existing(ctx)
            if not is_owned(ctx, ExtraRoute.name, ExtraRoute().key(Props(route, router_id=router)))
        ]
        return [Found(router, {"router": router, "routes": free}, part_of=(router,))] if free else []

    def read(self, ctx: Context) -> dict[str, Any]:
        self._existing(ctx)
        return {}

    def check(self, ctx: Context) -> Result:
        existing = self._existing(ctx)
        if missing := [route for route in send_routes(self.routes(ctx.props)) if route not in existing]:
            raise NotFound(f"The router has lost a route: {_listed(missing)}.", 404)
        return Done()

    def observe(self, ctx: Context) -> dict[str, Any]:
        existing = self._existing(ctx)
        return {"routes": [route for route in self.routes(ctx.props) if send_routes([route])[0] in existing]}

    def _known(self, props: Props) -> list[Body]:
        routes = self.routes(props)
        return send_routes([each for each in routes if known(each)]) if isinstance(routes, list) else []

    def _shares(self, ctx: Context, route: Body) -> bool:
        return ctx.step.shares(_claim(self.router(ctx.props), route))

    def _ours(self, ctx: Context) -> list[Body]:
        return list(ctx.data.get("routes", ()))

    def _existing(self, ctx: Context) -> list[Body]:
        return send_routes(ctx.cloud.get("network", f"/routers/{segment(self.router(ctx.props))}")["router"]["routes"])

    def _send(self, ctx: Context, verb: str, routes: list[Body]) -> None:
        if distinct := list({_listed([route]): route for route in routes}.values()):
            path = f"/routers/{segment(self.router(ctx.props))}/{verb}_extraroutes"
            ctx.cloud.put("network", path, {"router": {"routes": distinct}})


class ExtraRoute(ExtraRouteSet):
    """One static route of a router."""

    name = "OS::Neutron::ExtraRoute"
    properties = {
        "router_id": string("The router.", required=True, lookup="neutron.router"),
        "destination": string("The prefix to reach.", required=True),
        "nexthop": string("The address to send it to.", required=True),
    }
    part = ""

    def router(self, props: Props) -> Any:
        return props["router_id"]

    def routes(self, props: Props) -> Any:
        return [{"destination": props["destination"], "nexthop": props["nexthop"]}]

    def key(self, props: Props) -> str:
        return f"{props['router_id']}:{props['destination']}:{props['nexthop']}"

    def observe(self, ctx: Context) -> dict[str, Any]:
        self.check(ctx)  # It is there or it is gone.
        return {}


def additions(ctx: Context, router: Body) -> Iterator[Addition]:
    """The routes of a router that no other root accounts for. Which of them a set of another root has is not known."""
    routes = send_routes(router.get("routes") or [])
    if routes and not is_owned_elsewhere(ctx, ExtraRouteSet.name, router["id"]):
        for route in routes:
            if not is_owned_elsewhere(ctx, ExtraRoute.name, ExtraRoute().key(Props(route, router_id=router["id"]))):
                yield Addition(f"route {_listed([route])}", tuple(_claim(router["id"], route)), _listed([route]))


def remove(ctx: Context, router: str, key: str) -> None:
    """`key` is an addition's."""
    ctx.cloud.put("network", f"/routers/{segment(router)}/remove_extraroutes", {"router": {"routes": [_route(key)]}})

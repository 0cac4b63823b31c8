"""Routers, and what joins them to networks."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import Conflict
from chalicelib.resources import addressing
from chalicelib.resources.claims import Claim, Claiming, Consuming, Holder, Kind, Reliant, claim, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.importing import CHOSEN, Discoverable, Found
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron import agents, order, routes
from chalicelib.resources.neutron.attachment import Attachment
from chalicelib.resources.neutron.base import (
    ADMIN_STATE,
    NAME,
    OWNER,
    STATUS,
    TAGS,
    TENANT,
    VALUE_SPECS,
    Complaints,
    NeutronType,
    at_gateway,
    blaming,
    exclusive,
    filled,
    known,
    one_of,
    port_label,
    ports,
    read_addresses,
    send_addresses,
)
from chalicelib.resources.neutron.port import Port
from chalicelib.resources.neutron.subnet import Subnet, gateway_of
from chalicelib.resources.protocols import Addition, Extensible, Lending, Neighbour, Neighbours, Ordered, Unlisted
from chalicelib.resources.rest import OWN, Field, FollowUp, Listed
from chalicelib.resources.schema import Attribute, Props, boolean, legacy, list_of, map_of, string
from chalicelib.template.unknown import UNKNOWN

GATEWAY_ADDRESS = map_of(
    keys={
        "ip_address": string("The address to take.", constraint="ip_addr"),
        "subnet": string("The subnet to take an address from.", lookup="neutron.subnet"),
    }
)
GATEWAY = {
    "network": string("The external network.", required=True, lookup="neutron.network", update=True),
    "enable_snat": boolean("Whether it translates outgoing addresses. For administrators.", update=True),
    "external_fixed_ips": list_of("Its addresses there. For administrators.", item=GATEWAY_ADDRESS, update=True),
}


def _send_gateway(given: Body) -> Body:
    addresses = send_addresses(given.get("external_fixed_ips") or []) or None
    return filled(
        {"network_id": given["network"], "enable_snat": given.get("enable_snat"), "external_fixed_ips": addresses}
    )


def _read_gateway(found: Body) -> Body:
    addresses = read_addresses(found.get("external_fixed_ips") or [])
    return {
        "network": found.get("network_id"),
        "enable_snat": found.get("enable_snat"),
        "external_fixed_ips": addresses,
    }


def _tied_to(ctx: Context, router: str) -> Iterator[Body]:
    """The floating IPs that go through the router."""
    listed = ctx.cloud.list("network", "/floatingips", "floatingips", {"router_id": router})
    return (each for each in listed if each.get("router_id") == router)


def _floating_ips(ctx: Context, router: str) -> Iterator[str]:
    for each in _tied_to(ctx, router):
        yield f"floating IP {each['floating_ip_address']} ({each['id']}, to {each.get('fixed_ip_address')})"


@contextlib.contextmanager
def _freeing_floating_ips(ctx: Context, router: str) -> Iterator[None]:
    """If a floating IP's last two port forwardings are deleted at once, Neutron leaves it tied to the router.

    It then refuses to remove the gateway. This unties such addresses, so that the next try succeeds.
    """
    try:
        yield
    except Conflict as error:
        if error.kind != "RouterExternalGatewayInUseByFloatingIp":
            raise
        for each in _tied_to(ctx, router):
            if not each["port_id"] and each.get("port_forwardings") == []:
                ctx.cloud.put("network", f"/floatingips/{segment(each['id'])}", {"floatingip": {"port_id": None}})
        raise


def _own_ports(ctx: Context, router: str) -> list[Body]:
    listed = ports(ctx, device_id=router)
    return [each for each in listed if each["device_id"] == router and "interface" in each["device_owner"]]


def _subnet(own: Holder, subnet: Any) -> Holder | None:
    return _unmade(own, Subnet.name) if subnet is UNKNOWN else own.other(subnet)


def _unmade(own: Holder, builtin: str) -> Holder | None:
    """In a preview, an object that is yet to be made has no id. It is known only if nothing else could be meant."""
    found = [each for each in own.built_on() if each.type == builtin] or [
        each for each in own.reachable() if each.type == builtin and not each.attributes
    ]
    return found[0] if len(found) == 1 else None


def _reach(router: Any, subnet: Holder, part: str) -> list[Claim]:
    return claim(Kind.REACH, router, subnet.props["cidr"] or subnet.attributes.get("cidr"), part=part)


def _subnets_of_unmade_port(own: Holder) -> list[Holder]:
    """In a preview, for an interface whose port is yet to be made, and so has no addresses to read."""
    if (port := _unmade(own, Port.name) if own.props["port"] is UNKNOWN else None) is None:
        return []
    asked = port.props["fixed_ips"] if isinstance(port.props["fixed_ips"], list) else []
    subnets = [each.get("subnet") or UNKNOWN for each in asked if isinstance(each, dict)] or [UNKNOWN]
    return [found for each in subnets if (found := _subnet(port, each))]


class Router(NeutronType, Claiming, Extensible, Lending, Listed, Ordered):
    """A router between subnets, and optionally to an external network."""

    name = "OS::Neutron::Router"
    path, envelope, status_field = "/routers", "router", "status"
    extension = "router"
    properties = {
        "name": NAME,
        "external_gateway_info": map_of("Its way out.", keys=GATEWAY, update=True),
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE,
        "l3_agent_ids": list_of("The L3 agents that run it. For administrators.", item=string(), update=True),
        "l3_agent_id": string("An older form of `l3_agent_ids`, for one agent.", update=True),
        "distributed": boolean("Whether it runs on every compute host. For administrators."),
        "ha": boolean("Whether it has standby copies. For administrators."),
        "availability_zone_hints": list_of("The zones to place it in. Neutron cannot move it.", immutable=True),
        "tags": TAGS,
        "tenant_id": TENANT,
    }
    attributes = {
        "status": STATUS,
        "external_gateway_info": Attribute("Its way out, with its addresses there.", "map", live=True),
        "name": Attribute("Its name."),
        "admin_state_up": Attribute("Whether it is in service."),
        "tenant_id": OWNER,
    }
    fields = {
        "external_gateway_info": Field(send=_send_gateway, read=_read_gateway),
        "l3_agent_ids": OWN,
        "l3_agent_id": OWN,
    }
    usual = {"distributed": CHOSEN, "ha": CHOSEN}

    def rules(self, props: Props) -> Complaints:
        yield from exclusive(props, "distributed", "l3_agent_id", "l3_agent_ids")
        yield from exclusive(props, "distributed", "ha")
        if not props["ha"] and isinstance(props["l3_agent_ids"], list) and len(props["l3_agent_ids"]) > 1:
            yield ("l3_agent_ids",), "Several L3 agents need `ha: true`."

    def implied_edges(self, me: Neighbour, others: Neighbours) -> order.Edges:
        if "external_gateway_info" in me.uses:
            yield from order.after_subnets(me, others, "external_gateway_info")

    def claims(self, own: Holder) -> Iterable[Claim]:
        given = own.props["external_gateway_info"]
        network = given.get("network") if isinstance(given, dict) else given
        return claim(Kind.GATEWAY, own.id, "", network, "external_gateway_info") if network else []

    def update_body(self, ctx: Context, found: Body) -> Body:
        body = super().update_body(ctx, found)
        if not ctx.props["external_gateway_info"] and ctx.step.shares(claim(Kind.GATEWAY, ctx.id)):
            body.pop("external_gateway_info", None)
        return body

    def change(self, ctx: Context, body: Body) -> Body:
        with _freeing_floating_ips(ctx, str(ctx.id)):
            return super().change(ctx, body)

    def remove(self, ctx: Context) -> bool:
        with _freeing_floating_ips(ctx, str(ctx.id)):
            return super().remove(ctx)

    def release(self, ctx: Context) -> Result:
        self.change(ctx, {"external_gateway_info": {}})
        return Done()

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        calls = super().follow_ups(ctx, found, names)
        if any(name in names and (ctx.props[name] or ctx.old[name]) for name in ("l3_agent_id", "l3_agent_ids")):
            wanted = [each for each in ctx.props["l3_agent_ids"] or [ctx.props["l3_agent_id"]] if each]
            calls.append(lambda: agents.schedule(ctx, "l3", "router", wanted))
        return calls

    def additions(self, ctx: Context) -> Iterable[Addition]:
        if "routes" in (ctx.props["value_specs"] or {}):  # Then any other shows as a change of that property.
            return []
        return routes.additions(ctx, self.fetch(ctx))

    def remove_addition(self, ctx: Context, key: str) -> bool:
        routes.remove(ctx, str(ctx.id), key)
        return True

    def as_found(self, ctx: Context, found: Body) -> Found:
        described = super().as_found(ctx, found)
        if way_out := described.properties.get("external_gateway_info"):  # The rest is for administrators to give.
            snat = {"enable_snat": False} if way_out["enable_snat"] is False else {}
            described.properties["external_gateway_info"] = {"network": way_out["network"], **snat}
        return described

    def blockers(self, ctx: Context) -> Iterator[str]:
        yield from map(port_label, _own_ports(ctx, str(ctx.id)))
        yield from _floating_ips(ctx, str(ctx.id))


class RouterInterface(Attachment, Claiming, Consuming, Discoverable, Reliant):
    """Joins a router to a subnet. Given a port, Neutron deletes that port along with the interface."""

    name = "OS::Neutron::RouterInterface"
    extension, repeatable = "router", False
    listed_under = ("router", Router.name)
    properties = {
        "router": string("The router.", required=True, lookup="neutron.router"),
        "router_id": legacy("router"),
        "subnet": string("The subnet whose gateway address the router takes.", lookup="neutron.subnet"),
        "subnet_id": legacy("subnet"),
        "port": string("The port that the router takes, instead of a subnet.", lookup="neutron.port"),
        "port_id": legacy("port"),
    }

    def validate(self, props: Props) -> Complaints:
        yield from exclusive(props, "subnet", "port")
        yield from one_of(props, "subnet", "port")

    def claims(self, own: Holder) -> Iterable[Claim]:
        router, port = own.props["router"], own.other(own.props["port"])
        part = "port" if own.props["port"] else ""  # It cannot lend a port, which Neutron deletes with it.
        yield from claim(Kind.PORT, own.props["port"], "", router, part)
        subnets = [each["subnet_id"] for each in addressing.of_port(port)] if port else [own.props["subnet"]]
        for each in subnets:
            yield from claim(Kind.PATH, each, "", router, part)
            if subnet := _subnet(own, each):
                yield from _reach(router, subnet, part)
                yield from claim(Kind.ADDRESS, subnet.props["network"], None if part else gateway_of(subnet))
        for subnet in _subnets_of_unmade_port(own):
            yield from _reach(router, subnet, part)
        yield from named("router interface on subnet", own.props["subnet"])

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        if port := own.other(own.props["port"]):
            held = (each for each in port.claims() if each.kind is Kind.ADDRESS)
            yield from (Claim(each.kind, each.scope, each.name, part="port") for each in held)
            for each in addressing.of_port(port):
                if (subnet := _subnet(own, each["subnet_id"])) and gateway_of(subnet) == each["ip_address"]:
                    yield from claim(Kind.GATEWAY_ADDRESS, each["subnet_id"], part="port")
        else:
            yield from (*claim(Kind.OBJECT, own.props["subnet"]), *claim(Kind.GATEWAY_ADDRESS, own.props["subnet"]))

    def lends(self, claim: Claim) -> bool:
        return not claim.part

    def consumes(self, props: Props) -> Iterable[str]:
        return [props["port"]] if known(props["port"]) else []

    def key(self, ctx: Context) -> str:
        [(field, value)] = self._end(ctx).items()
        return f"{ctx.props['router']}:{field}={value}"

    def label(self, ctx: Context) -> str:
        return f"The interface of router {ctx.props['router']} on {ctx.props['subnet'] or ctx.props['port']}"

    def present(self, ctx: Context) -> bool:
        listed = _own_ports(ctx, ctx.props["router"])
        if subnet := ctx.props["subnet"]:
            return any(each["subnet_id"] == subnet for port in listed for each in port["fixed_ips"])
        return any(port["id"] == ctx.props["port"] for port in listed)

    def attach(self, ctx: Context) -> None:
        ctx.cloud.put("network", f"/routers/{segment(ctx.props['router'])}/add_router_interface", self._end(ctx))

    def detach(self, ctx: Context) -> None:
        try:
            ctx.cloud.put("network", f"/routers/{segment(ctx.props['router'])}/remove_router_interface", self._end(ctx))
        except Conflict as error:
            if "FloatingIP" not in error.kind:
                raise
            raise blaming(error, _floating_ips(ctx, ctx.props["router"])) from None

    def discover(self, ctx: Context) -> Iterator[Found]:
        router = ctx.props["router"]
        for port in _own_ports(ctx, router):
            subnets = [each["subnet_id"] for each in port["fixed_ips"]]
            ends = [("subnet", each) for each in subnets] if at_gateway(ctx, port) else [("port", port["id"])]
            for name, end in ends:
                yield Found(f"{router}:{name}_id={end}", {"router": router, name: end}, part_of=(router, end))

    def _end(self, ctx: Context) -> Body:
        return {"subnet_id": ctx.props["subnet"]} if ctx.props["subnet"] else {"port_id": ctx.props["port"]}


class RouterGateway(Attachment, Claiming, Ordered, Unlisted):
    """Joins a router to an external network. Prefer the router's own `external_gateway_info`."""

    name = "OS::Neutron::RouterGateway"
    extension, hidden = "router", True
    properties = {
        "router_id": string("The router.", required=True, lookup="neutron.router"),
        "network": string("The external network.", required=True, lookup="neutron.network"),
        "network_id": legacy("network"),
    }

    def claims(self, own: Holder) -> Iterable[Claim]:
        return claim(Kind.GATEWAY, own.props["router_id"], "", own.props["network"])

    def implied_edges(self, me: Neighbour, others: Neighbours) -> order.Edges:
        return order.after_subnets(me, others, "network", "network_id")

    def key(self, ctx: Context) -> str:
        return f"{ctx.props['router_id']}:{ctx.props['network']}"

    def label(self, ctx: Context) -> str:
        return f"The gateway of router {ctx.props['router_id']} on {ctx.props['network']}"

    def present(self, ctx: Context) -> bool:
        gateway = ctx.cloud.get("network", self._router(ctx))["router"].get("external_gateway_info") or {}
        return bool(gateway.get("network_id") == ctx.props["network"])

    def attach(self, ctx: Context) -> None:
        self._set(ctx, {"network_id": ctx.props["network"]})

    def detach(self, ctx: Context) -> None:
        try:
            self._set(ctx, {})
        except Conflict as error:
            raise blaming(error, _floating_ips(ctx, ctx.props["router_id"])) from None

    def _set(self, ctx: Context, gateway: Body) -> None:
        with _freeing_floating_ips(ctx, ctx.props["router_id"]):
            ctx.cloud.put("network", self._router(ctx), {"router": {"external_gateway_info": gateway}})

    def _router(self, ctx: Context) -> str:
        return f"/routers/{segment(ctx.props['router_id'])}"

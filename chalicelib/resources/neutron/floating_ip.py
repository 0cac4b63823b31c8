"""Floating IPs, and the two ways of pointing one at a port."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import CloudError, NotFound
from chalicelib.resources import addressing
from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, Reliant, claim, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Result, Retry
from chalicelib.resources.importing import CHOSEN, Found
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.neutron import order
from chalicelib.resources.neutron.attachment import Attachment
from chalicelib.resources.neutron.base import OWNER, Complaints, NeutronType, known
from chalicelib.resources.protocols import HoldsData, Lending, Neighbour, Neighbours, Observable, Ordered
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import Attribute, Props, integer, legacy, map_of, string

FIXED_ADDRESS = string("Which of the port's addresses it leads to.", constraint="ip_addr", update=True)


@contextlib.contextmanager
def awaiting_router() -> Iterator[None]:
    """The router interface may be on its way, made by another stack."""
    try:
        yield
    except CloudError as error:
        if "is not reachable from subnet" in str(error):
            hint = "The port's subnet needs an interface on a router whose gateway is that network."
            raise Retry(f"{error} {hint}", error.kind) from None
        raise


def _target(props: Props) -> Body:
    """Neutron needs the two together."""
    if props["port_id"] and props["fixed_ip_address"]:
        return {"port_id": props["port_id"], "fixed_ip_address": props["fixed_ip_address"]}
    return {"port_id": props["port_id"] or None}


class FloatingIP(NeutronType, Claiming, HoldsData, Lending, Listed, Ordered, Reliant):
    """An address on an external network that can lead to a port."""

    name = "OS::Neutron::FloatingIP"
    extension = "router"
    path, envelope, status_field = "/floatingips", "floatingip", "status"
    expendable = True  # Its data is the address.
    properties = {
        "floating_network": string("The external network to take it from.", required=True, lookup="neutron.network"),
        "floating_network_id": legacy("floating_network"),
        "floating_subnet": string("The subnet to take it from.", lookup="neutron.subnet"),
        "value_specs": map_of("Further fields for Neutron's request, under Neutron's names.", default={}),
        "port_id": string("The port that it leads to.", lookup="neutron.port", update=True),
        "fixed_ip_address": FIXED_ADDRESS,
        "floating_ip_address": string("The address to take. For administrators.", constraint="ip_addr"),
        "dns_name": string("Its DNS name. Neutron cannot change it.", constraint="rel_dns_name", immutable=True),
        "dns_domain": string("Its DNS domain. Neutron cannot change it.", constraint="dns_domain", immutable=True),
    }
    attributes = {
        "router_id": Attribute("The id of the router that carries it.", live=True),
        "tenant_id": OWNER,
        "floating_network_id": Attribute("The id of its network.", fixed=True),
        "fixed_ip_address": Attribute("The address that it leads to.", live=True),
        "floating_ip_address": Attribute("The address itself.", fixed=True),
        "port_id": Attribute("The id of the port that it leads to.", live=True),
    }
    fields = {"floating_network": Field("floating_network_id"), "floating_subnet": Field("subnet_id", observed=False)}
    usual = {"floating_ip_address": CHOSEN, "fixed_ip_address": CHOSEN}

    def rules(self, props: Props) -> Complaints:
        if known(props["fixed_ip_address"]) and props["port_id"] is None:
            yield ("fixed_ip_address",), "fixed_ip_address cannot be specified without port_id."

    def claims(self, own: Holder) -> Iterable[Claim]:
        props = own.props
        yield from claim(
            Kind.ADDRESS, props["floating_network"], props["floating_ip_address"], part="floating_ip_address"
        )
        if props["port_id"]:
            yield from addressing.link(own, own.id, props["port_id"], props["fixed_ip_address"], "port_id")

    def implied_edges(self, me: Neighbour, others: Neighbours) -> order.Edges:
        yield from order.after_path(me, others)
        if not me.inside:
            yield from order.after_subnets(me, others, "floating_network", "floating_network_id")

    def call(self, ctx: Context, method: str, path: str, body: Body | None = None) -> Body:
        with awaiting_router():
            return super().call(ctx, method, path, body)

    def update_body(self, ctx: Context, found: Body) -> Body:
        if not ctx.props["port_id"] and ctx.step.shares(claim(Kind.LINK, ctx.id)):
            return {}
        return _target(ctx.props) if ctx.changed & {"port_id", "fixed_ip_address"} else {}

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        return {name: value for name, value in super().actual(ctx, found).items() if ctx.props[name]}

    def as_found(self, ctx: Context, found: Body) -> Found:
        described = super().as_found(ctx, found)
        described.part_of = (found["port_id"],) if found.get("port_id") else ()
        return described

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return addressing.way_to_port(own, own.props["port_id"], "port_id")

    def lends(self, claim: Claim) -> bool:
        return claim.part == "port_id"  # Only deleting it gives its address up.

    def release(self, ctx: Context) -> Result:
        ours = {ctx.props["port_id"], ctx.old["port_id"], *(each.value for each in ctx.step.gives_up(Kind.LINK))}
        if self.fetch(ctx)["port_id"] in ours - {None}:
            self.change(ctx, {"port_id": None})
        return Done()


class FloatingIPAssociation(Attachment, Claiming, Observable, Ordered, Reliant):
    """Points an existing floating IP at a port."""

    name = "OS::Neutron::FloatingIPAssociation"
    extension = "router"
    properties = {
        "floatingip_id": string("The floating IP's id.", required=True, update=True),
        "port_id": string("The port that it leads to.", required=True, lookup="neutron.port", update=True),
        "fixed_ip_address": FIXED_ADDRESS,
    }

    def claims(self, own: Holder) -> Iterable[Claim]:
        return addressing.link(own, own.props["floatingip_id"], own.props["port_id"], own.props["fixed_ip_address"], "")

    def implied_edges(self, me: Neighbour, others: Neighbours) -> order.Edges:
        return order.after_path(me, others)

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return addressing.way_to_port(own, own.props["port_id"], "")

    def key(self, ctx: Context) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, ctx.marker))  # Both ends can change in place.

    def import_id(self, ctx: Context) -> str:
        return str(ctx.props["floatingip_id"])

    def label(self, ctx: Context) -> str:
        return f"The association of floating IP {ctx.props['floatingip_id']} with port {ctx.props['port_id']}"

    def present(self, ctx: Context) -> bool:
        return bool(self._fetch(ctx, ctx.props)["port_id"] == ctx.props["port_id"])

    def attach(self, ctx: Context) -> None:
        with awaiting_router():
            self._point(ctx, ctx.props, _target(ctx.props))

    def detach(self, ctx: Context) -> None:
        self._point(ctx, ctx.props, {"port_id": None})

    def update(self, ctx: Context) -> Result:
        before = ctx.old["floatingip_id"]
        if before != ctx.props["floatingip_id"] and not ctx.step.shares(claim(Kind.LINK, before)):
            with contextlib.suppress(NotFound):
                if self._fetch(ctx, ctx.old)["port_id"] == ctx.old["port_id"]:
                    self._point(ctx, ctx.old, {"port_id": None})
        try:
            self.attach(ctx)
        except NotFound as error:  # One of the ends, which replacing this would not bring back.
            raise Failed(str(error), "BadReference") from None
        return Done()

    def observe(self, ctx: Context) -> dict[str, Any]:
        found = self._fetch(ctx, ctx.props)
        return {name: found[name] for name in ("port_id", "fixed_ip_address") if ctx.props[name]}

    def _fetch(self, ctx: Context, props: Props) -> Body:
        found: Body = ctx.cloud.get("network", f"/floatingips/{segment(props['floatingip_id'])}")["floatingip"]
        return found

    def _point(self, ctx: Context, props: Props, target: Body) -> None:
        ctx.cloud.put("network", f"/floatingips/{segment(props['floatingip_id'])}", {"floatingip": target})


class FloatingIPPortForward(NeutronType, Claiming, Listed, Ordered, Reliant):
    """Forwards one port number of a floating IP."""

    name = "OS::Neutron::FloatingIPPortForward"
    path, envelope = "/floatingips/{floating_ip}/port_forwardings", "port_forwarding"
    extension = "floating-ip-port-forwarding"
    listed_under = ("floating_ip", FloatingIP.name)
    marker = ByKey("protocol", "external_port", "internal_port_id")  # A description came only after Train.
    properties = {
        "floating_ip": string("The floating IP's id.", required=True),
        "protocol": string(
            "The protocol.", required=True, allowed=("tcp", "udp", "icmp", "icmp6", "sctp", "dccp"), update=True
        ),
        "external_port": integer(
            "The number on the floating IP.", required=True, minimum=1, maximum=65535, update=True
        ),
        "internal_port": string("The Neutron port to forward to.", required=True, lookup="neutron.port", update=True),
        "internal_ip_address": string("That port's address.", required=True, constraint="ip_addr", update=True),
        "internal_port_number": integer(
            "The number to forward to. By default, `external_port`.", minimum=1, maximum=65535, update=True
        ),
    }
    fields = {"internal_port": Field("internal_port_id"), "internal_port_number": Field("internal_port")}

    def find(self, ctx: Context) -> list[str]:
        if "before" in ctx.data:
            return super().find(ctx)
        try:  # A create that format 1 began put its marker in the description.
            return [each["id"] for each in self.listing(ctx, {}) if each.get("description") == ctx.marker]
        except NotFound:
            return []

    def claims(self, own: Holder) -> Iterable[Claim]:
        props = own.props
        inner = props["internal_port_number"] or props["external_port"]
        yield from named(
            "forwarding from", props["floating_ip"], props["protocol"], props["external_port"], part="external_port"
        )
        yield from named("forwarding to", props["internal_port"], props["protocol"], inner, part="internal_port")

    def implied_edges(self, me: Neighbour, others: Neighbours) -> order.Edges:
        return order.after_path(me, others)

    def call(self, ctx: Context, method: str, path: str, body: Body | None = None) -> Body:
        with awaiting_router():
            return super().call(ctx, method, path, body)

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return addressing.way_to_port(own, own.props["internal_port"], "")

    def create_body(self, ctx: Context) -> Body:
        return {"internal_port": ctx.props["external_port"]} | super().create_body(ctx)

    def update_body(self, ctx: Context, found: Body) -> Body:
        return self.create_body(ctx)  # Neutron checks the fields against one another.

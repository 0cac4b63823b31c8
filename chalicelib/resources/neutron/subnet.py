"""Subnets."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Iterator
from typing import Any

from chalicelib.cloud.errors import Conflict, Unavailable
from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, Reliant, claim
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.base import (
    NAME,
    OWNER,
    ROUTE,
    TAGS,
    TENANT,
    VALUE_SPECS,
    Complaints,
    NeutronType,
    blocking_ports,
    canonical,
    exclusive,
    known,
    one_of,
    ports,
    send_routes,
)
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import Attribute, Props, boolean, integer, legacy, list_of, map_of, string

IPV6_MODES = ("dhcpv6-stateful", "dhcpv6-stateless", "slaac")
NO_GATEWAY = ("", "~")

RANGE = map_of(
    keys={
        "start": string("The first address.", required=True, constraint="ip_addr"),
        "end": string("The last address.", required=True, constraint="ip_addr"),
    }
)


def gateway_of(subnet: Holder) -> Any:
    given = subnet.props["gateway_ip"]
    if given in (None, "auto"):
        return subnet.attributes.get("gateway_ip")
    return None if given in NO_GATEWAY else canonical(given) if isinstance(given, str) else given


class Subnet(NeutronType, Claiming, Listed, Reliant):
    """A range of addresses on a network."""

    name = "OS::Neutron::Subnet"
    path, envelope = "/subnets", "subnet"
    properties = {
        "network": string("The network that it is on.", required=True, lookup="neutron.network"),
        "network_id": legacy("network"),
        "subnetpool": string("The pool to take its prefix from.", lookup="neutron.subnetpool"),
        "prefixlen": integer("The length of the prefix to take from the pool.", minimum=0),
        "cidr": string("Its prefix.", constraint="net_cidr"),
        "value_specs": VALUE_SPECS,
        "name": NAME,
        "ip_version": integer("4 or 6.", default=4, allowed=(4, 6)),
        "dns_nameservers": list_of("The name servers that DHCP offers, in order.", default=[], update=True),
        "gateway_ip": string(
            "Its gateway. Null or empty means none. Absent or `auto` lets Neutron choose, in a create.",
            update=True,
            null="",
        ),
        "enable_dhcp": boolean("Whether DHCP serves it.", default=True, update=True),
        "allocation_pools": list_of("The ranges from which ports get addresses.", item=RANGE, update=True),
        "tenant_id": TENANT,
        "host_routes": list_of("The routes that DHCP offers.", item=ROUTE, update=True),
        "ipv6_ra_mode": string("What routers advertise.", allowed=IPV6_MODES),
        "ipv6_address_mode": string("How ports get IPv6 addresses.", allowed=IPV6_MODES),
        "segment": string("The segment that it is on. It can be set once.", lookup="neutron.segment", update=True),
        "tags": TAGS,
    }
    attributes = {
        "name": Attribute("Its name."),
        "network_id": Attribute("The id of its network.", fixed=True),
        "tenant_id": OWNER,
        "allocation_pools": Attribute("The ranges from which ports get addresses.", "list"),
        "gateway_ip": Attribute("Its gateway."),
        "host_routes": Attribute("The routes that DHCP offers.", "list"),
        "ip_version": Attribute("4 or 6.", fixed=True),
        "cidr": Attribute("Its prefix.", fixed=True),
        "dns_nameservers": Attribute("The name servers that DHCP offers.", "list"),
        "enable_dhcp": Attribute("Whether DHCP serves it."),
    }
    fields = {
        "network": Field("network_id"),
        "subnetpool": Field("subnetpool_id"),
        "segment": Field("segment_id"),
        "dns_nameservers": Field(ordered=True),
        "gateway_ip": Field(empty=None, send=lambda address: None if address in NO_GATEWAY else canonical(address)),
        "allocation_pools": Field(send=send_routes),
        "host_routes": Field(send=send_routes),
    }

    def rules(self, props: Props) -> Complaints:
        yield from exclusive(props, "subnetpool", "cidr")
        yield from exclusive(props, "prefixlen", "cidr")
        yield from one_of(props, "subnetpool", "cidr")
        modes = {props[name] for name in ("ipv6_ra_mode", "ipv6_address_mode") if known(props[name])}
        if modes and props["ip_version"] == 4:
            yield ("ip_version",), "ipv6_ra_mode and ipv6_address_mode need ip_version 6."
        if len(modes) > 1:
            yield ("ipv6_ra_mode",), "ipv6_ra_mode differs from ipv6_address_mode. Make them equal, or give only one."
        if known(gateway := props["gateway_ip"]) and gateway not in (*NO_GATEWAY, "auto"):
            try:
                ipaddress.ip_address(gateway)
            except ValueError:
                yield ("gateway_ip",), f'"{gateway}" is not an IP address.'

    def claims(self, own: Holder) -> Iterable[Claim]:
        props, shown = own.props, own.attributes
        yield from claim(
            Kind.RANGE, props["network"], props["cidr"] or shown.get("cidr"), part="cidr", chosen=not props["cidr"]
        )
        yield from claim(Kind.GATEWAY_ADDRESS, own.id, "", gateway_of(own), "gateway_ip")

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return claim(Kind.OBJECT, own.props["network"])

    def replaces(self, ctx: Context) -> Iterable[str]:
        # Neutron drops the host bits of a prefix.
        before, after = (claim(Kind.RANGE, "any", props["cidr"]) for props in (ctx.old, ctx.props))
        return [name for name in super().replaces(ctx) if not (name == "cidr" and before and before == after)]

    def change(self, ctx: Context, body: Body) -> Body:
        try:
            return super().change(ctx, body)
        except Conflict as error:
            if error.kind != "GatewayIpInUse" or ctx.props["gateway_ip"] is not None:
                raise
        ctx.notes.append("It keeps its gateway address, which a router is using")
        rest = {key: value for key, value in body.items() if key != "gateway_ip"}
        return super().change(ctx, rest) if rest else self.fetch(ctx)

    def create_body(self, ctx: Context) -> Body:
        body = super().create_body(ctx)
        if body.get("gateway_ip") == "auto":
            del body["gateway_ip"]
        return body

    def post(self, ctx: Context, body: Body) -> Body:
        try:
            return super().post(ctx, body)
        except Unavailable as error:
            if error.kind == "SubnetAllocationError":  # A full pool, which Neutron reports as its own failure.
                raise Failed(str(error), error.kind) from None
            raise

    def update_body(self, ctx: Context, found: Body) -> Body:
        body = super().update_body(ctx, found)
        if body.get("gateway_ip") == "auto":
            if not found.get("gateway_ip"):
                raise Failed("Neutron chooses a gateway only for a new subnet. Give gateway_ip an address.")
            del body["gateway_ip"]
        return body

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        seen = super().actual(ctx, found)
        if ctx.props["gateway_ip"] == "auto":
            seen.pop("gateway_ip", None)
        if ctx.props["allocation_pools"] == []:  # In a create, Neutron takes this as the whole subnet.
            seen.pop("allocation_pools", None)
        return seen

    def as_found(self, ctx: Context, found: Body) -> Found:
        described, prefix = super().as_found(ctx, found), ipaddress.ip_network(found["cidr"])
        given, gateway = described.properties, found.get("gateway_ip")
        described.part_of, described.stated = (found["network_id"],), () if gateway else ("gateway_ip",)
        if gateway and prefix.num_addresses > 4 and ipaddress.ip_address(gateway) == prefix[prefix.version == 4]:
            del given["gateway_ip"]
            first, last = (2, -2) if prefix.version == 4 else (1, -1)
            if given["allocation_pools"] == [{"start": str(prefix[first]), "end": str(prefix[last])}]:
                del given["allocation_pools"]
        if given.get("subnetpool"):
            given |= {"cidr": None, "prefixlen": prefix.prefixlen}
        return described

    def blockers(self, ctx: Context) -> Iterator[str]:
        listed = ports(ctx, network_id=ctx.props["network"])
        yield from blocking_ports(p for p in listed if any(each["subnet_id"] == ctx.id for each in p["fixed_ips"]))

"""Ports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from chalicelib.cloud import lookups
from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import CloudError, Conflict
from chalicelib.resources import addressing
from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, Reliant, claim
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Pending, Result
from chalicelib.resources.importing import CHOSEN, Found
from chalicelib.resources.markers import Body, is_marker
from chalicelib.resources.neutron import order
from chalicelib.resources.neutron.base import (
    ADMIN_STATE,
    NAME,
    OWNER,
    STATUS,
    TAGS,
    VALUE_SPECS,
    Complaints,
    at_gateway,
    canonical,
    chosen_addresses,
    default_group,
    exclusive,
    filled,
    known,
    read_addresses,
    send_addresses,
)
from chalicelib.resources.neutron.bulk import MadeInBulk
from chalicelib.resources.protocols import Lending, Neighbour, Neighbours, Ordered
from chalicelib.resources.rest import KEEP, OWN, Field, Listed
from chalicelib.resources.schema import Attribute, Props, boolean, legacy, list_of, map_of, string

VNIC_TYPES = ("normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic")
# How many ports are worth a listing, and how many markers fit in its query.
_MANY, _LISTED = 4, 50

FIXED_IP = map_of(
    keys={
        "subnet": string("The subnet to take an address from.", lookup="neutron.subnet"),
        "subnet_id": legacy("subnet"),
        "ip_address": string("The address to take.", constraint="ip_addr"),
    }
)
ADDRESS_PAIR = map_of(
    keys={
        "mac_address": string("Its MAC address. By default, the port's.", constraint="mac_addr"),
        "ip_address": string("An address or a prefix.", required=True, constraint="ip_or_cidr"),
    }
)


def _mac(text: str) -> str:
    """As Neutron writes it."""
    digits = re.sub(r"[-:.]", "", text).lower()
    return ":".join(re.findall("..", digits)) if len(digits) == 12 else text


def _send_pairs(pairs: list[Body]) -> list[Body]:
    tidy = {"mac_address": _mac, "ip_address": canonical}
    return [{key: tidy[key](value) for key, value in filled(pair).items()} for pair in pairs]


def _entries(props: Props) -> list[Body]:
    return (
        [each for each in props["fixed_ips"] if isinstance(each, dict)] if isinstance(props["fixed_ips"], list) else []
    )


class Port(MadeInBulk, Claiming, Lending, Listed, Ordered, Reliant):
    """A point of attachment to a network, with its addresses."""

    name = "OS::Neutron::Port"
    path, envelope, status_field = "/ports", "port", "status"
    parent = "network"
    properties = {
        "name": NAME,
        "network": string("The network that it is on.", required=True, lookup="neutron.network"),
        "network_id": legacy("network"),
        "device_id": string("The id of what uses it.", default="", update=True),
        "device_owner": string("The kind of thing that uses it.", default="", update=True),
        "fixed_ips": list_of("Its addresses. By default, Neutron chooses.", item=FIXED_IP, update=True),
        "no_fixed_ips": boolean("Give it no address.", default=False, update=True),
        "security_groups": list_of(
            "Its security groups. By default, the project's `default` group.",
            item=string(lookup="neutron.security_group"),
            update=True,
        ),
        "dns_name": string("Its DNS name.", constraint="dns_name", update=True),
        "tags": TAGS,
        "value_specs": VALUE_SPECS,
        "admin_state_up": ADMIN_STATE,
        "mac_address": string("Its MAC address. By default, Neutron chooses.", constraint="mac_addr"),
        "allowed_address_pairs": list_of("Further addresses that it may send from.", item=ADDRESS_PAIR, update=True),
        "binding:vnic_type": string("The kind of interface.", default="normal", allowed=VNIC_TYPES, update=True),
        "port_security_enabled": boolean("Whether it filters traffic. By default, as its network says.", update=True),
        "qos_policy": string("Its QoS policy.", lookup="neutron.qos_policy", update=True),
        "propagate_uplink_status": boolean("Whether an SR-IOV link follows its uplink's state.", update=True),
        "replacement_policy": string(
            "REPLACE_ALWAYS replaces it in every update.",
            default="AUTO",
            allowed=("REPLACE_ALWAYS", "AUTO"),
            update=True,
        ),
    }
    attributes = {
        "admin_state_up": Attribute("Whether it is in service."),
        "device_id": Attribute("The id of what uses it.", live=True),
        "device_owner": Attribute("The kind of thing that uses it.", live=True),
        "fixed_ips": Attribute("Its addresses, each with `ip_address` and `subnet_id`.", "list"),
        "mac_address": Attribute("Its MAC address.", fixed=True),
        "name": Attribute("Its name."),
        "network_id": Attribute("The id of its network.", fixed=True),
        "security_groups": Attribute("The ids of its security groups.", "list"),
        "status": STATUS,
        "tenant_id": OWNER,
        "allowed_address_pairs": Attribute("Further addresses that it may send from.", "list"),
        "subnets": Attribute("The whole subnet of each of its addresses.", "list", live=True),
        "port_security_enabled": Attribute("Whether it filters traffic.", "boolean"),
        "qos_policy_id": Attribute("The id of its QoS policy."),
        "dns_assignment": Attribute("The DNS names of its addresses.", "map", live=True),
        "network": Attribute("Its whole network.", "map", live=True),
        "propagate_uplink_status": Attribute("Whether an SR-IOV link follows its uplink's state.", "boolean"),
    }
    fields = {
        "network": Field("network_id"),
        "fixed_ips": Field(empty=KEEP, send=send_addresses, read=read_addresses),
        "no_fixed_ips": OWN,
        "security_groups": Field(send=lambda groups: list(dict.fromkeys(filter(None, groups)))),
        "dns_name": Field(empty=""),
        "mac_address": Field(send=_mac),
        "allowed_address_pairs": Field(send=_send_pairs),
        "qos_policy": Field("qos_policy_id"),
        "replacement_policy": OWN,
    }
    costly = ("subnets", "network")
    usual = dict.fromkeys(("device_id", "device_owner", "mac_address", "propagate_uplink_status"), CHOSEN)

    def rules(self, props: Props) -> Complaints:
        return exclusive(props, "fixed_ips", "no_fixed_ips")

    def replaces(self, ctx: Context) -> Iterable[str]:
        always = ctx.props["replacement_policy"] == "REPLACE_ALWAYS"
        return [*super().replaces(ctx), *(["replacement_policy"] if always else [])]

    def claims(self, own: Holder) -> Iterable[Claim]:
        network, entries = own.props["network"], _entries(own.props)
        explicit = [
            each
            for entry in entries
            for each in claim(Kind.ADDRESS, network, entry.get("ip_address"), part="fixed_ips")
        ]
        yield from explicit
        # Neutron leaves a port the addresses that it has, on any subnet that is still asked for without one.
        open_ = [each.get("subnet") for each in entries if not each.get("ip_address")]
        anywhere = not (own.props["fixed_ips"] or own.props["no_fixed_ips"]) or None in open_
        for held in addressing.of_port(own):
            if (anywhere or held["subnet_id"] in open_) and held["ip_address"] not in {each.name for each in explicit}:
                yield from claim(Kind.ADDRESS, network, held["ip_address"], part="fixed_ips", chosen=True)
        if known(own.props["mac_address"]):
            yield from claim(Kind.MAC, network, _mac(own.props["mac_address"]), part="mac_address")

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        yield from claim(Kind.OBJECT, own.props["network"])
        for each in addressing.of_port(own):
            yield from claim(Kind.OBJECT, each["subnet_id"], part="fixed_ips", chosen=not own.props["fixed_ips"])

    def lends(self, claim: Claim) -> bool:
        return bool(claim.part)

    def implied_edges(self, me: Neighbour, others: Neighbours) -> order.Edges:
        return order.after_subnets(me, others, "network", "network_id")

    def create_body(self, ctx: Context) -> Body:
        # Leaving out what Neutron assumes anyway keeps the request within the strictest policy.
        assumed = {"device_id": "", "device_owner": "", "binding:vnic_type": "normal", "fixed_ips": []}
        body = {
            key: held for key, held in super().create_body(ctx).items() if key not in assumed or held != assumed[key]
        }
        return body | {"fixed_ips": []} if ctx.props["no_fixed_ips"] else body

    def update_body(self, ctx: Context, found: Body) -> Body:
        body = super().update_body(ctx, found)
        if ctx.changed & {"fixed_ips", "no_fixed_ips"} and not body.get("fixed_ips"):
            body.pop("fixed_ips", None)
            if ctx.props["no_fixed_ips"]:
                body["fixed_ips"] = []
            elif (completed := addressing.completed(ctx, found)) != found["fixed_ips"]:
                body["fixed_ips"] = completed
        if ctx.changed & {"mac_address"} and (mac := _mac(ctx.props["mac_address"] or "")) not in (
            "",
            found["mac_address"],
        ):
            body["mac_address"] = mac
        if "port_security_enabled" in ctx.changed and ctx.props["port_security_enabled"] is None:
            body["port_security_enabled"] = self._network(ctx, found).get("port_security_enabled", True)
        if ctx.changed & {"security_groups", "port_security_enabled"} and ctx.props["security_groups"] is None:
            # As for a new port: the default group if it filters traffic, and otherwise none.
            if not (found | body).get("port_security_enabled", True):
                body["security_groups"] = []
            elif "security_groups" in ctx.changed or not found.get("security_groups"):
                body["security_groups"] = [lookups.resolve(ctx.cloud, "neutron.security_group", "default")]
        return body

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        seen = super().actual(ctx, found)
        for name in ("device_id", "device_owner"):
            if not ctx.props[name]:  # Nova fills these in.
                seen.pop(name, None)
        # Neutron adds addresses of its own, on subnets that use SLAAC.
        wanted = send_addresses(ctx.props["fixed_ips"] or [])
        if all(any(each.items() <= held.items() for held in found["fixed_ips"]) for each in wanted):
            seen.pop("fixed_ips", None)
        return seen

    def discover(self, ctx: Context) -> list[Found]:
        """The cloud's own ports, such as those for DHCP, are nobody's to manage."""

        def is_users(port: Body) -> bool:
            owner = port.get("device_owner") or ""
            if "router_interface" in owner:
                return not at_gateway(ctx, port)
            return not owner.startswith(("network:", "neutron:", "Octavia", "manila:"))

        listed = self.listing(ctx, {"project_id": ctx.stack.project})
        return [self.as_found(ctx, each) for each in listed if is_users(each)]

    def as_found(self, ctx: Context, found: Body) -> Found:
        described, filters = super().as_found(ctx, found), found.get("port_security_enabled", True)
        given = described.properties
        given |= {"fixed_ips": chosen_addresses(ctx, found), "no_fixed_ips": not found["fixed_ips"]}
        if filters == self._network(ctx, found).get("port_security_enabled", True):
            given.pop("port_security_enabled", None)
        if filters and "security_groups" in given:
            if given["security_groups"] == [default_group(ctx)]:
                del given["security_groups"]
            described.stated = ("security_groups",)
        for pair in given.get("allowed_address_pairs") or ():
            if pair.get("mac_address") == found["mac_address"]:
                del pair["mac_address"]
        if found.get("device_id"):
            described.part_of, given["dns_name"] = (found["device_id"],), None  # Nova names a port that it is given.
        return described

    def among_peers(self, ctx: Context) -> Body | None:
        if len(peers := ctx.host.peers) < _MANY or ctx.marker not in peers:
            return None
        start = peers.index(ctx.marker) // _LISTED * _LISTED
        query = {"description": peers[start : start + _LISTED]}
        listed = ctx.cloud.once(
            f"ports {peers[start]}", lambda: {each["id"]: each for each in self.listing(ctx, query)}
        )
        return listed.get(ctx.id)

    def costly_attribute(self, ctx: Context, found: Body, name: str) -> Any:
        if name == "network":
            return self._network(ctx, found)
        return [self._shared(ctx, "subnet", each["subnet_id"]) for each in found["fixed_ips"]]

    def delete(self, ctx: Context) -> Result:
        try:
            return super().delete(ctx)
        except CloudError as error:
            if error.status != 403:
                raise
            # A member cannot delete a port while a server has it.
            found = self.fetch(ctx)
            if not (found.get("device_id") and found["device_owner"].startswith("compute:")):
                if ctx.state.pop("detaching", False):
                    return Pending(0)
                raise
        if not ctx.state.get("detaching"):
            ctx.cloud.delete("compute", f"/servers/{segment(found['device_id'])}/os-interface/{segment(ctx.id)}")
            ctx.state["detaching"] = True
        return Pending()

    def release(self, ctx: Context) -> Result:
        found = self.fetch(ctx)
        addressing.set_addresses(ctx, found, addressing.staying(ctx, found))
        if found["mac_address"] in {each.name for each in ctx.step.gives_up(Kind.MAC)}:
            try:
                self.change(ctx, {"mac_address": None})  # Null asks for a fresh one.
            except CloudError as error:
                if error.status not in (400, 403) and not isinstance(error, Conflict):
                    raise
                # It matters only if the successor wants the same one, and then Neutron refuses that port.
                ctx.notes.append(f"The old port keeps its MAC address until it is deleted: {error}")
        return Done()

    def _network(self, ctx: Context, found: Body) -> Body:
        return self._shared(ctx, "network", found["network_id"])

    def _shared(self, ctx: Context, kind: str, id: str) -> Body:
        """Many ports of a batch lie on the same network."""
        path = f"/{kind}s/{segment(id)}"
        found: Body = ctx.cloud.once(f"neutron {path}", lambda: ctx.cloud.get(self.api, path)[kind])
        return found | {"description": ""} if is_marker(found.get("description")) else found

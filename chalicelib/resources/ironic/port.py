"""OS::Ironic::Port."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.json_patch import Patched
from chalicelib.resources.markers import Body, Marker
from chalicelib.resources.protocols import Lending
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import Attribute, boolean, map_of, string


class AsUuid(Marker):
    """Ironic lets the caller choose the id."""

    def put(self, body: Body, marker: str) -> Body:
        return body | {"uuid": str(uuid.UUID(marker[-32:]))}

    def query(self, body: Body, marker: str) -> Mapping[str, Any]:
        return {"address": body["address"]}

    def matches(self, found: Body, body: Body, marker: str) -> bool:
        return bool(found["uuid"] == self.put({}, marker)["uuid"])


class Port(Patched, Listed, Claiming, Lending):
    """A network interface of a bare metal node."""

    name = "OS::Ironic::Port"
    category = "ironic.port"
    service = api = "baremetal"
    path, plural = "/ports", "ports"
    marker = AsUuid()
    properties = {
        "node": string("Its node.", required=True, update=True, lookup="ironic.node"),
        "address": string("Its MAC address.", required=True, update=True),
        "portgroup": string("The bond that it is part of.", update=True, lookup="ironic.portgroup"),
        "local_link_connection": map_of("The switch and the socket that it is wired to.", update=True),
        "pxe_enabled": boolean("Whether the node may boot through it.", update=True),
        "physical_network": string("The physical network that it is on.", update=True),
        "extra": map_of("Free keys and values.", update=True),
        "is_smartnic": boolean("Whether it is a smart NIC.", update=True),
    }
    attributes = {
        "address": Attribute("Its MAC address."),
        "extra": Attribute("Its free keys and values.", "map"),
        "internal_info": Attribute("What Ironic notes of it.", "map", live=True),
        "is_smartnic": Attribute("Whether it is a smart NIC.", "boolean"),
        "local_link_connection": Attribute("What it is wired to.", "map"),
        "node_uuid": Attribute("Its node."),
        "physical_network": Attribute("Its physical network."),
        "portgroup_uuid": Attribute("Its bond."),
        "pxe_enabled": Attribute("Whether the node may boot through it.", "boolean"),
    }
    fields = {
        "node": Field("node_uuid"),
        "portgroup": Field("portgroup_uuid"),
        "address": Field(send=str.lower),
        "pxe_enabled": Field(empty=True),
        "is_smartnic": Field(empty=False),
        "physical_network": Field(empty=None),
        "extra": Field(shared=True),
    }
    usual = {"pxe_enabled": True, "is_smartnic": False}

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return ctx.cloud.list(self.api, "/ports/detail", "ports", query)

    def claims(self, own: Holder) -> Iterable[Claim]:
        address = own.props["address"]
        return named("bare metal port", address.lower() if isinstance(address, str) else address, part="address")

    def release(self, ctx: Context) -> Result:
        """It takes a locally administered address for a while, so that two ports can swap."""
        self.change(ctx, {"address": f"02:{bytes.fromhex(ctx.marker[-10:]).hex(':')}"})
        return Done()

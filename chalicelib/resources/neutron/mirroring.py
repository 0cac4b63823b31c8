"""Copying one port's traffic to another."""

from __future__ import annotations

from collections.abc import Iterable

from chalicelib.resources.claims import Claim, Holder, Kind, Reliant, claim
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.base import DESCRIPTION, NAME, NeutronType
from chalicelib.resources.neutron.order import after_servers
from chalicelib.resources.protocols import Neighbour, Neighbours, Ordered
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import string


class TapType(NeutronType, Listed, Ordered, Reliant):
    extension, status_field = "taas", "status"
    deletes_later = True

    @property
    def category(self) -> str:
        return f"neutron.taas.{self.envelope}"

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        return after_servers(me, others, "port")

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return [*claim(Kind.OBJECT, own.props["port"]), *claim(Kind.OBJECT, own.props["tap_service"])]

    def is_busy(self, found: Body) -> bool:
        return super().is_busy(found) or found["status"] == "DOWN"


class TapService(TapType):
    """Where mirrored traffic goes."""

    name = "OS::Neutron::TaaS::TapService"
    path, envelope = "/taas/tap_services", "tap_service"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "port": string("The port that gets the copies.", required=True, lookup="neutron.port"),
    }
    fields = {"port": Field("port_id")}


class TapFlow(TapType):
    """Mirrors a port's traffic to a tap service."""

    name = "OS::Neutron::TaaS::TapFlow"
    path, envelope = "/taas/tap_flows", "tap_flow"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "port": string("The port whose traffic is copied.", required=True, lookup="neutron.port"),
        "tap_service": string("Where the copies go.", required=True, lookup="neutron.taas.tap_service"),
        "direction": string("Which traffic is copied.", default="BOTH", allowed=("IN", "OUT", "BOTH")),
        "vlan_filter": string("The VLANs to copy, as in `1,5-9`.", pattern=r"\d+(-\d+)?(,\d+(-\d+)?)*"),
    }
    fields = {"port": Field("source_port"), "tap_service": Field("tap_service_id")}

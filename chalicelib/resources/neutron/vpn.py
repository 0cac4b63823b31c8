"""Site-to-site VPNs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, Reliant, claim, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import NeedsReplacement
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.neutron.base import ADMIN_STATE, DESCRIPTION, NAME, OWNER, STATUS, NeutronType, echoed, known
from chalicelib.resources.neutron.order import after_path
from chalicelib.resources.protocols import Neighbour, Neighbours, Ordered
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import Attribute, integer, legacy, list_of, map_of, string
from chalicelib.resources.unmarked import Unmarked

DEAD_PEER = {
    "actions": string(
        "What to do.", default="hold", allowed=("clear", "disabled", "hold", "restart", "restart-by-peer")
    ),
    "interval": integer("Seconds between probes.", default=30),
    "timeout": integer("Seconds of silence after which it counts as dead.", default=120),
}


def _dpd(given: Body) -> Body:
    return {"action" if key == "actions" else key: value for key, value in given.items()}


class VPNService(Unmarked, NeutronType, Listed, Ordered, Reliant):
    """Makes a router the near end of VPNs, for one subnet."""

    name = "OS::Neutron::VPNService"
    path, envelope, status_field = "/vpn/vpnservices", "vpnservice", "status"
    extension = "vpnaas"
    marker = ByKey("name", "router_id", "subnet_id")  # Neutron takes no update before there is a connection.
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE,
        "router": string("The router, which needs a gateway.", required=True, lookup="neutron.router"),
        "router_id": legacy("router"),
        "subnet": string("The subnet that peers reach.", required=True, lookup="neutron.subnet"),
        "subnet_id": legacy("subnet"),
    }
    attributes = {
        **echoed(properties, "name", "description", "admin_state_up"),
        "router_id": Attribute("Its router.", fixed=True),
        "subnet_id": Attribute("Its subnet.", fixed=True),
        "status": STATUS,
        "tenant_id": OWNER,
    }
    fields = {"router": Field("router_id"), "subnet": Field("subnet_id")}

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        return after_path(me, others)

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return [*claim(Kind.PATH, own.props["subnet"]), *claim(Kind.GATEWAY, own.props["router"])]

    def is_busy(self, found: Body) -> bool:
        return super().is_busy(found) and found["status"] != "PENDING_CREATE"  # It rests there until it is used.

    def as_found(self, ctx: Context, found: Body) -> Found:
        made = super().as_found(ctx, found)
        made.left_out = "" if found["subnet_id"] else "it uses endpoint groups, for which there is no type"
        return made

    def update_body(self, ctx: Context, found: Body) -> Body:
        body = super().update_body(ctx, found)
        if body and found["status"] == "PENDING_CREATE":
            raise NeedsReplacement("Neutron cannot change a VPN service that has never had a connection")
        return body


class IPsecSiteConnection(NeutronType, Listed, Claiming, Reliant):
    """A tunnel to another site. It is complete once Neutron has set it up, whether or not the peer answers."""

    name = "OS::Neutron::IPsecSiteConnection"
    path, envelope, status_field = "/vpn/ipsec-site-connections", "ipsec_site_connection", "status"
    extension = "vpnaas"
    sensitive_show = True
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE,
        "vpnservice_id": string("The id of its VPN service.", required=True),
        "ikepolicy_id": string("The id of its IKE policy.", required=True),
        "ipsecpolicy_id": string("The id of its IPsec policy.", required=True),
        "peer_address": string("The peer's address or host name.", required=True),
        "peer_id": string("Who the peer must prove to be.", required=True),
        "peer_cidrs": list_of("The prefixes behind the peer.", required=True, item=string(constraint="net_cidr")),
        "psk": string("The key that both ends share.", required=True, sensitive=True),
        "mtu": integer("The largest packet, in bytes.", default=1500),
        "dpd": map_of("How a dead peer is noticed.", keys=DEAD_PEER),
        "initiator": string(
            "Whether this end may begin.", default="bi-directional", allowed=("bi-directional", "response-only")
        ),
    }
    attributes = {
        **echoed(properties, *properties),
        "auth_mode": Attribute("How the ends authenticate.", fixed=True),
        "route_mode": Attribute("How routes are learnt.", fixed=True),
        "status": STATUS,
        "tenant_id": OWNER,
    }
    fields = {"dpd": Field(send=_dpd, read=lambda held: held | {"actions": held["action"]})}

    def claims(self, own: Holder) -> Iterator[Claim]:
        props = own.props
        for prefix in props["peer_cidrs"] if known(props["peer_cidrs"]) else ():
            yield from named("tunnel to", prefix, "at", props["peer_address"], "from", props["vpnservice_id"])

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return claim(Kind.OBJECT, own.props["vpnservice_id"])

    def as_found(self, ctx: Context, found: Body) -> Found:
        made = super().as_found(ctx, found)
        made.left_out = "its psk is a secret. Write the resource by hand, with import_id"
        return made

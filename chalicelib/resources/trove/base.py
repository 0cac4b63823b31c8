"""What Trove's types share."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Iterator
from typing import Any

from chalicelib.resources.claims import Claim, Claiming, Kind, claim
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.gradual import GradualType
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.order import after_path, after_subnets
from chalicelib.resources.protocols import HoldsData, Neighbour, Neighbours, Ordered
from chalicelib.resources.rest import Listed
from chalicelib.resources.schema import list_of, map_of, string

NETWORKS = list_of(
    "The network that it serves. Trove takes one.",
    default=[],
    max_length=1,
    item=map_of(
        keys={
            "network": string("The network.", required=True, lookup="neutron.network"),
            "fixed_ip": string("Its address there.", constraint="ip_addr"),
            "port": string(refused="Trove makes its own port. Give network, and fixed_ip if the address matters."),
        }
    ),
)


def maps(value: Any) -> list[Body]:
    """The entries of a list of maps, as far as they are known."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def addresses(networks: Any, part: str) -> Iterator[Claim]:
    for entry in maps(networks):
        yield from claim(Kind.ADDRESS, entry.get("network"), entry.get("fixed_ip"), part=part)


def attached(found: Body, given: Any) -> list[Body]:
    """An instance's `networks`, as the template has them if that is true of it."""
    held = {each["network"]: each["address"] for each in found.get("addresses") or () if each.get("network")}
    if (entries := maps(given)) and all(
        each["network"] in held and each.get("fixed_ip") in (None, "", held[each["network"]]) for each in entries
    ):
        return entries
    return [{"network": network} for network in held]


def nics(ctx: Context, networks: list[Body]) -> list[Body]:
    return [{"network_id": entry["network"], **_address(ctx, entry)} for entry in networks]


def _address(ctx: Context, entry: Body) -> Body:
    """Trove takes an address only together with its subnet."""
    if not (address := entry.get("fixed_ip")):
        return {}
    for subnet in ctx.cloud.list("network", "/subnets", "subnets", {"network_id": entry["network"]}):
        if ipaddress.ip_address(address) in ipaddress.ip_network(subnet["cidr"]):
            return {"subnet_id": subnet["id"], "ip_address": address}
    raise Failed(f"No subnet of network {entry['network']} has the address {address}", "BadRequest")


class TroveType(GradualType, Listed, Claiming, HoldsData, Ordered):
    service = api = "database"
    status_field, broken, poll = "status", ("ERROR", "FAILED"), 2.0

    @property
    def category(self) -> str:
        return f"trove.{self.envelope}"

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        """Trove refuses a subnet that has no router."""
        return [*after_subnets(me, others, "networks", "instances"), *after_path(me, others)]

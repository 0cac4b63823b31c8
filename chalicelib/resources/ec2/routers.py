"""A VPC is a network and a router of the same name. A route table is another router, tagged with the VPC's id."""

from __future__ import annotations

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.nova import ports

VPC_TAG = "VpcId"


def of_vpc(ctx: Context, vpc: str) -> Body | None:
    """None for a network that is not a VPC. Both carry the same marker, or none if Heat made them."""
    network = ctx.cloud.get("network", f"/networks/{segment(vpc)}")["network"]
    same = {key: network.get(key) for key in ("name", "description", "project_id")}
    listed = ctx.cloud.list("network", "/routers", "routers", {"name": network["name"]})
    return next((each for each in listed if network["name"] and same.items() <= each.items()), None)


def all_of_vpc(ctx: Context, vpc: str) -> list[Body]:
    tag = f"{VPC_TAG}={vpc}"
    tables = [each for each in ctx.cloud.list("network", "/routers", "routers", {"tags": tag}) if tag in each["tags"]]
    return [main, *tables] if (main := of_vpc(ctx, vpc)) else tables


def serving(ctx: Context, network: str, subnet: str | None = None) -> list[str]:
    """The routers with an interface on this network, or on one of its subnets."""
    return [
        port["device_id"]
        for port in ports.where(ctx, network_id=network)
        if "router" in port["device_owner"]
        and "interface" in port["device_owner"]
        and (not subnet or any(each["subnet_id"] == subnet for each in port["fixed_ips"]))
    ]


def join(ctx: Context, router: str, network: str, subnet: str) -> None:
    if router not in serving(ctx, network, subnet):
        ctx.cloud.put("network", f"/routers/{segment(router)}/add_router_interface", {"subnet_id": subnet})


def leave(ctx: Context, router: str, subnet: str) -> None:
    try:
        ctx.cloud.put("network", f"/routers/{segment(router)}/remove_router_interface", {"subnet_id": subnet})
    except NotFound:
        return


def gateway(router: Body | None) -> str | None:
    return ((router or {}).get("external_gateway_info") or {}).get("network_id")


def set_gateway(ctx: Context, router: Body, network: str | None) -> None:
    if gateway(router) != network:
        body = {"external_gateway_info": {"network_id": network} if network else {}}
        ctx.cloud.put("network", f"/routers/{segment(router['id'])}", {"router": body})

"""Routers, with their gateways, interfaces and routes."""

from chalicelib.local.sim.neutron.addresses import address, cidr
from chalicelib.local.sim.neutron.collection import UNSET, Collection, Field, disallowed, entries, fixed, routes
from chalicelib.local.sim.neutron.networks import NETWORKS, SUBNETS
from chalicelib.local.sim.neutron.ports import PORTS, ROUTER_GATEWAY, ROUTER_INTERFACE, SERVICE
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, check
from chalicelib.local.sim.world import World


def _bad(reason: str) -> Refusal:
    return Refusal(400, f"Bad router request: {reason}.", "BadRequest")


def _ports(world: World, router: Row, owner: str) -> list[Row]:
    return world.db.where("ports", device_id=router["id"], device_owner=owner)


def _subnets(world: World, ports: list[Row]) -> list[Row]:
    return [world.db.one("subnets", ip["subnet_id"]) for port in ports for ip in port["fixed_ips"]]


class Routers(Collection):
    singular = "router"
    missing = ("RouterNotFound", "Router {} could not be found")
    fields = {
        "name": Field(str, ""),
        "admin_state_up": Field(bool, True),
        "external_gateway_info": Field(dict),
        "routes": Field(list, [], post=False),
        "availability_zone_hints": Field(list, [], put=False),
        "distributed": Field(bool, UNSET, admin=True),
        "ha": Field(bool, UNSET, admin=True),
        "status": fixed("ACTIVE"),
        "availability_zones": fixed([]),
        "flavor_id": fixed(),
    }

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        before = old["external_gateway_info"] if old else None
        if row["external_gateway_info"] is not before:
            row["external_gateway_info"] = _set_gateway(world, caller, row, before)
        if old and row["routes"] != old["routes"]:
            blocks = [cidr(each["cidr"]) for each in _subnets(world, world.db.where("ports", device_id=row["id"]))]
            for route in entries("routes", row["routes"], ("destination", "nexthop")):
                cidr(route["destination"], "routes")
                if not any(address(route["nexthop"], "routes") in block for block in blocks):
                    message = f"Invalid format for routes: {row['routes']}, the nexthop is not connected with router"
                    raise Refusal(400, message, "InvalidRoutes")

    def release(self, world: World, caller: Caller, row: Row) -> None:
        if ports := _ports(world, row, ROUTER_INTERFACE):
            ids = ", ".join(port["id"] for port in ports)
            raise Refusal(409, f"Router {row['id']} has ports still attached: {ids}", "RouterInUse")
        for port in _ports(world, row, ROUTER_GATEWAY):
            PORTS.delete(world, SERVICE, port)


def _set_gateway(world: World, caller: Caller, router: Row, before: Row | None) -> Row | None:
    wanted = router["external_gateway_info"] or {}
    types = {"network_id": str, "enable_snat": bool, "external_fixed_ips": list, "qos_policy_id": type(None)}
    check(wanted, types, "external_gateway_info", ["network_id"] if wanted else [])
    if not caller.admin and ("external_fixed_ips" in wanted or wanted.get("enable_snat") is False):
        name = "external_fixed_ips" if "external_fixed_ips" in wanted else "enable_snat"
        raise disallowed(f"{'update' if before else 'create'}_router:external_gateway_info:{name}")
    if wanted and not NETWORKS.find(world, caller, wanted["network_id"])["router:external"]:
        raise _bad(f"Network {wanted['network_id']} is not an external network")
    port = next(iter(_ports(world, router, ROUTER_GATEWAY)), None)
    if port and port["network_id"] != wanted.get("network_id"):
        if world.db.where("floatingips", router_id=router["id"]):
            raise Refusal(
                409,
                f"Gateway cannot be updated for router {router['id']}, since a gateway to external network "
                f"{port['network_id']} is required by one or more floating IPs.",
                "RouterExternalGatewayInUseByFloatingIp",
            )
        PORTS.delete(world, SERVICE, port)
        port = None
    if not wanted:
        return None
    ips = {"fixed_ips": wanted["external_fixed_ips"]} if wanted.get("external_fixed_ips") else {}
    device = {"network_id": wanted["network_id"], "device_id": router["id"], "device_owner": ROUTER_GATEWAY}
    port = PORTS.update(world, SERVICE, port, ips) if port else PORTS.create(world, SERVICE, device | ips)
    snat = wanted.get("enable_snat", True)
    return {"network_id": port["network_id"], "external_fixed_ips": port["fixed_ips"], "enable_snat": snat}


def _refuse_overlap(world: World, router: Row, subnet: Row) -> None:
    for other in _subnets(world, world.db.where("ports", device_id=router["id"])):
        if other["id"] == subnet["id"]:
            raise _bad(f"Router already has a port on subnet {subnet['id']}")
        if other["ip_version"] == subnet["ip_version"] and cidr(other["cidr"]).overlaps(cidr(subnet["cidr"])):
            raise _bad(
                f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with cidr {other['cidr']} "
                f"of subnet {other['id']}"
            )


def add_subnet(world: World, caller: Caller, router: Row, subnet: Row) -> Row:
    if not caller.owns(subnet):
        raise _bad(f"Cannot add interface to router because subnet {subnet['id']} is not owned by project")
    if not subnet["gateway_ip"]:
        raise _bad("Subnet for router interface must have a gateway IP")
    _refuse_overlap(world, router, subnet)
    ips = [{"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}]
    device = {"device_id": router["id"], "device_owner": ROUTER_INTERFACE, "project_id": router["project_id"]}
    return PORTS.create(world, SERVICE, device | {"network_id": subnet["network_id"], "fixed_ips": ips})


def _add_port(world: World, router: Row, port: Row) -> Row:
    if port["device_id"]:
        raise Refusal(
            409,
            f"Unable to complete operation on port {port['id']} for network {port['network_id']}. "
            f"Port already has an attached device {port['device_id']}.",
            "PortInUse",
        )
    if not port["fixed_ips"]:
        raise _bad("Router port must have at least one fixed IP")
    for subnet in _subnets(world, [port]):
        _refuse_overlap(world, router, subnet)
    return world.db.change("ports", port["id"], device_id=router["id"], device_owner=ROUTER_INTERFACE)


def _interface(request: Request) -> Row:
    given = check(request.json(), {"subnet_id": str, "port_id": str}, "interface", closed=False)
    if "subnet_id" not in given and "port_id" not in given:
        raise _bad("Either subnet_id or port_id must be specified")
    return given


def _interface_reply(router: Row, port: Row) -> Reply:
    subnets = [ip["subnet_id"] for ip in port["fixed_ips"]]
    owner = {"id": router["id"], "project_id": router["project_id"]}
    place = {"port_id": port["id"], "network_id": port["network_id"], "subnet_id": subnets[0], "subnet_ids": subnets}
    return Reply(200, owner | place)


@routes("PUT", "/v2.0/routers/{}/add_router_interface")
def add_interface(world: World, request: Request, router_id: str) -> Reply:
    caller, given = request.caller, _interface(request)
    router = ROUTERS.owned(world, caller, router_id, "update")
    if "port_id" not in given:
        port = add_subnet(world, caller, router, SUBNETS.find(world, caller, given["subnet_id"]))
    elif "subnet_id" in given:
        raise _bad("Cannot specify both subnet-id and port-id")
    else:
        port = _add_port(world, router, PORTS.find(world, caller, given["port_id"]))
    return _interface_reply(router, port)


@routes("PUT", "/v2.0/routers/{}/remove_router_interface")
def remove_interface(world: World, request: Request, router_id: str) -> Reply:
    given = _interface(request)
    router = ROUTERS.owned(world, request.caller, router_id, "update")
    ports = _ports(world, router, ROUTER_INTERFACE)
    if "port_id" in given:
        if not (ports := [port for port in ports if port["id"] == given["port_id"]]):
            message = f"Router {router_id} does not have an interface with id {given['port_id']}"
            raise Refusal(404, message, "RouterInterfaceNotFound")
    else:
        subnet = SUBNETS.find(world, request.caller, given["subnet_id"])
        if not (ports := [port for port in ports if subnet in _subnets(world, [port])]):
            message = f"Router {router_id} has no interface on subnet {subnet['id']}"
            raise Refusal(404, message, "RouterInterfaceNotFoundForSubnet")
    floating = [each["fixed_ip_address"] for each in world.db.where("floatingips", router_id=router_id)]
    for each in world.db.where("floatingips", router_id=router_id):
        floating += [row["internal_ip_address"] for row in world.db.where("port_forwardings", floatingip_id=each["id"])]
    hops = [route["nexthop"] for route in router["routes"]]
    for subnet in _subnets(world, ports[:1]):
        for users, kind, ips in (("floating IPs", "FloatingIP", floating), ("routes", "Route", hops)):
            if any(address(ip, users) in cidr(subnet["cidr"]) for ip in ips if ip):
                raise Refusal(
                    409,
                    f"Router interface for subnet {subnet['id']} on router {router_id} cannot be deleted, "
                    f"as it is required by one or more {users}.",
                    f"RouterInterfaceInUseBy{kind}",
                )
    PORTS.delete(world, SERVICE, ports[0])
    return _interface_reply(router, ports[0])


@routes("PUT", "/v2.0/routers/{}/(add|remove)_extraroutes")
def change_routes(world: World, request: Request, router_id: str, verb: str) -> Reply:
    router = ROUTERS.owned(world, request.caller, router_id, "update")
    given = check(request.member("router"), {"routes": list}, "router", ["routes"])["routes"]
    kept = [route for route in router["routes"] if route not in given]
    changes = {"routes": kept + given if verb == "add" else kept}
    return Reply(200, {"router": ROUTERS.update(world, request.caller, router, changes)})


ROUTERS = Routers()

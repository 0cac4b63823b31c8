"""A server's ports. Nova deletes those that it made, and only unbinds those that it was given."""

from typing import Any

from chalicelib.local.sim.neutron.addresses import address
from chalicelib.local.sim.neutron.collection import UUID
from chalicelib.local.sim.neutron.networks import NETWORKS
from chalicelib.local.sim.neutron.ports import PORTS, SERVICE
from chalicelib.local.sim.nova.common import find_server, require, routes
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, check
from chalicelib.local.sim.world import ZONE, World, deferred

AT_REST = ("ACTIVE", "PAUSED", "SHUTOFF")


def ports_of(world: World, server: Row) -> list[Row]:
    """The server's ports, in the order of their attachment."""
    return [port for key in server["ports"] if (port := world.db.get("ports", key))]


def default_network(world: World, caller: Caller) -> list[Row]:
    usable = [row for row in world.db.all("networks") if row["project_id"] == caller.project_id or row["shared"]]
    if len(usable) > 1:
        raise Refusal(409, "Multiple possible networks found, use a Network ID to be more specific.")
    return [{"uuid": row["id"]} for row in usable]


def check_request(world: World, caller: Caller, wanted: Any, missing: int) -> Row:
    """Check one entry of a server's `networks`. `missing` is the status for what does not exist."""
    check(wanted, {"uuid": str, "port": str | None, "fixed_ip": str, "tag": str}, "networks")
    if key := wanted.get("port"):
        if wanted.get("fixed_ip"):
            raise Refusal(400, f"Specified Fixed IP '{wanted['fixed_ip']}' cannot be used with port '{key}'.")
        port = world.db.get("ports", key)
        if port is None or not caller.owns(port):
            raise Refusal(missing, f"Port id {key} could not be found.")
        if port["device_id"]:
            raise Refusal(409, f"Port {key} is still in use.")
        return dict(wanted)
    if not UUID.fullmatch(key := wanted.get("uuid", "")):
        raise Refusal(400, f"Bad networks format: network uuid is not in proper format ({key})")
    network = world.db.get("networks", key)
    if network is None or not NETWORKS.visible(world, caller, network):
        raise Refusal(missing, f"Network {key} could not be found.")
    if not world.db.where("subnets", network_id=key):
        raise Refusal(400, f"Network {key} requires a subnet in order to boot instances on.")
    if "fixed_ip" in wanted:
        ip = str(address(wanted["fixed_ip"], "fixed_ip"))
        for port in world.db.where("ports", network_id=key):
            if any(held["ip_address"] == ip for held in port["fixed_ips"]):
                status = 409 if missing == 404 else 400
                raise Refusal(status, f"Fixed IP address {ip} is already in use on instance {port['device_id']}.")
    return dict(wanted)


def plug(world: World, server_id: str, wanted: Row, admin: bool) -> Row:
    server = world.db.one("servers", server_id)
    owner = Caller(project_id=server["project_id"], roles=("admin",) if admin else ())
    made = not wanted.get("port")
    if made:
        network = NETWORKS.find(world, owner, wanted["uuid"])
        if network["router:external"] and not network["shared"] and not admin:
            raise Refusal(403, f"It is not allowed to create an interface on external network {network['id']}")
        given: Row = {"network_id": network["id"]}
        given |= {"fixed_ips": [{"ip_address": wanted["fixed_ip"]}]} if "fixed_ip" in wanted else {}
        given |= {"security_groups": server["group_ids"]} if server["group_ids"] else {}
        port = PORTS.create(world, owner, given)
    elif (port := PORTS.find(world, owner, wanted["port"]))["device_id"]:
        raise Refusal(409, f"Port {port['id']} is still in use.")
    world.db.change(
        "servers", server_id, ports=server["ports"] | {port["id"]: {"made": made, "tag": wanted.get("tag")}}
    )
    return world.db.change("ports", port["id"], device_id=server_id, device_owner=f"compute:{ZONE}", status="ACTIVE")


@deferred
def unplug_port(world: World, server_id: str, port_id: str) -> None:
    server = world.db.get("servers", server_id)
    if server is None or port_id not in server["ports"]:
        return
    world.db.change("servers", server_id, ports={key: use for key, use in server["ports"].items() if key != port_id})
    if port := world.db.get("ports", port_id):
        if server["ports"][port_id]["made"]:
            PORTS.delete(world, SERVICE, port)
        else:
            world.db.change("ports", port_id, device_id="", device_owner="", status="DOWN")


def _view(request: Request, server: Row, port: Row) -> Row:
    shown = {"port_id": port["id"], "net_id": port["network_id"], "mac_addr": port["mac_address"]}
    shown |= {"port_state": port["status"], "fixed_ips": port["fixed_ips"]}
    return shown | ({"tag": server["ports"][port["id"]]["tag"]} if request.version >= 70 else {})


@routes("GET", "/v2.1/servers/{}/os-interface")
def list_interfaces(world: World, request: Request, key: str) -> Reply:
    server = find_server(world, request, key)
    return Reply(200, {"interfaceAttachments": [_view(request, server, port) for port in ports_of(world, server)]})


@routes("POST", "/v2.1/servers/{}/os-interface")
def attach(world: World, request: Request, key: str) -> Reply:
    server, caller = find_server(world, request, key), request.caller
    types = {"net_id": str, "port_id": str, "fixed_ips": list} | ({"tag": str} if request.version >= 49 else {})
    given = check(request.member("interfaceAttachment"), types, "interfaceAttachment")
    if "net_id" in given and "port_id" in given:
        raise Refusal(400, "Must not input both network_id and port_id")
    if "fixed_ips" in given and "net_id" not in given:
        raise Refusal(400, "Must input network_id when request IP address")
    require(server, "attach_interface", *AT_REST)
    names = {"net_id": "uuid", "port_id": "port", "tag": "tag"}
    wanted = {names[name]: value for name, value in given.items() if name in names}
    for entry in given.get("fixed_ips", [])[:1]:
        wanted["fixed_ip"] = check(entry, {"ip_address": str}, "fixed_ips", ["ip_address"])["ip_address"]
    if "uuid" not in wanted and "port" not in wanted:
        wanted |= next(iter(default_network(world, caller)), {})
    port = plug(world, key, check_request(world, caller, wanted, 404), caller.admin)
    return Reply(200, {"interfaceAttachment": _view(request, world.db.one("servers", key), port)})


@routes("GET", "/v2.1/servers/{}/os-interface/{}")
@routes("DELETE", "/v2.1/servers/{}/os-interface/{}")
def show_or_detach(world: World, request: Request, key: str, port_id: str) -> Reply:
    server = find_server(world, request, key)
    if request.method == "DELETE":
        require(server, "detach_interface", *AT_REST)
        # Nova accepts this even for a port that is not attached.
        world.later(unplug_port, key, port_id)
        return Reply(202)
    if port_id not in server["ports"] or not (port := world.db.get("ports", port_id)):
        raise Refusal(404, f"Instance {key} does not have a port with id {port_id}")
    return Reply(200, {"interfaceAttachment": _view(request, server, port)})

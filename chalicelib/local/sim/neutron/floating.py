"""Floating IPs."""

from chalicelib.local.sim.neutron.collection import REQUIRED, UNSET, UUID, Collection, Field, fixed
from chalicelib.local.sim.neutron.networks import NETWORKS, refuse_qos
from chalicelib.local.sim.neutron.ports import FLOATING, PORTS, ROUTER_INTERFACE, SERVICE, UNASSOCIATED
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, pick
from chalicelib.local.sim.world import World

FORWARDING = "id description protocol external_port internal_port internal_port_id internal_ip_address"


def _bad(reason: str) -> Refusal:
    return Refusal(400, f"Bad floatingip request: {reason}.", "BadRequest")


class FloatingIps(Collection):
    singular = "floatingip"
    missing = ("FloatingIPNotFound", "Floating IP {} could not be found")
    fields = {
        "floating_network_id": Field(UUID, REQUIRED, put=False),
        "floating_ip_address": Field(str, put=False, admin=True),
        "subnet_id": Field(UUID, UNSET, put=False),
        "port_id": Field(UUID),
        "fixed_ip_address": Field(str),
        "dns_name": Field(str, "", put=False),
        "dns_domain": Field(str, "", put=False),
        "qos_policy_id": Field(UUID),
        "router_id": fixed(),
        # There are no agents to bring it up, so nothing may wait for that.
        "status": fixed("DOWN"),
    }

    def view(self, world: World, row: Row) -> Row:
        port = world.db.get("ports", row["port_id"])
        details = "name network_id mac_address admin_state_up status device_id device_owner"
        forwardings = [pick(each, FORWARDING) for each in forwardings_of(world, row)]
        return row | {"port_details": port and pick(port, details), "port_forwardings": forwardings}

    def update(self, world: World, caller: Caller, old: Row, changes: Row) -> Row:
        moved = {"fixed_ip_address": None} if "port_id" in changes else {}
        return super().update(world, caller, old, moved | changes)

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        refuse_qos(row)
        if old is None:
            _reserve(world, caller, row)
        if row["port_id"]:
            _refuse_forwarding(world, row)
            _associate(world, row, PORTS.find(world, caller, row["port_id"]))
        elif row["fixed_ip_address"]:
            raise _bad("fixed_ip_address cannot be specified without a port_id")
        elif not forwardings_of(world, row):
            row |= UNASSOCIATED

    def release(self, world: World, caller: Caller, row: Row) -> None:
        _refuse_forwarding(world, row)
        for port in world.db.where("ports", device_id=row["id"], device_owner=FLOATING):
            PORTS.delete(world, SERVICE, port)


def forwardings_of(world: World, row: Row) -> list[Row]:
    return world.db.where("port_forwardings", floatingip_id=row["id"])


def _refuse_forwarding(world: World, row: Row) -> None:
    if forwardings_of(world, row):
        message = f"Floating IP {row['id']} in use by Port Forwarding resources."
        raise Refusal(409, message, "FipInUseByPortForwarding")


def _reserve(world: World, caller: Caller, row: Row) -> None:
    network = NETWORKS.find(world, caller, row["floating_network_id"])
    if not network["router:external"]:
        raise _bad(f"Network {network['id']} is not a valid external network")
    if not world.db.where("subnets", network_id=network["id"], ip_version=4):
        raise _bad(f"Network {network['id']} does not contain any IPv4 subnet")
    asked = {"subnet_id": row.pop("subnet_id"), "ip_address": row["floating_ip_address"]}
    asked = {name: value for name, value in asked.items() if isinstance(value, str)}
    device = {"network_id": network["id"], "device_id": row["id"], "device_owner": FLOATING}
    port = PORTS.create(world, SERVICE, device | ({"fixed_ips": [asked]} if asked else {}))
    row["floating_ip_address"] = port["fixed_ips"][0]["ip_address"]


def _associate(world: World, row: Row, port: Row) -> None:
    ips = [ip for ip in port["fixed_ips"] if ":" not in ip["ip_address"]]
    if row["fixed_ip_address"]:
        if not (ips := [ip for ip in ips if ip["ip_address"] == row["fixed_ip_address"]]):
            raise _bad(f"Port {port['id']} does not have fixed ip {row['fixed_ip_address']}")
    elif not ips:
        raise _bad(f"Cannot add floating IP to port {port['id']} that has no fixed IPv4 addresses")
    elif len(ips) > 1:
        raise _bad(f"Port {port['id']} has multiple fixed IPv4 addresses.  Must provide a specific IPv4 address")
    subnet_id, row["fixed_ip_address"] = ips[0]["subnet_id"], ips[0]["ip_address"]
    row["router_id"] = router_between(world, port, subnet_id, row["floating_network_id"])
    for other in world.db.where("floatingips", **pick(row, "port_id fixed_ip_address floating_network_id")):
        if other["id"] != row["id"]:
            raise Refusal(
                409,
                f"Cannot associate floating IP {row['floating_ip_address']} ({row['id']}) with port {port['id']} using "
                f"fixed IP {row['fixed_ip_address']}, as that fixed IP already has a floating IP on external network "
                f"{row['floating_network_id']}.",
                "FloatingIPPortAlreadyAssociated",
            )


def router_between(world: World, port: Row, subnet_id: str, external_id: str) -> str:
    for interface in world.db.where("ports", device_owner=ROUTER_INTERFACE, network_id=port["network_id"]):
        router = world.db.get("routers", interface["device_id"])
        reaches = router and (router["external_gateway_info"] or {}).get("network_id") == external_id
        if reaches and any(ip["subnet_id"] == subnet_id for ip in interface["fixed_ips"]):
            return str(interface["device_id"])
    raise Refusal(
        404,
        f"External network {external_id} is not reachable from subnet {subnet_id}.  Therefore, cannot associate Port "
        f"{port['id']} with a Floating IP.",
        "ExternalGatewayForFloatingIPNotFound",
    )


FLOATING_IPS = FloatingIps()

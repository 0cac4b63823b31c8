"""Networks and subnets."""

from itertools import pairwise

from chalicelib.local.sim.neutron.addresses import Address, Cidr, address, cidr, ports_on
from chalicelib.local.sim.neutron.collection import (
    REQUIRED,
    UNSET,
    UUID,
    Collection,
    Field,
    bad_input,
    disallowed,
    entries,
    fixed,
)
from chalicelib.local.sim.neutron.pools import POOLS, cut_subnet
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal
from chalicelib.local.sim.world import World

IPV6_MODES = ("dhcpv6-stateful", "dhcpv6-stateless", "slaac")


def refuse_qos(row: Row) -> None:
    if row["qos_policy_id"]:
        raise Refusal(404, f"QoS policy {row['qos_policy_id']} could not be found.", "QosPolicyNotFound")


class Networks(Collection):
    singular = "network"
    missing = ("NetworkNotFound", "Network {} could not be found.")
    fields = {
        "name": Field(str, ""),
        "admin_state_up": Field(bool, True),
        "shared": Field(bool, False, admin=True),
        "router:external": Field(bool, False, admin=True),
        "port_security_enabled": Field(bool, True),
        "mtu": Field(int, 1450),
        "dns_domain": Field(str, ""),
        "qos_policy_id": Field(UUID),
        "availability_zone_hints": Field(list, [], put=False),
        "vlan_transparent": Field(bool, False, put=False),
        "provider:network_type": Field(str, UNSET, admin=True),
        "provider:physical_network": Field(str, UNSET, admin=True),
        "provider:segmentation_id": Field(int, UNSET, admin=True),
        "status": fixed("ACTIVE"),
        "availability_zones": fixed([]),
        "ipv4_address_scope": fixed(),
        "ipv6_address_scope": fixed(),
        "l2_adjacency": fixed(True),
    }

    def visible(self, world: World, caller: Caller, row: Row) -> bool:
        return row["router:external"] or super().visible(world, caller, row)

    def view(self, world: World, row: Row) -> Row:
        return row | {"subnets": [subnet["id"] for subnet in world.db.where("subnets", network_id=row["id"])]}

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        refuse_qos(row)

    def release(self, world: World, caller: Caller, row: Row) -> None:
        if ports := world.db.where("ports", network_id=row["id"]):
            raise Refusal(
                409,
                f"Unable to complete operation on network {row['id']}. There are one or more ports still in use on "
                f"the network, id for these ports is: {','.join(port['id'] for port in ports)}.",
                "NetworkInUse",
            )
        for subnet in world.db.where("subnets", network_id=row["id"]):
            world.db.drop("subnets", subnet["id"])


class Subnets(Collection):
    singular = "subnet"
    missing = ("SubnetNotFound", "Subnet {} could not be found.")
    derived = ("router:external", "shared")
    fields = {
        "name": Field(str, ""),
        "network_id": Field(UUID, REQUIRED, put=False),
        "ip_version": Field(int, REQUIRED, put=False),
        "cidr": Field(str, put=False),
        "gateway_ip": Field(str, UNSET),
        "allocation_pools": Field(list, UNSET),
        "dns_nameservers": Field(list, []),
        "host_routes": Field(list, []),
        "enable_dhcp": Field(bool, True),
        "ipv6_ra_mode": Field(IPV6_MODES, put=False),
        "ipv6_address_mode": Field(IPV6_MODES, put=False),
        "subnetpool_id": Field(str, put=False),
        "prefixlen": Field(int, UNSET, put=False),
        "service_types": Field(list, []),
    }

    def visible(self, world: World, caller: Caller, row: Row) -> bool:
        return NETWORKS.visible(world, caller, world.db.one("networks", row["network_id"]))

    def view(self, world: World, row: Row) -> Row:
        return row | {"router:external": world.db.one("networks", row["network_id"])["router:external"]}

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        if old is None:
            self._place(world, caller, row)
        block = cidr(row["cidr"])
        if row["gateway_ip"] is UNSET:
            row["gateway_ip"] = str(block[1] if block.version == 4 and block.num_addresses > 1 else block[0])
        gateway = None if row["gateway_ip"] is None else address(row["gateway_ip"], "gateway_ip")
        if gateway and gateway.version != block.version:
            raise bad_input(f"gateway_ip '{gateway}' does not match the ip_version '{block.version}'")
        if row["allocation_pools"] is UNSET or (old is None and not row["allocation_pools"]):
            row["allocation_pools"] = _whole_pools(block, gateway)
        _check_pools(row["allocation_pools"], block, gateway)
        for server in row["dns_nameservers"]:
            address(server, "dns_nameservers")
        for route in entries("host_routes", row["host_routes"], ("destination", "nexthop")):
            cidr(route["destination"], "host_routes")
            address(route["nexthop"], "host_routes")
        if old and old["gateway_ip"] != row["gateway_ip"]:
            for port in ports_on(world, row):
                if port["device_owner"] == "network:router_interface" and any(
                    ip["ip_address"] == old["gateway_ip"] for ip in port["fixed_ips"]
                ):
                    message = f"Current gateway ip {old['gateway_ip']} already in use by port {port['id']}."
                    raise Refusal(409, f"{message} Unable to update.", "GatewayIpInUse")

    def _place(self, world: World, caller: Caller, row: Row) -> None:
        if not caller.owns(NETWORKS.find(world, caller, row["network_id"])):
            raise disallowed("create_subnet")
        if row["subnetpool_id"]:
            row["cidr"] = cut_subnet(world, POOLS.find(world, caller, row["subnetpool_id"]), row)
            row["prefixlen"] = UNSET
        if row["cidr"] is None:
            message = "Bad subnets request: a subnetpool must be specified in the absence of a cidr."
            raise Refusal(400, message, "BadRequest")
        if row["prefixlen"] is not UNSET:
            raise Refusal(400, "Bad subnets request: cidr and prefixlen must not be supplied together.", "BadRequest")
        block = cidr(row["cidr"])
        row["cidr"] = str(block)
        if block.version != row["ip_version"]:
            raise bad_input(f"cidr '{block}' does not match the ip_version '{row['ip_version']}'")
        if block.version == 4 and (row["ipv6_ra_mode"] or row["ipv6_address_mode"]):
            raise bad_input("ipv6_ra_mode and ipv6_address_mode are not valid when ip_version is 4")
        if row["enable_dhcp"] and block.num_addresses < 4:
            raise bad_input("Subnet has a prefix length that is incompatible with DHCP service enabled")
        for other in world.db.where("subnets", network_id=row["network_id"], ip_version=block.version):
            if block.overlaps(cidr(other["cidr"])):
                raise bad_input(
                    f"Requested subnet with cidr: {block} for network: {row['network_id']} overlaps with another subnet"
                )

    def release(self, world: World, caller: Caller, row: Row) -> None:
        if ports_on(world, row):
            reason = "One or more ports have an IP allocation from this subnet."
            raise Refusal(409, f"Unable to complete operation on subnet {row['id']}: {reason}", "SubnetInUse")


def _usable(block: Cidr) -> tuple[int, int]:
    return int(block[0]) + 1, int(block[-1]) - (block.version == 4)


def _whole_pools(block: Cidr, gateway: Address | None) -> list[Row]:
    first, last = _usable(block)
    split = gateway is not None and gateway in block
    spans = [(first, int(gateway) - 1), (int(gateway) + 1, last)] if gateway and split else [(first, last)]
    make = type(block[0])
    return [{"start": str(make(start)), "end": str(make(end))} for start, end in spans if start <= end]


def _check_pools(pools: list[Row], block: Cidr, gateway: Address | None) -> None:
    first, last = _usable(block)
    spans = []
    for pool in entries("allocation_pools", pools, ("start", "end")):
        start, end = (int(address(pool[side], "allocation_pools")) for side in ("start", "end"))
        name = f"{pool['start']}-{pool['end']}"
        if start > end:
            raise Refusal(400, f"The allocation pool {name} is not valid.", "InvalidAllocationPool")
        if start < first or end > last:
            message = f"The allocation pool {name} spans beyond the subnet cidr {block}."
            raise Refusal(400, message, "OutOfBoundsAllocationPool")
        if gateway and start <= int(gateway) <= end:
            message = f"Gateway ip {gateway} conflicts with allocation pool {name}."
            raise Refusal(409, message, "GatewayConflictWithAllocationPools")
        spans.append((start, end))
    if any(before[1] >= after[0] for before, after in pairwise(sorted(spans))):
        raise Refusal(409, f"Found overlapping allocation pools for subnet {block}.", "OverlappingAllocationPools")


NETWORKS = Networks()
SUBNETS = Subnets()

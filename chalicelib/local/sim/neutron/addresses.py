"""Parsing addresses, and handing out those of a subnet."""

import ipaddress
from typing import Any

from chalicelib.local.sim.neutron.collection import bad_input, entries, invalid
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal
from chalicelib.local.sim.world import World

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Cidr = ipaddress.IPv4Network | ipaddress.IPv6Network


def address(text: Any, name: str) -> Address:
    try:
        return ipaddress.ip_address(str(text))
    except ValueError:
        raise invalid(name, f"'{text}' is not a valid IP address") from None


def cidr(text: Any, name: str = "cidr") -> Cidr:
    try:
        return ipaddress.ip_network(str(text), strict=False)
    except ValueError:
        raise invalid(name, f"'{text}' is not a valid IP subnet") from None


def ports_on(world: World, subnet: Row) -> list[Row]:
    ports = world.db.where("ports", network_id=subnet["network_id"])
    return [port for port in ports if any(ip["subnet_id"] == subnet["id"] for ip in port["fixed_ips"])]


def allocate(world: World, port: Row, wanted: list[Any] | None, held: list[Row]) -> list[Row]:
    """The fixed IPs for a port that holds `held`. With `wanted` None it gets one of each IP version."""
    network_id = port["network_id"]
    subnets = world.db.where("subnets", network_id=network_id)
    others = (other for other in world.db.where("ports", network_id=network_id) if other["id"] != port["id"])
    taken = {ip["ip_address"] for other in others for ip in other["fixed_ips"]}
    if wanted is None:
        families = ([subnet for subnet in subnets if subnet["ip_version"] == version] for version in (4, 6))
        return [_free(network_id, family, taken) for family in families if family]
    result: list[Row] = []
    # Named addresses first, so that none is handed to an entry that names only its subnet.
    asked = entries("fixed_ips", wanted, (), ("subnet_id", "ip_address"))
    for entry in sorted(asked, key=lambda entry: "ip_address" not in entry):
        choices = subnets
        if "subnet_id" in entry:
            if not (subnet := world.db.get("subnets", entry["subnet_id"])):
                raise Refusal(404, f"Subnet {entry['subnet_id']} could not be found.", "SubnetNotFound")
            if subnet["network_id"] != network_id:
                raise bad_input(
                    f"Failed to create port on network {network_id}, because fixed_ips included invalid subnet "
                    f"{subnet['id']}"
                )
            choices = [subnet]
        if "ip_address" in entry:
            chosen = _named(entry, choices, taken)
        elif "subnet_id" in entry:
            kept = [ip for ip in held if ip["subnet_id"] == entry["subnet_id"] and ip["ip_address"] not in taken]
            chosen = kept[0] if kept else _free(network_id, choices, taken)
        else:
            raise bad_input("IP allocation requires subnet_id or ip_address")
        taken.add(chosen["ip_address"])
        result.append(chosen)
    return result


def _named(entry: Row, subnets: list[Row], taken: set[str]) -> Row:
    ip = address(entry["ip_address"], "fixed_ips")
    for subnet in subnets:
        block = cidr(subnet["cidr"])
        if ip in block and ip != block[0] and (ip.version == 6 or ip != block[-1]):
            if str(ip) in taken:
                message = f"IP address {ip} already allocated in subnet {subnet['id']}"
                raise Refusal(409, message, "IpAddressAlreadyAllocated")
            return {"subnet_id": subnet["id"], "ip_address": str(ip)}
    if "subnet_id" in entry:
        raise Refusal(400, f"IP address {ip} is not a valid IP for the specified subnet.", "InvalidIpForSubnet")
    message = f"IP address {ip} is not a valid IP for any of the subnets on the specified network."
    raise Refusal(400, message, "InvalidIpForNetwork")


def _free(network_id: str, subnets: list[Row], taken: set[str]) -> Row:
    for subnet in subnets:
        for pool in subnet["allocation_pools"]:
            first, last = address(pool["start"], "start"), address(pool["end"], "end")
            size = int(last) - int(first) + 1
            # Templates often fix low addresses on other ports, so those are handed out last.
            for offset in range(size):
                if (ip := str(first + (size // 2 + offset) % size)) not in taken:
                    return {"subnet_id": subnet["id"], "ip_address": ip}
    raise Refusal(409, f"No more IP addresses available on network {network_id}.", "IpAddressGenerationFailure")

"""Subnet pools, from which subnets are cut, and the address scopes that keep pools apart."""

import ipaddress
from typing import Any

from chalicelib.local.sim.neutron.addresses import cidr
from chalicelib.local.sim.neutron.collection import REQUIRED, UNSET, UUID, Collection, Field, fixed
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal
from chalicelib.local.sim.world import World


def _blocks(prefixes: list[str]) -> list[Any]:
    return [cidr(prefix, "prefixes") for prefix in prefixes]


class Scopes(Collection):
    singular = "address_scope"
    standard = False
    missing = ("AddressScopeNotFound", "Address scope {} could not be found.")
    fields = {
        "name": Field(str, ""),
        "ip_version": Field(int, REQUIRED, put=False),
        "shared": Field(bool, False, admin=True),
    }

    def release(self, world: World, caller: Caller, row: Row) -> None:
        if world.db.where("subnetpools", address_scope_id=row["id"]):
            reason = "There are one or more subnet pools in use on the address scope."
            message = f"Unable to complete operation on address scope {row['id']}. {reason}"
            raise Refusal(409, message, "AddressScopeInUse")


class Pools(Collection):
    singular = "subnetpool"
    missing = ("SubnetPoolNotFound", "Subnet pool {} could not be found.")
    fields = {
        "name": Field(str, REQUIRED),
        "prefixes": Field(list, REQUIRED),
        "address_scope_id": Field(UUID),
        "default_quota": Field(int),
        "default_prefixlen": Field(int),
        "min_prefixlen": Field(int),
        "max_prefixlen": Field(int),
        "is_default": Field(bool, False, admin=True),
        "shared": Field(bool, False, put=False, admin=True),
        "ip_version": fixed(),
    }

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        blocks = _blocks(row["prefixes"])
        if len({block.version for block in blocks}) != 1:
            raise Refusal(400, "Illegal subnetpool prefixes: one IP version is needed.", "PrefixVersionMismatch")
        blocks = list(ipaddress.collapse_addresses(blocks))
        row["prefixes"], row["ip_version"] = [str(block) for block in blocks], blocks[0].version
        if old and not all(_within(block, blocks) for block in _blocks(old["prefixes"])):
            message = "Illegal update to prefixes: Existing prefixes must be a subset of the new prefixes."
            raise Refusal(400, message, "IllegalSubnetPoolPrefixUpdate")
        row["min_prefixlen"] = row["min_prefixlen"] or (8 if row["ip_version"] == 4 else 64)
        row["max_prefixlen"] = row["max_prefixlen"] or blocks[0].max_prefixlen
        row["default_prefixlen"] = row["default_prefixlen"] or row["min_prefixlen"]
        if not 0 < row["min_prefixlen"] <= row["default_prefixlen"] <= row["max_prefixlen"] <= blocks[0].max_prefixlen:
            raise Refusal(400, "Illegal prefix bounds: they must be in order.", "IllegalSubnetPoolPrefixBounds")
        if scope_id := row["address_scope_id"]:
            if SCOPES.find(world, caller, scope_id)["ip_version"] != row["ip_version"]:
                message = "Illegal subnetpool association: the address scope has another ip_version."
                raise Refusal(400, message, "IllegalSubnetPoolIpVersionAssociationToAddressScope")
            others = [pool for pool in world.db.where(self.kind, address_scope_id=scope_id) if pool["id"] != row["id"]]
            if any(block.overlaps(own) for pool in others for block in _blocks(pool["prefixes"]) for own in blocks):
                message = "Failed to associate address scope: subnetpools within an address scope must have unique"
                raise Refusal(409, f"{message} prefixes.", "AddressScopePrefixConflict")

    def release(self, world: World, caller: Caller, row: Row) -> None:
        if world.db.where("subnets", subnetpool_id=row["id"]):
            message = "Unable to delete subnet pool: Subnet pool has existing allocations."
            raise Refusal(400, message, "SubnetPoolDeleteError")


def _within(block: Any, prefixes: list[Any]) -> bool:
    return any(block.version == prefix.version and block.subnet_of(prefix) for prefix in prefixes)


def cut_subnet(world: World, pool: Row, subnet: Row) -> str:
    """The range that a new subnet takes from a pool."""
    prefixes = _blocks(pool["prefixes"])
    taken = _blocks([other["cidr"] for other in world.db.where("subnets", subnetpool_id=pool["id"])])
    asked = [cidr(subnet["cidr"])] if subnet["cidr"] else []
    length = pool["default_prefixlen"] if subnet["prefixlen"] in (UNSET, None) else subnet["prefixlen"]
    length = asked[0].prefixlen if asked else length
    if not pool["min_prefixlen"] <= length <= pool["max_prefixlen"]:
        side = "Min" if length < pool["min_prefixlen"] else "Max"
        bound = f"{side.lower()}imum allowed prefix is {pool[f'{side.lower()}_prefixlen']}"
        message = f"Unable to allocate subnet with prefix length {length}, {bound}."
        raise Refusal(400, message, f"{side}PrefixSubnetAllocationError")
    for block in taken:
        prefixes = [
            part for free in prefixes for part in (free.address_exclude(block) if _within(block, [free]) else [free])
        ]
    choices = asked or [next(free.subnets(new_prefix=length)) for free in sorted(prefixes) if free.prefixlen <= length]
    if not choices or not _within(choices[0], prefixes):
        message = "Failed to allocate subnet: Cannot allocate requested subnet from the available set of prefixes."
        raise Refusal(500, message, "SubnetAllocationError")
    return str(choices[0])


SCOPES = Scopes()
POOLS = Pools()

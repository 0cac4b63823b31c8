"""Neutron's objects, by name or id."""

from __future__ import annotations

import functools
import re

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.lookups import Finder, octavia, only

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _find(what: str, path: str, key: str, cloud: Cloud, value: str) -> str:
    found = list(cloud.list("network", path, key, {"id": value})) if _UUID.fullmatch(value) else []
    found = found or list(cloud.list("network", path, key, {"name": value}))
    # Every project has a group called "default", and an administrator sees them all.
    own = [each for each in found if each.get("name") == value and each.get("project_id") == cloud.access.project_id]
    return only(what, value, own if own and key == "security_groups" else found)


def _finder(what: str, path: str, key: str) -> Finder:
    return functools.partial(_find, what, path, key)


FINDERS: dict[str, Finder] = {
    "neutron.address_scope": _finder("address scope", "/address-scopes", "address_scopes"),
    "neutron.network": _finder("network", "/networks", "networks"),
    "neutron.port": _finder("port", "/ports", "ports"),
    "neutron.qos_policy": _finder("QoS policy", "/qos/policies", "policies"),
    "neutron.router": _finder("router", "/routers", "routers"),
    "neutron.security_group": _finder("security group", "/security-groups", "security_groups"),
    "neutron.segment": _finder("segment", "/segments", "segments"),
    "neutron.subnet": _finder("subnet", "/subnets", "subnets"),
    "neutron.subnetpool": _finder("subnet pool", "/subnetpools", "subnetpools"),
    "neutron.lbaas.listener": octavia.FINDERS["octavia.listener"],
    "neutron.lbaas.loadbalancer": octavia.FINDERS["octavia.loadbalancer"],
    "neutron.lbaas.pool": octavia.FINDERS["octavia.pool"],
    "neutron.lbaas.provider": octavia.provider,
}

"""Neutron's objects, by name or id."""

from __future__ import annotations

import functools

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.lookups import UUID, Finder, octavia, only


def _find(what: str, path: str, key: str, cloud: Cloud, value: str) -> str:
    found = list(cloud.list("network", path, key, {"id": value})) if UUID.fullmatch(value) else []
    found = found or list(cloud.list("network", path, key, {"name": value}))
    # Every project has a group called "default", and an administrator sees them all.
    own = [each for each in found if each.get("name") == value and each.get("project_id") == cloud.access.project_id]
    return only(what, value, own if own and key == "security_groups" else found)


def _finder(what: str, path: str, key: str) -> Finder:
    return functools.partial(_find, what, path, key)


FINDERS: dict[str, Finder] = {
    "neutron.address_scope": _finder("address scope", "/address-scopes", "address_scopes"),
    "neutron.flow_classifier": _finder("flow classifier", "/sfc/flow_classifiers", "flow_classifiers"),
    "neutron.network": _finder("network", "/networks", "networks"),
    "neutron.port": _finder("port", "/ports", "ports"),
    "neutron.port_pair": _finder("port pair", "/sfc/port_pairs", "port_pairs"),
    "neutron.port_pair_group": _finder("port pair group", "/sfc/port_pair_groups", "port_pair_groups"),
    "neutron.qos_policy": _finder("QoS policy", "/qos/policies", "policies"),
    "neutron.router": _finder("router", "/routers", "routers"),
    "neutron.security_group": _finder("security group", "/security-groups", "security_groups"),
    "neutron.segment": _finder("segment", "/segments", "segments"),
    "neutron.subnet": _finder("subnet", "/subnets", "subnets"),
    "neutron.subnetpool": _finder("subnet pool", "/subnetpools", "subnetpools"),
    "neutron.taas.tap_flow": _finder("tap flow", "/taas/tap_flows", "tap_flows"),
    "neutron.taas.tap_service": _finder("tap service", "/taas/tap_services", "tap_services"),
    "neutron.lbaas.listener": octavia.FINDERS["octavia.listener"],
    "neutron.lbaas.loadbalancer": octavia.FINDERS["octavia.loadbalancer"],
    "neutron.lbaas.pool": octavia.FINDERS["octavia.pool"],
    "neutron.lbaas.provider": octavia.provider,
}

"""Octavia's objects, by name or id."""

from __future__ import annotations

import functools

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.lookups import Finder, only


def _find(what: str, key: str, cloud: Cloud, value: str) -> str:
    path = f"/lbaas/{key}"
    found = list(cloud.list("load_balancer", path, key, {"name": value}))
    return only(what, value, found or cloud.list("load_balancer", path, key, {"id": value}))


def _finder(what: str, key: str) -> Finder:
    return functools.partial(_find, what, key)


def _zone_profile(cloud: Cloud, value: str) -> str:
    found = cloud.list("load_balancer", "/lbaas/availabilityzoneprofiles", "availability_zone_profiles")
    return only("availability zone profile", value, found)


def _zone(cloud: Cloud, value: str) -> str:
    """A zone has a name and no id."""
    found = cloud.list("load_balancer", "/lbaas/availabilityzones", "availability_zones")
    return only("availability zone", value, ({"id": each["name"]} for each in found))


def provider(cloud: Cloud, value: str) -> str:
    found = cloud.list("load_balancer", "/lbaas/providers", "providers")
    return only("load balancer provider", value, ({"id": each["name"]} for each in found))


FINDERS: dict[str, Finder] = {
    "octavia.availabilityzone": _zone,
    "octavia.availabilityzoneprofile": _zone_profile,
    "octavia.flavor": _finder("load balancer flavor", "flavors"),
    "octavia.flavorprofile": _finder("flavor profile", "flavorprofiles"),
    "octavia.l7policy": _finder("L7 policy", "l7policies"),
    "octavia.listener": _finder("listener", "listeners"),
    "octavia.loadbalancer": _finder("load balancer", "loadbalancers"),
    "octavia.pool": _finder("pool", "pools"),
}

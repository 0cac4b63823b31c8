"""Names in Trove."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.lookups import Finder, fetched, nova, only


def instance(cloud: Cloud, value: str) -> str:
    if fetched(cloud, "database", "/instances", value):
        return value
    return only("database instance", value, cloud.list("database", "/instances", "instances"))


# Trove no longer lists flavors. It takes Nova's.
FINDERS: dict[str, Finder] = {"trove.flavor": nova.flavor, "trove.instance": instance}

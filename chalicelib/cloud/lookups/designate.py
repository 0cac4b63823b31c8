"""Names in Designate."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.lookups import Finder, fetched, only


def zone(cloud: Cloud, value: str) -> str:
    if fetched(cloud, "dns", "/zones", value):
        return value
    name = f"{value.lower().removesuffix('.')}."
    listed = cloud.list("dns", "/zones", "zones", {"name": name})
    return only("Designate Zone", value, (each | {"name": value} for each in listed if each["name"].lower() == name))


FINDERS: dict[str, Finder] = {"designate.zone": zone}

"""Names in Nova."""

from __future__ import annotations

import re

from chalicelib.cloud.client import Cloud, segment
from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.lookups import ZONES, Finder, only, resolve


def flavor(cloud: Cloud, value: str) -> str:
    # Without the parameter, an administrator is not shown private flavors.
    listed = cloud.once("flavors", lambda: list(cloud.list("compute", "/flavors", "flavors", {"is_public": "None"})))
    if not any(value in (each["id"], each["name"]) for each in listed):  # It may be newer than the shared listing.
        listed = list(cloud.list("compute", "/flavors", "flavors", {"is_public": "None"}))
    return only("Flavor", value, listed)


def keypair(cloud: Cloud, value: str) -> str:
    try:
        cloud.get("compute", f"/os-keypairs/{segment(value)}")
    except NotFound:
        raise NotFound(f"The Key ({value}) could not be found.", 404, "EntityNotFound") from None
    return value


def server(cloud: Cloud, value: str) -> str:
    try:
        return str(cloud.get("compute", f"/servers/{segment(value)}")["server"]["id"])
    except NotFound:
        pattern = re.sub(r"[^\w -]", ".", value)  # Nova reads the name as a regular expression.
        return only("Server", value, cloud.list("compute", "/servers", "servers", {"name": pattern}))


def host(cloud: Cloud, value: str) -> str:
    services = cloud.get("compute", "/os-services", params={"binary": "nova-compute"})["services"]
    return only("Host", value, ({"id": each["host"]} for each in services))


def network(cloud: Cloud, value: str) -> str:
    return str(resolve(cloud, "neutron.network", value))


def zones(cloud: Cloud, _: str) -> list[str]:
    return [zone["zoneName"] for zone in cloud.get("compute", "/os-availability-zone")["availabilityZoneInfo"]]


FINDERS: dict[str, Finder] = {
    "nova.flavor": flavor,
    "nova.host": host,
    "nova.keypair": keypair,
    "nova.network": network,
    "nova.server": server,
    ZONES: zones,
}

"""Names in Manila."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.lookups import Finder, fetched, only

API = "shared_file_system"


def _finder(what: str, path: str, key: str) -> Finder:
    def find(cloud: Cloud, value: str) -> str:
        if fetched(cloud, API, path, value):
            return value
        return only(what, value, cloud.list(API, path, key, {"name": value}))

    return find


def share_type(cloud: Cloud, value: str) -> str:
    return only("share type", value, cloud.list(API, "/types", "share_types", {"is_public": "all"}))


FINDERS: dict[str, Finder] = {
    "manila.security_service": _finder("security service", "/security-services", "security_services"),
    "manila.share_network": _finder("share network", "/share-networks", "share_networks"),
    "manila.share_snapshot": _finder("share snapshot", "/snapshots", "snapshots"),
    "manila.share_type": share_type,
}

"""Names in Cinder."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud, segment
from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.lookups import Finder, only


def _finder(what: str, collection: str, key: str) -> Finder:
    def find(cloud: Cloud, value: str) -> str:
        try:
            return str(cloud.get("block_storage", f"/{collection}/{segment(value)}")[key]["id"])
        except NotFound:
            return only(what, value, cloud.list("block_storage", f"/{collection}", collection, {"name": value}))

    return find


def volume_type(cloud: Cloud, value: str) -> str:
    return only("VolumeType", value, cloud.list("block_storage", "/types", "volume_types", {"is_public": "None"}))


def qos_specs(cloud: Cloud, value: str) -> str:
    return only("QoSSpecs", value, cloud.list("block_storage", "/qos-specs", "qos_specs"))


FINDERS: dict[str, Finder] = {
    "cinder.backup": _finder("Volume backup", "backups", "backup"),
    "cinder.qos_specs": qos_specs,
    "cinder.snapshot": _finder("VolumeSnapshot", "snapshots", "snapshot"),
    "cinder.volume": _finder("Volume", "volumes", "volume"),
    "cinder.vtype": volume_type,
}

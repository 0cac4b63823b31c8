"""Combinations of a server's properties that cannot work. Any value may be UNKNOWN."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.resources.nova import disks
from chalicelib.resources.schema import Props
from chalicelib.template.problems import Path
from chalicelib.template.unknown import UNKNOWN

Complaints = Iterator[tuple[Path, str]]


def conflict(*names: str) -> str:
    return f"Cannot define the following properties at the same time: {', '.join(names)}"


def entries(value: Any) -> list[tuple[int, dict[str, Any]]]:
    """The items of a list of maps that are known so far."""
    return [(i, each) for i, each in enumerate(value) if isinstance(each, dict)] if isinstance(value, list) else []


def check(props: Props) -> Complaints:
    yield from _networks(props)
    yield from _mappings(props)
    yield from _boot_source(props)
    if props["personality"] and props["personality"] is not UNKNOWN:
        # Each needs a microversion that no longer has personality.
        if any(each.get("volume_type") for _, each in entries(props["block_device_mapping_v2"])):
            yield ("personality",), conflict("personality", "block_device_mapping_v2/volume_type")
        if props["user_data_update_policy"] == "REBUILD":
            yield ("personality",), conflict("personality", "user_data_update_policy: REBUILD")
    if props["user_data_update_policy"] == "REBUILD" and not props["image"]:
        yield ("user_data_update_policy",), "A server that boots from a volume cannot be rebuilt. Use REPLACE or IGNORE"


def _networks(props: Props) -> Complaints:
    for index, entry in entries(props["networks"]):
        place = ("networks", index)
        given = {key for key, held in entry.items() if held}
        known = {key for key in given if entry[key] is not UNKNOWN}
        if not given & {"network", "port", "subnet", "allocate_network"}:
            yield place, 'One of the properties "network", "port", "allocate_network" or "subnet" should be set'
        if "allocate_network" in known and (len(given) > 1 or len(props["networks"]) > 1):
            yield place, "allocate_network must be the only key of the only entry in networks"
        if "port" in given:
            for other in known & {"fixed_ip", "port_extra_properties"}:
                yield place, conflict(f"networks/{other}", "networks/port")
            if props["security_groups"] and props["security_groups"] is not UNKNOWN:
                yield place, conflict("security_groups", "networks/port")


def _mappings(props: Props) -> Complaints:
    if entries(props["block_device_mapping"]) and entries(props["block_device_mapping_v2"]):
        yield (), conflict("block_device_mapping", "block_device_mapping_v2")
    for name, choices in (
        ("block_device_mapping", "volume_id or snapshot_id"),
        ("block_device_mapping_v2", "volume_id, snapshot_id, image, swap_size, ephemeral_size or ephemeral_format"),
    ):
        for index, entry in entries(props[name]):
            sources = [key for key in (*disks.SOURCES, "swap_size", "ephemeral_size") if entry.get(key)]
            if entry.get("ephemeral_format") and "ephemeral_size" not in sources:
                sources.append("ephemeral_format")
            if not sources:
                yield (name, index), f"Either {choices} must be specified"
            elif len(known := [key for key in sources if entry[key] is not UNKNOWN]) > 1:
                yield (name, index), conflict(*known)


def _boot_source(props: Props) -> Complaints:
    old, new = props["block_device_mapping"] or [], props["block_device_mapping_v2"] or []
    for value, deciding in ((old, "device_name"), (new, "boot_index")):
        if value is UNKNOWN or any(each is UNKNOWN or each.get(deciding) is UNKNOWN for each in value):
            return
    roots = [each for each in new if disks.is_root(each)]
    if not (props["image"] or roots or any(disks.is_first_device(each.get("device_name")) for each in old)):
        yield (), "Neither image nor bootable volume is specified"
    elif len(roots) + bool(props["image"] and props["image"] is not UNKNOWN) > 1:
        yield ("block_device_mapping_v2",), "Multiple bootable sources. Give the other volumes a boot_index of -1"

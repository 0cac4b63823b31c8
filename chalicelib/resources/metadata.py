"""A resource's metadata as guests and clients read it: the template's, the signals that it has received, and for a
server the configuration of its agent. It needs no type loaded, so that a guest's poll stays quick."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Any

from chalicelib.resources.context import Records, Row
from chalicelib.template.values import MASK

_SECRET_SETTINGS = ("password", "secret_access_key", "metadata_url")


class RunsAgent:
    """A type that honours the control `agent`, which is in `ctx.declared.controls`."""


def own(declared: Mapping[str, Any], signals: Mapping[str, Any]) -> dict[str, Any]:
    return {**declared, **signals.get("metadata", {})}


def of_scaling(data: Mapping[str, Any], *, busy: bool) -> dict[str, Any]:
    """What Heat keeps in the metadata of a group that scales. Tacker waits on it before it sends a signal."""
    if "aim" not in data:
        return {}
    shown: dict[str, Any] = {"scaling_in_progress": busy}
    if "quiet_until" in data:
        end = datetime.datetime.fromtimestamp(data["quiet_until"], datetime.UTC)
        shown["cooldown_end"] = {end.strftime("%Y-%m-%dT%H:%M:%S.%f"): f"exact_capacity : {data.get('size')}"}
    return shown


def compose(
    records: Records, physical_id: str | None, data: Mapping[str, Any], metadata: Mapping[str, Any], *, secrets: bool
) -> tuple[dict[str, Any], Row | None]:
    """Without `secrets`, for a reader, what would let one act as the guest is masked.

    Also gives a row to store if it is the guest that asks. That changes only when the configs do, and lets a time-out
    say how far the guest got.
    """
    if "agent" not in data:
        return dict(metadata), None
    from chalicelib.resources.software import rows  # Most stacks never need that family.

    server = rows.server(records, physical_id) if physical_id else rows.Server()
    configs, collect, asked = server.configs, data["agent"]["collect"], None
    if physical_id and (ids := [each["id"] for each in configs]) != server.asked:
        asked = Row(rows.GUEST, rows.guest_key(physical_id, "asked"), {"asked": ids})
    if not secrets:
        configs = [masked(each) for each in configs]
        collect = {name: _masked_section(section) for name, section in collect.items()}
    return rows.document(metadata, collect, configs), asked


def masked(config: dict[str, Any]) -> dict[str, Any]:
    """For a reader. A script and its inputs are where templates put passwords, and where guests' URLs and keys go."""
    inputs = [each | {key: MASK for key in ("value", "default") if each.get(key)} for each in config["inputs"]]
    return {**config, "config": MASK, "inputs": inputs, "options": dict.fromkeys(config.get("options") or (), MASK)}


def _masked_section(section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    return {key: MASK if value and key in _SECRET_SETTINGS else value for key, value in section.items()}

"""A resource's metadata, composed when it is asked for."""

from __future__ import annotations

from typing import Any

from chalicelib.engine.model import Version
from chalicelib.resources.software import rows
from chalicelib.store.records import ProjectRecords

MASK = "******"
_SECRET_SETTINGS = ("password", "secret_access_key", "metadata_url")


def compose(project: str, version: Version, *, secrets: bool = True, polled: bool = False) -> dict[str, Any]:
    """Without `secrets`, for a reader, what would let one act as the guest is masked. `polled`: the guest is asking."""
    if "agent" not in version.data:
        return own(version) if secrets else _without_tokens(own(version))
    records = ProjectRecords(project)
    server = rows.server(records, version.physical_id) if version.physical_id else rows.Server()
    configs, collect = server.configs, version.data["agent"]["collect"]
    if polled and version.physical_id and (ids := [each["id"] for each in configs]) != server.asked:
        # Written once for each change, so that a time-out can say how far the guest got.
        records.put(rows.GUEST, rows.guest_key(version.physical_id, "asked"), {"asked": ids})
    if not secrets:
        configs = [masked(each) for each in configs]
        collect = {name: _masked_section(section) for name, section in collect.items()}
    return rows.document(version.metadata if secrets else _without_tokens(version.metadata), collect, configs)


def own(version: Version) -> dict[str, Any]:
    """The template's metadata, and a handle's signals."""
    return {**version.metadata, **version.signals.get("metadata", {})}


def masked(config: dict[str, Any]) -> dict[str, Any]:
    """For a reader. A script and its inputs are where templates put passwords, and where guests' URLs and keys go."""
    inputs = [each | {key: MASK for key in ("value", "default") if each.get(key)} for each in config["inputs"]]
    return {**config, "config": MASK, "inputs": inputs, "options": dict.fromkeys(config.get("options") or (), MASK)}


def _masked_section(section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    return {key: MASK if value and key in _SECRET_SETTINGS else value for key, value in section.items()}


def _without_tokens(value: dict[str, Any]) -> dict[str, Any]:
    from chalicelib.engine.scope import hide_guest_secrets  # A guest's poll does without the engine.

    return dict(hide_guest_secrets(value))

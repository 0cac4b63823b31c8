"""A stack's snapshot of a volume is a Cinder backup, which unlike a Cinder snapshot outlives the volume."""

from __future__ import annotations

from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.resources.cinder import attaching
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.phases import once


def fetch(ctx: Context, backup: str) -> dict[str, Any]:
    try:
        found: dict[str, Any] = ctx.cloud.get("block_storage", f"/backups/{segment(backup)}")["backup"]
    except NotFound as error:  # Not to be taken for the volume's absence.
        raise Failed(str(error), "EntityNotFound") from None
    return found


def take(ctx: Context) -> bool:
    """True once the backup that `ctx.data["snapshot"]` names is whole."""
    try:
        return _take(ctx)
    except NotFound as error:
        attaching.fetch(ctx, str(ctx.id))  # Only the volume's own absence may pass for a finished delete.
        raise Failed(f"Volume backup failed: {error}", "EntityNotFound") from None


def _take(ctx: Context) -> bool:
    if "backup" not in ctx.state:
        label = f"{ctx.marker}-{ctx.serial}"
        listed = ctx.cloud.list("block_storage", "/backups/detail", "backups", {"volume_id": ctx.id})
        found = next((each for each in listed if each["description"] == label), None)
        body = {"volume_id": ctx.id, "name": ctx.physical_name(), "description": label, "force": True}
        ctx.state["backup"] = (found or ctx.cloud.post("block_storage", "/backups", {"backup": body})["backup"])["id"]
        ctx.data["snapshot"] = {"backup_id": ctx.state["backup"]}
        return False
    backup = fetch(ctx, ctx.state["backup"])
    if backup["status"] not in ("creating", "available"):
        raise Failed(f"Volume backup failed: {backup.get('fail_reason') or backup['status']}", "ResourceInError")
    return bool(backup["status"] == "available")


def discard(ctx: Context, backup: str) -> bool:
    path = f"/backups/{segment(backup)}"
    try:
        status = ctx.cloud.get("block_storage", path)["backup"]["status"]
    except NotFound:
        return True
    if status in ("creating", "restoring", "deleting"):
        return False
    if not once(ctx, "discard", lambda: ctx.cloud.delete("block_storage", path)):
        raise Failed(f"Cinder could not delete backup {backup}: it is {status}", "ResourceInError")
    return False

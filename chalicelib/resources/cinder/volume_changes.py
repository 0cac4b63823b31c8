"""Changes to an existing volume. Each compares with what Cinder shows, and returns True once that is as wanted."""

from __future__ import annotations

from typing import Any

from chalicelib.cloud import lookups
from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import CloudError
from chalicelib.resources.cinder import attaching
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed, NeedsReplacement
from chalicelib.resources.phases import once
from chalicelib.resources.text_maps import as_text

MARKER = "latent-marker"
SOUND = ("available", "in-use")
EXTEND_IN_USE = (3, 42)

Json = dict[str, Any]


def path(ctx: Context, rest: str = "") -> str:
    return f"/volumes/{segment(ctx.id)}{rest}"


def fetch(ctx: Context) -> Json:
    return attaching.fetch(ctx, str(ctx.id))


def settled(ctx: Context) -> Json | None:
    """The volume, once it is doing nothing."""
    volume = fetch(ctx)
    if volume["status"].startswith("error"):
        raise in_error(ctx, volume)
    return volume if volume["status"] in SOUND or attaching.shelved_with(ctx, volume) else None


def in_error(ctx: Context, volume: Json) -> Failed:
    try:
        query = {"resource_uuid": volume["id"]}
        listed = ctx.cloud.get("block_storage", "/messages", params=query, microversion="3.5")["messages"]
    except CloudError:  # The reason is a courtesy.
        listed = []
    reason = next((each["user_message"] for each in listed if each.get("resource_uuid") == volume["id"]), "Unknown")
    return Failed(f'Went to status {volume["status"]} due to "{reason}"', "ResourceInError")


def ready(ctx: Context) -> bool:
    if fetch(ctx)["status"] == "deleting":
        raise NeedsReplacement("The volume is being deleted")
    return settled(ctx) is not None


def _act(ctx: Context, action: str, body: Json, **options: Any) -> None:
    ctx.cloud.post("block_storage", path(ctx, "/action"), {action: body}, **options)


def listed(ctx: Context) -> list[Json]:
    """The project's volumes, from one listing that a whole discovery shares."""
    return ctx.cloud.once("volumes", lambda: list(ctx.cloud.list("block_storage", "/volumes/detail", "volumes")))


def relabel(ctx: Context, labels: dict[str, str], metadata: tuple[Json | None, Json | None] | None) -> bool:
    """`metadata` is the template's, before and after, if that is to be applied. What others set is kept."""
    volume = fetch(ctx)
    if any((volume[key] or "") != text for key, text in labels.items()):
        ctx.cloud.put("block_storage", path(ctx), {"volume": labels})
    if metadata is None:
        return True
    old, new = metadata
    ctx.data["metadata_keys"] = sorted({*(old or ()), *(new or ()), *ctx.data.get("metadata_keys", ())})
    for key in ctx.data["metadata_keys"]:
        if key not in (new or ()) and key in volume["metadata"]:
            ctx.cloud.delete("block_storage", path(ctx, f"/metadata/{segment(key)}"))
    wanted = as_text(new) | {MARKER: ctx.marker}  # A restored backup brings the marker of the volume that it came from.
    if not wanted.items() <= volume["metadata"].items():
        ctx.cloud.post("block_storage", path(ctx, "/metadata"), {"metadata": wanted})
    ctx.data["metadata_keys"] = sorted(new or ())
    return True


def type_id(ctx: Context, volume: Json) -> str:
    return str(lookups.resolve(ctx.cloud, "cinder.vtype", volume["volume_type"]))


def retype(ctx: Context, wanted: str | None) -> bool:
    if not wanted:
        return True
    if (volume := settled(ctx)) is None:
        return False
    if type_id(ctx, volume) == wanted:
        return True
    if not once(ctx, "retype", lambda: _act(ctx, "os-retype", {"new_type": wanted, "migration_policy": "never"})):
        raise Failed(f"Cinder did not change volume {ctx.id} to type {wanted}. That may need a migration")
    return False


def extend(ctx: Context, size: int | None) -> bool:
    if (volume := settled(ctx)) is None:
        return False
    if size is None or volume["size"] == size:
        return True
    if size < volume["size"]:
        if size == ctx.old["size"]:  # A rollback: the growth cannot be undone, and does no harm.
            ctx.notes.append(f"The volume stays at {volume['size']} GiB, because volumes cannot shrink")
            return True
        raise Failed("Shrinking volume is not supported.", "NotSupported")
    options = {"microversion": "3.42"} if volume["status"] == "in-use" else {}
    if not once(ctx, "extend", lambda: _act(ctx, "os-extend", {"new_size": size}, **options)):
        raise Failed(f"Volume resize failed: volume {ctx.id} still has {volume['size']} GiB")
    return False


def is_read_only(volume: Json) -> bool:
    return str(volume["metadata"].get("readonly")).lower() == "true"


def set_read_only(ctx: Context, flag: bool | None) -> bool:
    if (volume := settled(ctx)) is None:
        return False
    if is_read_only(volume) != bool(flag):
        _act(ctx, "os-update_readonly_flag", {"readonly": bool(flag)})
    return True


def restore(ctx: Context, backup: str) -> bool:
    if settled(ctx) is None:
        return False
    body = {"restore": {"volume_id": ctx.id}}
    if once(ctx, "restore", lambda: ctx.cloud.post("block_storage", f"/backups/{segment(backup)}/restore", body)):
        return False
    ctx.data["backup"] = backup
    return True


def step_aside(ctx: Context) -> bool:
    """Detach the volume. Where it was is stored first, and outlasts a failed update, for `step_back`."""
    if "detached" not in ctx.data:
        ctx.data["detached"] = [[each["server_id"], each["device"]] for each in fetch(ctx)["attachments"]]
        return not ctx.data["detached"]
    return all(attaching.detach(ctx, server, str(ctx.id)) for server, _ in ctx.data["detached"])


def step_back(ctx: Context) -> bool:
    if not all(attaching.attach(ctx, server, str(ctx.id), device) for server, device in ctx.data.get("detached", ())):
        return False
    ctx.data.pop("detached", None)
    return True

"""OS::Cinder::Volume."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.quotas import Quota
from chalicelib.resources import text_maps
from chalicelib.resources.cinder import attaching, backups
from chalicelib.resources.cinder import volume_changes as changes
from chalicelib.resources.cinder.volume_changes import MARKER, SOUND, Json
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result, Retry
from chalicelib.resources.importing import CHOSEN, Discoverable, Found
from chalicelib.resources.phases import advance, forget, once, pending
from chalicelib.resources.protocols import (
    Findable,
    HoldsData,
    Metered,
    Objecting,
    Observable,
    Readable,
    SavedOnDelete,
    Snapshotting,
)
from chalicelib.resources.schema import Attribute, Props, boolean, integer, legacy, map_of, string
from chalicelib.template.problems import Path
from chalicelib.template.unknown import UNKNOWN

_SOURCES = {"image": "imageRef", "snapshot_id": "snapshot_id", "source_volid": "source_volid"}
# Heat gives these as Python's text of the value, such as "None" or "False".
_AS_TEXT = {
    "attachments": "Its attachments, as text.",
    "availability_zone": "Its zone.",
    "bootable": "Whether a server can boot from it.",
    "created_at": "When it was made.",
    "encrypted": "Whether it is encrypted.",
    "size": "In GiB.",
    "snapshot_id": "The snapshot that it came from.",
    "source_volid": "The volume that it is a copy of.",
    "status": "Such as `available` or `in-use`.",
    "volume_type": "Its type's name.",
}


def _properties(volume: Json) -> dict[str, Any]:
    shown = ("name", "description", "size", "availability_zone", "snapshot_id", "source_volid")
    # Cinder keeps a few notes of its own there.
    others = (MARKER, "readonly", "attached_mode", "src_backup_id")
    return {name: volume.get(name) for name in shown} | {
        "image": (volume.get("volume_image_metadata") or {}).get("image_id"),
        "metadata": {key: held for key, held in volume["metadata"].items() if key not in others},
        "read_only": changes.is_read_only(volume),
    }


class BaseVolume(ResourceType, Findable, HoldsData, Metered, Readable, SavedOnDelete):
    """Making, saving and deleting a volume."""

    service = "block-storage"

    @property
    def category(self) -> str:
        return "cinder.volume"

    def spec(self, ctx: Context) -> Props:
        """The properties, as those of OS::Cinder::Volume."""
        return ctx.props

    def uses(self, props: Props) -> Mapping[Quota, Any]:
        return {
            Quota("block_storage", "volumes"): 1,
            Quota("block_storage", "gigabytes"): props["size"] or props["Size"],
        }

    def describe(self, volume: Json) -> dict[str, Any]:
        metadata = {key: held for key, held in volume["metadata"].items() if key != MARKER}
        return {"show": volume | {"metadata": metadata}}

    def create(self, ctx: Context) -> Result:
        spec = self.spec(ctx)
        if ctx.id is None:
            self._start(ctx, spec)
            return Pending(0.5)
        if (volume := changes.settled(ctx)) is None:
            return Pending(0.5)
        if spec["backup_id"]:  # A backup brings its own name and metadata.
            ctx.data["backup"] = spec["backup_id"]
            labels = {"name": spec["name"] or ctx.physical_name(), "description": spec["description"] or ""}
            changes.relabel(ctx, labels, (None, spec["metadata"]))
        if spec["read_only"]:
            changes.set_read_only(ctx, True)
        return Done(self.describe(changes.fetch(ctx) if spec["backup_id"] or spec["read_only"] else volume))

    def _start(self, ctx: Context, spec: Props) -> None:
        volume = {key: spec[key] for key in ("size", "description", "availability_zone", "volume_type") if spec[key]}
        volume["name"] = spec["name"] or ctx.physical_name()
        volume["metadata"] = text_maps.as_text(spec["metadata"]) | {MARKER: ctx.marker}
        options = {}
        if spec["backup_id"]:  # It is a later state of whatever the volume was first made from.
            volume["backup_id"], options["microversion"] = spec["backup_id"], "3.47"
            volume["size"] = spec["size"] or backups.fetch(ctx, spec["backup_id"])["size"]
        else:
            volume |= {field: spec[key] for key, field in _SOURCES.items() if spec[key]}
        hints = {"OS-SCH-HNT:scheduler_hints": spec["scheduler_hints"]} if spec["scheduler_hints"] else {}
        ctx.id = ctx.cloud.post("block_storage", "/volumes", {"volume": volume, **hints}, **options)["volume"]["id"]

    def find(self, ctx: Context) -> list[str]:
        query = {"metadata": json.dumps({MARKER: ctx.marker})}
        listed = ctx.cloud.list("block_storage", "/volumes/detail", "volumes", query)
        marked = [each for each in listed if each["metadata"].get(MARKER) == ctx.marker]
        # A copy that someone restored from this volume's backup has the marker too, and must not go as a twin.
        source = None if "backup" in ctx.data else self.spec(ctx)["backup_id"]
        return [each["id"] for each in marked if each["metadata"].get("src_backup_id") in (None, source)]

    def delete(self, ctx: Context) -> Result:
        if ctx.id is None:
            return Done()
        try:
            volume = changes.fetch(ctx)
        except NotFound:
            return Done()
        status = volume["status"]
        if ctx.declared.deletion_policy == "Snapshot":
            if status in SOUND or "backup" in ctx.state:
                if not advance(ctx, backup=lambda: backups.take(ctx)):
                    return pending(ctx)
            elif status.startswith("error") and ctx.attributes.get("show"):  # One that was never built holds nothing.
                remedy = "Have an admin reset its state, or delete it yourself to do without the backup"
                message = f"Volume {ctx.id} is {status}, so Cinder cannot make the backup that deletion_policy asks for"
                raise Failed(f"{message}. {remedy}", "ResourceInError")
        if (shelved := attaching.shelved_with(ctx, volume)) or status == "in-use":
            servers = [shelved] if shelved else [str(each["server_id"]) for each in volume["attachments"]]
            if not servers or not set(servers) <= set(ctx.step.given.get("going", ())):
                raise Retry(f"Volume in use by server {', '.join(servers)}", "Conflict", blockers=servers)
            for server in servers:  # Each is to be deleted too, and may be waiting for this.
                attaching.detach(ctx, server, ctx.id)
            return Pending(0.5)
        if status != "available" and not status.startswith("error"):
            return Pending(0.5)
        if once(ctx, "delete", lambda: ctx.cloud.delete("block_storage", changes.path(ctx))):
            return Pending(0.5)
        forget(ctx, "delete")
        raise Failed(f"Cinder could not delete volume {ctx.id}: it is {status}", "ResourceInError")

    def read(self, ctx: Context) -> Mapping[str, Any]:
        return self.describe(changes.fetch(ctx))

    def check(self, ctx: Context) -> Result:
        volume = changes.fetch(ctx)
        if volume["status"].startswith("error") or volume["status"] == "deleting":
            raise Failed(f"'status': expected '{list(SOUND)}', got '{volume['status']}'")
        return Done(self.describe(volume))


class Volume(BaseVolume, Discoverable, Objecting, Observable, Snapshotting):
    """A block storage volume."""

    name = "OS::Cinder::Volume"
    properties = {
        "availability_zone": string("The zone to make it in."),
        "backup_id": string("A backup to fill it from. A change overwrites it.", update=True, lookup="cinder.backup"),
        "description": string("Free text.", update=True),
        "image": string("An image to fill it from.", lookup="glance.image"),
        "imageRef": legacy("image"),
        "metadata": map_of("Cinder's metadata.", default={}, update=True),
        "multiattach": boolean("Only false. Today a volume's type decides this."),
        "name": string("The volume's name.", update=True),
        "read_only": boolean("Whether servers may only read it.", update=True),
        "scheduler_hints": map_of("Hints for placement."),
        "size": integer("In GiB. It can grow, but not shrink.", minimum=1, update=True),
        "snapshot_id": string("A snapshot to fill it from.", lookup="cinder.snapshot"),
        "source_volid": string("A volume to copy.", lookup="cinder.volume"),
        "volume_type": string("The volume's type.", update=True, lookup="cinder.vtype"),
    }
    attributes = {
        **{name: Attribute(text, live=name in ("attachments", "status")) for name, text in _AS_TEXT.items()},
        "attachments_list": Attribute("Its attachments.", "list", live=True),
        "display_description": Attribute("Its description."),
        "display_name": Attribute("Its name."),
        "metadata": Attribute("Its metadata, as JSON."),
        "metadata_values": Attribute("Its metadata.", "map"),
        "multiattach": Attribute("Whether several servers may attach it.", "boolean"),
    }
    usual = {"availability_zone": "nova", "read_only": False, "snapshot_id": CHOSEN, "source_volid": CHOSEN}

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        if props["multiattach"] is True:
            yield ("multiattach",), "Cinder no longer takes multiattach. Use a volume_type that allows it"
        if props["backup_id"]:
            return
        if len(sources := [key for key in _SOURCES if props[key] and props[key] is not UNKNOWN]) > 1:
            yield (), f"Cannot define the following properties at the same time: {', '.join(sources)}"
        if not (props["size"] or props["snapshot_id"] or props["source_volid"]):
            yield (), "Give a size, or one of backup_id, snapshot_id and source_volid"

    def replaces(self, ctx: Context) -> Iterable[str]:
        return [name for name in super().replaces(ctx) if name != "multiattach"]

    def objection(self, ctx: Context) -> str | None:
        old, new = ctx.old["size"], ctx.props["size"]
        if isinstance(old, int) and isinstance(new, int) and new < old:
            return f"Shrinking volume is not supported. Keep size at {old}, or copy the data to a new, smaller volume."
        return None

    def erases(self, ctx: Context) -> bool:
        fresh = "backup_id" in ctx.changed and ctx.props["backup_id"] not in (None, "", ctx.data.get("backup"))
        return fresh or ctx.step.restoring

    def needs_update(self, ctx: Context) -> bool:
        return bool(ctx.changed or ctx.data.get("detached"))

    def describe(self, volume: Json) -> dict[str, Any]:
        shown = super().describe(volume)["show"]
        return {name: str(shown.get(name)) for name in _AS_TEXT} | {
            "show": shown,
            "attachments_list": shown["attachments"],
            "display_description": shown["description"],
            "display_name": shown["name"],
            "metadata": json.dumps(shown["metadata"]),
            "metadata_values": shown["metadata"],
            "multiattach": shown.get("multiattach"),
        }

    def update(self, ctx: Context) -> Result:
        old, new, changed = ctx.old, ctx.props, ctx.changed
        restoring = self.erases(ctx)
        # An imported volume has labels that its template may not give, and a backup brings its own.
        labels = {"name": new["name"] or ctx.physical_name(), "description": new["description"] or ""}
        labels = {key: text for key, text in labels.items() if key in changed or restoring}
        metadata = (old["metadata"], new["metadata"]) if "metadata" in changed or restoring else None
        # What is attached can neither be overwritten nor change its mode, nor grow on an older cloud.
        aside = restoring or ("read_only" in changed and bool(old["read_only"]) != bool(new["read_only"]))
        aside |= "size" in changed and ctx.cloud.max_microversion("block_storage") < changes.EXTEND_IN_USE
        try:
            done = advance(
                ctx,
                ready=lambda: changes.ready(ctx),
                aside=lambda: not aside or changes.step_aside(ctx),
                size=lambda: "size" not in changed or changes.extend(ctx, new["size"]),
                restore=lambda: not restoring or changes.restore(ctx, new["backup_id"]),
                labels=lambda: changes.relabel(ctx, labels, metadata),
                type=lambda: "volume_type" not in changed or changes.retype(ctx, new["volume_type"]),
                mode=lambda: "read_only" not in changed or changes.set_read_only(ctx, new["read_only"]),
                back=lambda: changes.step_back(ctx),
            )
        except NotFound as error:
            changes.fetch(ctx)  # Only the volume's own absence may have it replaced.
            raise Failed(str(error), "EntityNotFound") from None
        return Done(self.read(ctx)) if done else Pending(0.5)

    def observe(self, ctx: Context) -> Mapping[str, Any]:
        volume, props = changes.fetch(ctx), ctx.props
        actual = {key: volume[key] for key in ("name", "description", "size") if props[key]}
        actual["metadata"] = text_maps.observed(props["metadata"], volume["metadata"])
        if props["read_only"] is not None:
            actual["read_only"] = changes.is_read_only(volume)
        if props["volume_type"]:
            actual["volume_type"] = changes.type_id(ctx, volume)
        return actual

    def survey(self, ctx: Context) -> dict[str, Any]:
        return _properties(changes.fetch(ctx))

    def discover(self, ctx: Context) -> Iterator[Found]:
        try:
            usual_type = ctx.cloud.get("block_storage", "/types/default")["volume_type"]["name"]
        except NotFound:
            usual_type = None
        for volume in changes.listed(ctx):
            given = _properties(volume) | {
                "volume_type": None if volume["volume_type"] == usual_type else volume["volume_type"]
            }
            yield Found(
                volume["id"],
                given,
                volume["name"] or "",
                part_of=tuple(each["server_id"] for each in volume["attachments"]),
            )

    def snapshot(self, ctx: Context) -> Result:
        return Done() if backups.take(ctx) else pending(ctx)

    def delete_snapshot(self, ctx: Context) -> Result:
        return Done() if backups.discard_copy(ctx, ctx.step.given) else Pending()

    def restored(self, props: Props, snapshot: Mapping[str, Any]) -> Props:
        if not snapshot.get("backup_id"):
            return props
        # Without its image it is replaced: a server's root volume cannot be detached to be overwritten.
        return Props({key: held for key, held in props.items() if key != "image"}, backup_id=snapshot["backup_id"])

"""OS::Cinder::VolumeAttachment.

An attachment takes no marker. `ctx.data["attachment"]` is stored once Nova has shown that there is none yet, so one
that exists afterwards is ours.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from chalicelib.cloud.errors import NotFound
from chalicelib.resources.cinder import attaching, volume_changes
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.importing import Discoverable, Found
from chalicelib.resources.nova.disks import is_first_device
from chalicelib.resources.protocols import Findable, Lending, Readable
from chalicelib.resources.schema import Props, string


class VolumeAttachment(ResourceType, Claiming, Discoverable, Findable, Lending, Readable):
    """A volume, attached to a server."""

    name = "OS::Cinder::VolumeAttachment"
    service = "block-storage"
    properties = {
        "instance_uuid": string("The server's id.", required=True, update=True),
        "mountpoint": string("The device to ask for, such as /dev/vdb. The guest may choose another.", update=True),
        "volume_id": string("The volume.", required=True, update=True, lookup="cinder.volume"),
    }
    spelling: ClassVar[Mapping[str, str]] = {"server": "instance_uuid", "volume": "volume_id", "device": "mountpoint"}

    def _wanted(self, props: Props) -> dict[str, Any]:
        return {role: props[name] or None for role, name in self.spelling.items()}

    def claims(self, own: Holder) -> Iterable[Claim]:
        wanted = self._wanted(own.props)
        return [
            *attaching.claims(own, wanted["volume"], wanted["server"]),
            *named("device", wanted["device"], "of", wanted["server"]),
        ]

    def create(self, ctx: Context) -> Result:
        wanted = self._wanted(ctx.props)
        if "attachment" not in ctx.data:
            if attaching.in_nova(ctx, wanted["server"], wanted["volume"]):
                raise Failed(f"Volume {wanted['volume']} is already attached to server {wanted['server']}", "Conflict")
            ctx.data["attachment"] = wanted
            return Pending(0)
        if not attaching.attach(ctx, **wanted):
            return Pending()
        ctx.id = wanted["volume"]
        return Done(self.read(ctx))

    def find(self, ctx: Context) -> list[str]:
        made = ctx.data.get("attachment")
        return [made["volume"]] if made and attaching.in_nova(ctx, made["server"], made["volume"]) else []

    def update(self, ctx: Context) -> Result:
        if (made := ctx.data.get("attachment")) and made != self._wanted(ctx.props):
            if not attaching.detach(ctx, made["server"], made["volume"]):
                return Pending()
            del ctx.data["attachment"]
        return self.create(ctx)

    def delete(self, ctx: Context) -> Result:
        made = ctx.data.get("attachment")
        return Done() if not made or attaching.detach(ctx, made["server"], made["volume"]) else Pending()

    def release(self, ctx: Context) -> Result:
        if isinstance(result := self.delete(ctx), Done):
            ctx.data.pop("attachment", None)
        return result

    def read(self, ctx: Context) -> Mapping[str, Any]:
        wanted = self._wanted(ctx.props)
        if not (found := attaching.in_nova(ctx, wanted["server"], wanted["volume"])):
            raise NotFound(f"Volume {wanted['volume']} is not attached to server {wanted['server']}", 404)
        return {"show": found}

    def survey(self, ctx: Context) -> dict[str, Any]:
        if ctx.id != (volume := self._wanted(ctx.props)["volume"]):
            raise Failed(f"An attachment has the id of its volume, {volume}. Give that as its import_id.")
        self.read(ctx)
        return dict(ctx.props)

    def discover(self, ctx: Context) -> list[Found]:
        """A root disk is among its server's own properties."""
        return [
            Found(volume["id"], {"instance_uuid": server, "volume_id": volume["id"]}, part_of=(volume["id"], server))
            for volume in volume_changes.listed(ctx)
            for each in volume["attachments"]
            if (server := each["server_id"]) and not is_first_device(each["device"])
        ]

    def adopt(self, ctx: Context) -> Result:
        ctx.data["attachment"] = self._wanted(ctx.props)
        return Done(self.read(ctx))

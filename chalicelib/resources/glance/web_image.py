"""An image that Glance downloads."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.resources import text_maps
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, Result
from chalicelib.resources.json_patch import pointer
from chalicelib.resources.markers import Body, InExtra
from chalicelib.resources.rest import KEEP, OWN, Field, RestType
from chalicelib.resources.schema import Props, boolean, integer, list_of, map_of, string
from chalicelib.template.problems import Path
from chalicelib.template.unknown import UNKNOWN, has_unknown

_PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
_UUID = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_AMAZON = ("ami", "ari", "aki")
_OPTIONAL = ("architecture", "kernel_id", "ramdisk_id", "os_distro", "os_version")


class WebImage(RestType):
    """An image that Glance downloads from a URL. The cloud must offer the `web-download` import method."""

    name = "OS::Glance::WebImage"
    category = "glance.image"
    service, api, path = "image", "image", "/images"
    marker = InExtra()
    status_field, ready, broken = "status", ("active", "deactivated"), ("killed",)
    gone = ("deleted", "pending_delete")
    poll = 2.0
    properties = {
        "location": string("The URL to download.", required=True),
        "disk_format": string(
            "The disk's format.",
            required=True,
            allowed=(*_AMAZON, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"),
        ),
        "container_format": string(
            "What the disk is wrapped in.", required=True, allowed=(*_AMAZON, "bare", "ovf", "ova", "docker")
        ),
        "name": string("Its name. By default, one is made from the stack's and the resource's."),
        "id": string("Its id. Glance never gives one out twice, so an image with this cannot be replaced."),
        "min_disk": integer("The least disk, in GiB, that boots it.", default=0, minimum=0),
        "min_ram": integer("The least memory, in MiB, that boots it.", default=0, minimum=0),
        "protected": boolean("Whether Glance refuses to delete it.", default=False, update=True),
        "active": boolean("Whether it can be downloaded and booted.", default=True, update=True),
        "visibility": string(
            "Who can see it.", default="private", allowed=("public", "private", "community", "shared"), update=True
        ),
        "members": list_of("The ids of the projects that a shared image is offered to.", item=string(), update=True),
        "owner": string("The id of the project that owns it.", update=True),
        "tags": list_of("Labels.", item=string(), update=True),
        "architecture": string("The processor that it is for.", update=True),
        "os_distro": string("The operating system's common name.", update=True),
        "os_version": string("The operating system's version.", update=True),
        "kernel_id": string("The id of the image of its kernel.", pattern=_UUID, update=True),
        "ramdisk_id": string("The id of the image of its RAM disk.", pattern=_UUID, update=True),
        "extra_properties": map_of("Any other properties, such as `hw_disk_bus`.", default={}, update=True),
    }
    fields = {
        **dict.fromkeys(("location", "active", "members", "extra_properties"), OWN),
        **dict.fromkeys(_OPTIONAL, Field(empty=None)),
        "owner": Field(empty=KEEP),
    }

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        disk, container, visibility = props["disk_format"], props["container_format"], props["visibility"]
        if container in _AMAZON and isinstance(disk, str) and disk != container:
            yield ("disk_format",), f"Invalid mix of disk and container formats. With {container}, they must match."
        if isinstance(props["members"], list) and props["members"] and visibility not in ("shared", UNKNOWN):
            yield ("members",), "members property should only be specified for visibility with value shared."
        extras = props["extra_properties"] if isinstance(props["extra_properties"], dict) else {}
        for name in sorted(extras.keys() & self.properties.keys() - {"location", "active", "members"}):
            both = [props[name], extras[name]]
            if props[name] is not None and not has_unknown(both) and str(both[0]).lower() != str(both[1]).lower():
                yield ("extra_properties", name), f"{name} is a property of its own, which would win. Set it there."

    def create_body(self, ctx: Context) -> Body:
        # Protection comes last, or a failed download would leave an empty image that nothing could delete.
        fixed = {"id": self._id(ctx), "protected": False}
        return _extras(ctx.props) | super().create_body(ctx) | fixed

    def update_body(self, ctx: Context, found: Body) -> Body:
        dropped = dict.fromkeys(text_maps.dropped(ctx.old["extra_properties"], ctx.props["extra_properties"]))
        return dropped | _extras(ctx.props) | super().update_body(ctx, found)

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return [self.call(ctx, "GET", f"{self.path}/{segment(self._id(ctx))}")]

    def create(self, ctx: Context) -> Result:
        if ctx.id is None:
            ctx.id = self.id_of(self.post(ctx, self.marker.put(self.create_body(ctx), ctx.marker)))
            return Pending(0)
        found = self.fetch(ctx)
        self.require_sound(found)
        if found["status"] == "queued" and not found.get("os_glance_import_task"):
            # A failed import puts the image back in the queue.
            if ctx.state.get("importing") or found.get("os_glance_failed_import"):
                raise Failed(f"Glance could not import the image: {self._why(ctx)}", "ResourceInError")
            self.begin_import(ctx)
            ctx.state["importing"] = True
        if self.is_busy(found):
            return Pending(self.poll)
        return self._configure(ctx, found, {"protected": ctx.props["protected"]})

    def begin_import(self, ctx: Context) -> None:
        method = {"name": "web-download", "uri": ctx.props["location"]}
        self.call(ctx, "POST", f"{self.item(ctx)}/import", {"method": method})

    def update(self, ctx: Context) -> Result:
        found = self.fetch(ctx)
        return self._configure(ctx, found, self.update_body(ctx, found))

    def observe(self, ctx: Context) -> Mapping[str, Any]:
        found = self.fetch(ctx)
        seen = self.actual(ctx, dict.fromkeys(_OPTIONAL) | found) | {"active": found["status"] != "deactivated"}
        given = ctx.props["extra_properties"]
        seen["extra_properties"] = text_maps.observed(given, text_maps.as_text(found))
        if ctx.props["members"]:
            members = self._members(ctx, found)
            seen["members"] = [each for each in ctx.props["members"] if each in members]
        return seen

    def _configure(self, ctx: Context, found: Body, body: Body) -> Result:
        """A null in `body` removes a property. Members can be changed only while the image is shared."""
        members, wanted = self._members(ctx, found), ctx.props["members"] or []
        for member in members.intersection(ctx.old["members"] or ()).difference(wanted):
            ctx.cloud.delete(self.api, f"{self.item(ctx)}/members/{segment(member)}")
        changes = [
            {"op": "remove" if value is None else "add", "path": pointer(key), "value": value}
            for key, value in body.items()
            if found.get(key) != value
        ]
        if changes:
            found = ctx.cloud.call(self.api, "PATCH", self.item(ctx), json=changes, headers=_PATCH)
        for member in sorted(set(wanted) - self._members(ctx, found)) if wanted else ():
            self.call(ctx, "POST", f"{self.item(ctx)}/members", {"member": member})
        if (found["status"] == "active") != ctx.props["active"]:
            self.call(ctx, "POST", f"{self.item(ctx)}/actions/{'reactivate' if ctx.props['active'] else 'deactivate'}")
        return Done(self.read(ctx))

    def _members(self, ctx: Context, found: Body) -> set[str]:
        if found["visibility"] != "shared":
            return set()
        return {each["member_id"] for each in self.call(ctx, "GET", f"{self.item(ctx)}/members")["members"]}

    def _id(self, ctx: Context) -> str:
        return str(ctx.props["id"] or uuid.uuid5(uuid.NAMESPACE_OID, ctx.marker))

    def _why(self, ctx: Context) -> str:
        try:
            tasks = self.call(ctx, "GET", f"{self.item(ctx)}/tasks")["tasks"]
        except NotFound:  # An older Glance.
            tasks = []
        return next((str(each["message"])[:500] for each in tasks if each.get("message")), "it gave no reason")


def _extras(props: Props) -> Body:
    """Glance's own fields keep their types. Any other must be text."""
    typed = ("os_hidden", "min_disk", "min_ram")
    return {key: value if key in typed else str(value) for key, value in props["extra_properties"].items()}

"""A server that no stack made, as the properties of OS::Nova::Server."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.resources.cinder import volume_changes
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.importing import Discoverable, Found
from chalicelib.resources.markers import is_marker, without_markers
from chalicelib.resources.neutron.base import chosen_addresses, default_group
from chalicelib.resources.nova import api, disks, ports
from chalicelib.resources.nova.api import Json
from chalicelib.resources.nova.server_rules import entries

_VOLUMES = "os-extended-volumes:volumes_attached"


class SurveyedServer(Discoverable):
    """Nova shows a member no user data, so an import takes the template's word for that."""

    usual = {"availability_zone": "nova", "config_drive": False}

    def survey(self, ctx: Context) -> dict[str, Any]:
        server, props = api.fetch(ctx), ctx.props
        if server["tenant_id"] != ctx.stack.project:
            raise Failed(f"{ctx.id} belongs to another project. To read it, use external_id.", "Conflict")
        given = _plain(server)
        attached = [each["id"] for each in server.get(_VOLUMES, ())]
        for name in ("block_device_mapping", "block_device_mapping_v2"):
            if any(each.get("volume_id") not in (None, "", *attached) for _, each in entries(props[name])):
                given[name] = [{"volume_id": each} for each in attached]
        if named := [each for each in props["security_groups"] or () if each]:
            held = {group for port in ports.where(ctx, device_id=ctx.id) for group in port.get("security_groups", ())}
            if not {ports.group_id(ctx, each) for each in named} <= held:
                given["security_groups"] = sorted(held)
        return given

    def discover(self, ctx: Context) -> Iterator[Found]:
        listed = list(ctx.cloud.list("compute", "/servers/detail", "servers", microversion=api.READING))
        attached: dict[str, list[Json]] = {each["id"]: [] for each in listed}
        for port in sorted(ports.where(ctx, project_id=ctx.stack.project), key=lambda each: each.get("created_at", "")):
            attached.get(port["device_id"], []).append(port)
        floating = ctx.cloud.list("network", "/floatingips", "floatingips", {"project_id": ctx.stack.project})
        pointing = {each["port_id"]: each["id"] for each in floating}
        return (_found(ctx, server, attached[server["id"]], pointing) for server in listed)


def _plain(server: Json) -> dict[str, Any]:
    shown = without_markers(server)
    return {name: shown.get(name) for name in ("name", "key_name", "metadata", "tags")} | {
        "flavor": server["flavor"]["id"],
        "image": (server["image"] or {}).get("id"),
        "availability_zone": server.get("OS-EXT-AZ:availability_zone"),
        "config_drive": bool(server.get("config_drive")),
    }


def _is_novas(server: Json, port: Json) -> bool:
    """Nova deletes a port that it made when that is detached, so such a port cannot be a resource of its own.

    Nothing shows who made a port. Nova's have no name, and are no older than their server.
    """
    return not port.get("name") and port.get("created_at", server["created"]) >= server["created"]


def _found(ctx: Context, server: Json, attached: list[Json], pointing: dict[str, str]) -> Found:
    given = _plain(server) | {"user_data_format": "RAW"}
    found = Found(server["id"], given, server["name"], tuple(given["tags"] or ()))
    found.remarks = ("Nova does not show its user data, if it has any",)
    own = [port for port in attached if _is_novas(server, port)]
    given["networks"] = [_entry(ctx, port, pointing) if port in own else {"port": port["id"]} for port in attached] or [
        {"allocate_network": "none"}
    ]
    groups = sorted(set.intersection(*(set(port.get("security_groups", ())) for port in own))) if own else []
    if groups and groups != [default_group(ctx)]:
        if len(own) < len(attached):
            found.remarks += ("a template cannot give it both security_groups and ports, so its groups are left out",)
        else:
            given["security_groups"] = ["default" if each == default_group(ctx) else each for each in groups]
    volumes = server.get(_VOLUMES, ())
    if not server["image"]:
        given["block_device_mapping_v2"] = [{"volume_id": each} for each in _root_disks(ctx, server)]
    found.covers = tuple(port["id"] for port in own)
    found.takes = (
        *(port["id"] for port in attached if is_marker(port.get("description"))),
        *(each["id"] for each in volumes if each.get("delete_on_termination")),
    )
    return found


def _entry(ctx: Context, port: Json, pointing: dict[str, str]) -> Json:
    address = next((each.get("ip_address") for each in chosen_addresses(ctx, port)), None)
    return {"network": port["network_id"], "fixed_ip": address, "floating_ip": pointing.get(port["id"])}


def _root_disks(ctx: Context, server: Json) -> list[str]:
    return [
        volume["id"]
        for volume in volume_changes.listed(ctx)
        for each in volume["attachments"]
        if each["server_id"] == server["id"] and disks.is_first_device(each["device"])
    ]

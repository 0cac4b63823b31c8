"""Creating a server: what is refused at once, and what fails only in the build."""

import base64
from typing import Any

from chalicelib.local.sim.faults import NO_HOST
from chalicelib.local.sim.glance import visible_image
from chalicelib.local.sim.guests.player import start_guest
from chalicelib.local.sim.nova import disks, interfaces
from chalicelib.local.sim.nova.common import checked_metadata, checked_name, checked_tags, invalid, links, routes
from chalicelib.local.sim.nova.groups import has_room
from chalicelib.local.sim.nova.offers import MAX_SERVERS, flavor_id
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, check, unsimulated
from chalicelib.local.sim.world import ZONE, World, deferred

FIELDS: Row = {
    **dict.fromkeys(("name", "imageRef", "key_name", "user_data", "adminPass", "availability_zone"), str),
    **dict.fromkeys(("accessIPv4", "accessIPv6", "OS-DCF:diskConfig"), str),
    **dict.fromkeys(("security_groups", "block_device_mapping", "block_device_mapping_v2"), list),
    **dict.fromkeys(("flavorRef", "min_count", "max_count"), str | int),
    "metadata": dict,
    "config_drive": bool | str,
}


def _fields(version: int) -> Row:
    fields = FIELDS | {"networks": list | str if version >= 37 else list}
    fields |= {"description": str | None} if version >= 19 else {}
    fields |= {"tags": list} if version >= 52 else {}
    fields |= {"personality": list} if version < 57 else {}
    return fields | ({"hostname": str} if version >= 90 else {})


def checked_image(world: World, caller: Caller, key: str) -> str:
    if not (image := visible_image(world, caller, key)):
        raise Refusal(400, "Can not find requested image")
    if image["status"] != "active":
        raise Refusal(400, f"Image {key} is not active.")
    return key


def checked_key(world: World, caller: Caller, name: str | None) -> str | None:
    if name is not None and not world.db.get("keypairs", f"{caller.user_id}/{name}"):
        raise Refusal(400, "Invalid key_name provided.")
    return name


def checked_user_data(text: str | None) -> str | None:
    if text is not None:
        if len(text) > 65535:
            raise invalid("user_data", "…", "It is too long")
        try:
            base64.b64decode(text)
        except ValueError:
            raise invalid("user_data", "…", "It is not a 'base64'") from None
    return text


def security_group(world: World, caller: Caller, given: Any, missing: int) -> str:
    name = check(given, {"name": str}, "security_groups", ["name"])["name"]
    own = world.db.where("security_groups", project_id=caller.project_id)
    if not (found := [group["id"] for group in own if name in (group["id"], group["name"])]):
        raise Refusal(missing, f"Unable to find security_group with name or id '{name}'")
    if len(found) > 1:
        raise Refusal(409, f"Multiple security groups found matching '{name}'. Use an ID to be more specific.")
    return str(found[0])


def _networks(world: World, caller: Caller, given: Any) -> list[Row]:
    if given == "none":
        return []
    if isinstance(given, str) and given != "auto":
        raise invalid("networks", given, f"{given!r} is not one of ['none', 'auto']")
    wanted = given if isinstance(given, list) and given else interfaces.default_network(world, caller)
    if given == "auto" and not wanted:
        raise Refusal(400, f"Unable to automatically allocate a network for project {caller.project_id}")
    return [interfaces.check_request(world, caller, each, 400) for each in wanted]


def _group(world: World, request: Request) -> str | None:
    body = request.json()
    hints = body.get("os:scheduler_hints") or body.get("OS-SCH-HNT:scheduler_hints") or {}
    key: str | None = check(hints, {"group": str}, "os:scheduler_hints", closed=False).get("group")
    if key is not None and not ((group := world.db.get("server_groups", key)) and request.caller.owns(group)):
        raise Refusal(400, f"Instance group {key} could not be found.")
    return key


@routes("POST", "/v2.1/servers")
def create(world: World, request: Request) -> Reply:
    caller = request.caller
    required = ["name", "flavorRef", *(["networks"] if request.version >= 37 else [])]
    given = check(request.member("server"), _fields(request.version), "server", required)
    if {str(given.get("min_count", 1)), str(given.get("max_count", 1))} != {"1"}:
        raise unsimulated("several servers in one request")
    if given.get("availability_zone", ZONE) != ZONE:
        raise Refusal(400, "The requested availability zone is not available")
    mappings = disks.read_mappings(request, given)
    server = {
        "id": world.uuid(),
        "project_id": caller.project_id,
        "user_id": caller.user_id,
        "name": checked_name(given["name"]),
        "description": given.get("description"),
        "hostname": given.get("hostname"),
        "flavor_id": flavor_id(given["flavorRef"]),
        "image_id": checked_image(world, caller, given["imageRef"]) if given.get("imageRef") else "",
        "key_name": checked_key(world, caller, given.get("key_name")),
        "metadata": checked_metadata(given.get("metadata", {})),
        "tags": checked_tags(given.get("tags", [])),
        "user_data": checked_user_data(given.get("user_data")),
        "personality": given.get("personality", []),
        "config_drive": "True" if str(given.get("config_drive")).lower() == "true" else "",
        "OS-DCF:diskConfig": given.get("OS-DCF:diskConfig", "MANUAL"),
        "accessIPv4": given.get("accessIPv4", ""),
        "accessIPv6": given.get("accessIPv6", ""),
        "group_id": _group(world, request),
        "group_ids": [security_group(world, caller, each, 400) for each in given.get("security_groups", [])],
        "ports": {},
        "status": "BUILD",
        "task": "spawning",
        "fault": None,
        "launched_at": None,
        "created": world.stamp(),
        "updated": world.stamp(),
    }
    networks = _networks(world, caller, given.get("networks"))
    if len(world.db.where("servers", project_id=caller.project_id)) >= MAX_SERVERS:
        used = f"Requested 1, but already used {MAX_SERVERS} of {MAX_SERVERS} instances"
        raise Refusal(403, f"Quota exceeded for instances: {used}")
    if server["image_id"] and not mappings:
        mappings = disks.mappings_of_image(world.db.one("images", server["image_id"]))
    if disks.boots_from_volume(mappings):
        server["image_id"] = ""
    world.db.put("servers", server)
    disks.map_volumes(world, caller, server, mappings)
    world.later(finish_build, server["id"], networks, caller.admin, world.faults.for_build("server", given["name"]))
    own = links(world, f"servers/{server['id']}")
    shown = {"id": server["id"], "links": own, "OS-DCF:diskConfig": server["OS-DCF:diskConfig"]}
    shown |= {"security_groups": given.get("security_groups") or [{"name": "default"}]}
    return Reply(
        202, {"server": shown | {"adminPass": given.get("adminPass", world.hex(12))}}, {"Location": own[0]["href"]}
    )


@deferred
def finish_build(world: World, key: str, networks: list[Row], admin: bool, failure: str | None) -> None:
    server = world.db.get("servers", key)
    if server is None or server["task"] != "spawning":
        return
    if failure is None and not has_room(world, server["group_id"]):
        failure = NO_HOST
    if failure is None:
        try:
            with world.db.atomic():
                for wanted in networks:
                    interfaces.plug(world, key, wanted, admin)
        except Refusal as error:
            failure = f"Build of instance {key} aborted: Failed to allocate the network(s): {error.message}"
    if failure is None:
        world.db.change("servers", key, status="ACTIVE", launched_at=world.stamp("%Y-%m-%dT%H:%M:%S.%f"))
        world.later(start_guest, key, after=0)
    else:
        world.db.change(
            "servers", key, status="ERROR", fault={"code": 500, "created": world.stamp(), "message": failure}
        )
    world.db.change("servers", key, task=None, updated=world.stamp())

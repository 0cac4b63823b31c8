"""Server actions: power, resize, rebuild, snapshots and security groups."""

import base64
import json
from collections.abc import Callable
from typing import Any

from chalicelib.local.sim.glance import add_image
from chalicelib.local.sim.guests.player import start_guest
from chalicelib.local.sim.guests.user_data import console_log
from chalicelib.local.sim.nova.boot import checked_image, checked_key, checked_user_data, security_group
from chalicelib.local.sim.nova.common import begin, checked_metadata, checked_name, find_server, require, routes
from chalicelib.local.sim.nova.disks import snapshot_volumes
from chalicelib.local.sim.nova.interfaces import ports_of
from chalicelib.local.sim.nova.offers import FLAVORS, flavor_id
from chalicelib.local.sim.nova.servers import SETTLED, changed_view
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Reply, Request, check, unsimulated
from chalicelib.local.sim.world import World, deferred

# For each action: the statuses that allow it, its task, and the status that it ends in.
POWER = {
    "os-stop": (("ACTIVE", "ERROR"), "powering-off", "SHUTOFF"),
    "os-start": (("SHUTOFF",), "powering-on", "ACTIVE"),
    "suspend": (("ACTIVE",), "suspending", "SUSPENDED"),
    "resume": (("SUSPENDED",), "resuming", "ACTIVE"),
    "pause": (("ACTIVE",), "pausing", "PAUSED"),
    "unpause": (("PAUSED",), "unpausing", "ACTIVE"),
    "reboot": (SETTLED, "rebooting", "ACTIVE"),
}


@routes("POST", "/v2.1/servers/{}/action")
def act(world: World, request: Request, key: str) -> Reply:
    server, body = find_server(world, request, key), check(request.json(), {}, "body", closed=False)
    if len(body) != 1:
        raise Refusal(400, "Malformed request body")
    [(action, given)] = body.items()
    if action in POWER:
        allowed, task, outcome = POWER[action]
        require(server, action.removeprefix("os-"), *allowed)
        begin(world, server, task, status=outcome)
        return Reply(202)
    if action not in ACTIONS:
        raise unsimulated(f"the server action {action}")
    return ACTIONS[action](world, request, server, given)


def _resize(world: World, request: Request, server: Row, given: Any) -> Reply:
    check(given, {"flavorRef": str | int, "OS-DCF:diskConfig": str}, "resize", ["flavorRef"])
    require(server, "resize", "ACTIVE", "SHUTOFF")
    if (wanted := flavor_id(given["flavorRef"])) == server["flavor_id"]:
        raise Refusal(400, "When resizing, instances must change flavor!")
    before = {"status": server["status"], "flavor_id": server["flavor_id"]}
    begin(world, server, "resize_migrating", status="VERIFY_RESIZE", flavor_id=wanted, before_resize=before)
    return Reply(202)


def _confirm_resize(world: World, request: Request, server: Row, given: Any) -> Reply:
    require(server, "confirmResize", "VERIFY_RESIZE")
    if server.get("confirmed"):
        raise Refusal(400, "Instance has not been resized.")
    # Nova shows no task while it confirms, and refuses a second confirmation.
    world.db.change("servers", server["id"], confirmed=True)
    world.later(finish_confirm, server["id"])
    return Reply(204)


@deferred
def finish_confirm(world: World, key: str) -> None:
    if server := world.db.get("servers", key):
        world.db.change("servers", key, status=server["before_resize"]["status"], confirmed=False)


def _revert_resize(world: World, request: Request, server: Row, given: Any) -> Reply:
    require(server, "revertResize", "VERIFY_RESIZE")
    if server.get("confirmed"):
        raise Refusal(400, "Instance has not been resized.")
    begin(world, server, "resize_reverting", **server["before_resize"])
    return Reply(202)


def _rebuild(world: World, request: Request, server: Row, given: Any) -> Reply:
    types: Row = dict.fromkeys(("imageRef", "name", "adminPass", "OS-DCF:diskConfig"), str)
    types |= {"metadata": dict, "preserve_ephemeral": bool}
    types |= {"description": str | None} if request.version >= 19 else {}
    types |= {"key_name": str | None} if request.version >= 54 else {}
    types |= {"user_data": str | None} if request.version >= 57 else {"personality": list}
    check(given, types, "rebuild", ["imageRef"])
    require(server, "rebuild", "ACTIVE", "SHUTOFF", "ERROR")
    image_id = checked_image(world, request.caller, given["imageRef"])
    checked_key(world, request.caller, given.get("key_name"))
    checked_user_data(given.get("user_data"))
    server = server | {name: value for name, value in given.items() if name in server}
    server |= {"name": checked_name(server["name"]), "metadata": checked_metadata(server["metadata"])}
    server |= {"image_id": server["image_id"] and image_id}
    server = begin(world, server, "rebuilding", status="SHUTOFF" if server["status"] == "SHUTOFF" else "ACTIVE")
    world.later(start_guest, server["id"])
    return Reply(202, {"server": changed_view(world, request, server) | {"adminPass": world.hex(12)}})


def _create_image(world: World, request: Request, server: Row, given: Any) -> Reply:
    check(given, {"name": str, "metadata": dict}, "createImage", ["name"])
    require(server, "createImage", *SETTLED)
    facts = {"name": given["name"], "image_type": "snapshot", "instance_uuid": server["id"], "status": "queued"}
    facts |= {"min_disk": FLAVORS[server["flavor_id"]]["disk"], "visibility": "private", "tags": []}
    if not server["image_id"]:
        facts |= {"size": 0, "block_device_mapping": json.dumps(snapshot_volumes(world, server, given["name"]))}
    image = add_image(world, server["project_id"], **checked_metadata(given.get("metadata", {})) | facts)
    begin(world, server, "image_uploading")
    world.later(finish_image, image["id"])
    if request.version >= 45:
        return Reply(202, {"image_id": image["id"]})
    return Reply(202, None, {"Location": f"{world.url}/image/images/{image['id']}"})


@deferred
def finish_image(world: World, key: str) -> None:
    if world.db.get("images", key):
        world.db.change("images", key, status="active")


def _console_output(world: World, request: Request, server: Row, given: Any) -> Reply:
    lines = console_log(base64.b64decode(server["user_data"] or ""))
    length = check(given, {"length": int}, "os-getConsoleOutput").get("length", len(lines))
    return Reply(200, {"output": "\n".join(lines[max(len(lines) - length, 0) :])})


def _add_group(world: World, request: Request, server: Row, given: Any) -> Reply:
    group = security_group(world, request.caller, given, 404)
    for port in ports_of(world, server):
        if not port["port_security_enabled"]:
            raise Refusal(400, "Network requires port_security_enabled and subnet associated to apply security groups.")
        world.db.change("ports", port["id"], security_groups=list(dict.fromkeys([*port["security_groups"], group])))
    return Reply(202)


def _remove_group(world: World, request: Request, server: Row, given: Any) -> Reply:
    group = security_group(world, request.caller, given, 404)
    if not (ports := [port for port in ports_of(world, server) if group in port["security_groups"]]):
        raise Refusal(404, f"Security group {given['name']} not associated with the instance {server['id']}")
    for port in ports:
        world.db.change("ports", port["id"], security_groups=[key for key in port["security_groups"] if key != group])
    return Reply(202)


ACTIONS: dict[str, Callable[[World, Request, Row, Any], Reply]] = {
    "resize": _resize,
    "confirmResize": _confirm_resize,
    "revertResize": _revert_resize,
    "rebuild": _rebuild,
    "createImage": _create_image,
    "os-getConsoleOutput": _console_output,
    "addSecurityGroup": _add_group,
    "removeSecurityGroup": _remove_group,
}

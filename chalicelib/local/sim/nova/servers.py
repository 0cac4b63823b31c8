"""Showing, listing, labelling and deleting servers."""

import re

from chalicelib.local.sim.nova.common import (
    checked_metadata,
    checked_name,
    checked_tags,
    find_server,
    links,
    require,
    routes,
    vm_state,
)
from chalicelib.local.sim.nova.disks import disconnect_volume
from chalicelib.local.sim.nova.interfaces import ports_of, unplug_port
from chalicelib.local.sim.nova.offers import FLAVORS
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Reply, Request, check, listing, pick, tagged
from chalicelib.local.sim.world import ZONE, World, deferred

TASK_STATUSES = {
    "rebuilding": "REBUILD",
    "resize_migrating": "RESIZE",
    "resize_reverting": "REVERT_RESIZE",
    "rebooting": "REBOOT",
}
POWER_STATES = {"BUILD": 0, "ERROR": 0, "PAUSED": 3, "SHUTOFF": 4, "SUSPENDED": 7}
# From 2.75 any other query is refused. Of these, a member's are mostly ignored.
KNOWN_QUERIES = (
    *("name", "status", "image", "flavor", "tags", "tags-any", "not-tags", "not-tags-any", "limit", "marker"),
    *("all_tenants", "project_id", "tenant_id", "user_id", "uuid", "description", "metadata", "deleted", "host"),
    *("sort_key", "sort_dir"),
)
SETTLED = ("ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF")


def _status(server: Row) -> str:
    return TASK_STATUSES.get(server["task"], str(server["status"]))


def _addresses(world: World, server: Row) -> dict[str, list[Row]]:
    result: dict[str, list[Row]] = {}
    for port in ports_of(world, server):
        held = [(ip["ip_address"], "fixed") for ip in port["fixed_ips"]]
        held += [(row["floating_ip_address"], "floating") for row in world.db.where("floatingips", port_id=port["id"])]
        for ip, kind in held:
            entry = {"version": 6 if ":" in ip else 4, "addr": ip, "OS-EXT-IPS:type": kind}
            name = world.db.one("networks", port["network_id"])["name"]
            result.setdefault(name, []).append(entry | {"OS-EXT-IPS-MAC:mac_addr": port["mac_address"]})
    return result


def view(world: World, request: Request, server: Row) -> Row:
    version, flavor = request.version, FLAVORS[server["flavor_id"]]
    attached = [
        {"id": row["volume_id"]} | (pick(row, "delete_on_termination") if version >= 3 else {})
        for row in world.db.where("attachments", server_id=server["id"])
    ]
    shown = pick(server, "id name user_id metadata created updated key_name config_drive accessIPv4 accessIPv6") | {
        "status": _status(server),
        "tenant_id": server["project_id"],
        "hostId": "" if server["launched_at"] is None else server["project_id"][::-1],
        "image": server["image_id"]
        and {"id": server["image_id"], "links": links(world, f"images/{server['image_id']}")[1:]},
        "flavor": {"id": flavor["id"], "links": links(world, f"flavors/{flavor['id']}")[1:]},
        "addresses": _addresses(world, server),
        "links": links(world, f"servers/{server['id']}"),
        "OS-DCF:diskConfig": server["OS-DCF:diskConfig"],
        "OS-EXT-AZ:availability_zone": ZONE,
        "OS-EXT-STS:task_state": server["task"],
        "OS-EXT-STS:vm_state": vm_state(server),
        "OS-EXT-STS:power_state": POWER_STATES.get(server["status"], 1),
        "OS-SRV-USG:launched_at": server["launched_at"],
        "OS-SRV-USG:terminated_at": None,
        "os-extended-volumes:volumes_attached": attached,
    }
    if groups := [key for port in ports_of(world, server) for key in port["security_groups"]]:
        shown["security_groups"] = [pick(world.db.one("security_groups", key), "name") for key in groups]
    shown |= pick(server, "fault") if server["status"] == "ERROR" else {"progress": 0}
    additions: dict[int, Row] = {
        9: {"locked": False},
        19: pick(server, "description"),
        26: pick(server, "tags"),
        47: {
            "flavor": pick(flavor, "vcpus ram disk")
            | {"ephemeral": 0, "swap": 0, "original_name": flavor["name"], "extra_specs": {}}
        },
        63: {"trusted_image_certificates": None},
        71: {"server_groups": [server["group_id"]] if world.db.get("server_groups", server["group_id"]) else []},
        73: {"locked_reason": None},
        90: {"OS-EXT-SRV-ATTR:hostname": server["hostname"] or re.sub("[^a-z0-9]", "-", server["name"].lower())[:63]},
    }
    for since, more in additions.items():
        shown |= more if version >= since else {}
    if request.caller.admin and version >= 3:
        shown["OS-EXT-SRV-ATTR:user_data"] = server["user_data"]
    return shown


def changed_view(world: World, request: Request, server: Row) -> Row:
    """What an update or a rebuild answers, which before 2.75 is less than a read."""
    extended = ("OS-EXT", "OS-SRV", "os-extended", "config_drive", "key_name", "security_groups")
    shown = view(world, request, server)
    return {name: value for name, value in shown.items() if request.version >= 75 or not name.startswith(extended)}


@routes("GET", "/v2.1/servers(/detail|)")
def list_servers(world: World, request: Request, detail: str) -> Reply:
    if request.flag("all_tenants") and not request.caller.admin:
        raise Refusal(403, "Policy doesn't allow os_compute_api:servers:detail:get_all_tenants to be performed.")
    if request.version >= 75:
        check(request.query, dict.fromkeys(KNOWN_QUERIES, list), "query parameters")
    own = world.db.where("servers", project_id=request.caller.project_id)
    rows = (world.db.all("servers") if request.flag("all_tenants") else own)[::-1]
    if request.version >= 26:
        rows = tagged(request, rows)
    if name := request.arg("name"):
        try:
            rows = [row for row in rows if re.search(name, row["name"])]
        except re.error:
            raise Refusal(400, f"Invalid input for query parameters name. Value: {name}.") from None
    if statuses := [status.upper() for status in request.query.get("status", ())]:
        rows = [row for row in rows if _status(row) in statuses]
    for field in ("image", "flavor"):
        rows = [row for row in rows if request.arg(field) in (None, row[f"{field}_id"])]
    if detail:
        return listing(request, "servers", rows, lambda row: view(world, request, row))
    return listing(
        request, "servers", rows, lambda row: pick(row, "id name") | {"links": links(world, f"servers/{row['id']}")}
    )


@routes("GET", "/v2.1/servers/{}")
def show(world: World, request: Request, key: str) -> Reply:
    return Reply(200, {"server": view(world, request, find_server(world, request, key))})


@routes("PUT", "/v2.1/servers/{}")
def update(world: World, request: Request, key: str) -> Reply:
    server = find_server(world, request, key)
    types: Row = dict.fromkeys(("name", "accessIPv4", "accessIPv6", "OS-DCF:diskConfig"), str)
    types |= {"description": str | None} if request.version >= 19 else {}
    types |= {"hostname": str} if request.version >= 90 else {}
    server = server | check(request.member("server"), types, "server") | {"updated": world.stamp()}
    checked_name(server["name"])
    return Reply(200, {"server": changed_view(world, request, world.db.put("servers", server))})


@routes("DELETE", "/v2.1/servers/{}")
def delete(world: World, request: Request, key: str) -> Reply:
    world.db.put("servers", find_server(world, request, key) | {"task": "deleting"})
    world.later(remove_server, key)
    return Reply(204)


@deferred
def remove_server(world: World, key: str) -> None:
    if server := world.db.get("servers", key):
        for port_id in server["ports"]:
            unplug_port(world, key, port_id)
        for attachment in world.db.where("attachments", server_id=key):
            disconnect_volume(world, attachment["id"], server_gone=True)
        world.db.drop("guests", key)
        world.db.drop("servers", key)


@routes("GET", "/v2.1/servers/{}/ips")
def list_addresses(world: World, request: Request, key: str) -> Reply:
    networks = _addresses(world, find_server(world, request, key))
    return Reply(200, {"addresses": {name: [pick(ip, "version addr") for ip in ips] for name, ips in networks.items()}})


@routes("GET", "/v2.1/servers/{}/os-security-groups")
def list_security_groups(world: World, request: Request, key: str) -> Reply:
    ports = ports_of(world, find_server(world, request, key))
    groups = [world.db.one("security_groups", group) for port in ports for group in port["security_groups"]]
    return Reply(200, {"security_groups": [pick(group, "id name description tenant_id") for group in groups]})


@routes("GET", "/v2.1/servers/{}/metadata")
@routes("PUT", "/v2.1/servers/{}/metadata")
@routes("POST", "/v2.1/servers/{}/metadata")
def metadata(world: World, request: Request, key: str) -> Reply:
    server = find_server(world, request, key)
    if request.method != "GET":
        require(server | {"task": None}, "update metadata", *SETTLED)
        kept = server["metadata"] if request.method == "POST" else {}
        server = world.db.change("servers", key, metadata=checked_metadata(kept | request.member("metadata")))
    return Reply(200, pick(server, "metadata"))


@routes("GET", "/v2.1/servers/{}/metadata/{}")
@routes("PUT", "/v2.1/servers/{}/metadata/{}")
@routes("DELETE", "/v2.1/servers/{}/metadata/{}")
def metadata_item(world: World, request: Request, key: str, name: str) -> Reply:
    server = find_server(world, request, key)
    items = dict(server["metadata"])
    if request.method == "PUT":
        items |= check(request.member("meta"), {name: str}, "meta", [name])
    elif name not in items:
        raise Refusal(404, "Metadata item was not found")
    elif request.method == "DELETE":
        del items[name]
    if request.method != "GET":
        require(server | {"task": None}, "update metadata", *SETTLED)
        world.db.change("servers", key, metadata=checked_metadata(items))
    return Reply(200, {"meta": {name: items[name]}}) if name in items else Reply(204)


def _taggable(world: World, request: Request, key: str) -> Row:
    if request.version < 26:
        raise Refusal(404, "The resource could not be found.")
    server = find_server(world, request, key)
    if request.method != "GET":
        require(server | {"task": None}, "update tags", *SETTLED)
    return server


@routes("GET", "/v2.1/servers/{}/tags")
@routes("PUT", "/v2.1/servers/{}/tags")
@routes("DELETE", "/v2.1/servers/{}/tags")
def tags(world: World, request: Request, key: str) -> Reply:
    server = _taggable(world, request, key)
    if request.method == "DELETE":
        world.db.change("servers", key, tags=[])
        return Reply(204)
    if request.method == "PUT":
        given = check(request.json(), {"tags": list}, "body", ["tags"])
        server = world.db.change("servers", key, tags=checked_tags(given["tags"]))
    return Reply(200, pick(server, "tags"))


@routes("GET", "/v2.1/servers/{}/tags/{}")
@routes("PUT", "/v2.1/servers/{}/tags/{}")
@routes("DELETE", "/v2.1/servers/{}/tags/{}")
def tag(world: World, request: Request, key: str, name: str) -> Reply:
    held = _taggable(world, request, key)["tags"]
    if name not in held:
        if request.method != "PUT":
            raise Refusal(404, f"Server {key} has no tag '{name}'")
        world.db.change("servers", key, tags=checked_tags([*held, name]))
        return Reply(201)
    if request.method == "DELETE":
        world.db.change("servers", key, tags=[other for other in held if other != name])
    return Reply(204)

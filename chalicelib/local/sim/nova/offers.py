"""What this Nova offers: versions, flavors, zones and limits."""

from typing import Any

from chalicelib.local.sim.nova.common import MAX_METADATA, NEWEST, links, routes
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Reply, Request, listing, pick
from chalicelib.local.sim.world import ZONE, World

MAX_SERVERS = 1000

FLAVORS: dict[str, Row] = {
    key: {"id": key, "name": name, "vcpus": vcpus, "ram": ram, "disk": disk}
    for key, name, vcpus, ram, disk in (
        ("1", "m1.tiny", 1, 512, 1),
        ("2", "m1.small", 1, 2048, 20),
        ("3", "m1.medium", 2, 4096, 40),
        ("4", "m1.large", 4, 8192, 80),
    )
}


def flavor_id(reference: Any) -> str:
    if (key := str(reference).rpartition("/")[2]) not in FLAVORS:
        raise Refusal(400, f"Flavor {key} could not be found.")
    return key


def _flavor(world: World, request: Request, flavor: Row) -> Row:
    shown = flavor | {"swap": 0 if request.version >= 75 else "", "rxtx_factor": 1.0, "OS-FLV-EXT-DATA:ephemeral": 0}
    shown |= {"OS-FLV-DISABLED:disabled": False, "os-flavor-access:is_public": True}
    shown |= {"description": None} if request.version >= 55 else {}
    shown |= {"extra_specs": {}} if request.version >= 61 else {}
    return shown | {"links": links(world, f"flavors/{flavor['id']}")}


def _version(world: World) -> Row:
    own = [{"rel": "self", "href": f"{world.url}/compute/v2.1/"}]
    return {"id": "v2.1", "status": "CURRENT", "version": f"2.{NEWEST}", "min_version": "2.1", "links": own}


@routes("GET", "", "public")
def versions(world: World, request: Request) -> Reply:
    return Reply(200, {"versions": [_version(world)]})


@routes("GET", "/v2.1", "public")
def version(world: World, request: Request) -> Reply:
    return Reply(200, {"version": _version(world)})


@routes("GET", "/v2.1/flavors(/detail|)")
def list_flavors(world: World, request: Request, detail: str) -> Reply:
    rows = [_flavor(world, request, flavor) for flavor in FLAVORS.values()]
    return listing(request, "flavors", rows, lambda row: row if detail else pick(row, "id name links"))


@routes("GET", "/v2.1/flavors/{}(/os-extra_specs|)")
def show_flavor(world: World, request: Request, key: str, specs: str) -> Reply:
    if key not in FLAVORS:
        raise Refusal(404, f"Flavor {key} could not be found.")
    return Reply(200, {"extra_specs": {}} if specs else {"flavor": _flavor(world, request, FLAVORS[key])})


@routes("GET", "/v2.1/os-availability-zone")
def list_zones(world: World, request: Request) -> Reply:
    return Reply(200, {"availabilityZoneInfo": [{"zoneName": ZONE, "zoneState": {"available": True}, "hosts": None}]})


@routes("GET", "/v2.1/limits")
def show_limits(world: World, request: Request) -> Reply:
    project_id = request.caller.project_id
    used = [FLAVORS[server["flavor_id"]] for server in world.db.where("servers", project_id=project_id)]
    absolute = {
        "maxTotalInstances": MAX_SERVERS,
        "maxServerMeta": MAX_METADATA,
        **dict.fromkeys(("maxTotalCores", "maxTotalRAMSize", "maxTotalKeypairs"), -1),
        **dict.fromkeys(("maxServerGroups", "maxServerGroupMembers"), -1),
        "totalInstancesUsed": len(used),
        "totalCoresUsed": sum(flavor["vcpus"] for flavor in used),
        "totalRAMUsed": sum(flavor["ram"] for flavor in used),
        "totalServerGroupsUsed": len(world.db.where("server_groups", project_id=project_id)),
    }
    if request.version < 57:
        absolute |= {"maxPersonality": 5, "maxPersonalitySize": 10240}
    return Reply(200, {"limits": {"rate": [], "absolute": absolute}})

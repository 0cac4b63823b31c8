"""Server groups. There is one host, so hard anti-affinity admits one server."""

from chalicelib.local.sim.nova.common import checked_name, invalid, routes
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Reply, Request, check, pick
from chalicelib.local.sim.world import World


def has_room(world: World, group_id: str | None) -> bool:
    group = world.db.get("server_groups", group_id)
    if group is None or group["policy"] != "anti-affinity":
        return True
    placed = [row for row in world.db.where("servers", group_id=group_id) if row["status"] not in ("BUILD", "ERROR")]
    return len(placed) < int(group["rules"].get("max_server_per_host", 1))


def _find(world: World, request: Request, key: str) -> Row:
    group = world.db.get("server_groups", key)
    if group is None or not request.caller.owns(group):
        raise Refusal(404, f"Instance group {key} could not be found.")
    return group


def _view(world: World, request: Request, group: Row) -> Row:
    shown = pick(group, "id name project_id user_id" if request.version >= 13 else "id name")
    shown |= pick(group, "policy rules") if request.version >= 64 else {"policies": [group["policy"]], "metadata": {}}
    return shown | {"members": [server["id"] for server in world.db.where("servers", group_id=group["id"])]}


@routes("POST", "/v2.1/os-server-groups")
def create(world: World, request: Request) -> Reply:
    given = request.member("server_group")
    if request.version >= 64:
        policy = check(given, {"name": str, "policy": str, "rules": dict}, "server_group", ["name", "policy"])["policy"]
    else:
        policies = check(given, {"name": str, "policies": list}, "server_group", ["name", "policies"])["policies"]
        policy = policies[0] if len(policies) == 1 else policies
    known = ["anti-affinity", "affinity", *(["soft-anti-affinity", "soft-affinity"] if request.version >= 15 else [])]
    if policy not in known:
        raise invalid("policy", policy, f"{policy!r} is not one of {known}")
    rules = check(given.get("rules", {}), {"max_server_per_host": int}, "rules")
    if rules and policy != "anti-affinity":
        raise Refusal(400, "Only anti-affinity policy supports rules.")
    group = {"id": world.uuid(), "name": checked_name(given["name"]), "policy": policy, "rules": rules}
    group |= {"project_id": request.caller.project_id, "user_id": request.caller.user_id}
    return Reply(200, {"server_group": _view(world, request, world.db.put("server_groups", group))})


@routes("GET", "/v2.1/os-server-groups")
def list_groups(world: World, request: Request) -> Reply:
    groups = world.db.where("server_groups", project_id=request.caller.project_id)
    return Reply(200, {"server_groups": [_view(world, request, group) for group in groups]})


@routes("GET", "/v2.1/os-server-groups/{}")
def show(world: World, request: Request, key: str) -> Reply:
    return Reply(200, {"server_group": _view(world, request, _find(world, request, key))})


@routes("DELETE", "/v2.1/os-server-groups/{}")
def delete(world: World, request: Request, key: str) -> Reply:
    world.db.drop("server_groups", _find(world, request, key)["id"])
    return Reply(204)

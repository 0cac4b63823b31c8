"""Snapshots and backups of volumes."""

from chalicelib.local.sim.cinder.common import TEXT, find, new_row, pass_through, routes, search
from chalicelib.local.sim.cinder.volumes import EDITABLE, new_volume
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Reply, Request, check, pick
from chalicelib.local.sim.world import ZONE, World

COPY = EDITABLE | {"volume_id": str, "force": bool | str}


def _view(request: Request, kind: str, row: Row) -> Row:
    hidden = ("project_id", "user_id", *(["metadata"] if kind == "backups" and request.version < 43 else []))
    return {name: value for name, value in row.items() if name not in hidden}


def _source(world: World, request: Request, given: Row, always_force: bool = False) -> Row:
    volume = find(world, request.caller, "volumes", given["volume_id"])
    forced = always_force or str(given.get("force")).lower() == "true"
    if volume["status"] != "available" and not (forced and volume["status"] == "in-use"):
        message = f"Volume {volume['id']} status must be available, but current status is: {volume['status']}."
        raise Refusal(400, f"Invalid volume: {message}")
    return volume


@routes("POST", "/v3/snapshots")
def create_snapshot(world: World, request: Request) -> Reply:
    given = check(request.member("snapshot"), COPY, "snapshot", ["volume_id"])
    volume = _source(world, request, given, request.version >= 66)
    row = new_row(world, request.caller, given) | {"volume_id": volume["id"], "size": volume["size"]}
    pass_through(world, "snapshots", row, "creating", {"status": "available"})
    return Reply(202, {"snapshot": _view(request, "snapshots", row)})


@routes("POST", "/v3/backups")
def create_backup(world: World, request: Request) -> Reply:
    types = COPY | {"container": TEXT, "incremental": bool, "snapshot_id": TEXT, "availability_zone": TEXT}
    if request.version < 43:
        del types["metadata"]
    given = check(request.member("backup"), types, "backup", ["volume_id"])
    volume = _source(world, request, given)
    if given.get("incremental") and not world.db.where("backups", volume_id=volume["id"], status="available"):
        raise Refusal(400, "Invalid backup: No backups available to do an incremental backup.")
    row = new_row(world, request.caller, given) | {"volume_id": volume["id"], "size": volume["size"]}
    row |= {"container": given.get("container"), "snapshot_id": given.get("snapshot_id"), "fail_reason": None}
    row |= {"is_incremental": bool(given.get("incremental")), "availability_zone": ZONE, "links": []}
    pass_through(world, "volumes", volume, "backing-up", {"status": volume["status"]})
    pass_through(world, "backups", row, "creating", {"status": "available"})
    return Reply(202, {"backup": pick(row, "id name links")})


@routes("GET", "/v3/(snapshots|backups)(/detail|)")
def list_copies(world: World, request: Request, kind: str, detail: str) -> Reply:
    filters = ("name", "status", "volume_id", *(["metadata"] if kind == "snapshots" and request.version >= 22 else []))
    if kind == "backups" and not detail:
        return search(world, request, kind, filters, lambda row: pick(row, "id name links"))
    return search(world, request, kind, filters, lambda row: _view(request, kind, row))


@routes("GET", "/v3/(snapshots|backups)/{}")
@routes("PUT", "/v3/(snapshots|backups)/{}")
def show_or_update(world: World, request: Request, kind: str, key: str) -> Reply:
    row = find(world, request.caller, kind, key)
    if request.method == "PUT":
        row = world.db.put(kind, row | check(request.member(kind[:-1]), {"name": TEXT, "description": TEXT}, kind[:-1]))
    return Reply(200, {kind[:-1]: _view(request, kind, row)})


@routes("DELETE", "/v3/(snapshots|backups)/{}")
def delete_copy(world: World, request: Request, kind: str, key: str) -> Reply:
    row = find(world, request.caller, kind, key)
    if row["status"] not in ("available", "error"):
        raise Refusal(400, f"Invalid {kind[:-1]}: {kind[:-1].capitalize()} status must be available or error")
    pass_through(world, kind, row, "deleting", None)
    return Reply(202)


@routes("POST", "/v3/backups/{}/restore")
def restore(world: World, request: Request, key: str) -> Reply:
    backup = find(world, request.caller, "backups", key)
    given = check(request.member("restore"), {"volume_id": TEXT, "name": TEXT}, "restore")
    if backup["status"] != "available":
        raise Refusal(400, "Invalid backup: Backup status must be available")
    if given.get("volume_id"):
        volume = find(world, request.caller, "volumes", given["volume_id"])
        if volume["status"] != "available" or volume["size"] < backup["size"]:
            raise Refusal(400, "Invalid volume: Volume to be restored to must be available, and large enough")
    else:
        name = given.get("name") or f"restore_backup_{key}"
        volume = new_volume(world, request.caller, {"backup_id": key, "name": name})
    pass_through(world, "volumes", volume, "restoring-backup", {"status": "available"})
    pass_through(world, "backups", backup, "restoring", {"status": "available"})
    return Reply(202, {"restore": {"backup_id": key, "volume_id": volume["id"], "volume_name": volume["name"]}})

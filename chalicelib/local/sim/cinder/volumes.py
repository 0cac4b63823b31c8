"""Volumes. Nova attaches and detaches them."""

from chalicelib.local.sim.cinder.common import (
    TEXT,
    TYPES,
    checked_metadata,
    find,
    find_type,
    new_row,
    pass_through,
    routes,
    search,
)
from chalicelib.local.sim.glance import visible_image
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, check, pick, unsimulated, whole
from chalicelib.local.sim.world import ZONE, World

SOURCES = {"snapshot_id": "snapshots", "source_volid": "volumes", "backup_id": "backups"}
FILTERS = ("name", "status", "metadata", "bootable", "availability_zone")
EDITABLE = {"name": TEXT, "description": TEXT, "metadata": dict | None}


def view(world: World, volume: Row) -> Row:
    attachments = [
        pick(row, "server_id volume_id device attached_at")
        | {"id": volume["id"], "attachment_id": row["id"], "host_name": None}
        for row in world.db.where("attachments", volume_id=volume["id"])
        if row["attached_at"]
    ]
    shown = {name: value for name, value in volume.items() if name != "project_id"}
    usual = {"encrypted": False, "multiattach": False, "replication_status": None, "consistencygroup_id": None}
    links = [{"rel": "self", "href": f"{world.url}/volume/v3/volumes/{volume['id']}"}]
    owner = {"os-vol-tenant-attr:tenant_id": volume["project_id"]}
    return shown | usual | owner | {"attachments": attachments, "links": links}


def new_volume(world: World, caller: Caller, given: Row) -> Row:
    """Check a new volume and return its row, not yet stored."""
    row = new_row(world, caller, given) | {"bootable": "false", "availability_zone": ZONE}
    row |= {"snapshot_id": given.get("snapshot_id"), "source_volid": given.get("source_volid")}
    size = None if given.get("size") is None else whole(given["size"], "size", 1)
    if given.get("availability_zone") not in (None, "", ZONE):
        raise Refusal(400, f"Availability zone '{given['availability_zone']}' is invalid.")
    for name, kind in SOURCES.items():
        if given.get(name):
            source = find(world, caller, kind, given[name])
            if source["status"] not in ("available", "in-use"):
                raise Refusal(400, f"Invalid {kind[:-1]}: Originating {kind[:-1]} status must be 'available'.")
            if (size := size or source["size"]) < source["size"]:
                message = f"Volume size '{size}'GB cannot be smaller than the {kind[:-1]} size {source['size']}GB."
                raise Refusal(400, f"Invalid input received: {message}")
            origin = world.db.get("volumes", source.get("volume_id", source["id"]))
            row["bootable"] = origin["bootable"] if origin else "false"
    if size is None:
        raise Refusal(400, "Invalid input received: Volume size 'None' must be an integer and greater than 0.")
    if reference := given.get("imageRef"):
        named = (image["id"] for image in world.db.where("images", name=reference))
        if not (image := visible_image(world, caller, next(named, reference))):
            raise Refusal(400, "Invalid image identifier or unable to access requested image.")
        row |= {"bootable": "true", "volume_image_metadata": {"image_id": image["id"], "image_name": image["name"]}}
    return row | {"size": size, "volume_type": find_type(given.get("volume_type") or TYPES[0]["id"])["name"]}


@routes("POST", "/v3/volumes")
def create(world: World, request: Request) -> Reply:
    texts = dict.fromkeys((*SOURCES, "imageRef", "volume_type", "availability_zone", "consistencygroup_id"), TEXT)
    types = EDITABLE | texts | {"size": int | str | None, "multiattach": bool | None}
    given = check(request.member("volume"), types, "volume", closed=request.version >= 53)
    if given.get("multiattach"):
        raise Refusal(400, "multiattach parameter has been removed. Use a multiattach enabled volume type.")
    if request.version < 47:
        given.pop("backup_id", None)
    row = new_volume(world, request.caller, given)
    outcome = "available" if world.faults.for_build("volume", row["name"] or "") is None else "error"
    return Reply(202, {"volume": view(world, pass_through(world, "volumes", row, "creating", {"status": outcome}))})


@routes("GET", "/v3/volumes")
def list_brief(world: World, request: Request) -> Reply:
    return search(world, request, "volumes", FILTERS, lambda row: pick(view(world, row), "id name links"))


@routes("GET", "/v3/volumes/detail")
def list_detail(world: World, request: Request) -> Reply:
    return search(world, request, "volumes", FILTERS, lambda row: view(world, row))


@routes("GET", "/v3/volumes/{}")
def show(world: World, request: Request, key: str) -> Reply:
    return Reply(200, {"volume": view(world, find(world, request.caller, "volumes", key))})


@routes("PUT", "/v3/volumes/{}")
def update(world: World, request: Request, key: str) -> Reply:
    volume = find(world, request.caller, "volumes", key)
    given = check(request.member("volume"), EDITABLE, "volume")
    if "metadata" in given:
        kept = {name: value for name, value in volume["metadata"].items() if name == "readonly"}
        given["metadata"] = checked_metadata(given["metadata"]) | kept
    return Reply(200, {"volume": view(world, world.db.put("volumes", volume | given))})


@routes("DELETE", "/v3/volumes/{}")
def delete(world: World, request: Request, key: str) -> Reply:
    volume = find(world, request.caller, "volumes", key)
    snapshots = world.db.where("snapshots", volume_id=key)
    if volume["status"] not in ("available", "error") or (snapshots and not request.flag("cascade")):
        raise Refusal(
            400,
            "Invalid volume: Volume status must be available or error or error_restoring or error_extending or "
            "error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a "
            "transfer, or be disassociated from snapshots after volume transfer.",
        )
    for snapshot in snapshots:
        pass_through(world, "snapshots", snapshot, "deleting", None)
    pass_through(world, "volumes", volume, "deleting", None)
    return Reply(202)


@routes("GET", "/v3/(volumes|snapshots)/{}/metadata")
@routes("PUT", "/v3/(volumes|snapshots)/{}/metadata")
@routes("POST", "/v3/(volumes|snapshots)/{}/metadata")
def metadata(world: World, request: Request, kind: str, key: str) -> Reply:
    row = find(world, request.caller, kind, key)
    if request.method != "GET":
        kept = row["metadata"] if request.method == "POST" else {}
        row = world.db.change(kind, key, metadata=kept | checked_metadata(request.member("metadata")))
    return Reply(200, {"metadata": row["metadata"]})


@routes("DELETE", "/v3/(volumes|snapshots)/{}/metadata/{}")
def delete_metadata(world: World, request: Request, kind: str, key: str, name: str) -> Reply:
    kept = dict(find(world, request.caller, kind, key)["metadata"])
    if kept.pop(name, None) is None:
        raise Refusal(404, f"{kind[:-1].capitalize()} {key} has no metadata with key {name}.")
    world.db.change(kind, key, metadata=kept)
    return Reply(200)


@routes("POST", "/v3/volumes/{}/action")
def act(world: World, request: Request, key: str) -> Reply:
    volume = find(world, request.caller, "volumes", key)
    action = next(iter(check(request.json(), {}, "body", closed=False)), "")
    given, status = request.member(action), volume["status"]

    def require(*allowed: str) -> None:
        if status not in allowed:
            raise Refusal(400, f"Invalid volume: Volume {key} status must be '{allowed[0]}', but is {status}.")

    if action == "os-extend":
        require("available", *(["in-use"] if request.version >= 42 else []))
        if (size := whole(given.get("new_size"), "new_size", 1)) <= volume["size"]:
            sizes = f"(current: {volume['size']}, extended: {size})."
            raise Refusal(
                400, f"Invalid input received: New size for extend must be greater than current size. {sizes}"
            )
        pass_through(world, "volumes", volume, "extending", {"status": status, "size": size})
    elif action == "os-retype":
        require("available", "in-use")
        if (name := find_type(str(given.get("new_type")))["name"]) == volume["volume_type"]:
            raise Refusal(400, "Invalid input received: New volume_type must be different from the current one.")
        pass_through(world, "volumes", volume, "retyping", {"status": status, "volume_type": name})
    elif action == "os-update_readonly_flag":
        require("available")
        flag = str(check(given, {"readonly": bool | str}, action, ["readonly"])["readonly"]).capitalize()
        world.db.change("volumes", key, metadata=volume["metadata"] | {"readonly": flag})
    elif action == "os-set_bootable":
        flag = str(check(given, {"bootable": bool | str}, action, ["bootable"])["bootable"]).lower()
        world.db.change("volumes", key, bootable=flag)
        return Reply(200)
    else:
        raise unsimulated(f"the volume action {action}")
    return Reply(202)


@routes("DELETE", "/v3/attachments/{}")
def delete_attachment(world: World, request: Request, key: str) -> Reply:
    server_id = find(world, request.caller, "attachments", key)["server_id"]
    raise Refusal(409, f"ConflictNovaUsingAttachment: Detach volume from instance {server_id} using the Compute API")

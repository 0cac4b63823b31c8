"""What volumes, snapshots and backups share, and what this Cinder offers."""

import ast
from collections.abc import Callable
from typing import Any

from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, Routes, listing
from chalicelib.local.sim.world import ZONE, World, deferred

routes = Routes()

NEWEST = 71
TIME = "%Y-%m-%dT%H:%M:%S.%f"
TEXT = str | None
NOT_FILTERS = ("limit", "marker", "sort", "sort_key", "sort_dir", "all_tenants", "with_count")

TYPES: list[Row] = [
    {"id": key, "name": name, "description": "", "is_public": True, "extra_specs": {}}
    for key, name in (
        ("7c1f2b0e-54a3-4d0b-9f6e-0d5a1c3e8b01", "__DEFAULT__"),
        ("7c1f2b0e-54a3-4d0b-9f6e-0d5a1c3e8b02", "fast"),
    )
]


def find(world: World, caller: Caller, kind: str, key: Any) -> Row:
    row = world.db.get(kind, key)
    if row is None or not caller.owns(row):
        raise Refusal(404, f"{kind[:-1].capitalize()} {key} could not be found.")
    return row


def find_type(key: str) -> Row:
    for row in TYPES:
        if key in (row["id"], row["name"]):
            return row
    raise Refusal(404, f"Volume type with name {key} could not be found.")


def checked_metadata(given: Row | None) -> Row:
    for key, value in (given or {}).items():
        if not isinstance(value, str) or not 0 < len(key) <= 255 or len(value) > 255:
            raise Refusal(400, f"Invalid input for field/attribute {key}. Value: {value}. It must be a short string")
    return given or {}


def new_row(world: World, caller: Caller, given: Row) -> Row:
    return {
        "id": world.uuid(),
        "project_id": caller.project_id,
        "user_id": caller.user_id,
        "name": given.get("name"),
        "description": given.get("description"),
        "metadata": checked_metadata(given.get("metadata")),
        "status": "creating",
        "created_at": world.stamp(TIME),
        "updated_at": None,
    }


def pass_through(world: World, kind: str, row: Row, status: str, then: Row | None) -> Row:
    """Store a row in a passing status. After the delay it takes the changes in `then`, or goes if that is None."""
    world.later(settle_storage, kind, row["id"], status, then)
    return world.db.put(kind, row | {"status": status})


@deferred
def settle_storage(world: World, kind: str, key: str, status: str, then: Row | None) -> None:
    row = world.db.get(kind, key)
    if row is None or row["status"] != status:
        return
    if then is None:
        world.db.drop(kind, key)
    else:
        world.db.put(kind, row | then | {"updated_at": world.stamp(TIME)})


def search(world: World, request: Request, kind: str, filters: tuple[str, ...], view: Callable[[Row], Row]) -> Reply:
    everyone = request.caller.admin and request.flag("all_tenants")
    rows = world.db.all(kind) if everyone else world.db.where(kind, project_id=request.caller.project_id)
    for name, (*_, value) in request.query.items():
        if name == "metadata" and name in filters:
            wanted = _metadata_filter(value)
            rows = [row for row in rows if all(row["metadata"].get(key) == wanted[key] for key in wanted)]
        elif name in filters:
            rows = [row for row in rows if row[name] == value]
        elif name not in NOT_FILTERS and request.version >= 31:
            raise Refusal(400, f"Invalid filters {name} are found in query options.")
    return listing(request, kind, rows[::-1], view, 404)


def _metadata_filter(text: str) -> Row:
    try:
        if isinstance(wanted := ast.literal_eval(text), dict):
            return wanted
    except (ValueError, SyntaxError, TypeError):
        pass
    raise Refusal(400, f"Invalid metadata filter: {text}")


@routes("GET", "", "public")
@routes("GET", "/v3", "public")
def versions(world: World, request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{world.url}/volume/v3/"}]
    version = {"id": "v3.0", "status": "CURRENT", "version": f"3.{NEWEST}", "min_version": "3.0", "links": links}
    return Reply(200 if "/volume/v3" in request.url else 300, {"versions": [version]})


@routes("GET", "/v3/types")
def list_types(world: World, request: Request) -> Reply:
    return Reply(200, {"volume_types": TYPES})


@routes("GET", "/v3/types/{}")
def show_type(world: World, request: Request, key: str) -> Reply:
    for row in TYPES:
        if row["id"] == key or (key == "default" and row is TYPES[0]):
            return Reply(200, {"volume_type": row})
    raise Refusal(404, f"Volume type {key} could not be found.")


@routes("GET", "/v3/os-availability-zone")
def list_zones(world: World, request: Request) -> Reply:
    return Reply(200, {"availabilityZoneInfo": [{"zoneName": ZONE, "zoneState": {"available": True}}]})

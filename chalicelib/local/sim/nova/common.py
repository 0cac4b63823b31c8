"""Finding a server, and the rules about its state and its labels."""

from typing import Any

from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Request, Routes
from chalicelib.local.sim.world import World, deferred

routes = Routes()

NEWEST = 104
MAX_METADATA = 128
VM_STATES = {"BUILD": "building", "SHUTOFF": "stopped", "VERIFY_RESIZE": "resized"}


def find_server(world: World, request: Request, key: str) -> Row:
    server = world.db.get("servers", key)
    if server is None or not request.caller.owns(server):
        raise Refusal(404, f"Instance {key} could not be found.")
    return server


def vm_state(server: Row) -> str:
    return VM_STATES.get(server["status"], str(server["status"]).lower())


def require(server: Row, action: str, *statuses: str) -> None:
    """Refuse an action unless the server is at rest in one of these statuses."""
    if server["status"] not in statuses:
        raise Refusal(409, f"Cannot '{action}' instance {server['id']} while it is in vm_state {vm_state(server)}")
    if server["task"]:
        raise Refusal(409, f"Cannot '{action}' instance {server['id']} while it is in task_state {server['task']}")


def begin(world: World, server: Row, task: str, **outcome: Any) -> Row:
    """Start a task. After the delay the server takes the outcome, unless its deletion has begun."""
    world.later(finish_task, server["id"], task, outcome)
    return world.db.put("servers", server | {"task": task, "updated": world.stamp()})


@deferred
def finish_task(world: World, key: str, task: str, outcome: Row) -> None:
    if (server := world.db.get("servers", key)) and server["task"] == task:
        world.db.put("servers", server | outcome | {"task": None, "updated": world.stamp()})


def invalid(name: str, value: Any, why: str) -> Refusal:
    return Refusal(400, f"Invalid input for field/attribute {name}. Value: {value}. {why}")


def checked_name(name: str) -> str:
    if not 0 < len(name) <= 255 or name != name.strip():
        raise invalid("name", name, "A name has 1 to 255 characters, and no space at either end")
    return name


def checked_metadata(given: Row) -> Row:
    for key, value in given.items():
        if not isinstance(value, str):
            raise invalid(key, value, f"{value!r} is not of type 'string'")
        if not 0 < len(key) <= 255 or len(value) > 255:
            raise invalid(key, value, f"{value!r} is too long")
    if len(given) > MAX_METADATA:
        raise Refusal(403, f"Maximum number of metadata items exceeds {MAX_METADATA}")
    return given


def checked_tags(given: list[Any]) -> list[str]:
    for tag in given:
        if not isinstance(tag, str) or not 0 < len(tag) <= 60 or {",", "/"} & set(tag):
            raise invalid("tags", tag, "A tag has 1 to 60 characters, and no comma or slash")
    if len(given) > 50:
        raise invalid("tags", given, "The list is too long")
    return sorted(set(given))


def links(world: World, path: str) -> list[Row]:
    return [
        {"rel": "self", "href": f"{world.url}/compute/v2.1/{path}"},
        {"rel": "bookmark", "href": f"{world.url}/compute/{path}"},
    ]

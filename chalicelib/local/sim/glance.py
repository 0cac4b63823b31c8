"""Glance: listing, showing and deleting images. Nova's createImage makes them."""

from typing import Any

from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, Routes, page
from chalicelib.local.sim.world import World

routes = Routes()

NOT_FILTERS = ("limit", "marker", "sort", "sort_key", "sort_dir", "member_status", "tag")


def add_image(world: World, project_id: str, /, **fields: Any) -> Row:
    image = {"disk_format": "raw", "container_format": "bare", "visibility": "private", "status": "queued"}
    usual = {"size": 4096, "virtual_size": 4096, "min_ram": 0, "min_disk": 0, "protected": False, "os_hidden": False}
    own = {"id": world.uuid(), "project_id": project_id, "created_at": world.stamp(), "updated_at": world.stamp()}
    return world.db.put("images", image | usual | {"checksum": world.hex(), "tags": []} | fields | own)


def visible_image(world: World, caller: Caller, image_id: Any) -> Row | None:
    image = world.db.get("images", image_id)
    return image if image and (image["visibility"] == "public" or caller.owns(image)) else None


def _view(image: Row) -> Row:
    path = f"/v2/images/{image['id']}"
    shown = {key: value for key, value in image.items() if key != "project_id"}
    return shown | {"owner": image["project_id"], "self": path, "file": f"{path}/file", "schema": "/v2/schemas/image"}


def _find(world: World, request: Request, image_id: str) -> Row:
    if image := visible_image(world, request.caller, image_id):
        return image
    raise Refusal(404, f"No image found with ID {image_id}")


@routes("GET", "", "public")
@routes("GET", "/versions", "public")
def versions(world: World, request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{world.url}/image/v2/"}]
    return Reply(300, {"versions": [{"id": "v2.18", "status": "CURRENT", "links": links}]})


@routes("GET", "/v2/images")
def list_images(world: World, request: Request) -> Reply:
    rows = [_view(row) for row in reversed(world.db.all("images")) if visible_image(world, request.caller, row["id"])]
    for name, (*_, value) in request.query.items():
        if name in NOT_FILTERS or (name, value) == ("visibility", "all"):
            continue
        wanted = value[3:].split(",") if value.startswith("in:") else [value]
        if name in ("os_hidden", "protected"):
            wanted = [value.capitalize()]
        rows = [row for row in rows if name in row and str(row[name]) in wanted]
    rows, following = page(request, [row for row in rows if set(request.query.get("tag", ())) <= set(row["tags"])])
    links = {"next": following.removeprefix(f"{world.url}/image")} if following else {}
    return Reply(200, {"images": rows, "first": "/v2/images", "schema": "/v2/schemas/images", **links})


@routes("GET", "/v2/images/{}")
def show_image(world: World, request: Request, image_id: str) -> Reply:
    return Reply(200, _view(_find(world, request, image_id)))


@routes("DELETE", "/v2/images/{}")
def delete_image(world: World, request: Request, image_id: str) -> Reply:
    if not request.caller.owns(_find(world, request, image_id)):
        raise Refusal(403, "You are not authorized to complete delete_image action.")
    world.db.drop("images", image_id)
    return Reply(204)

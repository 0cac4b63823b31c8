"""Reading a stack's resources."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from chalicelib.api.guests.metadata import compose
from chalicelib.api.heat import formats, lookup, sights
from chalicelib.api.heat.formats import Resource
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http import filters, room
from chalicelib.api.http.request import ApiError, Request, too_large
from chalicelib.driver import live
from chalicelib.engine.evaluate import graph
from chalicelib.resources.metadata import of_scaling

_FILTERS = ("type", "status", "name", "action", "id", "physical_resource_id")
_OPTIONS = ("nested_depth", "with_detail", "with_order", "limit", "marker", "mask")
_OMITTED = "(left out: too large for one reply)"
_MAX_ADVISED = 20  # Pages.


def index(request: Request) -> dict[str, Any]:
    if unknown := [name for name in request.query if name not in _FILTERS + _OPTIONS]:
        raise ApiError(400, f"Invalid filter parameters {unknown}")
    found = lookup.stack(request, deleted=True)
    types, statuses, names, actions, ids, physical = (filters.values(request, name) for name in _FILTERS)
    listed = [
        each
        for each in formats.walk(found.tree, found.held, request.count("nested_depth") or 0)
        if (not types or any(part in each.type for part in types))
        and filters.fits(statuses, each.status, f"{each.action}_{each.status}")
        and filters.fits(names, each.name)
        and filters.fits(actions, each.action)
        and filters.fits(ids, each.version.id if each.version else "")
        and filters.fits(physical, each.physical_id)
    ]
    detailed, ordered = request.flag("with_detail"), request.flag("with_order")

    paged = "limit" in request.query or request.get("marker")
    listed = after_marker(request, found, listed) if paged else listed
    if detailed:
        live.refresh(found.tree, [each.version for each in listed if each.version], request.caller.credential)

    def shown(each: Resource) -> dict[str, Any]:
        body = (
            _detail(request, found, each, refreshed=True)
            if detailed
            else formats.resource(request, found.desired, each)
        )
        return body | {"comes_after": comes_after(found, each)} if ordered else body

    return page(request, listed, shown) if paged else {"resources": _whole(listed, shown)}


def comes_after(found: Found, resource: Resource) -> list[str]:
    """Unlike `required_by`, this has the order that types imply as well as what the template states."""
    if not lookup.blueprint_of(found.tree, resource.stack):
        return []
    return graph.ordered(found.tree, resource.stack).get(resource.name, [])


def _place(resource: Resource) -> str:
    """Its marker. Pages are in this order, which holds while resources come and go."""
    return f"{resource.stack.id}/{resource.name}"


def after_marker(request: Request, found: Found, listed: list[Resource]) -> list[Resource]:
    marker = request.get("marker")
    if marker and "/" not in marker:
        marker = f"{found.stack.id}/{marker}"  # After the last page, openstacksdk asks for more by a bare name.
    return [each for each in sorted(listed, key=_place) if _place(each) > marker][: request.count("limit")]


def page(request: Request, chosen: list[Resource], shown: Callable[[Resource], Any]) -> dict[str, Any]:
    """Heat has no paging here, but a whole tree may not fit in one of Lambda's replies."""
    bodies, cut = room.first(map(shown, chosen))
    if cut or (bodies and len(bodies) == request.count("limit")):
        return {"resources": bodies, "links": filters.next_link(request, [{"id": _place(chosen[len(bodies) - 1])}])}
    return {"resources": bodies}


def _whole(listed: list[Resource], shown: Callable[[Resource], Any]) -> list[Any]:
    """heatclient follows no link, and would take a first page for the whole list. So it gets all, or an error."""
    bodies, sizes, total = [], {}, 0
    for each in listed:
        body = shown(each)
        sizes[_place(each)] = size = room.of(body)
        if (total := total + size) <= room.MAX_ITEMS:
            bodies.append(body)
    if total > room.MAX_ITEMS:
        raise too_large(_advice(sorted(sizes.items())))
    return bodies


def _advice(sizes: Iterable[tuple[str, int]]) -> str:
    """The options for each page. Pages are given a tenth of slack, for statuses that change meanwhile."""
    markers, counts, last, used = [""], [0], "", 0
    for place, size in sizes:
        if counts[-1] and used + size > 0.9 * room.MAX_ITEMS:
            markers.append(last)
            counts.append(0)
            used = 0
        counts[-1] += 1
        last, used = place, used + size
    options = [
        f"  --filter limit={count}" + (f" --filter {shlex.quote(f'marker={marker}')}" if marker else "")
        for marker, count in zip(markers, counts, strict=True)
    ]
    advice = "Give a limit, and follow each page's next link, as `latent show` and openstacksdk do."
    if len(options) > _MAX_ADVISED:
        return advice
    return "\n".join([f"{advice} Or run `openstack stack resource list` once with each of these:", *options])


def named(found: Found, name: str) -> Resource:
    if resource := formats.resource_of(found.tree, found.held, name):
        return resource
    raise no_resource(found, name)


def no_resource(found: Found, name: str) -> ApiError:
    message = f"The Resource ({name[:300]}) could not be found in Stack {found.stack.name}."
    return ApiError(404, message, "ResourceNotFound")


def show(request: Request) -> dict[str, Any]:
    name, extra = request.params["resource"], request.query.get("with_attr", ())
    body = lookup.stack(request).sparingly(lambda found: _detail(request, found, named(found, name), [*extra, "show"]))
    attributes = body["attributes"]
    shown = attributes.get("show") if "show" in extra else attributes.pop("show", None)
    # Heat gives the object as its service shows it. The schema's attributes fill in, and come first if asked for.
    if isinstance(shown, dict):
        whole = attributes | shown | {key: attributes[key] for key in extra if attributes.get(key) is not None}
        if room.of(body | {"attributes": whole}) <= room.MAX_ITEMS:
            body["attributes"] = whole
    return {"resource": body}


def _detail(
    request: Request, found: Found, resource: Resource, extra: Sequence[str] = (), *, refreshed: bool = False
) -> dict[str, Any]:
    body = formats.resource(request, found.desired, resource) | {"description": resource.description, "attributes": {}}

    def gather(names: Collection[str], make: Callable[[str], Any]) -> dict[str, Any]:
        omitted = dict.fromkeys(names, _OMITTED)
        return omitted | room.smallest(names, make, room.MAX_ITEMS - room.of([body, omitted]))

    if version := resource.version:
        credential, sight = None if refreshed else request.caller.credential, sights.of(request)
        body["attributes"] = live.attributes(found.tree, version, credential, sight, extra, gather)
    return body


def metadata(request: Request) -> dict[str, Any]:
    found = lookup.stack(request)
    return {
        "metadata": metadata_of(request, found, found.sparingly(lambda part: named(part, request.params["resource"])))
    }


def metadata_of(request: Request, found: Found, resource: Resource) -> Any:
    if not (version := resource.version):
        return {}
    scaling = of_scaling(version.physical.data, busy=version.step is not None)
    return compose(found.desired.project, version, sights.of(request)) | scaling

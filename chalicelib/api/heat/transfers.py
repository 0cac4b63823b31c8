"""Hand resources from one root to another: `release` on the first, and then `receive` on the second.

Each can be sent again, and does what is left to do. `engine/stack/transfers.py` says why this is safe.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from chalicelib.api.admission import availability, parse
from chalicelib.api.heat import lookup, mutations, refusals
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http import etag
from chalicelib.api.http.request import ApiError, Request, Response
from chalicelib.engine import door
from chalicelib.engine.resource import moves
from chalicelib.engine.state.requests import Receive, Release
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Destination, Version
from chalicelib.resources.nesting import NestedType, Resizable
from chalicelib.resources.protocols import GuestKey, Linking, Signalled, Unattended
from chalicelib.settings import settings
from chalicelib.store import roots
from chalicelib.template.controls import Place

MAX_PATHS = 1000


@dataclass
class _Move:
    version: Version
    path: Place
    to: Place
    state: Literal["held", "released", "received"] = "held"


def preview(request: Request) -> Response:
    giver, body = mutations.root(request, lookup.stack(request)), request.object()
    name = parse.stack_name({"stack_name": body.get("to")})
    taker = lookup.by_id(request, roots.named(giver.desired.project, name) or "")
    found = _moves(giver, taker, name, body)
    _require_ready(giver, taker, found)
    listed = [
        {
            "path": list(each.path),
            "to_path": list(each.to),
            "type": each.version.type,
            "physical_id": each.version.physical.id,
            "state": each.state,
        }
        for each in found
    ]
    return Response({"moves": listed}, headers=etag.etag(giver.desired))


def release(request: Request) -> Response:
    giver, body = mutations.root(request, lookup.stack(request)), request.object()
    taker = _other(request, body, "to")
    found = _moves(giver, taker, taker.desired.name, body)
    _require_ready(giver, taker, found)
    held = (each for each in found if each.state == "held")
    if destinations := {each.version.id: Destination(taker.desired.root, taker.desired.name, each.to) for each in held}:
        mutations.follow(request, giver, Release(destinations))
    return Response(None, 202 if destinations else 204)


def receive(request: Request) -> Response:
    taker, body = mutations.root(request, lookup.stack(request)), request.object()
    giver = _other(request, body, "from")
    found = _moves(giver, taker, taker.desired.name, body)
    if held := next((each for each in found if each.state == "held"), None):
        raise ApiError(409, f"{giver.desired.name} has not released {'/'.join(held.path)}.", "Conflict")
    versions = tuple(_as_given(giver.tree, each, taker) for each in found if each.state == "released")
    if versions:
        availability.refuse_admin_types(request.caller, {each.builtin for each in versions})
        mutations.follow(request, taker, Receive(giver.desired.name, versions))
    return Response(None, 202 if versions else 204)


def _other(request: Request, body: dict[str, Any], key: str) -> Found:
    if not isinstance(label := body.get(key), str):
        raise ApiError(400, f"{key} must be a stack's name or id.")
    found = lookup.identify(request, label)
    if found.stack.deleted or found.desired.project != request.project:
        raise lookup.missing(label)
    if found.stack.parent:
        raise ApiError(400, f"{found.stack.name} is nested in {found.desired.name}. Name that, with a path.")
    return found


def _moves(giver: Found, taker: Found | None, name: str, body: dict[str, Any]) -> list[_Move]:
    """One for each resource that is no stack. A nested stack is made anew by the template that names it."""
    if taker and taker.desired.root == giver.desired.root:
        raise ApiError(400, "Within one stack, use the control moved_from.")
    tree, found = giver.tree, dict[str, _Move]()
    for path, to in _paths(body):
        if (top := tree.at(path)) is None:
            raise ApiError(404, f"The stack {giver.desired.name} has no resource {'/'.join(path)}.", "ResourceNotFound")
        for version in (each for each in tree.within(top) if each.current):
            here = tree.path_of(version)
            move = _Move(version, here, (*to, *here[len(path) :]))
            if why := _obstacle(tree, version, taker, name, named=version is top):
                raise ApiError(400, f"{'/'.join(here)} cannot be moved to {name}, because {why}.", "NotSupported")
            if version.physical.released or not (
                version.physical.external or isinstance(version.resource_type, NestedType)
            ):
                found[version.id] = _with_state(move, taker)
    if len({each.to for each in found.values()}) < len(found):
        raise ApiError(400, "Two of these would have the same path. Move one by itself, under another name.")
    for move in found.values():
        if taker and move.state != "received":
            _require_free(taker, move)
    return list(found.values())


def _with_state(move: _Move, taker: Found | None) -> _Move:
    if move.version.physical.released:
        there = taker.tree.versions.get(move.version.id) if taker else None
        move.state = "received" if there and there.physical.exists and not there.physical.released else "released"
    return move


def _paths(body: dict[str, Any]) -> Iterator[tuple[Place, Place]]:
    given = body.get("resources")
    if not (
        isinstance(given, dict) and 0 < len(given) <= MAX_PATHS and all(isinstance(e, str) for e in given.values())
    ):
        raise ApiError(400, f"resources must map 1 to {MAX_PATHS} paths to the paths that they are to have.")
    for pair in given.items():
        path, to = (tuple(each.split("/")) for each in pair)
        if len(to) > settings().max_nesting + 1 or not all(0 < len(name) <= 255 and name != ".." for name in to):
            raise ApiError(400, f'"{pair[1][:300]}" is no path of a resource.')
        yield path, to


def _obstacle(tree: Tree, version: Version, taker: Found | None, name: str, *, named: bool) -> str | None:
    physical, resource_type = version.physical, version.resource_type
    if physical.released:
        # What a deleted stack never received is still there for another. The index of owners has the last word.
        elsewhere = physical.released.name != name and roots.named(tree.desired.project, physical.released.name)
        return f"it has been moved to {physical.released.name}" if elsewhere else None
    if isinstance(resource_type, Resizable):
        return "a scaling group makes up its members' names, which no other template could give"
    if isinstance(resource_type, NestedType) or (physical.external and not named):
        return None
    if physical.external:
        return "it is external, so the stack does not own it. Give the other stack the same external_id"
    if isinstance(resource_type, GuestKey | Linking | Signalled | Unattended) or "agent" in physical.data:
        return "guests or alarms reach it by URLs and keys of this stack"
    if not physical.exists or physical.taint or physical.loan or version.unfinished:
        return "an update has yet to make or mend it"
    region = tree.stacks[version.stack].region or tree.desired.region
    return (
        f"it is in the region {region}" if region != (taker or Found(tree.desired, tree.root)).desired.region else None
    )


def _require_free(taker: Found, move: _Move) -> None:
    tree = taker.tree
    parked = (
        each for each in tree.resources(tree.root) if moves.is_parked(each) and each.physical.trail[-1].path == move.to
    )
    above = (each for end in range(1, len(move.to)) if (each := tree.at(move.to[:end])) and not tree.child(each))
    for other in filter(None, (tree.at(move.to), *parked, *above)):
        if other.id != move.version.id:
            where = f"{taker.desired.name}/{'/'.join(move.to)}"
            raise ApiError(409, f"{where} is taken by a resource of that stack's own. Give another path.", "Conflict")


def _require_ready(giver: Found, taker: Found | None, found: list[_Move]) -> None:
    """The taker is asked now, so that nothing is released that it would then refuse."""
    states = {each.state for each in found}
    waiting = [(giver, door.Entrant.DETACH)] * ("held" in states)
    for each, entrant in waiting + ([(taker, door.Entrant.VISIT)] if taker and states - {"received"} else []):
        if door.ask(entrant, each.stack, each.desired).protected:
            message = f"The stack {each.desired.name} is protected, so it gives nothing away."
            raise ApiError(409, message, "ResourceActionRestricted")
        refusals.require(entrant, each)
        refusals.require_still(each)
        if not (verdict := door.ask_for_rest(each.stack)).starts:
            raise refusals.unsupported(f"A move, while the stack {each.desired.name} is {verdict.situation.value},")


def _as_given(tree: Tree, move: _Move, taker: Found) -> Version:
    """It leaves its nested stack behind, so it takes on what that stack was built on."""
    version, owners = move.version, filter(None, map(tree.owner, tree.lineage(tree.stacks[move.version.stack])))
    needed = filter(None, (tree.versions.get(id) for each in (version, *owners) for id in each.requires))
    requires = tuple(
        dict.fromkeys(inner.id for each in needed for inner in tree.within(each) if inner.physical.released)
    )
    released = Destination(taker.desired.root, taker.desired.name, move.to)
    physical = replace(version.physical, released=released)
    return replace(version, requires=requires, previous_requires=(), step=None, observation=None, physical=physical)

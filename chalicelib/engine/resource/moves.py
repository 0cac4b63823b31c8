"""Carry out the moves that an operation's preview has found (`preview/itinerary.py`).

A version moves when its new resource has its turn, since only then does that resource's stack exist. Until then it is
no garbage. If its own name is needed first, or its stack is deleted first, it is *parked*: kept in the root under a
name that no template gives. So is whatever it displaces.

Each version keeps a trail of the paths that it has had, from which any move can be reversed.
"""

from __future__ import annotations

import re
from collections import defaultdict

from msgspec.structs import replace

from chalicelib.engine import chronicle, gate
from chalicelib.engine.round import Round
from chalicelib.engine.state.history import Effect
from chalicelib.engine.state.stacks import Cause, Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Breakpoint, Stay, Version
from chalicelib.resources.context import Birthplace
from chalicelib.resources.contract import Failed
from chalicelib.template.blueprint import ResourceDef
from chalicelib.template.controls import Place, source_of

MAX_TRAIL = 20
_PARKED = re.compile(r".+~[0-9a-f]{8}", re.DOTALL)


def may_concern(tree: Tree, definition: ResourceDef) -> bool:
    return bool(tree.running and (tree.running.terms.journeys or definition.controls.moved_from))


def take_place(rnd: Round, stack: Stack, definition: ResourceDef, builtin: str) -> None:
    """Call first in a resource's turn. Afterwards its versions are those that are to be decided on."""
    tree, name = rnd.tree, definition.name
    here, place = tree.named(stack, name), (*tree.path(stack), name)
    coming = [each for each in _bound_for(tree, place) if gate.is_travelling(tree, each)]
    if not (coming or here):
        coming = _unforeseen(tree, definition, builtin, place)
    if coming and tree.stacks[coming[0].stack].region != stack.region:
        raise Failed(f"{'/'.join(tree.path_of(coming[0]))} is in another region, and cannot be moved here.")
    if here and (coming or any(gate.is_travelling(tree, each) for each in here)):
        park(rnd, here)
    if coming:
        _arrive(rnd, tree.named(tree.stacks[coming[0].stack], coming[0].name), stack, definition)


def park(rnd: Round, versions: list[Version]) -> None:
    """`versions` are all those of one resource."""
    if is_parked(versions[0]):
        return
    start = _start(rnd.tree, versions[0])
    _relocate(rnd, versions, rnd.tree.root, parking_name(versions[0].name, versions[0]))
    for version in versions:
        rnd.sink.parked(rnd, version, start)


def parking_name(name: str, version: Version) -> str:
    return f"{name[:240]}~{version.id[:8]}"


def is_parked(version: Version) -> bool:
    return bool(version.physical.trail) and _PARKED.fullmatch(version.name) is not None


def path_at(version: Version, revision: int) -> Place | None:
    """Its path under that revision, if it has moved since by itself, and not only along with a stack."""
    later = [each for each in version.physical.trail if each.until > revision]
    return later[0].path if any(not each.carried for each in later) else None


def _bound_for(tree: Tree, place: Place) -> list[Version]:
    journeys = tree.root.operation.terms.journeys
    if (kept := tree.memo.get("journeys")) is None or kept[0] is not journeys:
        by_end = defaultdict(list)
        for version_id, journey in journeys.items():
            by_end[journey.end].append(version_id)
        kept = tree.memo["journeys"] = (journeys, by_end)
    return [tree.versions[each] for each in kept[1].get(place, ()) if each in tree.versions]


def _unforeseen(tree: Tree, definition: ResourceDef, builtin: str, place: Place) -> list[Version]:
    """A preview cannot see into a nested stack whose template depends on what is yet to be made."""
    moved_from = definition.controls.moved_from
    source = source_of(place, moved_from) if moved_from and tree.root.operation.cause is Cause.REQUEST else None
    found = tree.at(source) if source else None
    fits = found and found.builtin == builtin and gate.is_garbage(tree, found) and not gate.is_own(tree, found)
    return [found] if found and fits else []


def _start(tree: Tree, version: Version) -> Place:
    journey = tree.root.operation.terms.journeys.get(version.id)
    return journey.start if journey else tree.path_of(version)


def _arrive(rnd: Round, versions: list[Version], stack: Stack, definition: ResourceDef) -> None:
    tree, start = rnd.tree, _start(rnd.tree, versions[0])
    if is_parked(versions[0]):
        start = versions[0].physical.trail[-1].path
    _relocate(rnd, versions, stack, definition.name)
    for version in versions:
        version.physical.arrived = tree.root.operation.first
        # It shows that this move has been made, so that the line may stay in the template.
        controls = replace(version.declared.controls, moved_from=definition.controls.moved_from)
        version.declared = replace(version.declared, controls=controls)
        if version.current and start != tree.path_of(version):
            rnd.sink.moved(rnd, version, start)
            chronicle.note(tree, version, Effect.MOVED, moved_from=start)
            rnd.note(version, f"Moved from {'/'.join(start)}")


def _relocate(rnd: Round, versions: list[Version], stack: Stack, name: str) -> None:
    """What comes before the last boundary is safe to do twice, and harmless if the move is never made."""
    tree, old = rnd.tree, rnd.tree.stacks[versions[0].stack]
    start, here = _start(tree, versions[0]), tree.path_of(versions[0])
    parked = is_parked(versions[0])
    for inner in (each for version in versions for each in list(tree.within(version))[1:]):
        if not (parked or gate.is_travelling(tree, inner)):
            _leave_trail(tree, inner, (*start, *tree.path_of(inner)[len(here) :]), carried=True)
            rnd.journal.boundary()
    for version in versions:
        _keep_order(rnd, version, stack)
    for version in versions:
        if not parked:
            _leave_trail(tree, version, start, carried=False)
        address = version.origin.address
        if address.birthplace is None:
            address = replace(address, birthplace=Birthplace(old.name, old.id, version.name))
            version.origin = replace(version.origin, address=address)
        tree.move(version, stack, name)
        version.latest.operation, version.breakpoint = None, Breakpoint()
        if (child := tree.child(version)) and child.nesting:
            child.nesting.parent, child.nesting.owner_name, child.nesting.depth = stack.id, name, stack.depth + 1
        # Each has an environment and controls by its path.
        for nested in filter(None, map(tree.child, tree.within(version))):
            for what in ("environment", "blueprint", "marks"):
                tree.memo.pop((what, nested.id), None)


def _leave_trail(tree: Tree, version: Version, path: Place, *, carried: bool) -> None:
    stay = Stay(path, tree.baseline.revision, carried)
    if version.physical.trail[-1:] != (stay,):
        version.physical.trail = (*version.physical.trail, stay)[-MAX_TRAIL:]


def _keep_order(rnd: Round, version: Version, stack: Stack) -> None:
    """A delete goes by the edges within each stack, so each edge is lifted to the stack where both its ends meet."""
    tree = rnd.tree
    above = [each for each in map(tree.owner, tree.lineage(stack)) if each]
    mine = {each.stack: each for each in above} | {stack.id: version}

    def meeting(other: Version) -> tuple[Version, Version]:
        chain = (other, *filter(None, map(tree.owner, tree.lineage(tree.stacks[other.stack]))))
        return next((mine[each.stack], each) for each in chain if each.stack in mine)

    needs = (meeting(each) for each in filter(None, map(tree.versions.get, version.requires)))
    users = (meeting(each)[::-1] for each in rnd.holdings.users_of(version))
    for later, earlier in (*needs, *users):
        if later is not earlier and earlier.id not in (*later.requires, *later.previous_requires):
            later.previous_requires = (*later.previous_requires, earlier.id)
            rnd.journal.boundary()

"""Hand objects from one root to another: the first *releases* them, and then the second *receives* them.

A released version stays where it is as an external resource, so whatever refers to it goes on working. The API takes a
receipt only of what is stored as released, so there is no moment at which both roots could delete an object. A received
version has its place before any template names it, and is kept until one has.
"""

from __future__ import annotations

from msgspec.structs import replace

from chalicelib import stored
from chalicelib.engine import chronicle
from chalicelib.engine.resource import moves, steps
from chalicelib.engine.round import Round
from chalicelib.engine.state.history import Effect
from chalicelib.engine.state.requests import Receive, Release
from chalicelib.engine.state.status import Failure, Status
from chalicelib.engine.state.versions import Breakpoint, Destination, Stay, Version
from chalicelib.resources.words import Action, Verb


def carry_on(rnd: Round) -> bool:
    """Whether the root's operation has done all that it can. A failure is left in the operation."""
    intent, done = rnd.tree.root.operation.intent, True
    if isinstance(intent, Release):
        for version_id, destination in intent.destinations.items():
            done &= _release(rnd, rnd.tree.versions.get(version_id), destination)
            rnd.checkpoint()
    elif isinstance(intent, Receive):
        for given in intent.versions:
            done &= _receive(rnd, given, intent.giver)
            rnd.checkpoint()
    return done


def _release(rnd: Round, version: Version | None, destination: Destination) -> bool:
    if version is None or version.physical.released:
        return True
    if version.step:
        return False
    steps.disown(rnd, version)
    version.physical.external, version.physical.released, version.physical.unnamed = True, destination, False
    where = "/".join((destination.name, *destination.path))
    chronicle.note(rnd.tree, version, Effect.RELEASED, why=f"it goes to {where}")
    steps.set_status(rnd, version, Action.MOVE, Status.COMPLETE, f"Released to {where}")
    return True


def _receive(rnd: Round, given: Version, giver: str) -> bool:
    """Its step asks the index of owners, as an adoption does, since a third stack may have imported it meanwhile."""
    tree, operation = rnd.tree, rnd.tree.root.operation
    held = tree.versions.get(given.id)
    if held and held.step:
        steps.work(rnd, held)
        return held.step is None and _receive(rnd, given, giver)
    if held and held.physical.exists and not held.physical.released:
        return True
    if held and held.physical.arrived == operation.first:
        failure = held.latest.failure or Failure("It was not received")
        operation.failure = operation.failure or failure
        steps.forget(rnd, held)
    elif not operation.failure:
        if held:  # It is coming back, or an earlier receipt was cut short.
            steps.forget(rnd, held)
        version = _placed(rnd, given)
        steps.identify(rnd, version, given.physical.id)
        chronicle.note(tree, version, Effect.IMPORTED, why=f"it comes from {giver}")
        steps.begin(rnd, version, Action.ADOPT, Verb.RECEIVE, operation.deadline, f"Receiving it from {giver}")
        return False
    return True


def _placed(rnd: Round, given: Version) -> Version:
    tree, version = rnd.tree, stored.decode(stored.encode(given), Version)
    physical, number = version.physical, tree.root.operation.number
    assert physical.released
    *above, name = path = physical.released.path
    holder = tree.at(above) if above else None
    stack = (holder and tree.child(holder)) if above else tree.root
    if stack and not tree.named(stack, name):
        version.stack, version.name, physical.trail = stack.id, name, ()
    else:
        version.stack, version.name = tree.root.id, moves.parking_name(name, version)
        physical.trail = (Stay(path, tree.baseline.revision),)
    physical.id, physical.exists, physical.external, physical.released = None, False, False, None
    physical.imported, physical.unnamed, physical.arrived = tree.baseline.revision, True, number
    version.origin = replace(version.origin, operation=number)
    version.latest.converged, version.breakpoint, version.latest.deed = 0, Breakpoint(), None
    version.declared = replace(version.declared, controls=replace(version.declared.controls, moved_from=""))
    tree.add(version)
    return version

"""What is believed about an object's health, and which of that an operation acts on.

An inspection sees an object at one moment, through whatever stands in front of its service. The answer may have been
wrong, or may have stopped being true. So a belief that would have an object replaced is checked again in the operation
that acts on it. And not every operation acts on everything that is known: a repair mends what it was started for, and a
plain update leaves drift alone.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from chalicelib.engine.evaluate.holdings import Holdings
from chalicelib.engine.state.plans import Permit
from chalicelib.engine.state.stacks import Cause, Converge, Repair, Restart
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Taint, Version
from chalicelib.resources.protocols import Addition, Revivable
from chalicelib.resources.steps import Condition, Observation
from chalicelib.resources.words import Action


def observe(version: Version, observation: Observation) -> None:
    version.observation, physical = observation, version.physical
    if observation.condition is Condition.MISSING:
        physical.taint = physical.taint if physical.taint and not physical.taint.observed else Taint.MISSING
    elif observation.condition is Condition.UNHEALTHY:
        physical.taint = None if physical.taint is Taint.MISSING else physical.taint
    elif observation.condition is not Condition.UNKNOWN and physical.taint and physical.taint.observed:
        physical.taint = None


def is_business(tree: Tree, version: Version) -> bool:
    """Whether the operation at hand mends what is wrong with this version. A repair or a restart names its own."""
    operations = [stack.operation for stack in tree.lineage(tree.stacks[version.stack]) if stack.busy]
    # What was built on it may have had its turn already, and would be left with the old object.
    if operations and version.physical.taint is Taint.MARKED and (version.latest.updated or 0) > operations[-1].started:
        return False
    for operation in operations:
        if operation.cause in (Cause.REPAIR, Cause.RESTART):
            return isinstance(operation.intent, Repair | Restart) and version.id in operation.intent.versions
    return True


def is_suspect(tree: Tree, version: Version) -> bool:
    """Whether something is believed to be wrong with it that the operation at hand would act on."""
    taint = version.physical.taint
    return (taint.observed if taint else _is_in_doubt(version)) and is_business(tree, version)


def drift(tree: Tree, version: Version) -> Mapping[str, Any]:
    """The properties that the operation at hand is to put back, with their values in the cloud."""
    return version.observation.actual if version.observation and _mends(tree, version) else {}


def additions(tree: Tree, holdings: Holdings, version: Version, since: float) -> list[Addition]:
    """The entries that its object has been seen to have since then, and that nothing in the root asks for."""
    seen, region = version.observation, tree.stacks[version.stack].region
    if seen is None or seen.at < since or version.physical.external:
        return []
    return [each for each in seen.added if not (each.claims and holdings.holders(region, each.claims))]


def surplus(tree: Tree, holdings: Holdings, version: Version) -> tuple[Addition, ...]:
    """Those that the operation at hand is to remove. Under a saved plan, one that has come since is left."""
    running = tree.running
    if not (running and isinstance(running.intent, Converge) and running.intent.remove_added):
        return ()
    place = "/".join(tree.path_of(version))
    permit = running.terms.contract.permits.get(place, Permit()) if running.terms.contract else None
    found = additions(tree, holdings, version, running.started)
    return tuple(each for each in found if each.key and (permit is None or each.key in permit.removes))


def is_unhealthy(tree: Tree, version: Version) -> bool:
    """Whether the operation at hand has found it stopped or in error, and is to do something about that."""
    seen = version.observation
    return bool(seen and seen.condition is Condition.UNHEALTHY and (_mends(tree, version) or _is_in_doubt(version)))


def why_start(tree: Tree, version: Version) -> str | None:
    """Why the object must be got running, if it must, before the operation at hand can call it complete."""
    if version.physical.suspended:
        return "it is suspended"
    if version.observation and is_unhealthy(tree, version) and isinstance(version.resource_type, Revivable):
        return f"it must be started: {version.observation.detail}"
    return None


def _is_in_doubt(version: Version) -> bool:
    """It has failed a check. That still holds when a later failure has taken the check's place as its status."""
    latest, seen = version.latest, version.observation
    doubtful = seen is not None and seen.condition in (Condition.UNHEALTHY, Condition.UNKNOWN)
    return latest.status is Status.FAILED and (latest.action is Action.CHECK or doubtful)


def _mends(tree: Tree, version: Version) -> bool:
    if not tree.running or not version.observation:
        return False
    if isinstance(intent := tree.running.intent, Converge):
        return version.observation.at >= tree.running.started
    return isinstance(intent, Repair) and version.id in intent.versions

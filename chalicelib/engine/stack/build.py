"""The forward work of a create, an update or a rollback: each resource in turn, as soon as those it needs are settled.

Which resources are settled is kept only in memory. A cold function works it out again, by giving each its turn.
"""

from __future__ import annotations

import contextlib
import dataclasses

from chalicelib.engine import gate, operations
from chalicelib.engine.evaluate import blueprints, graph
from chalicelib.engine.resource import controls, converge, planned, steps
from chalicelib.engine.resource import target as targets
from chalicelib.engine.resource.nested import Work
from chalicelib.engine.round import Fault, Round
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.status import Failure, Status
from chalicelib.resources.contract import Failed
from chalicelib.resources.protocols import Local
from chalicelib.resources.words import Action
from chalicelib.template.problems import Path, Problem, TemplateError, dotted
from chalicelib.template.unknown import has_unknown

# A resource that meets one of these has had nothing done to it, so its status stands.
_REFUSALS = ("ResourceActionRestricted", "StackProtected", "DataProtected", gate.GUARDED, planned.EXCEEDED)


def build(rnd: Round, stack: Stack) -> Work[bool]:
    """Whether every resource is settled. A failure is left in the operation."""
    tree, operation = rnd.tree, stack.operation
    known = tree.memo.get(("settled", stack.id))
    if not known or known[0] != operation.number:
        if not _ready(rnd, stack):
            return False
        untouched = stack.spec.untouched if stack.spec else frozenset()
        known = tree.memo["settled", stack.id] = (operation.number, graph.ordered(tree, stack).keys() & untouched)
    settled: set[str] = known[1]
    order = graph.ordered(tree, stack)
    for name, needs in order.items():
        if operation.failure:
            return False
        if name not in settled and settled.issuperset(needs):
            if (yield from _turn(rnd, stack, name, needs)):
                settled.add(name)
            rnd.checkpoint()
    if operation.failure or len(settled) < len(order) or not _outputs_ready(rnd, stack):
        return False
    rnd.sink.built(rnd, stack)
    return True


def within(problem: Problem, here: Path) -> bool:
    """CloudFormation writes its sections' names with a capital."""
    return bool(problem.path) and (str(problem.path[0]).lower(), *problem.path[1:2]) == here


def _ready(rnd: Round, stack: Stack) -> bool:
    """What must hold before any resource is touched."""
    tree = rnd.tree
    operations.summarise(rnd, stack)
    bound = blueprints.blueprint(tree, stack)
    rnd.sink.began(rnd, stack)
    for version in tree.resources(stack):
        dropped = version.name not in bound.resources and version.physical.exists and not version.physical.external
        # The extra member of a roll is its own.
        if dropped and not (gate.is_own(tree, version) or gate.is_spared(tree, version)):
            try:
                gate.require_unprotected(rnd, f"{version.name} would be deleted")
            except Failed as refusal:  # A preview goes on, and may find that a nested stack takes it.
                if not rnd.sink.absorbs(rnd, stack, None, refusal):
                    raise
    controls.update_protection(rnd, stack)
    running = tree.running
    if not (running and running.action is not Action.ROLLBACK and running.started <= stack.operation.started):
        return True  # A rollback or a scaling must not depend on what its parameters once named.
    reader = rnd.reader(stack.operation.started if stack.parent else None)
    problems: list[Problem] = []
    for name, category, value in bound.custom_constraints:
        if not has_unknown(value) and not tree.with_id(str(value)):
            try:
                reader.asks_in_secret = name in bound.facts.hidden
                reader.look_up(stack, category, str(value), ("parameters", name))
            except TemplateError as error:
                problems += [
                    dataclasses.replace(each, message=f"Parameter '{name}' is invalid: {each.message}")
                    for each in error.problems
                ]
    if problems:
        raise TemplateError(*problems)
    return not targets.ask(rnd, reader)


def _turn(rnd: Round, stack: Stack, name: str, needs: list[str]) -> Work[bool]:
    before = [version for need in needs if (version := rnd.tree.current(stack, need))]
    try:
        return (yield from converge.converge(rnd, stack, name, before))
    except (Failed, TemplateError) as fault:
        if rnd.sink.absorbs(rnd, stack, name, fault):
            return True
        _blame(rnd, stack, name, fault)
        return False


def _blame(rnd: Round, stack: Stack, name: str, fault: Fault) -> None:
    """A resource that could not even begin fails like one that did."""
    here, operation = ("resources", name), stack.operation
    if isinstance(fault, Failed):
        failure = Failure(str(fault), fault.kind)
    else:
        inner = [
            dataclasses.replace(each, path=each.path[2:]) if within(each, here) else each for each in fault.problems
        ]
        first = dataclasses.replace(inner[0], path=())
        failure = Failure("\n".join(map(str, [first, *inner[1:]])), first.kind, dotted(inner[0].path))
    version = rnd.tree.current(stack, name)
    refused = failure.error in _REFUSALS
    if version is None and not refused:
        with contextlib.suppress(Failed, TemplateError):
            definition = blueprints.blueprint(rnd.tree, stack).resources[name]
            version = converge.fresh_version(rnd, stack, targets.identify(rnd, stack, definition, ()))
    if version and refused:
        rnd.note(version, failure.message, Action.UPDATE, Status.FAILED)
    if version and not (version.step or refused):
        version.latest.operation = operation.number
        first_action = Action.ADOPT if operation.action is Action.ADOPT else Action.CREATE
        steps.blame(rnd, version, Action.UPDATE if version.physical.exists else first_action, failure)
    else:
        operation.failure = Failure(failure.message, failure.error, dotted((*here, failure.path)).rstrip("."))


def _outputs_ready(rnd: Round, stack: Stack) -> bool:
    """Read the live attributes in a root's outputs after the last change, for when the API cannot reach the cloud."""
    if stack.parent:
        return True
    remote = [each.latest.settled for each in rnd.tree.versions.values() if not isinstance(each.resource_type, Local)]
    reader = rnd.reader(max(remote, default=None))
    for name in blueprints.blueprint(rnd.tree, stack).outputs if reader.since else ():
        with contextlib.suppress(TemplateError):  # The fault is the output's own, and fails nothing.
            reader.output(stack, name)
    return not targets.ask(rnd, reader)

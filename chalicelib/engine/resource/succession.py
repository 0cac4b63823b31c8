"""Take an object over from another resource, in place of making its like.

A resource that is renamed, or moved into a nested stack, needs just what its former self has: the same range, the same
address. To make a second object would mean to delete the first beforehand, under everything that is built on it. So if
the first can be updated to what is wanted, its version changes places. The way back is the same rule, applied again.

An object that holds data is never handed over by a guess. That takes `moved_from`.
"""

from __future__ import annotations

import contextlib

from chalicelib.engine import chronicle, gate
from chalicelib.engine.resource import diff, rivals, steps
from chalicelib.engine.round import Round
from chalicelib.engine.state.decisions import Change, Target
from chalicelib.engine.state.history import Effect
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.versions import Breakpoint, Role, Version
from chalicelib.resources.claims import Claim
from chalicelib.resources.contract import Failed
from chalicelib.resources.protocols import HoldsData
from chalicelib.resources.words import Action


def predecessor(rnd: Round, stack: Stack, target: Target) -> Version | None:
    tree, name = rnd.tree, target.definition.name
    if (
        not rivals.has_claims(tree, stack, target)
        or isinstance(target.resource_type, HoldsData)
        or target.definition.external_id is not None
        or stack.operation.action is Action.ADOPT
        or not (tree.running and rivals.foresight(tree))
    ):
        return None
    blank = Version("", stack.id, name, target.definition.type, target.builtin, "", steps.origin(rnd))
    for mine in (each for each in rnd.holdings.wanted(blank, target.props, target.requires) if each.is_exclusive):
        for other, theirs in rnd.holdings.holders(stack.region, [mine]):
            fits = (other.stack, other.name) != (stack.id, name) and _can_pass(rnd, other, theirs, target)
            if fits and rivals.may_ask(rnd, blank, other, mine, theirs):
                return other
    return None


def _can_pass(rnd: Round, other: Version, theirs: Claim, target: Target) -> bool:
    tree, physical, rule = rnd.tree, other.physical, target.resource_type.properties.get(theirs.part)
    if gate.is_spared(tree, other):
        return False
    if other.builtin != target.builtin or not physical.exists or physical.taint or theirs.chosen:
        return False
    if gate.is_retained(tree, other) and target.declared.deletion_policy != "Retain":
        return False
    # A resource that stays keeps its object, unless losing this claim would replace it anyway.
    seen = rivals.foresight(tree)
    if rule and rule.update and not (gate.is_garbage(tree, other) or (seen and other.id in seen.moving)):
        return False
    with contextlib.suppress(Failed):
        decision = diff.compare(rnd, other, target)
        return decision.change is not Change.REPLACED and not decision.objection
    return False


def move(rnd: Round, version: Version, stack: Stack, name: str) -> None:
    """Make it the current version of that resource, which must have none."""
    tree, path = rnd.tree, rnd.tree.path_of(version)
    if tree.running and not gate.is_garbage(tree, version):
        tree.running.disturb()
    tree.move(version, stack, name)
    version.role, version.latest.operation, version.breakpoint = Role.CURRENT, None, Breakpoint()
    version.requires = version.previous_requires = ()
    version.names = {}  # It stands in for a new object, for which each name would be looked up afresh.
    rnd.sink.moved(rnd, version, path)
    chronicle.note(tree, version, Effect.MOVED, moved_from=path)
    rnd.note(version, f"Taken over from {'/'.join(path)}")

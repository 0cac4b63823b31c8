"""Why is this resource replaced, updated or left alone?

The answer comes from comparing each of the resource's versions with its target. A version is **replaced** if:

1. its type has changed, or it was external and no longer is;
2. it is tainted: missing, in error, marked unhealthy by a user, half deleted, or found not to be updatable;
3. its create never finished;
4. its type says so, usually because a property has changed that the cloud cannot change in place.

Otherwise it is **updated** if a property or its metadata differs, its last action failed, or it must be started again.
A new id is a changed property for whatever refers to it, which is how one replacement leads to the next.

A repair or a restart acts on a taint or a failure only in the versions that it was started for (`beliefs.py`). Of
several versions, the one that needs least is kept. `Decision.why` is the reason that previews and events give.
"""

from __future__ import annotations

import dataclasses
from typing import Any

from msgspec.structs import replace

from chalicelib.engine import gate
from chalicelib.engine.evaluate import blueprints, contexts, echoes
from chalicelib.engine.resource import beliefs, controls, names
from chalicelib.engine.round import Round
from chalicelib.engine.state.decisions import Change, Decision, Target
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.versions import Taint, Version
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.marks import Mark, below, cover
from chalicelib.resources.nesting import NestedType
from chalicelib.resources.properties import differences, same, with_defaults
from chalicelib.resources.protocols import HoldsData, Objecting, Spanning
from chalicelib.resources.schema import Props
from chalicelib.resources.words import Action
from chalicelib.template.unknown import has_unknown

_TAINTS = {
    Taint.MISSING: "it no longer exists",
    Taint.UNHEALTHY: "it was found in error",
    Taint.MARKED: "it was marked unhealthy",
    Taint.NOT_UPDATABLE: "it cannot be updated in place",
    Taint.HALF_DELETED: "it is partly deleted",
    Taint.CONSUMED: "the cloud deletes it along with what uses it",
}


def decide(rnd: Round, stack: Stack, target: Target) -> Decision:
    """Any version that will serve is kept, so a rollback takes the original object back."""
    versions = [version for version in rnd.tree.named(stack, target.definition.name) if version.begun]
    choices = []
    for version in versions:
        meant = controls.ignoring(version, names.as_meant_by(rnd, stack, version, target))
        choices.append(dataclasses.replace(compare(rnd, version, meant), target=meant))
    if not choices:
        return Decision(Change.ADDED, new=target.props)
    running = rnd.tree.running
    if running and running.action is Action.ROLLBACK:
        # What the undone operation made may fit the template as well, but it has none of the original's data.
        originals = [each for each in choices if each.version and each.version.origin.operation < running.since]
        for mildest in (Change.UNCHANGED, Change.UPDATED):
            if original := next((each for each in originals if each.change is mildest), None):
                return original
    for mildest in (Change.UNCHANGED, Change.UPDATED):
        for choice in choices:
            # An older version comes back only to be what it was, or in place of one whose create failed.
            older = choice.version is not versions[0]
            if choice.change is mildest and (not older or not choice.changed or not versions[0].physical.exists):
                return choice
    return next((choice for choice in choices if choice.version and choice.version.physical.exists), choices[0])


def compare(rnd: Round, version: Version, target: Target, *, in_flight: bool = False) -> Decision:
    """`in_flight` takes the version's unfinished step as if it had succeeded."""
    resource_type, physical, external_id = target.resource_type, version.physical, target.definition.external_id

    if physical.released and external_id is None:
        return Decision(Change.UNCHANGED, version)
    if external_id is not None and physical.exists:
        if not same(external_id, physical.id) and not has_unknown(external_id):
            raise Failed("Update to resources with external_id is not supported.", "NotSupported")
        return Decision(Change.UNCHANGED, version)
    if version.builtin != target.builtin:
        return replacement(version, target, f"its type changed from {version.type}")
    if physical.external:
        return replacement(version, target, "it is no longer external")
    if not (physical.exists or in_flight or isinstance(resource_type, NestedType)):
        return replacement(version, target, "it was never fully created")

    ctx = _as_an_update(rnd, version, target)
    mending = bool(ctx.changed) or beliefs.is_business(rnd.tree, version)
    if mending and physical.taint:
        return replacement(version, target, _TAINTS[physical.taint])
    stopped = beliefs.why_start(rnd.tree, version) if mending else None
    failed = mending and version.latest.status is not Status.COMPLETE and not in_flight

    schema = resource_type.properties
    fixed = sorted(name for name in ctx.changed if name in schema and schema[name].immutable)
    if fixed and not any(has_unknown(target.props[name]) for name in fixed):
        message = f"Update to properties {', '.join(fixed)} of {version.name} ({version.type}) is not supported."
        raise Failed(message, "NotSupported")
    decision = Decision(Change.UNCHANGED, version, ctx.old, ctx.props, ctx.changed)
    decision.removes = beliefs.surplus(rnd.tree, rnd.holdings, version)
    # A type that replaces in every update has done so in this one.
    again = rnd.tree.running and version.latest.converged >= rnd.tree.running.first and not ctx.changed
    if not again and (forced := sorted(set(resource_type.replaces(ctx)))):
        decision.change, decision.forced_by, decision.why = Change.REPLACED, forced, f"of {', '.join(forced)}"
    elif (
        resource_type.needs_update(ctx)
        or (isinstance(resource_type, Spanning) and {*version.requires} != {*target.requires})
        or stopped
        or decision.removes
        or physical.loan
        or physical.lingering
        or failed
        or not same(version.declared.metadata, target.declared.metadata)
    ):
        decision.change, decision.why = Change.UPDATED, stopped or ""
        undoing = rnd.tree.running and rnd.tree.running.action in (Action.ROLLBACK, Action.RESTORE)
        if isinstance(resource_type, Objecting) and not undoing:
            objection = resource_type.objection(ctx)
            decision.objection = objection and echoes.reason(objection, [*echoes.given_to(version), *target.secrets])
        decision.erases = isinstance(resource_type, HoldsData) and resource_type.erases(ctx)
    return decision


def replacement(version: Version, target: Target, why: str) -> Decision:
    old = Props(version.props)
    return Decision(Change.REPLACED, version, old, target.props, differences(old, target.props), why=why)


def masked(decision: Decision, target: Target) -> dict[str, tuple[Any, Any]]:
    """Each property that differs, before and after, as anyone may see it."""
    if (old := decision.version) is None:
        return {}
    marks = (*below(old.declared.marks, "properties"), *(old.unfinished.marks if old.unfinished else ()))
    # What has drifted or been imported came from the cloud, perhaps in another order.
    found = decision.changed if old.latest.action is Action.ADOPT else old.observation.actual if old.observation else ()
    marks += tuple(Mark(each.path[:1]) for each in marks if each.path[:1] and each.path[0] in found)
    new_marks = below(target.declared.marks, "properties")
    return {
        name: (cover(decision.old[name], below(marks, name)), cover(decision.new[name], below(new_marks, name)))
        for name in sorted(decision.changed)
    }


def require_allowed(rnd: Round, stack: Stack, decision: Decision) -> None:
    """Raises Failed if the type, the environment, the stack's protection or the gate forbids what was decided."""
    version = decision.version
    if version is None or decision.change is Change.UNCHANGED:
        return
    if decision.objection:
        raise Failed(decision.objection, "NotSupported")
    replacing = decision.change is Change.REPLACED
    if version.physical.exists:
        action = "replace" if replacing else "update"
        restricted = blueprints.environment(rnd.tree, stack).restricted_actions(version.name)
        if action in restricted and (replacing or decision.changed):
            raise Failed(f"{action} is restricted for resource.", "ResourceActionRestricted")
        if replacing:
            gate.require_replaceable(rnd, version, decision.why)
    if decision.erases:
        what = f"It would be erased, because of {', '.join(sorted(decision.changed))}"
        gate.require_unprotected(rnd, what)
        gate.require_unguarded(rnd.tree, version, what)
        gate.require(rnd, version, what)


def _as_an_update(rnd: Round, version: Version, target: Target) -> Context:
    """The context that the version's type would get, if it were updated to the target."""
    schema, restored, unfinished = target.resource_type.properties, version.physical.restored, version.unfinished
    ignored = target.declared.controls.ignore_changes
    actual = {name: held for name, held in beliefs.drift(rnd.tree, version).items() if name not in ignored}
    applied = contexts.in_effect(with_defaults(schema, version.props), restored)
    ctx = rnd.reader().context(version)
    ctx.old = Props(with_defaults(schema, unfinished.old) if unfinished else applied, **actual)
    ctx.props, ctx.declared = contexts.in_effect(target.props, {**restored, **target.restoring}), target.declared
    ctx.changed = differences(Props(applied, **actual), ctx.props).union(
        unfinished.changed if unfinished else (), target.restoring
    )
    ctx.step = replace(ctx.step, restoring=bool(target.restoring))
    if rnd.tree.running and rnd.tree.running.action is Action.ROLLBACK:
        ctx.step = replace(ctx.step, action=Action.ROLLBACK)
    return ctx

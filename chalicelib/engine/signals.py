"""What a signal does: it is noted by its resource, wakes those that wait for it, and may scale or restart."""

from __future__ import annotations

import contextlib
from typing import Any

from chalicelib.engine import actions, blueprints, cleanup, nesting, operations, sizes
from chalicelib.engine.journal import ROOM, Round
from chalicelib.engine.model import COMPLETE, FAILED, PROTECTED, Stack, Version
from chalicelib.engine.scope import Reader, context, links, referred_to
from chalicelib.resources.contract import BadSignal, Failed, NestedType, Resize, Restart
from chalicelib.resources.properties import plain, same
from chalicelib.template.problems import TemplateError
from chalicelib.template.unknown import has_unknown

NO_CREDENTIAL = "the stack has no working credential of its project. An update by a member brings one"


def signal(run: Round, version: Version, body: Any) -> None:
    # First, as it may take many transactions, and the signal's own effects must share one with its deletion.
    for waiter in run.tree.active.values():
        if waiter.step and not waiter.step.poked and (waiter is version or _follows(run, waiter, version)):
            waiter.step.poked = True
            run.touch(waiter)
            run.make_room(ROOM)
    ctx = context(run.tree, version, run.now)
    try:
        sizes.admit(run, run.tree.stacks[version.stack], body)
        result = actions.kind_of(version).on_signal(ctx, body)
    except (BadSignal, Failed) as error:
        actions.note(run, version, f"A signal was refused: {error}", "SIGNAL", FAILED)
        return
    version.signals = ctx.signals
    actions.keep(run, version, ctx)
    if result.reason:
        actions.note(run, version, result.reason, "SIGNAL", COMPLETE)
    if isinstance(result.command, Resize):
        refusal = _resize(run, version, result.command)
    else:
        refusal = _restart(run, version, result.command) if result.command else None
    if refusal:
        actions.note(run, version, f"The signal changed nothing: {refusal}", "SIGNAL", COMPLETE)


def _follows(run: Round, waiter: Version, version: Version) -> bool:
    return any(each is version for each in links(run.tree, waiter).values())


def _unavailable(run: Round, stack: Stack) -> str | None:
    if run.tree.wanted.foreign:
        return NO_CREDENTIAL
    for each in run.tree.lineage(stack):
        if each.action in ("DELETE", "SUSPEND") or (each.busy and each.action in ("RESUME", "CHECK", "SNAPSHOT")):
            return f"the stack is {each.action}_{each.status}"
    return None


def _resize(run: Round, policy: Version, command: Resize) -> str | None:
    group = referred_to(run.tree, policy, command.group)
    kind = group and actions.kind_of(group)
    if not group or not isinstance(kind, NestedType):
        return f"there is no group {command.group} in this stack"
    if group.step or not group.made:
        return f"{group.name} is already changing"
    if refusal := _unavailable(run, run.tree.stacks[group.stack]):
        return refusal
    ctx = context(run.tree, group, run.now)
    try:
        refusal = kind.resize(ctx, command)
    except (Failed, TemplateError) as error:
        refusal = str(error)
    if refusal is None:
        actions.keep(run, group, ctx)
        forget_answers(run)
        actions.begin_quietly(run, group, "nest", "SCALE")
    return refusal


def _restart(run: Round, restarter: Version, command: Restart) -> str | None:
    first = referred_to(run.tree, restarter, command.resource)
    if first is None or not first.current:
        return f"there is no resource {command.resource} in this stack"
    return restart(run, first)


def restart(run: Round, first: Version) -> str | None:
    """Delete a resource and all that depends on it, and create them again. Or else say why not."""
    stack = run.tree.stacks[first.stack]
    if PROTECTED in run.tree.wanted.tags:
        return f"the stack has the tag {PROTECTED}"
    if refusal := _unavailable(run, stack):
        return refusal
    if any(each.busy for each in run.tree.lineage(stack)):
        return "the stack is busy"
    doomed = {first.id: first}
    for version, needs in reversed(list(cleanup.last_first(run.tree.resources(stack)))):
        if not doomed.keys().isdisjoint(needs):
            doomed[version.id] = version
    forget_answers(run)
    operations.start(run, stack, "UPDATE", run.now + run.tree.wanted.timeout, f"Restarting {first.name}")
    stack.condemned = list(doomed)
    return None


def forget_answers(run: Round) -> None:
    """A name may mean another object by now."""
    if run.tree.facts.answers and not any(each.busy for each in run.tree.stacks.values()):
        run.tree.facts.answers = {}
        run.touch(run.tree.facts)


def refresh_metadata(run: Round, scaled: Stack) -> None:
    """After a scaling, metadata that lists the group's members must list the new ones."""
    for stack in run.tree.lineage(scaled):
        with contextlib.suppress(TemplateError):  # The metadata stays as it is.
            for name, definition in blueprints.blueprint(run.tree, stack).resources.items():
                version = run.tree.current(stack, name)
                if definition.metadata is None or not version or not version.made:
                    continue
                metadata = plain(Reader(run.tree, run.now).resolve(stack, definition.metadata))
                if isinstance(metadata, dict) and not has_unknown(metadata) and not same(metadata, version.metadata):
                    version.metadata = metadata
                    run.touch(version)
                    if actions.kind_of(version).watches_metadata and not (version.step or nesting.is_nested(version)):
                        actions.begin_quietly(run, version, "update")
                    run.checkpoint()
    scaled.scaled = False
    run.touch(scaled)

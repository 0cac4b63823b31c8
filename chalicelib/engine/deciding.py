"""Decide how a resource gets from what it is to its target. An update and its preview both ask here."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from chalicelib.engine import blueprints
from chalicelib.engine.care import REPAIR_DATA
from chalicelib.engine.journal import Round
from chalicelib.engine.model import COMPLETE, PROTECTED, Stack, Version
from chalicelib.engine.scope import Reader
from chalicelib.engine.targets import Target
from chalicelib.resources import registry
from chalicelib.resources.contract import Failed, NestedType
from chalicelib.resources.properties import differences, same, with_defaults
from chalicelib.resources.schema import Props
from chalicelib.template.unknown import has_unknown


@dataclass
class Decision:
    kind: Literal["added", "updated", "replaced", "unchanged"]
    version: Version | None = None  # The one to keep, or to replace.
    old: Props = field(default_factory=Props)
    changed: frozenset[str] = frozenset()
    forced_by: list[str] = field(default_factory=list)
    why: str = ""


def decide(run: Round, stack: Stack, target: Target) -> Decision:
    """Any version that will serve is kept, so a rollback takes the original object back."""
    versions = [each for each in run.tree.named(stack, target.definition.name) if each.action != "INIT"]
    choices = [compare(run, stack, version, target) for version in versions]
    if not choices:
        return Decision("added")
    for wanted in ("unchanged", "updated"):
        for choice in choices:
            # An older version comes back only to be what it was, or in place of one that failed.
            older = choice.version is not versions[0]
            if choice.kind == wanted and (not older or not choice.changed or not versions[0].made):
                return choice
    return next((each for each in choices if each.version and each.version.made), choices[0])


def compare(run: Round, stack: Stack, version: Version, target: Target, *, unfinished: bool = False) -> Decision:
    kind, external = target.kind, target.definition.external_id

    def replaced(why: str) -> Decision:
        return Decision("replaced", version, Props(version.props), differences(version.props, target.props), why=why)

    if external is not None and version.made:
        if not same(external, version.physical_id) and not has_unknown(external):
            raise Failed("Update to resources with external_id is not supported.", "NotSupported")
        return Decision("unchanged", version)
    if version.impl != target.impl:
        return replaced(f"its type changed from {version.type}")
    if version.external:
        return replaced("it is no longer external")
    if version.broken:
        return replaced(
            f"it is {version.action}_{version.status}: {version.reason}" if version.reason else "it is gone"
        )
    root = run.tree.root
    drift = root.repair.get(version.id) if root and root.busy else None
    if drift == {}:
        return replaced("health checks found it missing or in error")
    if not (version.made or unfinished or isinstance(kind, NestedType)):
        return replaced("it was never fully created")

    applied = with_defaults(kind.properties, version.props)
    actual = version.actual if version.observed == stack.run and stack.observe else drift
    ctx = Reader(run.tree, run.now, run.report).context(version)
    ctx.old = Props(
        with_defaults(kind.properties, version.props if version.old is None else version.old), **actual or {}
    )
    ctx.changed = differences(Props(applied, **actual or {}), target.props) | frozenset(version.changed)
    ctx.props, ctx.metadata, ctx.update_policy = target.props, target.metadata, target.update_policy
    fixed = sorted(name for name in ctx.changed if name in kind.properties and kind.properties[name].immutable)
    if fixed and not any(has_unknown(target.props[name]) for name in fixed):
        raise Failed(
            f"Update to properties {', '.join(fixed)} of {version.name} ({version.type}) is not supported.",
            "NotSupported",
        )
    if forced := sorted(set(kind.replaces(ctx))):
        return Decision("replaced", version, ctx.old, ctx.changed, forced, f"of {', '.join(forced)}")
    healthy = version.status == COMPLETE or unfinished
    if kind.needs_update(ctx) or not healthy or not same(version.metadata, target.metadata):
        return Decision("updated", version, ctx.old, ctx.changed)
    return Decision("unchanged", version, ctx.old, ctx.changed)


def check_allowed(run: Round, stack: Stack, decision: Decision) -> None:
    version = decision.version
    if version is None or not version.made or decision.kind == "unchanged":
        return
    action = "replace" if decision.kind == "replaced" else "update"
    restricted = blueprints.environment(run.tree, stack).restricted_actions(version.name)
    if action in restricted and (action == "replace" or decision.changed):
        raise Failed(f"{action} is restricted for resource.", "ResourceActionRestricted")
    if action == "replace":
        check_unprotected(run, f"It would be replaced, because {decision.why}")
        root, holds_data = run.tree.root, registry.get(version.impl).holds_data
        follows = root and root.busy and root.repair and version.id not in root.repair
        if follows and holds_data and REPAIR_DATA not in run.tree.wanted.tags:
            message = f"It holds data, and would be replaced because {decision.why}. The tag {REPAIR_DATA} allows that."
            raise Failed(message, "StackProtected")


def check_unprotected(run: Round, what: str) -> None:
    root = run.tree.root
    if PROTECTED in run.tree.wanted.tags and root and root.busy and root.action != "ROLLBACK":
        raise Failed(f"{what}, but the stack is protected. Remove its tag {PROTECTED} to allow that.", "StackProtected")

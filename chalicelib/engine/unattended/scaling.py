"""Resize a group on an alarm, and bring up to date whatever lists its members.

Scaling is an operation on the group's nested stack alone, so the root stays at rest and its status does not change.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from chalicelib.engine import door
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.evaluate.reader import referred_to
from chalicelib.engine.resource import nested, steps
from chalicelib.engine.resource.target import with_metadata
from chalicelib.engine.round import Round
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.versions import Version
from chalicelib.engine.unattended.restart import forget_lookups
from chalicelib.resources.contract import Failed
from chalicelib.resources.nesting import REDEFINED, Resizable
from chalicelib.resources.properties import same
from chalicelib.resources.protocols import Resize, WatchesMetadata
from chalicelib.resources.words import Action, Verb
from chalicelib.template.problems import TemplateError
from chalicelib.template.unknown import has_unknown


def resize(rnd: Round, policy: Version, command: Resize) -> str | None:
    """Begin it, or else say why not."""
    tree = rnd.tree
    group = referred_to(tree, policy, command.group)
    if not group or not nested.is_nested(group):
        return f"there is no group {command.group} in this stack"
    if not isinstance(resource_type := group.resource_type, Resizable):
        return f"{group.name} is not a group that scales"
    if not (verdict := door.ask_to_scale(tree, group)).starts:
        return verdict.why
    ctx = rnd.reader().writable(group)
    try:
        refusal = resource_type.resize(ctx, command)
    except (Failed, TemplateError) as error:
        refusal = str(error)
    if refusal is None:
        steps.keep(rnd, group, ctx)
        forget_lookups(rnd)
        trigger = f"{'/'.join(tree.path_of(policy))} scaled {'/'.join(tree.path_of(group))}"
        steps.begin_in_background(rnd, group, Verb.NEST, Action.SCALE).trigger = trigger
    return refusal


def redefine(rnd: Round, group: Version, members: Mapping[str, Any]) -> str | None:
    """Begin to change these members, or else say why not. The root's next update gives them the group's definition."""
    if not (verdict := door.ask_to_redefine(rnd.tree, group)).starts:
        return verdict.why
    forget_lookups(rnd)
    step = steps.begin_in_background(rnd, group, Verb.NEST, Action.SCALE)
    step.state, step.trigger = {REDEFINED: dict(members)}, f"a request redefined {', '.join(members)}"[:500]
    return None


def refresh_metadata(rnd: Round, scaled: Stack) -> None:
    """Guests poll their metadata, which is how a load balancer in a server learns of new members."""
    for stack in rnd.tree.lineage(scaled):
        with contextlib.suppress(TemplateError):  # The metadata stays as it is.
            for name, definition in blueprints.blueprint(rnd.tree, stack).resources.items():
                version = rnd.tree.current(stack, name)
                if definition.metadata is None or not version or not version.physical.exists:
                    continue
                declared = with_metadata(rnd.reader(), stack, definition, version.declared)
                if not has_unknown(declared.metadata) and not same(declared.metadata, version.declared.metadata):
                    version.declared = declared
                    # An update that has failed must not be carried on by this one.
                    if isinstance(version.resource_type, WatchesMetadata) and not (version.step or version.unfinished):
                        steps.begin_in_background(rnd, version, Verb.UPDATE)
                    rnd.checkpoint()
    scaled.metadata_stale = False

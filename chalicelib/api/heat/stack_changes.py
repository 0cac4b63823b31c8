"""What an update changes about a stack itself, which a list of its resources does not show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.api.heat import lookup
from chalicelib.cloud import delegation, errors
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.evaluate.contents import Contents
from chalicelib.engine.state.requests import DesiredState, Options
from chalicelib.engine.state.tags import PROTECTED, REPAIR_DATA
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.resources.properties import same

_SETTINGS = ("tags", "timeout_mins", "disable_rollback")
_CAUTION = ("Delete", "Snapshot", "Retain")


def between(old: Tree, desired: DesiredState, new: Tree) -> list[dict[str, Any]]:
    """`new` is the tree that a preview of `desired` left."""
    return [
        {"part": part, "name": name, "before": before, "after": after}
        for part, name, before, after in (
            *_safety(old, desired, new),
            *settings(old.desired.revision.options, desired.revision.options),
            *_sources(old, new),
        )
    ]


def _safety(old: Tree, desired: DesiredState, new: Tree) -> Iterator[tuple[str, str, Any, Any]]:
    """A safety catch that is taken off changes no object now, and decides what the next request may destroy."""
    for tag, dangerous in ((PROTECTED, False), (REPAIR_DATA, True)):
        if (tag in old.desired.tags, tag in desired.tags) == (not dangerous, dangerous):
            yield "safety", f"tag {tag}", not dangerous, dangerous
    for version in new.versions.values():
        before = old.versions.get(version.id)
        was, will = before and before.declared.deletion_policy, version.declared.deletion_policy
        if was and _CAUTION.index(will) < _CAUTION.index(was):
            yield "safety", f"deletion_policy of {'/'.join(new.path_of(version))}", was, will
        if before and before.declared.controls.protect and not version.declared.controls.protect:
            yield "safety", f"protect of {'/'.join(new.path_of(version))}", True, False
        # By name, since the update that lifts a restriction may also replace the resource.
        stack = old.stacks.get(version.stack)
        if stack and version.current and (before := old.current(stack, version.name)):
            for lifted in sorted(_restrictions(old, before) - _restrictions(new, version)):
                yield "safety", f"restriction on {lifted} of {'/'.join(new.path_of(version))}", True, False
    access = old.desired.access
    if old.baseline.locked_out or (access.credential.standing and not access.provisional and _is_refused(old.desired)):
        yield "credential", "credential", "refused by the cloud", "a new one"


def _restrictions(tree: Tree, version: Version) -> frozenset[str]:
    return blueprints.environment(tree, tree.stacks[version.stack]).restricted_actions(version.name)


def _is_refused(desired: DesiredState) -> bool:
    try:
        return not delegation.works(desired.access.credential)
    except errors.CloudError:
        return False


def settings(old: Options, new: Options) -> Iterator[tuple[str, str, Any, Any]]:
    for name in _SETTINGS:
        before, after = getattr(old, name), getattr(new, name)
        if sorted(before) != sorted(after) if name == "tags" else before != after:
            yield "setting", name, before, after


def _sources(old: Tree, new: Tree) -> Iterator[tuple[str, str, Any, Any]]:
    """Only parameters come with their values: anything else may hold a secret."""
    was, will = old.root, new.root
    before, after = lookup.blueprint_of(old, was), blueprints.blueprint(new, will)
    if before is None:
        yield "source", "template", None, None
        return
    for name in {**before.parameters, **after.parameters}:
        if not same(before.parameters.get(name), after.parameters.get(name)):
            yield "parameter", name, before.shown_parameters.get(name), after.shown_parameters.get(name)
    # By content, since each client has names of its own for the same files.
    sides = [(Contents(tree, tree.root, tree.root.source), bound) for tree, bound in ((old, before), (new, after))]
    templates = [contents.of(bound.template.data) for contents, bound in sides]
    outputs = [each.get("Outputs" if after.template.cfn else "outputs") or {} for each in templates]
    for name in outputs[0] | outputs[1]:
        if not same(outputs[0].get(name), outputs[1].get(name)):
            yield "output", name, name in outputs[0], name in outputs[1]
    environments = [contents.of(bound.environment.to_json() | {"parameters": {}}) for contents, bound in sides]
    for name, pair in (("template", templates), ("environment", environments)):
        if not same(*pair):
            yield "source", name, None, None

"""A stack in the format that Heat abandons and adopts."""

from __future__ import annotations

from typing import Any

from chalicelib.engine import blueprints
from chalicelib.engine.model import COMPLETE, Stack, Version
from chalicelib.engine.scope import context
from chalicelib.engine.tree import Tree
from chalicelib.resources import registry
from chalicelib.resources.contract import Failed, NestedType, ResourceType


def export(tree: Tree, stack: Stack, *, snapshots: bool = False) -> dict[str, Any]:
    """It holds hidden parameters and generated secrets: an adopt needs them."""
    return {
        "name": stack.name,
        "id": stack.id,
        "action": stack.action,
        "status": stack.status,
        "environment": blueprints.environment(tree, stack).to_json(),
        "files": dict(blueprints.files(tree, stack)) if not stack.parent else {},
        "template": blueprints.template(tree, stack).data,
        "project_id": tree.wanted.project,
        "stack_user_project_id": None,
        "tags": None if stack.parent else tree.wanted.tags or None,
        "resources": {each.name: _resource(tree, each, snapshots) for each in tree.resources(stack)},
    }


def _resource(tree: Tree, version: Version, snapshots: bool) -> dict[str, Any]:
    if child := tree.child(version):
        return export(tree, child, snapshots=snapshots)
    data = registry.get(version.impl).export(context(tree, version, version.settled)) if version.made else {}
    return {
        "name": version.name,
        # Heat adopts nothing without an id, not even a resource that never has one.
        "resource_id": version.physical_id or (version.id if version.made else None),
        "type": version.type,
        "action": version.action,
        "status": version.status,
        "metadata": version.metadata | version.signals.get("metadata", {}),
        "resource_data": data | (version.data.get("snapshot", {}) if snapshots else {}),
    }


def take_over(stack: Stack, version: Version, kind: ResourceType) -> dict[str, Any] | None:
    """Give a version what the export that its stack adopts says of it. Returns what its step is to be given."""
    exported: dict[str, Any] = stack.given.get("resources", {}).get(version.name) or {}
    if isinstance(kind, NestedType):
        if exported.get("resources") is not None:
            return exported
        if stack.given.get("resources", {}).get(version.name) == {}:  # Heat's export of a stack with no resources.
            return {"resources": {}}
    # Heat gives no id to a wait condition or a delay, which have no object.
    elif exported.get("resource_id") or (kind.local and _was_made(exported)):
        version.physical_id = exported.get("resource_id") or f"{stack.name}-{version.name}"
        if kind.takes_signals:  # Heat keeps the signals that a handle has received as its metadata.
            entries = (exported.get("metadata") or {}).items()
            if received := {key: each for key, each in entries if key not in version.metadata and _is_signal(each)}:
                version.signals["metadata"] = received
        return exported.get("resource_data")
    raise Failed("Resource ID was not provided.", "Exception")


def _was_made(exported: dict[str, Any]) -> bool:
    return exported.get("status") == COMPLETE and exported.get("action") not in ("INIT", "DELETE")


def _is_signal(entry: Any) -> bool:
    return isinstance(entry, dict) and {"status", "reason", "data"} <= {key.lower() for key in entry}

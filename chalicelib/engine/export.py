"""A stack in the format that Heat abandons and adopts."""

from __future__ import annotations

from typing import Any

from chalicelib.engine import blueprints
from chalicelib.engine.model import Stack, Version
from chalicelib.engine.scope import context
from chalicelib.engine.tree import Tree
from chalicelib.resources import registry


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
        "resource_id": version.physical_id,
        "type": version.type,
        "action": version.action,
        "status": version.status,
        "metadata": version.metadata,
        "resource_data": data | (version.data.get("snapshot", {}) if snapshots else {}),
    }

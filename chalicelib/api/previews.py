"""What a create or an update would do, by the engine's own rules. Nothing is stored."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from chalicelib.api import changes, formats, locating, vetting
from chalicelib.api.formats import Resource
from chalicelib.api.http import Request
from chalicelib.api.times import iso
from chalicelib.engine import dry, masking
from chalicelib.engine.model import Source, Stack, Wanted
from chalicelib.engine.report import Change, Report
from chalicelib.engine.tree import Tree
from chalicelib.resources import registry
from chalicelib.template.problems import TemplateError

KINDS = ("unchanged", "updated", "replaced", "added", "deleted")
ROUNDS = 3
NO_ID = "None"  # Heat's id for a stack that does not exist.


def _run(request: Request, wanted: Wanted, source: Source, fresh: Callable[[Wanted], Tree]) -> tuple[Tree, Report]:
    """A dry run spoils its tree, so each round of answers needs a new one."""
    for _ in range(ROUNDS):
        tree = fresh(copy.deepcopy(wanted))
        report = dry.preview(tree, tree.wanted, source)
        answers = {} if report.problems else vetting.answer(request, wanted, report.questions)
        if not answers:
            break
        wanted.answers |= answers
    if report.problems:
        raise TemplateError(*report.problems)
    return tree, report


def create(request: Request) -> dict[str, Any]:
    wanted, given, _ = changes.plan_create(request, request.object())
    tree, _ = _run(request, wanted, given.source, dry.empty)
    assert tree.root
    body = formats.detail(request, wanted, tree.root)
    for key in ("stack_status", "stack_status_reason"):
        del body[key]
    blueprint = locating.blueprint_of(tree, tree.root)
    outputs = blueprint.outputs.items() if blueprint else ()
    return {
        "stack": body
        | {
            "id": NO_ID,
            "links": [formats.link(formats.stack_url(request, wanted, wanted.name, NO_ID))],
            "parameters": {name: value.replace(wanted.root, NO_ID) for name, value in wanted.parameters.items()},
            "outputs": [{"output_key": k, "description": v.description, "output_value": None} for k, v in outputs],
            "resources": _planned(tree, tree.root, wanted.name),
        }
    }


def _planned(tree: Tree, stack: Stack, name: str) -> list[Any]:
    """A nested stack stands as a list of its own resources."""
    return [
        _planned(tree, each.child, f"{name}-{each.name}") if each.child else _entry(tree, each, name, NO_ID, new=True)
        for each in formats.resources_of(tree, stack).values()
    ]


def update(request: Request) -> dict[str, Any]:
    found = locating.stack(request)
    wanted, given, _ = changes.plan_update(request, found, request.object(), request.method == "PATCH")
    tree, report = _run(request, wanted, given.source, locating.load)
    nested = request.flag("show_nested")
    listed: dict[str, list[Any]] = {kind: [] for kind in KINDS}
    planned: dict[str, dict[str, Resource]] = {}
    for change in report.changes:
        stack = change.stack
        if nested or not stack.parent:
            if stack.id not in planned:
                planned[stack.id] = formats.resources_of(tree, stack) if stack.id in tree.stacks else {}
            listed[change.kind].append(_change(tree, found.tree, change, planned[stack.id].get(change.version.name)))
    return {"resource_changes": listed}


def _change(tree: Tree, stored: Tree, change: Change, planned: Resource | None) -> dict[str, Any]:
    stack, version = change.stack, change.version
    # The state shown is the present one, which the dry run has overwritten.
    present = stored.versions.get((change.replaces or version).id)
    resource = Resource(stack, version.name, version.type, version)
    if planned:
        resource.description, resource.required_by = planned.description, planned.required_by
    entry = _entry(tree, resource, stack.name, stack.id if stack.id in stored.stacks else NO_ID, new=False)
    if present:
        entry |= {
            "physical_resource_id": present.physical_id or "",
            "resource_action": present.action,
            "resource_status": present.status,
            "resource_status_reason": present.reason,
            "creation_time": iso(present.created),
            "updated_time": iso(present.updated or present.created),
        }
    # The dry run knows only the new values of hidden parameters.
    old = stored.stacks.get(stack.id) or stored.stacks[stored.wanted.root]
    differences = [
        {
            "property": name,
            "before": masking.mask(stored, old, before),
            "after": after,
            "forces_replacement": name in change.forced_by,
        }
        for name, (before, after) in change.differences.items()
    ]
    path = [each.owner_name for each in tree.lineage(stack) if each.parent][::-1]
    destroys = change.kind in ("replaced", "deleted") and present and present.deletion_policy == "Delete"
    return entry | {
        "path": [*path, version.name],
        "changes": differences,
        "reason": change.why,
        "follows": change.follows,
        "loses_data": bool(destroys and present and registry.get(present.impl).holds_data),
    }


def _entry(tree: Tree, resource: Resource, stack_name: str, stack_id: str, *, new: bool) -> dict[str, Any]:
    stack, version = resource.stack, resource.version
    identity = {"tenant": tree.wanted.project, "stack_name": stack_name, "stack_id": stack_id, "path": ""}
    entry: dict[str, Any] = {
        "resource_name": resource.name,
        "resource_type": resource.type,
        "physical_resource_id": "",
        "resource_action": "INIT",
        "resource_status": "COMPLETE",
        "resource_status_reason": "",
        "creation_time": None,
        "updated_time": None,
        "resource_identity": identity | {"path": f"/resources/{resource.name}"},
        "stack_identity": identity,
        "stack_name": stack_name,
        "required_by": resource.required_by,
        "description": resource.description,
        "metadata": {},
        "attributes": {},
    }
    if stack.parent:
        entry["parent_resource"] = stack.owner_name
    if version and new:
        kind = registry.get(version.impl)
        properties = dict.fromkeys(name for name, each in kind.properties.items() if not each.renamed) | version.props
        entry["properties"] = masking.mask(tree, stack, properties)
        entry["metadata"] = masking.mask(tree, stack, version.metadata)
        entry["attributes"] = dict.fromkeys(kind.attributes)
    return entry

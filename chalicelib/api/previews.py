"""What a create, an update or a delete would do, by the engine's own rules. Nothing is stored."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any

from chalicelib.api import changes, formats, locating, preconditions, stack_changes, vetting
from chalicelib.api.formats import Resource
from chalicelib.api.http import Request, Response
from chalicelib.api.submission import Submission
from chalicelib.api.times import iso
from chalicelib.engine import dry, masking, nesting
from chalicelib.engine.model import Source, Stack, Version, Wanted
from chalicelib.engine.report import Change, Report
from chalicelib.engine.tree import Tree
from chalicelib.resources import registry
from chalicelib.resources.properties import look_up, same
from chalicelib.resources.schema import Property, Props
from chalicelib.template.problems import TemplateError

KINDS = ("unchanged", "updated", "replaced", "added", "deleted")
ROUNDS = 3
RANDOM = "OS::Heat::RandomString"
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
    tree, report = _run(request, wanted, given.source, dry.empty)
    assert tree.root
    if request.flag("as_changes"):
        return _listing(tree, dry.empty(wanted), report.changes, nested=True) | {"warnings": _warnings(given, report)}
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


def update(request: Request) -> Response:
    found = locating.stack(request)
    wanted, given, _ = changes.plan_update(request, found, request.object(), request.method == "PATCH")
    tree, report = _run(request, wanted, given.source, locating.load)
    body = _listing(tree, found.tree, report.changes, nested=request.flag("show_nested"))
    body |= {"stack_changes": stack_changes.between(found.tree, wanted, tree), "warnings": _warnings(given, report)}
    return Response(body, headers=preconditions.etag(found.wanted))


def delete(request: Request) -> Response:
    """Old versions that await clean-up are listed too."""
    found = changes.deletable(request, locating.stack(request))
    tree = found.tree
    doomed = [
        Change("deleted", tree.stacks[each.stack], each)
        for each in sorted(tree.versions.values(), key=lambda each: each.created)
        if not each.ghost and each.action != "INIT"
    ]
    return Response(_listing(tree, tree, doomed, nested=True), headers=preconditions.etag(found.wanted))


def _warnings(given: Submission, report: Report) -> list[str]:
    return list(dict.fromkeys(map(str, (*given.environment.warnings, *report.warnings))))


def _listing(tree: Tree, stored: Tree, found: list[Change], *, nested: bool) -> dict[str, Any]:
    listed: dict[str, list[Any]] = {kind: [] for kind in KINDS}
    planned: dict[str, dict[str, Resource]] = {}
    # Plans end up in logs and reviews, and most generated strings are passwords.
    generated = [text for each in stored.versions.values() if each.impl == RANDOM and (text := each.data.get("value"))]
    for order, change in enumerate(found):
        stack = change.stack
        if nested or not stack.parent:
            if stack.id not in planned:
                planned[stack.id] = formats.resources_of(tree, stack) if stack.id in tree.stacks else {}
            entry = _change(tree, stored, change, planned[stack.id].get(change.version.name))
            for each in entry["changes"] if generated else ():
                each |= {side: masking.hide(each[side], generated) for side in ("before", "after")}
            listed[change.kind].append(entry | {"order": order})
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
    lineage = (tree if stack.id in tree.stacks else stored).lineage(stack)
    path = [each.owner_name for each in lineage if each.parent][::-1]
    goes = present if change.kind in ("replaced", "deleted") else None
    retained = bool(goes and _retained(stored, goes))
    return entry | {
        "path": [*path, version.name],
        "nested": nesting.is_nested(version),
        "changes": _differences(tree, stored, change, present),
        "reason": change.why,
        "follows": change.follows,
        "retained": retained,
        "loses_data": bool(
            goes and not retained and goes.deletion_policy == "Delete" and registry.get(goes.impl).holds_data
        ),
    }


def _retained(tree: Tree, version: Version) -> bool:
    owners = (tree.versions.get(each.owner) for each in tree.lineage(tree.stacks[version.stack]))
    return any(each and (each.external or each.deletion_policy == "Retain") for each in (version, *owners))


def _differences(tree: Tree, stored: Tree, change: Change, present: Version | None) -> list[dict[str, Any]]:
    version, pairs = change.version, change.differences
    if change.kind == "added":
        given = _without_defaults(version.props, registry.get(version.impl).properties)
        pairs = {name: (None, value) for name, value in given.items()}
    if not pairs:  # As for a deleted resource, whose stack may be gone from the tree.
        return []
    before = _as_written(present, {name: pair[0] for name, pair in pairs.items()})
    after = masking.mask(tree, change.stack, _as_written(version, {name: pair[1] for name, pair in pairs.items()}))
    if present:  # The dry run knows only the new values of hidden parameters.
        before = masking.mask(stored, stored.stacks[present.stack], masking.mask(tree, change.stack, before))
    return [
        {"property": name, "before": before[name], "after": after[name], "forces_replacement": name in change.forced_by}
        for name in pairs
    ]


def _without_defaults(props: dict[str, Any], schema: Mapping[str, Property]) -> dict[str, Any]:
    def visit(value: Any, rule: Property | None) -> Any:
        if rule and rule.keys and isinstance(value, dict):
            return _without_defaults(value, rule.keys)
        return [visit(each, rule.item) for each in value] if rule and isinstance(value, list) else value

    rules = {name: schema.get(name) for name in props}
    return {
        name: visit(props[name], rule) for name, rule in rules.items() if not same(props[name], rule and rule.default)
    }


def _as_written(version: Version | None, props: dict[str, Any]) -> dict[str, Any]:
    """With the names that the template gave, in place of the ids that they were found to have."""
    if not (version and version.names):
        return props
    names = {(key.partition("|")[0], found): key.partition("|")[2] for key, found in version.names.items()}
    schema = registry.get(version.impl).properties
    return look_up(schema, Props(props), lambda _, kind, value: names.get((kind, value), value))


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

"""What a create, an update or a delete would do, by the engine's own rules. Nothing is stored."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from chalicelib.api.admission import parse
from chalicelib.api.auth import delegation
from chalicelib.api.heat import (
    brief,
    dry_runs,
    formats,
    lookup,
    mutations,
    quotas,
    reach,
    readers,
    saved_plans,
    stack_changes,
)
from chalicelib.api.heat.dry_runs import DryRun
from chalicelib.api.heat.formats import Resource
from chalicelib.api.heat.lookup import Found
from chalicelib.api.heat.mutations import Proposal
from chalicelib.api.http import etag
from chalicelib.api.http.request import ApiError, Request, Response
from chalicelib.api.http.times import iso
from chalicelib.chance import SystemChance
from chalicelib.engine.preview import run
from chalicelib.engine.preview.report import Entry, Report
from chalicelib.engine.resource import nested as nesting
from chalicelib.engine.state.decisions import Change
from chalicelib.engine.state.requests import Delete, DesiredState
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Role, Version
from chalicelib.resources.context import Outlook
from chalicelib.resources.marks import below, cover_each
from chalicelib.resources.properties import look_up, same
from chalicelib.resources.schema import Property, Props
from chalicelib.store import trees

KINDS = ("unchanged", "updated", "replaced", "added", "deleted")
Json = dict[str, Any]
NO_ID = "None"  # Heat's id for a stack that does not exist.


def _run(request: Request, proposal: Proposal, old: Tree | None) -> DryRun:
    delegation.require_possible(request.caller, proposal.desired, proposal.need)
    tainted = request.query.get("assume_tainted", ())
    if tainted and request.flag("save"):
        raise ApiError(400, "A plan that only assumes a taint cannot be saved.")
    return dry_runs.preview(request, proposal.desired, proposal.given.source, old, tainted)


def _saved(request: Request, proposal: Proposal, dry: DryRun, found: Found | None, body: Json) -> Json:
    body = brief.if_asked(request, body | _remarks(request, proposal, dry.report))
    return saved_plans.save(request, dry, proposal.given.source, found, body) if request.flag("save") else body


def _empty(desired: DesiredState) -> Tree:
    return Tree(desired, {}, trees.deployment())


def create(request: Request) -> dict[str, Any]:
    proposal = mutations.propose_create(request, parse.body_of(request))
    desired = proposal.desired
    tree = (dry := _run(request, proposal, None)).tree
    if request.flag("as_changes") or request.flag("save"):
        return _saved(request, proposal, dry, None, _listing(request, tree, _empty(desired), dry.report, nested=True))
    body = formats.detail(request, desired, tree.root)
    for key in ("stack_status", "stack_status_reason"):
        del body[key]
    blueprint = lookup.blueprint_of(tree, tree.root)
    outputs = blueprint.outputs.items() if blueprint else ()
    return {
        "stack": body
        | {
            "id": NO_ID,
            "links": [formats.link(formats.stack_url(request, desired, desired.name, NO_ID))],
            "parameters": {
                name: value.replace(desired.root, NO_ID) for name, value in desired.revision.summary.parameters.items()
            },
            "outputs": [{"output_key": k, "description": v.description, "output_value": None} for k, v in outputs],
            "resources": _planned(tree, tree.root, desired.name),
        }
    }


def _planned(tree: Tree, stack: Stack, name: str) -> list[Any]:
    """A nested stack stands as a list of its own resources."""
    return [
        _planned(tree, each.child, f"{name}-{each.name}") if each.child else _entry(tree, each, name, NO_ID, new=True)
        for each in formats.resources_of(tree, stack).values()
    ]


def update(request: Request) -> Response:
    found = lookup.stack(request)
    proposal = mutations.propose_update(request, found, parse.body_of(request), patch=request.method == "PATCH")
    return of_update(request, found, proposal)


def of_update(request: Request, found: Found, proposal: Proposal) -> Response:
    dry = _run(request, proposal, found.tree)
    body = of_stored(request, found, dry, nested=request.flag("show_nested") or request.flag("save"))
    return Response(_saved(request, proposal, dry, found, body), headers=etag.etag(found.desired))


def of_stored(request: Request, found: Found, dry: DryRun, *, nested: bool = True) -> Json:
    added = (each for listed in dry.report.additions.values() for each in listed)
    return _listing(request, dry.tree, found.tree, dry.report, nested=nested) | {
        "stack_changes": stack_changes.between(found.tree, dry.desired, dry.tree),
        "additions": [{"path": list(each.path), "what": each.what, "removed": each.removed} for each in added],
        "readers": readers.affected(found.tree, dry.report.outputs),
    }


def delete(request: Request) -> Response:
    """Old versions that await clean-up are listed too, and so are the copies that snapshots have made."""
    found = lookup.stack(request)
    tree = trees.load_between_commits(mutations.following(request, found, Delete()))
    report = run.preview(tree, None, SystemChance())
    report.entries.sort(key=lambda entry: entry.version.origin.created)
    body = _listing(request, found.tree, found.tree, report, nested=True)
    body["readers"] = readers.affected(found.tree, None)
    return Response(brief.if_asked(request, body), headers=etag.etag(found.desired))


def _remarks(request: Request, proposal: Proposal, report: Report) -> dict[str, list[str]]:
    given, short = proposal.given, quotas.warnings(request, proposal.desired.project, report)
    unheard = reach.warnings(proposal.desired.revision.options.endpoint, report)
    warnings = (*given.slips, *given.environment.warnings, *report.warnings, *short, *unheard)
    return {"warnings": list(dict.fromkeys(map(str, warnings))), "slips": list(dict.fromkeys(map(str, report.slips)))}


def _listing(request: Request, tree: Tree, stored: Tree, report: Report, *, nested: bool) -> dict[str, Any]:
    # Binding each stack's template is slow, and gives only fields that the short form leaves out.
    described = not request.flag("brief")
    listed: dict[str, list[Any]] = {kind: [] for kind in KINDS}
    planned: dict[str, dict[str, Resource]] = {}
    for order, change in enumerate(report.entries):
        stack = change.stack
        if nested or not stack.parent:
            if stack.id not in planned:
                planned[stack.id] = formats.resources_of(tree, stack) if described and stack.id in tree.stacks else {}
            entry = _change(tree, stored, change, planned[stack.id].get(change.version.name))
            roll = report.outlooks.get(change.version.id, Outlook()).roll
            listed[change.change.value].append(entry | {"order": order, "roll": roll and dataclasses.asdict(roll)})
    return {"resource_changes": listed}


def _change(tree: Tree, stored: Tree, change: Entry, planned: Resource | None) -> dict[str, Any]:
    stack, version = change.stack, change.version
    # The state shown is the present one, which the preview has overwritten.
    present = stored.versions.get((change.replaces or version).id)
    resource = Resource(stack, version.name, version.type, version)
    if planned:
        resource.description, resource.required_by = planned.description, planned.required_by
    entry = _entry(tree, resource, stack.name, stack.id if stack.id in stored.stacks else NO_ID, new=False)
    if present:
        entry |= {
            "physical_resource_id": present.physical.id or "",
            "resource_action": present.latest.action.value,
            "resource_status": present.latest.status.value,
            "resource_status_reason": present.latest.reason,
            "creation_time": iso(present.origin.created),
            "updated_time": iso(present.latest.updated or present.origin.created),
        }
    return entry | {
        "path": list(change.path),
        "nested": nesting.is_nested(version),
        "external_id": version.physical.id if version.physical.external else None,
        "snapshot_copy": version.role is Role.COPY,
        "changes": _differences(change, present),
        "reason": change.why,
        "follows": change.follows,
        "retained": change.retained,
        "moved_from": change.moved_from and list(change.moved_from),
        "imported": change.imported,
        "suggested_moved_from": change.suggestion and list(change.suggestion),
        "takes_over": change.takes_over,
        "interrupted": change.interrupted,
        "loses_data": change.loses_data,
    }


def _differences(change: Entry, present: Version | None) -> list[dict[str, Any]]:
    version, pairs = change.version, change.differences
    if change.change is Change.ADDED and not change.imported:
        given = _without_defaults(version.props, version.resource_type.properties)
        pairs = {name: (None, value) for name, value in _covered(version, given).items()}
    if not pairs:  # As for a deleted resource, whose stack may be gone from the tree.
        return []
    before = _as_written(present, {name: pair[0] for name, pair in pairs.items()})
    after = _as_written(version, {name: pair[1] for name, pair in pairs.items()})
    return [
        {"property": name, "before": before[name], "after": after[name], "forces_replacement": name in change.forced_by}
        for name in pairs
    ]


def _covered(version: Version, values: Mapping[str, Any], section: str = "properties") -> dict[str, Any]:
    return cover_each(values, below(version.declared.marks, section))


def _without_defaults(props: Mapping[str, Any], schema: Mapping[str, Property]) -> dict[str, Any]:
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
    schema = version.resource_type.properties
    return look_up(schema, Props(props), lambda _, kind, value: names.get((kind, value), value))


def _entry(tree: Tree, resource: Resource, stack_name: str, stack_id: str, *, new: bool) -> dict[str, Any]:
    stack, version = resource.stack, resource.version
    identity = {"tenant": tree.desired.project, "stack_name": stack_name, "stack_id": stack_id, "path": ""}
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
    if stack.nesting:
        entry["parent_resource"] = stack.nesting.owner_name
    if version and new:
        resource_type = version.resource_type
        properties = dict.fromkeys(name for name, each in resource_type.properties.items() if not each.renamed) | dict(
            version.props
        )
        entry["properties"] = _covered(version, properties)
        entry["metadata"] = _covered(version, version.declared.metadata, "metadata")
        entry["attributes"] = dict.fromkeys(resource_type.attributes)
    return entry

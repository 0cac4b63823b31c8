"""The thirteen actions that Heat's query API has."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from chalicelib.api.heat import events, formats, listing, lookup, mutations, resources, stacks, validation
from chalicelib.api.heat.formats import Resource
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http.request import ApiError, Request, boolean, whole_number
from chalicelib.api.http.router import Access
from chalicelib.api.http.times import iso
from chalicelib.engine.state.requests import Cancel
from chalicelib.store import events as stored_events
from chalicelib.template.scope import StackIdentity

Params = dict[str, str]
Json = dict[str, Any]

PAGE = 100
DESCRIBED = 10  # Each has its outputs resolved.


def _required(params: Params, name: str) -> str:
    if not params.get(name):
        raise ApiError(400, f"{name} is required.", "MissingParameter")
    return params[name]


def _members(params: Params, name: str) -> list[dict[str, str]]:
    """Name.member.1.Field=value, in order. A member that is a plain value has the field ""."""
    members: dict[int, dict[str, str]] = {}
    for key, value in params.items():
        if match := re.fullmatch(rf"{name}\.member\.([0-9]{{1,6}})\.?(\w*)", key):
            members.setdefault(int(match[1]), {})[match[2]] = value
    return [members[index] for index in sorted(members)]


def _stack(request: Request, params: Params, *, deleted: bool = False) -> Found:
    found = lookup.identify(request, name := _required(params, "StackName"))
    if found.stack.deleted and not deleted:
        raise lookup.missing(name)
    return found


def _identity(found: Found) -> Json:
    stack = found.stack
    return {"StackId": StackIdentity(stack.name, stack.id, found.desired.project).arn, "StackName": stack.name}


def _summary(found: Found) -> Json:
    stack = found.stack
    return _identity(found) | {
        "StackStatus": formats.state(stack),
        "StackStatusReason": formats.reason(stack),
        "CreationTime": iso(stack.created),
        "LastUpdatedTime": iso(stack.updated),
        "DeletionTime": iso(stack.deleted),
    }


def _page(request: Request, params: Params, size: int, statuses: set[str]) -> tuple[list[Found], Json]:
    """Live stacks, newest first, and then deleted ones if their status is asked for."""
    after = None
    if (token := params.get("NextToken")) and not (after := lookup.by_id(request, token.lstrip("-"))):
        raise ApiError(400, "NextToken is not one that this action gave, or its stack has expired.")
    among_deleted, hidden = bool(token and token.startswith("-")), listing.hidden_tags()

    def everything() -> Iterator[Found]:
        marker = after.desired if after else None
        if not among_deleted:
            yield from listing.stored(request.project, after=marker)
        if "DELETE_COMPLETE" in statuses:
            yield from listing.stored(request.project, deleted=True, after=marker if among_deleted else None)

    shown = (each for each in everything() if not hidden & set(each.desired.tags))
    page = list(itertools.islice((e for e in shown if not statuses or formats.state(e.stack) in statuses), size))
    if len(page) < size:
        return page, {}
    return page, {"NextToken": ("-" if page[-1].stack.deleted else "") + page[-1].stack.id}


def list_stacks(request: Request, params: Params) -> Json:
    page, more = _page(request, params, PAGE, {each.get("", "") for each in _members(params, "StackStatusFilter")})
    return {
        "StackSummaries": [_summary(each) | {"TemplateDescription": listing.description(each)} for each in page],
        **more,
    }


def describe_stacks(request: Request, params: Params) -> Json:
    if "StackName" in params:
        return {"Stacks": [_described(request, _stack(request, params, deleted=True))]}
    page, more = _page(request, params, DESCRIBED, set())
    return {"Stacks": [_described(request, each) for each in page], **more}


def _described(request: Request, found: Found) -> Json:
    detail = formats.detail(request, found.desired, found.stack)
    outputs = [] if found.stack.deleted else stacks.resolved_outputs(request, found, beside=detail)
    return _summary(found) | {
        "Description": detail["description"],
        "DisableRollback": detail["disable_rollback"],
        "TimeoutInMinutes": detail["timeout_mins"],
        "Capabilities": [],
        "NotificationARNs": [],
        "Parameters": [{"ParameterKey": key, "ParameterValue": value} for key, value in detail["parameters"].items()],
        "Outputs": [
            # This format has no other place for an output's error.
            {
                "OutputKey": each["output_key"],
                "OutputValue": each["output_value"],
                "Description": each["output_error"] if each.get("output_omitted") else each["description"],
            }
            for each in outputs
        ],
        "Tags": [{"Key": tag.partition("=")[0], "Value": tag.partition("=")[2]} for tag in detail["tags"]],
    }


def _template(params: Params) -> Json:
    body = {
        "template": params.get("TemplateBody"),
        "template_url": params.get("TemplateURL") or params.get("TemplateUrl"),
    }
    if not any(body.values()):
        raise ApiError(400, "TemplateBody or TemplateUrl were not given.", "MissingParameter")
    return body


def _options(params: Params) -> Json:
    """As the REST API's body."""
    if "DisableRollback" in params and "OnFailure" in params:
        raise ApiError(400, "DisableRollback and OnFailure may not be used together", "InvalidParameterCombination")
    failure = params.get("OnFailure")
    if failure not in (None, "DO_NOTHING", "ROLLBACK", "DELETE"):
        raise ApiError(400, "OnFailure must be DO_NOTHING, ROLLBACK or DELETE.")
    given = [each for each in _members(params, "Parameters") if "ParameterValue" in each]
    tags = [f"{each.get('Key', '')}={each.get('Value', '')}".removesuffix("=") for each in _members(params, "Tags")]
    return {
        "parameters": {_required(each, "ParameterKey"): each["ParameterValue"] for each in given},
        "timeout_mins": params.get("TimeoutInMinutes"),
        "disable_rollback": failure == "DO_NOTHING" if failure else params.get("DisableRollback"),
        "tags": tags if tags or "Tags" in params else None,
    }


def create_stack(request: Request, params: Params) -> Json:
    body = {"stack_name": _required(params, "StackName"), **_template(params), **_options(params)}
    desired = mutations.start(request, body)
    return {"StackId": StackIdentity(desired.name, desired.root, desired.project).arn}


def update_stack(request: Request, params: Params) -> Json:
    """A PATCH that clears every parameter but those marked UsePreviousValue."""
    found, body = _stack(request, params), _options(params)
    if not boolean("UsePreviousTemplate", params.get("UsePreviousTemplate", False)):
        body |= _template(params)
    members = _members(params, "Parameters")
    kept = {e.get("ParameterKey") for e in members if boolean("UsePreviousValue", e.get("UsePreviousValue", False))}
    body["clear_parameters"] = [name for name in found.stack.summary.parameters if name not in kept]
    mutations.revise(request, found, body, patch=True)
    return {"StackId": _identity(found)["StackId"]}


def cancel_update_stack(request: Request, params: Params) -> Json:
    mutations.follow(request, _stack(request, params), Cancel())
    return {}


def delete_stack(request: Request, params: Params) -> Json:
    mode = params.get("DeletionMode", "STANDARD")
    if mode not in ("STANDARD", "FORCE_DELETE_STACK"):
        raise ApiError(400, "DeletionMode must be STANDARD or FORCE_DELETE_STACK.")
    mutations.remove(request, _stack(request, params), force=mode != "STANDARD")
    return {}


def describe_stack_events(request: Request, params: Params) -> Json:
    found = _stack(request, params, deleted=True)
    root = found.desired.root
    after = whole_number("NextToken", params["NextToken"]) if params.get("NextToken") else None
    own = (each for each in stored_events.read(root, newest_first=True, after=after) if each.stack == found.stack.id)
    page = list(itertools.islice(own, PAGE))
    listed = [
        _identity(found)
        | {
            "EventId": stored_events.event_id(root, each.seq),
            "LogicalResourceId": events.name_of(each),
            "PhysicalResourceId": events.physical_id_of(each),
            "ResourceType": events.type_of(each),
            "ResourceStatus": f"{each.action}_{each.status}",
            "ResourceStatusReason": each.reason,
            "Timestamp": iso(each.time),
        }
        for each in page
    ]
    return {"StackEvents": listed, "NextToken": str(page[-1].seq) if len(page) == PAGE else None}


def validate_template(request: Request, params: Params) -> Json:
    described = validation.describe(request, _template(params))
    parameters = [
        {"ParameterKey": key, "DefaultValue": p.get("Default"), "Description": p["Description"], "NoEcho": p["NoEcho"]}
        for key, p in described["Parameters"].items()
    ]
    return {"Description": described["Description"], "Parameters": parameters}


def get_template(request: Request, params: Params) -> Json:
    return {"TemplateBody": stacks.template_of(request, _stack(request, params, deleted=True))}


def estimate_template_cost(request: Request, params: Params) -> Json:
    raise ApiError(400, "Latent does not know this cloud's prices, so it cannot estimate a cost.")


def _resource(request: Request, found: Found, resource: Resource, time_key: str) -> Json:
    shown = formats.resource(request, found.desired, resource)
    return {
        "LogicalResourceId": resource.name,
        "PhysicalResourceId": resource.physical_id,
        "ResourceType": resource.type,
        "ResourceStatus": shown["resource_status"],
        "ResourceStatusReason": shown["resource_status_reason"],
        time_key: shown["updated_time"],
    }


def describe_stack_resource(request: Request, params: Params) -> Json:
    found = _stack(request, params)
    resource = found.sparingly(lambda part: resources.named(part, _required(params, "LogicalResourceId")))
    detail = {"Description": resource.description, "Metadata": resources.metadata_of(request, found, resource)}
    return {
        "StackResourceDetail": _identity(found) | _resource(request, found, resource, "LastUpdatedTimestamp") | detail
    }


def describe_stack_resources(request: Request, params: Params) -> Json:
    if params.get("StackName") and params.get("PhysicalResourceId"):
        raise ApiError(400, "Use StackName or PhysicalResourceId but not both", "InvalidParameterCombination")
    physical_id = params.get("PhysicalResourceId")
    found = _holding(request, physical_id) if physical_id else _stack(request, params)
    listed = [
        _identity(found) | _resource(request, found, each, "Timestamp") | {"Description": each.description}
        for each in formats.resources_of(found.tree, found.held).values()
        if params.get("LogicalResourceId") in (None, each.name)
    ]
    return {"StackResources": listed}


def _holding(request: Request, physical_id: str) -> Found:
    """Nothing indexes physical ids, so this reads the project's stacks, newest first, for as long as it may."""
    for each in listing.stored(request.project):
        if version := each.tree.with_id(physical_id):
            return Found(each.desired, each.tree.stacks[version.stack])
        if request.time_left < 5:
            raise ApiError(400, "The project has too many stacks to search by PhysicalResourceId. Give StackName.")
    raise ApiError(404, f"The Resource ({physical_id[:300]}) could not be found.")


def list_stack_resources(request: Request, params: Params) -> Json:
    found = _stack(request, params, deleted=True)
    named = formats.resources_of(found.tree, found.held)
    page = sorted(name for name in named if name > params.get("NextToken", ""))[: 10 * PAGE]
    listed = [_resource(request, found, named[name], "LastUpdatedTimestamp") for name in page]
    return {"StackResourceSummaries": listed, "NextToken": page[-1] if len(page) == 10 * PAGE else None}


_TEMPLATE = "TemplateBody TemplateURL TemplateUrl"
_CHANGE = f"StackName {_TEMPLATE} Parameters Tags Capabilities TimeoutInMinutes DisableRollback OnFailure"

# Each with who may call it, and the parameters that it takes.
ACTIONS: dict[str, tuple[Callable[[Request, Params], Json], Access, str]] = {
    "ListStacks": (list_stacks, "reader", "StackStatusFilter NextToken"),
    "CreateStack": (create_stack, "writer", _CHANGE),
    "DescribeStacks": (describe_stacks, "reader", "StackName NextToken"),
    "UpdateStack": (update_stack, "writer", f"{_CHANGE} UsePreviousTemplate"),
    "CancelUpdateStack": (cancel_update_stack, "writer", "StackName"),
    "DeleteStack": (delete_stack, "writer", "StackName DeletionMode"),
    "DescribeStackEvents": (describe_stack_events, "reader", "StackName NextToken"),
    "ValidateTemplate": (validate_template, "writer", _TEMPLATE),
    "GetTemplate": (get_template, "reader", "StackName"),
    "EstimateTemplateCost": (estimate_template_cost, "reader", f"{_TEMPLATE} Parameters"),
    "DescribeStackResource": (describe_stack_resource, "reader", "StackName LogicalResourceId"),
    "DescribeStackResources": (describe_stack_resources, "reader", "StackName LogicalResourceId PhysicalResourceId"),
    "ListStackResources": (list_stack_resources, "reader", "StackName NextToken"),
}

"""The built-in types, described from their schemas."""

from __future__ import annotations

import inspect
import time
from collections.abc import Iterator, Mapping
from typing import Any

import regex

from chalicelib.api.admission import availability
from chalicelib.api.http.request import ApiError, Request
from chalicelib.resources import absent, registry
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.protocols import Unlisted
from chalicelib.resources.schema import Attribute, Property
from chalicelib.template.parameters import TYPE_NAMES
from chalicelib.template.versions import HOT_VERSIONS

STATUSES = ("UNKNOWN", "SUPPORTED", "DEPRECATED", "UNSUPPORTED", "HIDDEN")
_SHOW = Attribute("The whole object, as its service shows it.", "map")
_PARAMETER_TYPES = {"integer": "number", "list": "comma_delimited_list", "map": "json", "any": "json"}


def index(request: Request) -> dict[str, Any]:
    status, caller = request.get("support_status"), request.caller
    if status and status not in STATUSES:
        raise ApiError(400, f"Invalid support status and should be one of {STATUSES}", "Invalid")
    if request.get("version"):
        raise ApiError(
            400, "Latent does not record which release of Heat added a type, so it cannot filter by version."
        )
    try:
        pattern, ends = regex.compile(request.get("name")[:200]), time.process_time() + 1
        names = [name for name in registry.names() if pattern.match(name, timeout=max(ends - time.process_time(), 0))]
    except (regex.error, TimeoutError):
        raise ApiError(400, "The name filter is not a usable regular expression.") from None
    listed = {
        name: resource_type
        for name in (names if status in ("", "SUPPORTED") else ())
        if not isinstance(resource_type := registry.get(name), Unlisted)
        and not availability.forbidden(caller, name)
        and not availability.unavailable(caller, name)
    }
    if request.flag("with_description"):
        return {"resource_types": [{"resource_type": n, "description": _description(k)} for n, k in listed.items()]}
    return {"resource_types": list(listed)}


def _description(resource_type: ResourceType) -> str:
    return inspect.getdoc(resource_type) or ""


def _named(request: Request) -> ResourceType:
    name = request.params["type"]
    if name in absent.TYPES:
        availability.refuse_admin_types(request.caller, [name])
        why = filter(None, (availability.unavailable(request.caller, name), absent.refusal(name)))
        raise ApiError(400, " ".join(why), "ResourceTypeUnavailable")
    if not registry.exists(name):
        raise ApiError(404, f"The Resource Type ({name[:300]}) could not be found.", "EntityNotFound")
    availability.refuse_admin_types(request.caller, [name])
    if isinstance(resource_type := registry.get(name), Unlisted):
        raise ApiError(400, f"{name} is not supported.", "NotSupported")
    return resource_type


def show(request: Request) -> dict[str, Any]:
    resource_type, name = _named(request), request.params["type"]
    if why := availability.unavailable(request.caller, name):
        raise ApiError(400, why, "ResourceTypeUnavailable")
    body = {
        "resource_type": name,
        "properties": _schemas(resource_type.properties),
        "attributes": {
            key: {"description": a.description, "type": a.kind} for key, a in _attributes(resource_type).items()
        },
        "support_status": {"status": "SUPPORTED", "message": None, "version": None, "previous_status": None},
    }
    return body | {"description": _description(resource_type)} if request.flag("with_description") else body


def _attributes(resource_type: ResourceType) -> dict[str, Attribute]:
    return {**resource_type.attributes, "show": _SHOW}


def _current(properties: Mapping[str, Property]) -> dict[str, Property]:
    return {name: each for name, each in properties.items() if not each.renamed and not each.refused}


def _schemas(properties: Mapping[str, Property]) -> dict[str, Any]:
    return {name: _schema(each) for name, each in _current(properties).items()}


def _schema(prop: Property) -> dict[str, Any]:
    optional = {
        "description": prop.description or None,
        "default": prop.default,
        "schema": {"*": _schema(prop.item)} if prop.item else _schemas(prop.keys) if prop.keys else None,
        "constraints": list(_constraints(prop)) or None,
    }
    flags = {"required": prop.required, "update_allowed": prop.update, "immutable": prop.immutable}
    return {"type": prop.kind, **_given(optional), **flags}


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _constraints(prop: Property) -> Iterator[dict[str, Any]]:
    rules = {
        "allowed_values": list(prop.allowed),
        "range": _given({"min": prop.minimum, "max": prop.maximum}),
        "length": _given({"min": prop.min_length, "max": prop.max_length}),
        "allowed_pattern": prop.pattern,
        "custom_constraint": prop.constraint or prop.lookup,
    }
    return ({key: rule} for key, rule in rules.items() if rule)


def template(request: Request) -> dict[str, Any]:
    """A template that wraps the type: a parameter for each property and an output for each attribute."""
    style = request.get("template_type", "cfn").lower()
    if style not in ("cfn", "hot"):
        raise ApiError(400, f"Template type is not supported: {style[:100]}. The types are cfn and hot.")
    resource_type, type_name = _named(request), request.params["type"]
    name, properties = type_name.rpartition("::")[2], _current(resource_type.properties)
    description = f"A template that wraps {type_name}."
    attributes = _attributes(resource_type).items()
    if style == "hot":
        outputs = {key: {"description": a.description, "value": {"get_attr": [name, key]}} for key, a in attributes}
        return {
            "heat_template_version": HOT_VERSIONS[-1].date,
            "description": description,
            "parameters": {key: _hot_parameter(each) for key, each in properties.items()},
            "resources": {name: {"type": type_name, "properties": {key: {"get_param": key} for key in properties}}},
            "outputs": outputs | {"OS::stack_id": {"value": {"get_resource": name}}},
        }
    outputs = {key: {"Description": a.description, "Value": {"Fn::GetAtt": [name, key]}} for key, a in attributes}
    return {
        "HeatTemplateFormatVersion": "2012-12-12",
        "Description": description,
        "Parameters": {key: _cfn_parameter(each) for key, each in properties.items()},
        "Resources": {name: {"Type": type_name, "Properties": {key: {"Ref": key} for key in properties}}},
        "Outputs": outputs | {"OS::stack_id": {"Value": {"Ref": name}}},
    }


def _parameter_type(prop: Property) -> str:
    if prop.kind == "list" and prop.item and prop.item.kind in ("map", "list", "any"):
        return "json"
    return _PARAMETER_TYPES.get(prop.kind, prop.kind)


def _hot_parameter(prop: Property) -> dict[str, Any]:
    constraints = list(_constraints(prop)) if prop.kind in ("string", "integer", "number") else []
    rest = {"description": prop.description or None, "default": prop.default, "constraints": constraints or None}
    return {"type": _parameter_type(prop), **_given(rest)}


def _cfn_parameter(prop: Property) -> dict[str, Any]:
    rest = {"Description": prop.description or None, "Default": prop.default}
    if prop.kind in ("string", "integer", "number"):
        rest |= {"AllowedValues": list(prop.allowed) or None, "AllowedPattern": prop.pattern}
        rest |= {"MinValue": prop.minimum, "MaxValue": prop.maximum}
        rest |= {"MinLength": prop.min_length, "MaxLength": prop.max_length}
    return {"Type": TYPE_NAMES[_parameter_type(prop)], **_given(rest)}

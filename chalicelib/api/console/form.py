"""From the files that a user has chosen, the body of a request and the form for its parameters.

The console sends only the files that are asked for, so the rest of a chosen folder never leaves the browser.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from chalicelib.api.heat import lookup, mutations
from chalicelib.api.http.request import ApiError, Request
from chalicelib.cloud import choices
from chalicelib.engine.state.requests import Source
from chalicelib.resources import registry
from chalicelib.resources.schema import Property
from chalicelib.template import gathering, references
from chalicelib.template.environment import Environment, load_environment
from chalicelib.template.gathering import Bundle, Offline, Unreadable
from chalicelib.template.problems import TemplateError
from chalicelib.template.template import Template, parse_template


class _Chosen(msgspec.Struct, forbid_unknown_fields=True):
    template: str | None = None  # Paths, as in `files`. An update may go without a template.
    environments: list[str] = []
    files: dict[str, bytes | None] = {}  # In base64. None for one that was asked for, and is not there.
    keep: bool = True  # The stack's own environment and parameters lie under the new ones.


def for_create(request: Request) -> dict[str, Any]:
    return _answer(request, None)


def for_update(request: Request) -> dict[str, Any]:
    return _answer(request, mutations.present_source(mutations.root(request, lookup.stack(request))))


def _answer(request: Request, present: Source | None) -> dict[str, Any]:
    try:
        chosen = msgspec.convert(request.object(), _Chosen)
    except msgspec.ValidationError as error:
        raise ApiError(400, f"The body is not a choice of files: {error}"[:500]) from None
    bundle, wanted = _gather(chosen)
    if wanted:
        return {"wanted": wanted}
    if bundle.problems:
        raise TemplateError(*bundle.problems)
    if (text := present.template if present and bundle.template is None else bundle.template) is None:
        raise ApiError(400, "Choose a template.")
    files = bundle.files | bundle.environments
    template = parse_template(text)
    environment = load_environment(None, list(bundle.environments), files, {}, template)
    if present and chosen.keep:
        environment = Environment.from_json(present.environment).patched(environment)
    return {
        "request": {"template": bundle.template, "files": files, "environment_files": list(bundle.environments)},
        "places": {name or "": place for name, place in bundle.places.items()},
        "warnings": [str(each) for each in bundle.warnings],
        "description": template.description,
        "groups": template.parameter_groups,
        "parameters": list(_fields(template, environment)),
    }


def _gather(chosen: _Chosen) -> tuple[Bundle, list[str]]:
    wanted = []

    def load(place: str) -> bytes:
        if references.WEB.match(place):
            raise Offline("the console reads no URL. The service fetches a template, but no other file")
        if place not in chosen.files:
            wanted.append(place)
        if (raw := chosen.files.get(place)) is None:
            raise Unreadable("it is not among the chosen files", "Choose it too, or a folder that holds them all.")
        return raw

    return gathering.gather(load, registry.MEMBERS, chosen.template, chosen.environments), wanted


def _fields(template: Template, environment: Environment) -> Iterator[dict[str, Any]]:
    """As /validate describes each parameter, with the value that it has if the user gives none."""
    used_as = dict(_lookups(template))
    for name, parameter in template.parameters.items():
        described = parameter.describe()
        described.pop("Default", None)
        values = (environment.parameters.get(name), environment.parameter_defaults.get(name), parameter.default)
        value = next((each for each in values if each is not None), None)
        kind = described.get("CustomConstraint") or used_as.get(name)
        yield described | {
            "name": name,
            "has_value": value is not None,
            "text": "" if value is None or parameter.hidden else _as_text(value, parameter.type),
            "immutable": parameter.immutable,
            "choices": kind if kind in choices.KINDS else None,
        }


def _as_text(value: Any, kind: str) -> str:
    if kind == "comma_delimited_list" and isinstance(value, list):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _lookups(template: Template) -> Iterator[tuple[str, str]]:
    """Each parameter that a property takes for the name of a cloud object, with the kind of that object."""

    def visit(value: Any, rule: Property | None) -> Iterator[tuple[str, str]]:
        if rule and isinstance(value, dict):
            if rule.lookup and isinstance(name := value.get("get_param") or value.get("Ref"), str):
                yield name, rule.lookup
            for key, inner in (rule.keys or {}).items():
                yield from visit(value.get(key), inner)
        elif rule and isinstance(value, list):
            for each in value:
                yield from visit(each, rule.item)

    for each in references.definitions(template.data, registry.MEMBERS):
        if isinstance(each.type, str):
            yield from visit(each.properties, Property("map", keys=registry.schemas(each.type)))

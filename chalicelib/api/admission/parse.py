"""The body of a create, an update or a validation, as the source and the options that the engine takes."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

import msgspec

from chalicelib.api.admission import fetch, masks
from chalicelib.api.http.request import ApiError, Request, boolean, whole_number
from chalicelib.engine.state.requests import Options, Source
from chalicelib.engine.state.tags import health_policy
from chalicelib.resources import registry
from chalicelib.resources.properties import plain
from chalicelib.settings import settings
from chalicelib.template.environment import Environment, load_environment
from chalicelib.template.problems import Problem, TemplateError
from chalicelib.template.reader import JsonObject, read
from chalicelib.template.slips import Nest
from chalicelib.template.template import Template, parse_template

MAX_TAGS = 100
MAX_TIMEOUT_MINS = 525_600
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,254}")
_KINDS: dict[type, str] = {str: "text", dict: "a map", list: "a list"}


@dataclass
class Submission:
    source: Source
    template: Template
    environment: Environment
    slips: list[Problem]
    options: dict[str, Any]  # Fields of `Options`: only those that the request gives.
    converge: bool
    export: dict[str, Any] | None  # The stack to adopt.
    again: bool = False  # It has been taken in before.


def _take(body: dict[str, Any], key: str, *kinds: type) -> Any:
    value = body.get(key)
    if value is not None and not isinstance(value, kinds):
        raise ApiError(400, f"{key} must be {' or '.join(_KINDS[kind] for kind in kinds)}.")
    return value


def _names(body: dict[str, Any], key: str) -> list[str]:
    names = _take(body, key, list) or []
    if not all(isinstance(name, str) for name in names):
        raise ApiError(400, f"{key} must be a list of names.")
    return names


def body_of(request: Request) -> dict[str, Any]:
    """The request's JSON. An object in it keeps its text if it spells a number as parsing does not, such as 1.10."""
    body = request.object()
    if not body or not _respells(request.text):
        return body
    texts = _texts(request.text.removeprefix("\ufeff"))
    if isinstance(files := body.get("files"), dict):
        files |= {name: text for name, text in _texts(texts["files"]).items() if isinstance(files[name], dict)}
    for key in ("template", "environment", "parameters"):
        if isinstance(body.get(key), dict) and _respells(texts[key]):
            body[key] = JsonObject(body[key], texts[key])
    return body


def _texts(json_object: str) -> dict[str, str]:
    members = msgspec.json.decode(json_object, type=dict[str, msgspec.Raw])
    return {key: bytes(raw).decode() for key, raw in members.items()}


def _respells(json_text: str) -> bool:
    fractions: list[str] = []
    json.loads(json_text.removeprefix("\ufeff"), parse_float=fractions.append)
    return any(str(float(each)) != each for each in fractions)


def stack_name(body: dict[str, Any]) -> str:
    if (name := body.get("stack_name")) is None:
        raise ApiError(400, "No stack name specified")
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        rule = "A name starts with a letter, and has up to 255 letters, digits and characters of _.-"
        raise ApiError(400, f"Invalid stack name {str(name)[:300]}. {rule}", "StackValidationFailed")
    return name


def parse(request: Request, body: dict[str, Any], present: Source | None = None, *, patch: bool = False) -> Submission:
    """`present` is what the stack has now. A patch keeps whatever of that it does not give."""
    base = present if patch else None
    options = _options(body)
    exported = _take(body, "adopt_stack_data", str, dict)
    adopt = _adoption(exported) if exported else {}
    converge = body.get("converge") is not None and boolean("converge", body["converge"])
    text = adopt.get("template") or _take(body, "template", str, dict)
    if text in (None, "") and (url := _take(body, "template_url", str)):
        text = fetch.template(request, url)
    if base and not text:
        text = base.template
    if text is None:
        raise ApiError(400, "No template specified")
    template = parse_template(text)

    files = dict(base.files) if base else _files(adopt)
    if container := _take(body, "files_container", str):
        files |= fetch.container(request, container)
    files |= _files(body)
    given = _take(body, "environment", str, dict), _names(body, "environment_files")
    environment = load_environment(*given, files, _take(body, "parameters", dict) or {}, template)
    if base:
        environment = Environment.from_json(base.environment).patched(environment, _names(body, "clear_parameters"))
    elif adopt:
        environment = load_environment(_take(adopt, "environment", dict), [], files, {}, template).patched(environment)
    files |= fetch.url_types(request, template, environment, files)
    environment = masks.put_back(template, environment, files, present)
    if sum(map(len, files.values())) > (limit := 2 * settings().max_request_bytes):
        raise ApiError(400, f"The stack's files exceed maximum allowed size ({limit} bytes).", "RequestLimitExceeded")
    slips = Nest(template, environment, files, registry.MEMBERS, registry.schemas).slips()
    return Submission(
        Source(text, files, environment.to_json()), template, environment, slips, options, converge, adopt or None
    )


def _files(body: dict[str, Any]) -> dict[str, str]:
    """A nested template may come as an object."""
    files = (_take(body, "files", dict) or {}).items()
    return {name: text if isinstance(text, str) else json.dumps(text) for name, text in files if text is not None}


def _options(body: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if body.get("disable_rollback") is not None:
        options["disable_rollback"] = boolean("disable_rollback", body["disable_rollback"])
    if body.get("timeout_mins") is not None and (minutes := whole_number("timeout_mins", body["timeout_mins"])):
        if minutes > MAX_TIMEOUT_MINS:
            raise ApiError(400, f"timeout_mins may be at most {MAX_TIMEOUT_MINS}, which is a year.")
        options["timeout_mins"] = minutes
    if (tags := _take(body, "tags", str, list)) is not None:
        options["tags"] = _tags(tags.split(",") if isinstance(tags, str) else tags)
    return options


def _tags(tags: list[Any]) -> tuple[str, ...]:
    for tag in tags:
        if not isinstance(tag, str) or len(tag) > 80 or "," in tag:
            raise ApiError(
                400, f'Invalid tag, "{str(tag)[:100]}": a tag is text of up to 80 characters, with no comma.'
            )
    if len(tags) > MAX_TAGS:
        raise ApiError(400, f"A stack may have at most {MAX_TAGS} tags.")
    try:
        health_policy(tags)
    except ValueError as error:
        raise ApiError(400, str(error)) from None
    return tuple(dict.fromkeys(filter(None, tags)))


def _adoption(given: str | dict[str, Any]) -> dict[str, Any]:
    try:
        data = read(given).data
    except TemplateError as error:
        raise ApiError(400, f"Invalid adopt data: {error}") from None
    if not isinstance(data, dict) or not isinstance(data.get("template"), dict | str):
        raise ApiError(400, "Invalid adopt data: it must be a map with a template, as abandon and export give.")
    _check_resources(data, "")
    exported: dict[str, Any] = plain(data)
    return exported


def _check_resources(export: dict[str, Any], path: str) -> None:
    """The engine reads these long after the caller has had its answer."""
    resources = export.get("resources") or {}
    if not isinstance(resources, dict):
        raise ApiError(400, f"Invalid adopt data: {path}resources must be a map.")
    for name, each in resources.items():
        fits = isinstance(each, dict) and isinstance(each.get("resource_id"), str | None)
        if not fits or not all(isinstance(each.get(key), dict | None) for key in ("resource_data", "metadata")):
            shape = "a map, whose resource_id is text and whose resource_data and metadata are maps"
            raise ApiError(400, f"Invalid adopt data: {path}resources.{name} must be {shape}.")
        _check_resources(each, f"{path}resources.{name}.")


def again(source: Source, options: Options | None = None) -> Submission:
    """A source that has been through `parse` before. Its slips were judged then."""
    settled = {name: getattr(options, name) for name in ("disable_rollback", "timeout_mins", "tags")} if options else {}
    environment = Environment.from_json(source.environment)
    return Submission(source, parse_template(source.template), environment, [], settled, False, None, again=True)

"""Templates and files that a request names but does not hold. They are fetched once, and stored with the stack."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from chalicelib.api.http import ApiError, Request
from chalicelib.cloud import addresses, client, errors
from chalicelib.settings import settings
from chalicelib.template.environment import Environment
from chalicelib.template.problems import TemplateError
from chalicelib.template.reader import decode
from chalicelib.template.template import Template, parse_template
from chalicelib.template.versions import VERSION_KEYS

MAX_FETCHES = 100
SECONDS = 10
RESERVE = 12  # What the rest of the request needs of the gateway's time.
_URL = re.compile(r"https?://", re.IGNORECASE)


def _too_large(what: str, limit: int) -> ApiError:
    return ApiError(400, f"{what} exceeds maximum allowed size ({limit} bytes).", "RequestLimitExceeded")


def _text(request: Request, url: str) -> str:
    limit = settings().max_template_bytes
    try:
        return decode(addresses.fetch(url, limit, min(SECONDS, request.time_left - RESERVE)), url)
    except addresses.TooLarge:
        raise _too_large(f"The template at {url[:500]}", limit) from None


def template(request: Request, url: str) -> str:
    try:
        return _text(request, url)
    except addresses.Unreachable:
        why = "The URL must be HTTP or HTTPS, have a public address, and answer 200 in time."
        raise ApiError(400, f"Could not retrieve template: {why} Or send the template itself.") from None


def url_types(request: Request, root: Template, environment: Environment, files: dict[str, str]) -> None:
    """Add the templates that types name by URL. One that cannot be had is an error only where it is used."""
    values = environment.parameter_defaults | environment.parameters
    queue = [*_strings(environment.types), *_strings(environment.resources), *_types(root, values)]
    for text in files.values():
        queue += _types_in(text, environment)
    tried: set[str] = set()
    while queue:
        url = queue.pop()
        if not _URL.match(url) or url in files or url in tried:
            continue
        tried.add(url)
        if len(tried) > MAX_FETCHES:
            message = f"The template names more than {MAX_FETCHES} others by URL. Send them as files."
            raise ApiError(400, message, "RequestLimitExceeded")
        with contextlib.suppress(addresses.Unreachable):
            files[url] = _text(request, url)
            queue += _types_in(files[url], environment)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
    elif isinstance(value, str):
        yield value


def _types_in(text: str, environment: Environment) -> list[str]:
    if not _URL.search(text) or not any(key in text for key in VERSION_KEYS):
        return []
    try:
        return list(_types(parse_template(text), environment.parameter_defaults))
    except TemplateError:
        return []


def _types(template: Template, values: Mapping[str, Any]) -> Iterator[str]:
    """Each resource's type, and the types and templates that the nesting types take as properties."""

    def given(value: Any) -> Any:
        name = value.get("Ref") or value.get("get_param") if isinstance(value, dict) else None
        if isinstance(name, str) and name in template.parameters:
            return values.get(name, template.parameters[name].default)
        return value

    pending = list((template.data.get("Resources" if template.cfn else "resources") or {}).values())
    while pending:
        if not isinstance(definition := pending.pop(), dict):
            continue
        yield from _strings(given(definition.get("type") or definition.get("Type")))
        properties = definition.get("properties") or definition.get("Properties")
        if isinstance(properties, dict):
            pending += [properties.get("resource_def"), properties.get("resource")]
            yield from _strings([given(properties.get("TemplateURL")), given(properties.get("resources"))])


def container(request: Request, name: str) -> dict[str, str]:
    """Every object of a Swift container, read with the caller's token."""
    cloud, limit = client.connect(request.caller.credential), settings().max_request_bytes
    files: dict[str, str] = {}
    try:
        path = f"/{client.segment(name)}"
        listed = cloud.get("object_store", path, params={"format": "json", "limit": 1001}) or []
        if len(listed) > 1000 or sum(each["bytes"] for each in listed) > limit:
            raise _too_large(f"The container {name}, which may hold 1000 objects,", limit)
        for each in listed:
            if request.time_left < RESERVE:
                raise ApiError(400, f"The container {name} takes too long to read. Send the files themselves.")
            if {".", ".."} & set(each["name"].split("/")):
                raise ApiError(400, f"The object {each['name']} of the container {name} has no usable name.")
            # A large object is listed without its size.
            with cloud.request("object_store", "GET", f"{path}/{quote(each['name'])}", stream=True) as reply:
                content = reply.raw.read(limit + 1, decode_content=True)
            if (limit := limit - len(content)) < 0:
                raise _too_large(f"The container {name}", settings().max_request_bytes)
            files[each["name"]] = decode(content, each["name"])
    except (errors.Unavailable, errors.Unauthorized):
        raise
    except errors.CloudError as error:
        message = f"Could not fetch files from files_container {name}: {error}"
        raise ApiError(404 if isinstance(error, errors.NotFound) else 400, message, "NotFound") from None
    return files

"""Reading one stack."""

from __future__ import annotations

import functools
from typing import Any

from chalicelib.api.heat import formats, lookup, sights
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http import etag, room
from chalicelib.api.http.request import ApiError, Request, Response
from chalicelib.driver import live
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.evaluate import export as exporting
from chalicelib.resources.marks import Sight
from chalicelib.template import hiding

NO_DESCRIPTION = "No description given"
_CROWDED = "It does not fit in one reply with the stack's other outputs. Ask for it by name."
_TOO_LARGE = "It is larger than the limit of 6 MB for a reply. Divide it among several outputs."


def show(request: Request) -> Response:
    found = lookup.stack(request, deleted=True)
    body = formats.detail(request, found.desired, found.stack)
    if request.flag("resolve_outputs", True) and not found.stack.deleted:
        body["outputs"] = resolved_outputs(request, found, beside=body)
    return Response({"stack": body}, headers=etag.etag(found.desired))


def resolved_outputs(
    request: Request, found: Found, key: str | None = None, *, beside: Any = None
) -> list[dict[str, Any]]:
    """All of them, or one. Those that do not fit in a reply with `beside` have an error in place of their value."""
    return found.sparingly(lambda part: _resolved(request, part, key, beside))


def _resolved(request: Request, found: Found, key: str | None, beside: Any) -> list[dict[str, Any]]:
    if not (blueprint := lookup.blueprint_of(found.tree, found.held)):
        return []  # The stack's reason says what is wrong with its template.
    keys = [each for each in blueprint.outputs if key in (None, each)]
    omitted = {"output_value": None, "output_error": _CROWDED if key is None else _TOO_LARGE, "output_omitted": True}

    def shown(values: dict[str, Any]) -> list[dict[str, Any]]:
        return [
            {"output_key": each, "description": blueprint.outputs[each].description or NO_DESCRIPTION}
            | values.get(each, omitted)
            for each in keys
        ]

    gather = functools.partial(room.smallest, room=room.MAX_ITEMS - room.of([beside, shown({})]))
    sight = sights.of(request, Sight.ALL)
    return shown(live.outputs(found.tree, found.held, request.caller.credential, sight, keys, gather))


def outputs(request: Request) -> dict[str, Any]:
    blueprint = lookup.stack(request).sparingly(lambda found: lookup.blueprint_of(found.tree, found.held))
    listed = blueprint.outputs.items() if blueprint else ()
    return {"outputs": [{"output_key": key, "description": each.description or NO_DESCRIPTION} for key, each in listed]}


def output(request: Request) -> dict[str, Any]:
    found, key = lookup.stack(request), request.params["key"]
    if not (resolved := resolved_outputs(request, found, key)):
        raise ApiError(404, f"Specified output key {key} not found.", "NotFound")
    return {"output": resolved[0]}


def template(request: Request) -> Any:
    return template_of(request, lookup.stack(request, deleted=True))


def template_of(request: Request, found: Found) -> Any:
    return sights.template(found.tree, found.held, sights.of(request))


def environment(request: Request) -> dict[str, Any]:
    found = lookup.stack(request, deleted=True)
    tree, stack = found.tree, found.held
    shown = blueprints.environment(tree, stack).to_json()
    own = {name for name, each in blueprints.template(tree, stack).parameters.items() if each.hidden}
    # A default may be meant for a nested template, which alone says that it is hidden.
    anywhere = own | blueprints.hidden_names(tree, stack.source) if shown["parameter_defaults"] else own
    return hiding.in_environment(shown, anywhere) | {"parameters": hiding.in_environment(shown, own)["parameters"]}


def files(request: Request) -> dict[str, str]:
    found = lookup.stack(request, deleted=True)
    tree, stack = found.tree, found.held
    hidden = blueprints.hidden_names(tree, stack.source)
    return {
        name: hiding.in_file(text, hidden) if hidden else text for name, text in blueprints.files(tree, stack).items()
    }


def export(request: Request) -> dict[str, Any]:
    found = lookup.stack(request)
    return exporting.export(found.tree, found.held)

"""The inputs and outputs that a config declares."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from chalicelib.resources.properties import normalise
from chalicelib.resources.schema import Kind, Property, anything, boolean, list_of, map_of, string
from chalicelib.template.problems import Path
from chalicelib.template.unknown import has_unknown

_KINDS: dict[str, Kind] = {
    "String": "string",
    "Number": "number",
    "CommaDelimitedList": "list",
    "Json": "any",
    "Boolean": "boolean",
}
_COMMON = {
    "name": string("Its name.", required=True),
    "description": string("What it is for."),
    "type": string("Its type.", default="String", allowed=list(_KINDS)),
}
INPUT = {
    **_COMMON,
    "default": anything("The value if a deployment gives none."),
    "replace_on_change": boolean("Whether a changed value replaces the deployment.", default=False),
}
OUTPUT = {**_COMMON, "error_output": boolean("Whether sending it means failure.", default=False)}
PROPERTIES = {
    "inputs": list_of("The values that it takes.", item=map_of(keys=INPUT)),
    "outputs": list_of("The values that it sends back.", item=map_of(keys=OUTPUT)),
}


def problems(props: Mapping[str, Any]) -> Iterator[tuple[Path, str]]:
    inputs = props.get("inputs")
    for index, declared in enumerate(inputs if isinstance(inputs, list) else ()):
        if not has_unknown(declared):
            try:
                _default(declared)
            except ValueError:
                yield ("inputs", index, "default"), f"The default is not a {declared['type']}"


def inputs(props: Mapping[str, Any]) -> list[dict[str, Any]]:
    """As Heat shows them: defaults in their type, and `replace_on_change` only where it is set."""
    found = []
    for declared in props.get("inputs") or ():
        shown = {**declared, "default": _default(declared), "replace_on_change": declared["replace_on_change"] or None}
        found.append({key: value for key, value in shown.items() if value is not None})
    return found


def _default(declared: Mapping[str, Any]) -> Any:
    value, kind = declared.get("default"), _KINDS.get(declared.get("type", ""), "any")
    if value is None or value == "" or kind == "string":
        return value
    if isinstance(value, str) and kind in ("list", "any"):
        return value.split(",") if kind == "list" else json.loads(value)
    converted, complaints = normalise({"default": Property(kind)}, {"default": value})
    if complaints:
        raise ValueError
    return converted["default"]

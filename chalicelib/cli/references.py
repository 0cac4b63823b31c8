"""Where a template or an environment names other files."""

from __future__ import annotations

import contextlib
import copy
import functools
import json
import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from chalicelib.template.environment import is_template_name
from chalicelib.template.problems import Path, TemplateError
from chalicelib.template.reader import read


@dataclass(frozen=True)
class Reference:
    path: Path
    name: str
    is_type: bool


def _texts(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, held in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(held, (*path, key))


def in_template(data: Any) -> Iterator[Reference]:
    for path, text in _texts(data):
        if path[-1:] == ("get_file",):
            yield Reference(path, text, is_type=False)
        elif path and is_template_name(text) and _holds_a_type(data, path, text):
            yield Reference(path, text, is_type=True)


def _holds_a_type(data: Any, path: Path, text: str) -> bool:
    if path[-1] == "type" and text.endswith((".yaml", ".template")):  # Anywhere at all, as for the stock client.
        return True
    if len(path) < 3 or str(path[0]).lower() != "resources":
        return False
    inner = tuple(str(part).lower() for part in path[2:])
    if inner[:2] == ("properties", "resources") and len(inner) == 3:
        return bool(data[path[0]][path[1]].get("type") == "OS::Heat::ResourceChain")
    member = inner[-2:] in (("resource_def", "type"), ("resource", "type"))
    return member or inner in (("type",), ("properties", "templateurl"))


def in_environment(data: Any) -> Iterator[Reference]:
    for path, text in _texts(data):
        if path[:1] == ("resource_registry",) and len(path) > 1 and path[-1] != "base_url" and is_template_name(text):
            yield Reference(path, text, is_type=True)


def respelt(text: str, data: Any, names: Mapping[Reference, str]) -> str:
    """The text with other names for these references. Its lines stay where they are, so that errors point at them."""
    wanted = copy.deepcopy(data)
    for reference, name in names.items():
        functools.reduce(operator.getitem, reference.path[:-1], wanted)[reference.path[-1]] = name
    new = {reference.name: json.dumps(name, ensure_ascii=False) for reference, name in names.items()}
    with contextlib.suppress(yaml.YAMLError, TemplateError):
        for token in reversed(list(yaml.scan(text, yaml.SafeLoader))):
            if isinstance(token, yaml.ScalarToken) and token.value in new:
                text = text[: token.start_mark.index] + new[token.value] + text[token.end_mark.index :]
        if read(text).data == wanted:
            return text
    return json.dumps(wanted)  # The same word also stands where it means something else.

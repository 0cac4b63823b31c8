"""Gives a file that a template or an environment names another name."""

from __future__ import annotations

import contextlib
import copy
import functools
import json
import operator
from collections.abc import Mapping
from typing import Any

import yaml

from chalicelib.template.problems import TemplateError
from chalicelib.template.reader import read
from chalicelib.template.references import Reference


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

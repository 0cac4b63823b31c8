"""What an update changes about a stack itself, which a list of its resources does not show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.api import locating
from chalicelib.engine import blueprints
from chalicelib.engine.model import Wanted
from chalicelib.engine.tree import Tree
from chalicelib.resources.properties import same

_SETTINGS = ("tags", "timeout_mins", "disable_rollback")


def between(old: Tree, wanted: Wanted, new: Tree) -> list[dict[str, Any]]:
    """`new` is the tree that a dry run of `wanted` left."""
    return [
        {"part": part, "name": name, "before": before, "after": after}
        for part, name, before, after in (*_settings(old.wanted, wanted), *_sources(old, new))
    ]


def _settings(old: Wanted, new: Wanted) -> Iterator[tuple[str, str, Any, Any]]:
    for name in _SETTINGS:
        before, after = getattr(old, name), getattr(new, name)
        if sorted(before) != sorted(after) if name == "tags" else before != after:
            yield "setting", name, before, after


def _sources(old: Tree, new: Tree) -> Iterator[tuple[str, str, Any, Any]]:
    """Only parameters come with their values: anything else may hold a secret."""
    was, will = old.stacks[old.wanted.root], new.stacks[new.wanted.root]
    before, after = locating.blueprint_of(old, was), blueprints.blueprint(new, will)
    if before is None:
        yield "source", "template", None, None
        return
    for name in {**before.parameters, **after.parameters}:
        if not same(before.parameters.get(name), after.parameters.get(name)):
            yield "parameter", name, before.shown_parameters.get(name), after.shown_parameters.get(name)
    section = "Outputs" if after.template.cfn else "outputs"
    outputs = [each.template.data.get(section) or {} for each in (before, after)]
    for name in outputs[0] | outputs[1]:
        if not same(outputs[0].get(name), outputs[1].get(name)):
            yield "output", name, name in outputs[0], name in outputs[1]
    sources = {
        "template": (before.template.data, after.template.data),
        "environment": [each.environment.to_json() | {"parameters": {}} for each in (before, after)],
        "files": (dict(blueprints.files(old, was)), dict(blueprints.files(new, will))),
    }
    yield from (("source", name, None, None) for name, pair in sources.items() if not same(*pair))

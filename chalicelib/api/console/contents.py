"""A stack's template as text to read, and the names that its objects have in the cloud."""

from __future__ import annotations

import json
from typing import Any

import yaml

from chalicelib.api.heat import lookup, sights, stacks
from chalicelib.api.http.request import Request, Response
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.evaluate.reader import Reader
from chalicelib.resources.marks import Sight, below


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def _as_yaml(data: Any) -> str:
    plain = json.loads(Response(data).content())
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)


def source(request: Request) -> dict[str, Any]:
    """A comment may hold anything, so the text as it was written is for writers, and only if it needs no mask."""
    found = lookup.stack(request, deleted=True)
    tree, stack = found.tree, found.held
    shown = sights.template(tree, stack, Sight.PUBLIC)
    written = tree.sources[stack.source].template if stack.source and not stack.parent else None
    as_written = request.caller.can_write and isinstance(written, str)
    as_written = as_written and shown == blueprints.template(tree, stack).data
    return {
        "template": written if as_written else _as_yaml(shown),
        "environment": _as_yaml(stacks.environment(request)),
    }


def names(request: Request) -> dict[str, Any]:
    """By the stack's id and the resource's name, for each resource whose type has the property `name`."""
    tree = lookup.stack(request, deleted=True).tree
    reader, found = Reader(tree, 0), {}
    for version in tree.versions.values():
        named = version.current and version.physical.exists and "name" in version.resource_type.properties
        if not (named and version.physical.id) or below(below(version.declared.marks, "properties"), "name"):
            continue
        name = version.props.get("name") or reader.context(version).physical_name()
        found[f"{version.stack}/{version.name}"] = str(name)
    return {"names": found}

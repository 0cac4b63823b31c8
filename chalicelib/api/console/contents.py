"""A stack's template as text to read."""

from __future__ import annotations

import json
from typing import Any

import yaml

from chalicelib.api.heat import lookup, sights, stacks
from chalicelib.api.http.request import Request, Response
from chalicelib.engine.evaluate import blueprints
from chalicelib.resources.marks import Sight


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

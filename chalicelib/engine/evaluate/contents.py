"""Know a template by what is in it, and not by the names that a client gave its files.

One client calls a file `web.yaml` and another `file:///home/me/web.yaml`, and a file can change under the same name. So
two parts of a template are compared only after each file's name in them has been replaced with a digest of that file.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection
from typing import Any

from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.template.controls import without_bookkeeping
from chalicelib.template.environment import Environment, is_template_name
from chalicelib.template.problems import TemplateError

# The sections of a template whose change leaves every object as it is.
HARMLESS = frozenset({"description", "outputs", "parameter_groups", "Description", "Outputs"})


class Contents:
    """The files and the environment that one source gives to one stack.

    With `ignored` sections the question is whether an object would change, so most controls are left out too.
    """

    def __init__(self, tree: Tree, stack: Stack, source: str | None, ignored: Collection[str] = ()) -> None:
        self._tree, self._source, self._ignored = tree, source, frozenset(ignored)
        self._files = tree.sources[source].files if source else {}
        self._environment = blueprints.environment_under(tree, stack, source)

    def of(self, value: Any, resource: str = "") -> Any:
        """Part of the stack's template, with digests for names. `resource` is the one whose definition it is."""
        return self._of(value, resource, self._environment)

    def _of(self, value: Any, key: str, environment: Environment) -> Any:
        if isinstance(value, list):
            return [self._of(each, key, environment) for each in value]
        if isinstance(value, str):
            return self._file(value, environment) if value in self._files else value
        if not isinstance(value, dict):
            return value
        found = {}
        for name, held in (without_bookkeeping(value) if self._ignored and "type" in value else value).items():
            if name in ("type", "Type") and isinstance(held, str):
                meant = environment.resolve_type(held, key).name
                found[name] = self._file(meant, environment.child(key, held)) if meant in self._files else meant
            elif name == "get_file" and isinstance(held, str) and held in self._files:
                found[name] = self._text(held)
            else:
                found[name] = self._of(held, name, environment)
        return found

    def _file(self, name: str, environment: Environment) -> str:
        if not is_template_name(name):
            return self._text(name)
        memo = self._tree.memo
        key = ("contents", self._source, self._ignored, name, frozenset(environment.types), repr(environment.resources))
        if key not in memo:
            memo[key] = "itself"  # A template may nest itself, under a condition.
            try:
                template = blueprints.file_template(self._tree, self._source, name)
                data = {section: held for section, held in template.data.items() if section not in self._ignored}
                defaults = {each: environment.parameter_defaults.get(each) for each in template.parameters}
                memo[key] = _digest(json.dumps(self._of([data, defaults], "", environment), sort_keys=True))
            except TemplateError:  # Whatever uses it reports that.
                memo[key] = self._text(name)
        digest: str = memo[key]
        return digest

    def _text(self, name: str) -> str:
        memo = self._tree.memo
        if (key := ("text", self._source, name)) not in memo:
            memo[key] = _digest(self._files[name])
        digest: str = memo[key]
        return digest


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()

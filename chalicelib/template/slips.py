"""Slips: what can be carried out, but not as its author meant, such as a repeated key or `1.10` for a version.

A stored stack may have slips, and must go on meaning what it has meant. So reading and binding never refuse one, and
never read it another way. Slips are warnings with a code, and whoever takes in a request refuses them.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from chalicelib.template import allowance, controls, references, spelling
from chalicelib.template.environment import Environment
from chalicelib.template.environment_files import REGISTRY_WORDS
from chalicelib.template.expressions import Call
from chalicelib.template.parameters import Parameter
from chalicelib.template.plain import NotPlain, RepeatedKey, from_json
from chalicelib.template.problems import Code, Path, Problem, TemplateError, misspelt
from chalicelib.template.reader import Document
from chalicelib.template.spelling import Schema
from chalicelib.template.template import Template, parse_template
from chalicelib.template.versions import VERSION_KEYS

_MAX_NAMES = 200  # Unknown names in one section that are searched for a near miss, each against all the known ones.
_WITH_TEXT = "OS::Heat::Stack"
# Types that hand a map on: the property that says to what, and the map.
_HANDING = {
    _WITH_TEXT: ("template", "parameters"),
    "AWS::CloudFormation::Stack": ("TemplateURL", "Parameters"),
    "OS::Heat::ResourceChain": ("resources", "resource_properties"),
}


class Nest:
    """A root template, and the others that it uses, each once, whatever their conditions.

    `members` are as in `references`. `schemas` gives the properties of a built-in type, and none for an unknown one.
    """

    def __init__(
        self,
        root: Template,
        environment: Environment,
        files: Mapping[str, str],
        members: Collection[str],
        schemas: Callable[[str], Mapping[str, Schema]],
    ) -> None:
        self._root, self._environment, self._files = root, environment, files
        self._members, self._schemas = members, schemas
        self._parsed: dict[str, Template | None] = {}

    @functools.cached_property
    def templates(self) -> dict[Template, Environment]:
        """With the environment of its first use. A template that `get_file` reads counts: a type may take its text."""
        found = {self._root: self._environment}
        waiting = [self._root] if self._files else []
        while waiting:
            template = waiting.pop()
            environment = found[template]
            values = environment.parameter_defaults | environment.parameters
            named = references.in_template(template.data, self._members, values)
            for each in (*named, *references.types(template.data, self._members, values)):
                allowance.check()
                owner = str(each.path[1]) if len(each.path) > 1 else ""
                name = _meaning(environment, each.name, owner) if each.is_type else each.name
                if (nested := self._template(name)) and nested not in found:
                    found[nested] = environment.child(owner, each.name if name != each.name else None)
                    waiting.append(nested)
        return found

    def slips(self) -> list[Problem]:
        """All but those that show only once values are known, which are among a blueprint's warnings."""
        found = [*self._environment.warnings]
        for template, environment in self.templates.items():
            found += template.warnings
            found += spelling.in_template(template, self._members, functools.partial(self._properties, environment))
            found += self._in_texts(template, environment)
            for name, parameter in template.parameters.items():
                found += _in_json_text(parameter, parameter.default, template.problem, ("parameters", name, "default"))
        for document in self._environment.documents:
            found += self._in_values(document)
            found += self._in_registry(document)
            found += self._in_controls(document)
        for name, parameter in self._root.parameters.items():
            if not any(name in (each.data.get("parameters") or ()) for each in self._environment.documents):
                value = self._environment.parameters.get(name)
                found += _in_json_text(parameter, value, Document(None).problem, ("parameters", name))
        return list(dict.fromkeys(each for each in found if each.code.is_slip))

    def _template(self, name: str) -> Template | None:
        if name not in self._parsed:
            self._parsed[name] = None
            if any(key in self._files.get(name, "") for key in VERSION_KEYS):
                with contextlib.suppress(TemplateError):  # It is reported where the file is used as a template.
                    self._parsed[name] = parse_template(self._files[name], name)
        return self._parsed[name]

    def _properties(
        self, environment: Environment, kind: str, resource: str | None, given: Any
    ) -> Mapping[str, Schema]:
        if nested := self._template(name := _meaning(environment, kind, resource)):
            return _parameters(nested)
        if name not in _HANDING or not isinstance(given, dict):
            return self._schemas(name)
        to, handed = given.get(_HANDING[name][0]), dict[str, Schema]()
        if name == _WITH_TEXT:
            file = to.args if isinstance(to, Call) and to.name == "get_file" else None
            nested = self._template(file) if isinstance(file, str) else _written_out(to)
            handed = _parameters(nested) if nested else {}
        else:
            for each in dict.fromkeys(each for each in (to if isinstance(to, list) else [to]) if isinstance(each, str)):
                handed |= self._properties(environment, each, None, None)
        return {**self._schemas(name), _HANDING[name][1]: spelling.map_with(handed)}

    def _in_texts(self, template: Template, environment: Environment) -> Iterator[Problem]:
        """In the templates that are written out in a property. Binding one finds its other slips."""
        for each in references.definitions(template.data, self._members):
            text = (
                each.properties.get("template")
                if each.type == _WITH_TEXT and isinstance(each.properties, dict)
                else None
            )
            if inner := _written_out(text):
                for slip in spelling.in_template(
                    inner, self._members, functools.partial(self._properties, environment)
                ):
                    message = f"In this text, at line {slip.line}: {slip.message}"
                    yield template.document.problem(
                        (*each.properties_path, "template"), message, slip.hint, code=slip.code
                    )

    def _in_values(self, document: Document) -> Iterator[Problem]:
        declared: dict[str, list[Parameter]] = {}
        for template in self.templates:
            for name, parameter in template.parameters.items():
                declared.setdefault(name, []).append(parameter)
        own = {name: [parameter] for name, parameter in self._root.parameters.items()}
        for section, known in (("parameters", own), ("parameter_defaults", declared)):
            for name, value in (document.data.get(section) or {}).items():
                allowance.check()
                for parameter in {each.type: each for each in known.get(name, ())}.values():
                    yield from spelling.in_value(document, (section, name), value, parameter)
                    yield from _in_json_text(parameter, value, document.problem, (section, name))
        # One environment often serves several stacks, so a name that none of these templates has is no slip by itself.
        for section in ("parameter_defaults", "parameter_merge_strategies"):
            names = [name for name in document.data.get(section) or () if name != "default"]
            yield from _near_misses(
                document, (section,), names, [*declared, controls.BY_PATH], "No template declares this parameter."
            )

    def _in_controls(self, document: Document) -> Iterator[Problem]:
        """A path may outlive its resource, so only a near miss is a slip."""
        known = {name for template in self.templates for name in template.resources}
        for path in (document.data.get("parameter_defaults") or {}).get(controls.BY_PATH) or ():
            unknown = [name for name in str(path).split("/") if name not in known and not controls.is_pattern(name)]
            allowance.check()
            if hint := next(filter(None, (misspelt(name, known) for name in unknown[:_MAX_NAMES])), None):
                where = ("parameter_defaults", controls.BY_PATH, path)
                yield document.problem(where, "No template has such a resource.", hint, code=Code.MISSPELT_NAME)

    def _in_registry(self, document: Document) -> Iterator[Problem]:
        registry = document.data.get("resource_registry") or {}
        entries, path = registry.get("resources") or {}, ("resource_registry", "resources")
        names = [name for name in entries if not set(name) & set("*?[")]
        yield from _near_misses(document, path, names, self._root.resources, "The template has no such resource.")
        for name, entry in entries.items():
            words = [key for key, value in (entry or {}).items() if isinstance(value, str)]
            yield from _near_misses(document, (*path, name), words, REGISTRY_WORDS, "This is read as a type's name.")


def refused_by_api(warnings: Iterable[Problem]) -> list[Problem]:
    return list(dict.fromkeys(each for each in warnings if each.code.refused_by_api))


def _parameters(template: Template) -> dict[str, Schema]:
    return {key: spelling.schema_of(each) for key, each in template.parameters.items()}


def _written_out(text: Any) -> Template | None:
    allowance.check()
    with contextlib.suppress(TemplateError):  # The dry run reports it.
        return parse_template(text) if isinstance(text, str) else None
    return None


def _meaning(environment: Environment, kind: str, resource: str | None) -> str:
    try:
        return environment.resolve_type(kind, resource).name
    except TemplateError:  # A loop in the registry, which the dry run reports.
        return ""


def _near_misses(
    document: Document, path: Path, names: list[str], known: Collection[str], message: str
) -> Iterator[Problem]:
    unused = sorted(set(known) - set(names))
    for name in [name for name in names if name not in known][:_MAX_NAMES]:
        allowance.check()
        if hint := misspelt(name, unused):
            yield document.problem((*path, name), message, hint, code=Code.MISSPELT_NAME)


def _in_json_text(parameter: Parameter, value: Any, problem: Callable[..., Problem], path: Path) -> Iterator[Problem]:
    if parameter.type == "json" and isinstance(value, str):
        try:
            from_json(value)
        except RepeatedKey:  # Its message is not used, because the keys of a hidden value are hidden too.
            yield problem(path, "A key is repeated in this JSON text.", "Keep one.", code=Code.REPEATED_KEY)
        except NotPlain:
            return  # Binding refuses it, if the value is used.

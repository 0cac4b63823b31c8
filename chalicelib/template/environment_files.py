"""Reads environments, checks their structure, and merges several into one."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from chalicelib.template import allowance, controls
from chalicelib.template.parameters import Parameter
from chalicelib.template.problems import Code, Path, Problem, TemplateError, at_most, suggest
from chalicelib.template.reader import Document, JsonObject, read
from chalicelib.template.template import Template, parse_template
from chalicelib.template.values import kind_of, to_number
from chalicelib.template.versions import VERSION_KEYS

HOOKS = ("pre-create", "pre-update", "pre-delete", "post-create", "post-update", "post-delete")
RESTRICTED_ACTIONS = ("update", "replace")
_STRATEGIES = ("overwrite", "merge", "deep_merge")
_MAX_ENTRIES = 2000  # In the registry or a list, which are searched from end to end.
_SECTIONS: dict[str, type] = {
    "parameters": dict,
    "parameter_defaults": dict,
    "resource_registry": dict,
    "parameter_merge_strategies": dict,
    "encrypted_param_names": list,
    "event_sinks": list,
}
REGISTRY_WORDS = {
    "hooks": ("hook", HOOKS, "InvalidBreakPointHook"),
    "restricted_actions": ("restricted_action", RESTRICTED_ACTIONS, "InvalidRestrictedAction"),
}


def merge_sources(
    environment: str | Mapping[str, Any] | None,
    names: Sequence[str],
    files: Mapping[str, str],
    parameters: Mapping[str, Any],
    template: Template,
) -> tuple[dict[str, Any], list[Problem], list[Document]]:
    """The merged sections, warnings, and what was read.

    As in Heat, `parameters` win over `environment` but lose to the files, which is a slip.
    """
    given = read(parameters).data if isinstance(parameters, Mapping) else parameters or {}
    if not isinstance(given, dict):
        raise TemplateError(Problem(f"The parameters must be a map, not {kind_of(given)}.", kind="HTTPBadRequest"))
    merger = _Merger(template, files, given if names else {})
    sources: list[str | None] = [*names] or [None]
    for name in sources:
        try:
            if name is not None and name not in files:
                message = f'The environment file "{name}" is not among the files.'
                raise TemplateError(Problem(message, hint=suggest(name, files), kind="HTTPBadRequest"))
            merger.add(_read(environment or {} if name is None else files[name], name))
        except TemplateError as error:
            merger.problems += error.problems
    if merger.problems:
        raise TemplateError(*at_most(merger.problems))
    merger.warnings += merger.overridden()
    if not names:
        merger.merged["parameters"] |= given
    for document in (Document({"parameters": given}), *merger.documents):
        merger.warnings += _undeclared(document, template)
    if isinstance(parameters, JsonObject):
        merger.documents.append(read(JsonObject({"parameters": given}, f'{{"parameters": {parameters.text}}}')))
    return merger.merged, merger.warnings, merger.documents


def _undeclared(document: Document, template: Template) -> Iterator[Problem]:
    """Heat refuses these only in the first source of values, and not even there in an update of what exists."""
    given = document.data.get("parameters") or {}
    unset = [name for name in template.parameters if name not in given]
    for count, name in enumerate(name for name in given if name not in template.parameters):
        allowance.check()
        hint = suggest(name, unset) if count < 50 else None
        message = f"The Parameter ({name}) was not defined in template."
        code = Code.MISSPELT_NAME if hint else Code.IGNORED_ENTRY
        yield document.problem(("parameters", name), message, hint, code=code)


def _read(source: str | Mapping[str, Any], name: str | None) -> Document:
    document = read(source, name, "environment")
    if problems := list(itertools.islice(_check(document), 100)):
        raise TemplateError(*problems)
    return document


def _check(document: Document) -> Iterator[Problem]:
    problem = functools.partial(document.problem, kind="HTTPBadRequest")
    if not isinstance(document.data, dict):
        yield problem((), "The environment is not a valid YAML mapping data type.")
        return
    for section, value in document.data.items():
        if section not in _SECTIONS:
            yield problem((section,), f'environment has wrong section "{section}"', suggest(section, _SECTIONS))
        elif value is None:
            continue
        elif not isinstance(value, _SECTIONS[section]):
            yield problem((section,), f"The section must be {kind_of(_SECTIONS[section]())}, not {kind_of(value)}.")
        elif isinstance(value, list) and len(value) > _MAX_ENTRIES:
            yield _too_long(document, (section,))
        elif section == "resource_registry":
            yield from _check_registry(document, document.data[section], (section,))
        elif section == "parameter_defaults":
            for below, message, hint in controls.check_by_path(document.data[section].get(controls.BY_PATH)):
                yield document.problem((section, controls.BY_PATH, *below), message, hint)
        elif section == "encrypted_param_names":
            if not all(isinstance(each, str) for each in document.data[section]):
                yield problem((section,), "The section must be a list of parameters' names.")
        elif section == "event_sinks":
            for index, sink in enumerate(document.data[section]):
                if not (isinstance(sink, dict) and isinstance(sink.get("type"), str)):
                    yield problem((section, index), "An event sink must be a map with a type.")


def _too_long(document: Document, path: Path) -> Problem:
    return document.problem(path, f"The entries exceed the limit of {_MAX_ENTRIES}.", kind="RequestLimitExceeded")


def _check_registry(document: Document, entries: dict[str, Any], path: Path) -> Iterator[Problem]:
    if len(entries) > _MAX_ENTRIES:
        yield _too_long(document, path)
        return
    for key, value in entries.items():
        place = (*path, key)
        if value is None:
            continue
        if key in REGISTRY_WORDS and len(path) > 2:
            noun, allowed, kind = REGISTRY_WORDS[key]
            for word in value if isinstance(value, list) else [value]:
                if word not in allowed:
                    message = f'Invalid {noun} type "{word}". The types are {", ".join(allowed)}.'
                    yield document.problem(place, message, suggest(word, allowed), kind)
        elif isinstance(value, dict) and (len(path) > 1 or key == "resources"):
            yield from _check_registry(document, value, place)
        elif len(path) == 2 or place[1:] == ("resources",):
            yield document.problem(place, f"The entry must be a map, not {kind_of(value)}.")
        elif not isinstance(value, str) or not value:
            hint = suggest(key, ["resources", *REGISTRY_WORDS])
            yield document.problem(place, "The entry must be the name of a type or a template.", hint)


class _Merger:
    def __init__(self, template: Template, files: Mapping[str, str], given: dict[str, Any]) -> None:
        self.merged: dict[str, Any] = {section: kind() for section, kind in _SECTIONS.items()}
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.documents: list[Document] = []
        self._template = template
        self._files = files
        self._given = given
        self.merged["parameters"] |= given
        self._strategies: dict[str, str] = {}
        self._overriding: dict[str, Document] = {}  # For a given parameter: the last file that replaced its value.

    def add(self, document: Document) -> None:
        self.documents.append(document)
        self.warnings += document.warnings
        sections = {section: value for section, value in document.data.items() if value}
        strategies = sections.pop("parameter_merge_strategies", {})
        for name, strategy in strategies.items():
            if strategy not in _STRATEGIES:
                message = f"The strategy is ignored: it is not one of {', '.join(_STRATEGIES)}."
                path, hint = ("parameter_merge_strategies", name), suggest(strategy, _STRATEGIES)
                self.warnings.append(document.problem(path, message, hint, code=Code.IGNORED_ENTRY))
        for section, value in sections.items():
            if section in ("parameters", "parameter_defaults"):
                self._add_parameters(document, section, strategies)
            elif section == "resource_registry":
                old = self.merged[section]
                old |= {key: entry for key, entry in value.items() if entry is not None or key not in old}
            else:
                self.merged[section] += [each for each in value if each not in self.merged[section]]

    def overridden(self) -> Iterator[Problem]:
        for name, document in self._overriding.items():
            with contextlib.suppress(KeyError, ValueError):  # Binding refuses a wrong name or value.
                convert = self._template.parameters[name].convert
                if convert(self._given[name]) != convert(document.data["parameters"][name]):
                    message = "This value would override the one that is given as a parameter."
                    hint = "Leave one out, or move this one to parameter_defaults."
                    yield document.problem(("parameters", name), message, hint, code=Code.CHANGED_VALUE)

    def _add_parameters(self, document: Document, section: str, strategies: dict[str, Any]) -> None:
        old = self.merged[section]
        # Heat refuses an undeclared parameter only if it is in the first source of values.
        lenient = section == "parameters" and bool(old)
        for name, value in document.data[section].items():
            path = (section, name)
            if lenient and name not in self._template.parameters:
                continue
            if value is None:
                old.setdefault(name, None)
                continue
            if path == ("parameter_defaults", controls.BY_PATH):  # One file's entry must not undo another's protection.
                old[name] = _merge_controls(old.get(name) or {}, value)
                continue
            fallback = strategies["default"] if strategies.get("default") in _STRATEGIES else "overwrite"
            strategy = strategies.get(name, self._strategies.get(name))
            strategy = strategy if strategy in _STRATEGIES else fallback
            if self._strategies.setdefault(name, strategy) != strategy:
                message = f"Conflicting merge strategy '{strategy}' for parameter '{name}' in file '{document.name}'."
                self.problems.append(document.problem(path, message, kind="ConflictingMergeStrategyForParam"))
            elif strategy == "overwrite" or old.get(name) is None or not (parameter := self._declaration(name)):
                old[name] = value
                if section == "parameters" and self._given.get(name) is not None:
                    self._overriding[name] = document
            else:
                try:
                    old[name] = _merge(parameter, old[name], value, deep=strategy == "deep_merge")
                except ValueError as error:
                    message = f"Invalid merge strategy '{strategy}' for parameter '{name}': {error}"
                    self.problems.append(document.problem(path, message, kind="InvalidMergeStrategyForParam"))

    def _declaration(self, name: str) -> Parameter | None:
        return self._template.parameters.get(name) or self._nested_parameters.get(name)

    @functools.cached_property
    def _nested_parameters(self) -> dict[str, Parameter]:
        found: dict[str, Parameter] = {}
        for text in self._files.values():
            if isinstance(text, str) and any(key in text for key in VERSION_KEYS):
                with contextlib.suppress(TemplateError):  # It is reported where the file is used as a template.
                    found |= parse_template(text).parameters
        return found


def _merge(parameter: Parameter, old: Any, new: Any, *, deep: bool) -> Any:
    if parameter.type == "boolean":
        raise ValueError("booleans cannot be merged.")
    if parameter.type == "comma_delimited_list" and isinstance(old, str) and isinstance(new, str):
        return f"{old},{new}" if old else new
    old, new = parameter.convert(old), parameter.convert(new)
    if parameter.type == "number":
        try:
            return to_number(old) + to_number(new)
        except OverflowError:
            raise ValueError("the sum is too large.") from None
    if parameter.type != "json":
        return old + new
    if not old:
        return new
    if not (isinstance(old, dict) and isinstance(new, dict)):
        raise ValueError("of JSON values, only maps can be merged.")
    return _merge_maps(old, new, deep)


def _merge_controls(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return old | {path: (old.get(path) or {}) | (written or {}) for path, written in new.items()}


def _merge_maps(old: dict[str, Any], new: dict[str, Any], deep: bool) -> dict[str, Any]:
    result = dict(old)
    for key, value in new.items():
        before = old.get(key)
        if deep and before and isinstance(value, dict) and isinstance(before, dict):
            result[key] = _merge_maps(before, value, deep)
        elif deep and isinstance(value, list | str) and type(before) is type(value):
            result[key] = old[key] + value
        elif value is not None:
            result[key] = value
    return result

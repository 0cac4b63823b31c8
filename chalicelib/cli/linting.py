"""Every problem that shows without a cloud, by the service's own dry run."""

from __future__ import annotations

import copy
import dataclasses
import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from chalicelib.cli import checking, offline, sides
from chalicelib.engine.state.requests import Source
from chalicelib.settings import settings
from chalicelib.template.environment import Environment
from chalicelib.template.gathering import Bundle
from chalicelib.template.paths import select
from chalicelib.template.problems import Code, Path, Problem, TemplateError
from chalicelib.template.reader import Document, read
from chalicelib.template.template import Template, parse_template

PASSES = 4
# Stand-ins for a value and for a resource that have already been found wrong. Whatever uses one is not yet known.
_VALUE, _TYPE = "latent-lint-skipped", "LatentLint::Skipped"
# Stands for a template that could not be read. It fails in its own file, where `_echo` knows it.
_UNREAD = "heat_template_version: unread"


@dataclass
class _Found:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    reached: bool = False  # Whether the check got as far as the resources.


def check(bundle: Bundle) -> tuple[list[Problem], list[Problem]]:
    """The problems and the warnings, each in the order of their files and lines. A slip is a problem."""
    found = _Found()
    if bundle.template is not None:
        try:
            document = read(bundle.template)
        except TemplateError as error:
            found.problems += error.problems
        else:
            found = _passes(bundle, document, bundle.template, functools.partial(_run, bundle))
            found.warnings += document.warnings
            _look_further(bundle, found)
    slips = [each for each in found.warnings if each.code.is_slip]
    problems = [*bundle.problems, *map(bundle.placed, found.problems + slips), *_too_large(bundle)]
    errors = set(map(_identity, problems))
    warnings = [*bundle.warnings, *map(bundle.placed, found.warnings)]
    return _ordered(problems), _ordered([each for each in warnings if _identity(each) not in errors])


def _passes(bundle: Bundle, document: Document, template: Any, run: Callable[[Any, set[object]], _Found]) -> _Found:
    """A wrong function stops the check of all properties. So it is set aside, and the rest is checked again."""
    data = copy.deepcopy(document.data if isinstance(template, str) else template)
    total, unset = _Found(), set[object]()
    for _ in range(PASSES):
        found = run(template, unset)
        problems = [each for each in found.problems if not _echo(bundle, data, each)]
        total.problems = [each for each in total.problems if not each.stands_for]  # This pass finds what was left out.
        total.problems += [_in_text(document, each) for each in problems]
        total.warnings += [_in_text(document, each) for each in found.warnings if not _echo(bundle, data, each)]
        own = [each.path for each in problems if each.file is None or each.file in bundle.environments]
        if found.reached or not (isinstance(data, dict) and "heat_template_version" in data):
            break
        if not [path for path in own if _set_aside(data, path, unset)]:
            break
        template = copy.deepcopy(data)
    return total


def _run(bundle: Bundle, text: Any, unset: set[object]) -> _Found:
    try:
        template = parse_template(text)
    except TemplateError as error:
        return _Found(list(error.problems))
    try:
        merged = checking.environment_of(bundle, template)
    except TemplateError as error:
        return _Found(list(error.problems), reached=True)  # Without its registry, sound types would be called unknown.
    # An undeclared parameter is among the environment's slips, which have its line.
    values = {name: value for name, value in merged.parameters.items() if name in template.parameters.keys() - unset}
    defaults = {name: value for name, value in merged.parameter_defaults.items() if name not in unset}
    environment = dataclasses.replace(merged, parameters=values, parameter_defaults=defaults)
    found = _dry_run(bundle, text, environment)
    problems = [_in_environment(bundle, environment, each) for each in found.problems]
    return _Found(problems, [*template.warnings, *merged.warnings, *found.warnings], found.reached)


def _dry_run(bundle: Bundle, text: Any, environment: Environment) -> _Found:
    files = {name: _UNREAD if is_type else "" for name, is_type in bundle.unread.items()} | bundle.files
    report = offline.check(Source(text, files, environment.to_json()))
    return _Found(report.problems, report.warnings, report.reached)


def _look_further(bundle: Bundle, found: _Found) -> None:
    """Adds what no run with the given values shows: slips, and the faults on the other sides of conditions."""
    try:
        root = parse_template(bundle.template or "")
        nest = checking.nest(root, checking.environment_of(bundle, root), bundle.files)
    except TemplateError:
        return  # The first pass has reported it.
    found.problems += nest.slips()
    for template, environment in nest.templates.items():
        _other_sides(bundle, template, environment, found)


def _other_sides(bundle: Bundle, template: Template, environment: Environment, found: _Found) -> None:
    def run(data: Any, unset: set[object]) -> _Found:
        return _dry_run(bundle, data, dataclasses.replace(environment, parameters={}))

    def placed(problem: Problem) -> Problem:
        return dataclasses.replace(problem, file=problem.file or template.name)

    for variant in sides.variants(template, environment):
        side = _passes(bundle, template.document, variant, run)
        # Its own run gives a nested template's warnings better, as this one leaves its conditions undecided.
        found.warnings += [placed(each) for each in side.warnings if each.file is None]
        for each in side.problems:
            # These two are faults only for someone who takes this side, which the author may never mean anyone to.
            doubtful = each.code is Code.SWITCHED_OFF or each.kind == "ResourceTypeUnavailable"
            (found.warnings if doubtful else found.problems).append(placed(each))


def _too_large(bundle: Bundle) -> list[Problem]:
    texts = [(None, bundle.template), *bundle.files.items()]
    sizes = {name: len(json.dumps(text)) for name, text in texts}
    total = len(json.dumps([bundle.template, bundle.files, bundle.parameters, list(bundle.environments.values())]))
    if total <= (limit := settings().max_request_bytes):
        return []
    largest = max(sizes, key=sizes.__getitem__)
    message = f"The request would have {total} bytes, {sizes[largest]} of them from this file. The limit is {limit}."
    hint = "Have the guest download large files. If the service allows more, set LATENT_MAX_REQUEST_BYTES to match."
    return [bundle.placed(Problem(message, file=largest, hint=hint))]


def _set_aside(data: dict[str, Any], path: Path, unset: set[object]) -> bool:
    if len(path) > 1 and path[0] in ("parameters", "parameter_defaults") and path[1] not in unset:
        unset.add(path[1])
        if isinstance(data.get("parameters"), dict) and path[1] in data["parameters"]:
            data["parameters"][path[1]] = {"type": "string"}
        return True
    if len(path) < 2 or not isinstance(section := data.get(str(path[0])), dict) or path[1] not in section:
        return False
    if path[0] == "outputs":
        del section[path[1]]
    elif path[0] != "resources":
        return False
    elif not _blank_function(data, path):
        section[path[1]] = {"type": _TYPE}
    return True


def _blank_function(data: dict[str, Any], path: Path) -> bool:
    calls = [at for at, part in enumerate(path) if at > 3 and str(part).startswith(("get_", "str_", "list_", "map_"))]
    if path[2:3] != ("properties",) or not calls or not isinstance(data.get("parameters") or {}, dict):
        return False
    *above, last = path[: calls[0]]
    holder: Any = data
    try:
        for step in above:
            holder = holder[step]
        if list(holder[last]) != [path[calls[0]]]:
            return False
        holder[last] = {"get_param": _VALUE}
    except (LookupError, TypeError):
        return False
    data["parameters"] = (data.get("parameters") or {}) | {_VALUE: {"type": "string"}}
    return True


def _in_text(document: Document, problem: Problem) -> Problem:
    """A later pass has no text, and a template inside a property counts lines of its own."""
    if problem.file is None and (at := document.position(problem.path)):
        inner = problem.path[2:3] == ("resources",)
        if inner or not problem.line:
            return dataclasses.replace(problem, line=at[0], column=at[1])
    return problem


def _in_environment(bundle: Bundle, environment: Environment, problem: Problem) -> Problem:
    """A wrong value is the fault of the file that gave it, not of the parameter's declaration."""
    name = problem.path[1] if len(problem.path) == 2 and str(problem.path[0]).lower() == "parameters" else None
    if problem.file is None and name is not None and name not in bundle.parameters:
        path = ("parameters" if name in environment.parameters else "parameter_defaults", name)
        for file, text in reversed(bundle.environments.items()):
            if at := read(text).positions.get(path):
                return dataclasses.replace(problem, path=path, file=file, line=at[0], column=at[1])
    return problem


def _echo(bundle: Bundle, data: Any, problem: Problem) -> bool:
    """Whether it lies in a stand-in, and so only follows from something that has been reported."""
    in_type = problem.path[:1] == ("resources",) and select(data, problem.path) == _TYPE
    return in_type or problem.file in bundle.unread


def _identity(problem: Problem) -> object:
    return problem.file, problem.line or problem.path, problem.column, problem.message


def _ordered(problems: list[Problem]) -> list[Problem]:
    """A file that several resources use has its problems once."""
    distinct: dict[object, Problem] = {}
    for each in problems:
        distinct.setdefault(_identity(each), each)
    files = list(dict.fromkeys(each.file for each in problems))
    return sorted(distinct.values(), key=lambda each: (files.index(each.file), each.line or 0, each.column or 0))

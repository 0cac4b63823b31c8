"""What the command refuses before it sends a request: slips, and a file that would take another's place.

The service refuses only some slips, and cannot see those of environments, which are merged here.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chalicelib.resources.registry import MEMBERS, schemas
from chalicelib.template import references
from chalicelib.template.environment import Environment, load_environment
from chalicelib.template.gathering import Bundle
from chalicelib.template.problems import Problem, TemplateError, dotted
from chalicelib.template.reader import read
from chalicelib.template.slips import Nest
from chalicelib.template.template import Template, parse_template


@dataclass(frozen=True)
class Stored:
    """What the stack has, and `--existing` keeps unless the request replaces it."""

    template: Any
    environment: Environment
    files: dict[str, str]


def environment_of(bundle: Bundle, template: Template) -> Environment:
    """With the command line's parameters on top, where the service would put the files."""
    merged = load_environment(None, list(bundle.environments), bundle.environments | bundle.files, {}, template)
    given = load_environment(None, [], {}, bundle.parameters, template)
    parameters, warnings = merged.parameters | given.parameters, merged.warnings + given.warnings
    return dataclasses.replace(merged, parameters=parameters, warnings=warnings)


def nest(template: Template, environment: Environment, files: Mapping[str, str]) -> Nest:
    return Nest(template, environment, files, MEMBERS, schemas)


def refusals(bundle: Bundle, template: Template, environment: Environment, stored: Stored | None) -> list[Problem]:
    if stored is None:
        return nest(template, environment, bundle.files).slips()
    if bundle.template is None and not (template.resources or template.parameters):
        # After the rollback of its create a stack shows no template, though the service keeps the one that failed.
        return [each for document in environment.documents for each in document.warnings if each.code.is_slip]
    found = nest(template, stored.environment.patched(environment), stored.files | bundle.files).slips()
    if found:  # Those that the stack has already are not this request's, and it must stay possible to change a tag.
        inherited = nest(parse_template(stored.template), stored.environment, stored.files).slips()
        found = [each for each in found if each not in inherited]
    return _overwritten(bundle, environment, stored) + found


def _overwritten(bundle: Bundle, environment: Environment, stored: Stored) -> list[Problem]:
    """The service knows a file by its name alone, so it cannot tell an edited `role.yaml` from another folder's."""
    given = {"resource_registry": environment.types | {"resources": environment.resources}}
    resent = {each.path for each in references.in_environment(given)}
    kept = references.in_environment(stored.environment.patched(environment).to_json())
    waiting = [(each.name, f"its {dotted(each.path)}", "-e") for each in kept if each.path not in resent]
    if bundle.template is None:
        waiting += [(each.name, "its template", "-t") for each in references.in_template(stored.template, MEMBERS, {})]
    problems, seen = [], set()
    while waiting:
        name, user, option = waiting.pop()
        if name in seen or name not in stored.files:
            continue
        seen.add(name)
        if bundle.files.get(name, stored.files[name]) != stored.files[name]:
            message = f'The stack has a different file called "{name}", which {user} still uses.'
            hint = f"Give that again too, with {option}, and each name will keep its own file."
            problems.append(Problem(message, file=name, hint=hint))
        with contextlib.suppress(TemplateError):  # It may be any text.
            inner = references.in_template(read(stored.files[name]).data, MEMBERS, {})
            waiting += [(each.name, user, option) for each in inner]
    return problems

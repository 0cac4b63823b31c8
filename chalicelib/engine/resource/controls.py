"""Fit a resource's controls to its type, and apply `ignore_changes` and `protect` to its versions."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from chalicelib.engine import gate
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.round import Round
from chalicelib.engine.state.decisions import Target
from chalicelib.engine.state.stacks import Cause, Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.resources.importing import Importable
from chalicelib.resources.metadata import RunsAgent
from chalicelib.resources.properties import with_defaults
from chalicelib.resources.protocols import FreeForm
from chalicelib.resources.schema import Props
from chalicelib.template.controls import KEY, Controls, source_of
from chalicelib.template.problems import TemplateError, suggest

_NONE = Controls()


def fit(tree: Tree, stack: Stack, target: Target) -> None:
    """Raises TemplateError for one that does not suit it. One that only a pattern gives is dropped instead."""
    definition, given = target.definition, target.declared.controls
    if given == _NONE:
        return
    spellings = _spellings(tree, stack, target)
    wrong = [each for each in _unsuited(tree, stack, target, spellings) if each[0] not in definition.matched]
    if wrong:
        template, here = blueprints.template(tree, stack), ("resources", definition.name)
        raise TemplateError(
            *(
                template.problem((*here, "metadata", KEY, name), message, hint)
                if name in definition.written
                else template.problem(here, f"The environment's {name}: {message}", hint)
                for name, message, hint in wrong
            )
        )
    ignored = given.ignore_changes
    if spellings is not None:
        ignored = tuple(spellings[name] for name in ignored if name in spellings)
    agent = given.agent and isinstance(target.resource_type, RunsAgent)
    target.declared = replace(target.declared, controls=replace(given, ignore_changes=ignored, agent=agent))


def ignoring(version: Version, target: Target) -> Target:
    """The target, with this version's own values for the properties whose changes are ignored."""
    ignored = target.declared.controls.ignore_changes
    if not ignored or version.builtin != target.builtin:
        return target
    applied = with_defaults(target.resource_type.properties, version.props)
    props = {name: held for name, held in target.props.items() if name not in ignored}
    props |= {name: applied[name] for name in ignored if name in applied}
    kept = (each for each in version.declared.marks if each.path[:2] in [("properties", name) for name in ignored])
    declared = replace(target.declared, marks=tuple(dict.fromkeys((*target.declared.marks, *kept))))
    return dataclasses.replace(target, props=Props(props), declared=declared)


def update_protection(rnd: Round, stack: Stack) -> None:
    """Before any turn, so that an update which fails elsewhere can still lift the protection that blocks a delete."""
    tree, named = rnd.tree, blueprints.blueprint(rnd.tree, stack).resources
    for version in tree.resources(stack):
        if version.name in named and not gate.is_travelling(tree, version):
            _protect(rnd, version, on=named[version.name].controls.protect)
        elif version.name not in named and stack.operation.cause is Cause.SCALING:
            # If this scaling fails, no template will name the member again, and so none could lift it.
            for each in tree.within(version):
                _protect(rnd, each, on=False)


def _protect(rnd: Round, version: Version, *, on: bool) -> None:
    if version.declared.controls.protect != on:
        version.declared = replace(version.declared, controls=replace(version.declared.controls, protect=on))
        rnd.journal.boundary()


def _spellings(tree: Tree, stack: Stack, target: Target) -> Mapping[str, str] | None:
    """The present name for each spelling of its properties. None if it takes any."""
    if file := target.declared.file:
        return {name: name for name in blueprints.file_template(tree, stack.source, file).parameters}
    if isinstance(target.resource_type, FreeForm):
        return None
    return {name: rule.renamed or name for name, rule in target.resource_type.properties.items()}


def _unsuited(
    tree: Tree, stack: Stack, target: Target, spellings: Mapping[str, str] | None
) -> Iterator[tuple[str, str, str | None]]:
    definition, given, resource_type = target.definition, target.declared.controls, target.resource_type
    for name in given.ignore_changes:
        if spellings is not None and name not in spellings:
            yield "ignore_changes", f'{definition.type} has no property "{name[:100]}".', suggest(name, spellings)
    if given.agent and not isinstance(resource_type, RunsAgent):
        yield "agent", f"{definition.type} runs no agent.", None
    if given.import_id and definition.external_id is not None:
        yield "import_id", "With external_id, the object is only read.", "Keep one of the two."
    elif given.import_id and not isinstance(resource_type, Importable):
        hint = "Give it to each resource inside." if target.declared.file else None
        yield "import_id", f"{definition.type} cannot be imported.", hint
    place = (*tree.path(stack), definition.name)
    # A template that is checked by itself may be meant to be nested, so a path that leaves the root is no fault.
    if given.moved_from and source_of(place, given.moved_from) == place:
        yield "moved_from", "It names this resource itself.", "Give the name that it had before."

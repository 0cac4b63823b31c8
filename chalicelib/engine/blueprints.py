"""A stack's template, environment and blueprint. A nested stack stores only what its owner gave it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import TypeVar

from chalicelib.engine.model import Source, Stack
from chalicelib.engine.tree import Tree
from chalicelib.settings import settings
from chalicelib.template.blueprint import Blueprint, StackIdentity, bind
from chalicelib.template.environment import Environment
from chalicelib.template.problems import Problem, TemplateError, suggest
from chalicelib.template.template import Template, parse_template

T = TypeVar("T")

_NOTHING = Source({"heat_template_version": "2021-04-16"})


def identity(tree: Tree, stack: Stack) -> StackIdentity:
    return StackIdentity(stack.name, stack.id, tree.wanted.project, stack.region or settings().region)


def files(tree: Tree, stack: Stack) -> Mapping[str, str]:
    return _source(tree, stack.source).files


def environment(tree: Tree, stack: Stack) -> Environment:
    return _remembered(tree, stack, "environment", lambda: _environment(tree, stack, stack.source))


def template(tree: Tree, stack: Stack) -> Template:
    return _remembered(tree, stack, "template", lambda: _template(tree, stack))


def blueprint(tree: Tree, stack: Stack) -> Blueprint:
    return _remembered(tree, stack, "blueprint", lambda: _bind(tree, stack))


def file_template(tree: Tree, source: str, name: str) -> Template:
    """Parsed once, however many members use it."""
    key = ("file", source, name)
    if key not in tree.memo:
        sent = _source(tree, source).files
        if name not in sent:
            hint = suggest(name, sent) or "Send it in the request's files, as the stock clients do."
            raise TemplateError(Problem(f'Could not fetch remote template "{name}": it was not sent.', hint=hint))
        tree.memo[key] = parse_template(sent[name], name)
    parsed: Template = tree.memo[key]
    return parsed


def _source(tree: Tree, source: str) -> Source:
    return tree.source(source) if source else _NOTHING


def _remembered(tree: Tree, stack: Stack, what: str, make: Callable[[], T]) -> T:
    held = tree.memo.get((what, stack.id))
    if not held or held[0] != stack.source or held[1] is not stack.spec:
        held = tree.memo[what, stack.id] = (stack.source, stack.spec, make())
    value: T = held[2]
    return value


def _environment(tree: Tree, stack: Stack, source: str) -> Environment:
    if stack.spec and stack.spec.environment is not None:
        return Environment.from_json(stack.spec.environment)
    if not stack.parent:
        return Environment.from_json(_source(tree, source).environment)
    parent = tree.stacks[stack.parent]
    # A nested stack that an update has not reached yet still lives by the old environment.
    above = environment(tree, parent) if parent.source == source else _environment(tree, parent, source)
    return above.child(stack.owner_name, stack.owner_type)


def _template(tree: Tree, stack: Stack) -> Template:
    spec = stack.spec
    if spec is None:
        return parse_template(_source(tree, stack.source).template)
    if spec.file:
        return file_template(tree, stack.source, spec.file)
    if spec.text is not None:
        return parse_template(spec.text)
    return parse_template(spec.generated or _NOTHING.template, literal=True)


def _bind(tree: Tree, stack: Stack) -> Blueprint:
    outside = environment(tree, stack)
    bound = functools.partial(bind, template(tree, stack), outside, files(tree, stack))
    if stack.spec is None:
        return bound(outside.parameters, identity(tree, stack), allow_missing="allow_missing" in tree.memo)
    owner = tree.versions.get(stack.owner)
    return bound(
        outside.parameters | stack.spec.parameters,
        identity(tree, stack),
        nested=bool(owner and owner.file),
        owner_deletion_policy=owner.deletion_policy if owner else "Delete",
    )

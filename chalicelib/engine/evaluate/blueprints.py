"""A stack's template, environment and blueprint: the template bound to its parameters.

A nested stack stores only what its owner gave it, and finds its files and environment through its ancestors. Parsing
and binding are slow, and the rules ask for these at every turn, so each is kept until the stack's source or spec
changes.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import TypeVar

from chalicelib.engine.state.requests import Source
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.resources import registry
from chalicelib.resources.marks import EVERYTHING, Marks, below, under
from chalicelib.template import hiding
from chalicelib.template.blueprint import Blueprint, StackIdentity, bind
from chalicelib.template.environment import Environment
from chalicelib.template.problems import Problem, TemplateError, suggest
from chalicelib.template.template import Template, parse_template

T = TypeVar("T")

_NOTHING = Source({"heat_template_version": "2021-04-16"})


def identity(tree: Tree, stack: Stack) -> StackIdentity:
    region = stack.region or tree.desired.region or tree.deployment.region
    return StackIdentity(stack.name, stack.id, tree.desired.project, region)


def files(tree: Tree, stack: Stack) -> Mapping[str, str]:
    return _source(tree, stack.source).files


def environment(tree: Tree, stack: Stack) -> Environment:
    return _remembered(tree, stack, "environment", lambda: environment_under(tree, stack, stack.source))


def template(tree: Tree, stack: Stack) -> Template:
    return _remembered(tree, stack, "template", lambda: _template(tree, stack))


def blueprint(tree: Tree, stack: Stack) -> Blueprint:
    return _remembered(tree, stack, "blueprint", lambda: _bind(tree, stack))


def parameter_marks(tree: Tree, stack: Stack) -> Marks:
    """The secrets among its parameters: what it declares as hidden, and what it is given as a secret."""

    def make() -> Marks:
        parameters, given = template(tree, stack).parameters, stack.spec.parameters if stack.spec else {}
        # One default serves every template that has a parameter of that name, and any of those may hide it.
        defaults = environment(tree, stack).parameter_defaults.keys() - given.keys()
        elsewhere = hidden_names(tree, stack.source) & defaults if defaults else set()
        handed = below(stack.spec.marks, "parameters") if stack.spec else ()
        return tuple(
            mark
            for name, each in parameters.items()
            for mark in under(EVERYTHING if each.hidden or name in elsewhere else below(handed, name), name)
        )

    return _remembered(tree, stack, "marks", make)


def hidden_names(tree: Tree, source: str | None) -> set[str]:
    """The parameters that any of its templates hides."""
    if (key := ("hidden", source)) not in tree.memo:
        tree.memo[key] = hiding.hidden_names(_source(tree, source).template, _source(tree, source).files)
    names: set[str] = tree.memo[key]
    return names


def file_template(tree: Tree, source: str | None, name: str) -> Template:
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


def _source(tree: Tree, source: str | None) -> Source:
    return tree.sources[source] if source else _NOTHING


def _remembered(tree: Tree, stack: Stack, what: str, make: Callable[[], T]) -> T:
    """An error is kept too. Finding every fault of a large template takes seconds, and wording each asks again."""
    kept = tree.memo.get((what, stack.id))
    if not kept or kept[0] != stack.source or kept[1] is not stack.spec:
        try:
            made: T | TemplateError = make()
        except TemplateError as error:
            if error.problems[0].kind == "RequestLimitExceeded":  # That may depend on the moment.
                raise
            made = error
        kept = tree.memo[what, stack.id] = (stack.source, stack.spec, made)
    if isinstance(kept[2], TemplateError):
        raise kept[2].with_traceback(None)
    value: T = kept[2]
    return value


def environment_under(tree: Tree, stack: Stack, source: str | None) -> Environment:
    """The one that the stack has, or would have, with this source."""
    if stack.nesting is None:
        return Environment.from_json(_source(tree, source).environment)
    if stack.nesting.spec.environment is not None:
        return Environment.from_json(stack.nesting.spec.environment)
    parent = tree.stacks[stack.nesting.parent]
    # A nested stack that an update has not reached yet still lives by the old environment.
    above = environment(tree, parent) if parent.source == source else environment_under(tree, parent, source)
    return above.child(stack.nesting.owner_name, stack.nesting.owner_type)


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
    secret, parsed = {str(each.path[0]) for each in parameter_marks(tree, stack)}, template(tree, stack)
    bound = functools.partial(
        bind, parsed, outside, files(tree, stack), stubs=registry.STUBS, secret=secret, place=tree.path(stack)
    )
    if stack.spec is None:
        return bound(outside.parameters, identity(tree, stack), allow_missing=tree.allow_missing)
    owner = tree.owner(stack)
    return bound(
        outside.parameters | stack.spec.parameters,
        identity(tree, stack),
        nested=bool(owner and owner.declared.file),
        owner_deletion_policy=owner.declared.deletion_policy if owner else "Delete",
    )

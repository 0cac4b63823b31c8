"""A preview's warnings about controls, and about resources that have passed between roots."""

from __future__ import annotations

from collections.abc import Iterator

from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.resource import moves
from chalicelib.engine.state.decisions import Target
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.resources import registry
from chalicelib.template.controls import BY_PATH, KEY
from chalicelib.template.problems import Problem, TemplateError


def on_controls(tree: Tree, stack: Stack, target: Target) -> Iterator[Problem]:
    definition = target.definition
    if not definition.written:
        return
    template, where = blueprints.template(tree, stack), ("resources", definition.name, "metadata", KEY)
    path = "/".join((*tree.path(stack), definition.name))
    hint = f"Give them in an environment instead: parameter_defaults: {{{BY_PATH}: {{{path}: ...}}}}"
    if target.builtin in registry.HEAT_READS_METADATA:
        yield template.problem(
            where, f"Heat gives the metadata of {definition.type} a meaning, which these would upset.", hint
        )
    if stack.spec and stack.spec.generated and (own := definition.written & {"moved_from", "import_id"}):
        message = f"Every member of a group would have this {min(own)}, which is for one resource."
        raise TemplateError(template.problem((*where, min(own)), message, hint))


def on_transfers(tree: Tree) -> Iterator[Problem]:
    for version in (each for each in tree.versions.values() if each.current):
        if released := version.physical.released:
            definition = blueprints.blueprint(tree, tree.stacks[version.stack]).resources.get(version.name)
            if definition and definition.external_id is None:
                message = f"{'/'.join(tree.path_of(version))} has been moved to {released.name}, and is only read here."
                yield Problem(message, hint="Its definition has no effect. Remove it, or give it an external_id.")
        elif version.physical.unnamed:
            path = version.physical.trail[-1].path if moves.is_parked(version) else tree.path_of(version)
            message = f"{'/'.join(path)} has come from another stack, and the template does not name it yet."
            yield Problem(message, hint="It is kept. Add its definition.")

"""Work out what one resource should be: its type, and its properties resolved, checked and looked up.

This happens only when the resource's turn comes, because its properties may read the attributes of those before it.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from chalicelib.engine.evaluate import blueprints, echoes, secrecy
from chalicelib.engine.evaluate.reader import Reader
from chalicelib.engine.resource import controls, names, steps
from chalicelib.engine.round import Round
from chalicelib.engine.state.decisions import Target
from chalicelib.engine.state.stacks import FromExport, Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.resources import absent, registry
from chalicelib.resources.context import Declared
from chalicelib.resources.marks import below, cover, secrets_in, under
from chalicelib.resources.nesting import NestedType
from chalicelib.resources.properties import Complaint, differences, normalise, plain
from chalicelib.resources.protocols import Alias, FreeForm, NamesResources, SavedOnDelete, Snapshotting
from chalicelib.resources.schema import Props
from chalicelib.resources.words import Action, Verb
from chalicelib.template.blueprint import Blueprint, ResourceDef
from chalicelib.template.controls import without_controls
from chalicelib.template.problems import Problem, TemplateError, suggest
from chalicelib.template.unknown import UNKNOWN


def identify(rnd: Round, stack: Stack, definition: ResourceDef, needs: Iterable[Version]) -> Target:
    """The target, with its type and nothing that needs resolving."""
    bound = blueprints.blueprint(rnd.tree, stack)
    mapped = bound.environment.resolve_type(definition.type, definition.name)
    where = ("resources", definition.name, "type")
    if not (mapped.is_template or registry.exists(mapped.name) or mapped.name in absent.TYPES):
        hint = suggest(mapped.name, [*registry.names(), *bound.environment.types])
        shown = cover(mapped.name, below(stack.spec.marks if stack.spec else (), "member", "type"))
        message = f"The Resource Type ({shown}) could not be found."
        raise TemplateError(bound.template.problem(where, message, hint if shown == mapped.name else None))
    builtin, file = (registry.TEMPLATE_RESOURCE, mapped.name) if mapped.is_template else (mapped.name, None)
    declared = Declared(file, deletion_policy=definition.deletion_policy, controls=definition.controls)
    target = Target(definition, builtin, tuple(version.id for version in needs), declared)
    rnd.sink.identified(rnd, stack, target)
    if builtin in absent.TYPES:
        problem = bound.template.problem(where, absent.refusal(builtin))
        raise TemplateError(dataclasses.replace(problem, kind="ResourceTypeUnavailable", late=True))
    target.builtin = builtin_of(bound, definition)
    controls.fit(rnd.tree, stack, target)
    return target


def builtin_of(bound: Blueprint, definition: ResourceDef) -> str:
    """The built-in type that its versions have. A name that is no type's is returned as it is."""
    mapped = bound.environment.resolve_type(definition.type, definition.name)
    if mapped.is_template or not registry.exists(mapped.name):
        return registry.TEMPLATE_RESOURCE if mapped.is_template else mapped.name
    resource_type = registry.get(mapped.name)
    if definition.external_id is not None and isinstance(resource_type, NestedType):
        return resource_type.external or mapped.name
    return resource_type.renamed if isinstance(resource_type, Alias) else mapped.name


def resolve(rnd: Round, stack: Stack, target: Target, since: float) -> bool:
    """Fill the target in, with live attributes that were read after `since`. False if the cloud must be asked first."""
    reader = rnd.reader(since)
    try:
        if target.definition.external_id is None:
            _fill(reader, stack, target)
            target.written = target.props
            names.resolve(rnd, reader, stack, target)
            _restore(stack, target)
            _keep_marks(rnd.tree, stack, target)
    except TemplateError as error:
        if not ask(rnd, reader):  # The fault may lie in a value that is stale or missing.
            raise echoes.of_fault(error, target.secrets) from None
    return not ask(rnd, reader)


def look_up_afresh(rnd: Round, stack: Stack, target: Target, since: float) -> bool:
    """For a successor. False if the cloud must be asked first."""
    if not target.names or not any(each.names for each in rnd.tree.named(stack, target.definition.name)):
        return True
    reader = rnd.reader(since)
    names.resolve(rnd, reader, stack, target, afresh=True)
    _restore(stack, target)
    return not ask(rnd, reader)


def ask(rnd: Round, reader: Reader) -> bool:
    """Set about getting what an evaluation lacked. Whether it lacked anything."""
    rnd.calls.update(reader.unanswered)
    for version_id, stale in reader.stale.items():
        version = rnd.tree.versions[version_id]
        if version.step is None:
            rnd.journal.boundary()
            steps.begin_in_background(rnd, version, Verb.READ).reading = frozenset(stale)
    return bool(reader.unanswered or reader.stale)


def _fill(reader: Reader, stack: Stack, target: Target) -> None:
    definition, resource_type = target.definition, target.resource_type
    bound, free_form = blueprints.blueprint(reader.tree, stack), isinstance(resource_type, FreeForm)
    found: list[Problem] = []

    def complain(section: str, complaints: Iterable[Complaint]) -> None:
        for each in complaints:
            problem = bound.template.problem(
                ("resources", definition.name, section, *each.path), each.message, each.hint
            )
            found.append(dataclasses.replace(problem, late=each.of_value))

    def properties(each: Reader) -> Props:
        return normalise(resource_type.properties, each.part(stack, definition, "properties"), extras=free_form)[0]

    given = reader.part(stack, definition, "properties")
    target.props, complaints = normalise(resource_type.properties, given, extras=free_form)
    marks = (
        *(secrecy.marks_of(reader, target.props, properties) if reader.secrets_read else ()),
        *secrecy.by_schema(resource_type.properties, target.props),
        *secrecy.by_template(reader.tree, stack, target.declared.file, target.props),
    )
    target.declared = replace(target.declared, marks=under(marks, "properties"))
    target.secrets = secrets_in(target.props, marks)
    if complaints and (marks or reader.secrets_read):  # A value that was refused is not among the properties.
        refused = secrecy.marks_of(reader, given, lambda each: each.part(stack, definition, "properties"))
        target.secrets += secrets_in(given, (*refused, *marks))
    complain("properties", complaints or [Complaint(*each) for each in resource_type.validate(target.props)])
    for path, name in resource_type.named_resources(target.props) if isinstance(resource_type, NamesResources) else ():
        if isinstance(name, str) and name not in bound.resources:
            complain("properties", [Complaint(path, f"{name} is not in the stack", suggest(name, bound.resources))])
    schema = resource_type.update_policy if isinstance(resource_type, NestedType) else {}
    if definition.update_policy is not None and (schema or not free_form):
        policy, complaints = normalise(schema, reader.resolve(stack, definition.update_policy))
        target.declared = replace(target.declared, update_policy=policy)
        complain("update_policy", complaints)
    if definition.metadata is not None:
        target.declared = with_metadata(reader, stack, definition, target.declared)
    if definition.deletion_policy == "Snapshot" and not isinstance(resource_type, SavedOnDelete):
        complain("deletion_policy", [Complaint((), '"Snapshot" deletion policy not supported')])
    if found:
        raise TemplateError(*found)


def with_metadata(reader: Reader, stack: Stack, definition: ResourceDef, declared: Declared) -> Declared:
    def evaluate(each: Reader) -> Any:
        found = plain(each.part(stack, definition, "metadata"))
        return without_controls(found) if isinstance(found, dict) else found

    before, metadata = reader.secrets_read, evaluate(reader)
    metadata = metadata if isinstance(metadata, dict) else {"": UNKNOWN} if metadata is UNKNOWN else {}
    marks = under(secrecy.marks_of(reader, metadata, evaluate) if reader.secrets_read > before else (), "metadata")
    others = (each for each in declared.marks if each.path[:1] != ("metadata",))
    return replace(declared, metadata=metadata, marks=(*others, *marks))


def _keep_marks(tree: Tree, stack: Stack, target: Target) -> None:
    current, declared = tree.current(stack, target.definition.name), target.declared
    kept = secrecy.kept(current, target.props, declared.metadata) if current else ()
    target.declared = replace(declared, marks=tuple(dict.fromkeys((*declared.marks, *kept))))


def _restore(stack: Stack, target: Target) -> None:
    operation, resource_type = stack.operation, target.resource_type
    if isinstance(operation.intent, FromExport) and operation.action is not Action.ADOPT:
        saved = (operation.intent.of(target.definition.name) or {}).get("resource_data")
        if saved and isinstance(resource_type, Snapshotting):
            props = resource_type.restored(Props(target.props), saved)
            target.restoring = {name: (target.props[name], props[name]) for name in differences(target.props, props)}

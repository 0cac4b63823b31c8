"""Work out what one resource should be: its type, and its properties resolved, checked and looked up."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from chalicelib.engine import actions, blueprints, facades
from chalicelib.engine.journal import ROOM, Round
from chalicelib.engine.model import Stack, Version
from chalicelib.engine.report import Question
from chalicelib.engine.scope import Reader, lookup_key
from chalicelib.resources import absent, registry
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.properties import Complaint, differences, look_up, normalise, plain, same
from chalicelib.resources.schema import Props
from chalicelib.template.blueprint import ResourceDef
from chalicelib.template.problems import Path, Problem, TemplateError, suggest
from chalicelib.template.unknown import UNKNOWN

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


@dataclass
class Target:
    definition: ResourceDef
    impl: str
    file: str
    requires: list[str]
    props: Props = field(default_factory=Props)
    declared: Props | None = None  # The template's own, where a restore has put others in props.
    names: dict[str, str] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    update_policy: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> ResourceType:
        return registry.get(self.impl)


def identify(run: Round, stack: Stack, definition: ResourceDef, needs: Iterable[Version]) -> Target:
    bound = blueprints.blueprint(run.tree, stack)
    mapped = bound.environment.resolve_type(definition.type, definition.name)
    requires = [version.id for version in needs]
    if mapped.is_template:
        if run.report:
            facades.check(run.tree, stack, definition, mapped.name)
        return Target(definition, registry.TEMPLATE_RESOURCE, mapped.name, requires)
    where = ("resources", definition.name, "type")
    if not registry.exists(mapped.name) and mapped.name not in absent.TYPES:
        hint = suggest(mapped.name, [*registry.names(), *bound.environment.types])
        raise TemplateError(
            bound.template.problem(where, f"The Resource Type ({mapped.name}) could not be found.", hint)
        )
    if run.report and mapped.name not in run.report.types:
        run.report.types[mapped.name] = bound.template.problem(where, "")
    if mapped.name in absent.TYPES:
        problem = bound.template.problem(where, absent.refusal(mapped.name))
        raise TemplateError(replace(problem, kind="ResourceTypeUnavailable", late=True))
    return Target(definition, registry.get(mapped.name).renamed or mapped.name, "", requires)


def resolve(run: Round, stack: Stack, target: Target, since: float) -> bool:
    """Fill the target in. False if the cloud must be asked something first."""
    reader = Reader(run.tree, run.now, run.report, since=None if run.report else since)
    try:
        if target.definition.external_id is None:
            _fill(run, reader, stack, target)
    except TemplateError:
        if not ask(run, reader):  # The fault may lie in a value that is stale or missing.
            raise
    return not ask(run, reader)


def ask(run: Round, reader: Reader) -> bool:
    """Set about getting what an evaluation lacked. Whether it lacked anything."""
    if run.report:
        return False
    run.errands.update(dict.fromkeys(reader.unanswered))
    for version_id, names in reader.stale.items():
        version = run.tree.versions[version_id]
        if version.step is None:
            run.make_room(ROOM)
            actions.begin_quietly(run, version, "read").reading = sorted(names)
    return bool(reader.unanswered or reader.stale)


def look_up_at(reader: Reader, stack: Stack, path: Path, kind: str, value: str) -> Any:
    """An id, or UNKNOWN until the answer has come."""
    template = blueprints.template(reader.tree, stack)
    if reader.report and value in reader.report.coming:
        return UNKNOWN
    try:
        found = reader.look_up(stack, kind, value)
    except TemplateError as error:
        raise TemplateError(template.problem(path, error.problems[0].message)) from None
    if reader.report and found is UNKNOWN:
        question = Question(stack.region, kind, value, template.problem(path, ""), stack.id)
        reader.report.questions.setdefault(lookup_key(stack.region, kind, value), question)
    return found


def _fill(run: Round, reader: Reader, stack: Stack, target: Target) -> None:
    definition, kind = target.definition, target.kind
    template = blueprints.template(run.tree, stack)
    here = ("resources", definition.name)

    def problems(section: str, complaints: Iterable[Complaint]) -> list[Problem]:
        return [
            replace(template.problem((*here, section, *each.path), each.message, each.hint), late=each.of_value)
            for each in complaints
        ]

    props, complaints = normalise(
        kind.properties, reader.resolve(stack, definition.properties), extras=kind.any_properties
    )
    found = problems("properties", complaints or [Complaint(path, text) for path, text in kind.validate(props)])
    present = blueprints.blueprint(run.tree, stack).resources
    for path, name in kind.named_resources(props):
        if isinstance(name, str) and name not in present:
            found += problems("properties", [Complaint(path, f"{name} is not in the stack", suggest(name, present))])
    if definition.update_policy is not None and (kind.update_policy or not kind.any_properties):
        target.update_policy, complaints = normalise(
            kind.update_policy, reader.resolve(stack, definition.update_policy)
        )
        found += problems("update_policy", complaints)
    if definition.metadata is not None:
        metadata = reader.resolve(stack, definition.metadata)
        target.metadata = (
            plain(metadata) if isinstance(metadata, dict) else {"": UNKNOWN} if metadata is UNKNOWN else {}
        )
    if definition.deletion_policy == "Snapshot" and not kind.snapshots_on_delete:
        found += problems("deletion_policy", [Complaint((), '"Snapshot" deletion policy not supported')])
    if found:
        raise TemplateError(*found)

    current = run.tree.current(stack, definition.name)
    # A name keeps the meaning that it had, or a new image of the same name would replace the server.
    known = current.names if current and current.made and not current.broken else {}

    def find(path: Path, sort: str, value: str) -> Any:
        if _UUID.fullmatch(value) or run.tree.with_id(value):
            return value
        key = f"{sort}|{value}"
        try:
            target.names[key] = known.get(key) or look_up_at(reader, stack, (*here, "properties", *path), sort, value)
        except TemplateError as error:
            found.extend(error.problems)
        return target.names.get(key)

    target.props = look_up(kind.properties, props, find)
    if found:
        raise TemplateError(*found)
    _restore(stack, target, current)


def _restore(stack: Stack, target: Target, current: Version | None) -> None:
    """Properties that a restore set stay until the template changes them, so an identical update keeps the data."""
    declared, props = target.props, Props(target.props)
    saved = stack.given.get("resources", {}).get(target.definition.name, {}).get("resource_data")
    if saved and stack.action != "ADOPT" and target.kind.implements("restored"):
        props = target.kind.restored(props, saved)
    elif current and current.declared is not None:
        for name in differences(current.declared, current.props):
            if same(declared[name], current.declared.get(name)):
                props[name] = current.props.get(name)
    else:
        return
    if differences(declared, props):
        target.declared, target.props = declared, Props({k: v for k, v in props.items() if v is not None})

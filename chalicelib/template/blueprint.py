"""A template bound to one stack's parameters: which resources there are, in what order, and their expressions."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from chalicelib.template import controls
from chalicelib.template.arguments import Arguments, pseudo_parameters
from chalicelib.template.controls import ByPath, Controls, Place
from chalicelib.template.environment import Environment
from chalicelib.template.evaluator import Evaluator, Facts, Truth
from chalicelib.template.expressions import CHOICES, Call, calls_in
from chalicelib.template.ordering import in_order
from chalicelib.template.patterns import one_allowance
from chalicelib.template.problems import Path, Problem, TemplateError, at_most, late, suggest
from chalicelib.template.scope import FacadePart, Scope, StackIdentity, UnknownScope
from chalicelib.template.sections import OutputSource, ResourceSource
from chalicelib.template.template import Template
from chalicelib.template.unknown import UNKNOWN, Unknown
from chalicelib.template.values import MASK, kind_of

__all__ = ["Blueprint", "OutputDef", "ResourceDef", "Scope", "StackIdentity", "UnknownScope", "bind"]

_POLICIES = ("Delete", "Retain", "Snapshot")
_ATTRIBUTES = ("get_attr", "get_attr/path", "get_attr/select", "Fn::GetAtt")
_VALUES = ("get_param", "get_file")
_NO_CONTROLS = Controls()
_LOOK_UPS = (*_VALUES, "get_resource", "Ref", "Ref/parameter")


@dataclass(frozen=True)
class ResourceDef:
    name: str
    type: str
    properties: Any = None
    metadata: Any = None
    update_policy: Any = None
    deletion_policy: str = "Delete"
    external_id: str | Unknown | None = None
    requires: tuple[str, ...] = ()
    uncertain: bool = False  # Its condition is not yet known.
    description: str = ""
    controls: Controls = _NO_CONTROLS
    # Those of them that are in its own metadata, and those that only a pattern gives, which need not suit its type.
    written: frozenset[str] = frozenset()
    matched: frozenset[str] = frozenset()


@dataclass(frozen=True)
class OutputDef:
    description: str | None
    value: Any  # An expression; None if the output's condition is false.
    requires: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Blueprint:
    template: Template
    environment: Environment = field(repr=False)
    parameters: dict[str, Any] = field(repr=False)  # The declared ones, converted.
    shown_parameters: dict[str, str]
    custom_constraints: list[tuple[str, str, Any]] = field(repr=False)
    resources: dict[str, ResourceDef]
    outputs: dict[str, OutputDef]
    warnings: list[Problem]  # Faults that stop no resource: in an output, a stub, or something that is off or unused.
    facts: Facts = field(repr=False)

    def resolve(self, expression: Any, scope: Scope) -> Any:
        return Evaluator(self.facts, scope).resolve(expression)

    def with_values(self, parameters: Mapping[str, Any]) -> Blueprint:
        """Its functions see these in place of the parameters' own. Its conditions stay as they were settled."""
        facts = replace(
            self.facts, parameters={**self.facts.parameters, **parameters}, conditions=dict(self.facts.conditions)
        )
        return replace(self, facts=facts)


def bind(
    template: Template,
    environment: Environment,
    files: Mapping[str, str],
    parameters: Mapping[str, Any],
    identity: StackIdentity,
    *,
    nested: bool = False,
    allow_missing: bool = False,
    owner_deletion_policy: str = "Delete",
    stubs: Collection[str] = (),
    secret: Collection[str] = (),
    place: Place = (),
) -> Blueprint:
    """`owner_deletion_policy` answers `resource_facade` in a deletion policy, which is settled here.

    `stubs` are the types that read none of their properties, which may therefore name absent parameters and files.
    `secret` are parameters that are given a secret, and so count as hidden whatever they declare.
    `place` is the stack's path from the root.
    """
    defaults = environment.parameter_defaults
    with one_allowance():
        arguments = Arguments(template, parameters, defaults, nested=nested, allow_missing=allow_missing, secret=secret)
    pseudo = {name: str(defaults.get(name) or value) for name, value in pseudo_parameters(template, identity).items()}
    hidden = {name for name, each in arguments.parameters.items() if each.hidden}
    facts = Facts(template, pseudo | arguments.values, files, hidden)
    binder = _Binder(facts, environment, _BindingScope(owner_deletion_policy), stubs, place)
    resources = binder.resources()
    outputs = {name: binder.output(name, source) for name, source in template.outputs.items()}
    binder.check_conditions()
    if problems := arguments.problems + binder.problems:
        raise TemplateError(*at_most(problems))
    return Blueprint(
        template,
        environment,
        arguments.values,
        pseudo | {name: arguments.parameters[name].show(value) for name, value in arguments.values.items()},
        arguments.custom_constraints,
        resources,
        outputs,
        list(dict.fromkeys(arguments.warnings + binder.warnings)),
        facts,
    )


class _BindingScope(UnknownScope):
    def __init__(self, deletion_policy: str) -> None:
        self._deletion_policy = deletion_policy

    def facade(self, part: FacadePart) -> Any:
        return self._deletion_policy if part == "deletion_policy" else UNKNOWN


class _Binder:
    def __init__(
        self, facts: Facts, environment: Environment, scope: Scope, stubs: Collection[str], place: Place
    ) -> None:
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self._facts = facts
        self._environment = environment
        self._template = facts.template
        self._evaluator = Evaluator(facts, scope)
        self._scope = scope
        self._stubs = stubs
        self._place = place
        self._by_path = ByPath(environment.parameter_defaults)

    def resources(self) -> dict[str, ResourceDef]:
        sources = self._template.resources
        truths = {name: self._holds(each.condition, ("resources", name, "condition")) for name, each in sources.items()}
        self._facts.resources = present = {name: holds for name, holds in truths.items() if holds is not False}
        self._facts.uncertain = UNKNOWN in present.values()
        for name in (name for name in sources if name not in present):
            self._warn_of_faults(sources[name].calls)
        found = {name: self._resource(name, sources[name], holds is UNKNOWN) for name, holds in present.items()}
        order, cycles = in_order({name: each.requires for name, each in found.items()})
        for cycle in cycles:
            if not any(found[name].uncertain for name in cycle):
                message = f"Circular Dependency Found: {' -> '.join(cycle)}."
                self._report(("resources", cycle[0]), message, "Each needs the next.", "CircularDependencyException")
        return {name: found[name] for name in order}

    def output(self, name: str, source: OutputSource) -> OutputDef:
        holds = self._holds(source.condition, ("outputs", name, "condition"))
        if holds is not True:
            return OutputDef(source.description, UNKNOWN if holds is UNKNOWN else None)
        return OutputDef(source.description, source.value, tuple(self._survey(source.calls, lenient=_LOOK_UPS)))

    def check_conditions(self) -> None:
        for name, condition in self._template.conditions.items():
            if name not in self._facts.conditions:
                try:
                    self._evaluator.holds(name, ("conditions", name))
                except TemplateError as error:
                    self.warnings += error.problems
                    self._survey(calls_in(condition), lenient=_LOOK_UPS)

    def _resource(self, name: str, source: ResourceSource, uncertain: bool) -> ResourceDef:
        path = ("resources", name)
        requires: dict[str, None] = {}
        for needed in source.depends_on:
            if needed in self._facts.resources:
                requires[needed] = None
            elif needed not in self._template.resources:
                message = f'The specified reference "{needed}" (in {name}) is incorrect.'
                hint = suggest(needed, self._template.resources) if len(self.problems) < 50 else None
                self._report((*path, "depends_on"), message, hint, "InvalidTemplateReference")
        properties, problems, warnings = source.properties, len(self.problems), len(self.warnings)
        requires |= self._survey(source.calls)
        if len(self.problems) > problems and self._is_stub(name, source):
            del self.problems[problems:]
            self._survey(source.calls, lenient=_VALUES)
            properties = None if len(self.warnings) > warnings else properties
        external_id = self._text(source.external_id, (*path, "external_id"))
        if external_id is not None and requires:
            message = f"Invalid dependency with external {source.type} resource: it cannot require other resources."
            self._report((*path, "external_id"), message, kind="InvalidExternalResourceDependency")
        policy = self._deletion_policy(source.deletion_policy, (*path, "deletion_policy"))
        place = (*self._place, name)
        written, named, matched = (
            self._controls(place, source),
            self._by_path.named(place),
            self._by_path.matched(place),
        )
        given = matched | written | named
        return ResourceDef(
            name,
            source.type,
            properties,
            source.metadata,
            source.update_policy,
            policy if external_id is None else "Retain",
            external_id,
            tuple(requires),
            uncertain,
            source.description,
            Controls(**given) if given else _NO_CONTROLS,
            frozenset(written),
            frozenset(matched.keys() - written.keys() - named.keys()),
        )

    def _controls(self, place: Place, source: ResourceSource) -> dict[str, Any]:
        """They are settled here, since a move must be known before any resource has its turn."""
        path, metadata = ("resources", place[-1], "metadata", controls.KEY), source.metadata
        written = None
        if isinstance(metadata, Call):
            with contextlib.suppress(TemplateError):  # It is reported when the resource is reached.
                whole = self._evaluator.resolve(metadata)
                written = whole.get(controls.KEY) if isinstance(whole, dict) else None
        elif isinstance(metadata, dict) and controls.KEY in metadata:
            if self._survey(calls_in(metadata[controls.KEY])):
                self._report(path, "A control cannot come from another resource.", "Write it out, or use get_param.")
            try:
                written = self._evaluator.resolve(metadata[controls.KEY])
            except TemplateError as error:
                self.problems += error.problems
        found, complaints = controls.read(written)
        for below, message, hint in complaints:
            self._report((*path, *below), message, hint)
        return found

    def _is_stub(self, name: str, source: ResourceSource) -> bool:
        try:
            return self._environment.resolve_type(source.type, name).name in self._stubs
        except TemplateError:
            return False

    def _deletion_policy(self, expression: Any, path: Path) -> str:
        reads = self._scope.secrets_read
        policy = self._text(expression, path)
        if policy is UNKNOWN and self._survey(calls_in(expression)):
            self._report(path, "A deletion policy cannot come from another resource.")
        if not isinstance(policy, str):
            return "Delete"
        if policy not in _POLICIES and not (
            self._template.format.since("2016-10-14") and policy in map(str.lower, _POLICIES)
        ):
            message = f'Invalid deletion policy "{MASK if self._scope.secrets_read > reads else policy[:200]}"'
            self._report(path, message, f"The policies are {', '.join(_POLICIES)}.")
        return policy.title()

    def _text(self, expression: Any, path: Path) -> str | Unknown | None:
        try:
            value = self._evaluator.resolve(expression)
        except TemplateError as error:
            self.problems += error.problems
            return None
        if isinstance(value, str | Unknown | None):
            return value
        self._report(path, f"The value must be a string, not {kind_of(value)}.")
        return None

    def _holds(self, condition: Any, path: Path) -> Truth:
        if condition is None:
            return True
        try:
            return self._evaluator.holds(condition, path)
        except TemplateError as error:
            self.problems += error.problems
            return UNKNOWN

    def _survey(self, calls: Iterable[Call], *, lenient: tuple[str, ...] = ()) -> dict[str, None]:
        """Checks the calls in the chosen branches, and gives the resources that they refer to.

        A wrong name in one of the `lenient` functions is a warning, where Heat would find it late or never.
        """
        requires: dict[str, None] = {}
        for call in calls:
            if call.fault:
                self._report(call.path, *call.fault)
            elif call.behaviour in CHOICES:
                holds = self._holds(call.args[0], call.path)
                if holds is not UNKNOWN:
                    requires |= self._survey(calls_in(call.args[1:2] if holds else call.args[2:]), lenient=lenient)
            else:
                requires |= self._survey(call.inner, lenient=lenient)
                if call.behaviour in _LOOK_UPS or call.behaviour in _ATTRIBUTES:
                    requires |= self._target(call, call.behaviour in lenient)
        return requires

    def _warn_of_faults(self, calls: Iterable[Call]) -> None:
        for call in calls:
            if call.fault:
                self.warnings.append(self._template.problem(call.path, *call.fault))
            self._warn_of_faults(call.inner)

    def _target(self, call: Call, lenient: bool) -> dict[str, None]:
        try:
            name = self._evaluator.target(call)
        except TemplateError as error:
            found = late(error.problems) if call.behaviour == "get_param" and not lenient else error.problems
            (self.warnings if lenient else self.problems).extend(found)
            return {}
        if name is UNKNOWN and call.behaviour in ("get_resource", *_ATTRIBUTES):
            naming = call.args if call.behaviour == "get_resource" else call.args[0]
            if self._survey(calls_in(naming), lenient=_LOOK_UPS) and not lenient:
                self._report(call.path, "A resource's name cannot come from another resource.")
        return {name: None} if isinstance(name, str) else {}

    def _report(self, path: Path, message: str, hint: str | None = None, kind: str = "StackValidationFailed") -> None:
        self.problems.append(self._template.problem(path, message, hint, kind))

"""Answer templates' functions from the tree. Outputs are never stored: they are worked out when asked for."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from chalicelib.cloud.lookups import ZONES
from chalicelib.engine import blueprints
from chalicelib.engine.model import FAILED, Stack, Version
from chalicelib.engine.report import Report
from chalicelib.engine.tree import Tree
from chalicelib.resources import registry
from chalicelib.resources.context import Context, Guest, Linked
from chalicelib.resources.contract import NestedType, no_such_attribute
from chalicelib.resources.properties import with_defaults
from chalicelib.signing import Grant, without_tokens
from chalicelib.template.blueprint import StackIdentity
from chalicelib.template.problems import Problem, TemplateError
from chalicelib.template.unknown import UNKNOWN
from chalicelib.template.values import MASK


def lookup_key(region: str, kind: str, value: str) -> str:
    return f"{region}|{kind}|{value}"


class Reader:
    """One evaluation. It notes what it would need from the cloud to be right, and meanwhile makes do."""

    def __init__(
        self,
        tree: Tree,
        now: float,
        report: Report | None = None,
        *,
        since: float | None = None,
        guest_secrets: bool = True,
    ) -> None:
        self.tree, self.now, self.report = tree, now, report
        self.since = since  # A live attribute that was read before this time is stale.
        self.guest_secrets = guest_secrets
        self.stale: dict[str, set[str]] = {}  # By version.
        self.unanswered: dict[str, tuple[str, str, str]] = {}  # Key -> region, kind, value.

    def resolve(self, stack: Stack, expression: Any) -> Any:
        return blueprints.blueprint(self.tree, stack).resolve(expression, _Scope(self, stack))

    def output(self, stack: Stack, name: str) -> Any:
        return self.resolve(stack, blueprints.blueprint(self.tree, stack).outputs[name].value)

    def look_up(self, stack: Stack, kind: str, value: str) -> Any:
        key = lookup_key(stack.region, kind, value)
        answer = self.tree.facts.answers.get(key)
        # "Not found" may predate the resource that made the object.
        if answer is None or answer.tries or (answer.error and answer.at < (self.since or 0)):
            self.unanswered[key] = (stack.region, kind, value)
            return UNKNOWN
        if answer.error:
            raise TemplateError(Problem(f"Error validating value '{value}': {answer.error}"))
        return answer.value

    def context(self, version: Version) -> Context:
        tree, kind = self.tree, registry.get(version.impl)
        ctx = Context(
            name=version.name,
            type=version.file or version.impl,
            stack=blueprints.identity(tree, tree.stacks[version.stack]),
            marker=version.marker,
            guest=Guest(version.endpoint, Grant(tree.wanted.root, version.id), version.key, tree.signer),
            props=with_defaults(kind.properties, version.props),
            now=self.now,
            id=version.physical_id,
            data=version.data,
            signals=version.signals,
            attributes=version.attributes,
            metadata=version.metadata,
            update_policy=version.update_policy,
            deletion_policy=version.deletion_policy,
            action=version.action,
            serial=version.serial,
            doubt=version.doubt,
            dry=bool(self.report),
            validating=bool(self.report and self.report.validating),
        )
        if version.old is not None:
            ctx.old, ctx.changed = with_defaults(kind.properties, version.old), frozenset(version.changed)
        if step := version.step:
            ctx.state, ctx.action, ctx.started, ctx.deadline = step.state, step.action, step.started, step.deadline
            ctx.given, ctx.reading = step.given, frozenset(step.reading)
        if child := tree.child(version):
            ctx.child = _Nested(self, child)
        ctx.links = {label: _linked(other) for label, other in links(tree, version).items()}
        return ctx

    def reference(self, version: Version) -> Any:
        kind = registry.get(version.impl)
        unmade = self.report and version.id in self.report.unmade
        if unmade and not isinstance(kind, NestedType):
            return UNKNOWN
        if version.physical_id is None or not kind.implements("reference"):
            return UNKNOWN if unmade else version.physical_id
        value = kind.reference(self.context(version))
        if unmade and version.physical_id in str(value):
            return UNKNOWN
        return value if self.guest_secrets else hide_guest_secrets(value)

    def attribute(self, version: Version, name: str, path: Sequence[Any] = ()) -> Any:
        kind = registry.get(version.impl)
        rule = kind.attributes.get(name)
        live = rule.live if rule else name == "show" and not kind.local
        if (
            self.since is not None
            and live
            and version.made
            and (version.read < self.since or name not in version.attributes)
        ):
            self.stale.setdefault(version.id, set()).add(name)
        if self.report and not (kind.predictable or isinstance(kind, NestedType)):
            altered = version.id in self.report.altered and not (rule and rule.fixed)
            if altered or version.id in self.report.unmade:
                self._check_name(version, name, path)
                return UNKNOWN
        value = kind.attribute(self.context(version), name, path)
        if self.guest_secrets:
            return value
        return MASK if rule and rule.guest_secret and value else hide_guest_secrets(value)

    def attributes(self, version: Version) -> dict[str, Any]:
        names = registry.get(version.impl).attribute_names(self.context(version))
        return {name: self.attribute(version, name) for name in names}

    def _check_name(self, version: Version, name: str, path: Sequence[Any]) -> None:
        kind = registry.get(version.impl)
        if name in kind.attributes or name == "show":
            return
        if not kind.implements("attribute"):
            raise no_such_attribute(version.name, name, kind.attributes)
        kind.attribute(self.context(version), name, path)


def hide_guest_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: hide_guest_secrets(held) for key, held in value.items()}
    if isinstance(value, list):
        return [hide_guest_secrets(held) for held in value]
    return without_tokens(value, MASK) if isinstance(value, str) else value


def context(tree: Tree, version: Version, now: float) -> Context:
    return Reader(tree, now).context(version)


def reference(tree: Tree, version: Version) -> Any:
    return Reader(tree, version.settled).reference(version)


def referred_to(tree: Tree, near: Version, wanted: object) -> Version | None:
    """The resource with this id, or else one in the same stack with this reference or name."""
    if not isinstance(wanted, str):
        return None
    if found := tree.with_id(wanted):
        return found
    # What it was built on comes first: it is the likeliest, and the rest may be many.
    for version in (*filter(None, map(tree.versions.get, near.requires)), *tree.resources(tree.stacks[near.stack])):
        kind = registry.get(version.impl)
        if version is not near and not kind.implements("links") and reference(tree, version) == wanted:
            return version
    return None


def links(tree: Tree, version: Version) -> dict[str, Version]:
    kind = registry.get(version.impl)
    if not kind.implements("links"):
        return {}
    wanted = kind.links(with_defaults(kind.properties, version.props))
    return {label: found for label, each in wanted.items() if (found := referred_to(tree, version, each))}


def _linked(other: Version) -> Linked:
    return Linked(
        other.name, other.impl, other.id, other.physical_id, other.props, other.data, other.signals, other.attributes
    )


class _Scope:
    def __init__(self, reader: Reader, stack: Stack) -> None:
        self._reader, self._stack = reader, stack
        self._absent = UNKNOWN if reader.report else None

    def reference(self, resource: str) -> Any:
        version = self._version(resource)
        return self._reader.reference(version) if version else self._absent

    def attribute(self, resource: str, name: str, path: list[Any]) -> Any:
        version = self._version(resource)
        return self._reader.attribute(version, name, path) if version else self._absent

    def attributes(self, resource: str) -> Any:
        version = self._version(resource)
        return self._reader.attributes(version) if version else self._absent

    def facade(self, part: str) -> Any:
        owner = self._reader.tree.versions.get(self._stack.owner)
        return getattr(owner, part) if owner else None

    def zones(self) -> Any:
        return self._reader.look_up(self._stack, ZONES, "")

    def _version(self, name: str) -> Version | None:
        version = self._reader.tree.current(self._stack, name)
        if self._reader.report and (self._stack.id, name) in self._reader.report.faulty:
            return None
        return version if version and version.action != "INIT" else None


class _Member:
    def __init__(self, reader: Reader, version: Version) -> None:
        self._reader, self._version = reader, version
        self.failed = version.status == FAILED
        self.created = version.created

    @property
    def reference(self) -> Any:
        return self._reader.reference(self._version)

    def attribute(self, name: str, path: Sequence[Any] = ()) -> Any:
        return self._reader.attribute(self._version, name, path)

    def attributes(self) -> Any:
        return self._reader.attributes(self._version)


class _Nested:
    def __init__(self, reader: Reader, stack: Stack) -> None:
        self._reader, self._tree, self._stack = reader, reader.tree, stack

    @property
    def identity(self) -> StackIdentity:
        return blueprints.identity(self._tree, self._stack)

    @property
    def template(self) -> Mapping[str, Any]:
        return blueprints.template(self._tree, self._stack).data

    @functools.cached_property
    def members(self) -> Mapping[str, _Member]:
        names = blueprints.blueprint(self._tree, self._stack).resources
        found = ((name, self._tree.current(self._stack, name)) for name in names)
        return {name: _Member(self._reader, version) for name, version in found if version}

    @property
    def output_names(self) -> Sequence[str]:
        return blueprints.template(self._tree, self._stack).output_names

    def output(self, name: str) -> Any:
        try:
            return self._reader.output(self._stack, name)
        except TemplateError as error:
            first = error.problems[0]
            message = f"Error in {self._stack.owner_name} output {name}: {first.message}"
            raise TemplateError(Problem(message, hint=first.hint, late=True)) from None

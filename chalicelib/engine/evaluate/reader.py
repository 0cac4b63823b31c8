"""Answer templates' functions from the tree.

Outputs are never stored. They are worked out from stored attributes whenever they are asked for, so scaling and signals
leave none stale. An evaluation cannot call the cloud, so a `Reader` makes do with what is stored and notes what it
would have needed. Its caller fetches that, and evaluates again.
"""

from __future__ import annotations

import copy
import functools
import math
import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from chalicelib.cloud.lookups import ZONES
from chalicelib.engine.evaluate import blueprints, contexts, echoes
from chalicelib.engine.evaluate.contents import HARMLESS, Contents
from chalicelib.engine.state.lookups import Answered, Lookup, Refused
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.resources.context import Context, Host, Mode
from chalicelib.resources.marks import Mark, Sight, below, cover, cover_each
from chalicelib.resources.nesting import NestedType, ReadsOutputs
from chalicelib.resources.properties import same, with_defaults
from chalicelib.resources.protocols import Composed, Expecting, HasGuest, Linking, Local, Predictable, Referenced
from chalicelib.resources.schema import Props
from chalicelib.signing import Grant
from chalicelib.template.blueprint import ResourceDef, StackIdentity
from chalicelib.template.paths import select
from chalicelib.template.problems import Path, Problem, TemplateError
from chalicelib.template.unknown import UNKNOWN
from chalicelib.template.values import MAX_SIZE, size_of

_GENERATED = (Mark((), hidden=False),)
_MAX_KEPT = 4 * MAX_SIZE


@dataclass
class _Outputs:
    """The outputs that one expression has read. Without these, work would multiply at each level of nesting."""

    # By stack and name: the value or the error, and whether a secret went into it.
    known: dict[tuple[str, str], tuple[Any, bool]] = field(default_factory=dict)
    size: int = 0


class Reader:
    """One evaluation."""

    mode = Mode.REAL
    absent: Any = None  # The value of anything about a resource that does not exist.

    def __init__(self, tree: Tree, now: float, *, since: float | None = None) -> None:
        self.tree, self.now = tree, now
        self.since = since  # A live attribute that was read before this time is stale.
        self.sight = Sight.ALL  # What is not for this sight is UNKNOWN.
        self.secrets_read = 0
        self.asks_in_secret = False  # The name that is being looked up is a secret.
        self.stale: dict[str, set[str]] = {}  # Attributes' names, by version.
        self.unanswered: dict[str, Lookup] = {}  # By key.
        self._outputs: _Outputs | None = None  # Only during `resolve`, since the tree may change between two.

    def limited_to(self, sight: Sight) -> Reader:
        """A reader like this one, which has no business asking the cloud for more."""
        other = copy.copy(self)
        other.sight, other.stale, other.unanswered, other._outputs = sight, {}, {}, None
        return other

    def resolve(self, stack: Stack, expression: Any) -> Any:
        bound = blueprints.blueprint(self.tree, stack)
        if self.sight is not Sight.ALL and bound.facts.hidden:
            marks = blueprints.parameter_marks(self.tree, stack)
            bound = bound.with_values(cover_each(bound.parameters, marks, self.sight, UNKNOWN))
        outer = self._outputs
        self._outputs = outer or _Outputs()
        try:
            return bound.resolve(expression, _Scope(self, stack))
        finally:
            self._outputs = outer

    def part(self, stack: Stack, definition: ResourceDef, section: str) -> Any:
        """A resource's properties or metadata. A group's members have their secrets as plain data."""
        value = self.resolve(stack, getattr(definition, section))
        marks = below(stack.spec.marks, "member", section) if stack.spec else ()
        if marks and isinstance(value, dict):
            self.secrets_read += 1
            return cover_each(value, marks, self.sight, UNKNOWN)
        return value

    def output(self, stack: Stack, name: str) -> Any:
        if (kept := self._outputs) is None:
            return self._output(stack, name)
        if found := kept.known.get((stack.id, name)):
            value, secret = found
            self.secrets_read += secret
        else:
            before = self.secrets_read
            try:
                value = self._output(stack, name)
            except TemplateError as error:
                value = error
            if kept.size + (size := size_of(value)) <= _MAX_KEPT:
                kept.size += size
                kept.known[stack.id, name] = value, self.secrets_read > before
        if isinstance(value, TemplateError):
            raise value.with_traceback(None)
        return value

    def _output(self, stack: Stack, name: str) -> Any:
        value = self.resolve(stack, blueprints.blueprint(self.tree, stack).outputs[name].value)
        return self.shown(value, [each for each in (stack.spec.marks if stack.spec else ()) if not each.path])

    def shown(self, value: Any, marks: Sequence[Mark]) -> Any:
        self.secrets_read += bool(marks)
        return cover(value, marks, self.sight, UNKNOWN)

    def resource(self, stack: Stack, name: str) -> Version | None:
        version = self.tree.current(stack, name)
        return version if version and version.begun else None

    def look_up(self, stack: Stack, category: str, name: str, path: Path = ()) -> Any:
        """An id, or UNKNOWN until the answer has come. `path` is where the template gives the name."""
        lookup = Lookup(stack.region, category, name)
        reply = self.tree.lookups.replies.get(lookup.key)
        if isinstance(reply, Answered):
            return reply.value
        # A refusal may predate the resource that made the object.
        if isinstance(reply, Refused) and reply.at >= (self.since or 0):
            message = refusal(name, reply, secret=self.asks_in_secret)
            raise TemplateError(
                blueprints.template(self.tree, stack).problem(path, message) if path else Problem(message)
            )
        self.lacks(stack, lookup, path)
        return UNKNOWN

    def check_id(self, stack: Stack, category: str, physical_id: str, path: Path) -> None:
        """An operation takes an id as it is given, since the call that uses it will tell. A preview looks it up."""

    def lacks(self, stack: Stack, lookup: Lookup, path: Path) -> None:
        self.unanswered[lookup.key] = lookup

    def context(self, version: Version) -> Context:
        tree, deployment = self.tree, self.tree.deployment
        host = Host(Grant(tree.desired.root, version.id), deployment.signer, deployment.limits, self.mode)
        if child := tree.child(version):
            host.child = _Nested(self, child)
        ctx = contexts.of(version, blueprints.identity(tree, tree.stacks[version.stack]), host, self.now)
        ctx.links = {label: contexts.linked(other) for label, other in links(tree, version).items()}
        return ctx

    def writable(self, version: Version) -> Context:
        """A context that a type may change without changing the version."""
        ctx = self.context(version)
        # Many times faster than copy.deepcopy, which a handle with a thousand signals would feel.
        ctx.state, ctx.data, ctx.signals = pickle.loads(pickle.dumps((ctx.state, ctx.data, ctx.signals)))
        return ctx

    def identity(self, version: Version) -> Any:
        return version.physical.id

    def reference(self, version: Version) -> Any:
        resource_type = version.resource_type
        if version.physical.id is None or not isinstance(resource_type, Referenced):
            return self._without_echoes(version, version.physical.id)  # A key pair's id is its name.
        return self.shown(
            resource_type.reference(self.context(version)), _GENERATED * resource_type.sensitive_reference
        )

    def attribute(self, version: Version, name: str, path: Sequence[Any] = ()) -> Any:
        resource_type, physical = version.resource_type, version.physical
        rule = resource_type.attributes.get(name)
        unread = self.since is not None and physical.read_at.get(name, -math.inf) < self.since
        if unread and physical.exists and is_live(version, name):
            self.stale.setdefault(version.id, set()).add(name)
        ctx, marks = self.context(version), below(version.declared.marks, "properties")
        if isinstance(resource_type, Predictable) and marks:
            self.secrets_read += 1
            ctx.props = Props(cover_each(ctx.props, marks, self.sight, UNKNOWN))
        value = resource_type.attribute(ctx, name, path)
        if isinstance(resource_type, NestedType | Predictable):
            return value
        if isinstance(resource_type, ReadsOutputs) and name == resource_type.attribute_name:
            return select(self.shown(resource_type.attribute(ctx, name, ()), resource_type.secrets(ctx)), path)
        whole = _GENERATED if (rule.sensitive if rule else resource_type.sensitive_show) else ()
        if isinstance(resource_type, Composed):
            return self.shown(value, [*whole, *(Mark((), each.hidden) for each in marks)])
        # A piece of a text no longer looks like the secret in it.
        if path and self.sight is not Sight.ALL and (marks or version.unfinished):
            value = select(self._without_echoes(version, resource_type.attribute(ctx, name, ())), path)
        return self.shown(self._without_echoes(version, value), whole)

    def _without_echoes(self, version: Version, value: Any) -> Any:
        if not (version.declared.marks or (version.unfinished and version.unfinished.marks)):
            return value
        self.secrets_read += 1
        return echoes.conceal(value, echoes.given_to(version, self.sight), UNKNOWN)

    def attributes(self, version: Version) -> dict[str, Any]:
        names = version.resource_type.attribute_names(self.context(version))
        return {name: self.attribute(version, name) for name in names}


def refusal(name: str, reply: Refused, *, secret: bool) -> str:
    return echoes.reason(f"Error validating value '{name}': {reply.message}", [name] if secret else ())


def is_live(version: Version, attribute: str) -> bool:
    """Whether it can change with no step of the resource's own."""
    rule = version.resource_type.attributes.get(attribute)
    return rule.live if rule else attribute == "show" and not isinstance(version.resource_type, Local)


def is_local(tree: Tree, version: Version) -> bool:
    """Whether the version's steps run in the planner."""
    resource_type = version.resource_type
    if not isinstance(resource_type, Local):
        return False
    always = type(resource_type).runs_locally is Local.runs_locally  # It saves making a context.
    return always or resource_type.runs_locally(Reader(tree, version.latest.settled).context(version))


def reference(tree: Tree, version: Version) -> Any:
    return Reader(tree, version.latest.settled).reference(version)


def referred_to(tree: Tree, near: Version, label: object) -> Version | None:
    """The resource with this id, or else one in the same stack as `near` with this reference."""
    if not isinstance(label, str):
        return None
    if found := tree.with_id(label):
        return found
    # What it was built on comes first: it is the likeliest, and the rest may be many.
    for version in (*filter(None, map(tree.versions.get, near.requires)), *tree.resources(tree.stacks[near.stack])):
        if version is not near and not isinstance(version.resource_type, Linking) and reference(tree, version) == label:
            return version
    return None


def links(tree: Tree, version: Version) -> dict[str, Version]:
    resource_type = version.resource_type
    if not isinstance(resource_type, Linking):
        return {}
    named = resource_type.links(with_defaults(resource_type.properties, version.props))
    linked = {label: found for label, each in named.items() if (found := _linked(tree, version, each))}
    if isinstance(resource_type, Expecting) and version.step and resource_type.is_overdue(version.step.state):
        linked |= {f"server {each.id}": each for each in _servers_built_on(tree, linked.values())}
    return linked


def _linked(tree: Tree, near: Version, label: object) -> Version | None:
    if not isinstance(label, tuple):
        return referred_to(tree, near, label)
    stack = tree.stacks.get(label[0])
    return tree.current(stack, label[1]) if stack else None


def _servers_built_on(tree: Tree, firsts: Iterable[Version]) -> list[Version]:
    users: dict[str, list[Version]] = {}
    for version in tree.versions.values():
        for required in version.requires:
            users.setdefault(required, []).append(version)
    found: dict[str, Version] = {}
    waiting = list(firsts)
    while waiting:
        for user in users.pop(waiting.pop().id, ()):
            found |= {each.id: each for each in tree.within(user)}
            waiting += [] if isinstance(user.resource_type, Expecting) else [user]
    return [
        each
        for each in found.values()
        if each.current and each.physical.id and isinstance(each.resource_type, HasGuest)
    ]


class _Scope:
    def __init__(self, reader: Reader, stack: Stack) -> None:
        self._reader, self._stack = reader, stack

    @property
    def secrets_read(self) -> int:
        return self._reader.secrets_read

    @secrets_read.setter
    def secrets_read(self, count: int) -> None:
        self._reader.secrets_read = count

    def reference(self, resource: str) -> Any:
        version = self._reader.resource(self._stack, resource)
        return self._reader.reference(version) if version else self._reader.absent

    def attribute(self, resource: str, name: str, path: list[Any]) -> Any:
        version = self._reader.resource(self._stack, resource)
        return self._reader.attribute(version, name, path) if version else self._reader.absent

    def attributes(self, resource: str) -> Any:
        version = self._reader.resource(self._stack, resource)
        return self._reader.attributes(version) if version else self._reader.absent

    def facade(self, part: str) -> Any:
        owner = self._reader.tree.owner(self._stack)
        return owner and self._reader.shown(getattr(owner.declared, part), below(owner.declared.marks, part))

    def zones(self) -> Any:
        return self._reader.look_up(self._stack, ZONES, "")


class _Member:
    def __init__(self, reader: Reader, version: Version) -> None:
        self._reader, self._version = reader, version
        self.failed = version.latest.status is Status.FAILED
        self.created = version.origin.created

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
        self._by_source: dict[str | None, Contents] = {}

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

    def differs(self, name: str, definition: Mapping[str, Any]) -> bool:
        tree, stack = self._tree, self._stack
        member, was = tree.current(stack, name), self.template["resources"][name]
        inner = member and tree.child(member)
        # A member that is a stack keeps its source until its batch comes.
        old, new = (inner or stack).source, tree.stacks[stack.parent or ""].source
        if old == new and same(was, definition):
            return False
        return not same(self._contents(old).of(was, name), self._contents(new).of(definition, name))

    def _contents(self, source: str | None) -> Contents:
        if source not in self._by_source:
            self._by_source[source] = Contents(self._tree, self._stack, source, HARMLESS)
        return self._by_source[source]

    @property
    def output_names(self) -> Sequence[str]:
        return blueprints.template(self._tree, self._stack).output_names

    def output(self, name: str) -> Any:
        try:
            return self._reader.output(self._stack, name)
        except TemplateError as error:
            first = error.problems[0]
            message = f"Error in {self._tree.path(self._stack)[-1]} output {name}: {first.message}"
            raise TemplateError(Problem(message, hint=first.hint, late=True)) from None

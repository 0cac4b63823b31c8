"""A version as its type sees it.

Types never see records, only a `Context`. This is the one place that builds one, and it needs nothing but the version,
so that a guest's request can be answered without loading the tree.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from chalicelib.engine.state.versions import Version
from chalicelib.resources.context import Context, Host, Linked, StepInfo
from chalicelib.resources.properties import same, with_defaults
from chalicelib.resources.schema import Props
from chalicelib.template.scope import StackIdentity


def of(version: Version, stack: StackIdentity, host: Host, now: float) -> Context:
    """It shares the version's own maps, so it is for questions. A call that may change it needs `Reader.writable`."""
    physical, step, schema = version.physical, version.step, version.resource_type.properties
    name, stack = identity(version, stack)
    ctx = Context(
        name,
        stack,
        version.marker,
        version.origin.address,
        in_effect(with_defaults(schema, version.props), {**physical.restored, **(step.restoring if step else {})}),
        now,
        version.declared,
        _step_info(version),
        physical.id,
        _shared(step.state if step else {}),
        _shared(physical.data),
        signals=_shared(version.signals),
        attributes=physical.attributes,
        lent=host,
    )
    if version.unfinished:
        ctx.old = with_defaults(schema, version.unfinished.old)
        lent = physical.loan.parts if physical.loan else ()
        ctx.changed = version.unfinished.changed.union(step.restoring if step else (), lent)
    return ctx


def identity(version: Version, stack: StackIdentity) -> tuple[str, StackIdentity]:
    """The name and the stack by which its type and its guests know it, wherever it has moved since."""
    if born := version.origin.address.birthplace:
        return born.name, StackIdentity(born.stack_name, born.stack_id, stack.project, stack.region)
    return version.name, stack


def in_effect(props: Props, restored: Mapping[str, tuple[Any, Any]]) -> Props:
    """The template's properties, but for those that a restore has overridden and the template has not changed since.

    A server that was restored runs the snapshot's image. Were that a difference, the next update would erase it.
    """
    if not restored:
        return props
    standing = {name: value for name, (written, value) in restored.items() if same(props[name], written)}
    return Props({name: value for name, value in (props | standing).items() if value is not None})


def linked(version: Version) -> Linked:
    physical = version.physical
    return Linked(
        version.name,
        version.builtin,
        version.id,
        physical.id,
        version.props,
        physical.data,
        version.signals,
        physical.attributes,
        version.declared.marks,
    )


def _step_info(version: Version) -> StepInfo:
    step, serial, unknown = version.step, version.latest.serial, version.physical.unknown_until is not None
    if step is None:
        return StepInfo(version.latest.action, serial, outcome_unknown=unknown)
    return StepInfo(
        step.action,
        serial,
        step.started,
        step.deadline,
        unknown,
        step.given,
        step.reading,
        bool(step.restoring),
        step.warranted,
        step.claims,
        step.shared,
    )


def _shared(held: Any) -> dict[str, Any]:
    shared: dict[str, Any] = held
    return shared

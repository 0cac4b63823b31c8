"""Which other stacks read this one's outputs, and would see a change."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from chalicelib.api.heat import lookup
from chalicelib.engine.evaluate.reader import Reader
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.resources.nesting import ReadsOutputs
from chalicelib.resources.properties import same
from chalicelib.store import roots, trees
from chalicelib.store.records import ProjectRecords
from chalicelib.template.expressions import Call
from chalicelib.template.problems import TemplateError

_GET_ATTR = ("get_attr", "Fn::GetAtt")


def affected(old: Tree, outputs: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    """`outputs` are those that a request would leave. None stands for a delete, which every reader feels."""
    desired = old.desired
    rows = ProjectRecords(desired.project).list(ReadsOutputs.rows, f"{desired.root}#")
    changed = set(_changed(old, outputs or {})) if rows else set()
    found = []
    for root in dict.fromkeys(row["root"] for row in rows) if changed or outputs is None else ():
        if (other := roots.desired(root)) is None:
            continue
        tree = trees.load(other)
        reading = [each for row in rows if (each := tree.versions.get(row["version"])) and each.current]
        keys = {key for version in reading for key in _keys_read(tree, version)}
        felt = sorted(changed if None in keys else changed.intersection(keys))
        if felt or (reading and outputs is None):
            found.append({"stack_name": other.name, "stack_id": root, "outputs": felt})
    return sorted(found, key=lambda each: str(each["stack_name"]))


def _changed(old: Tree, outputs: Mapping[str, Any]) -> Iterator[str]:
    bound, reader = lookup.blueprint_of(old, old.root), Reader(old, old.desired.revision.at)
    for name in bound.outputs if bound else ():
        with contextlib.suppress(TemplateError):  # One that has no value now cannot lose it.
            if not same(reader.output(old.root, name), outputs.get(name)):
                yield name


def _keys_read(tree: Tree, version: Version) -> Iterator[str | None]:
    """None stands for all of them, where the template takes the whole map or works the key out."""
    if (bound := lookup.blueprint_of(tree, tree.stacks[version.stack])) is None:
        return
    written = [each.calls for each in bound.template.resources.values()]
    written += (each.calls for each in bound.template.outputs.values())
    for call in _all_calls(call for calls in written for call in calls):
        if call.name in _GET_ATTR and isinstance(call.args, list) and call.args[:1] == [version.name]:
            attribute, key, *_ = (*call.args[1:], None, None)
            if attribute == ReadsOutputs.attribute_name or not isinstance(attribute, str):
                yield key if isinstance(key, str) else None


def _all_calls(calls: Iterable[Call]) -> Iterator[Call]:
    for call in calls:
        yield call
        yield from _all_calls(call.inner)

"""Where a plan deletes something and creates its like, the resource has probably only been renamed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from chalicelib.engine.preview.report import Entry
from chalicelib.engine.state.decisions import Change
from chalicelib.resources.nesting import NestedType
from chalicelib.resources.properties import differences
from chalicelib.template.unknown import has_unknown

_MAX_PAIRS = 2500  # Of one type. More are no rename that a person has made.


def suggest_moves(entries: Iterable[Entry]) -> None:
    """Sets `suggestion`. What is inside a stack that has one needs none of its own."""
    alike: dict[tuple[str, object], tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for each in entries:
        version = each.version
        made = version.current and not (version.physical.external or each.imported or each.moved_from)
        if made and each.change in (Change.ADDED, Change.DELETED):
            alike[version.builtin, version.declared.file][each.change is Change.DELETED].append(each)
    pairs = [
        (distance, new, old)
        for added, deleted in alike.values()
        if len(added) * len(deleted) <= _MAX_PAIRS
        for new in added
        for old in deleted
        if (distance := _distance(new, old)) is not None
    ]
    used: set[tuple[Change, tuple[str, ...]]] = set()
    for _, new, old in sorted(pairs, key=lambda pair: (not _nests(pair[1]), len(pair[1].path), pair[0])):
        if not any((each.change, each.path[:end]) in used for each in (new, old) for end in range(len(each.path) + 1)):
            new.suggestion = old.path
            used |= {(new.change, new.path), (old.change, old.path)}


def _nests(entry: Entry) -> bool:
    return isinstance(entry.version.resource_type, NestedType)


def _distance(new: Entry, old: Entry) -> tuple[int, bool] | None:
    """None if the old object would have to be replaced even so, or if both are members of one group."""
    if new.path == old.path or (new.stack is old.stack and new.stack.spec and new.stack.spec.generated):
        return None
    schema, props = new.version.resource_type.properties, new.version.props
    changed = [name for name in differences(old.version.props, props) if not has_unknown(props.get(name))]
    if any(name in schema and not schema[name].update for name in changed):
        return None
    return len(changed), new.path[-1] != old.path[-1]

"""What a template asks of Latent alone for one resource: its *controls*.

They are written under `metadata.latent`, where Heat stores anything, so the template stays valid there. An environment
can give them too, by path. This is the one place that reads either. Everything else sees a `Controls`, and metadata
without that key.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from msgspec import field

from chalicelib.stored import Value
from chalicelib.template.problems import Path, suggest
from chalicelib.template.unknown import UNKNOWN
from chalicelib.template.values import kind_of

KEY = "latent"  # In a resource's metadata.
BY_PATH = "latent_controls"  # In an environment's parameter_defaults.
MAX_PATHS = 2000

Place = tuple[str, ...]  # Resources' names from the root down.
Complaint = tuple[Path, str, str | None]  # A path below the controls, a message and a hint.


class Controls(Value, frozen=True):
    # The resource whose object this one is to have, as a path from the stack that holds this one.
    moved_from: str = field(name="moved_from", default="")
    # The id of an object to take over, in place of making one.
    import_id: str = field(name="import_id", default="")
    # No request may delete, replace or erase it, nor anything inside it.
    protect: bool = field(name="protect", default=False)
    # The properties whose change is neither an update nor drift.
    ignore_changes: tuple[str, ...] = field(name="ignore_changes", default=())
    # A server is given Latent's own agent.
    agent: bool = field(name="agent", default=False)


def _text(value: Any) -> str:
    # YAML reads the name of a group's member as a number.
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError(f"It must be text, not {kind_of(value)}.")
    if len(text := str(value).strip()) > 2000:
        raise ValueError("It may have at most 2000 characters.")
    return text


def _path(value: Any) -> str:
    if (text := _text(value)).startswith("/"):
        raise ValueError('A path does not begin with "/". Write one such as old_name, child/disk or ../disk.')
    return posixpath.normpath(text) if text else ""


def _flag(value: Any) -> bool:
    if not isinstance(value, bool | str) or str(value).lower() not in ("true", "false"):
        raise ValueError("It must be true or false.")
    return str(value).lower() == "true"


def _names(value: Any) -> tuple[str, ...]:
    listed = value.split(",") if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(each, str) or each is UNKNOWN for each in listed):
        raise ValueError("It must be a list of properties' names.")
    return tuple(dict.fromkeys(each.strip() for each in listed if isinstance(each, str) and each.strip()))


_READERS: dict[str, Callable[[Any], Any]] = {
    "moved_from": _path,
    "import_id": _text,
    "protect": _flag,
    "ignore_changes": _names,
    "agent": _flag,
}
_OF_ONE = ("moved_from", "import_id")  # Each names one object, which only one resource can have.


def read(written: Any) -> tuple[dict[str, Any], list[Complaint]]:
    """Fields of `Controls`. A value that is null, or is not yet known, is as if it were not given."""
    if written is None or written is UNKNOWN:
        return {}, []
    if not isinstance(written, dict):
        return {}, [((), f"The controls must be a map, not {kind_of(written)}.", None)]
    found, complaints = {}, list[Complaint]()
    for name, value in written.items():
        if name not in _READERS:
            hint = suggest(name, _READERS) or f"The controls are {', '.join(_READERS)}."
            complaints.append(((name,), f'Latent has no control "{str(name)[:100]}".', hint))
        elif value is not None and value is not UNKNOWN:
            try:
                found[name] = _READERS[name](value)
            except ValueError as error:
                complaints.append(((name,), str(error), None))
    return found, complaints


def without_controls(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {key: held for key, held in metadata.items() if key != KEY}


def without_bookkeeping(definition: Mapping[str, Any]) -> dict[str, Any]:
    """A resource's definition, less the controls that change no object. That is all of them but `agent`."""
    metadata = definition.get("metadata")
    if not isinstance(metadata, dict):
        return dict(definition)
    agent = metadata[KEY].get("agent") if isinstance(metadata.get(KEY), dict) else None
    kept = without_controls(metadata) | ({KEY: {"agent": agent}} if agent else {})
    return {key: held for key, held in definition.items() if key != "metadata"} | ({"metadata": kept} if kept else {})


def source_of(place: Place, moved_from: str) -> Place | None:
    """The path from the root that the resource at `place` names. None if that is no resource's."""
    parts = tuple(posixpath.normpath(posixpath.join(*place[:-1], moved_from)).split("/"))
    return None if parts[0] in (".", "..") else parts


def spelling_of(source: Place, place: Place) -> str:
    """The `moved_from` with which the resource at `place` names `source`."""
    stack, shared = place[:-1], 0
    while shared < min(len(stack), len(source) - 1) and stack[shared] == source[shared]:
        shared += 1
    return "/".join([*[".."] * (len(stack) - shared), *source[shared:]])


def is_pattern(path: str) -> bool:
    return not set(path).isdisjoint("*?[")


def check_by_path(section: Any) -> Iterator[Complaint]:
    """What is wrong with an environment's controls."""
    if not isinstance(section, dict | None):
        yield (), f"It must be a map from resources' paths to their controls, not {kind_of(section)}.", None
    elif section and len(section) > MAX_PATHS:
        yield (), f"The entries exceed the limit of {MAX_PATHS}.", None
    for path, written in section.items() if isinstance(section, dict) else ():
        found, complaints = read(written)
        yield from (((path, *below), message, hint) for below, message, hint in complaints)
        if "" in str(path).split("/"):
            yield (path,), "Write a path from the root stack, such as disk or group/2/disk.", None
        for name in (name for name in _OF_ONE if found.get(name) and is_pattern(str(path))):
            yield (path, name), f"{name} is for one resource, and this path is a pattern.", None
        if found.get("moved_from") and source_of(("",), found["moved_from"]) is None:
            yield (path, "moved_from"), "Here a path starts at the root stack, and cannot leave it.", None


class ByPath:
    """An environment's controls. Its paths, those of `moved_from` too, start at the root. `*` matches slashes too."""

    def __init__(self, parameter_defaults: Mapping[str, Any]) -> None:
        section = parameter_defaults.get(BY_PATH)
        entries = {str(path): read(held)[0] for path, held in section.items()} if isinstance(section, dict) else {}
        self._patterns = {path: found for path, found in entries.items() if is_pattern(path)}
        self.exact = {path: found for path, found in entries.items() if path not in self._patterns}

    def matched(self, place: Place) -> dict[str, Any]:
        """Those that patterns give. A later pattern wins."""
        path = "/".join(place)
        matching = (found for pattern, found in self._patterns.items() if fnmatchcase(path, pattern))
        return {name: value for found in matching for name, value in found.items() if name not in _OF_ONE}

    def named(self, place: Place) -> dict[str, Any]:
        found = dict(self.exact.get("/".join(place), {}))
        if found.get("moved_from"):
            found["moved_from"] = spelling_of(tuple(found["moved_from"].split("/")), place)
        return found

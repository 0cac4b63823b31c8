"""Dataclasses to and from JSON values. Defaults are left out, so a field added later reads as its default."""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def encode(value: Any) -> dict[str, Any]:
    """One level of a dataclass: pass this as `default` to `json.dumps`."""
    defaults = _defaults(type(value))  # type: ignore[arg-type]
    return {name: held for name, held in vars(value).items() if name not in defaults or held != defaults[name]}


def decode(kind: type[T], data: dict[str, Any]) -> T:
    readers = _readers(kind)  # type: ignore[arg-type]
    return kind(**{name: readers[name](held) if held and readers[name] else held for name, held in data.items()})


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    found = {}
    for field in dataclasses.fields(kind):
        if field.default is not dataclasses.MISSING:
            found[field.name] = field.default
        elif field.default_factory in (dict, list):
            found[field.name] = field.default_factory()
    return found


@functools.cache
def _readers(kind: type) -> dict[str, Any]:
    return {name: _reader(hint) for name, hint in typing.get_type_hints(kind).items()}


def _reader(hint: Any) -> Callable[[Any], Any] | None:
    """How to rebuild a value of this type, or None if JSON holds it as it is."""
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return functools.partial(decode, hint)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return next(filter(None, map(_reader, arguments)), None)
    if origin is list and (item := _reader(arguments[0])):
        return lambda held: [item(each) for each in held]
    if origin is dict and (entry := _reader(arguments[1])):
        return lambda held: {key: entry(each) for key, each in held.items()}
    return None

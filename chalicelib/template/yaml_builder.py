"""Builds plain values from YAML 1.1, noting where each one stands.

It works from the parser's events, because PyYAML's own composer recurses in C without a limit, expands no alias
against an allowance, and forgets positions and duplicate keys.
"""

from __future__ import annotations

import base64
from typing import Any

import yaml

from chalicelib.template.plain import Copier, NotPlain, check_depth
from chalicelib.template.problems import Path, Problem
from chalicelib.template.values import key_text

Position = tuple[int, int]

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_CONVERTED = ("null", "bool", "int", "float")
_KEPT_AS_TEXT = ("str", "timestamp", "value", "merge", "yaml")
_MAX_NUMBER_LENGTH = 1000


class YamlBuilder:
    """Raises yaml.YAMLError, or NotPlain with `at` as the place."""

    def __init__(self, text: str, name: str | None) -> None:
        self.positions: dict[Path, Position] = {}
        self.warnings: list[Problem] = []
        self.at: Position = (1, 1)
        self._text = text
        self._name = name
        self._anchors: dict[str, Any] = {}
        self._copier = Copier()

    def build(self) -> Any:
        self._loader = _Loader(self._text)
        try:
            self._next()
            if isinstance(self._next(), yaml.StreamEndEvent):
                return None
            value = self._value(self._next(), ())
            self._next()
            while not isinstance(event := self._next(), yaml.StreamEndEvent):
                if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                    raise NotPlain('A second document starts here. Remove the "---" or split the file.')
            return value
        finally:
            self._loader.dispose()

    def _next(self) -> Any:
        event = self._loader.get_event()
        self.at = (event.start_mark.line + 1, event.start_mark.column + 1)
        return event

    def _value(self, event: Any, path: Path) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise NotPlain(f'The alias "*{event.anchor}" names no anchor that is complete at this point.')
            return self._copier.copy(self._anchors[event.anchor], len(path))
        if isinstance(event, yaml.ScalarEvent):
            value = self._copier.copy(self._scalar(event, path))
        else:
            check_depth(len(path))
            is_map = isinstance(event, yaml.MappingStartEvent)
            if event.tag not in (None, "!", _TAG + ("map" if is_map else "seq")):
                raise _unsupported(event.tag)
            value = self._map(path) if is_map else self._list(path)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any, path: Path) -> Any:
        text, tag = event.value, event.tag
        if tag in (None, "!"):
            tag = self._loader.resolve(yaml.ScalarNode, text, event.implicit)
        kind = tag.removeprefix(_TAG)
        if kind in _KEPT_AS_TEXT:
            return text
        if kind == "binary":
            try:
                return base64.b64decode(text).decode()
            except ValueError:
                raise NotPlain(
                    "Binary data must be UTF-8 text in base 64. Remove the tag to keep it encoded."
                ) from None
        if kind not in _CONVERTED:
            raise _unsupported(tag)
        if len(text) > _MAX_NUMBER_LENGTH:
            raise NotPlain("The number is too long. Put it in quotes to keep it as text.")
        if kind in ("int", "float") and ":" in text:
            self._warn(path, "YAML reads digits with colons as one number in base 60.", "Put an address in quotes.")
        try:
            return self._loader.yaml_constructors[_TAG + kind](self._loader, yaml.ScalarNode(tag, text))
        except (ValueError, LookupError, OverflowError):
            raise NotPlain(f"The value is not a valid YAML {kind}. Put it in quotes to keep it as text.") from None

    def _list(self, path: Path) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            place = (*path, len(items))
            self.positions[place] = self.at
            items.append(self._value(event, place))
        return items

    def _map(self, path: Path) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if isinstance(event, yaml.ScalarEvent) and event.value == "<<" and event.implicit[0]:
                merged.update(_merge_sources(self._value(self._next(), (*path, "<<"))))
                continue
            at = self.at
            key = self._value(event, (*path, "?"))
            if isinstance(key, dict | list):
                self.at = at
                raise NotPlain('A key cannot be a map or a list. Put text that starts with "{" or "[" in quotes.')
            key = key_text(key)
            place = (*path, key)
            if key in own:
                self._warn(place, f"This key repeats the one on line {self.positions[place][0]}. The last one wins.")
            self.positions[place] = at
            own[key] = self._value(self._next(), place)
        return merged | own if merged else own

    def _warn(self, path: Path, message: str, hint: str | None = None) -> None:
        self.warnings.append(Problem(message, path, self._name, *self.at, hint=hint))


def _merge_sources(value: Any) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for source in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(source, dict):
            raise NotPlain('The merge key "<<" takes a map or a list of maps.')
        merged.update(source)
    return merged


def _unsupported(tag: str) -> NotPlain:
    return NotPlain(f'The YAML tag "{tag.replace(_TAG, "!!")}" is not supported. Write functions as maps.')

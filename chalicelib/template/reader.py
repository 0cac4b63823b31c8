"""Reads a template or an environment, given as an object, JSON text or YAML text, into the same plain values."""

from __future__ import annotations

import codecs
import contextlib
import functools
import json
from collections.abc import Mapping
from typing import Any

import yaml

from chalicelib.template.plain import NotPlain, TooLarge, plain, too_deep
from chalicelib.template.problems import Path, Problem, TemplateError
from chalicelib.template.yaml_builder import Position, YamlBuilder

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Document:
    def __init__(self, data: Any, name: str | None = None, json_text: str | None = None) -> None:
        self.data = data
        self.name = name
        self.warnings: list[Problem] = []
        self._json_text = json_text

    @functools.cached_property
    def positions(self) -> dict[Path, Position]:
        """JSON's parser keeps none, so JSON text is read again, as YAML, when a position is first needed."""
        if self._json_text is None:
            return {}
        builder = YamlBuilder(self._json_text.replace("\t", " "), self.name)
        with contextlib.suppress(yaml.YAMLError, ValueError):
            builder.build()
        return builder.positions

    def position(self, path: Path) -> Position | None:
        """The line and column of the path, or of the nearest thing that holds it."""
        for length in range(len(path), 0, -1):
            if found := self.positions.get(path[:length]):
                return found
        return None

    def problem(
        self, path: Path, message: str, hint: str | None = None, kind: str = "StackValidationFailed"
    ) -> Problem:
        line, column = self.position(path) or (None, None)
        return Problem(message, path, self.name, line, column, hint, kind)


def read(source: str | bytes | Mapping[str, Any], name: str | None = None) -> Document:
    """An empty text reads as an empty map. Any other text may give any kind of value."""
    if isinstance(source, bytes):
        source = decode(source, name)
    try:
        if not isinstance(source, str):
            return Document(plain(source), name)
        text = source.removeprefix("\ufeff")
        return _read_json(text, name) or _read_yaml(text, name)
    except NotPlain as error:
        raise _unreadable(error, name) from None


def decode(raw: bytes, name: str | None = None) -> str:
    """A file's text: UTF-8, or UTF-16 or UTF-32 with a byte-order mark."""
    encoding = next((encoding for mark, encoding in _MARKS if raw.startswith(mark)), "utf-8")
    try:
        return raw.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        before = raw[: error.start].decode(encoding, "replace")
        cause = f"The file is not valid {encoding.upper()}."
        raise _unreadable(cause, name, _end_of(before), "Save it as UTF-8.") from None


def _read_json(text: str, name: str | None) -> Document | None:
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, value in pairs:
            if key in result:
                repeated.append(key)
            result[key] = value
        return result

    try:
        data = json.loads(text, object_pairs_hook=note_repeats)
    except (ValueError, RecursionError):
        return None
    document = Document(plain(data), name, text)
    document.warnings = [Problem(f'The key "{key}" is repeated. The last one wins.', file=name) for key in repeated]
    return document


def _read_yaml(text: str, name: str | None) -> Document:
    if bad := yaml.reader.Reader.NON_PRINTABLE.search(text):
        hint = "Save the file as UTF-8." if bad[0] == "\0" else "Remove it, and check that the file is saved as UTF-8."
        cause = f"YAML does not allow the character U+{ord(bad[0]):04X}."
        raise _unreadable(cause, name, _end_of(text[: bad.start()]), hint)
    builder = YamlBuilder(text, name)
    try:
        data = builder.build()
    except NotPlain as error:
        raise _unreadable(error, name, builder.at) from None
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a secret.
        mark = error.problem_mark or error.context_mark
        at = (mark.line + 1, mark.column + 1) if mark else builder.at
        if "nesting depth" in (error.problem or ""):  # The scanner reads ahead, and may meet its own limit before ours.
            raise _unreadable(too_deep(), name, at) from None
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise _unreadable(f"{cause}.", name, at, _syntax_hint(text, at[0])) from None
    except (yaml.YAMLError, ValueError):
        raise _unreadable("The text is neither JSON nor YAML.", name, builder.at) from None
    document = Document({} if data is None else data, name)
    document.positions = builder.positions
    document.warnings = builder.warnings
    return document


def _syntax_hint(text: str, line: int) -> str | None:
    for near in reversed(text.splitlines()[max(line - 2, 0) : line]):
        if "\t" in near[: len(near) - len(near.lstrip())]:
            return "Indent with spaces, not tabs."
        if near.lstrip().startswith("```"):
            return "Remove the Markdown fence."
        if near.lstrip().startswith(("//", "/*")):
            return 'JSON has no comments, and those of YAML start with "#".'
        if "\u00a0" in near:
            return "There is a no-break space (U+00A0) here. Replace it with a plain space."
        if any(quote in near for quote in "\u201c\u201d\u2018\u2019"):
            return "There are curly quotes here. Replace them with straight ones."
    return None


def _end_of(text: str) -> Position:
    return text.count("\n") + 1, len(text) - text.rfind("\n")


def _unreadable(
    cause: str | NotPlain, name: str | None, at: Position | None = None, hint: str | None = None
) -> TemplateError:
    kind = "RequestLimitExceeded" if isinstance(cause, TooLarge) else "HTTPBadRequest"
    line, column = at or (None, None)
    return TemplateError(Problem(f"Error parsing template: {cause}", (), name, line, column, hint, kind))

"""Writing for people and for programs. Text from templates, guests and clouds must not drive the terminal."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text


EMITTED = "latent.emitted"  # In click's `meta`: stdout has its one document.


class Declined(click.ClickException):
    code = "Declined"


def printable(text: object) -> str:
    return "".join(character if character.isprintable() else " " for character in str(text))


def console(*, stderr: bool = False) -> Console:
    """It reads no markup, and leaves long lines for the terminal to wrap, so that they can be copied and searched."""
    from rich.console import Console

    if isinstance(stream := sys.stderr if stderr else sys.stdout, io.TextIOWrapper):
        stream.reconfigure(errors="replace")  # An old locale has no tick.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def line(*parts: str | tuple[str, str]) -> Text:
    """One line, from texts and from pairs of a text and a style."""
    from rich.text import Text

    return Text.assemble(*(printable(p) if isinstance(p, str) else (printable(p[0]), p[1]) for p in parts))


def emit(document: Any) -> None:
    if context := click.get_current_context(silent=True):
        context.meta[EMITTED] = True
    click.echo(json.dumps(document, indent=2))


def compact(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {rest:02}s" if minutes else f"{max(seconds, 0):.1f}s"


def status_style(status: str) -> str:
    if status.endswith("FAILED") or status == "ROLLBACK_COMPLETE":
        return "red"
    return "yellow" if status.endswith("IN_PROGRESS") else "dim" if status.startswith("INIT") else "green"


def columns(rows: list[list[tuple[str, str]]], indent: str = "") -> list[Text]:
    """Aligned lines from cells of a text and a style. Nothing is cut, and no line ends in spaces."""
    from rich.cells import cell_len

    rows = [[(printable(text), style) for text, style in row] for row in rows]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padded = ((cell, " " * (width + 2 - cell_len(cell[0]))) for cell, width in zip(row, widths, strict=True))
        lines.append(line(indent, *(part for pair in padded for part in pair)))
        lines[-1].rstrip()
    return lines


def confirm(question: str) -> None:
    """Raises unless the user agrees."""
    try:
        agreed = click.confirm(printable(question), err=True)
    except click.Abort:
        click.echo(err=True)
        raise Declined("There was no answer, so nothing was changed. --yes skips the question.") from None
    if not agreed:
        raise Declined("Nothing was changed.")


def say(console: Console, lines: Iterable[Text]) -> None:
    from rich.text import Text

    if listed := list(lines):
        console.print(Text("\n").join(listed))

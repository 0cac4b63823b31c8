"""`latent lint`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from chalicelib.cli import terminal
from chalicelib.cli.client import Json
from chalicelib.cli.options import SOURCE, json_option, value_options
from chalicelib.cli.terminal import counted, line, printable

if TYPE_CHECKING:
    from rich.text import Text

    from chalicelib.template.gathering import Bundle
    from chalicelib.template.problems import Problem

WIDTH = 110
_REGISTRY = ("resource_registry",)


@click.command()
@click.argument("templates", metavar="TEMPLATE...", type=SOURCE, nargs=-1, required=True)
@value_options
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@json_option
def lint(
    templates: tuple[str, ...],
    environments: tuple[str, ...],
    parameters: dict[str, str],
    parameter_files: dict[str, str],
    strict: bool,
    as_json: bool,
) -> None:
    """Check templates and their files, offline. Exits with 1 if anything is wrong.

    Each template is checked by itself, with all the options. Parameters need no values.
    Names of images, flavors and networks are not looked up.
    """
    from chalicelib.cli import gathering, linting

    distinct: dict[object, Json] = {}  # Templates may share a file, whose problems are then listed once.
    files: set[str] = set()
    for template in templates:
        bundle = gathering.gather(template, environments, parameters, parameter_files, offline=True)
        files.update(bundle.places.values())
        for severity, listed in zip(("error", "warning"), linting.check(bundle), strict=True):
            for each in listed:
                key = (severity, each.file, each.line or each.path, each.column, each.message)
                distinct.setdefault(key, _describe(bundle, each, severity))
    found = sorted(distinct.values(), key=lambda each: each["severity"])
    problems, warnings = ([each for each in found if each["severity"] == which] for which in ("error", "warning"))
    failed = bool(problems or (strict and warnings))
    if as_json:
        error = {"error": {"code": "StackValidationFailed", "message": "See the problems."}} if failed else {}
        terminal.emit({"ok": not failed, "problems": found, **error})
    else:
        console = terminal.console()
        terminal.say(console, (text for each in found for text in _lines(each)))
        totals = [counted(len(each), noun) for each, noun in ((problems, "error"), (warnings, "warning")) if each]
        summary = f"{' and '.join(totals) or 'No problems'} in {counted(len(files), 'file')}."
        console.print(line((summary, "bold red" if failed else "bold green")))
    raise click.exceptions.Exit(1 if failed else 0)


def _describe(bundle: Bundle, problem: Problem, severity: str) -> Json:
    from chalicelib.template.problems import dotted

    lines = re.split(r"\r\n|[\n\r\x85\u2028\u2029]", bundle.written.get(problem.file or "", ""))
    # An environment's lines are left out, as they may hold hidden parameters' values and CI keeps its logs.
    quotable = problem.file not in map(bundle.places.get, bundle.environments) or problem.path[:1] == _REGISTRY
    return {
        "severity": severity,
        "file": problem.file,
        "line": problem.line,
        "column": problem.column,
        "path": dotted(problem.path),
        "message": problem.message.removeprefix(": "),
        "hint": problem.hint,
        "source": lines[problem.line - 1] if quotable and problem.line and problem.line <= len(lines) else None,
    }


def _lines(found: Json) -> Iterator[Text]:
    """The first is in the form that editors and CI services link."""
    from rich.cells import cell_len

    style = "red" if found["severity"] == "error" else "yellow"
    place = ":".join(str(found[key]) for key in ("file", "line", "column") if found[key])
    yield line((f"{place}: ", "bold"), (f"{found['severity']}: ", f"bold {style}"), found["message"])
    if source := found["source"]:
        column = (found["column"] or 1) - 1
        start = 0 if column < WIDTH - 20 else column - 40  # JSON often comes as one long line.
        shown = printable(source[start : start + WIDTH]).rstrip()
        before, rest = shown[: column - start], shown[column - start :]
        word = re.match(r"""["']?[^\s:,"'}\]]*["']?""", rest)
        yield line((f"{found['line']:>5} | ", "dim"), shown)
        yield line(
            ("      | ", "dim"), " " * cell_len(before), ("^" * max(cell_len(word[0] if word else ""), 1), style)
        )
    if found["path"]:
        yield line(("      at " + found["path"], "dim"))
    if found["hint"]:
        yield line("      ", (found["hint"], "cyan"))
    yield line()

"""`latent list`, `show`, `outputs` and `watch`."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from chalicelib.cli import terminal
from chalicelib.cli.client import ApiError, Json, Stack, connect, service_options
from chalicelib.cli.options import json_option, stack_argument
from chalicelib.cli.terminal import columns, compact, line, printable, status_style
from chalicelib.heat_wording import DEPLOYMENT_FAILED, NO_DESCRIPTION

if TYPE_CHECKING:
    from rich.text import Text


@click.command("list")
@click.option("--tags", metavar="A,B", help="Only stacks that have all of these tags.")
@click.option("--deleted", is_flag=True, help="Include stacks that were deleted lately.")
@json_option
@service_options
def list_stacks(tags: str | None, deleted: bool, as_json: bool, url: str | None, os_cloud: str | None) -> None:
    """List the project's stacks, newest first."""
    stacks = list(connect(url, os_cloud).stacks(tags=tags, show_deleted=deleted or None))
    if as_json:
        terminal.emit(stacks)
        return
    console = terminal.console()
    rows = [
        [
            (each["stack_name"], "cyan"),
            (each["stack_status"], status_style(each["stack_status"])),
            (each["updated_time"] or each["creation_time"], ""),
            (each["id"], "dim"),
            (",".join(each["tags"] or ()), "dim"),
        ]
        for each in stacks
    ]
    if console.is_terminal:
        headings = [(heading, "bold") for heading in ("NAME", "STATUS", "CHANGED", "ID", "TAGS")]
        rows = (
            [headings, *rows] if rows else [[("There are no stacks. latent apply NAME -t TEMPLATE makes one.", "dim")]]
        )
    terminal.say(console, columns(rows))


@click.command()
@stack_argument
@json_option
@service_options
def show(name: str, as_json: bool, url: str | None, os_cloud: str | None) -> None:
    """Show a stack: its resources, its outputs and what has failed."""
    stack = connect(url, os_cloud).get(name)
    shown, resources = stack.show(outputs=True), stack.resources()
    shown |= {"resources": resources, "failures": _failures(stack, resources)}
    if as_json:
        terminal.emit(shown)
    else:
        terminal.say(terminal.console(), _stack_lines(shown))


def _failures(stack: Stack, resources: list[Json]) -> list[Json]:
    from chalicelib.cli.board import guest_stderr, root_causes

    failed = [
        {
            "path": each["path"],
            "type": each["resource_type"],
            "status": each["resource_status"],
            "reason": each["resource_status_reason"],
            "stderr": guest_stderr(stack, each)
            if DEPLOYMENT_FAILED in each["resource_status_reason"] and not each["nested_id"]
            else None,
        }
        for each in resources
        if each["resource_status"].endswith("FAILED")
    ]
    return root_causes(failed)


def _stack_lines(shown: Json) -> Iterator[Text]:
    from chalicelib.cli.outcome import command_line, failure_lines, output_lines, remark, result

    status = shown["stack_status"]
    yield line((shown["stack_name"], "bold cyan"), "  ", (status, f"bold {status_style(status)}"))
    facts = {
        "description": " ".join((shown["description"] or "").split()).removesuffix(NO_DESCRIPTION),
        "reason": remark(shown),
        "id": shown["id"],
        "created": shown["creation_time"],
        "updated": shown["updated_time"],
        "tags": ", ".join(shown["tags"] or ()),
    }
    yield from columns([[(key, "dim"), (value, "")] for key, value in facts.items() if value], "  ")
    parameters = {key: value for key, value in shown["parameters"].items() if not key.startswith(("OS::", "AWS::"))}
    resources = [
        [
            ("  " * (len(each["path"]) - 1) + each["resource_name"], "cyan"),
            (each["resource_type"], "dim"),
            (each["resource_status"], status_style(each["resource_status"])),
            (each["physical_resource_id"][:36] + "…" * (len(each["physical_resource_id"]) > 36), "dim"),
        ]
        for each in shown["resources"]
    ]
    ended = result(shown, ok=True)
    sections = {
        "Parameters": output_lines(parameters, {}, "  ", fold=False),
        "Resources": columns(resources, "  "),
        "Outputs": output_lines(ended["outputs"], ended["output_errors"], "  "),
        "Waiting": [
            line(
                (f"  {'/'.join(each['path'])} waits at its hook {hook}. ", "bold yellow"),
                f"To go on: {command_line('continue', shown['stack_name'])}",
            )
            for each in shown["resources"]
            for hook in each.get("hooks", ())
        ],
        "Failures": list(failure_lines(shown["failures"]))[1:],
    }
    for heading, lines in sections.items():
        if lines:
            yield from (line(), line((heading, "bold")), *lines)


@click.command()
@stack_argument
@click.argument("key", required=False)
@json_option
@service_options
def outputs(name: str, key: str | None, as_json: bool, url: str | None, os_cloud: str | None) -> None:
    """Print a stack's outputs, or the bare value of one. Exits with 1 if one cannot be computed."""
    from chalicelib.cli.outcome import output_lines, result

    stack = connect(url, os_cloud).get(name)
    if key and (one := stack.output(key)):
        ended = result(stack.show() | {"outputs": [one]}, ok=True)
    else:
        ended = result(stack.show(outputs=True, secrets=bool(key) or as_json), ok=True)
    values, errors, console = ended["outputs"], ended["output_errors"], terminal.console()
    if key is None:
        terminal.emit(values) if as_json else terminal.say(console, output_lines(values, errors, fold=False))
        if errors:
            raise ApiError("\n".join(f"The output {name} failed: {error}" for name, error in errors.items()))
    elif key not in values:
        near = difflib.get_close_matches(key, values, n=1)
        hint = f'Did you mean "{near[0]}"?' if near else f"It has {', '.join(sorted(values)) or 'none'}."
        raise ApiError(f'The stack {name} has no output "{key}". {hint}')
    elif key in errors:
        raise ApiError(f"The output {key} failed: {errors[key]}")
    elif as_json:
        terminal.emit(values[key])
    else:
        # A pipe gets the exact text, which may be a key or a script.
        text = compact(values[key])
        text = "\n".join(map(printable, text.splitlines())) if console.file.isatty() else text
        click.echo(text, nl=not text.endswith("\n"), color=True)


@click.command()
@stack_argument
@json_option
@service_options
def watch(name: str, as_json: bool, url: str | None, os_cloud: str | None) -> None:
    """Follow a stack's operation, or replay its last. Exits with 1 if that fails."""
    from chalicelib.cli import outcome
    from chalicelib.cli.board import Board

    stack = connect(url, os_cloud).get(name)
    board, console = Board(stack), terminal.console(stderr=as_json)
    board.survey()
    board.begin_with(stack.rewind())
    outcome.conclude(outcome.see_through(board, console), console, as_json)

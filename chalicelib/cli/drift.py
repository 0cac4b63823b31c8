"""`latent drift` and `repair`."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from chalicelib.cli import options, terminal
from chalicelib.cli.client import ApiError, Json, Stack, connect, service_options
from chalicelib.cli.terminal import columns, counted, line

if TYPE_CHECKING:
    from rich.text import Text

_EXITS = {"healthy": 0, "unhealthy": options.FOUND, "unknown": options.UNDECIDED}


@click.command()
@options.stack_argument
@click.option("--last", is_flag=True, help="Show the last check, and start none.")
@click.option("--timeout", type=click.IntRange(1), default=300, show_default=True, metavar="SECONDS")
@click.option("-q", "--quiet", is_flag=True, help="Print nothing if all is well, so that cron sends no mail.")
@options.json_option
@service_options
def drift(
    name: str, last: bool, timeout: int, quiet: bool, as_json: bool, url: str | None, os_cloud: str | None
) -> None:
    """Compare a stack with the cloud, changing nothing.

    Exits with 0 if they agree, 3 if they do not, and 4 if the cloud would not say.
    """
    stack = connect(url, os_cloud).get(name)
    health = _health(stack) if last else _check(stack, timeout)
    if as_json:
        terminal.emit(health)
    elif not quiet or health["status"] != "healthy":
        terminal.say(terminal.console(), _lines(stack.name, health))
    raise click.exceptions.Exit(_EXITS[health["status"]])


@click.command()
@click.option("--remove-added", is_flag=True, help="Also remove the rules, routes and members that no stack asks for.")
@options.full_option
@options.wait_option
@options.changing_options
def repair(
    name: str,
    remove_added: bool,
    full: bool,
    yes: bool,
    wait: bool,
    as_json: bool,
    url: str | None,
    os_cloud: str | None,
) -> None:
    """Compare a stack with the cloud, ask, then mend what differs."""
    from chalicelib.cli import executing, plans

    api = connect(url, os_cloud)
    stack = api.get(name)
    request = plans.Request(stack.name, "POST", {"remove_added": remove_added}, route="/repair")
    made = plans.make(api, request, stack, save=True)
    executing.execute(api, made, executing.Manner(yes, as_json, wait), full=full, verb="Repair")


def _health(stack: Stack) -> Json:
    health: Json = stack.api.call("GET", f"{stack.path}/health")["health"]
    return health


def _check(stack: Stack, timeout: float) -> Json:
    until, before = time.monotonic() + timeout, _health(stack)
    # One that is under way may have looked before whatever the caller wants to know about.
    for ours in (False, True) if before["checking"] else (True,):
        if ours:
            stack.api.call("POST", f"{stack.path}/health")
        pause = 0.05
        while (health := _health(stack))["checks"] == before["checks"]:
            if not health["checking"] and (status := stack.show()["stack_status"]).endswith("IN_PROGRESS"):
                raise ApiError(f"The check was dropped, because the stack {stack.name} is now {status}.")
            if time.monotonic() > until:
                raise ApiError(f"The check has not ended after {timeout:.0f} s. --last shows it when it has.")
            time.sleep(pause := min(pause * 1.5, 2))
        before = health
    return before


def _lines(name: str, health: Json) -> Iterator[Text]:
    findings = health["findings"]
    for each in findings:
        style = "yellow" if each["finding"] in ("drift", "unknown") else "red"
        yield line(
            (each["resource_path"], f"bold {style}"),
            "  ",
            (each["resource_type"], "dim"),
            "  ",
            (each["finding"], style),
        )
        if each["finding"] != "drift":
            yield line("    ", each["detail"])
        rows = [row for key, pair in each["properties"].items() for row in _rows(key, *_by_name(pair, each["names"]))]
        if rows:
            yield from columns([[("", ""), ("wanted", "dim"), ("actual", "dim")], *rows], "    ")
        for added in each["added"]:
            yield line("    ", ("added", "dim"), "  ", (added, "red"))
        if each["not_repaired_because"]:
            yield line((f"    Not repaired: {each['not_repaired_because']}", "dim"))
        yield line()
    when = (f" Checked at {health['checked_time']}.", "dim")
    if not health["checked_time"]:
        yield line((f"{name} has never been checked.", "bold yellow"))
    elif health["status"] == "healthy":
        yield line((f"No drift. {name} is as its template says.", "bold green"), when)
    elif health["status"] == "unknown":
        yield line(
            (f"The cloud would not say how {counted(len(findings), 'resource')} of {name} stand.", "bold yellow"), when
        )
    else:
        yield line((f"{counted(len(findings), 'finding')} in {name}.", "bold red"), when)


def _by_name(pair: Json, names: dict[str, str]) -> list[Any]:
    """The wanted and the actual value, with names for ids unless two objects have the same name."""
    values = [pair["wanted"], pair["actual"]]
    named = [names.get(each, each) if isinstance(each, str) else each for each in values]
    return values if named[0] == named[1] else named


def _rows(name: str, wanted: Any, actual: Any) -> Iterator[list[tuple[str, str]]]:
    """Only the parts that differ."""
    from chalicelib.cli.values import brief

    if isinstance(wanted, dict) and isinstance(actual, dict) and wanted != actual:
        for key in wanted | actual:
            if wanted.get(key) != actual.get(key):
                yield from _rows(f"{name}.{key}", wanted.get(key), actual.get(key))
        return
    pairs = [(wanted, actual)]
    if isinstance(wanted, list) and isinstance(actual, list):
        lost, extra = [each for each in wanted if each not in actual], [each for each in actual if each not in wanted]
        pairs = [*((each, None) for each in lost), *((None, each) for each in extra)] or pairs
    for pair in pairs:
        styled = zip(pair, ("green", "red"), strict=True)
        yield [
            (name, ""),
            *(("(absent)", "dim") if value is None else (brief(value), style) for value, style in styled),
        ]

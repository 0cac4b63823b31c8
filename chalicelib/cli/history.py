"""`latent history` and `rollback`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from chalicelib.cli import options, terminal
from chalicelib.cli.client import Json, connect, service_options
from chalicelib.cli.terminal import columns, line, status_style

if TYPE_CHECKING:
    from rich.text import Text

_NAMED = 3
_REVISION = click.IntRange(1, 999_999_999)


@click.command()
@options.stack_argument
@click.option("--diff", "revision", type=_REVISION, metavar="REVISION", help="Show what one revision changed.")
@options.full_option
@options.json_option
@service_options
def history(name: str, revision: int | None, full: bool, as_json: bool, url: str | None, os_cloud: str | None) -> None:
    """List a stack's operations, newest first: who changed what, and when."""
    stack = connect(url, os_cloud).get(name)
    reply = stack.api.call("GET", f"{stack.path}/history" + (f"/{revision}" if revision else ""))
    console = terminal.console()
    if as_json:
        terminal.emit(reply if revision else reply["history"])
    elif revision:
        terminal.say(console, _differences(reply, full))
    else:
        headings = [(each, "bold") for each in ("REV", "TIME", "STATUS", "BY", "CHANGED")]
        terminal.say(console, columns([headings] * console.is_terminal + [*map(_row, reply["history"])]))


@click.command()
@click.option("--to", "revision", type=_REVISION, required=True, metavar="REVISION", help="As latent history lists it.")
@options.full_option
@options.wait_option
@options.changing_options
def rollback(
    name: str, revision: int, full: bool, yes: bool, wait: bool, as_json: bool, url: str | None, os_cloud: str | None
) -> None:
    """Plan, ask, then apply an earlier revision's template, files and values."""
    from chalicelib.cli import executing, plans

    api = connect(url, os_cloud)
    stack = api.get(name)
    made = plans.make(
        api, plans.Request(stack.name, "POST", {"revision": revision}, route="/rollback"), stack, save=True
    )
    executing.execute(api, made, executing.Manner(yes, as_json, wait), full=full, verb="Roll back")


def _row(entry: Json) -> list[tuple[str, str]]:
    status = f"{entry['action']}_{entry['status']}"
    changed = []
    for kind, count in entry["counts"].items():
        paths = ["/".join(each["path"]) for each in entry["resources"] if each["change"] == kind]
        if count:
            changed.append(f"{kind} {', '.join(paths) if len(paths) == count <= _NAMED else f'{count:,}'}")
    return [
        (str(entry["revision"]), "bold"),
        (entry["time"], ""),
        (status, status_style(status) if entry["status"] not in ("SUPERSEDED", "UNKNOWN") else "dim"),
        (entry["author"] or f"({entry['cause']})", "cyan"),
        ("; ".join(changed) + (f"{'  ' * bool(changed)}({entry['detail']})" if entry["detail"] else ""), ""),
    ]


def _differences(reply: Json, full: bool) -> Iterator[Text]:
    from chalicelib.cli import plan_view, values

    for index, entry in enumerate(reversed(reply["operations"])):
        yield from [line()] * bool(index)
        yield from columns([[*_row(entry)[:4], (entry["detail"], "dim")]])
        if entry["status"] == "FAILED":
            yield from (line("  ", (text, "red")) for text in entry["reason"].splitlines())
        if not index:
            yield from plan_view.stack_changes(reply["stack_changes"], explained=bool(entry["resources"]), full=full)
        for each in entry["resources"]:
            sign, style, _ = plan_view.LOOKS[each["change"]]
            remarks = [
                (f"  was {'/'.join(each['moved_from'])}" if each["moved_from"] else "", "cyan"),
                (f"  because {each['reason']}" if each["reason"] else "", style),
                ("  did not complete" if each["failed"] else "", "bold red"),
            ]
            yield line((f"  {sign} {'/'.join(each['path'])}", f"bold {style}"), (f"  {each['type']}", "dim"), *remarks)
            for change in each["changes"]:
                shown = values.difference(change["property"], change["before"], change["after"], full=full)
                yield from (line("      ") + text for text in shown)
        if more := sum(entry["counts"].values()) - len(entry["resources"]):
            yield line((f"  … and {more:,} more", "dim"))

"""`latent events`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from chalicelib.cli import options, terminal
from chalicelib.cli.client import DEEP, PAGE, Json, Stack, connect, linked_id, service_options
from chalicelib.cli.terminal import line, status_style
from chalicelib.heat_wording import STATE_CHANGED

if TYPE_CHECKING:
    from rich.text import Text


@click.command()
@options.stack_argument
@click.option(
    "-n", "--limit", type=click.IntRange(1, 1_000_000), default=100, show_default=True, help="The newest this many."
)
@click.option("--failed", is_flag=True, help="Only failures.")
@click.option("-f", "--follow", is_flag=True, help="Go on until the stack is at rest.")
@options.json_option
@service_options
def events(
    name: str, limit: int, failed: bool, follow: bool, as_json: bool, url: str | None, os_cloud: str | None
) -> None:
    """List a stack's events, nested ones too, oldest first."""
    stack, console = connect(url, os_cloud).get(name), terminal.console()
    stack.skip_events()
    homes: dict[str, list[str]] = {stack.id: []}
    shown: dict[str, Json] = {}

    def show(listed: list[Json]) -> None:
        fresh = [e for e in listed if e["id"] not in shown and (e["resource_status"].endswith("FAILED") or not failed)]
        if any(linked_id(each, "stack") not in homes for each in fresh):
            homes.update({each["nested_id"]: list(each["path"]) for each in stack.resources() if each["nested_id"]})
        shown.update({each["id"]: each | {"path": _path(each, homes)} for each in fresh})
        if not as_json:
            terminal.say(console, (_line(stack, shown[each["id"]]) for each in fresh))

    show(_newest(stack, limit, failed))
    for listed in stack.follow(float("inf")) if follow else ():
        show(listed)
    if as_json:
        terminal.emit(list(shown.values()))


def _newest(stack: Stack, limit: int, failed: bool) -> list[Json]:
    listed: list[Json] = []
    query = {"sort_dir": "desc", "nested_depth": DEEP, "resource_status": "FAILED" if failed else None}
    while len(listed) < limit:
        marker = listed[-1]["id"] if listed else None
        if not (page := stack.events(**query, limit=min(limit - len(listed), PAGE), marker=marker)):
            break
        listed += page
    return listed[::-1]


def _path(event: Json, homes: dict[str, list[str]]) -> list[str]:
    """A nested stack that is gone is known only by its own name."""
    home = linked_id(event, "stack")
    link = next(each["href"] for each in event["links"] if each["rel"] == "stack")
    above = homes.setdefault(home, [link.split("/")[-2]])
    return above if event["physical_resource_id"] == home else [*above, event["resource_name"]]


def _line(stack: Stack, event: Json) -> Text:
    status, reason = event["resource_status"], event["resource_status_reason"]
    return line(
        (f"{event['event_time']}  ", "dim"),
        (f"{status:<20}  ", status_style(status)),
        ("/".join(event["path"]) or stack.name, "cyan"),
        "" if reason == STATE_CHANGED else f"  {reason}",
    )

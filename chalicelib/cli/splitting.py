"""`latent move`: hand resources from one root stack to another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from chalicelib.cli import options, terminal
from chalicelib.cli.client import ApiError, Json, Stack, connect, service_options
from chalicelib.cli.terminal import columns, counted, line

if TYPE_CHECKING:
    from rich.text import Text

_EMPTY = {"heat_template_version": "2021-04-16", "resources": {}}


@click.command()
@click.argument("sources", metavar="STACK/PATH...", nargs=-1, required=True)
@click.argument("destination", metavar="OTHER[/PATH]")
@options.yes_option
@options.json_option
@service_options
def move(
    sources: tuple[str, ...], destination: str, yes: bool, as_json: bool, url: str | None, os_cloud: str | None
) -> None:
    """Hand resources to another stack, which is made if need be. No object changes.

    Without a path there, or with a final slash, each keeps its name. If it is cut short, run it again.
    """
    from chalicelib.cli import executing, outcome

    label, other, pairs = _parse(sources, destination)
    api, manner = connect(url, os_cloud), executing.Manner(yes, as_json)
    giver, taker = api.get(label), api.find(other)
    for each in filter(None, (giver, taker)):
        _wait(each, ("MOVE_IN_PROGRESS", "CREATE_IN_PROGRESS"))  # An earlier run may have begun these.
    body = {"to": taker.name if taker else other, "resources": pairs}
    preview, etag = api.exchange("POST", f"{giver.path}/release/preview", body)
    moves = preview["moves"]
    if taker and all(each["state"] == "received" for each in moves):
        manner.report(f"{taker.name} has these already, so nothing was done.", taker, moves=moves)
        return
    manner.ask(
        _lines(giver.name, str(body["to"]), moves, new=taker is None), f"Move {counted(len(moves), 'resource')}?"
    )
    if taker is None:
        _require(taker := api.create(other, _EMPTY), "CREATE")
    if any(each["state"] == "held" for each in moves):
        api.exchange("POST", f"{giver.path}/release", body, if_match=etag)
        _require(giver, "MOVE")
    api.call("POST", f"{taker.path}/receive", {"from": giver.id, "resources": pairs})
    shown = _require(taker, "MOVE")
    advice = f"Now move their definitions from the template of {giver.name} to that of {taker.name}, and apply both."
    terminal.say(manner.console, [line((f"✓ {taker.name} has them. ", "bold green"), advice)])
    if as_json:
        terminal.emit(outcome.result(shown, ok=True) | {"moves": [each | {"state": "received"} for each in moves]})


def _parse(sources: tuple[str, ...], destination: str) -> tuple[str, str, dict[str, str]]:
    given = [each.strip("/").partition("/") for each in sources]
    other, _, place = destination.partition("/")
    if not other or not all(path for _, _, path in given):
        raise click.UsageError("Name each resource after its stack, as in: latent move app/net network/net")
    if len({label for label, _, _ in given}) > 1:
        raise click.UsageError("The resources must all come from one stack.")
    keeps_name = not place or place.endswith("/")
    if len(given) > 1 and not keeps_name:
        raise click.UsageError(f"Several resources keep their names. To put them inside {place}, write {destination}/")
    return given[0][0], other, {path: place + path.rpartition("/")[2] * keeps_name for _, _, path in given}


def _wait(stack: Stack, statuses: tuple[str, ...]) -> Json:
    if (shown := stack.show())["stack_status"] not in statuses:
        return shown
    stack.skip_events()
    for _ in stack.follow(float("inf")):
        pass
    return stack.show()


def _require(stack: Stack, action: str) -> Json:
    if (shown := _wait(stack, (f"{action}_IN_PROGRESS",)))["stack_status"] != f"{action}_COMPLETE":
        state = f"{stack.name} is {shown['stack_status']}: {shown['stack_status_reason'].rstrip('.')}"
        raise ApiError(f"{state}. No object was deleted. To finish, run this again.", kind="OperationFailed")
    return shown


def _lines(giver: str, taker: str, moves: list[Json], *, new: bool) -> Iterator[Text]:
    yield line(
        ("Move from ", "bold"), (giver, "bold cyan"), (" to ", "bold"), (taker, "bold cyan"), ", a new stack" * new
    )
    yield line()
    remarks = {"held": "", "released": "released already", "received": "moved already"}
    yield from columns(
        [
            [
                (f"→ {'/'.join(each['path'])}", "bold cyan"),
                (each["type"], "dim"),
                (f"becomes {taker}/{'/'.join(each['to_path'])}", "cyan"),
                (remarks[each["state"]], "dim"),
            ]
            for each in moves
        ],
        "  ",
    )

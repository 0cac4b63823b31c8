"""Shows an operation as it runs: a live table on a terminal, and a line for each event elsewhere."""

import time

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from chalicelib.cli.client import Json, Stack

_STYLES = {"COMPLETE": "green", "FAILED": "bold red", "PROGRESS": "yellow"}


def printable(text: object) -> str:
    """Names and reasons come from templates and guests, and must not drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def _status(event: Json) -> Text:
    status = event["resource_status"]
    reason = f"  {printable(event['resource_status_reason'])}" if status.endswith("FAILED") else ""
    return Text(status + reason, _STYLES.get(status.rpartition("_")[2], ""))


class _Board:
    def __init__(self, types: dict[str, str]) -> None:
        self.types = types
        self.latest: dict[str, Json] = {}
        self.times: dict[str, tuple[float, float]] = {}  # Of each resource's first and latest event.
        self.spinner = Spinner("dots", style="yellow")

    def add(self, event: Json) -> None:
        name, now = event["resource_name"], time.monotonic()
        self.latest[name], self.times[name] = event, (self.times.get(name, (now,))[0], now)

    def table(self) -> Table:
        table = Table.grid(padding=(0, 2), pad_edge=True)
        for name, event in self.latest.items():
            status, (first, last) = event["resource_status"], self.times[name]
            busy = status.endswith("IN_PROGRESS")
            table.add_row(
                self.spinner if busy else Text("✗", "red") if status.endswith("FAILED") else Text("✓", "green"),
                Text(printable(name)),
                Text(printable(self.types.get(name, "")), "dim"),
                _status(event),
                Text(f"{(time.monotonic() if busy else last) - first:.1f} s", "dim"),
            )
        return table


def watch(stack: Stack, console: Console, timeout: float) -> Json:
    """Returns the stack once it is at rest."""
    board, started = _Board(stack.types), time.monotonic()
    with Live(console=console, auto_refresh=False, transient=not console.is_terminal) as live:
        for events in stack.follow(timeout):
            events = [event for event in events if event["physical_resource_id"] != stack.id]
            stack.learn_types(event["resource_name"] for event in events)
            for event in events:
                board.add(event)
                if not console.is_terminal:
                    name = event["resource_name"]
                    line = f"  {time.monotonic() - started:5.1f} s  {name:<12} {board.types[name]:<30} "
                    console.print(Text(printable(line)) + _status(event), soft_wrap=True)
            if console.is_terminal:
                live.update(board.table(), refresh=True)
    return stack.show()

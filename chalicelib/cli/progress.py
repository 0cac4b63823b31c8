"""Shows an operation as it runs: a live tree on a terminal, and a line for each event elsewhere."""

from __future__ import annotations

import time
from collections.abc import Iterator

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from chalicelib.cli.board import Board, Row
from chalicelib.cli.client import Json, Stack
from chalicelib.cli.terminal import columns, duration, line, status_style
from chalicelib.heat_wording import STATE_CHANGED

BAR = 24
_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_WORDS = {
    "CREATE": ("creating", "created"),
    "UPDATE": ("updating", "updated"),
    "DELETE": ("deleting", "deleted"),
    "REPLACE": ("replacing", "replaced"),
    "ADOPT": ("adopting", "adopted"),
    "SUSPEND": ("suspending", "suspended"),
    "RESUME": ("resuming", "resumed"),
    "CHECK": ("checking", "checked"),
    "SNAPSHOT": ("copying", "copied"),
}


def _cells(row: Row, now: float, over: bool) -> list[tuple[str, str]]:
    action = row.status.partition("_")[0]
    doing, done = _WORDS.get("REPLACE" if row.replaced and action == "CREATE" else action, (row.status, row.status))
    if not row.status:
        sign, word = "·", "untouched" if over else "waiting"
    elif row.busy:
        sign, word = _FRAMES[int(now * 10) % len(_FRAMES)], doing
        word = "cleaning up" if row.replaced and action == "DELETE" else word
        if over:  # Work in the cloud outlives a failed operation.
            sign, word = "…", f"still {word}"
    else:
        sign, word = ("✗", f"{action.lower()} failed") if row.failed else ("✓", done)
    style = status_style(row.status) if row.status else "dim"
    took = duration((now if row.busy else row.ended) - row.began) if row.status else ""
    name = "  " * (len(row.path) - 1) + f"{sign} {row.path[-1]}"
    return [(name, style), (row.type, "dim"), (word, style), (f"{took:>5}", "dim")]


def _printed(row: Row, indent: str) -> list[Text]:
    return [line((f"{indent}│ {Text.from_ansi(text).plain}", "dim")) for text in row.printed]


class _Tree:
    """Drawn from another thread, so it is handed whole lists."""

    def __init__(self, board: Board) -> None:
        self.board, self.rows, self.over = board, board.ordered(), False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        now, rows = time.time(), self.rows
        room = 200 if self.over else max(console.height - 4, 3)
        shown, lines = self._fitting(room), []
        spare = 0 if self.over else room - len(shown)
        for row, text in zip(shown, columns([_cells(row, now, self.over) for row in shown], "  "), strict=True):
            if row.busy and row.reason not in ("", STATE_CHANGED) and not row.replaced:
                text.append_text(line("  ", (row.reason, "dim italic")))
            printed = _printed(row, "  " * (len(row.path) + 1)) if len(row.printed) <= spare else []
            lines += [text, *printed]
            spare -= len(printed)
        if hidden := len(rows) - len(shown):
            lines.append(line((f"  … and {hidden:,} more", "dim")))
        for text in lines if self.over else [*lines, line(), self._bar()]:
            text.truncate(options.max_width, overflow="ellipsis")
            yield text

    def _fitting(self, room: int) -> list[Row]:
        """What has failed or is running comes first, with the stacks that hold it."""
        if len(self.rows) <= room:
            return self.rows
        chosen: set[tuple[str, ...]] = set()
        for row in sorted(self.rows, key=lambda row: (not row.failed, not row.busy, -row.ended)):
            lineage = {row.path[:length] for length in range(1, len(row.path) + 1)}
            if len(chosen | lineage) >= room:
                break
            chosen |= lineage
        return [row for row in self.rows if row.path in chosen]

    def _bar(self) -> Text:
        done, total = sum(bool(row.status) and not row.busy for row in self.rows), len(self.rows)
        filled = BAR * done // max(total, 1)
        troubled = self.board.action == "ROLLBACK" or self.board.failures
        return line(
            ("  " + "━" * filled, "red" if troubled else "green"),
            ("─" * (BAR - filled), "dim"),
            f"  {done:,}/{total:,}  {duration(self.board.elapsed())}",
            ("  rolling back" if self.board.action == "ROLLBACK" else "", "red"),
        )


def _event_lines(board: Board, events: list[Json]) -> Iterator[Text]:
    for row, event in board.take(events):
        status, reason = event["resource_status"], event["resource_status_reason"]
        parts = [event["event_time"], f"{status:<18}", "/".join(row.path), row.type]
        yield line("  ".join(filter(None, [*parts, "" if reason == STATE_CHANGED else reason])))
        yield from _printed(row, "    ")


def follow(board: Board, console: Console, timeout: float = float("inf")) -> None:
    """Until the stack is at rest."""
    if not console.is_terminal or console.is_dumb_terminal:
        for events in board.stack.follow(timeout):
            for text in _event_lines(board, events):
                console.print(text, soft_wrap=True)
        return
    tree = _Tree(board)
    with Live(tree, console=console, refresh_per_second=10, transient=True):
        for events in board.stack.follow(timeout):
            if list(board.take(events)):
                tree.rows = board.ordered()
    tree.rows, tree.over = board.ordered(), True
    if tree.rows:
        console.print(tree)


def watch(stack: Stack, console: Console, timeout: float) -> Json:
    """Returns the stack once it is at rest."""
    board = Board(stack)
    board.survey()
    follow(board, console, timeout)
    return stack.show()

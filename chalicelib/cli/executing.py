"""What every command that changes something does: show it, ask, start it, and follow it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rich.text import Text

from chalicelib.cli import outcome, plan_view, plans, terminal
from chalicelib.cli.board import Board
from chalicelib.cli.client import Api, Json, Stack
from chalicelib.cli.plans import Plan


@dataclass
class Manner:
    yes: bool
    as_json: bool
    wait: bool = True

    def __post_init__(self) -> None:
        self.console = terminal.console(stderr=self.as_json)

    def ask(self, lines: Iterable[Text], question: str) -> None:
        terminal.say(self.console, lines)
        self.console.print()
        if not self.yes:
            terminal.confirm(question)
            self.console.print()

    def report(self, text: str, stack: Stack, **more: object) -> None:
        """End on something that is done at once."""
        terminal.say(self.console, [terminal.line(text)])
        if self.as_json:
            terminal.emit(outcome.result(stack.show(), ok=True) | more)

    def follow(self, board: Board, action: str | None, **more: Json) -> None:
        if self.wait:
            outcome.conclude(outcome.see_through(board, self.console, action), self.console, self.as_json, **more)
        else:
            self.report(f"Started. To follow it: {outcome.watch_command(board.stack)}", board.stack, **more)

    def run(self, stack: Stack, action: str, start: Callable[[], Json], **more: Json) -> None:
        """Start an operation that has no plan, and follow it."""
        board = Board(stack)
        board.survey()
        stack.skip_events()
        started = start()
        self.follow(board, action, **started, **more)


def execute(api: Api, plan: Plan, manner: Manner, *, full: bool = False, verb: str = "") -> None:
    lines = plan_view.render(plan, full=full)
    if plan.stack and not plan.has_changes:
        terminal.say(manner.console, lines)
        if manner.as_json:
            terminal.emit(outcome.result(plan.stack.show(outputs=True), ok=True) | {"plan": plan.to_json()})
        return
    manner.ask(lines, f"{verb or plan.action.title()} {plan.request.name}?")
    if not manner.yes:
        plans.confirm_unchanged(api, plan)
    manner.follow(Board(plans.carry_out(api, plan), plan), plan.action, plan=plan.to_json())

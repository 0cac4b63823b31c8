"""`latent cancel`, `continue`, `taint`, `suspend`, `resume` and `protect`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from chalicelib.cli.client import ApiError, Json, Stack, connect, resource_path
from chalicelib.cli.options import changing_options, wait_option
from chalicelib.cli.terminal import columns, line
from chalicelib.engine.state.tags import PROTECTED

if TYPE_CHECKING:
    from rich.text import Text

    from chalicelib.cli.executing import Manner

_LISTED = 30


def listing(verb: str, stack: Stack, resources: Iterable[tuple[Json, str]]) -> Iterator[Text]:
    """The plan of an operation that needs no preview: the resources that it is about, each with a remark."""
    yield line((f"{verb} ", "bold"), (stack.name, "bold cyan"))
    rows = [[("/".join(each["path"]), "cyan"), (each["resource_type"], "dim"), (text, "")] for each, text in resources]
    yield from [line(), *columns(rows[:_LISTED], "  ")] if rows else ()
    if len(rows) > _LISTED:
        yield line((f"  … and {len(rows) - _LISTED:,} more", "dim"))


def existing(stack: Stack) -> list[tuple[Json, str]]:
    return [(each, "") for each in stack.resources() if each["physical_resource_id"] and not each["nested_id"]]


@click.command()
@click.option("--rollback/--no-rollback", default=True, help="Undo what it has done. Default: undo it.")
@wait_option
@changing_options
def cancel(
    name: str, rollback: bool, yes: bool, wait: bool, as_json: bool, url: str | None, os_cloud: str | None
) -> None:
    """Stop the update in progress, and undo it."""
    from chalicelib.cli import executing

    stack, manner = connect(url, os_cloud).get(name), executing.Manner(yes, as_json, wait)
    shown, etag = stack.api.exchange("GET", stack.path, resolve_outputs=False)
    if not (status := shown["stack"]["stack_status"]).endswith("IN_PROGRESS"):
        raise ApiError(f"The stack {stack.name} is {status}, so there is nothing to cancel.", kind="NotSupported")
    if rollback and status == "CREATE_IN_PROGRESS":
        advice = "--no-rollback stops it, and latent destroy removes what it made"
        raise ApiError(f"A create has no earlier template to return to. {advice}.", kind="NotSupported")
    busy = [(each, each["resource_status"]) for each in stack.resources() if "PROGRESS" in each["resource_status"]]
    then = "It returns to the last template that was built." if rollback else "It stays as it is, and is failed."
    manner.ask(
        [*listing(f"Cancel the {status.partition('_')[0].lower()} of", stack, busy), line(), line(then)], "Cancel it?"
    )

    def start() -> Json:
        body = {"cancel_update" if rollback else "cancel_without_rollback": None}
        stack.api.exchange("POST", f"{stack.path}/actions", body, if_match=etag)
        return {}

    if rollback:
        manner.run(stack, "ROLLBACK", start)
        return
    stack.skip_events()
    start()
    for _ in stack.follow(float("inf")) if wait else ():
        pass
    manner.report(f"{stack.name} is {stack.show()['stack_status']}.", stack)


@click.command("continue")
@changing_options
@click.argument("paths", metavar="[PATH...]", nargs=-1)
def carry_on(
    name: str, paths: tuple[str, ...], yes: bool, as_json: bool, url: str | None, os_cloud: str | None
) -> None:
    """Clear the hooks at which an operation waits: all, or those of some resources."""
    from chalicelib.cli import executing

    stack, manner = connect(url, os_cloud).get(name), executing.Manner(yes, as_json)
    chosen = [stack.resource(each) for each in dict.fromkeys(paths)] or stack.resources()
    waiting = [(each, hook) for each in chosen for hook in each.get("hooks", ())]
    if paths and (idle := [each for each in chosen if not each.get("hooks")]):
        raise ApiError(f"{'/'.join(idle[0]['path'])} waits at no hook.", kind="InvalidBreakPointHook")
    if not waiting:
        raise ApiError(f"Nothing in {stack.name} waits at a hook.", kind="InvalidBreakPointHook")
    manner.ask(listing("Clear hooks in", stack, waiting), "Go on?")
    for each, hook in waiting:
        stack.api.call("POST", f"{resource_path(each)}/signal", {"unset_hook": hook})
    manner.report(
        "The operation goes on.", stack, cleared=[{"path": each["path"], "hook": hook} for each, hook in waiting]
    )


@click.command()
@changing_options
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Take the mark off again.")
def taint(
    name: str, paths: tuple[str, ...], undo: bool, yes: bool, as_json: bool, url: str | None, os_cloud: str | None
) -> None:
    """Mark resources, so that the next update replaces them."""
    from chalicelib.cli import executing, outcome, plan_view, plans

    stack, manner = connect(url, os_cloud).get(name), executing.Manner(yes, as_json)
    chosen = [stack.resource(each) for each in dict.fromkeys(paths)]
    lines = list(listing("Take the mark off, in" if undo else "Taint, in", stack, ((each, "") for each in chosen)))
    if not undo:
        marked = ["/".join(each["path"]) for each in chosen]
        made = plans.make(stack.api, plans.Request(stack.name, "PATCH", {}), stack, assume_tainted=marked)
        lines += [
            line(),
            line("Nothing is replaced now. The next update would do this:"),
            line(),
            *plan_view.render(made),
        ]
    manner.ask(lines, "Take it off?" if undo else "Taint?")
    for each in chosen:
        body = {"mark_unhealthy": not undo, "resource_status_reason": f"latent taint{' --undo' * undo}"}
        stack.api.call("PATCH", resource_path(each), body)
    replacing = outcome.command_line("apply", stack.name, "--existing")
    done = "The mark is off." if undo else f"Tainted. To replace now: {replacing}"
    manner.report(done, stack, paths=[each["path"] for each in chosen])


@click.command()
@wait_option
@changing_options
def suspend(**given: Any) -> None:
    """Suspend a stack's servers, and its alarms."""
    _visit("suspend", **given)


@click.command()
@wait_option
@changing_options
def resume(**given: Any) -> None:
    """Resume a suspended stack."""
    _visit("resume", **given)


def _visit(verb: str, name: str, yes: bool, wait: bool, as_json: bool, url: str | None, os_cloud: str | None) -> None:
    from chalicelib.cli import executing

    stack, manner = connect(url, os_cloud).get(name), executing.Manner(yes, as_json, wait)
    if (status := stack.show()["stack_status"]) == f"{verb.upper()}_COMPLETE":
        manner.report(f"{stack.name} is {status} already.", stack)
        return
    manner.ask(listing(verb.title(), stack, existing(stack)), f"{verb.title()} {stack.name}?")
    manner.run(stack, verb.upper(), lambda: stack.api.call("POST", f"{stack.path}/actions", {verb: None}) or {})


@click.command()
@click.option("--off", is_flag=True, help="End the protection.")
@changing_options
def protect(name: str, off: bool, yes: bool, as_json: bool, url: str | None, os_cloud: str | None) -> None:
    """Refuse whatever would delete a stack, or replace or remove anything in it."""
    from chalicelib.cli import executing, plans

    stack, manner = connect(url, os_cloud).get(name), executing.Manner(yes, as_json)
    shown, etag = stack.api.exchange("GET", stack.path, resolve_outputs=False)
    tags = [each for each in shown["stack"]["tags"] or () if each != PROTECTED] + [PROTECTED] * (not off)
    try:
        made = plans.make(stack.api, plans.Request(stack.name, "PATCH", {"tags": tags}), stack)
    except ApiError as error:
        if not (off and error.kind == "StackProtected"):
            raise
        _unprotect_unplanned(stack, manner, tags, etag, error.message)
        return
    made.etag = etag  # The tags are as they were then.
    executing.execute(stack.api, made, manner, verb="Unprotect" if off else "Protect")


def _unprotect_unplanned(stack: Stack, manner: Manner, tags: list[str], etag: str, refusal: str) -> None:
    """The update that removes the tag is itself protected, so it has no plan while the template asks for a deletion.

    It removes the tag all the same, and can destroy nothing.
    """
    from chalicelib.cli import outcome

    lines = [
        line(("Unprotect ", "bold"), (stack.name, "bold cyan")),
        line(),
        line("Its last update asked for what the protection forbids:"),
        *(line(("  " + text, "dim")) for text in refusal.splitlines()),
        line("Removing the tag tries that update again, still protected. It replaces and deletes nothing, and fails."),
    ]
    manner.ask(lines, f"Unprotect {stack.name}?")
    stack.skip_events()
    stack.api.exchange("PATCH", stack.path, {"tags": tags}, if_match=etag)
    for _ in stack.follow(float("inf")):
        pass
    shown = stack.show()
    if PROTECTED in (shown["tags"] or ()):
        raise ApiError(f"The stack {stack.name} is {shown['stack_status']}, and is still protected.")
    finish = outcome.command_line("apply", stack.name, "--existing")
    done = f"The protection is off, and {stack.name} is {shown['stack_status']}. To finish: {finish}"
    manner.report(done, stack, plan=None)

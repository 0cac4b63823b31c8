"""`latent plan`, `apply` and `destroy`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from chalicelib.cli import options, terminal
from chalicelib.cli.client import Api, Command, connect, service_options
from chalicelib.cli.options import json_option, stack_argument, wait_option, yes_option

if TYPE_CHECKING:
    from chalicelib.cli.plans import Plan


_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def _request_options(command: Command) -> Command:
    for option in reversed(
        [
            stack_argument,
            click.option("-t", "--template", type=options.SOURCE, help="The template's file or URL."),
            options.value_options,
            click.option("--existing", is_flag=True, help="Keep the template, files and values that are not given."),
            click.option("--tags", metavar="A,B", help="The stack's tags. Default: those that it has."),
            click.option("--timeout", type=click.IntRange(1), metavar="MINUTES", help="Default: as before, or 60."),
            click.option("--rollback/--no-rollback", default=None, help="Undo a failure. Default: as before, or no."),
            click.option("--converge", is_flag=True, help="Compare with the cloud too, and mend what differs."),
            options.full_option,
            json_option,
            service_options,
        ]
    ):
        command = option(command)
    return command


def _plan(
    name: str,
    template: str | None,
    environments: tuple[str, ...],
    parameters: dict[str, str],
    parameter_files: dict[str, str],
    existing: bool,
    tags: str | None,
    timeout: int | None,
    rollback: bool | None,
    url: str | None,
    os_cloud: str | None,
    converge: bool,
    save: bool = False,
) -> tuple[Api, Plan]:
    from chalicelib.cli import gathering, plans

    if template is None and not existing:
        raise click.UsageError("Give a template with -t, or keep the stack's own with --existing.")
    bundle = gathering.gather(template, environments, parameters, parameter_files)
    body = plans.body_of(bundle) if not existing else None  # A wrong file needs no login to be reported.
    api = connect(url, os_cloud)
    stack = api.get(name) if existing else api.find(name)
    if body is None:
        assert stack
        body = plans.body_of(bundle, plans.stored_in(stack) if bundle.places or bundle.parameters else None)
    body |= {
        "tags": None if tags is None else [tag.strip() for tag in tags.split(",") if tag.strip()],
        "timeout_mins": timeout,
        "disable_rollback": None if rollback is None else not rollback,
        "converge": converge or None,
    }
    body = {key: value for key, value in body.items() if value is not None}
    request = plans.Request(stack.name if stack else name, "PATCH" if existing else "PUT", body)
    made = plans.make(api, request, stack, save=save or None)
    made.warnings[:0] = map(str, bundle.warnings)
    return api, made


@click.command()
@_request_options
@click.option("-o", "--out", type=_FILE, help="Save the plan, for apply --plan. The file holds no secret.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), help="markdown suits a pull request.")
def plan(full: bool, as_json: bool, out: Path | None, form: str | None, **request: Any) -> None:
    """Show what apply would do. Exits with 0 for no changes, and 3 for changes."""
    from chalicelib.cli import outcome, plan_files, plan_markdown, plan_view

    if form and as_json:
        raise click.UsageError("Give --format or --json, not both.")
    _, made = _plan(**request, save=bool(out))
    if out:
        plan_files.write(out, made)
    if as_json:
        terminal.emit(made.to_json() | ({"plan": made.saved} if out else {}))
    elif form == "markdown":
        click.echo(plan_markdown.render(made, full=full))
    else:
        terminal.say(terminal.console(), plan_view.render(made, full=full))
    if out:
        command = outcome.command_line("apply", made.request.name, "--plan", str(out))
        click.echo(f"Saved. To do just this: {command}", err=True)
    raise click.exceptions.Exit(options.FOUND if made.has_changes else 0)


@click.command()
@_request_options
@click.option("--plan", "saved", type=_FILE, help="Do what plan --out saved, and no more. It does not ask.")
@yes_option
@wait_option
def apply(full: bool, as_json: bool, saved: Path | None, yes: bool, wait: bool, **request: Any) -> None:
    """Plan, ask, then create or update a stack.

    Nothing is done if the stack has changed since the plan.
    """
    from chalicelib.cli import executing, plan_files

    if saved is None:
        api, made = _plan(**request)
    else:
        given = (value for key, value in request.items() if key not in ("name", "url", "os_cloud"))
        if any(given) or request["rollback"] is not None or request["tags"] is not None:
            raise click.UsageError("A saved plan has its own template, values and settings. Give --plan none of those.")
        document = plan_files.read(saved)
        api = connect(request["url"], request["os_cloud"])
        made = plan_files.load(api, saved, document, request["name"])
    executing.execute(api, made, executing.Manner(yes or bool(saved), as_json, wait), full=full)


@click.command()
@stack_argument
@click.option("--force", is_flag=True, help="Finish whatever fails, and list what had to be left.")
@click.option("--if-exists", is_flag=True, help="Succeed if there is no such stack.")
@yes_option
@wait_option
@json_option
@service_options
def destroy(
    name: str, force: bool, if_exists: bool, yes: bool, wait: bool, as_json: bool, url: str | None, os_cloud: str | None
) -> None:
    """Show what would go, ask, then delete a stack."""
    from chalicelib.cli import executing, plans

    api, manner = connect(url, os_cloud), executing.Manner(yes, as_json, wait)
    stack = api.find(name) if if_exists else api.get(name)
    if stack is None or (if_exists and stack.show()["stack_status"] == "DELETE_COMPLETE"):
        terminal.say(manner.console, [terminal.line(f"There is no stack {name}, so nothing was deleted.")])
        if as_json:
            terminal.emit({"ok": True, "stack_name": name, "id": None, "stack_status": None, "error": None})
        return
    executing.execute(api, plans.make(api, plans.Request(stack.name, "DELETE", query={"force": force}), stack), manner)

"""Arguments and options that several commands share."""

from __future__ import annotations

import contextlib

import click

from chalicelib.cli.client import Command, connect, service_options

# Exit codes, beside 1 for a failure and click's 2 for a wrong command line.
FOUND = 3  # Changes, or drift.
UNDECIDED = 4
INTERRUPTED = 130


def _stack_names(context: click.Context, _: click.Parameter, begun: str) -> list[str]:
    with contextlib.suppress(click.ClickException):
        api = connect(context.params.get("url"), context.params.get("os_cloud"))
        return [each["stack_name"] for each in api.stacks() if each["stack_name"].startswith(begun)]
    return []


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    # As in the stock client, a single --parameter may hold several, between semicolons.
    parts = given[0].split(";") if len(given) == 1 and option.name == "parameters" else []
    for pair in parts if parts and all("=" in part for part in parts) else given:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"write it as {option.metavar}")  # Not quoted: it may be a secret.
        pairs[name] = value
    return pairs


stack_argument = click.argument("name", metavar="STACK", shell_complete=_stack_names)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
full_option = click.option("--full", is_flag=True, help="Show every property, and shorten none.")
wait_option = click.option("--wait/--no-wait", default=True, help="Follow the operation to its end. Default: wait.")
parameter_option = click.option(
    "-P", "--parameter", "parameters", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Repeatable."
)


# A path or a URL, completed as a path. Whoever reads it reports what is wrong with it.
SOURCE = click.Path(readable=False)


def value_options(command: Command) -> Command:
    """Adds `environments`, `parameters` and `parameter_files`."""
    file_help = "Take a parameter's value from a file. Repeatable."
    command = click.option(
        "--parameter-file", "parameter_files", multiple=True, metavar="NAME=FILE", callback=_pairs, help=file_help
    )(command)
    environment_help = "An environment file or URL. Repeatable: a later one wins."
    return click.option("-e", "--environment", "environments", multiple=True, type=SOURCE, help=environment_help)(
        parameter_option(command)
    )


def changing_options(command: Command) -> Command:
    """For a command that changes one stack. Adds `name`, `yes`, `as_json`, `url` and `os_cloud`."""
    return stack_argument(yes_option(json_option(service_options(command))))

"""The `latent` command. A subcommand's module keeps its heavy imports inside its functions, so help is instant."""

import importlib

import click

# Each is the attribute of that name in the module chalicelib.cli.NAME.
COMMANDS = [
    "credential",
    "demo",
    "serve",
    "env",
    "doctor",
]


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"chalicelib.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="latent-heat", prog_name="latent")
def main() -> None:
    """OpenStack Heat as a serverless service."""

"""`latent backup`, `restore`, `migrate`, `thaw` and `rotate-key`: looking after a deployment's own data."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from chalicelib.cli.serve import key_option, local_errors, state_option

if TYPE_CHECKING:
    from chalicelib.local.backup.archive import Header
    from chalicelib.local.backup.copying import Deployment

_stage_option = click.option("--stage", metavar="NAME", help="A stage on AWS, in place of --state.")


@contextlib.contextmanager
def _errors() -> Iterator[None]:
    with local_errors():
        from chalicelib.local.backup.stages import aws_errors

        with aws_errors():
            yield


def _deployment(state: Path, stage: str | None, key_file: Path | None) -> Deployment:
    from chalicelib.local.backup.folders import Folder
    from chalicelib.local.backup.stages import Stage
    from chalicelib.local.key_file import KeyFile

    if stage is None:
        return Folder(state, KeyFile(key_file))
    return Stage(stage, KeyFile(key_file), functools.partial(click.echo, err=True))


def _one_of(state: Path, stage: str | None, key_file: Path | None) -> Deployment:
    if stage is not None and click.get_current_context().get_parameter_source("state") is not ParameterSource.DEFAULT:
        raise click.UsageError("Give --state or --stage, not both.")
    return _deployment(state, stage, key_file)


def _say_address(header: Header) -> None:
    click.echo(
        "Guests and alarms keep the URLs that they have, so the service must stay reachable by the same name"
        + (f" (it was at {header.address})." if header.address else ".")
    )


@click.command()
@state_option
@_stage_option
@key_option
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
@click.option("--freeze", is_flag=True, help="Leave the source frozen, for a move. Stop a folder's server first.")
def backup(state: Path, stage: str | None, key_file: Path | None, out: Path, freeze: bool) -> None:
    """Save every stack to an encrypted file.

    A folder's server may go on running. A stage is frozen meanwhile, for over two minutes.
    """
    with _errors():
        from chalicelib.local.backup import copying

        copying.back_up(source := _one_of(state, stage, key_file), out, freeze=freeze)
    click.echo(f"Saved {source.name} to {out}.{' It is now frozen.' if freeze else ''}")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@state_option
@_stage_option
@key_option
def restore(file: Path, state: Path, stage: str | None, key_file: Path | None) -> None:
    """Fill an empty or frozen deployment from a backup."""
    with _errors():
        from chalicelib.local.backup import copying
        from chalicelib.local.key_file import KeyFile

        header = copying.restore(file, KeyFile(key_file), destination := _one_of(state, stage, key_file))
    made = datetime.fromtimestamp(header.made, UTC)
    click.echo(f"Restored {destination.name} to {made:%Y-%m-%d %H:%M:%S} UTC. Its cloud is {header.keystone}.")
    _say_address(header)


@click.command()
@state_option
@key_option
@click.option("--to-stage", metavar="NAME", help="Move the folder's stacks to this stage on AWS.")
@click.option("--from-stage", metavar="NAME", help="Move this stage's stacks to the folder.")
def migrate(state: Path, key_file: Path | None, to_stage: str | None, from_stage: str | None) -> None:
    """Move every stack to AWS or back, and freeze the source.

    Stop the folder's server first. If the move is cut short, run it again.
    """
    if bool(to_stage) == bool(from_stage):
        raise click.UsageError("Give one of --to-stage and --from-stage.")
    with _errors():
        from chalicelib.local.backup import copying

        source, destination = (_deployment(state, each or None, key_file) for each in (from_stage, to_stage))
        header = copying.move(source, destination)
    click.echo(f"Moved every stack to {destination.name}, and froze {source.name}.")
    _say_address(header)


@click.command()
@state_option
@_stage_option
@key_option
@click.confirmation_option(
    "-y", "--yes", prompt="Two deployments must never look after one stack. Is no other running?"
)
def thaw(state: Path, stage: str | None, key_file: Path | None) -> None:
    """Let a frozen deployment work again, if a move is given up."""
    with _errors():
        from chalicelib.local.backup import copying

        copying.thaw(deployment := _one_of(state, stage, key_file))
    click.echo(f"Thawed {deployment.name}.")


@click.command("rotate-key")
@state_option
@key_option
def rotate_key(state: Path, key_file: Path | None) -> None:
    """Put a state folder under a new key. Stop its server first."""
    with _errors():
        from chalicelib.local.backup.folders import Folder
        from chalicelib.local.key_file import KeyFile

        folder = Folder(state, KeyFile(key_file))
        folder.check_source()
        with folder.held():
            folder.rotate()
    click.echo(f"{state} now opens with the first key of that file alone. The others are for older backups.")

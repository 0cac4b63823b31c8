"""The rules of a backup, a restore and a move, whichever kind of deployment is at each end."""

from __future__ import annotations

import contextlib
from pathlib import Path

from chalicelib.local.backup import archive
from chalicelib.local.backup.archive import Header
from chalicelib.local.backup.folders import Folder
from chalicelib.local.backup.stages import Stage
from chalicelib.local.database import StateError
from chalicelib.local.key_file import KeyFile
from chalicelib.settings import keystone_v3

Deployment = Folder | Stage


def back_up(source: Deployment, out: Path, *, freeze: bool) -> None:
    source.check_source()
    if out.exists():
        with out.open("rb") as file:
            if file.read(len(archive.MAGIC)) not in (b"", archive.MAGIC):
                raise StateError(f"{out} exists, and is not a backup. Choose another --out.")
    if not out.parent.is_dir():
        raise StateError(f"There is no folder {out.parent}.")
    key = source.backup_key()
    with source.held() if freeze or isinstance(source, Stage) else contextlib.nullcontext():
        if freeze:
            source.freeze("its stacks have been saved for a move")
        with source.read() as contents:
            archive.write(out, contents, key)
    if isinstance(source, Folder):
        source.note_backup()


def restore(path: Path, key_file: KeyFile, destination: Deployment) -> Header:
    with archive.read(path, key_file) as contents, destination.held():
        _check_destination(destination, contents.header.keystone)
        # Even a file from a frozen source may have been restored before, and its stacks changed since.
        destination.write(contents, outdated=True)
    return contents.header


def move(source: Deployment, destination: Deployment) -> Header:
    """The source is frozen before the destination gets anything, so at no moment do both work."""
    why = f"its stacks have moved to {destination.name}"
    source.check_source()
    with source.held(), destination.held():
        if (frozen := source.frozen()) not in (None, why):
            raise StateError(f"Nothing can move from {source.name}, which is frozen: {frozen}.")
        _check_destination(destination, source.keystone())
        source.freeze(why)
        with source.read() as contents:
            # A source that was frozen already may be from a move that did finish, long ago.
            destination.write(contents, outdated=bool(frozen))
    return contents.header


def thaw(deployment: Deployment) -> None:
    deployment.check_source()
    with deployment.held():
        if not deployment.frozen():
            raise StateError(f"Nothing to do: {deployment.name} is not frozen.")
        deployment.thaw()


def _check_destination(destination: Deployment, keystone: str) -> None:
    if (own := destination.keystone()) and keystone_v3(own) != keystone_v3(keystone):
        raise StateError(f"These stacks are in the cloud at {keystone}, and {destination.name} serves {own}.")
    if destination.has_stacks() and not destination.frozen():
        raise StateError(
            f"There are stacks in {destination.name}, which would be lost. "
            "Choose an empty one, or first save and freeze this one with latent backup --freeze."
        )

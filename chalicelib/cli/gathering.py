"""Gather a request's files from the disk and the web."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from chalicelib.resources.registry import MEMBERS
from chalicelib.template import gathering
from chalicelib.template.gathering import Bundle, Offline, Unreadable
from chalicelib.template.problems import suggest
from chalicelib.template.references import WEB

MAX_BYTES = 32 * 1024 * 1024  # Far above what any service takes: this only stops a mistake from filling the memory.


def gather(
    template: str | None,
    environments: Sequence[str] = (),
    parameters: Mapping[str, str] | None = None,
    parameter_files: Mapping[str, str] | None = None,
    *,
    offline: bool = False,
) -> Bundle:
    def load(place: str) -> bytes:
        if WEB.match(place) and offline:
            raise Offline("lint works offline, so it is not checked")
        raw = _download(place) if WEB.match(place) else _open(Path(place))
        if len(raw) > MAX_BYTES:
            raise Unreadable(f"it is larger than {MAX_BYTES >> 20} MB")
        return raw

    return gathering.gather(load, MEMBERS, template, environments, parameters, parameter_files)


def _open(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        hint = "Separate folders with /." if "\\" in path.name else suggest(path.name, _beside(path))
        raise Unreadable("there is no such file", hint) from None
    except (OSError, ValueError) as error:
        raise Unreadable(str(getattr(error, "strerror", None) or error).lower()) from None


def _beside(path: Path) -> Iterable[str]:
    try:
        return os.listdir(path.parent)
    except OSError:
        return ()


def _download(url: str) -> bytes:
    import requests

    raw = b""
    try:
        with requests.get(url, timeout=30, stream=True) as reply:
            if reply.status_code != 200:
                raise Unreadable(f"the answer was {reply.status_code} {reply.reason}")
            for chunk in reply.iter_content(1 << 20):
                if len(raw := raw + chunk) > MAX_BYTES:
                    break
    except (requests.RequestException, ValueError) as error:
        raise Unreadable(f"there was no answer ({type(error).__name__})") from None
    return raw

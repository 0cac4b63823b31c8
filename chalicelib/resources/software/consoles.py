"""The end of a server's console log, for the reason of a time-out. The engine masks the stack's secrets in it."""

from __future__ import annotations

import re

from chalicelib import heat_wording
from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import CloudError
from chalicelib.resources.context import Context
from chalicelib.template.values import MASK

MARGIN = 3  # Seconds before the stack's time is up at which to find out why no answer came.
_LINES = 20
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
# A script that runs with `set -x` prints the URL or the token with which it signals.
_PROOFS = re.compile(r"lt1[0-9a-f]{108}|(?<=temp_url_sig=)[^&\s]+")


def ending(ctx: Context, server_id: str, name: str) -> str:
    """Lines to add to a reason. There are none if the cloud keeps no log, or will not give it."""
    try:
        asked = {"os-getConsoleOutput": {"length": _LINES}}
        log = ctx.cloud.post("compute", f"/servers/{segment(server_id)}/action", asked)["output"] or ""
    except CloudError:
        return ""
    lines = _PROOFS.sub(MASK, _ESCAPES.sub("", log)).strip().splitlines()[-_LINES:]
    return "\n".join(["", f"{heat_wording.CONSOLE_LOG} {name}:", *lines]) if lines else ""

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
_WIDEST, _ROOM = 600, 1600  # Characters. A reason is cut at its end, and two logs must fit in one.
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
# Agents and scripts print the URLs, tokens and passwords with which they call back, most of all when that fails.
_PROOFS = re.compile(
    r"""(?i)lt1[0-9a-f]{108}|((?:signature|_sig|password|secret_access_key)["']?[=:] ?["']?)[^&\s"']+"""
)


def ending(ctx: Context, server_id: str, name: str) -> str:
    """Lines to add to a reason. There are none if the cloud keeps no log, or will not give it."""
    try:
        asked = {"os-getConsoleOutput": {"length": _LINES}}
        log = ctx.cloud.post("compute", f"/servers/{segment(server_id)}/action", asked)["output"] or ""
    except CloudError:
        return ""
    lines = _PROOFS.sub(rf"\1{MASK}", _ESCAPES.sub("", log)).strip().splitlines()[-_LINES:]
    # Only whole lines are left out: a part of a secret would not be recognised.
    lines = [each if len(each) <= _WIDEST else f"[{len(each)} characters]" for each in lines]
    while sum(map(len, lines)) > _ROOM:
        del lines[0]
    return "\n".join(["", f"{heat_wording.CONSOLE_LOG} {name}:", *lines]) if lines else ""

"""What `latent doctor` cannot tell from a stack's status: whether the functions that merely help are at work."""

from __future__ import annotations

import time
from typing import Any

from chalicelib.api.heat import lookup
from chalicelib.api.http.request import Request
from chalicelib.settings import on_lambda
from chalicelib.store import heartbeats, leases


def show(request: Request) -> dict[str, Any]:
    root = lookup.stack(request).desired.root
    schedules = {name: _last_run(name) for name in ("sweep", "health")} if on_lambda() else {}
    return {"driver": {"has_parked": leases.token(root) is not None, "schedules": schedules}}


def _last_run(function: str) -> dict[str, float] | None:
    last = heartbeats.last(function)
    return {"seconds_ago": round(time.time() - last.at, 1), "failures": last.failures} if last else None

"""What the caller may do, and what the cloud offers them."""

from __future__ import annotations

from typing import Any

from chalicelib.api.admission import availability
from chalicelib.api.http.request import ApiError, Request
from chalicelib.cloud import choices, client


def show(request: Request) -> dict[str, Any]:
    return {"can_write": request.caller.can_write, "is_admin": request.caller.is_admin}


def choices_of(request: Request) -> dict[str, Any]:
    if (kind := request.params["kind"]) not in choices.KINDS:
        raise ApiError(404, f"The kinds that can be listed are {', '.join(choices.KINDS)}.")
    cloud = client.connect(request.caller.credential, availability.require_region(request.caller))
    return {"names": choices.names(cloud, kind)}

"""ETag and If-Match, so that a change applies only to the stack that its sender looked at.

The tag is the generation of the newest request. Storing the next one is conditional on that generation, and a request
that loses the race is decided again from the start, so the check and the write are atomic.
"""

from __future__ import annotations

from chalicelib.api.http import ApiError, Request
from chalicelib.engine.model import Wanted


def etag(wanted: Wanted) -> dict[str, str]:
    return {"ETag": f'"{wanted.generation}"'}


def require(request: Request, wanted: Wanted) -> None:
    if (given := request.headers.get("if-match")) is None:
        return
    # A proxy that compresses a reply marks its tag as weak.
    if not {"*", etag(wanted)["ETag"]} & {tag.strip().removeprefix("W/") for tag in given.split(",")}:
        raise ApiError(412, f"The stack {wanted.name} has changed since it was read: If-Match is out of date.")

"""How much of the processor one request may use, and how many slow ones a project may have at once."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from chalicelib.api.http.request import GATEWAY_TIMEOUT, ApiError, Request
from chalicelib.settings import settings
from chalicelib.store.turns import Turn
from chalicelib.template import allowance

# Processor seconds after which a request needs one of its project's turns.
SLOW = 1.0
LAST_MOMENT = 3.0  # Seconds before the time-out. They cover a cold start, which the request's clock leaves out.


@contextlib.contextmanager
def bounded(request: Request) -> Iterator[None]:
    used, limit = allowance.Stopwatch(), settings().max_request_seconds
    turn: Turn | None = None
    refusal: ApiError | None = None

    def watch() -> None:
        nonlocal turn, refusal
        if used.seconds > limit:
            message = f"The template takes more than the limit of {limit:g} s of processor time to work out."
            refusal = ApiError(400, message, "RequestLimitExceeded")
        elif used.seconds > limit / 2 and request.time_left < LAST_MOMENT:
            # A function that has part of a core meets the gateway's time-out before the limit.
            message = f"The template takes too much processor time to work out within the limit of {GATEWAY_TIMEOUT} s."
            refusal = ApiError(400, message, "RequestLimitExceeded")
        elif used.seconds > SLOW and turn is None and request.authenticated:
            turn = held.enter_context(Turn(request.authenticated.project, "requests"))
            if not turn.take():
                message = f"This project has its limit of {settings().max_workers} slow requests in progress."
                refusal = ApiError(429, message, "RequestLimitExceeded", {"Retry-After": "5"})
        # Every time, since the engine takes the first for the failure of one resource.
        if refusal:
            raise refusal

    with contextlib.ExitStack() as held, allowance.watched(watch):
        yield

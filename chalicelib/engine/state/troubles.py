"""An outage or a rate limit: a fact about one service for one project. Workers keep it, and tell each driver."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from msgspec import field

from chalicelib.engine.state.tracking import Tracked
from chalicelib.stored import Value


class Outage(Value, frozen=True, tag="outage"):
    since: float = field(name="since")
    # When it is next to be probed. Until a probe is answered, it gets no other call.
    until: float = field(name="until")
    # What the last probe got.
    message: str = field(name="message")


class RateLimit(Value, frozen=True, tag="rate_limit"):
    message: ClassVar = "it limits the rate of calls"
    # When the next call may be made.
    until: float = field(name="until")
    # Seconds between calls.
    gap: float = field(name="gap")
    # When the service last refused a call. None if it is only being spared after an outage.
    refused: float | None = field(name="refused", default=None)
    # When the gap was found. None while it is still being sought.
    settled: float | None = field(name="settled", default=None)


Trouble = Outage | RateLimit


class Troubles(Tracked):
    """Those that a root's work is waiting for."""

    id: str = field(name="id", default="troubles")
    # By `Lane.key`.
    known: Mapping[str, Trouble] = field(name="known", default={})


def describe(service: str, why: str = "") -> str:
    return f"the {service.replace('_', ' ')} service" + (f": {why}" if why else "")

"""Names that the cloud has turned into ids. They are kept for one operation, so that it reads each name one way."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import field

from chalicelib.engine.state.tracking import Tracked
from chalicelib.stored import Value


class Lookup(Value, frozen=True, tag="lookup"):
    region: str = field(name="region")
    # Such as "neutron.network".
    category: str = field(name="category")
    name: str = field(name="name")

    @property
    def key(self) -> str:
        return f"{self.region}|{self.category}|{self.name}"


class Answered(Value, frozen=True, tag="answered"):
    value: Any = field(name="value")


class Refused(Value, frozen=True, tag="refused"):
    message: str = field(name="message")
    at: float = field(name="at")


class Unanswered(Value, frozen=True, tag="unanswered"):
    """The cloud failed in a way that may pass."""

    tries: int = field(name="tries")
    retry_at: float = field(name="retry_at")
    # The service whose outage it is waiting out.
    awaits: str = field(name="awaits", default="")


# What the cloud said to a call that belongs to no resource.
Reply = Answered | Refused | Unanswered


class Lookups(Tracked):
    id: str = field(name="id", default="lookups")
    # By `Lookup.key`.
    replies: Mapping[str, Reply] = field(name="replies", default={})

"""The value of something that does not exist yet, in a validation or a preview."""

from __future__ import annotations

import enum
from typing import Any


class Unknown(enum.Enum):
    UNKNOWN = "(not yet known)"

    def __str__(self) -> str:
        return self.value


UNKNOWN = Unknown.UNKNOWN


def has_unknown(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(has_unknown, value.values()))
    if isinstance(value, list):
        return any(map(has_unknown, value))
    return value is UNKNOWN

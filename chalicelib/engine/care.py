"""What a stack's tags ask for: how often to check it, and what may be repaired."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from chalicelib.engine.model import PROTECTED

CHECK, REPAIR, REPAIR_DATA = "latent:check", "latent:repair", "latent:repair-data"
_DEFAULT_INTERVAL = 300
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True)
class Care:
    interval: int | None  # Seconds; None for no scheduled checks.
    repair: bool
    repair_data: bool
    protected: bool


def care(tags: Collection[str]) -> Care:
    """Raises ValueError for a tag in Latent's namespace that means nothing: a typo must not go unnoticed."""
    repair = REPAIR in tags or REPAIR_DATA in tags
    interval = _DEFAULT_INTERVAL if repair or CHECK in tags else None
    for tag in tags:
        if match := re.fullmatch(f"{CHECK}=([1-9][0-9]{{0,5}})([smhd])", tag):
            interval = int(match[1]) * _UNITS[match[2]]
        elif tag.startswith("latent:") and tag not in (CHECK, REPAIR, REPAIR_DATA, PROTECTED):
            known = f"{CHECK}, {CHECK}=10m (or s, h, d), {REPAIR}, {REPAIR_DATA} and {PROTECTED}"
            raise ValueError(f"Latent does not know the tag {tag!r}. Its tags are {known}.")
    return Care(interval, repair, REPAIR_DATA in tags, PROTECTED in tags)

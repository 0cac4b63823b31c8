"""How a trouble changes with what the service answers. These are pure: `traffic.py` applies them.

A service seldom says what its limit is. So after a refusal calls begin far apart, and each comes sooner than the last
until one is refused again. From then on the gap is held just above that. It fades with time, slowly and then fast, so
that a limit which still holds is met seldom, and one that has been lifted is soon forgotten.
"""

from __future__ import annotations

import math

from msgspec.structs import replace

from chalicelib.engine.state.troubles import Outage, RateLimit, Trouble

_LONGEST_OUTAGE_PAUSE = 30.0
_AFTER_OUTAGE = 0.25  # The first gap. It takes a dozen calls to get back to full speed.
_SEEKING = 0.7
_LEAST_GAP, _GREATEST_GAP = 0.02, 60.0


def down(known: Trouble | None, now: float, message: str) -> Outage:
    """A probe has failed, or is being made."""
    since = known.since if isinstance(known, Outage) else now
    return Outage(since, now + min(max((now - since) / 2, 1), _LONGEST_OUTAGE_PAUSE), message)


def recovered(known: Trouble | None, now: float) -> Trouble | None:
    return RateLimit(now, _AFTER_OUTAGE) if isinstance(known, Outage) else known


def called(limit: RateLimit, now: float) -> RateLimit | None:
    """A call is being made. None if the limit is over."""
    if limit.settled is not None:
        gap = gap_at(limit, now)
        return replace(limit, until=now + gap) if gap >= _LEAST_GAP / 2 else None
    if (gap := limit.gap * _SEEKING) >= _LEAST_GAP:
        return replace(limit, until=now + gap, gap=gap)
    # A limit that allows bursts has yet to show itself.
    return None if limit.refused is None else replace(limit, until=now + gap, gap=_LEAST_GAP, settled=now)


def refused(known: Trouble | None, now: float, sent: float, retry_after: float) -> Trouble:
    """A call that was made at `sent` has been refused."""
    if isinstance(known, Outage):
        return known
    if known is None or known.refused is None:
        gap = min(retry_after or 1, 2)
        return RateLimit(now + max(retry_after, gap), gap, now)
    if sent < known.refused + 0.9 * known.gap:  # Its sender had not heard yet, so it says nothing about the gap.
        return replace(known, until=max(known.until, now + retry_after))
    gap = gap_at(known, now)
    widening = 2 if known.settled is None else 1.1 if now - known.settled > 10 * gap else 1.3
    gap = min(gap * widening, _GREATEST_GAP)
    until = now + max(retry_after, gap)
    return RateLimit(until, gap, now, until)


def gap_at(limit: RateLimit, now: float) -> float:
    held = max(now - limit.settled, 0) if limit.settled is not None else 0
    return limit.gap * math.exp(-((held / max(60, 40 * limit.gap)) ** 3))

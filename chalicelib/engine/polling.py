"""When an object that is still changing is looked at again. The planner and the workers keep to the same schedule."""

from __future__ import annotations

from chalicelib.engine.state.batches import Batch

# A poll that is nearly due joins those that are, and shares their listings.
EARLY = 0.5
# A worker sleeps through a pause of up to this many seconds. For a longer one, two rounds cost less.
IN_PLACE = 5.0
LONGEST_PAUSE = 15.0
_PER_SECOND = 50


def pause(waited: float) -> float:
    """A late poll adds a twentieth to the time waited. Once each poll costs rounds, it may add a tenth."""
    return waited / 20 if waited / 20 <= IN_PLACE else min(waited / 10, LONGEST_PAUSE)


def spacing(batch: Batch) -> float:
    """The least pause, so that many objects are not a flood of calls."""
    return min(len(batch.tasks) / _PER_SECOND, IN_PLACE)

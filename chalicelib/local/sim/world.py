"""What every simulated service shares: the rows, the time, and the changes that are due later."""

import heapq
import logging
import random
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

from chalicelib.local.sim.faults import Faults
from chalicelib.local.sim.store import Store

log = logging.getLogger(__name__)

REGION = "RegionOne"
ZONE = "nova"

Step = TypeVar("Step", bound=Callable[..., None])
_STEPS: dict[str, Callable[..., None]] = {}


def deferred(step: Step) -> Step:
    """Allow a function in `World.later`. Its name is stored, so renaming it changes the stored format."""
    _STEPS[step.__name__] = step
    return step


class World:
    def __init__(self, url: str, db: Store, now: float, delay: float, seed: int | None) -> None:
        self.url = url
        self.db = db
        self.now = now
        self.delay = delay
        self.token_life = 3600.0
        self.faults = Faults()
        # Reopened state must not be given the same ids again.
        rows = sum(len(db.all(kind)) for kind in db.kinds())
        self.random = random.Random(None if seed is None else f"{seed}/{rows and now}/{rows}")
        self._due = sorted((timer["at"], timer["order"], timer["id"]) for timer in db.all("timers"))
        self._order = max((order for _, order, _ in self._due), default=0)

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def hex(self, digits: int = 32) -> str:
        return f"{self.random.getrandbits(4 * digits):0{digits}x}"

    def stamp(self, layout: str = "%Y-%m-%dT%H:%M:%SZ", at: float | None = None) -> str:
        return datetime.fromtimestamp(self.now if at is None else at, UTC).strftime(layout)

    def later(self, step: Callable[..., None], *args: Any, after: float | None = None) -> None:
        """Call `step(world, *args)` once the delay has passed, even across a restart."""
        self._order += 1
        at = self.now + (self.delay if after is None else after)
        timer = {"id": self.hex(), "at": at, "order": self._order, "step": step.__name__, "args": list(args)}
        self.db.put("timers", timer)
        heapq.heappush(self._due, (at, self._order, timer["id"]))

    def advance(self, now: float) -> None:
        """Make the changes that are due, each at its own time, so the outcome is the same however rarely one looks."""
        while self._due and self._due[0][0] <= now:
            # A timer has no row if the request that set it was undone.
            if timer := self.db.get("timers", heapq.heappop(self._due)[2]):
                self.now = timer["at"]
                with self.db.atomic():
                    self.db.drop("timers", timer["id"])
                    try:
                        with self.db.atomic():
                            _STEPS[timer["step"]](self, *timer["args"])
                    except Exception:
                        log.exception("The simulated cloud failed in %s", timer["step"])
        self.now = now

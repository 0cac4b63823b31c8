"""The `act` function: take a batch, make its calls to the cloud, and put the outcomes in the inbox.

With no batch, it makes a health check. Nothing waits for it to return. Lambda may run it late, twice or never, and
`attendance.py` sees to that.
"""

from __future__ import annotations

import random
import time
from typing import Any

from chalicelib.driver import checks, requests
from chalicelib.driver.worker import Worker
from chalicelib.engine import polling
from chalicelib.engine.state.batches import Batch
from chalicelib.engine.state.messages import Postponed
from chalicelib.engine.state.requests import DesiredState
from chalicelib.store import attempts, roots
from chalicelib.store.turns import Turn

_LONGEST_WAIT = 60.0


def handle(event: dict[str, Any]) -> dict[str, Any]:
    if desired := roots.desired(event["root"]):
        if "batch" not in event:
            checks.run(desired)
        elif batch := attempts.untaken(desired.root, event["batch"]):
            _attend(desired, batch)
    return {}


def _attend(desired: DesiredState, batch: Batch) -> None:
    """Polls have turns of their own, or a project's sleeping workers would keep its other work waiting."""
    waited = time.time() - batch.at
    with Turn(desired.project, "polls") as stay, Turn(desired.project, "drivers") as turn:
        stays = batch.polls and stay.take()
        if batch.polls and not stays and waited < polling.IN_PLACE:
            _put_off(desired, batch, batch.at + polling.IN_PLACE)
        elif not (stays or turn.take()):
            # The later, the longer it has waited, so that a long queue costs little.
            _put_off(desired, batch, time.time() + min(1 + waited / 2, _LONGEST_WAIT) * random.uniform(0.5, 1))
        elif (attempt := attempts.Attempt(desired.root, batch.id)).take():
            Worker(desired, batch, attempt, lambda report: requests.deliver(desired.root, report), stays=stays).run()


def _put_off(desired: DesiredState, batch: Batch, until: float) -> None:
    requests.deliver(desired.root, Postponed(batch.id, until))

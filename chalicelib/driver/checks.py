"""A scheduled health check, made by `act` with no driver. Nearly all find nothing, and then only their time is stored.

Any other goes to the driver, which looks again, and keeps findings and makes repairs under its lease.
"""

from __future__ import annotations

import time

from chalicelib.driver import live, requests
from chalicelib.engine.state.messages import CheckHealth
from chalicelib.engine.state.requests import DesiredState
from chalicelib.engine.unattended import health
from chalicelib.store import roots, schedules, trees
from chalicelib.store.turns import Turn


def run(desired: DesiredState) -> None:
    began = time.time()
    with Turn(desired.project, "drivers") as turn:
        sound = turn.take() and _is_sound(desired, began)
    if sound:
        schedules.passed(desired.root, began)
    else:
        requests.deliver(desired.root, CheckHealth(scheduled=True))


def _is_sound(desired: DesiredState, now: float) -> bool:
    tree = trees.load(desired)
    try:
        # Only a driver finds out the region of a stack that names none.
        if not (desired.region and health.is_quiet(tree)):
            return False
        return health.finds_nothing(tree, live.inspect(tree, desired.access.credential), now)
    except roots.Superseded:
        return False

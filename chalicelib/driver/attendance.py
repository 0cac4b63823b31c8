"""See that each batch gets a worker, and that one whose worker has died comes back."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Collection

from botocore.exceptions import BotoCoreError, ClientError
from pynamodb.exceptions import PynamoDBException

from chalicelib.cloud import client
from chalicelib.driver.telemetry import log
from chalicelib.engine.state.batches import Batch
from chalicelib.engine.state.messages import Lost, Outcomes
from chalicelib.engine.state.tree import Tree
from chalicelib.settings import settings
from chalicelib.store import attempts, aws, inbox

# Past the function's time-out, and the time that a call which it had begun may take to land.
ATTEMPT = 125.0
OVERDUE = 30.0  # A worker has usually ended by then, so that looking after it costs no round.
_LONGEST_WAIT = 120.0


def invoke(event: dict[str, str]) -> None:
    """Have Lambda run `act`, without waiting. The functions are named after the state machine."""
    function = f"{settings().state_machine.rpartition(':')[2]}-act"
    aws.client("lambda").invoke(FunctionName=function, InvocationType="Event", Payload=json.dumps(event))


def recall(root: str, batch_id: str) -> bool:
    try:
        return attempts.recall(root, batch_id)
    except PynamoDBException:  # If it was written even so, the next look finds that.
        return False


def attend(tree: Tree, offered: Collection[str]) -> float:
    """Call it once the batches are stored. Returns when to call it again.

    When to look at each batch is only remembered. A function that has forgotten looks at once, and so makes up for one
    that died before it had invoked anything.
    """
    last: dict[str, float] = tree.memo.get("looks", {})
    looks = tree.memo["looks"] = {}
    for batch in tree.batches.values():
        if batch.id in offered and time.time() - batch.at < OVERDUE:
            looks[batch.id] = _offer(tree.desired.root, batch)
        elif batch.id not in tree.timers:  # Or else it is postponed, and the engine will offer it.
            at = 0 if batch.id in offered else last.get(batch.id, 0)
            looks[batch.id] = at if at > time.time() else _look(tree.desired.root, batch)
    return min(looks.values(), default=math.inf)


def _offer(root: str, batch: Batch) -> float:
    """Ever less often, so that a function which cannot start costs little."""
    waited = time.time() - batch.at
    try:
        invoke({"root": root, "batch": batch.id})
    except (BotoCoreError, ClientError):
        log.exception("act was not invoked", root=root)
        return time.time() + min(1 + waited, _LONGEST_WAIT)
    return time.time() + min(max(waited, OVERDUE), _LONGEST_WAIT)


def _look(root: str, batch: Batch) -> float:
    standing = attempts.standing(root, batch.id)
    if standing is None:
        return time.time()  # Another driver has taken over, as the next round finds.
    if standing.taken is None:
        return _offer(root, batch)
    # A worker from before the local runtime's restart is dead, but a change that it had sent may still land.
    restarted = settings().started_at
    orphaned = standing.taken < restarted
    until = min(standing.taken + ATTEMPT, restarted + client.LANDING) if orphaned else standing.taken + ATTEMPT
    if standing.recalled or (orphaned and not standing.armed):
        inbox.put(root, Outcomes(batch.id, {}))
    elif time.time() >= until:
        inbox.put(root, Lost(batch.id))
    else:
        return until
    return time.time()

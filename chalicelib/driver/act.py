"""The `act` function: claim a batch, make its calls to the cloud, and put the outcomes in the inbox."""

from __future__ import annotations

import contextlib
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from pynamodb.exceptions import PynamoDBException

from chalicelib.cloud import lookups
from chalicelib.cloud.client import Cloud, connect
from chalicelib.cloud.errors import CloudError, Throttled
from chalicelib.driver.telemetry import log
from chalicelib.driver.wake import wake
from chalicelib.engine.dispatch import unpack
from chalicelib.engine.model import Batch, Message, Task, Wanted
from chalicelib.resources import registry
from chalicelib.resources.steps import Outcome, from_cloud, perform
from chalicelib.settings import settings
from chalicelib.store import inbox, keyring, roots, trees
from chalicelib.store.records import ProjectRecords
from chalicelib.store.turns import Turn

THREADS = 10
START_WITHIN = 5.0
# Past the function's time-out, and the time that a call which it had begun may take to land.
CLAIM = 125.0
_AFTER_RESTART = 5.0
_LONGEST_WAIT = 60.0


def handle(event: dict[str, Any]) -> dict[str, Any]:
    root, batch_id = event["root"], event["batch"]
    if wanted := roots.wanted(root):
        with Turn(wanted.project, "drivers") as turn:
            if turn.take():
                _attempt(wanted, batch_id)
            else:
                _put_off(root, batch_id)
    return {}


def _put_off(root: str, batch_id: str) -> None:
    """Unclaimed, it will be offered again: the later, the longer it has waited, so that a long queue costs little."""
    if batch := trees.batch(root, batch_id):
        pause = min(1 + (time.time() - batch.at) / 2, _LONGEST_WAIT) * random.uniform(0.5, 1)
        inbox.put(root, Message("claimed", batch=batch_id, body=time.time() + pause))


def _attempt(wanted: Wanted, batch_id: str) -> None:
    root = wanted.root
    claimed = trees.claim(root, batch_id)
    if isinstance(claimed, Batch):
        inbox.put(root, Message("outcomes", batch=batch_id, outcomes=_run(wanted, claimed)))
        if time.time() - claimed.at > START_WITHIN:
            wake(root)  # Another driver may have taken over by now, and be waiting for this.
    elif isinstance(claimed, float | int):
        restarted = settings().started_at
        until = min(claimed + CLAIM, restarted + _AFTER_RESTART) if claimed < restarted else claimed + CLAIM
        inbox.put(root, Message("lost" if time.time() >= until else "claimed", batch=batch_id, body=until))


class _Records:
    """A store that fails under a step is a fault that passes, like the cloud's."""

    def __init__(self, project: str) -> None:
        self._records = ProjectRecords(project)

    def get(self, kind: str, key: str) -> dict[str, Any] | None:
        with _passing():
            return self._records.get(kind, key)

    def list(self, kind: str, prefix: str = "") -> list[dict[str, Any]]:
        with _passing():
            return self._records.list(kind, prefix)


@contextlib.contextmanager
def _passing() -> Iterator[None]:
    try:
        yield
    except (PynamoDBException, BotoCoreError, ClientError) as error:
        raise Throttled(f"Latent's store did not answer ({type(error).__name__}).") from None


def _run(wanted: Wanted, batch: Batch) -> dict[str, Outcome]:
    cloud = connect(wanted.credential, batch.region)
    signer, records = keyring.signer(), _Records(wanted.project)
    peers: dict[str, list[str]] = defaultdict(list)
    for task in batch.tasks:
        if task.given.get("id"):
            peers[task.type].append(task.given["marker"])
    last_start = time.time() + START_WITHIN

    def one(task: Task) -> Outcome | None:
        if time.time() > last_start:
            return None
        if not task.type:
            return _errand(wanted, cloud, task)
        ctx = unpack(task, wanted.root, signer, time.time())
        ctx._cloud, ctx._records, ctx.peers = cloud, records, tuple(peers.get(task.type, ()))
        outcome = perform(registry.get(task.type), task.verb, ctx)
        if outcome.kind:
            log.info(
                "Step failed",
                root=wanted.root,
                stack=ctx.stack.id,
                resource=ctx.name,
                step=task.verb,
                error=outcome.kind,
            )
        return outcome

    if len(batch.tasks) == 1 or THREADS == 1:
        outcomes = list(map(one, batch.tasks))
    else:
        with ThreadPoolExecutor(min(THREADS, len(batch.tasks))) as pool:
            outcomes = list(pool.map(one, batch.tasks))
    return {task.key: outcome for task, outcome in zip(batch.tasks, outcomes, strict=True) if outcome}


def _errand(wanted: Wanted, cloud: Cloud, task: Task) -> Outcome:
    try:
        if task.verb == "lookup":
            _, kind, value = task.key.split("|", 2)
            return Outcome("done", attributes={"value": lookups.resolve(cloud, kind, value)})
        if task.verb == "revoke":
            from chalicelib.cloud.delegation import revoke

            revoke(wanted.credential, wanted.root, wanted.token)
        else:
            from chalicelib.driver.sinks import post

            post(cloud, wanted.root, task.given)
    except CloudError as error:
        log.info("Errand failed", root=wanted.root, errand=task.verb, error=error.kind)
        return from_cloud(error)
    except Exception as error:  # It must fail what waits for it, and not the rest of the batch.
        log.error("Errand failed", root=wanted.root, errand=task.verb, error=type(error).__name__)
        return Outcome("failed", kind=type(error).__name__, message=f"Latent failed here: {type(error).__name__}")
    return Outcome("done")

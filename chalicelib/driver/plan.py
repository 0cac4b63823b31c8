"""The `plan` function: read the inbox, run the engine, commit, and tell the state machine what comes next."""

from __future__ import annotations

import logging
import math
import random
import threading
import time
from collections import OrderedDict
from typing import Any

from chalicelib.driver import telemetry
from chalicelib.driver.pacing import Pacing
from chalicelib.driver.wake import take_over
from chalicelib.engine.journal import Commit
from chalicelib.engine.model import IN_PROGRESS, Wanted
from chalicelib.engine.plan import Plan, plan
from chalicelib.engine.tree import Tree
from chalicelib.store import inbox, items, keyring, leases, trees
from chalicelib.store.turns import Turn
from chalicelib.template import allowance

# An execution may have 25,000 history events. These are what each turn costs, with room for retries.
HANDOVER = 20_000
_PLAN, _PARK, _MAP, _BRANCH = 10, 8, 4, 12

_CROWDED = (2, 10)  # Seconds to stand back for when the project has no turn free.

_WARM_ROOTS = 16
_warm: OrderedDict[str, tuple[int, Tree]] = OrderedDict()
_warm_lock = threading.Lock()


def handle(event: dict[str, Any]) -> dict[str, Any]:
    root, epoch, history = event["root"], event["epoch"], event.get("history", 0)
    reply = {"root": root, "epoch": epoch, "history": history + _PLAN, "next": "done", "batches": [], "seconds": 1}
    # The inbox is read first: a request is stored with its nudge, so no nudge is consumed before its request is seen.
    messages, more = inbox.read(root)
    control = leases.read(root)
    if control is None or control[0].epoch != epoch:
        return reply
    if history > HANDOVER:
        take_over(root, force=True)
        return reply
    head, wanted = control
    tree = _tree(head, wanted)
    with Turn(wanted.project, "drivers") as turn, allowance.watched((pacing := Pacing(turn)).watch):
        result = plan(tree, messages, time.time(), more=more, enough=pacing.enough)
    retire = result.wake_at is None
    commits = result.commits or ([Commit()] if retire else [])
    try:
        for commit in commits:
            trees.commit(tree, head, commit, retire=retire and commit is commits[-1])
            _announce(wanted, commit)
    except items.Refused:
        return reply | {"next": "plan"}  # Which finds the newer request, or that this driver has been replaced.
    _keep_warm(head, tree)
    _measure(wanted, result)

    if result.wake_at is None:
        # A sender that found the lease still held has left its message for this driver.
        return reply | {"next": "plan"} if not inbox.is_empty(root) and leases.renew(root, epoch) else reply
    if result.batches:
        cost = _MAP + _BRANCH * len(result.batches)
        return reply | {"next": "act", "batches": result.batches, "history": history + _PLAN + cost}
    seconds = random.uniform(*_CROWDED) if pacing.crowded else result.wake_at - time.time()
    if seconds <= 0:
        return reply | {"next": "plan"}
    return reply | {"next": "park", "seconds": math.ceil(seconds), "history": history + _PLAN + _PARK}


def forget() -> None:
    """Become a cold function."""
    with _warm_lock:
        _warm.clear()


def _tree(head: leases.Head, wanted: Wanted) -> Tree:
    # Taken out while in use: planning changes it, and it is right again only once every commit has landed.
    with _warm_lock:
        seq, tree = _warm.pop(wanted.root, (-1, None))
    if tree is None or seq != head.seq:
        tree = trees.load(wanted)
    elif tree.wanted.source != wanted.source:
        tree.memo.clear()
    tree.wanted, tree.last_event, tree.signer = wanted, head.last_event, keyring.signer()
    return tree


def _keep_warm(head: leases.Head, tree: Tree) -> None:
    if tree.root and not tree.root.deleted:
        with _warm_lock:
            _warm[tree.wanted.root] = (head.seq, tree)
            while len(_warm) > _WARM_ROOTS:
                _warm.popitem(last=False)


def _announce(wanted: Wanted, commit: Commit) -> None:
    changes: list[dict[str, object]] = []
    for event in commit.events:
        status = f"{event.action}_{event.status}"
        if event.resource is None and event.stack == wanted.root:
            changes.append(
                {"project_id": wanted.project, "stack_id": event.stack, "stack_name": wanted.name, "status": status}
            )
            telemetry.log.info("Stack status", root=wanted.root, status=status)
            telemetry.metric("OperationsStarted", event.status == IN_PROGRESS)
    if commit.events and telemetry.log.log_level <= logging.INFO:
        # One line for a commit: a line for each event would cost more than the commit itself.
        listed = [[each.stack, each.resource, f"{each.action}_{each.status}"] for each in commit.events]
        telemetry.log.info("Events", root=wanted.root, events=listed)
    telemetry.publish("Stack Status Change", changes)


def _measure(wanted: Wanted, result: Plan) -> None:
    stack = {"project_id": wanted.project, "stack_id": wanted.root, "stack_name": wanted.name}
    telemetry.publish(
        "Health Finding", [{**stack, "resource": each.path, "finding": each.kind} for each in result.found]
    )
    telemetry.metric("HealthFindings", len(result.found))
    telemetry.metric("StepRetries", result.retries)
    for _, status, seconds in result.ended:
        telemetry.metric("OperationSeconds", seconds)
        telemetry.metric("OperationsFailed", status == "FAILED")

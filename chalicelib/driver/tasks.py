"""Carry out a batch's tasks, and turn whatever happens into outcomes."""

from __future__ import annotations

import contextlib
import copy
import functools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from msgspec.structs import replace
from pynamodb.exceptions import PynamoDBException

from chalicelib import logs
from chalicelib.cloud import lookups
from chalicelib.cloud.client import Cloud, connect
from chalicelib.cloud.errors import CloudError, Throttled, Unauthorized
from chalicelib.cloud.supervision import supervisor
from chalicelib.driver.telemetry import log
from chalicelib.driver.traffic import Traffic
from chalicelib.engine.state.batches import Batch, Notification, Probe, Revocation, StepCall, Task, Withdrawn
from chalicelib.engine.state.lookups import Lookup
from chalicelib.engine.state.requests import DesiredState
from chalicelib.resources import registry
from chalicelib.resources.context import Context, Host
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.steps import Ending, Outcome, combination, from_cloud, perform, perform_together
from chalicelib.resources.trusting import Trusting
from chalicelib.resources.words import Action, Verb
from chalicelib.settings import settings
from chalicelib.signing import Grant
from chalicelib.store import keyring, owners
from chalicelib.store.records import ProjectRecords

# The most objects that one call makes. A busy service must still answer it well within a call's deadline.
COMBINED = 25


@dataclass(frozen=True)
class Job:
    """Work for one thread. It gives an outcome for each of its tasks, or None for one that it has left alone."""

    tasks: Sequence[Task]
    run: Callable[[], list[Outcome | None]]


def jobs(desired: DesiredState, batch: Batch, due: Sequence[Task], cloud: Cloud, traffic: Traffic) -> Iterator[Job]:
    signer, records = keyring.signer(), _Records(desired.project)
    peers: dict[str, list[str]] = defaultdict(list)
    for task in due:
        if isinstance(task, StepCall) and task.context.id:
            peers[task.builtin].append(task.context.marker)

    def context(task: StepCall) -> Context:
        host = Host(Grant(desired.root, task.key), signer, settings(), cloud=cloud, records=records)
        host.peers = tuple(peers.get(task.builtin, ()))
        # The task may be called again, and is what shows whether this call changed anything.
        state, data = copy.deepcopy((task.context.state, task.context.data))
        return replace(task.context, now=time.time(), lent=host, state=state, data=data, notes=[], published=[])

    def many(steps: Sequence[StepCall]) -> list[Outcome | None]:
        return [*perform_together(registry.get(steps[0].builtin), list(map(context, steps)))]

    def one(task: Task) -> list[Outcome | None]:
        if isinstance(task, Withdrawn):
            return [None]
        if isinstance(task, Revocation) and batch.revision != desired.revision.number:
            return [None]  # The credential is a newer request's by now.
        if not isinstance(task, StepCall):
            return [_call(desired, cloud, traffic, task)]
        return [_step(desired, task, context(task))]

    combined = _combined(due)
    shared = {task.key for steps in combined for task in steps}
    yield from (Job(steps, functools.partial(many, steps)) for steps in combined)
    yield from (Job([task], functools.partial(one, task)) for task in due if task.key not in shared)


def _combined(due: Sequence[Task]) -> list[list[StepCall]]:
    """The creates that can share a call."""
    alike: dict[object, list[StepCall]] = defaultdict(list)
    for task in due:
        if isinstance(task, StepCall) and (key := combination(registry.get(task.builtin), task.verb, task.context)):
            alike[task.builtin, key].append(task)
    parts = (steps[start : start + COMBINED] for steps in alike.values() for start in range(0, len(steps), COMBINED))
    return [steps for steps in parts if len(steps) > 1]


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


def _step(desired: DesiredState, task: StepCall, ctx: Context) -> Outcome:
    resource_type = registry.get(task.builtin)
    if ctx.step.action is Action.ADOPT and ctx.id and (refusal := _taken(desired, resource_type, ctx.id, ctx.marker)):
        return replace(refusal, id=ctx.id, state=ctx.state, data=ctx.data)
    if isinstance(resource_type, Trusting) and task.verb in (Verb.CREATE, Verb.UPDATE):
        _act_in_person(desired, resource_type, ctx)
    outcome = perform(resource_type, task.verb, ctx)
    if outcome.error:
        log.info(
            "Step failed",
            root=desired.root,
            stack=ctx.stack.id,
            resource=ctx.name,
            step=task.verb.value,
            error=outcome.error,
        )
    return outcome


def _act_in_person(desired: DesiredState, resource_type: Trusting, ctx: Context) -> None:
    """Once the sender's token is of no more use, the step tries the stack's credential, and says why if that fails."""
    token = desired.access.in_person
    if token and not token.lapsed(ctx.now) and resource_type.needs_trust(ctx.props):
        cloud = connect(token, ctx.cloud.region)
        try:
            _ = cloud.access
        except Unauthorized:
            return
        except CloudError:
            pass  # The step meets that outage too, and is tried again.
        ctx.host.cloud = cloud


def _taken(desired: DesiredState, resource_type: ResourceType, physical_id: str, marker: str) -> Outcome | None:
    """Why the stack may not take this object over, if it may not."""
    try:
        with _passing():
            owner = owners.other_owner(desired, resource_type, physical_id, marker)
    except owners.NotYetKnown:
        return Outcome(Ending.UNAVAILABLE, message="The project's stacks are still being upgraded.", after=10)
    except Throttled as error:
        return from_cloud(error)
    if owner is None:
        return None
    if owner.root == desired.root:
        return Outcome(Ending.FAILED, error="Conflict", message=f"{physical_id} is given for two resources.")
    return Outcome(
        Ending.FAILED,
        error="Conflict",
        message=f"{physical_id} belongs to the stack {owner.name}. Abandon that stack first.",
    )


def _call(
    desired: DesiredState, cloud: Cloud, traffic: Traffic, task: Lookup | Probe | Revocation | Notification
) -> Outcome:
    try:
        if isinstance(task, Lookup):
            return Outcome(Ending.DONE, attributes={"value": lookups.resolve(cloud, task.category, task.name)})
        if isinstance(task, Probe):
            traffic.require_up(task.service)
        elif isinstance(task, Revocation):
            from chalicelib.cloud.delegation import revoke

            supervisor().before_change()
            access = desired.access
            revoke(access.credential, access.revoker.secret if access.revoker else "")
        else:
            from chalicelib.driver.notifications import post

            post(cloud, desired.root, task)
    except CloudError as error:
        log.info("Call failed", root=desired.root, call=type(task).__name__, error=error.kind)
        return from_cloud(error)
    except Exception as error:  # It must fail what waits for it, and not the rest of the batch.
        logs.bug("Call failed", error, root=desired.root, call=type(task).__name__)
        return Outcome(Ending.FAILED, error=type(error).__name__, message=f"Latent failed here: {type(error).__name__}")
    return Outcome(Ending.DONE)

"""Make sure that a driver will look at a root's inbox. Call this after writing to it."""

from __future__ import annotations

import functools
import json
import secrets

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib.settings import settings
from chalicelib.store import aws, leases

_WAIT_IS_OVER = ("TaskTimedOut", "TaskDoesNotExist", "InvalidToken")


def wake(root: str) -> None:
    # A driver that is neither parked nor gone reads the inbox again before it becomes either.
    if not take_over(root) and (token := leases.token(root)):
        end_wait(token)


def take_over(root: str, *, force: bool = False, silent: float | None = None) -> bool:
    """Start a new driver if the root has none, or one that has been `silent` that long, or with `force` any."""
    epoch = leases.acquire(root, force=force, silent=silent)
    if epoch is None:
        return False
    try:
        _start(root, epoch)
    except (BotoCoreError, ClientError):
        leases.give_back(root, epoch)  # Or the next sender, and the sweep, would wait for the lease to lapse.
        raise
    return True


def _start(root: str, epoch: int) -> None:
    start = functools.partial(
        aws.client("stepfunctions").start_execution,
        stateMachineArn=settings().state_machine,
        input=json.dumps({"root": root, "epoch": epoch, "history": 0}),
    )
    try:
        start(name=f"{root}-{epoch}")
    except ClientError as error:
        if error.response["Error"]["Code"] != "ExecutionAlreadyExists":
            raise
        # A restored table counts its epochs again, and Step Functions remembers a name for 90 days.
        start(name=f"{root}-{epoch}-{secrets.token_hex(4)}")


def end_wait(token: str) -> None:
    try:
        aws.client("stepfunctions").send_task_success(taskToken=token, output="{}")
    except ClientError as error:
        if error.response["Error"]["Code"] not in _WAIT_IS_OVER:
            raise

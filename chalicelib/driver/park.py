"""The `park` function: leave a task token where senders will find it. The waiting is Step Functions'."""

from __future__ import annotations

from typing import Any

from chalicelib.driver.wake import end_wait
from chalicelib.store import inbox, leases

# How long after its timer a parked driver may take to come back, before `sweep` replaces it.
_SLACK = 90


def handle(event: dict[str, Any]) -> dict[str, Any]:
    root, epoch = event["root"], event["epoch"]
    driving = leases.renew(root, epoch, event["seconds"] + _SLACK)
    if driving:
        leases.put_token(root, epoch, event["token"])
    # A sender writes and then looks for the token. This wrote the token and now looks: one of them sees the other.
    if not driving or not inbox.is_empty(root):
        end_wait(event["token"])
    return {}

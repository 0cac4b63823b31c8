"""The `park` function: leave a task token where senders will find it. The waiting is Step Functions'.

The wait's timer runs while this function starts. So it may run after its wait is over, and must then spoil nothing.
"""

from __future__ import annotations

from typing import Any

from chalicelib.driver.wake import end_wait
from chalicelib.store import inbox, leases


def handle(event: dict[str, Any]) -> dict[str, Any]:
    root = event["root"]
    newest = leases.put_token(root, event["epoch"], event.get("history", 0), event["token"])
    # A sender writes and then looks for the token. This wrote the token and now looks: one of them sees the other.
    if not newest or not inbox.is_empty(root):
        end_wait(event["token"])
    return {}

"""Operations start and fail only for a reason."""

import re

from tests.simulation.history import BUILDING
from tests.simulation.invariants.base import Invariant
from tests.simulation.scheduler import require

# What the user's own requests can lead to, with no fault anywhere.
_ASKED_FOR = (
    "cancelled|superseded|protected|holds data|belongs to the stack|Resource ID was not provided|not created|SUSPENDED"
)


class UnattendedWorkIsModest(Invariant):
    """It never carries on an operation that failed or was cancelled, and leaves a suspended stack alone."""

    def reported(self, stack, event):
        if event.reason.startswith(("Repairing", "Restarting")):
            require(stack.settled, f"{event.reason} began after {self._last(stack, BUILDING)}")
        if event.resource is None and event.status.value == "IN_PROGRESS" and event.depth and not stack.busy:
            require(not stack.suspended, f"Work began in {event.stack_name}, which is suspended")

    def _last(self, stack, actions):
        return next(
            (each for each in reversed(stack.operations) if each.action in actions and each.cause == "request"), None
        )


class FailuresHaveCauses(Invariant):
    def ended(self, stack, operation):
        if operation.status == "FAILED" and self.story.world.calm:
            troubled = any(
                each.status == "FAILED" and "superseded" not in each.reason for each in stack.operations[:-1]
            )
            troubled |= stack.requests[0].action == "ADOPT" or any(each.action == "RESTORE" for each in stack.requests)
            # The request before it never got as far as the move that it names.
            overtook = any(each.status != "COMPLETE" for each in stack.operations[-2:-1])
            troubled |= overtook and "moved_from: The stack has no resource" in operation.reason
            require(troubled or re.search(_ASKED_FOR, operation.reason), f"It failed for nothing: {operation.reason}")

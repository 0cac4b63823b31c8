"""A stack as clients should see it, when the driver may not yet have taken up the newest request."""

from __future__ import annotations

import dataclasses

from chalicelib.engine.model import IN_PROGRESS, Stack, Wanted


def seen(wanted: Wanted, stack: Stack | None) -> Stack:
    """The root. A request shows from the moment that it is stored, so no client takes the last result for its own."""
    stack = stack or Stack(wanted.root, wanted.name, wanted.created, source=wanted.source)
    if stack.generation >= wanted.generation or stack.deleted:
        return stack
    shown = dataclasses.replace(
        stack, action=wanted.action, status=IN_PROGRESS, reason=f"Stack {wanted.action} started"
    )
    if wanted.action in ("CREATE", "UPDATE", "ADOPT") or not stack.generation:
        shown.source, shown.description, shown.parameters = wanted.source, wanted.description, wanted.parameters
    if wanted.action == "UPDATE":
        shown.updated = wanted.at
    return shown

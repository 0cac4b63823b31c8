"""Put a network or a router on chosen agents."""

from __future__ import annotations

from collections.abc import Iterable

from chalicelib.cloud.client import segment
from chalicelib.resources.context import Context


def schedule(ctx: Context, role: str, kind: str, wanted: Iterable[str]) -> None:
    """`role` and `kind` are "dhcp" and "network", or "l3" and "router"."""
    listed = ctx.cloud.list("network", f"/{kind}s/{segment(ctx.id)}/{role}-agents", "agents")
    current = {agent["id"] for agent in listed}
    for agent in sorted(current - set(wanted)):  # First, because a plain router can be on only one.
        ctx.cloud.delete("network", f"/agents/{segment(agent)}/{role}-{kind}s/{segment(ctx.id)}")
    for agent in sorted(set(wanted) - current):
        ctx.cloud.post("network", f"/agents/{segment(agent)}/{role}-{kind}s", {f"{kind}_id": ctx.id})

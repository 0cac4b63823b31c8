"""Read the servers of one batch from listings that they share, and not each with requests of its own."""

from __future__ import annotations

from collections.abc import Iterable

from chalicelib.resources.context import Context
from chalicelib.resources.nova import api
from chalicelib.resources.nova.api import Json


def server(ctx: Context) -> Json | None:
    """None if it must be read alone. Only a step that does nothing but read can trust a listing made before it ran."""
    only_reads = ctx.step.reading or ctx.host.fetched is not None
    return api.active_peer(ctx) if only_reads and api.among_many(ctx) else None


def ports(ctx: Context) -> list[Json] | None:
    return _ports(ctx)[ctx.id or ""] if server(ctx) else None


def floating_ips(ctx: Context, port: str) -> list[Json] | None:
    def fetch() -> dict[str, list[Json]]:
        return _by(ctx, "floatingips", "port_id", (each["id"] for held in _ports(ctx).values() for each in held))

    return ctx.cloud.once(f"floating IPs of {ctx.host.peers[0]}", fetch)[port] if server(ctx) else None


def _ports(ctx: Context) -> dict[str, list[Json]]:
    return ctx.cloud.once(
        f"ports of {ctx.host.peers[0]}", lambda: _by(ctx, "ports", "device_id", api.active_peers(ctx))
    )


def _by(ctx: Context, collection: str, field: str, values: Iterable[str]) -> dict[str, list[Json]]:
    """Neutron's objects, for each of these values of a field."""
    found: dict[str, list[Json]] = {value: [] for value in values}
    for some in api.in_chunks(list(found)):
        for each in ctx.cloud.list("network", f"/{collection}", collection, {field: some}):
            if each.get(field) in some:
                found[each[field]].append(each)
    return found

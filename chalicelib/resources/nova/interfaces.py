"""Bringing a running server's interfaces to a list of `networks`, touching as few as can be.

`ctx.data["interfaces"]` maps each port that the template accounts for to the entry that it serves. A port that someone
else attached is left alone. Updates, giving way to a replacement and rolling back are all this one movement.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.resources import addressing
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.nova import api, floating, peers, ports
from chalicelib.resources.nova.api import Json
from chalicelib.resources.phases import ask_again, asked, hurry, once

DETACH_AGAIN_AFTER = 30.0  # Nova reports no failure of a detach: the port just stays.
CACHE_WAIT = 30.0


def is_automatic(entries: Sequence[Json] | None) -> bool:
    return not entries or entries[0].get("allocate_network") == "auto"


def explicit(entries: Sequence[Json] | None) -> list[Json]:
    return [each for each in entries or () if not each.get("allocate_network")]


def pair(entries: Sequence[Json], candidates: Callable[[Json], list[str]]) -> dict[str, int]:
    """Port id -> the index of its entry, for as many entries as can have one. Candidates come best first."""
    paired: dict[str, int] = {}

    def place(index: int, tried: set[str]) -> bool:
        options = candidates(entries[index])
        for port in sorted(options, key=lambda each: each in paired):  # Move no other entry if a port is free.
            if port not in tried:
                tried.add(port)
                if port not in paired or place(paired[port], tried):
                    paired[port] = index
                    return True
        return False

    # If there are too few ports, the entries that say most keep theirs.
    keys = ("port", "fixed_ip", "subnet")
    for index in sorted(range(len(entries)), key=lambda i: [not entries[i].get(key) for key in keys]):
        place(index, set())
    return paired


def accounted(ctx: Context, applied: Sequence[Json] | None, attached: list[Json]) -> dict[str, Json]:
    """The record of ports and entries, worked out from the entries last applied if there is none yet."""
    if "interfaces" not in ctx.data:
        entries = explicit(applied)
        oldest_first = sorted(attached, key=lambda port: port.get("created_at") or "")
        paired = pair(entries, lambda entry: [port["id"] for port in oldest_first if ports.fits(entry, port)])
        record = {port: entries[index] for port, index in paired.items()}
        if is_automatic(applied):
            record = {port["id"]: {"network": port["network_id"]} for port in oldest_first[:1]}
        ctx.data["interfaces"] = record
    known: dict[str, Json] = ctx.data["interfaces"]
    return known


def converge(ctx: Context, applied: Sequence[Json] | None, wanted: Sequence[Json] | None, groups: list[str]) -> bool:
    attached = ports.where(ctx, device_id=ctx.id)
    known = accounted(ctx, applied, attached)
    entries = _chosen_network(ctx, wanted) if is_automatic(wanted) else explicit(wanted)
    kept = pair(entries, lambda entry: _candidates(entry, attached, known))
    if not _detach(ctx, {port["id"]: port for port in attached}, known, kept):
        return False
    for found in (each for each in attached if each["id"] in kept):
        _readdress(ctx, found, known.get(found["id"], {}), entries[kept[found["id"]]])
    for port, index in kept.items():
        _serve(ctx, port, known, entries[index])
    missing = [index for index in range(len(entries)) if index not in kept.values()]
    if missing and not ctx.state.get("attaching"):
        ports.discard(ctx, keep=kept)  # A detached port may hold the address that a new one needs.
        ctx.state["attaching"] = True
    if missing:
        _attach(ctx, missing[0], entries[missing[0]], groups, known, kept)
        return False
    ports.discard(ctx, keep=kept)
    return True


def detach(ctx: Context, applied: Sequence[Json], going: Callable[[Json], bool]) -> bool:
    """Detach the interfaces of some entries, and leave the others exactly as they are."""
    attached = {port["id"]: port for port in ports.where(ctx, device_id=ctx.id)}
    known = accounted(ctx, applied, list(attached.values()))
    kept = {port: 0 for port, entry in known.items() if not going(entry)}
    if not _detach(ctx, attached, known, kept):
        return False
    ports.discard(ctx, keep=kept)
    return True


def _readdress(ctx: Context, port: Json, before: Json, entry: Json) -> None:
    """An interface whose addresses the cloud chooses gets new ones for those that it has lent, or is to leave."""
    chooses = not any(entry.get(key) for key in ("port", "subnet", "fixed_ip"))
    if not chooses or (entry.get(ports.EXTRAS) or {}).get("no_fixed_ips"):
        return
    if (kept := addressing.staying(ctx, port)) != port["fixed_ips"] and before.get("floating_ip"):
        floating.unpoint(ctx, before["floating_ip"], port["id"])
    if kept != port["fixed_ips"] or not kept or ctx.old["networks"] == ctx.props["networks"]:
        addressing.set_addresses(ctx, port, addressing.completed(ctx, port))


def _candidates(entry: Json, attached: list[Json], known: dict[str, Json]) -> list[str]:
    def serves(port: Json) -> bool:
        before = known.get(port["id"])
        if before is None:
            return bool(entry.get("port") == port["id"])
        if before.get("port") and not entry.get("port"):  # It belongs to another resource, which may be going.
            return False
        return before.get("tag") == entry.get("tag") and ports.fits(entry, port)

    return sorted((port["id"] for port in attached if serves(port)), key=lambda port: known.get(port) != entry)


def _detach(ctx: Context, attached: dict[str, Json], known: dict[str, Json], kept: dict[str, int]) -> bool:
    for port in [each for each in known if each not in kept and each != ctx.state.get("next")]:
        if floating_ip := known[port].get("floating_ip"):
            floating.unpoint(ctx, floating_ip, port)
        if port not in attached:
            del known[port]
            continue
        since = ctx.state.setdefault("detaching", {}).setdefault(port, ctx.now)
        if ctx.now - since > DETACH_AGAIN_AFTER:
            del ctx.state["detaching"][port]
            message = f"Nova did not detach port {port} from server {ctx.id}"
            raise ask_again(ctx, f"detach {port}", message, "InterfaceDetachFailed")
        if not asked(ctx, f"detach {port}") and api.busy(api.fetch(ctx)):
            ctx.state["detaching"][port] = ctx.now
            return False
        ctx.state["leaving"] = {"mac": attached[port]["mac_address"], "at": ctx.now}
        path = api.path(ctx, f"/os-interface/{segment(port)}")
        once(ctx, f"detach {port}", functools.partial(ctx.cloud.delete, "compute", path))
        return False
    # Until the port has left Nova's own record, a resize fails without a word and attributes are stale.
    if (leaving := ctx.state.get("leaving")) and ctx.now - leaving["at"] < CACHE_WAIT:
        shown = [each for held in api.fetch(ctx)["addresses"].values() for each in held]
        if any(each.get("OS-EXT-IPS-MAC:mac_addr") == leaving["mac"] for each in shown):
            return False
    ctx.state.pop("leaving", None)
    return True


def _serve(ctx: Context, port: str, known: dict[str, Json], entry: Json) -> None:
    """Make an attached port serve this entry."""
    before = known.get(port, {})
    if before != entry:
        if not entry.get("port"):
            ports.adjust(ctx, port, before, entry)
        if before.get("floating_ip") not in (None, "", entry.get("floating_ip")):
            floating.unpoint(ctx, before["floating_ip"], port)
        known[port] = entry
    if entry.get("floating_ip"):
        floating.point(ctx, entry["floating_ip"], port, entry.get("fixed_ip"))


def _attach(
    ctx: Context, index: int, entry: Json, groups: list[str], known: dict[str, Json], kept: dict[str, int]
) -> None:
    if api.busy(api.fetch_sound(ctx)):
        return
    hurry(ctx)  # Nova answers an attach only once it is made.
    port = entry.get("port") or ports.provide(ctx, index, entry, groups, taken=kept)
    if ctx.state.get("next") != port:
        # Stored before the call, so that the port is known as ours even if the reply is lost.
        ctx.state["next"], known[port] = port, entry
        return
    body = {"port_id": port} | ({"tag": entry["tag"]} if entry.get("tag") else {})
    ctx.cloud.post("compute", api.path(ctx, "/os-interface"), {"interfaceAttachment": body}, microversion="2.49")
    ports.restore_labels(ctx, port, entry)


def usable_networks(ctx: Context) -> list[str]:
    project = ctx.cloud.access.project_id
    listed = ctx.cloud.list("network", "/networks", "networks")
    return [each["id"] for each in listed if each.get("shared") or each.get("project_id") == project]


def _chosen_network(ctx: Context, wanted: Sequence[Json] | None) -> list[Json]:
    """What Nova would choose at boot: the only network that the project can use."""
    project, usable = ctx.cloud.access.project_id, usable_networks(ctx)
    if len(usable) > 1:
        raise Failed("Multiple possible networks found. Name one in networks", "UnableToAutoAllocateNetwork")
    if not usable and wanted:
        try:
            usable = [ctx.cloud.get("network", f"/auto-allocated-topology/{project}")["auto_allocated_topology"]["id"]]
        except NotFound:
            raise Failed("This cloud cannot allocate a network", "UnableToAutoAllocateNetwork") from None
    return [{"network": network} for network in usable]


def observed(ctx: Context, entries: list[Json]) -> list[Json]:
    """The entries that still have an interface."""
    attached = peers.ports(ctx) or ports.where(ctx, device_id=ctx.id)
    paired = pair(entries, lambda entry: [port["id"] for port in attached if ports.fits(entry, port)])
    return [entry for index, entry in enumerate(entries) if index in paired.values()]

"""What Swift and Zaqar have in common: a place in the cloud where a guest and Latent leave things for each other.

A place is plain data, kept in `ctx.data`. It is stored before anything is made, so a delete always knows of it.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.signals import swift, zaqar
from chalicelib.settings import settings
from chalicelib.template.plain import NotPlain, from_json

Place = dict[str, Any]

POLL = 2.0  # Seconds. Neither service tells anyone that a signal has come.
SWIFT = ("TEMP_URL_SIGNAL", "POLL_TEMP_URL")
ZAQAR = ("ZAQAR_SIGNAL", "ZAQAR_MESSAGE")
FRONT = ("HEAT_SIGNAL", "POLL_SERVER_HEAT")


def is_latents(transport: object) -> bool:
    """Whether a guest that uses the transport calls this service. In a preview, it may be UNKNOWN."""
    return transport in ("POLL_SERVER_CFN", "CFN_SIGNAL", "TOKEN_SIGNAL", *FRONT)


def choose(
    ctx: Context, transport: str, container: str | None = None, *, own_agent: bool = False
) -> tuple[bool, Place | None]:
    """Whether the transport can be had, and its place if it has one. If not, an event says that a URL stands in."""
    place, lack = None, ""
    if transport in SWIFT and not (place := swift.locate(ctx, container)):
        lack = "this cloud has no Swift"
    elif transport in ZAQAR and own_agent:
        lack = "Latent's agent does not speak to Zaqar"
    elif transport in ZAQAR and not (place := zaqar.locate(ctx)):
        lack = "this cloud has no Zaqar" if settings().stack_domain else "no stack domain is set up for guests' users"
    elif transport in FRONT and not settings().keystone_front:
        lack = "the Keystone front is switched off"
    if lack:
        _note_lack(ctx, transport, lack)
    return not lack, place


def make(ctx: Context, transport: str, place: Place, *, history: bool = False) -> bool:
    """False if the place turns out to be of no use. Nothing is then left of it, and an event says so."""
    if place["service"] == "zaqar":
        zaqar.make(place)
    elif lack := swift.make(ctx, place, history=history):
        _note_lack(ctx, transport, lack)
        return False
    return True


def _note_lack(ctx: Context, transport: str, lack: str) -> None:
    ctx.notes.append(f"{transport} is not available, because {lack}. The guest gets a signed URL instead.")


def open_mailbox(ctx: Context, transport: str, *, history: bool = False, own_agent: bool = False) -> bool:
    """Set up where signals go. False means: store the context, and call again.

    Afterwards `ctx.data["transport"]` is the one really used, and `ctx.data["mailbox"]` its place, if it has one.
    """
    if "transport" not in ctx.data:
        available, place = choose(ctx, transport, own_agent=own_agent)
        ctx.data["transport"] = transport if available else "CFN_SIGNAL"
        if place:
            ctx.data["mailbox"] = place
            return False
    if (place := ctx.data.get("mailbox")) and not place.get("ready"):
        place["ready"] = make(ctx, transport, place, history=history)
        if not place["ready"]:
            ctx.data["transport"] = "CFN_SIGNAL"
            del ctx.data["mailbox"]
    return True


def collect(ctx: Context, place: Place, name: str, known: Collection[str] = ()) -> dict[str, Any]:
    """Signals left under this object's or queue's name, oldest first, each by a key that is its alone."""
    if place["service"] == "zaqar":
        return zaqar.history(place, name, known)
    return {key: _parsed(text) for key, text in swift.history(ctx.cloud, place, name, known).items()}


def collect_one(ctx: Context, place: Place, name: str) -> list[Any]:
    """A list of the first signal, or an empty one."""
    if place["service"] == "zaqar":
        return list(zaqar.history(place, name, ()).values())[:1]
    held = swift.read(ctx.cloud, place, name)
    return [_parsed(held[1])] if held else []


def empty(ctx: Context, place: Place) -> bool:
    if place["service"] == "swift":
        return swift.empty(ctx.cloud, place)
    zaqar.empty(place)
    return True


def remove(ctx: Context, place: Place | None) -> bool:
    """False while something remains."""
    if place and place["service"] == "swift":
        return swift.remove(ctx.cloud, place)
    if place:
        zaqar.remove(place)
    return True


def _parsed(text: str) -> Any:
    try:
        value = from_json(text, last_key_wins=True) if text.strip() else None
    except NotPlain:
        raise Failed(f"Failed to parse JSON data: {text[:200]}") from None
    return value

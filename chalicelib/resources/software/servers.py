"""What a deployment needs to know of its server, which may be in any stack of the project, or in none."""

from __future__ import annotations

from typing import Any

from chalicelib.cloud import errors
from chalicelib.cloud.client import segment
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.nova import api
from chalicelib.resources.software import consoles, delivery, own_agent, rows
from chalicelib.resources.words import Action

_ASLEEP = {
    "SUSPENDED": "suspended",
    "PAUSED": "paused",
    "SHUTOFF": "stopped",
    "SHELVED": "shelved",
    "SHELVED_OFFLOADED": "shelved",
}


def cannot_take_deployments(ctx: Context) -> bool:
    """Whether a stack made the server, as its marker shows, and gave it no way to poll."""
    if _agent(ctx) or not rows.is_id(ctx.props["server"]):
        return False
    prefix = ctx.marker.partition("-")[0] + "-"
    tags = (_in_nova(ctx) or {}).get("tags", ())
    return any(tag.startswith(prefix) and len(tag) == len(ctx.marker) for tag in tags)


def is_gone(ctx: Context) -> bool:
    server = rows.server(ctx.records, ctx.props["server"])
    if server.agent and not server.agent["in_nova"]:
        return bool(server.agent["polls_latent"] and server.asked is None)  # No agent ever stood behind it.
    return _in_nova(ctx) is None


def asleep(ctx: Context) -> str | None:
    """The server's state in words, if it is one in which no agent runs."""
    return _ASLEEP.get((_in_nova(ctx) or {}).get("status", ""))


def why_silent(ctx: Context, config_id: str) -> str:
    server = rows.server(ctx.records, ctx.props["server"])
    if server.agent is None:
        return f"no answer came, and no stack has a server {ctx.props['server']} that takes deployments"
    if not server.agent["polls_latent"]:
        return "no answer came. Whether the server fetched its configuration from Swift or Zaqar cannot be seen"
    if server.asked is None:
        return f"the server never asked for its configuration. {_remedy(ctx, server.agent)}"
    if config_id not in server.asked:
        return "the server stopped asking for its configuration before this one was ready. An earlier one may hang"
    return "the server fetched this configuration but never answered. It may hang, or lack the hook for its group"


def early_warning(ctx: Context) -> str | None:
    """What to say of a server from which nothing has been heard for a few minutes. None if it does poll."""
    server = rows.server(ctx.records, ctx.props["server"])
    if server.agent is None or (server.agent["polls_latent"] and server.asked is not None):
        return None
    what = "asked for its configuration" if server.agent["polls_latent"] else "answered through Swift or Zaqar"
    return f"The server has not yet {what}. {_remedy(ctx, server.agent)}"


def _remedy(ctx: Context, agent: dict[str, Any]) -> str:
    reach = f"can reach {ctx.guest.endpoint if agent['polls_latent'] else 'that service'}"
    if agent.get("own"):
        return f"Check that its image has cloud-init and systemd, that its user data has finished, and that it {reach}"
    return f"Check that it runs os-collect-config, and {reach}" + (f". {own_agent.REMEDY}" if agent["in_nova"] else "")


def console_log(ctx: Context) -> str:
    server = ctx.props["server"]
    return (
        consoles.ending(ctx, server, server) if rows.is_id(server) and (_agent(ctx) or {}).get("in_nova", True) else ""
    )


def has_own_agent(ctx: Context) -> bool:
    return bool((_agent(ctx) or {}).get("own"))


def has_outlets(ctx: Context) -> bool:
    return bool((_agent(ctx) or {}).get("outlets"))


def needs_repeating(ctx: Context) -> bool:
    return delivery.needs_repeating(_agent(ctx))


def push(ctx: Context) -> None:
    try:
        delivery.push(ctx.cloud, ctx.records, ctx.props["server"])
    except errors.NotFound:
        if ctx.step.action is not Action.DELETE:
            raise Failed("The Swift container from which the server reads its metadata is gone") from None


def _agent(ctx: Context) -> dict[str, Any] | None:
    return ctx.records.get(rows.GUEST, rows.guest_key(ctx.props["server"], "agent"))


def _in_nova(ctx: Context) -> dict[str, Any] | None:
    if not rows.is_id(ctx.props["server"]):
        return None
    try:
        reply = ctx.cloud.get("compute", f"/servers/{segment(ctx.props['server'])}", microversion=api.READING)
    except (errors.NotFound, errors.NoService):
        return None
    return dict(reply["server"])

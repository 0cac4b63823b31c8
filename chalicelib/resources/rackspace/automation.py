"""Rackspace's own automation, which reports through a server's metadata and must finish before anyone logs in."""

from __future__ import annotations

from collections.abc import Mapping

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed


def awaited(ctx: Context, metadata: Mapping[str, str]) -> str | None:
    """What has not finished yet, if anything."""
    roles = ctx.cloud.access.role_names or ()
    if "rack_connect" in roles and not _rack_connect(ctx, metadata):
        return "RackConnect automation has not finished"
    if "rax_managed" in roles and not _managed_cloud(metadata):
        return "Managed Cloud automation has not finished"
    return None


def _rack_connect(ctx: Context, metadata: Mapping[str, str]) -> bool:
    status = metadata.get("rackconnect_automation_status")
    if status == "FAILED":
        raise Failed("RackConnect automation FAILED")
    if status not in (None, "DEPLOYING", "DEPLOYED", "UNPROCESSABLE"):
        raise Failed(f"Unknown RackConnect automation status: {status}")
    if status == "UNPROCESSABLE" and not ctx.state.get("warned"):
        reason = metadata.get("rackconnect_unprocessable_reason", "no reason was given")
        ctx.notes.append(f"Warning: RackConnect cannot process this server: {reason}")
        ctx.state["warned"] = True
    return status in ("DEPLOYED", "UNPROCESSABLE")


def _managed_cloud(metadata: Mapping[str, str]) -> bool:
    status = metadata.get("rax_service_level_automation")
    if status == "Build Error":
        raise Failed("Managed Cloud automation failed")
    if status not in (None, "In Progress", "Complete"):
        raise Failed(f"Unknown Managed Cloud automation status: {status}")
    return status == "Complete"

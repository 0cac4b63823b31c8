"""A deployment's wait for its answer, and what it tells the user meanwhile."""

from __future__ import annotations

from typing import Any

from chalicelib import heat_wording
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Result, Waiting
from chalicelib.resources.signals import places
from chalicelib.resources.software import consoles, derived, own_agent, rows, servers

WARN_AFTER = 180  # Seconds of silence. A deployment begins when its server is ACTIVE, and most boot in less.
_RECHECK = 30  # Seconds between looks at whether the server still exists, in a delete.


def await_one(ctx: Context, action: str) -> Result:
    mailbox = ctx.data.get("mailbox")
    answers = [ctx.signals["body"]] if ctx.signals.get("serial") == ctx.step.serial else []
    if not answers and mailbox:
        answers = places.collect_one(ctx, mailbox, ctx.data["row"]["config_id"])
    if answers:
        return _accept(ctx, answers[0])
    if action == "DELETE" and servers.is_gone(ctx):
        return Done()
    _note_progress(ctx)
    asleep = servers.asleep(ctx) if action == "DELETE" else None
    if asleep and ctx.state.get("asleep") != asleep:
        ctx.notes.append(
            f"The server {ctx.props['server']} is {asleep}, so it cannot run this. Start it, or delete it, to go on"
        )
    ctx.state["asleep"], until = asleep, ctx.step.deadline - consoles.MARGIN
    if ctx.now >= until:
        reason = f"Timed out: {_why(ctx)}"
        record(ctx, status="FAILED", status_reason=reason)
        raise Failed(reason + servers.console_log(ctx), "Timeout")
    if not (asleep or "reported" in ctx.state or "warned" in ctx.state):
        if ctx.now < ctx.step.started + WARN_AFTER:
            until = min(until, ctx.step.started + WARN_AFTER)
        else:
            ctx.notes.extend(filter(None, [servers.early_warning(ctx)]))
            ctx.state["warned"] = True
    if mailbox or action == "DELETE":
        until = min(until, ctx.now + (places.POLL if mailbox else _RECHECK))
    return Waiting(until, f"the server {ctx.props['server']} {f'is {asleep}' if asleep else 'has not answered'}")


def record(ctx: Context, **changes: Any) -> None:
    """Change the deployment as the API shows it."""
    now = rows.timestamp(ctx.now)
    fresh = {"id": ctx.id, "server_id": ctx.props["server"], "config_id": None, "output_values": None}
    row = {**ctx.data["row"], "updated_time": now} if "row" in ctx.data else {**fresh, "creation_time": now}
    ctx.data["row"] = row | {"input_values": ctx.props["input_values"] or {}} | changes
    owner = [ctx.guest.grant.root, ctx.guest.grant.version]
    ctx.publish(rows.DEPLOYMENT, str(ctx.id), ctx.data["row"] | {"owner": owner})


def _accept(ctx: Context, answer: Any) -> Done:
    values, fault = derived.verdict(ctx.data.get("outputs", []), answer)
    values = (ctx.data["row"]["output_values"] or {}) | values
    status = "FAILED" if fault else "COMPLETE"
    record(ctx, output_values=values, status=status, status_reason=fault or "Outputs received")
    if fault:
        raise Failed(f"{heat_wording.DEPLOYMENT_FAILED}: {fault}")
    return Done()


def _note_progress(ctx: Context) -> None:
    """The output goes in the attributes. It may hold a secret, and events end up in logs."""
    signalled = ctx.signals.get("progress", {})
    report = signalled["report"] if signalled.get("serial") == ctx.step.serial else None
    if ctx.data.get("own_agent") and (mailbox := ctx.data.get("mailbox")):
        left = places.collect_one(ctx, mailbox, derived.progress_object(ctx.data["row"]["config_id"]))
        report = own_agent.progress(left[0]) if left else None
    if not report or ctx.state.get("reported") == (size := report["size"]):
        return
    ctx.state["reported"] = size
    printed = {name: report.get(name) for name in derived.STANDARD_OUTPUTS}
    record(ctx, output_values=(ctx.data["row"]["output_values"] or {}) | printed)
    ctx.notes.append(heat_wording.CONFIG_RUNNING + (f", and has printed {size:,} bytes" if size else ""))


def _why(ctx: Context) -> str:
    if asleep := ctx.state["asleep"]:
        return f"the server is {asleep}"
    if "reported" in ctx.state:
        return "the config started and has not ended. deploy_stdout and deploy_stderr have its last lines"
    return servers.why_silent(ctx, ctx.data["row"]["config_id"])

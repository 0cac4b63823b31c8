"""Wait conditions: they finish when their handle has had enough signals."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from chalicelib.resources.context import Context, Linked
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result, Waiting
from chalicelib.resources.protocols import BadSignal, Expecting, Local
from chalicelib.resources.schema import Attribute, Props, integer, number, string
from chalicelib.resources.signals import handles, places
from chalicelib.resources.software import consoles

_LONGEST = 43_200
_MOST_SHOWN = 1000  # Made-up signals, with NO_SIGNAL.
_MOST_LOGS = 2
_CFN_HANDLES = (handles.CfnHandle.name, handles.UpdateHandle.name)


class WaitCondition(ResourceType, Expecting, Local):
    """Holds back whatever depends on it until guests have signalled its handle."""

    name = "OS::Heat::WaitCondition"
    clears_links = True
    properties = {
        "handle": string("The handle's reference.", required=True),
        "timeout": number("Seconds to wait.", required=True, minimum=1, maximum=_LONGEST),
        "count": integer("How many successes to wait for.", default=1, minimum=1, update=True),
    }
    attributes = {"data": Attribute("JSON text: each signal's data, by its id.")}
    accepts: Sequence[str] = (handles.Handle.name, *_CFN_HANDLES)
    errors = "WaitCondition"  # Begins the kind of each failure.

    def links(self, props: Props) -> Mapping[str, str]:
        return {"handle": _lower(props)["handle"]}

    def runs_locally(self, ctx: Context) -> bool:
        return _mailbox(ctx) is None and not _servers(ctx)

    def is_overdue(self, state: Mapping[str, Any]) -> bool:
        return "overdue" in state

    def attribute(self, ctx: Context, name: str, path: Sequence[Any]) -> Any:
        if name not in self.attributes or ctx.id is None:
            return super().attribute(ctx, name, path)
        return json.dumps({key: entry["data"] for key, entry in _received(ctx).items()})

    def create(self, ctx: Context) -> Result:
        props = _lower(ctx.props)
        handle = self._handle(ctx)
        ctx.id = ctx.id or ctx.physical_name()
        if handle.data.get("transport") == "NO_SIGNAL":
            for _ in range(min(props["count"], _MOST_SHOWN) - len(ctx.data.get("received", ()))):
                _take(ctx, None)
            return Done()
        news = self._collect(ctx)
        received = _received(ctx)
        failures = [str(entry["reason"]) for entry in received.values() if entry["status"] != "SUCCESS"]
        if failures:
            raise Failed(";".join(failures), f"{self.errors}Failure")
        if len(received) >= props["count"]:
            ctx.data["received"] = received  # They outlast the handle's, which deleting another condition clears.
            return Done()
        progress = f"{len(received)} of {props['count']} signals arrived"
        until = ctx.step.started + props["timeout"]
        last_look = min(until, ctx.step.deadline - consoles.MARGIN)
        if ctx.now < last_look or news:
            until = last_look
        elif not self.is_overdue(ctx.state):
            ctx.state["overdue"] = True
            return Pending(0)
        elif ctx.now >= until:
            reasons = ";".join(str(entry["reason"]) for entry in received.values())
            message = f"{progress} in {props['timeout']:g} seconds{f' - {reasons}' if reasons else ''}"
            raise Failed(message + _console_logs(ctx), f"{self.errors}Timeout")
        elif logs := _console_logs(ctx):  # The stack's time is about to be up.
            raise Failed(f"Timed out: {progress}{logs}", "Timeout")
        if _mailbox(ctx):
            until = ctx.now if news else min(until, ctx.now + places.POLL)
        return Waiting(until, progress)

    def update(self, ctx: Context) -> Result:
        return self.create(ctx)

    def delete(self, ctx: Context) -> Result:
        mailbox = _mailbox(ctx)
        return Pending() if mailbox and self.clears_links and not places.empty(ctx, mailbox) else Done()

    def _handle(self, ctx: Context) -> Linked:
        handle = ctx.links.get("handle")
        if handle is None or handle.type not in self.accepts:
            # A reference may be a signed URL, which a status reason must not give away.
            what = handle.name if handle else _lower(ctx.props)["handle"].partition("?")[0]
            raise Failed(f"{what} is not a valid wait condition handle. Give a reference to an {self.accepts[0]}.")
        return handle

    def _collect(self, ctx: Context) -> bool:
        """Take in what has come to Swift or Zaqar. Whether there was anything."""
        if not (mailbox := _mailbox(ctx)):
            return False
        known = ctx.data.setdefault("collected", [])
        found = places.collect(ctx, mailbox, handles.NAME, set(known))
        for key, body in found.items():
            _take(ctx, body)
            known.append(key)
        if found and len(json.dumps(ctx.data["received"])) > handles.MAX_KEPT:
            ctx.data["received"] = {}
            raise Failed(f"The signals hold more than {handles.MAX_KEPT // 2**20} MB in all")
        return bool(found)


class CfnWaitCondition(WaitCondition):
    """Holds back whatever depends on it until guests have signalled its handle."""

    name = "AWS::CloudFormation::WaitCondition"
    properties = {
        "Handle": string("The handle's reference, a signed URL.", required=True),
        "Timeout": integer("Seconds to wait.", required=True, minimum=1, maximum=_LONGEST),
        "Count": WaitCondition.properties["count"],
    }
    attributes = {"Data": WaitCondition.attributes["data"]}
    accepts = _CFN_HANDLES


class SwiftSignal(WaitCondition):
    """Holds back whatever depends on it until guests have put signals in Swift."""

    name = "OS::Heat::SwiftSignal"
    clears_links = False
    properties = WaitCondition.properties | {
        "count": integer("How many successes to wait for.", default=1, minimum=1, maximum=1000)
    }
    accepts = (handles.SwiftHandle.name,)
    errors = "SwiftSignal"


def _lower(mapping: Mapping[str, Any]) -> Props:
    """CloudFormation's names are Heat's with a capital."""
    return Props({key.lower(): value for key, value in mapping.items()})


def _mailbox(ctx: Context) -> places.Place | None:
    return ctx.links["handle"].data.get("mailbox") if "handle" in ctx.links else None


def _servers(ctx: Context) -> list[Linked]:
    return [each for label, each in ctx.links.items() if label != "handle"]


def _console_logs(ctx: Context) -> str:
    """By default cfn-signal gives its server's id as the signal's."""
    received = _received(ctx)
    silent = [each for each in _servers(ctx) if each.id not in received and each.name not in received]
    return "".join(consoles.ending(ctx, str(each.id), f"{each.name} ({each.id})") for each in silent[:_MOST_LOGS])


def _received(ctx: Context) -> dict[str, Any]:
    direct = ctx.links["handle"].signals.get("metadata", {}) if "handle" in ctx.links else {}
    return {**ctx.data.get("received", {}), **{key: _lower(entry) for key, entry in direct.items()}}


def _take(ctx: Context, body: Any) -> None:
    """Nobody could refuse this signal when it was sent, so a malformed one fails the wait."""
    received = ctx.data.setdefault("received", {})
    if isinstance(body, dict):
        body = {key: value for key, value in body.items() if key in ("id", "status", "reason", "data")}
    try:
        key, entry = handles.admit(received, body)
    except BadSignal as error:
        raise Failed(str(error)) from None
    received[key] = entry

"""Wait condition handles: they take signals, and keep them for a condition to count."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Pending, ResourceType, Result
from chalicelib.resources.protocols import Adoptable, BadSignal, CalledBack, Local, Mailbox, Reaction, Referenced
from chalicelib.resources.schema import Attribute, Props, string
from chalicelib.resources.signals import places, swift, urls, zaqar
from chalicelib.template.values import size_of

NAME = "signal"  # Of the object or the queue in a handle's mailbox.
MAX_KEPT = 16 * 1024 * 1024  # By `size_of`, in all of one handle's signals.
_KEYS = ("id", "status", "reason", "data")


def admit(received: Mapping[str, Any], body: Any) -> tuple[str, dict[str, Any]]:
    """A signal's id and its entry, with whatever it left out filled in."""
    body = {} if body is None else body
    if not isinstance(body, dict) or not body.keys() <= set(_KEYS):
        raise BadSignal(f"Metadata format invalid: a signal is a JSON object with any of {', '.join(_KEYS)}")
    if body.get("status", "SUCCESS") not in ("SUCCESS", "FAILURE"):
        raise BadSignal("Metadata format invalid: the status must be SUCCESS or FAILURE")
    number = len(received) + 1
    while "id" not in body and str(number) in received:  # Another sender chose this number as its id.
        number += 1
    entry = {"status": "SUCCESS", "reason": f"Signal {number} received", "data": None} | body
    return str(entry.pop("id", number)), entry


class BaseHandle(ResourceType, Adoptable, CalledBack, Local, Mailbox):
    def transport(self, props: Props) -> str:
        raise NotImplementedError

    def offer(self, ctx: Context) -> dict[str, Any]:
        """The attributes, once there is somewhere to send signals."""
        return {}

    def entry(self, received: Mapping[str, Any], body: Any) -> tuple[str, dict[str, Any]] | None:
        return admit(received, body)

    def signals_in(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        received = {
            key: entry
            for key, entry in metadata.items()
            if isinstance(entry, dict) and {"status", "reason", "data"} <= {name.lower() for name in entry}
        }
        return {"metadata": received} if received else {}

    def is_called_back(self, props: Props) -> bool:
        return places.is_latents(self.transport(props))

    def runs_locally(self, ctx: Context) -> bool:
        return self.transport(ctx.props) not in (*places.SWIFT, *places.ZAQAR)

    def create(self, ctx: Context) -> Result:
        if not places.open_mailbox(ctx, self.transport(ctx.props), history=True):
            return Pending(0)
        ctx.id = ctx.id or urls.user_id(ctx.guest.grant)
        return Done(self.offer(ctx))

    def adopt(self, ctx: Context) -> Result:
        return self.create(ctx)

    def delete(self, ctx: Context) -> Result:
        return Done() if places.remove(ctx, ctx.data.get("mailbox")) else Pending()

    def check_signal(self, ctx: Context, body: Any) -> None:
        self.entry({}, body)
        if ctx.signals.get("size", 0) + size_of(body) > MAX_KEPT:
            raise BadSignal(f"The signals to {ctx.name} would hold more than {MAX_KEPT // 2**20} MB in all")

    def on_signal(self, ctx: Context, body: Any) -> Reaction:
        # The API shows what is under "metadata" as the resource's metadata, as Heat does.
        received = ctx.signals.get("metadata", {})
        if not (admitted := self.entry(received, body)):
            return Reaction()
        key, entry = admitted
        replaced = size_of(received[key]) if key in received else 0
        ctx.signals["size"] = ctx.signals.get("size", 0) + size_of(entry) - replaced
        ctx.signals["metadata"] = received
        received[key] = entry
        said = {name.lower(): value for name, value in entry.items()}
        return Reaction(f"status:{said['status']} reason:{str(said['reason'])[:1000]}")


class Handle(BaseHandle):
    """Takes signals from guests, for an OS::Heat::WaitCondition to count."""

    name = "OS::Heat::WaitConditionHandle"
    properties = {
        "signal_transport": string(
            "How guests send their signals.",
            default="TOKEN_SIGNAL",
            allowed=["CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL", "TOKEN_SIGNAL"],
        )
    }
    attributes = {
        "token": Attribute("With TOKEN_SIGNAL, a token for this handle alone.", fixed=True, sensitive=True),
        "endpoint": Attribute("With TOKEN_SIGNAL, the URL to post to.", fixed=True),
        "curl_cli": Attribute("With TOKEN_SIGNAL, a command that sends a signal.", fixed=True, sensitive=True),
        "signal": Attribute("With other transports, JSON with their URL or login.", fixed=True, sensitive=True),
    }

    def transport(self, props: Props) -> str:
        return str(props["signal_transport"])

    def offer(self, ctx: Context) -> dict[str, Any]:
        if ctx.data["transport"] != "TOKEN_SIGNAL":
            return {"signal": json.dumps(_directions(ctx))}
        token, endpoint = ctx.guest.token, urls.resource_signal_url(ctx)
        headers = (f"X-Auth-Token: {token}", "Content-Type: application/json", "Accept: application/json")
        # Templates put this inside quotes of their own, so it has Heat's shape and no more.
        command = shlex.join(
            ["curl", "-i", "-X", "POST", *(word for each in headers for word in ("-H", each)), endpoint]
        )
        return {"token": token, "endpoint": endpoint, "curl_cli": command, "signal": "null"}


def _directions(ctx: Context) -> dict[str, Any]:
    match ctx.data["transport"]:
        case "CFN_SIGNAL":
            return {"alarm_url": urls.signed_url(ctx, "waitcondition")}
        case "HEAT_SIGNAL":
            return urls.login(ctx) | {"alarm_url": urls.resource_signal_url(ctx)}
        case "TEMP_URL_SIGNAL":
            return {"alarm_url": swift.temporary_url(ctx.data["mailbox"], NAME, "PUT")}
        case "ZAQAR_SIGNAL":
            return zaqar.login(ctx.data["mailbox"]) | {"queue_id": NAME}
    return {}


class SwiftHandle(BaseHandle, Referenced):
    """A temporary Swift URL to which guests put signals, for an OS::Heat::SwiftSignal. Its reference is the URL."""

    name = "OS::Heat::SwiftSignalHandle"
    attributes = {
        "token": Attribute("Empty: the URL is enough.", fixed=True),
        "endpoint": Attribute("The URL.", fixed=True, sensitive=True),
        "curl_cli": Attribute("A command that sends a signal.", fixed=True, sensitive=True),
    }

    def transport(self, props: Props) -> str:
        return "TEMP_URL_SIGNAL"

    def offer(self, ctx: Context) -> dict[str, Any]:
        url = _directions(ctx)["alarm_url"]
        return {"token": "", "endpoint": url, "curl_cli": f"curl -i -X PUT '{url}'"}

    sensitive_reference = True

    def reference(self, ctx: Context) -> Any:
        return ctx.attributes.get("endpoint")


class CfnHandle(BaseHandle, Referenced):
    """Takes signals from cfn-signal. Its reference is a signed URL for PUT."""

    name = "AWS::CloudFormation::WaitConditionHandle"

    def transport(self, props: Props) -> str:
        return "CFN_SIGNAL"

    sensitive_reference = True

    def reference(self, ctx: Context) -> Any:
        return urls.signed_url(ctx, "waitcondition") if ctx.id else None

    def entry(self, received: Mapping[str, Any], body: Any) -> tuple[str, dict[str, Any]] | None:
        if body is None:
            return None
        if not isinstance(body, dict) or body.keys() != {"Status", "Reason", "Data", "UniqueId"}:
            raise BadSignal("Metadata format invalid: a signal has exactly Status, Reason, Data and UniqueId")
        if body["Status"] not in ("SUCCESS", "FAILURE"):
            raise BadSignal("Metadata format invalid: Status must be SUCCESS or FAILURE")
        return str(body["UniqueId"]), {key: value for key, value in body.items() if key != "UniqueId"}


class UpdateHandle(CfnHandle):
    """A CloudFormation handle that every update replaces, so that its condition waits afresh."""

    name = "OS::Heat::UpdateWaitConditionHandle"

    def replaces(self, ctx: Context) -> Iterable[str]:
        return ["every update"]

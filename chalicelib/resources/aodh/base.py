"""What alarms share. Aodh keeps what is special to a kind in one field, its rule, and updates only whole alarms."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar
from urllib.parse import urlencode, urlsplit

from chalicelib.cloud.errors import Unavailable
from chalicelib.resources.aodh import trusted
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Result
from chalicelib.resources.markers import Body, Marker
from chalicelib.resources.protocols import Linking, Suspendable
from chalicelib.resources.rest import RestType, agrees
from chalicelib.resources.schema import Property, Props, boolean, integer, list_of, map_of, number, string
from chalicelib.template.problems import Path

STATES = {"alarm": "it fires", "ok": "it clears", "insufficient_data": "it lacks data"}
OPERATORS = ("le", "ge", "eq", "lt", "gt", "ne")
_QUEUE = "trust+zaqar:"
_NO_TRUST = (
    "A queue or a trust+ action needs a trust, and Keystone will not make one from the stack's delegated credential. "
    "Give a plain URL, such as a scaling policy's alarm_url."
)

COMPARISON = {
    "threshold": number("The value to compare with.", required=True, update=True),
    "comparison_operator": string("How to compare. Aodh's default is `eq`.", allowed=OPERATORS, update=True),
}
PERIODS = integer("For how many periods in a row the comparison must hold.", update=True)
QUERY = list_of(
    "Conditions that must all hold.",
    item=map_of(
        keys={
            "field": string("What to test."),
            "type": string(
                "Its type.", default="string", allowed=("integer", "float", "string", "boolean", "datetime")
            ),
            "op": string("How to compare.", allowed=OPERATORS),
            "value": string("What to compare with."),
        }
    ),
    update=True,
)
COMMON: dict[str, Property] = {
    "description": string("Any text.", update=True),
    "enabled": boolean("Whether Aodh evaluates it.", default=True, update=True),
    **{
        f"{state}_actions": list_of(f"URLs to call when {when}.", item=string(), update=True)
        for state, when in STATES.items()
    },
    **{
        f"{state}_queues": list_of(
            f"Zaqar queues to post to when {when}.", default=[], item=string(lookup="zaqar.queue"), update=True
        )
        for state, when in STATES.items()
    },
    "repeat_actions": boolean("Whether to act at each evaluation, or only on a change.", default=True, update=True),
    "severity": string("How grave it is.", default="low", allowed=("low", "moderate", "critical"), update=True),
    "time_constraints": list_of(
        "The times at which it is evaluated. By default, always.",
        default=[],
        item=map_of(
            keys={
                "name": string("A name, unique within the alarm.", required=True),
                "start": string("When it begins, as a cron expression.", required=True, constraint="cron_expression"),
                "duration": integer("Seconds that it lasts.", required=True, minimum=0),
                "description": string("Any text."),
                "timezone": string("The zone of `start`, such as Europe/Paris.", constraint="timezone"),
            }
        ),
    ),
}


def _naming(queue: str) -> str:
    return urlencode({"queue_name": queue})


class _InName(Marker):
    """Templates cannot name an alarm, and the name that is made for it ends with part of the marker."""

    def query(self, body: Body, marker: str) -> Mapping[str, Any]:
        return {"q.field": "name", "q.op": "eq", "q.type": "string", "q.value": body["name"]}

    def matches(self, found: Body, body: Body, marker: str) -> bool:
        return bool(found["name"] == body["name"])


class Alarm(RestType, Linking, Suspendable):
    service, api, path, id_field = "alarming", "alarming", "/alarms", "alarm_id"
    marker = _InName()
    alarm_type: ClassVar[str]
    rule_fields: ClassVar[Mapping[str, str]] = {}  # Where the rule has another name for a property.
    action_lists: ClassVar[tuple[str, ...]] = tuple(f"{state}_actions" for state in STATES)

    def native(self, props: Props) -> Props:
        """The properties under their names in the OS::Aodh types."""
        return props

    def rule(self, props: Props) -> Body:
        return {self.rule_fields.get(name, name): value for name, value in props.items() if name not in COMMON}

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        for name in self.action_lists:
            for index, action in enumerate(props[name] if isinstance(props[name], list) else ()):
                if isinstance(action, str) and action and ":" not in action:
                    yield (name, index), "An action is a URL. For a scaling policy, use its alarm_url attribute."

    def links(self, props: Props) -> Mapping[str, tuple[str, str]]:
        return trusted.targets(props[name] for name in self.action_lists)

    def needs_update(self, ctx: Context) -> bool:
        """A policy that is replaced keeps its `signal_url`, but not its signed URL."""
        return super().needs_update(ctx) or ctx.data.get("signed", {}) != trusted.signed_urls(ctx)

    def create_body(self, ctx: Context) -> Body:
        return {"name": ctx.physical_name(), **self._document(self.native(ctx.props))}

    def update_body(self, ctx: Context, found: Body) -> Body:
        # Without its state, an alarm that is firing would start again from "insufficient data".
        return self.create_body(ctx) | {"name": found["name"], "state": found["state"]}

    def call(self, ctx: Context, method: str, path: str, body: Body | None = None) -> Body:
        signed = trusted.signed_urls(ctx) if body else ctx.data.get("signed") or trusted.signed_urls(ctx)
        body = body and trusted.swapped(body, signed)
        try:
            reply = super().call(ctx, method, path, body)
        except Unavailable as error:
            # Aodh passes Keystone's refusal on as a 500, which would be retried for minutes.
            if "trust+" in str(body) and "(HTTP 403)" in str(error):
                raise Failed(f"{_NO_TRUST} {error}", "Forbidden") from None
            raise
        if signed != ctx.data.get("signed", {}):
            ctx.data["signed"] = signed
        return trusted.swapped(reply, {url: action for action, url in signed.items()})

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        listed: list[Body] = ctx.cloud.get(self.api, self.path, params=query)
        return listed

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        rule = found.get(f"{self.alarm_type}_rule") or {}
        seen = {}
        for name, wanted in ctx.props.items():
            if name in self.action_lists:
                held = [url for url in found[name] or () if url in wanted or not url.startswith(_QUEUE)]
                seen[name] = wanted if set(held) == set(wanted) - {""} else held  # Aodh drops duplicates.
            elif name.endswith("_queues"):
                held = [urlsplit(url).query for url in found[name.replace("_queues", "_actions")] or ()]
                seen[name] = [queue for queue in wanted if not queue or _naming(queue) in held]
            elif name in ("description", "enabled", "repeat_actions", "severity"):
                seen[name] = found[name] if wanted != "" else wanted
            elif name not in COMMON and self.properties[name].update and self.is_plain(name):
                value = rule.get(self.rule_fields.get(name, name))
                seen[name] = wanted if agrees(wanted, value) else value
        return seen

    def is_plain(self, name: str) -> bool:
        """Whether the rule holds this property as it was given."""
        return True

    def suspend(self, ctx: Context) -> Result:
        return self._enable(ctx, False)

    def resume(self, ctx: Context) -> Result:
        return self._enable(ctx, self.native(ctx.props)["enabled"])

    def _enable(self, ctx: Context, enabled: bool) -> Result:
        found = self.fetch(ctx)
        if found["enabled"] != enabled:
            found = self.change(ctx, self.update_body(ctx, found) | {"enabled": enabled})
        return Done(self.describe(ctx, found))

    def _document(self, props: Props) -> Body:
        plain = ("description", "enabled", "repeat_actions", "severity", "time_constraints")
        body = {name: props[name] for name in plain if props[name] not in (None, "")}
        for name in (f"{state}_actions" for state in STATES):
            queues = filter(None, props[name.replace("_actions", "_queues")] or ())
            body[name] = [*filter(None, props[name] or ()), *(f"{_QUEUE}//?{_naming(queue)}" for queue in queues)]
        return body | {"type": self.alarm_type, f"{self.alarm_type}_rule": self.rule(props)}

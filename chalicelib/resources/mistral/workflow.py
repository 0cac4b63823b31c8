"""OS::Mistral::Workflow."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

from chalicelib.cloud.errors import CloudError, Conflict, Throttled, Unauthorized, Unavailable
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body
from chalicelib.resources.mistral import definition
from chalicelib.resources.mistral.api import KnownByName, execute, forget_execution
from chalicelib.resources.protocols import BadSignal, Reaction, Unattended
from chalicelib.resources.reacting import Reacting
from chalicelib.resources.schema import Attribute, Props
from chalicelib.resources.signals.urls import signed_url
from chalicelib.template.problems import Path
from chalicelib.template.unknown import UNKNOWN

MOST_WAITING = 100  # Signals that have yet to be run.
MOST_SHOWN = 100  # Executions.


class Workflow(KnownByName, Reacting, Unattended):
    """A workflow. A signal runs it, with the `input` and `params` in the signal's body."""

    name = "OS::Mistral::Workflow"
    noun, path, plural = "workflow", "/workflows", "workflows"
    properties = definition.PROPERTIES
    attributes = {
        "alarm_url": Attribute("A signed URL that takes a POST, and does not expire.", fixed=True, sensitive=True),
        "data": Attribute("Its `name` and `input`.", "map"),
        "executions": Attribute(f"The last {MOST_SHOWN} that signals began, newest first.", "list", live=True),
    }

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        return definition.complaints(props)

    def attribute(self, ctx: Context, name: str, path: Sequence[Any]) -> Any:
        if name != "alarm_url":
            return super().attribute(ctx, name, path)
        if ctx.id is None:
            return UNKNOWN if ctx.previewing else None
        return signed_url(ctx, "signal")

    def create_body(self, ctx: Context) -> Body:
        return {"name": ctx.id or ctx.props["name"] or ctx.physical_name(200)}

    def update_body(self, ctx: Context, found: Body) -> Body:
        return self.create_body(ctx)

    def post(self, ctx: Context, body: Body) -> Body:
        return self._send(ctx, "POST", body["name"])

    def change(self, ctx: Context, body: Body) -> Body:
        return self._send(ctx, "PUT", body["name"])

    def _send(self, ctx: Context, method: str, name: str) -> Body:
        text = yaml.safe_dump({"version": "2.0", name: definition.specification(ctx.props)})
        reply = ctx.cloud.call(self.api, method, self.path, data=text.encode(), headers={"Content-Type": "text/plain"})
        return dict(reply["workflows"][0])

    def remove(self, ctx: Context) -> bool:
        for each in list(ctx.cloud.list(self.api, "/executions", "executions", {"description": ctx.marker})):
            if each["description"] == ctx.marker:
                forget_execution(ctx, each["id"])
        return super().remove(ctx)

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        return {"data": {"name": found["name"], "input": ctx.props["input"]}, "show": found}

    def read(self, ctx: Context) -> dict[str, Any]:
        return {
            **super().read(ctx),
            **({"executions": self._executions(ctx)} if "executions" in ctx.step.reading else {}),
        }

    def _executions(self, ctx: Context) -> list[Body]:
        query = {"description": ctx.marker, "include_output": True, "limit": MOST_SHOWN, "sort_dirs": "desc"}
        return [
            {key: each.get(key) for key in ("id", "workflow_name", "created_at", "updated_at", "state")}
            | {key: json.loads(each.get(key) or "{}") for key in ("input", "output")}
            for each in ctx.cloud.get(self.api, "/executions", params=query)["executions"]
        ]

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        return definition.as_properties(yaml.safe_load(found["definition"])[found["name"]], ctx.props)

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        return {"name": found["name"], **self.actual(ctx, found)}

    def as_found(self, ctx: Context, found: Body) -> Found:
        if found["name"] not in (written := yaml.safe_load(found["definition"])) or found.get("namespace"):
            return Found(found["name"], {}, found["name"], left_out="it is part of a workbook or a namespace")
        made = super().as_found(ctx, found)
        if not definition.is_expressible(written[found["name"]]):
            made.left_out = "its definition has more than the type's properties can say"
        if inputs := made.properties.get("input"):
            made.properties["input"] = dict.fromkeys(inputs, "")
            made.remarks = ("Mistral keeps no values for its inputs, so each is empty",)
        return made

    def check_signal(self, ctx: Context, body: Any) -> None:
        inputs, _ = self._arguments(ctx, body)
        if unknown := sorted(inputs.keys() - (ctx.props["input"] or {}).keys()):
            raise BadSignal(f"Unknown input {', '.join(unknown)[:200]}")
        if len(self._waiting(ctx)) >= MOST_WAITING:
            raise BadSignal(f"{MOST_WAITING} earlier signals are still waiting for Mistral")

    def _arguments(self, ctx: Context, body: Any) -> tuple[Body, Body]:
        if not isinstance(body, dict | None):
            raise BadSignal("A workflow's signal must be empty or a JSON object")
        given = {"input": body} if ctx.props["use_request_body_as_input"] else body or {}
        for key in ("input", "params"):
            if not isinstance(given.get(key), dict | None):
                raise BadSignal(f"The signal's {key} must be a map")
        return given.get("input") or {}, given.get("params") or {}

    def _waiting(self, ctx: Context) -> list[Body]:
        return [each for each in ctx.signals.get("runs", ()) if each["number"] > ctx.data.get("run", 0)]

    def on_signal(self, ctx: Context, body: Any) -> Reaction:
        self.check_signal(ctx, body)
        (inputs, params), number = self._arguments(ctx, body), ctx.signals.get("count", 0) + 1
        ctx.signals |= {
            "count": number,
            "runs": [*self._waiting(ctx), {"number": number, "input": inputs, "params": params}],
        }
        return Reaction("Running the workflow")

    def owes_reaction(self, ctx: Context) -> bool:
        return bool(self._waiting(ctx))

    def react(self, ctx: Context) -> Result:
        for run in self._waiting(ctx):
            inputs, params = ((ctx.props[key] or {}) | run[key] for key in ("input", "params"))
            try:
                execute(ctx, f"signal {run['number']}", str(ctx.id), inputs, params, ctx.marker)
            except (Conflict, Throttled, Unauthorized, Unavailable):
                raise
            except CloudError as error:  # The signals behind it must not wait for ever.
                ctx.notes.append(f"Mistral refused to run the workflow: {error}")
            ctx.data["run"] = run["number"]
        return Done()

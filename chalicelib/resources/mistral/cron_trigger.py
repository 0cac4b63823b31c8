"""OS::Mistral::CronTrigger."""

from __future__ import annotations

import datetime
import json
from collections.abc import Iterator
from typing import Any

from chalicelib.cloud.errors import NotFound
from chalicelib.resources.claims import Claim, Holder, Kind, Reliant, claim
from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.mistral.api import KnownByName, naming
from chalicelib.resources.rest import OWN, Field
from chalicelib.resources.schema import Attribute, Props, integer, map_of, string
from chalicelib.resources.trusting import Trusting
from chalicelib.template.problems import Path

WORKFLOW = {
    "name": string("Its name or id.", required=True, lookup="mistral.workflow"),
    "input": map_of("What it is given."),
}


class CronTrigger(KnownByName, Reliant, Trusting):
    """Runs a workflow on a schedule. Mistral deletes one that has run its last, which is no drift."""

    name = "OS::Mistral::CronTrigger"
    noun, path, plural = "cron trigger", "/cron_triggers", "cron_triggers"
    name_limit = 200
    properties = {
        "name": string("Unique in the project. By default, one made from the stack's and the resource's."),
        "workflow": map_of("What it runs.", required=True, keys=WORKFLOW),
        "pattern": string("When, as in a crontab.", constraint="cron_expression"),
        "first_time": string("The first time, in UTC, as in `2030-01-02 03:04`."),
        "count": integer("How many times. By default there is no end, unless there is no pattern."),
    }
    attributes = {
        "next_execution_time": Attribute("When it runs next.", live=True),
        "remaining_executions": Attribute("How many more times it runs.", "integer", live=True),
    }
    fields = {"workflow": OWN, "first_time": Field("first_execution_time"), "count": Field("remaining_executions")}

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        if props["pattern"] in (None, "") and props["first_time"] in (None, ""):
            yield (), "At least one of the following properties must be specified: pattern, first_time."

    def relies_on(self, own: Holder) -> list[Claim]:
        workflow = own.props["workflow"]
        return claim(Kind.OBJECT, workflow.get("name")) if isinstance(workflow, dict) else []

    def create_body(self, ctx: Context) -> Body:
        workflow = ctx.props["workflow"]
        body = {key: value for key, value in super().create_body(ctx).items() if value}
        return (
            body | naming(workflow["name"]) | {"workflow_input": json.dumps(workflow.get("input", {}), sort_keys=True)}
        )

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        """Without `count`, of which Mistral knows only what remains."""
        given = (ctx.props["workflow"] or {}).get("name")
        workflow = {"name": given if given == found["workflow_id"] else found["workflow_name"]}
        if inputs := json.loads(found.get("workflow_input") or "{}"):
            workflow["input"] = inputs
        first = found.get("first_execution_time")
        return {
            "name": found["name"],
            "workflow": workflow,
            "pattern": found.get("pattern"),
            "first_time": first and first[:16],
        }

    def fetch(self, ctx: Context) -> Body:
        try:
            return super().fetch(ctx)
        except NotFound:
            if not self._may_be_spent(ctx):
                raise
        return {"name": ctx.id, "next_execution_time": None, "remaining_executions": 0}

    def _may_be_spent(self, ctx: Context) -> bool:
        if (ctx.props["pattern"] and not ctx.props["count"]) or "next_execution_time" not in ctx.attributes:
            return False
        due = ctx.attributes["next_execution_time"]
        return not due or datetime.datetime.fromisoformat(due).replace(tzinfo=datetime.UTC).timestamp() <= ctx.now + 60

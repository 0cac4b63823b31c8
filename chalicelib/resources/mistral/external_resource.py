"""OS::Mistral::ExternalResource."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from chalicelib.cloud.errors import NotFound
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.mistral.api import API, SERVICE, execute, execution_id, forget_execution
from chalicelib.resources.properties import same
from chalicelib.resources.protocols import Adoptable, Exportable, Findable, Suspendable
from chalicelib.resources.schema import Attribute, boolean, list_of, map_of, string

ACTION = {
    "workflow": string("The workflow's name or id.", required=True, lookup="mistral.workflow"),
    "params": map_of("Its execution's parameters.", default={}),
}
ACTIONS = ("CREATE", "UPDATE", "SUSPEND", "RESUME", "DELETE")


class ExternalResource(ResourceType, Adoptable, Exportable, Findable, Suspendable):
    """Anything that workflows can make. Each finds the outputs so far in its environment, as `heat_extresource_data`.

    An output called `resource_id` becomes the resource's id.
    """

    name = "OS::Mistral::ExternalResource"
    service = SERVICE
    properties = {
        "actions": map_of(
            "The workflow for each action.",
            required=True,
            keys={name: map_of(f"What runs on {name.lower()}.", keys=ACTION) for name in ACTIONS},
        ),
        "input": map_of("What each workflow is given.", default={}, update=True),
        "description": string("The executions' description.", default="Heat managed"),
        "replace_on_change_inputs": list_of("The inputs whose change replaces it.", item=string(), default=[]),
        "always_update": boolean("Whether every update of the stack runs the UPDATE workflow.", default=False),
    }
    attributes = {"output": Attribute("The outputs of its workflows so far, merged.", "map")}

    def replaces(self, ctx: Context) -> Iterable[str]:
        old, new, names = ctx.old["input"], ctx.props["input"], ctx.props["replace_on_change_inputs"]
        if isinstance(old, dict) and isinstance(new, dict) and isinstance(names, list):
            decisive = any(not same(old.get(name), new.get(name)) for name in names)
        else:
            decisive = names != [] and "input" in ctx.changed
        return [*super().replaces(ctx), *(["input"] if decisive else [])]

    def needs_update(self, ctx: Context) -> bool:
        return bool(ctx.changed) or ctx.props["always_update"] is not False

    def find(self, ctx: Context) -> list[str]:
        if ctx.id is not None or "CREATE" not in ctx.props["actions"]:
            return []
        try:
            return [ctx.cloud.get(API, f"/executions/{execution_id(ctx, 'CREATE')}")["id"]]
        except NotFound:
            return []

    def create(self, ctx: Context) -> Result:
        if "CREATE" not in ctx.props["actions"]:
            ctx.id = execution_id(ctx, "CREATE")
        return self._run(ctx, "CREATE")

    def update(self, ctx: Context) -> Result:
        return self._run(ctx, "UPDATE")

    def suspend(self, ctx: Context) -> Result:
        return self._run(ctx, "SUSPEND")

    def resume(self, ctx: Context) -> Result:
        return self._run(ctx, "RESUME")

    def delete(self, ctx: Context) -> Result:
        if not ctx.data.get("deleted"):
            result = self._run(ctx, "DELETE")
            # That must be stored before the execution goes, or a repeated step would run the workflow again.
            ctx.data["deleted"] = isinstance(result, Done)
            return Pending(0) if ctx.data["deleted"] else result
        for each in ctx.data.get("executions", ()):
            forget_execution(ctx, each)
        return Done()

    def export(self, ctx: Context) -> dict[str, str]:
        return {"outputs": json.dumps(ctx.data.get("outputs", {}))}

    def adopt(self, ctx: Context) -> Result:
        ctx.data["outputs"] = json.loads(ctx.step.given.get("outputs") or "{}")
        return Done({"output": ctx.data["outputs"]})

    def _run(self, ctx: Context, action: str) -> Result:
        outputs: dict[str, Any] = ctx.data.get("outputs", {})
        if not (given := ctx.props["actions"].get(action)):
            return Done({"output": outputs})
        if "execution" in ctx.state:
            found = ctx.cloud.get(API, f"/executions/{ctx.state['execution']}")
        else:
            params, occasion = given["params"], action
            if action != "CREATE":
                params = params | {"env": {**params.get("env", {}), "heat_extresource_data": outputs}}
                occasion = f"{action} {ctx.step.serial}"
            found = execute(ctx, occasion, given["workflow"], ctx.props["input"], params, ctx.props["description"])
            ctx.state["execution"] = found["id"]
            ctx.id = ctx.id or found["id"]
            return Pending(0.5)  # The reply has no output, even if the execution has ended.
        if found["state"] in ("ERROR", "CANCELLED"):
            why = found.get("state_info") or found["state"]
            raise Failed(f"Execution {found['id']} did not succeed: {why[:1000]}", "ResourceInError")
        if found["state"] != "SUCCESS":
            return Pending()
        output = json.loads(found.get("output") or "{}")
        ctx.data |= {"outputs": outputs | output, "executions": [*ctx.data.get("executions", ()), found["id"]]}
        if output.get("resource_id"):
            ctx.id = str(output["resource_id"])[:255]
        return Done({"output": ctx.data["outputs"]})

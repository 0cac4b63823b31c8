"""What Mistral's types share."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from chalicelib.cloud.lookups import UUID
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.rest import Listed

SERVICE, API = "workflowv2", "workflow"


def naming(workflow: str) -> Body:
    return {"workflow_id" if UUID.fullmatch(workflow) else "workflow_name": workflow}


def execution_id(ctx: Context, occasion: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{ctx.marker} {occasion}"))


def execute(ctx: Context, occasion: str, workflow: str, inputs: Body, params: Body, description: str) -> Body:
    """Mistral answers a repeated id with the execution that has it, so each occasion runs the workflow once."""
    request = {"id": execution_id(ctx, occasion), "description": description, **naming(workflow)}
    texts = {"input": json.dumps(inputs, sort_keys=True), "params": json.dumps(params, sort_keys=True)}
    return dict(ctx.cloud.post(API, "/executions", request | texts))


def forget_execution(ctx: Context, execution: str) -> None:
    ctx.cloud.delete(API, f"/executions/{execution}", params={"force": "true"})


class KnownByName(Listed, Claiming):
    """Its name is unique in its project, and is its id."""

    noun: ClassVar[str]
    service, api, id_field = SERVICE, API, "name"
    marker = ByKey("name")

    @property
    def category(self) -> str:
        return f"mistral.{self.noun.replace(' ', '_')}"

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named(self.noun, own.props["name"], part="name")

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        """Without other projects' public ones."""
        project = ctx.cloud.access.project_id
        return (each for each in super().listing(ctx, query) if each.get("project_id", project) == project)

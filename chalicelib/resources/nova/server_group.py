"""OS::Nova::ServerGroup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.nova import api
from chalicelib.resources.rest import RestType
from chalicelib.resources.schema import Props, integer, list_of, map_of, string
from chalicelib.template.problems import Path


class ServerGroup(RestType):
    """Servers to be placed together or apart. They join through the scheduler hint `group`."""

    name = "OS::Nova::ServerGroup"
    service = "compute"
    api, path, envelope = "compute", "/os-server-groups", "server_group"
    options = {"microversion": "2.15"}
    marker = ByKey("name", filters=())
    properties = {
        "name": string("The group's name."),
        "policies": list_of(
            "One policy.",
            default=["anti-affinity"],
            item=string(),
            allowed=("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity"),
        ),
        "rules": map_of("Limits.", keys={"max_server_per_host": integer("With anti-affinity.", minimum=1)}),
    }

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        if isinstance(props["policies"], list) and len(props["policies"]) != 1:
            yield ("policies",), "A server group has exactly one policy"

    def post(self, ctx: Context, body: Body) -> Body:
        if not body.get("rules"):
            return super().post(ctx, {"name": body["name"], "policies": body["policies"]})
        group = {"name": body["name"], "policy": body["policies"][0], "rules": body["rules"]}
        made: Body = ctx.cloud.post(self.api, self.path, {self.envelope: group}, microversion="2.64")[self.envelope]
        return made

    def fetch(self, ctx: Context) -> Body:
        version = "2.64" if api.supports(ctx, "2.64") else "2.15"
        found: Body = ctx.cloud.get(self.api, self.item(ctx), microversion=version)[self.envelope]
        return found

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return [each for each in super().listing(ctx, query) if each["policies"] == ctx.props["policies"]]

    def find(self, ctx: Context) -> list[str]:
        # Nova allows two groups of one name, so a second newcomer may be another stack's: never call it a twin.
        found = super().find(ctx)
        return found if not ctx.props["name"] else [] if ctx.id else found[:1]

"""What the EC2 types share."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.rest import FollowUp, RestType
from chalicelib.resources.schema import Property, list_of, map_of, string


def pairs(description: str, **options: Any) -> Property:
    keys = {"Key": string("The name.", required=True), "Value": string("The value.", required=True)}
    return list_of(description, item=map_of(keys=keys), **options)


def as_map(given: list[dict[str, str]] | None) -> dict[str, str]:
    return {each["Key"]: each["Value"] for each in given or ()}


def refused(why: str, kind: Any = "string") -> Property:
    return Property(kind, refused=why)


TAGS = pairs("Stored as Neutron tags of the form Key=Value.")


class NeutronObject(RestType):
    """Its request is written by hand, because no property has the name of Neutron's field."""

    service = api = "network"

    def create_body(self, ctx: Context) -> Body:
        return {"name": ctx.physical_name()}

    def update_body(self, ctx: Context, found: Body) -> Body:
        return {}

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        return {}

    def tags(self, ctx: Context) -> dict[str, str]:
        return as_map(ctx.props["Tags"])

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        tags = [f"{key}={held}" for key, held in self.tags(ctx).items()]
        if set(tags) <= set(found.get("tags") or ()):
            return []
        body = {"tags": sorted({*tags, *(found.get("tags") or ())})}
        return [lambda: ctx.cloud.put(self.api, f"{self.item(ctx)}/tags", body)]

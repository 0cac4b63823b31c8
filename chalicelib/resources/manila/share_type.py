"""OS::Manila::ShareType."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.resources import text_maps
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.manila.base import ManilaType
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.protocols import AdminOnly
from chalicelib.resources.rest import OWN, Field, FollowUp
from chalicelib.resources.schema import boolean, map_of, string

# Properties that Manila keeps among the extra specs.
_SPECS = ("driver_handles_share_servers", "snapshot_support")


class ShareType(ManilaType, AdminOnly, Claiming):
    """A class of shares."""

    name = "OS::Manila::ShareType"
    path, envelope = "/types", "share_type"
    marker = ByKey("name", filters=())
    properties = {
        "name": string("Unique in the cloud.", required=True),
        "is_public": boolean("Whether every project may use it.", default=True),
        "driver_handles_share_servers": boolean("Whether its shares need a share network.", required=True),
        "snapshot_support": boolean("Whether its back ends must be able to take snapshots.", default=True),
        "extra_specs": map_of("What else its back ends must have.", update=True),
    }
    fields = {"is_public": Field("share_type_access:is_public"), **dict.fromkeys((*_SPECS, "extra_specs"), OWN)}

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("share type", own.props["name"], part="name")

    def create_body(self, ctx: Context) -> Body:
        return super().create_body(ctx) | {"extra_specs": self._specs(ctx)}

    def _specs(self, ctx: Context) -> dict[str, str]:
        return text_maps.as_text({name: ctx.props[name] for name in _SPECS} | (ctx.props["extra_specs"] or {}))

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return ctx.cloud.list(self.api, self.path, "share_types", {"is_public": "all"})

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        if "extra_specs" not in ctx.changed:
            return []
        path, specs = f"{self.item(ctx)}/extra_specs", self._specs(ctx)
        dropped = text_maps.dropped(ctx.old["extra_specs"], specs)
        return [
            *(functools.partial(ctx.cloud.delete, self.api, f"{path}/{segment(key)}") for key in dropped),
            lambda: ctx.cloud.post(self.api, path, {"extra_specs": specs}),
        ]

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        given = ctx.props["extra_specs"]
        return {"extra_specs": text_maps.observed(given, found["extra_specs"])} if given else {}

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        specs = dict(found["extra_specs"])
        flags = {name: specs.pop(name).lower() in ("true", "<is> true") for name in _SPECS if name in specs}
        return super().properties_of(ctx, found) | flags | {"extra_specs": specs}

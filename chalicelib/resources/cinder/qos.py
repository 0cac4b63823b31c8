"""Cinder's QoS specs, and their tie to volume types."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.resources import text_maps
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.protocols import AdminOnly, Adoptable, Checkable, Observable
from chalicelib.resources.rest import OWN, FollowUp, RestType
from chalicelib.resources.schema import list_of, map_of, string


class QoSSpecs(RestType, AdminOnly, Claiming):
    """Limits on a volume's throughput."""

    name = "OS::Cinder::QoSSpecs"
    category = "cinder.qos_specs"
    service = "block-storage"
    api, path, envelope, plural = "block_storage", "/qos-specs", "qos_specs", "qos_specs"
    marker = ByKey("name", filters=())
    properties = {
        "name": string("Unique in the cloud."),
        "specs": map_of("The limits, and `consumer` for who applies them.", required=True, update=True),
    }
    fields = {"specs": OWN}

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("QoS specs", own.props["name"], part="name")

    def create_body(self, ctx: Context) -> Body:
        return text_maps.as_text(ctx.props["specs"]) | super().create_body(ctx)

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        return [lambda: self._set_specs(ctx, found)] if "specs" in ctx.changed else []

    def _set_specs(self, ctx: Context, found: Body) -> None:
        dropped = text_maps.dropped(ctx.old["specs"], ctx.props["specs"])
        if keys := [key for key in dropped if key in found["specs"]]:
            ctx.cloud.put(self.api, f"{self.item(ctx)}/delete_keys", {"keys": keys})
        default = {"consumer": "back-end"} if "consumer" in dropped else {}
        if specs := default | text_maps.as_text(ctx.props["specs"]):
            self.change(ctx, specs)

    def remove(self, ctx: Context) -> bool:
        return ctx.cloud.delete(self.api, self.item(ctx), params={"force": "true"})  # Even if types still use it.

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        return {"specs": text_maps.observed(ctx.props["specs"], found["specs"] | {"consumer": found["consumer"]})}


class QoSAssociation(ResourceType, AdminOnly, Adoptable, Checkable, Claiming, Observable):
    """Applies QoS specs to volume types."""

    name = "OS::Cinder::QoSAssociation"
    service = "block-storage"
    properties = {
        "qos_specs": string("The specs.", required=True, lookup="cinder.qos_specs"),
        "volume_types": list_of("The types.", required=True, item=string(lookup="cinder.vtype"), update=True),
    }

    def claims(self, own: Holder) -> Iterable[Claim]:
        types = own.props["volume_types"] if isinstance(own.props["volume_types"], list) else []
        return [each for one in types for each in named("QoS of volume type", one, part="volume_types")]

    def _ask(self, ctx: Context, verb: str, **params: str) -> Any:
        """Cinder makes these changes by GET."""
        return ctx.cloud.get("block_storage", f"/qos-specs/{segment(ctx.props['qos_specs'])}/{verb}", params=params)

    def _associated(self, ctx: Context) -> set[str]:
        return {each["id"] for each in self._ask(ctx, "associations")["qos_associations"]}

    def create(self, ctx: Context) -> Result:
        wanted = set(ctx.props["volume_types"])
        if not wanted <= set(ctx.data.setdefault("types", [])):  # Stored first, for `delete`.
            ctx.data["types"] = sorted(wanted.union(ctx.data["types"]))
            return Pending(0)
        self._apply(ctx, wanted)
        ctx.id = ctx.id or ctx.marker[-36:]
        return Done()

    def _apply(self, ctx: Context, wanted: set[str]) -> None:
        present = self._associated(ctx)
        for each in sorted(present.intersection(ctx.data.get("types", ())) - wanted):
            self._ask(ctx, "disassociate", vol_type_id=each)
        for each in sorted(wanted - present):
            try:
                self._ask(ctx, "associate", vol_type_id=each)
            except NotFound as error:
                raise Failed(str(error), "EntityNotFound") from None
        ctx.data["types"] = sorted(wanted)

    def update(self, ctx: Context) -> Result:
        return self.create(ctx)

    def delete(self, ctx: Context) -> Result:
        self._apply(ctx, set())
        return Done()

    def adopt(self, ctx: Context) -> Result:
        ctx.data["types"] = ctx.props["volume_types"]
        return self.check(ctx)

    def check(self, ctx: Context) -> Result:
        if missing := set(ctx.props["volume_types"]) - self._associated(ctx):
            raise NotFound(f"The QoS specs no longer apply to volume type {', '.join(sorted(missing))}", 404)
        return Done()

    def observe(self, ctx: Context) -> Mapping[str, Any]:
        present = self._associated(ctx)
        return {"volume_types": [each for each in ctx.props["volume_types"] if each in present]}

"""Volume types and their encryption."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.resources import text_maps
from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.protocols import AdminOnly
from chalicelib.resources.rest import OWN, Field, FollowUp, RestType
from chalicelib.resources.schema import Props, boolean, integer, list_of, map_of, string
from chalicelib.resources.unique_names import UniquelyNamed
from chalicelib.template.problems import Path


class VolumeType(UniquelyNamed, AdminOnly):
    """A class of volumes."""

    name = "OS::Cinder::VolumeType"
    category = "cinder.vtype"
    service = "block-storage"
    api, path, envelope = "block_storage", "/types", "volume_type"
    marker = ByKey("name", filters=())
    properties = {
        "description": string("Free text.", update=True),
        "is_public": boolean("Whether every project may use it.", default=True, update=True),
        "metadata": map_of("Its extra specs.", update=True),
        "name": string("Unique in the cloud.", required=True, update=True),
        "projects": list_of(
            "The projects that may use a private type.", default=[], item=string(lookup="keystone.project"), update=True
        ),
    }
    fields = {"metadata": OWN, "projects": OWN}

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        if props["is_public"] is True and isinstance(props["projects"], list) and props["projects"]:
            yield ("projects",), "Every project may use a public type. Set is_public to false, or remove projects"

    def create_body(self, ctx: Context) -> Body:
        body = super().create_body(ctx)
        body["os-volume-type-access:is_public"] = body.pop("is_public")  # An update spells it the short way.
        return body | {"extra_specs": text_maps.as_text(ctx.props["metadata"])}

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return super().listing(ctx, {"is_public": "None"})

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        calls: list[FollowUp] = [] if ctx.props["is_public"] else [lambda: self._set_access(ctx)]
        if "metadata" in ctx.changed:
            calls.append(lambda: self._set_specs(ctx))
        return calls

    def _set_specs(self, ctx: Context) -> None:
        path = f"{self.item(ctx)}/extra_specs"
        for key in text_maps.dropped(ctx.old["metadata"], ctx.props["metadata"]):
            ctx.cloud.delete(self.api, f"{path}/{segment(key)}")
        if specs := text_maps.as_text(ctx.props["metadata"]):
            ctx.cloud.post(self.api, path, {"extra_specs": specs})

    def _allowed(self, ctx: Context) -> set[str]:
        listed = ctx.cloud.get(self.api, f"{self.item(ctx)}/os-volume-type-access")["volume_type_access"]
        return {each["project_id"] for each in listed}

    def _set_access(self, ctx: Context) -> None:
        allowed, wanted = self._allowed(ctx), set(ctx.props["projects"])
        for action, projects in (("addProjectAccess", wanted - allowed), ("removeProjectAccess", allowed - wanted)):
            for project in sorted(projects):
                ctx.cloud.post(self.api, f"{self.item(ctx)}/action", {action: {"project": project}})

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        seen = super().actual(ctx, found)
        if ctx.props["metadata"]:
            seen["metadata"] = text_maps.observed(ctx.props["metadata"], found["extra_specs"])
        if not found["is_public"] and (allowed := self._allowed(ctx)) != set(ctx.props["projects"]):
            seen["projects"] = sorted(allowed)
        return seen


class EncryptedVolumeType(RestType, AdminOnly):
    """How the volumes of a type are encrypted. Its id is the type's."""

    name = "OS::Cinder::EncryptedVolumeType"
    service = "block-storage"
    api, path, envelope = "block_storage", "/types/{volume_type}/encryption", "encryption"
    id_field = "volume_type_id"
    marker = ByKey()  # A type has at most one.
    properties = {
        "cipher": string("The algorithm.", allowed=("aes-xts-plain64", "aes-cbc-essiv"), update=True),
        "control_location": string(
            "Nova (front-end) or Cinder (back-end).",
            default="front-end",
            allowed=("front-end", "back-end"),
            update=True,
        ),
        "key_size": integer("In bits.", update=True),
        "provider": string("The format, such as `luks`.", required=True, update=True),
        "volume_type": string("The type to encrypt.", required=True, lookup="cinder.vtype"),
    }
    fields = {"cipher": Field(empty=None), "key_size": Field(empty=None)}

    def item(self, ctx: Context) -> str:
        return f"{self.collection(ctx)}/provider"  # Cinder wants a last segment here, and does not read it.

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        found = ctx.cloud.get(self.api, self.collection(ctx))
        return [found] if found else []

    def fetch(self, ctx: Context) -> Body:
        for found in self.listing(ctx, {}):
            return found
        raise NotFound(f"Volume type {ctx.props['volume_type']} is not encrypted", 404)

    def change(self, ctx: Context, body: Body) -> Body:
        super().change(ctx, body)  # The reply only repeats the request.
        return self.fetch(ctx)

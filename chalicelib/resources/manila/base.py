"""What Manila's types share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.rest import RestType
from chalicelib.resources.schema import string

NAME = string("Its name. By default, one made from the stack's and the resource's.", update=True)
DESCRIPTION = string("Free text about it.", update=True)


class ManilaType(RestType):
    service, api = "sharev2", "shared_file_system"

    @property
    def category(self) -> str:
        return f"manila.{self.envelope}"

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return ctx.cloud.list(self.api, f"{self.path}/detail", f"{self.envelope}s", query)

    def act(self, ctx: Context, action: str, argument: Body | None = None) -> Any:
        return ctx.cloud.post(self.api, f"{self.item(ctx)}/action", {action: argument})

"""Updates for the services that take them as a JSON patch."""

from __future__ import annotations

from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.rest import RestType


def pointer(*keys: str) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


class Patched(RestType):
    id_field = "uuid"

    def change(self, ctx: Context, body: Body) -> Body:
        patch = [
            {"path": pointer(key), **({"op": "remove"} if value is None else {"op": "replace", "value": value})}
            for key, value in sorted(body.items())
        ]
        return dict(ctx.cloud.call(self.api, "PATCH", self.item(ctx), json=patch))

"""A project's quotas in Nova and Cinder, which differ from Neutron's only in their path and envelope."""

from __future__ import annotations

from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.quota import Quota


class QuotaSet(Quota):
    extension = None
    path = "/os-quota-sets"

    def update(self, ctx: Context) -> Result:
        body = self._wanted(ctx)
        if dropped := ctx.changed - ctx.props.keys():
            body |= {name: held for name, held in self.defaults(ctx).items() if name in dropped}
        return Done({"show": ctx.cloud.put(self.api, self.item(ctx), {"quota_set": body})["quota_set"]})

    def read(self, ctx: Context) -> dict[str, Any]:
        return {"show": ctx.cloud.get(self.api, self.item(ctx))["quota_set"]}

    def defaults(self, ctx: Context) -> Body:
        found: Body = ctx.cloud.get(self.api, f"{self.item(ctx)}/defaults")["quota_set"]
        return found

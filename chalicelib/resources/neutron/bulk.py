"""Neutron's bulk create."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from chalicelib.cloud.errors import Unavailable
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Result
from chalicelib.resources.markers import ByKey
from chalicelib.resources.neutron.base import NeutronType
from chalicelib.resources.protocols import Combinable


class MadeInBulk(NeutronType, Combinable):
    parent: str  # The property that one call's objects must share.

    def combines(self, ctx: Context) -> Hashable | None:
        ready = ctx.id is None and not ctx.step.shared and ("before" in ctx.data or not isinstance(self.marker, ByKey))
        # With further fields a request may need an extension, and not all of those take part in a bulk create.
        return str(ctx.props[self.parent]) if ready and not ctx.props["value_specs"] else None

    def create_all(self, contexts: Sequence[Context]) -> list[Result]:
        key, bodies = f"{self.envelope}s", [self.create_body(ctx) for ctx in contexts]
        marked = [self.marker.put(body, ctx.marker) for ctx, body in zip(contexts, bodies, strict=True)]
        made = contexts[0].cloud.post(self.api, self.path, {key: marked})[key]
        # The reply's order is not promised.
        own = [
            next((each for each in made if self.marker.matches(each, body, ctx.marker)), None)
            for ctx, body in zip(contexts, bodies, strict=True)
        ]
        if None in own:
            raise Unavailable(f"Neutron's reply does not list all the {key} that it was asked for", 500)
        return [
            self.created(ctx, body, found) for ctx, body, found in zip(contexts, bodies, filter(None, own), strict=True)
        ]

"""Objects that have no field for a marker, and no key that the service keeps unique."""

from __future__ import annotations

from chalicelib.resources import owners
from chalicelib.resources.context import Context
from chalicelib.resources.rest import RestType


class Unmarked(RestType):
    """Its marker is a `ByKey` with the name among its fields. A name that Latent made is as good as a marker."""

    def find(self, ctx: Context) -> list[str]:
        found = super().find(ctx)
        if not ctx.props["name"]:
            return found
        found = [each for each in found if not owners.is_owned(ctx, owners.family(self), each)]
        return found if len(found) == 1 else []  # Any other may be someone else's, and must not be deleted as a twin.

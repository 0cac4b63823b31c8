"""Objects whose service asks Keystone for a trust, so that it can act for the user later.

Keystone makes none from a delegated login, which is what a stack's work runs on. So the steps that create and update
such an object run on the token of whoever sent the request, for as long as that is good.
"""

from __future__ import annotations

from typing import Any

from chalicelib.cloud.errors import Unavailable
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.markers import Body
from chalicelib.resources.rest import RestType
from chalicelib.resources.schema import Props


class Trusting(RestType):
    def needs_trust(self, props: Props) -> bool:
        return True

    def post(self, ctx: Context, body: Body) -> Body:
        try:
            return super().post(ctx, body)
        except Unavailable as error:
            # The services pass Keystone's refusal on as a fault of their own, which would be waited out.
            login: Any = ctx.cloud.access
            delegated = login.trust_scoped or login.application_credential_id
            if error.status in (500, 503) and delegated and self.needs_trust(ctx.props) and not self.find(ctx):
                message = "It needs a trust, and Keystone makes none from an application credential or another trust"
                raise Failed(
                    f"{message}. Update the stack from a login with a password. {error}", "Forbidden"
                ) from None
            raise

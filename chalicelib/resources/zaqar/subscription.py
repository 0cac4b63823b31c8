"""Subscriptions to a queue."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.protocols import Neighbour, Neighbours, Ordered
from chalicelib.resources.schema import Props, integer, map_of, string
from chalicelib.resources.trusting import Trusting
from chalicelib.resources.zaqar.api import API, CLIENT, after_queues, listing
from chalicelib.template.problems import Path

SCHEMES = ("http", "https", "mailto", "trust+http", "trust+https")


class Subscription(Trusting, Claiming, Ordered):
    """Has Zaqar pass a queue's messages on to a URL or a mail address."""

    name = "OS::Zaqar::Subscription"
    service, api, path = "messaging", API, "/queues/{queue_name}/subscriptions"
    options = {"headers": CLIENT}
    update_method = "PATCH"
    marker = ByKey("subscriber", filters=())
    properties = {
        "queue_name": string("The queue.", required=True, lookup="zaqar.queue"),
        "subscriber": string(f"A URI whose scheme is one of {', '.join(SCHEMES)}.", required=True, update=True),
        "ttl": integer("Seconds until it lapses.", default=220_367_260_800, minimum=60, update=True),
        "options": map_of("Settings for the delivery, such as a mail's `subject`.", update=True),
    }

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        if isinstance(props["subscriber"], str) and props["subscriber"].partition(":")[0] not in SCHEMES:
            yield ("subscriber",), f"The subscriber type of must be one of: {', '.join(SCHEMES)}."

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("subscription of", own.props["subscriber"], "to", own.props["queue_name"])

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        return after_queues(me, others)

    def needs_trust(self, props: Props) -> bool:
        return str(props["subscriber"]).startswith("trust+")

    def post(self, ctx: Context, body: Body) -> Body:
        return body | {"id": super().post(ctx, body)["subscription_id"]}

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return listing(ctx.cloud, self.collection(ctx), "subscriptions")

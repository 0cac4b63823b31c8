"""Queues, and signed URLs for them."""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.lookups.zaqar import QUEUE_NAME
from chalicelib.resources.by_name import ByName
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, ResourceType, Result
from chalicelib.resources.json_patch import pointer
from chalicelib.resources.protocols import Adoptable, Exportable, Neighbour, Neighbours, Observable, Ordered, Readable
from chalicelib.resources.schema import Attribute, integer, list_of, map_of, string
from chalicelib.resources.zaqar.api import API, CLIENT, after_queues, listing

_PATCH = CLIENT | {"Content-Type": "application/openstack-messaging-v2.0-json-patch"}
_SIGNED = ("signature", "expires", "paths", "methods", "project")
_LISTS = ("paths", "methods")


class Queue(ByName, Observable, Readable):
    """A queue of messages. One that already exists is configured, but outlives the stack."""

    name = "OS::Zaqar::Queue"
    service, noun = "messaging", "queue"
    properties = {
        "name": string(
            "Its name. By default, one is made from the stack's and the resource's.", pattern=f"({QUEUE_NAME})?"
        ),
        "metadata": map_of("Any data, and Zaqar's own settings such as `_default_message_ttl`.", update=True),
    }
    attributes = {"queue_id": Attribute("Its name.", fixed=True), "href": Attribute("Its URL.", fixed=True)}

    def generated_name(self, ctx: Context) -> str:
        return re.sub(r"[^a-zA-Z0-9_.-]", "-", ctx.physical_name(64))

    def exists(self, ctx: Context, name: str) -> bool:
        # Zaqar shows a queue of any name that it is asked for. Only the listing tells.
        return any(each["name"] == name for each in listing(ctx.cloud, "/queues", "queues"))

    def put(self, ctx: Context) -> None:
        path, wanted = f"/queues/{segment(ctx.id)}", ctx.props["metadata"] or {}
        if not ctx.changed and not ctx.data.get("borrowed"):
            ctx.cloud.put(API, path, wanted, headers=CLIENT)
            return
        held = self._metadata(ctx)
        dropped = [key for key in ctx.old["metadata"] or () if key not in wanted and key in held]
        changes = [{"op": "add", "path": pointer("metadata", key), "value": value} for key, value in wanted.items()]
        # Zaqar shows its own settings even when they are not stored, and then refuses to remove them.
        changes += [{"op": "add", "path": pointer("metadata", key), "value": held[key]} for key in dropped]
        changes += [{"op": "remove", "path": pointer("metadata", key)} for key in dropped]
        if changes:
            ctx.cloud.call(API, "PATCH", path, json=changes, headers=_PATCH)

    def remove(self, ctx: Context) -> Result:
        ctx.cloud.delete(API, f"/queues/{segment(ctx.id)}", headers=CLIENT)
        return Done()

    def read(self, ctx: Context) -> Mapping[str, Any]:
        if not self.exists(ctx, str(ctx.id)):
            raise NotFound(f"The queue {ctx.id} does not exist", 404)
        root = str(ctx.cloud.endpoint("messaging", public=True)).rstrip("/").removesuffix("/v2")
        href = f"{root}/v2/queues/{segment(ctx.id)}"
        return {"queue_id": ctx.id, "href": href, "show": {"metadata": self._metadata(ctx)}}

    def observe(self, ctx: Context) -> Mapping[str, Any]:
        if not ctx.props["metadata"]:
            return {}
        return {"metadata": {key: value for key, value in self._metadata(ctx).items() if key in ctx.props["metadata"]}}

    def _metadata(self, ctx: Context) -> dict[str, Any]:
        return ctx.cloud.get(API, f"/queues/{segment(ctx.id)}", headers=CLIENT) or {}


class SignedQueueURL(ResourceType, Adoptable, Exportable, Ordered):
    """Lets someone without a login use a queue. Zaqar cannot revoke it: it works until it expires."""

    name = "OS::Zaqar::SignedQueueURL"
    service = "messaging"
    properties = {
        "queue": string("The queue's name.", required=True, pattern=QUEUE_NAME),
        "paths": list_of("Any of `messages`, `subscriptions` and `claims`. By default, the first.", item=string()),
        "ttl": integer("Seconds until it expires. By default, a day.", minimum=1, maximum=100 * 366 * 86_400),
        "methods": list_of(
            "The methods to allow. By default, GET.", item=string(allowed=("GET", "DELETE", "PATCH", "POST", "PUT"))
        ),
    }
    attributes = {
        "signature": Attribute("The signature.", fixed=True, sensitive=True),
        "expires": Attribute("When it expires.", fixed=True),
        "paths": Attribute("The paths that it allows.", "list", fixed=True),
        "methods": Attribute("The methods that it allows.", "list", fixed=True),
        "project": Attribute("The id of the queue's project.", fixed=True),
        "query_str": Attribute("All of these, as a URL's query.", fixed=True, sensitive=True),
    }

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        return after_queues(me, others)

    def create(self, ctx: Context) -> Result:
        body = {name: ctx.props[name] for name in ("paths", "methods") if ctx.props[name]}
        if ctx.props["ttl"]:
            end = datetime.datetime.fromtimestamp(ctx.step.started + ctx.props["ttl"], datetime.UTC)
            body["expires"] = end.strftime("%Y-%m-%dT%H:%M:%S")
        signed = ctx.cloud.post(API, f"/queues/{segment(ctx.props['queue'])}/share", body, headers=CLIENT)
        ctx.id = ctx.physical_name()
        return Done(self._described(ctx, signed))

    def export(self, ctx: Context) -> dict[str, str]:
        kept = {name: ctx.attributes[name] for name in _SIGNED if name in ctx.attributes}
        return {name: json.dumps(value) if name in _LISTS else value for name, value in kept.items()}

    def adopt(self, ctx: Context) -> Result:
        if missing := [name for name in _SIGNED if name not in ctx.step.given]:
            raise Failed(f"A signed URL can be adopted only with its resource_data, which lacks {missing[0]}")
        return Done(
            self._described(ctx, dict(ctx.step.given) | {name: json.loads(ctx.step.given[name]) for name in _LISTS})
        )

    def _described(self, ctx: Context, signed: Mapping[str, Any]) -> dict[str, Any]:
        query = {name: ",".join(signed[name]) if name in _LISTS else signed[name] for name in _SIGNED[:4]}
        query |= {"project_id": signed["project"], "queue_name": ctx.props["queue"]}
        return {name: signed[name] for name in _SIGNED} | {"query_str": urlencode(query)}

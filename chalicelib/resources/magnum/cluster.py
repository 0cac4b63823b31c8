"""OS::Magnum::Cluster."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from chalicelib.cloud.client import segment
from chalicelib.resources.context import Context
from chalicelib.resources.gradual import Change, GradualType
from chalicelib.resources.markers import Body, InMap
from chalicelib.resources.protocols import HoldsData, Objecting
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import Attribute, integer, string
from chalicelib.resources.words import Action
from chalicelib.template.unknown import has_unknown

_GROUPS = {"master_count": "default-master", "node_count": "default-worker"}


def _stamp(found: Body) -> list[Any]:
    return [found["status"], found["updated_at"]]


class Cluster(GradualType, Listed, HoldsData, Objecting):
    """A Kubernetes cluster."""

    name = "OS::Magnum::Cluster"
    category = "magnum.cluster"
    service, api, path = "container-infra", "container_infra", "/clusters"
    id_field, status_field, gone = "uuid", "status", ("DELETE_COMPLETE",)
    broken = tuple(f"{action}_FAILED" for action in ("CREATE", "UPDATE", "DELETE", "RESUME", "ROLLBACK"))
    marker, name_limit, poll = InMap("labels"), 0, 2.0
    deletes_when_busy = True
    properties = {
        "name": string("Its name. By default Magnum makes one up."),
        "cluster_template": string("What it is made from.", required=True, lookup="magnum.cluster_template"),
        "keypair": string("The key pair for logging in to nodes. By default, the template's.", lookup="nova.keypair"),
        "node_count": integer("The workers in its default node group.", default=1, minimum=1, update=True),
        "master_count": integer("The nodes of its control plane.", default=1, minimum=1, update=True),
        "discovery_url": string("Where etcd's members find one another. A change is refused.", update=True),
        "create_timeout": integer("Minutes that its creation may take, or 0.", default=60, minimum=0, update=True),
    }
    attributes = {
        "api_address": Attribute("The URL of its API."),
        "cluster_template_id": Attribute("What it was made from.", fixed=True),
        "coe_version": Attribute("Its version of Kubernetes.", live=True),
        "container_version": Attribute("The version of its container engine.", live=True),
        "create_timeout": Attribute("The minutes that its creation was given.", "integer"),
        "discovery_url": Attribute("Where etcd's members found one another."),
        "keypair": Attribute("The nodes' key pair.", fixed=True),
        "master_addresses": Attribute("The control plane's addresses.", "list", live=True),
        "master_count": Attribute("The nodes of its control plane.", "integer"),
        "name": Attribute("Its name.", fixed=True),
        "node_addresses": Attribute("The workers' addresses.", "list", live=True),
        "node_count": Attribute("Its workers, in all node groups.", "integer", live=True),
        "stack_id": Attribute("The driver's name for it.", fixed=True),
        "status": Attribute("Its status in Magnum.", live=True),
        "status_reason": Attribute("Why it has that status.", live=True),
    }
    fields = {
        "cluster_template": Field("cluster_template_id"),
        # The cluster's own counts are sums over its node groups, which others can add to.
        **{name: Field(observed=False) for name in (*_GROUPS, "discovery_url", "create_timeout")},
    }

    def erases(self, ctx: Context) -> bool:
        """Magnum deletes the nodes that are too many, with their disks. A rollback only undoes what was added."""
        counts = [(ctx.old[name], ctx.props[name]) for name in ctx.changed & _GROUPS.keys()]
        return ctx.step.action is not Action.ROLLBACK and any(has_unknown(new) or new < old for old, new in counts)

    def objection(self, ctx: Context) -> str | None:
        url = ctx.props["discovery_url"]
        if "discovery_url" in ctx.changed and url and not has_unknown(url):
            return "Magnum cannot change a cluster's discovery_url. Put it back, or remove it."
        return None

    def post(self, ctx: Context, body: Body) -> Body:
        # A cluster that is given any label inherits none.
        template = ctx.cloud.get(self.api, f"/clustertemplates/{segment(ctx.props['cluster_template'])}")
        return super().post(ctx, body | {"labels": (template["labels"] or {}) | body["labels"]})

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return ctx.cloud.list(self.api, "/clusters/detail", "clusters")

    def update_body(self, ctx: Context, found: Body) -> Body:
        return {}

    def is_busy(self, found: Body) -> bool:
        return not found.get("status") or found["status"].endswith("_IN_PROGRESS")

    def is_settling(self, ctx: Context, found: Body) -> bool:
        if self.is_busy(found):
            ctx.state.pop("resizing", None)
        return self.is_busy(found)

    def outstanding(self, ctx: Context, found: Body, names: Collection[str]) -> Iterator[Change]:
        counts = self._counts(ctx) if ctx.changed & _GROUPS.keys() else {}
        for name, count in counts.items():
            # Magnum shows the new count, and for a moment the old status.
            unmoved = ctx.state.get("resizing") == [name, *_stamp(found)]
            if name in names and (count != ctx.props[name] or unmoved):
                yield f"change {name}", functools.partial(self._resize, ctx, found, name)

    def _resize(self, ctx: Context, found: Body, name: str) -> None:
        request = {"node_count": ctx.props[name], "nodegroup": _GROUPS[name]}
        ctx.cloud.post(self.api, f"{self.item(ctx)}/actions/resize", request)
        ctx.state["resizing"] = [name, *_stamp(found)]

    def _counts(self, ctx: Context) -> dict[str, int]:
        listed = ctx.cloud.list(self.api, f"{self.item(ctx)}/nodegroups", "nodegroups")
        counts = {each["name"]: each["node_count"] for each in listed}
        return {name: counts[group] for name, group in _GROUPS.items() if group in counts}

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        counts = self._counts(ctx)
        if str(found["labels"].get("auto_scaling_enabled")).lower() == "true":
            counts.pop("node_count", None)
        return dict(counts)

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        return super().properties_of(ctx, found) | self._counts(replace(ctx, id=found["uuid"]))

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        return super().describe(ctx, InMap("labels_added").hide(found, ctx.marker))

    def fault(self, found: Body) -> str:
        return str(found.get("status_reason"))

"""OS::Nova::Server."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Pending, Result
from chalicelib.resources.metadata import RunsAgent
from chalicelib.resources.nova import (
    api,
    boot,
    changes,
    disks,
    floating,
    handover,
    images,
    interfaces,
    peers,
    server_attributes,
    server_rules,
    server_schema,
)
from chalicelib.resources.nova.api import Json
from chalicelib.resources.nova.base import BaseServer, after_subnets
from chalicelib.resources.nova.surveying import SurveyedServer
from chalicelib.resources.phases import advance, asked, pending
from chalicelib.resources.protocols import (
    CalledBack,
    Neighbour,
    Neighbours,
    Observable,
    Ordered,
    SavedOnDelete,
    Snapshotting,
    Suspendable,
)
from chalicelib.resources.schema import Props
from chalicelib.resources.software import server_side
from chalicelib.template.problems import Path
from chalicelib.template.unknown import UNKNOWN

_POLICIES = {"flavor": "flavor_update_policy", "image": "image_update_policy", "user_data": "user_data_update_policy"}


class Server(
    BaseServer, CalledBack, Observable, Ordered, RunsAgent, SavedOnDelete, Snapshotting, SurveyedServer, Suspendable
):
    """A virtual machine."""

    name = "OS::Nova::Server"
    properties = {**server_schema.PROPERTIES, **server_side.PROPERTIES}
    attributes = {**server_schema.ATTRIBUTES, **server_side.ATTRIBUTES}

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        return server_rules.check(props)

    def replaces(self, ctx: Context) -> Iterable[str]:
        names = list(super().replaces(ctx))
        names += [name for name, policy in _POLICIES.items() if name in ctx.changed and ctx.props[policy] == "REPLACE"]
        if "image" in ctx.changed and (not ctx.props["image"] or not ctx.old["image"]):
            names.append("image")  # A rebuild cannot move the root disk to or from a volume.
        return list(dict.fromkeys(names))

    def needs_update(self, ctx: Context) -> bool:
        return super().needs_update(ctx) or server_side.agent_has_changed(ctx)

    def is_called_back(self, props: Props) -> bool:
        return server_side.polls_latent(props)

    def erases(self, ctx: Context) -> bool:
        rebuilds = "user_data" in ctx.changed and ctx.props["user_data_update_policy"] in ("REBUILD", UNKNOWN)
        return rebuilds or "image" in ctx.changed

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        used = me.uses.get("networks", frozenset())
        edges = after_subnets(me, others, used)
        if any(other.name in used for other in others.of_type("OS::Neutron::FloatingIP", "OS::Nova::FloatingIP")):
            edges += floating.after_routing(me, others)
        return edges

    def attribute_names(self, ctx: Context) -> Iterable[str]:
        # Each reading of console_urls makes new tokens, so only a template that names it gets it.
        return [name for name in super().attribute_names(ctx) if name not in ("console_urls", "first_address")]

    def describe(self, ctx: Context, server: Json) -> dict[str, Any]:
        return server_attributes.of(ctx, server)

    def user_data(self, ctx: Context) -> str | None:
        return server_side.user_data(ctx, ctx.props["user_data"], ctx.props["user_data_format"])

    def launch(self, ctx: Context) -> None:
        boot.start(ctx, ctx.props, self.user_data(ctx))
        ctx.data["user_data"] = _digest(ctx.props)

    def create(self, ctx: Context) -> Result:
        if ctx.id is None:
            if not server_side.provision(ctx):
                return Pending(0)
            self.launch(ctx)
            return Pending()
        if (server := boot.built(ctx)) is None:
            return Pending()
        if boot.finish(ctx, ctx.props):
            server = api.fetch(ctx)
        return self.settled(ctx, server)

    def update(self, ctx: Context) -> Result:
        old, new = ctx.old, ctx.props
        by_property = {
            "name": lambda: changes.rename(ctx, boot.name(ctx, new)),
            "metadata": lambda: changes.set_metadata(ctx, old["metadata"], new["metadata"]),
            "tags": lambda: changes.set_tags(ctx, old["tags"], new["tags"]),
            "networks": lambda: interfaces.converge(ctx, old["networks"], new["networks"], new["security_groups"]),
            handover.VOLUMES: lambda: handover.take_volumes_back(ctx, new),
            "flavor": lambda: changes.resize(ctx, new["flavor"]),
        }
        changed = ctx.changed | ({"networks"} if handover.FLOATING in ctx.changed else set())
        with api.only_the_server_may_be_missing(ctx):
            done = advance(
                ctx,
                back=lambda: handover.reboot_if_evicted(ctx, new, lambda: self.launch(ctx)),
                ready=lambda: changes.ready(ctx),
                guest=lambda: server_side.provision(ctx),
                **{name: phase for name, phase in by_property.items() if name in changed},
                rebuild=lambda: self._rebuild(ctx),
                password=lambda: "admin_pass" not in ctx.changed or changes.set_password(ctx, new["admin_pass"]),
            )
            return self.settled(ctx, api.fetch(ctx)) if done else pending(ctx)

    def _rebuild(self, ctx: Context) -> bool:
        fresh = (
            "user_data" in ctx.changed
            and ctx.props["user_data_update_policy"] == "REBUILD"
            and ctx.data.get("user_data", _digest(ctx.old)) != _digest(ctx.props)
        )
        if not (fresh or "image" in ctx.changed or asked(ctx, "rebuild")):
            return True
        done = changes.rebuild(ctx, ctx.props, {"user_data": self.user_data(ctx)} if fresh else {})
        if fresh and asked(ctx, "rebuild"):
            ctx.data["user_data"] = _digest(ctx.props)
        return done

    def delete(self, ctx: Context) -> Result:
        if not advance(
            ctx, snapshot=lambda: self._parting_snapshot(ctx), server=lambda: boot.remove(ctx, self.spec(ctx.props))
        ):
            return Pending()
        if ctx.data:  # A twin has none, and shares the guest's credentials with the real server.
            server_side.retire(ctx)
        return Done()

    def _parting_snapshot(self, ctx: Context) -> bool:
        if ctx.declared.deletion_policy != "Snapshot":
            return True
        server = api.fetch_if_there(ctx)
        if server is None or not server.get("OS-SRV-USG:launched_at"):  # It never ran, so it holds nothing.
            return True
        with api.only_the_server_may_be_missing(ctx):
            return images.take(ctx)

    def observe(self, ctx: Context) -> Mapping[str, Any]:
        server, props = peers.server(ctx) or api.fetch(ctx), ctx.props
        texts = api.as_text(props["metadata"])
        actual = {
            "name": server["name"],
            "flavor": server["flavor"]["id"],
            "image": (server["image"] or {}).get("id", props["image"]),
            "tags": [tag for tag in props["tags"] or () if tag in server["tags"]],
            "metadata": {
                key: props["metadata"][key] if held == texts[key] else held
                for key, held in server["metadata"].items()
                if key in texts
            },
        }
        if entries := interfaces.explicit(props["networks"]):
            actual["networks"] = interfaces.observed(ctx, entries) or [{"allocate_network": "none"}]
        return {name: value for name, value in actual.items() if props[name]}

    def suspend(self, ctx: Context) -> Result:
        return Done(self.read(ctx)) if changes.suspend(ctx) else Pending()

    def resume(self, ctx: Context) -> Result:
        return Done(self.read(ctx)) if changes.resume(ctx) else Pending()

    def snapshot(self, ctx: Context) -> Result:
        return Done() if images.take(ctx) else pending(ctx)

    def delete_snapshot(self, ctx: Context) -> Result:
        return Done() if images.discard_copy(ctx, ctx.step.given) else Pending()

    def restored(self, props: Props, snapshot: Mapping[str, Any]) -> Props:
        if not snapshot.get("snapshot_image_id"):
            return props
        restored = Props(props, image=snapshot["snapshot_image_id"])
        if any(map(disks.is_root, disks.entries(props))):  # The image brings copies of all its volumes.
            restored.pop("block_device_mapping", None)
            restored.pop("block_device_mapping_v2", None)
        return restored


def _digest(props: Props) -> str:
    return hashlib.sha256((props["user_data"] or "").encode()).hexdigest()

"""OS::Manila::Share."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator
from typing import Any

from msgspec.structs import replace

from chalicelib.cloud.client import segment
from chalicelib.resources import text_maps
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.gradual import Change, GradualType
from chalicelib.resources.manila.base import DESCRIPTION, NAME, ManilaType
from chalicelib.resources.markers import Body, InMap
from chalicelib.resources.phases import asked, once
from chalicelib.resources.protocols import Addition, Extensible, HoldsData, Objecting
from chalicelib.resources.rest import OWN, Field, Listed
from chalicelib.resources.schema import Attribute, Props, boolean, integer, list_of, map_of, string
from chalicelib.template.problems import Path
from chalicelib.template.unknown import has_unknown

_PROTOCOLS = {name.upper(): name for name in ("NFS", "CIFS", "GlusterFS", "HDFS", "CEPHFS")}
RULE = {
    "access_to": string("An address or prefix, a user, or a certificate's common name.", required=True),
    "access_type": string("Which of those it is.", required=True, allowed=("ip", "user", "cert", "cephx")),
    "access_level": string("Read only, or by default read and write.", allowed=("ro", "rw")),
}
# Heat gives these as Python's text of the value, such as "None".
_AS_TEXT = {
    "availability_zone": "Its zone.",
    "created_at": "When it was made.",
    "host": "Its back end, which only an administrator is told.",
    "project_id": "The project that owns it.",
    "share_server_id": "Its share server, which only an administrator is told.",
    "status": "Such as `available`.",
}


def _client(rule: Body) -> str:
    """A share has one rule for each."""
    return f"{rule['access_type']} {rule['access_to']}"


def _level(rule: Body) -> str:
    return rule.get("access_level") or "rw"


class Share(ManilaType, GradualType, Listed, Claiming, Extensible, HoldsData, Objecting):
    """A file system that servers mount over the network. An access rule that others add stays, and shows as drift."""

    name = "OS::Manila::Share"
    path, envelope, status_field = "/shares", "share", "status"
    ready, gone = ("available",), ("deleted",)
    broken = ("error", "error_deleting", "extending_error", "shrinking_error", "manage_error", "reverting_error")
    marker = InMap()
    properties = {
        "share_protocol": string("Its protocol.", required=True, allowed=[*_PROTOCOLS.values()]),
        "size": integer("In GiB. It can grow, but not shrink.", required=True, minimum=1, update=True),
        "snapshot": string("A snapshot to fill it from.", lookup="manila.share_snapshot"),
        "name": NAME,
        "description": DESCRIPTION,
        "metadata": map_of("Manila's metadata.", update=True),
        "share_network": string("The share network to export it on.", lookup="manila.share_network"),
        "share_type": string("Its type.", lookup="manila.share_type"),
        "is_public": boolean("Whether every project sees it.", default=False, update=True),
        "access_rules": list_of("Who may mount it.", item=map_of(keys=RULE), default=[], update=True),
    }
    attributes = {
        **{name: Attribute(text, live=name == "status") for name, text in _AS_TEXT.items()},
        "export_locations": Attribute("The paths at which it can be mounted.", "list", fixed=True),
    }
    fields = {
        "share_protocol": Field("share_proto"),
        "snapshot": Field("snapshot_id"),
        "share_network": Field("share_network_id"),
        "metadata": Field(send=text_maps.as_text, shared=True),
        "access_rules": OWN,
    }

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        seen = set()
        for index, rule in enumerate(props["access_rules"] if isinstance(props["access_rules"], list) else ()):
            if not has_unknown(rule) and {"access_type", "access_to"} <= rule.keys():
                if _client(rule) in seen:
                    yield ("access_rules", index), "An earlier rule is for the same client. Manila takes only one"
                seen.add(_client(rule))

    def claims(self, own: Holder) -> Iterator[Claim]:
        for rule in own.props["access_rules"] if isinstance(own.props["access_rules"], list) else ():
            if not has_unknown(rule):
                yield from named("access of", _client(rule), "to share", own.id, part="access_rules")

    def objection(self, ctx: Context) -> str | None:
        old, new = ctx.old["size"], ctx.props["size"]
        if isinstance(old, int) and isinstance(new, int) and new < old:
            return f"A share cannot shrink. Keep size at {old}, or copy the data to a new, smaller share."
        return None

    def update_body(self, ctx: Context, found: Body) -> Body:
        names = {"name": "display_name", "description": "display_description", "is_public": "is_public"}
        return {names[key]: value for key, value in super().update_body(ctx, found).items() if key in names}

    def is_settling(self, ctx: Context, found: Body) -> bool:
        return self.is_busy(found) or found.get("access_rules_status") in ("out_of_sync", "syncing")

    def outstanding(self, ctx: Context, found: Body, names: Collection[str]) -> Iterator[Change]:
        if ctx.props["size"] > found["size"]:
            yield "grow the share", lambda: self.act(ctx, "extend", {"new_size": ctx.props["size"]})
        if "metadata" in names:
            path, wanted = f"{self.item(ctx)}/metadata", text_maps.as_text(ctx.props["metadata"])
            for key in text_maps.dropped(ctx.old["metadata"], wanted):
                if key in found["metadata"]:
                    yield (
                        f"remove the key {key}",
                        functools.partial(ctx.cloud.delete, self.api, f"{path}/{segment(key)}"),
                    )
            if not wanted.items() <= found["metadata"].items():
                yield "set metadata", lambda: ctx.cloud.post(self.api, path, {"metadata": wanted})
        if "access_rules" in names:
            yield from self._access(ctx)

    def _access(self, ctx: Context) -> Iterator[Change]:
        held, wanted = self._rules(ctx), {_client(rule): rule for rule in ctx.props["access_rules"]}
        # The data also covers rules that a failed update added.
        ours = {*map(_client, ctx.old["access_rules"] or ()), *ctx.data.get("rules", ()), *wanted}
        ctx.data["rules"] = sorted(ours)
        # Removals come first, since one bad rule can put all the others in error.
        for client in sorted(ours & held.keys(), key=lambda each: (each in wanted, each)):
            rule = held[client]
            if client in wanted and rule["state"] == "error" and asked(ctx, f"allow {client}"):
                raise Failed(f"Manila could not apply the access rule for {client}", "ResourceInError")
            if client not in wanted or rule["state"] == "error" or _level(rule) != _level(wanted[client]):
                yield f"deny {client}", functools.partial(self.act, ctx, "deny_access", {"access_id": rule["id"]})
        for client, rule in wanted.items():
            if client not in held:
                yield f"allow {client}", functools.partial(self.act, ctx, "allow_access", rule)
        del ctx.data["rules"]

    def _rules(self, ctx: Context) -> dict[str, Body]:
        return {_client(rule): rule for rule in self.act(ctx, "access_list")["access_list"]}

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        return {name: str(found.get(name)) for name in _AS_TEXT} | {"show": self.marker.hide(found, ctx.marker)}

    def read(self, ctx: Context) -> dict[str, Any]:
        exports = ctx.cloud.get(self.api, f"{self.item(ctx)}/export_locations")["export_locations"]
        return {**super().read(ctx), "export_locations": [each["path"] for each in exports]}

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        held, present = self._rules(ctx), []
        for rule in ctx.props["access_rules"]:
            if (other := held.get(_client(rule))) and other["state"] != "error":
                present.append(rule if _level(rule) == _level(other) else rule | {"access_level": _level(other)})
        return super().actual(ctx, found) | {"access_rules": present}

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        rules = [{key: rule[key] for key in RULE} for rule in self._rules(replace(ctx, id=found["id"])).values()]
        given = ctx.props["access_rules"] or ()
        spelt = {(_client(rule), _level(rule)): rule for rule in given}
        shown = super().properties_of(ctx, found) | {
            "access_rules": [spelt.get((_client(each), _level(each)), each) for each in rules]
        }
        return shown | {"share_protocol": _PROTOCOLS.get(found["share_proto"].upper(), found["share_proto"])}

    def additions(self, ctx: Context) -> Iterator[Addition]:
        expected = set(map(_client, ctx.props["access_rules"]))
        for client, rule in self._rules(ctx).items():
            if client not in expected:
                yield Addition(f"access rule {_level(rule)} for {client}", key=client, part="access_rules")

    def remove_addition(self, ctx: Context, key: str) -> bool:
        if rule := self._rules(ctx).get(key):
            once(ctx, f"deny {key}", lambda: self.act(ctx, "deny_access", {"access_id": rule["id"]}))
        return rule is None

    def fault(self, found: Body) -> str:
        return f"a reason that `openstack share message list --resource-id {found['id']}` shows"

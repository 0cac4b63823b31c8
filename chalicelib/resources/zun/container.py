"""OS::Zun::Container."""

from __future__ import annotations

import functools
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, claim
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, Result
from chalicelib.resources.gradual import Change, GradualType
from chalicelib.resources.importing import CHOSEN, Found
from chalicelib.resources.markers import Body, InMap
from chalicelib.resources.neutron.base import canonical, filled
from chalicelib.resources.neutron.order import after_subnets
from chalicelib.resources.phases import once
from chalicelib.resources.protocols import HoldsData, Lending, Neighbour, Neighbours, Objecting, Ordered
from chalicelib.resources.rest import KEEP, Field, Listed
from chalicelib.resources.schema import Attribute, Props, boolean, integer, list_of, map_of, number, string
from chalicelib.resources.text_maps import as_text
from chalicelib.template.problems import Path

MOUNT = {
    "mount_path": string("Where it appears in the container.", required=True),
    "volume_id": string("A volume that exists.", lookup="cinder.volume"),
    "volume_size": integer("Or the size, in GiB, of a volume that is made and deleted with the container."),
}
NETWORK = {
    "network": string("A network.", lookup="neutron.network"),
    "fixed_ip": string("Its address there.", constraint="ip_addr"),
    "port": string("Or a port that exists.", lookup="neutron.port"),
}


def _restart_policy(text: str) -> Body:
    name, _, count = text.partition(":")
    return {"Name": name, "MaximumRetryCount": count or "0"}


def _policy_text(policy: Body) -> str:
    count = str(policy.get("MaximumRetryCount") or 0)
    return str(policy.get("Name", "")) + ("" if count == "0" else f":{count}")


def _mounts(mounts: list[Body]) -> list[Body]:
    names = {"mount_path": "destination", "volume_id": "source", "volume_size": "size"}
    return [{names[key]: value for key, value in filled(each).items()} for each in mounts]


def _attachment(entry: Body) -> Body:
    return {"port": entry["port"]} if entry.get("port") else filled(entry)


def _nets(entries: list[Body]) -> list[Body]:
    return [
        {f"v{6 if ':' in value else 4}-fixed-ip" if key == "fixed_ip" else key: value for key, value in each.items()}
        for each in map(_attachment, entries)
    ]


def _network_of(entry: Body, found: Body) -> str | None:
    """The attached network that is what the entry asks for. A container has one port on each."""
    for network, held in (found["addresses"] or {}).items():
        if entry.get("port"):
            fits = any(each["port"] == entry["port"] for each in held)
        else:
            made = [each["addr"] for each in held if network == entry["network"] and not each.get("preserve_on_delete")]
            fits = canonical(entry["fixed_ip"]) in made if entry.get("fixed_ip") else bool(made)
        if fits:
            return str(network)
    return None


def _entries(value: Any) -> Iterator[tuple[int, Body]]:
    return (
        (index, each) for index, each in enumerate(value if isinstance(value, list) else ()) if isinstance(each, dict)
    )


class Container(GradualType, Listed, Claiming, HoldsData, Lending, Objecting, Ordered):
    """A running container. Its files, and the volumes that it made, go with it."""

    name = "OS::Zun::Container"
    category = "zun.container"
    service = api = "container"
    path, plural, id_field, update_method = "/containers", "containers", "uuid", "PATCH"
    status_field, broken, gone = "status", ("Error", "Dead"), ("Deleted",)
    marker, name_limit = InMap("labels"), 0
    expendable = True
    properties = {
        "name": string("Its name. By default Zun makes one up.", update=True),
        "image": string("Its image.", required=True),
        "image_driver": string("Where the image is kept.", allowed=("docker", "glance")),
        "image_pull_policy": string("When the image is fetched.", allowed=("ifnotpresent", "always", "never")),
        "command": string("What it runs, in words as a shell would split them."),
        "workdir": string("The directory that it runs in."),
        "environment": map_of("Its environment variables."),
        "cpu": number("Its share of processors.", update=True),
        "memory": integer("In MiB.", update=True),
        "labels": map_of("Its labels."),
        "restart_policy": string(
            "`no`, `always`, `unless-stopped`, or `on-failure` with an optional `:count`.",
            pattern=r"no|always|unless-stopped|on-failure(:\d*)?|",
        ),
        "interactive": boolean("Whether its standard input stays open."),
        "tty": boolean("Whether it has a terminal."),
        "hints": map_of("Hints for placement."),
        "hostname": string("Its host name."),
        "security_groups": list_of("Its security groups.", item=string(lookup="neutron.security_group"), default=[]),
        "mounts": list_of("Its volumes.", item=map_of(keys=MOUNT)),
        "networks": list_of("Its networks. By default Zun chooses one.", item=map_of(keys=NETWORK), update=True),
    }
    attributes = {
        "name": Attribute("Its name."),
        "addresses": Attribute("Its addresses, under each network's id and name.", "map"),
    }
    fields = {
        "name": Field(empty=KEEP),
        "command": Field(send=shlex.split, read=shlex.join),
        "environment": Field(send=as_text),
        "labels": Field(send=as_text),
        "memory": Field(read=int),
        "restart_policy": Field(send=_restart_policy, read=_policy_text),
        "mounts": Field(send=_mounts, observed=False),
        "networks": Field("nets", send=_nets, observed=False),
    }
    usual = {"image_driver": "docker", "hostname": CHOSEN, "interactive": False, "tty": False}

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        try:
            shlex.split(props["command"] if isinstance(props["command"], str) else "")
        except ValueError as error:
            yield ("command",), f"The command cannot be split into words: {error}"
        for index, mount in _entries(props["mounts"]):
            if len(filled(mount).keys() & {"volume_id", "volume_size"}) != 1:
                yield ("mounts", index), "Give one of volume_id and volume_size"
        for index, entry in _entries(props["networks"]):
            if not filled(entry).keys() & {"network", "port"}:
                yield ("networks", index), "Give a network or a port"
            elif filled(entry).keys() >= {"fixed_ip", "port"}:
                yield ("networks", index), "A port has its own address. Remove fixed_ip"

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        return after_subnets(me, others, "networks")

    def claims(self, own: Holder) -> Iterator[Claim]:
        for _, entry in _entries(own.props["networks"]):
            yield from claim(Kind.PORT, entry.get("port"), part="networks")
            yield from claim(Kind.ADDRESS, entry.get("network"), entry.get("fixed_ip"), part="networks")
        for _, mount in _entries(own.props["mounts"]):
            yield from claim(Kind.VOLUME, mount.get("volume_id"), part="mounts")

    def lends(self, claim: Claim) -> bool:
        return claim.part == "networks"

    def release(self, ctx: Context) -> Result:
        going, found = {each.name or each.scope for each in ctx.step.claims}, self.fetch(ctx)
        for network, held in (found["addresses"] or {}).items():
            if any(going & {each["port"], each["addr"]} for each in held):
                once(ctx, *self._detach(ctx, network))
                return Pending(self.poll)
        return Done()

    def objection(self, ctx: Context) -> str | None:
        if ctx.old["networks"] and ctx.props["networks"] in (None, []):
            return "Zun chooses a network only for a new container. Name one in networks."
        return None

    def post(self, ctx: Context, body: Body) -> Body:
        given = {key: value for key, value in body.items() if value not in ("", [])}
        if not ctx.props["restart_policy"]:
            given.pop("restart_policy", None)
        return self.call(ctx, "POST", f"{self.path}?run=true", given)

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        return super().listing(ctx, filled({"name": ctx.props["name"]}))

    def update_body(self, ctx: Context, found: Body) -> Body:
        return filled(super().update_body(ctx, found) | {"nets": None})

    def remove(self, ctx: Context) -> bool:
        return ctx.cloud.delete(self.api, self.item(ctx), params={"stop": "true"})

    def is_busy(self, found: Body) -> bool:
        passing = found["status"] in ("Creating", "Deleting", "Rebuilding", "Restarting")
        return passing or bool(found.get("task_state"))

    def is_settling(self, ctx: Context, found: Body) -> bool:
        return self.is_busy(found) or found["status"] == "Created"  # It is about to be started.

    def require_sound(self, found: Body) -> None:
        super().require_sound(found)
        if found["status"] == "Stopped" and found["interactive"] and not found.get("task_state"):
            raise Failed("It is interactive, and has stopped", "ResourceInError")

    def outstanding(self, ctx: Context, found: Body, names: Collection[str]) -> Iterator[Change]:
        if "networks" not in ctx.changed or not (wanted := ctx.props["networks"]):
            return
        for network in sorted((found["addresses"] or {}).keys() - {_network_of(entry, found) for entry in wanted}):
            yield self._detach(ctx, network)
        for entry in (_attachment(each) for each in wanted if not _network_of(each, found)):
            attach = functools.partial(
                ctx.cloud.call, self.api, "POST", f"{self.item(ctx)}/network_attach", params=entry
            )
            yield f"attach {entry.get('port') or entry['network']}", attach

    def _detach(self, ctx: Context, network: str) -> Change:
        path, query = f"{self.item(ctx)}/network_detach", {"network": network}
        return f"detach {network}", lambda: ctx.cloud.call(self.api, "POST", path, params=query)

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        return {"name": found["name"], "show": self.marker.hide(found, ctx.marker)}

    def read(self, ctx: Context) -> dict[str, Any]:
        found = self.fetch(ctx)
        addresses = dict(found["addresses"] or {})
        for network in list(
            ctx.cloud.list("network", "/networks", "networks", {"id": [*addresses]}) if addresses else ()
        ):
            if network["name"]:
                addresses[network["name"]] = [*addresses.get(network["name"], ()), *addresses[network["id"]]]
        return self.describe(ctx, found) | {"addresses": addresses}

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        seen, wanted = super().actual(ctx, found), ctx.props["networks"]
        return seen | {"networks": [each for each in wanted if _network_of(each, found)]} if wanted else seen

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        shown, wanted = super().properties_of(ctx, found), ctx.props["networks"] or []
        spelt = {_network_of(entry, found): entry for entry in wanted}
        shown["networks"] = [
            spelt.get(network)
            or ({"port": held[0]["port"]} if held[0].get("preserve_on_delete") else {"network": network})
            for network, held in (found["addresses"] or {}).items()
        ]
        return shown

    def as_found(self, ctx: Context, found: Body) -> Found:
        made = super().as_found(ctx, found)
        held = (each for listed in (found["addresses"] or {}).values() for each in listed)
        made.covers = tuple({each["port"] for each in held if not each.get("preserve_on_delete")})
        made.remarks = ("Zun does not show its mounts, if it has any",)
        return made

    def fault(self, found: Body) -> str:
        return str(found.get("status_reason"))

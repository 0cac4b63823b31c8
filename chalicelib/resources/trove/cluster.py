"""OS::Trove::Cluster."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.resources.claims import Claim, Holder
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.rest import OWN
from chalicelib.resources.schema import Attribute, integer, list_of, map_of, string
from chalicelib.resources.trove.base import NETWORKS, TroveType, addresses, attached, maps, nics
from chalicelib.resources.unmarked import Unmarked

MEMBER = {
    "flavor": string("Its flavor.", required=True, lookup="trove.flavor"),
    "volume_size": integer("Its storage, in GiB.", required=True, minimum=1, maximum=150),
    "networks": NETWORKS,
    "availability_zone": string("Its zone."),
}


class Cluster(Unmarked, TroveType):
    """Database servers that act as one. Any change replaces them all."""

    name = "OS::Trove::Cluster"
    path, envelope = "/clusters", "cluster"
    marker = ByKey("name", filters=())
    name_limit = 200  # Its members' names are longer.
    properties = {
        "name": string("Its name. By default, one made from the stack's and the resource's.", max_length=255),
        "datastore_type": string("The database, such as `mariadb`.", required=True, max_length=255),
        "datastore_version": string("Its version, as Trove names it.", required=True, max_length=255),
        "instances": list_of("Its members.", required=True, item=map_of(keys=MEMBER)),
    }
    attributes = {
        "instances": Attribute("Its members' ids.", "list"),
        "ip": Attribute("The addresses that clients connect to.", "list"),
    }
    fields = dict.fromkeys(("datastore_type", "datastore_version", "instances"), OWN)

    def claims(self, own: Holder) -> Iterator[Claim]:
        for member in maps(own.props["instances"]):
            yield from addresses(member.get("networks"), "instances")

    def post(self, ctx: Context, body: Body) -> Body:
        members = []
        for each in ctx.props["instances"]:
            optional = {"nics": nics(ctx, each["networks"]), "availability_zone": each.get("availability_zone")}
            given = {key: value for key, value in optional.items() if value}
            members.append({"flavorRef": each["flavor"], "volume": {"size": each["volume_size"]}, **given})
        datastore = {"type": ctx.props["datastore_type"], "version": ctx.props["datastore_version"]}
        return super().post(ctx, body | {"datastore": datastore, "instances": members})

    def status(self, found: Body) -> str:
        """Its members are ACTIVE some time before they have been joined."""
        if found["task"]["name"] != "NONE":
            return str(found["task"]["name"])
        others = {each.get("status", "BUILD") for each in found["instances"]} - {"ACTIVE"}
        return str(min(others & {*self.broken} or others or {"ACTIVE"}))

    def require_sound(self, found: Body) -> None:
        """Trove goes on BUILDING for many minutes after a member has failed."""
        if failed := [each["name"] for each in found["instances"] if each.get("status") in self.broken]:
            raise Failed(f"These members are in error: {', '.join(failed)}", "ResourceInError")

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        listed = [each["address"] if isinstance(each, dict) else each for each in found.get("ip") or ()]
        return {"instances": [each["id"] for each in found["instances"]], "ip": listed, "show": found}

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        given, members = maps(ctx.props["instances"]), []
        for index, each in enumerate(sorted(found["instances"], key=lambda each: (len(each["name"]), each["name"]))):
            held = ctx.cloud.get(self.api, f"/instances/{each['id']}")["instance"]
            member = dict(given[index]) if index < len(given) else {}
            member |= {"flavor": str(held["flavor"]["id"]), "volume_size": held["volume"]["size"]}
            if member.get("networks") != []:
                member["networks"] = attached(held, member.get("networks"))
            members.append(member)
        datastore = {f"datastore_{key}": found["datastore"][key] for key in ("type", "version")}
        return super().properties_of(ctx, found) | datastore | {"instances": members}

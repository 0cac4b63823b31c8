"""OS::Trove::Instance."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.resources.claims import Claim, Holder
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Result
from chalicelib.resources.gradual import Change
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body, InText
from chalicelib.resources.protocols import Objecting
from chalicelib.resources.rest import OWN
from chalicelib.resources.schema import Attribute, Props, integer, list_of, map_of, string
from chalicelib.resources.trove.base import NETWORKS, TroveType, addresses, attached, maps, nics
from chalicelib.resources.trove.contents import DATABASE, USER, Contents, as_sent
from chalicelib.resources.words import Action
from chalicelib.template.problems import Path
from chalicelib.template.unknown import has_unknown


def _names(databases: Any) -> list[Any]:
    return [each.get("name") for each in maps(databases)]


def _dropped(ctx: Context) -> list[str]:
    return [name for name in _names(ctx.old["databases"]) if name not in _names(ctx.props["databases"])]


def _datastore(props: Props) -> Body:
    return {key: props[f"datastore_{key}"] for key in ("type", "version") if props[f"datastore_{key}"]}


class Instance(TroveType, Objecting):
    """A database server. Taking a database off its list drops that database, and a plan says so."""

    name = "OS::Trove::Instance"
    path, envelope = "/instances", "instance"
    ready = ("ACTIVE", "HEALTHY", "RESTART_REQUIRED")
    marker = InText("name")
    properties = {
        "name": string(
            "Its name. By default, one made from the stack's and the resource's.", max_length=255, update=True
        ),
        "flavor": string("Its flavor.", required=True, update=True, lookup="trove.flavor"),
        "size": integer("In GiB. It can grow, but not shrink.", required=True, minimum=1, maximum=150, update=True),
        "datastore_type": string("The database, such as `mysql`.", max_length=255),
        "datastore_version": string("Its version, as Trove names it.", max_length=255),
        "networks": NETWORKS,
        "databases": list_of("The databases in it.", item=map_of(keys=DATABASE), default=[], update=True),
        "users": list_of("Who may log in.", item=map_of(keys=USER), default=[], update=True),
        "availability_zone": string("Its zone."),
        "restore_point": string("The id of a backup to fill it from."),
        "replica_of": string("The instance that it is a replica of.", lookup="trove.instance"),
        "replica_count": integer("Only 1: a resource stands for one instance."),
    }
    attributes = {
        "hostname": Attribute("Its name in the DNS, or else its address.", fixed=True),
        "href": Attribute("Its URL in Trove's API.", fixed=True),
    }
    fields = {name: OWN for name in properties if name != "name"}

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        if props["datastore_version"] and props["datastore_type"] in (None, ""):
            yield ("datastore_version",), "A datastore_version needs a datastore_type"
        if isinstance(props["replica_count"], int) and props["replica_count"] != 1:
            yield ("replica_count",), "The stack would own only one of them. Put the replicas in a ResourceGroup"
        if props["replica_of"] and (maps(props["databases"]) or maps(props["users"])):
            yield ("replica_of",), "A replica has its source's databases and users, and takes none of its own"
        for index, user in enumerate(() if has_unknown(props["databases"]) else maps(props["users"])):
            given = user.get("databases")
            for name in given if isinstance(given, list) else ():
                if isinstance(name, str) and name not in _names(props["databases"]):
                    yield ("users", index, "databases"), f"{name} is not among the instance's databases"

    def claims(self, own: Holder) -> Iterable[Claim]:
        return addresses(own.props["networks"], "networks")

    def objection(self, ctx: Context) -> str | None:
        old, new = ctx.old["size"], ctx.props["size"]
        if isinstance(old, int) and isinstance(new, int) and new < old:
            return f"A database's volume cannot shrink. Keep size at {old}."
        before = {each["name"]: each for each in maps(ctx.old["databases"]) if not has_unknown(each)}
        for each in maps(ctx.props["databases"]):
            if not has_unknown(each) and before.get(each["name"], each) != each:
                return f"Trove cannot change the character set or collation of {each['name']}. Put them back."
        return None

    def erases(self, ctx: Context) -> bool:
        # A rollback has no warrant for a database that the update added, which may be in use by now. So that stays.
        return bool(_dropped(ctx)) and ctx.step.action is not Action.ROLLBACK

    def post(self, ctx: Context, body: Body) -> Body:
        props = ctx.props
        request = {"nics": nics(ctx, props["networks"]), "availability_zone": props["availability_zone"]}
        if source := props["replica_of"]:  # It starts with its source's flavor and size, and is then resized.
            held = self.call(ctx, "GET", f"{self.path}/{segment(source)}")["datastore"]
            if not _datastore(props).items() <= held.items():
                raise Failed(f"A replica has its source's datastore, {held['type']} {held['version']}", "BadRequest")
            request["replica_of"] = source
        else:
            request |= {"flavorRef": props["flavor"], "volume": {"size": props["size"]}, "datastore": _datastore(props)}
            request |= {"databases": props["databases"], "users": [as_sent(user) for user in props["users"]]}
        if props["restore_point"]:
            request["restorePoint"] = {"backupRef": props["restore_point"]}
        return super().post(ctx, body | {key: value for key, value in request.items() if value})

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        # Trove adds a number to a replica's name.
        listed = super().listing(ctx, {})
        return (each | {"name": each["name"].partition("-replica-")[0]} for each in listed) if query else listed

    def outstanding(self, ctx: Context, found: Body, names: Collection[str]) -> Iterator[Change]:
        props, action, contents = ctx.props, f"{self.item(ctx)}/action", Contents(ctx, self.item(ctx))
        if "flavor" in names and str(found["flavor"]["id"]) != props["flavor"]:
            yield "resize it", lambda: ctx.cloud.post(self.api, action, {"resize": {"flavorRef": props["flavor"]}})
        if "size" in names and found.get("volume", props)["size"] < props["size"]:
            yield "grow it", lambda: ctx.cloud.post(self.api, action, {"resize": {"volume": {"size": props["size"]}}})
        if "databases" in names:
            yield from contents.new_databases()
        if "users" in names:
            yield from contents.user_changes()
        if (dropped := _dropped(ctx)) and ctx.step.warranted:
            yield from contents.drop(dropped)
        elif dropped:
            ctx.notes.append(f"It keeps {', '.join(dropped)}, since no plan named the loss of that data")

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        return {
            "hostname": found.get("hostname") or next(iter(found.get("ip") or ()), None),
            "href": next((link["href"] for link in found["links"] if link["rel"] == "self"), None),
            "show": {key: value for key, value in found.items() if key != "password"},
        }

    def check(self, ctx: Context) -> Result:
        result = super().check(ctx)
        shown = result.attributes["show"] if isinstance(result, Done) else {}
        if (state := shown.get("operating_status")) in ("SHUTDOWN", "CRASHED", "FAILED", "ERROR"):
            raise Failed(f"Its database is {state}", "ResourceInError")
        return result

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        seen = {"flavor": str(found["flavor"]["id"]), "size": found.get("volume", ctx.props)["size"]}
        # Trove lists nothing for an instance that is busy or broken.
        inside = Contents(ctx, self.item(ctx)).observed() if self.status(found) in self.ready else {}
        return super().actual(ctx, found) | seen | inside

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        """Without databases and users. Trove shows no character set and no password, and leaves both alone."""
        shown = {f"datastore_{key}": found["datastore"][key] for key in ("type", "version")}
        shown |= {"flavor": str(found["flavor"]["id"]), "replica_of": found.get("replica_of", {}).get("id")}
        shown |= {"size": found["volume"]["size"]} if "volume" in found else {}
        if ctx.props["networks"] != [] and (networks := attached(found, ctx.props["networks"])):
            shown["networks"] = networks
        return super().properties_of(ctx, found) | shown

    def as_found(self, ctx: Context, found: Body) -> Found:
        made = super().as_found(ctx, found)
        made.remarks = ("its databases and users are left out, and stay as they are",)
        return made

    def fault(self, found: Body) -> str:
        return str((found.get("fault") or {}).get("message", "Unknown"))

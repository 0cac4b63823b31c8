"""What Neutron's types share."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from chalicelib.cloud import lookups
from chalicelib.cloud.errors import CloudError, Conflict
from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.rest import Field, FollowUp, RestType
from chalicelib.resources.schema import Attribute, Property, Props, boolean, list_of, map_of, string
from chalicelib.template.problems import Path
from chalicelib.template.unknown import UNKNOWN, has_unknown

Complaints = Iterator[tuple[Path, str]]

NAME = string("Its name. By default, one made from the stack's and the resource's.", update=True)
DESCRIPTION = string("Free text about it.", update=True)
ADMIN_STATE = boolean("False takes it out of service.", default=True, update=True)
TENANT = string("The project that owns it. Only an administrator can name another.")
TAGS = list_of("Its tags.", item=string(), update=True)
VALUE_SPECS = map_of("Further fields for Neutron's request, under Neutron's names.", default={}, update=True)
ROUTE = map_of(
    keys={
        "destination": string("The prefix to reach.", required=True, constraint="net_cidr"),
        "nexthop": string("The address to send it to.", required=True, constraint="ip_addr"),
    }
)

STATUS = Attribute("Its status in Neutron.", live=True)
OWNER = Attribute("The id of the project that owns it.", fixed=True)

MOST_NAMED = 5


def known(*values: Any) -> bool:
    """Whether each is given, and has its value already."""
    return all(value not in (None, "") and not has_unknown(value) for value in values)


def filled(item: Body) -> Body:
    return {key: value for key, value in item.items() if value not in (None, "")}


def canonical(address: str) -> str:
    """An address or a prefix as Neutron writes it."""
    try:
        return str(ipaddress.ip_interface(address) if "/" in address else ipaddress.ip_address(address))
    except ValueError:
        return address


def exclusive(props: Props, *names: str) -> Complaints:
    given = [name for name in names if props[name] and props[name] is not UNKNOWN]
    if len(given) > 1:
        yield (given[-1],), f"Cannot define the following properties at the same time: {', '.join(given)}."


def one_of(props: Props, *names: str) -> Complaints:
    if all(props[name] in (None, "") for name in names):
        yield (), f"At least one of the following properties must be specified: {', '.join(names)}."


def send_addresses(items: list[Body]) -> list[Body]:
    wanted = (filled({"subnet_id": each.get("subnet"), "ip_address": each.get("ip_address")}) for each in items)
    return [{key: canonical(value) for key, value in each.items()} for each in wanted if each]


def read_addresses(items: list[Body]) -> list[Body]:
    return [{"subnet": each["subnet_id"], "ip_address": each["ip_address"]} for each in items]


def send_routes(routes: list[Body]) -> list[Body]:
    return [{key: canonical(value) for key, value in route.items()} for route in routes]


def ports(ctx: Context, **query: Any) -> list[Body]:
    return list(ctx.cloud.list("network", "/ports", "ports", query))


def visible_subnets(ctx: Context) -> dict[str, Body]:
    """By id, from one listing that a whole discovery shares."""
    return ctx.cloud.once("subnets", lambda: {s["id"]: s for s in ctx.cloud.list("network", "/subnets", "subnets")})


def at_gateway(ctx: Context, port: Body) -> bool:
    """Whether a router's port is the one that joining the router to its subnets makes."""
    subnets = visible_subnets(ctx)
    return all(subnets.get(each["subnet_id"], {}).get("gateway_ip") == each["ip_address"] for each in port["fixed_ips"])


def chosen_addresses(ctx: Context, port: Body) -> list[Body]:
    """Its `fixed_ips`, as a copy of it could ask for them. On another project's subnet, the address would be taken."""
    pairs = ((each, visible_subnets(ctx).get(each["subnet_id"], {})) for each in port["fixed_ips"])
    return [
        {"subnet": each["subnet_id"]}
        | ({"ip_address": each["ip_address"]} if subnet.get("project_id") == ctx.stack.project else {})
        for each, subnet in pairs
        if subnet.get("ipv6_address_mode") not in ("slaac", "dhcpv6-stateless")
    ]


def default_group(ctx: Context) -> str:
    return str(ctx.cloud.once("default group", lambda: lookups.resolve(ctx.cloud, "neutron.security_group", "default")))


def port_label(port: Body) -> str:
    name = f' "{port["name"]}"' if port.get("name") else ""
    user = " ".join(filter(None, (port.get("device_owner"), port.get("device_id"))))
    return f"port {port['id']}{name}" + (f" (of {user})" if user else "")


def blocking_ports(found: Iterable[Body]) -> list[str]:
    """Neutron removes its own DHCP and metadata ports, so they are never in the way."""
    return [
        port_label(port) for port in found if port.get("device_owner") not in ("network:dhcp", "network:distributed")
    ]


def blaming(error: Conflict, blockers: Iterable[str]) -> Conflict:
    """The same refusal, saying what is in the way. Neutron often does not."""
    try:
        names = list(blockers)
    except CloudError:
        return error
    if not names:
        return error
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    advice = f"In the way: {', '.join(names[:MOST_NAMED])}{more}. Remove that, then try again."
    return Conflict(f"{error} {advice}", error.status, error.kind)


class NeutronType(RestType):
    service = api = "network"
    broken = ("ERROR", "DEGRADED")

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        specs = props["value_specs"]
        for key in specs if isinstance(specs, dict) else ():
            rule = self.properties.get(key)
            if rule and props[key] not in (None, rule.default):
                yield ("value_specs", key), f"{key} not allowed in value_specs, because it is also a property here"
        yield from self.rules(props)

    def rules(self, props: Props) -> Iterable[tuple[Path, str]]:
        return ()

    def field(self, name: str) -> Field:
        if name == "tags":  # Neutron refuses or drops tags in a create.
            return Field("tags", sent=False)
        return Field("project_id") if name == "tenant_id" and name in self.properties else super().field(name)

    def create_body(self, ctx: Context) -> Body:
        body = super().create_body(ctx)
        return {key: value for key, value in body.items() if value or key != "project_id"}

    def is_busy(self, found: Body) -> bool:
        # Back ends have resting statuses of their own, so list the passing ones.
        status = self.status(found) or ""
        return status == "BUILD" or status.startswith("PENDING_")

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        tags = sorted(set(ctx.props["tags"] or ()))
        if "tags" not in names or tags == sorted(found.get("tags") or ()):
            return []
        return [lambda: ctx.cloud.put(self.api, f"{self.item(ctx)}/tags", {"tags": tags})]

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        described = super().describe(
            ctx, {"tenant_id": found["project_id"], **found} if "project_id" in found else found
        )
        return {name: value for name, value in described.items() if name not in self.costly}

    costly: Collection[str] = ()  # Attributes that take calls of their own.

    def costly_attribute(self, ctx: Context, found: Body, name: str) -> Any:
        raise NotImplementedError

    def read(self, ctx: Context) -> dict[str, Any]:
        found = self.fetch(ctx)
        wanted = [name for name in self.costly if name in ctx.step.reading]
        return self.describe(ctx, found) | {name: self.costly_attribute(ctx, found, name) for name in wanted}

    def blockers(self, ctx: Context) -> Iterator[str]:
        """What keeps it from being deleted."""
        yield from ()

    def remove(self, ctx: Context) -> bool:
        try:
            return super().remove(ctx)
        except Conflict as error:
            raise blaming(error, self.blockers(ctx)) from None


def echoed(properties: Mapping[str, Property], *names: str) -> dict[str, Attribute]:
    """Attributes that show what the properties of the same names set."""
    rules = {name: properties[name] for name in names}
    return {
        name: Attribute(rule.description, rule.kind, fixed=not rule.update, sensitive=rule.sensitive)
        for name, rule in rules.items()
    }

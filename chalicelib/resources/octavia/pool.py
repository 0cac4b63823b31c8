"""Pools of servers, their members and their health monitors."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from chalicelib.cloud.client import segment
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.base import (
    ADMIN_STATE,
    NAME,
    TAGS,
    TENANT,
    Complaints,
    canonical,
    filled,
    known,
    one_of,
)
from chalicelib.resources.octavia.base import DESCRIPTION, PROTOCOLS, ListedPart
from chalicelib.resources.owners import is_owned
from chalicelib.resources.protocols import Addition, Extensible, Lending
from chalicelib.resources.rest import Field, FollowUp
from chalicelib.resources.schema import Attribute, Props, boolean, integer, map_of, string

ALGORITHMS = ("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT")
METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH")
POOL = string("Its pool.", required=True, lookup="octavia.pool")
PERSISTENCE = {
    "type": string("What identifies a client.", required=True, allowed=("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE")),
    "cookie_name": string("For APP_COOKIE: the application's cookie."),
}


class Pool(ListedPart, Claiming, Extensible, Lending):
    """The servers among which traffic is spread."""

    name = "OS::Octavia::Pool"
    path, envelope = "/lbaas/pools", "pool"
    parents = ("loadbalancer", "listener")
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "listener": string("The listener whose default pool it is.", lookup="octavia.listener"),
        "loadbalancer": string("Its load balancer, if it has no listener.", lookup="octavia.loadbalancer"),
        "protocol": string("What its members speak.", required=True, allowed=PROTOCOLS),
        "lb_algorithm": string("How a member is chosen.", required=True, allowed=ALGORITHMS, update=True),
        "session_persistence": map_of("Keeps a client on one member.", keys=PERSISTENCE, update=True),
        "admin_state_up": ADMIN_STATE,
        "tls_enabled": boolean("Whether it reaches members over TLS.", default=False, update=True),
    }
    attributes = {
        "healthmonitor_id": Attribute("The id of its health monitor.", live=True),
        "listeners": Attribute("Its listeners, each with an `id`.", "list", live=True),
        "members": Attribute("Its members, each with an `id`.", "list", live=True),
    }
    fields = {
        "listener": Field("listener_id"),
        "loadbalancer": Field("loadbalancer_id"),
        "session_persistence": Field(
            empty=None, send=filled, read=lambda held: filled({key: held.get(key) for key in PERSISTENCE})
        ),
    }

    def validate(self, props: Props) -> Complaints:
        yield from one_of(props, "listener", "loadbalancer")
        persistence = props["session_persistence"]
        if isinstance(persistence, dict):
            kind, cookie = persistence.get("type"), persistence.get("cookie_name")
            if kind == "APP_COOKIE" and not cookie:
                yield ("session_persistence",), "APP_COOKIE needs cookie_name."
            if kind == "SOURCE_IP" and known(cookie):
                yield ("session_persistence", "cookie_name"), "SOURCE_IP uses no cookie."

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("default pool of", own.props["listener"], part="listener")

    def lends(self, claim: Claim) -> bool:
        return claim.part == "listener"

    def release(self, ctx: Context) -> Result:
        return self._in_turn(ctx, lambda ctx: self._serve(ctx, serving=False))

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        return [lambda: self._serve(ctx, serving=True)] if "listener" in ctx.changed and ctx.props["listener"] else []

    def additions(self, ctx: Context) -> Iterator[Addition]:
        for each in ctx.cloud.list(self.api, f"{self.item(ctx)}/members", "members"):
            if not is_owned(ctx, "octavia.member", each["id"]):
                yield Addition(f"member {each['id']}: {each['address']} port {each['protocol_port']}", key=each["id"])

    def remove_addition(self, ctx: Context, key: str) -> bool:
        member = replace(ctx, id=key, props=Props(pool=ctx.id), state=ctx.state.setdefault(key, {}))
        return isinstance(PoolMember().delete(member), Done)

    def as_found(self, ctx: Context, found: Body) -> Found:
        described = super().as_found(ctx, found)
        paths = {each["id"]: f"/lbaas/listeners/{segment(each['id'])}" for each in found.get("listeners") or ()}
        # A listener also lists the pools that its policies lead to.
        served = [
            id
            for id, path in paths.items()
            if ctx.cloud.get(self.api, path)["listener"]["default_pool_id"] == found["id"]
        ]
        described.properties |= {"listener": served[0], "loadbalancer": None} if served else {"listener": None}
        return described

    def _serve(self, ctx: Context, *, serving: bool) -> Result:
        """Become its listener's default pool, or stop being that."""
        path = f"/lbaas/listeners/{segment(ctx.props['listener'])}"
        if (ctx.cloud.get(self.api, path)["listener"]["default_pool_id"] == ctx.id) != serving:
            ctx.cloud.put(self.api, path, {"listener": {"default_pool_id": ctx.id if serving else None}})
        return Done()


class PoolMember(ListedPart, Claiming):
    """One server of a pool."""

    name = "OS::Octavia::PoolMember"
    path, envelope = "/lbaas/pools/{pool}/members", "member"
    parents = ("pool",)
    properties = {
        "pool": POOL,
        "address": string("The server's address.", required=True, constraint="ip_addr"),
        "protocol_port": integer("The server's port number.", required=True, minimum=1, maximum=65535),
        "subnet": string("The subnet from which the server is reached.", lookup="neutron.subnet"),
        "weight": integer("Its share of the traffic. 0 drains it.", default=1, minimum=0, maximum=256, update=True),
        "admin_state_up": ADMIN_STATE,
        "monitor_address": string("Another address for health checks.", constraint="ip_addr"),
        "monitor_port": integer("Another port number for health checks.", minimum=1, maximum=65535),
        "tags": TAGS,
    }
    fields = {"subnet": Field("subnet_id")}
    listed_under = ("pool", Pool.name)

    def claims(self, own: Holder) -> Iterable[Claim]:
        address = own.props["address"]
        address = canonical(address) if known(address) else address
        return named("member", address, own.props["protocol_port"], "of", own.props["pool"], part="address")


class HealthMonitor(ListedPart, Claiming):
    """Probes a pool's members, so that those that fail get no traffic."""

    name = "OS::Octavia::HealthMonitor"
    path, envelope = "/lbaas/healthmonitors", "healthmonitor"
    parents = ("pool",)
    properties = {
        "pool": POOL,
        "type": string("The kind of probe.", required=True, allowed=("PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT")),
        "delay": integer("Seconds between probes.", required=True, minimum=0, update=True),
        "timeout": integer("Seconds to wait for an answer.", required=True, minimum=0, update=True),
        "max_retries": integer(
            "Good probes that bring a member in.", required=True, minimum=1, maximum=10, update=True
        ),
        "max_retries_down": integer("Failed probes that take a member out.", minimum=1, maximum=10, update=True),
        "http_method": string("The method of an HTTP probe.", allowed=METHODS, update=True),
        "url_path": string("The path of an HTTP probe.", update=True),
        "expected_codes": string("The statuses that are good, such as `200,202` or `200-204`.", update=True),
        "admin_state_up": ADMIN_STATE,
        "tenant_id": TENANT,
    }
    attributes = {"pools": Attribute("Its pool, as a list of one map with an `id`.", "list", fixed=True)}
    fields = {
        "pool": Field("pool_id"),
        # Null brings back Octavia's default.
        **dict.fromkeys(("max_retries_down", "http_method", "url_path", "expected_codes"), Field(empty=None)),
    }
    usual = {"max_retries_down": 3, "http_method": "GET", "url_path": "/", "expected_codes": "200"}

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("health monitor of", own.props["pool"], part="pool")

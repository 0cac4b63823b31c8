"""What every type that is a Nova server does alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.cloud.quotas import FLAVOR, Quota
from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, Reliant
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.nova import api, boot, changes, handover, peers, ports
from chalicelib.resources.nova.api import Json
from chalicelib.resources.nova.server_rules import entries
from chalicelib.resources.protocols import (
    Addition,
    Exportable,
    Extensible,
    Findable,
    HasGuest,
    HoldsData,
    Lending,
    Metered,
    Neighbour,
    Neighbours,
    Prepared,
    Readable,
    Revivable,
    WatchesMetadata,
)
from chalicelib.resources.schema import Props
from chalicelib.resources.software import server_side


class BaseServer(
    ResourceType,
    Claiming,
    Exportable,
    Extensible,
    Findable,
    HasGuest,
    HoldsData,
    Lending,
    Metered,
    Prepared,
    Readable,
    Reliant,
    Revivable,
    WatchesMetadata,
):
    service = "compute"
    expendable = True

    @property
    def category(self) -> str:
        return "nova.server"

    def spec(self, props: Props) -> Props:
        """These properties as those of OS::Nova::Server. Any may be UNKNOWN."""
        return props

    def launch(self, ctx: Context) -> None:
        """Call `boot.start`."""
        raise NotImplementedError

    def additions(self, ctx: Context) -> Iterable[Addition]:
        """A further security group is no drifted property, since putting that right would replace the server."""
        spec = self.spec(ctx.props)
        if not (named := {each for each in spec["security_groups"] or () if each}):
            return []
        given = {entry.get("port") for _, entry in entries(spec["networks"])}
        own = (port for port in ports.where(ctx, device_id=ctx.id) if port["id"] not in given)
        others = sorted({group for port in own for group in port.get("security_groups", ())} - named)
        listed = ctx.cloud.list("network", "/security-groups", "security_groups", {"id": others}) if others else ()
        names = {each["id"]: each["name"] for each in listed}
        added = (each for each in others if names.get(each) not in named)
        return [Addition(f"security group {each}", key=each, part="security_groups") for each in added]

    def remove_addition(self, ctx: Context, key: str) -> bool:
        given = {entry.get("port") for _, entry in entries(self.spec(ctx.props)["networks"])}
        for port in ports.where(ctx, device_id=ctx.id):
            if port["id"] not in given and key in (groups := port.get("security_groups", ())):
                body = {"port": {"security_groups": [each for each in groups if each != key]}}
                ctx.cloud.put("network", f"/ports/{segment(port['id'])}", body)
        return True

    def describe(self, ctx: Context, server: Json) -> dict[str, Any]:
        """The attributes."""
        raise NotImplementedError

    def settled(self, ctx: Context, server: Json) -> Done:
        """The end of any action after which the guest may need telling."""
        return Done(self.describe(ctx, server) | server_side.announce(ctx))

    def claims(self, own: Holder) -> Iterable[Claim]:
        return [*handover.claims(own, self.spec(own.props)), *server_side.claims(own.props)]

    def uses(self, props: Props) -> Mapping[Quota, Any]:
        spec = self.spec(props)
        size = {Quota("compute", FLAVOR, spec["flavor"]): 1} if isinstance(spec["flavor"], str) else {}
        ports = sum(not each.get("port") for _, each in entries(spec["networks"]))
        return {Quota("compute", "instances"): 1, Quota("network", "port"): ports, **size}

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return handover.relies_on(own, self.spec(own.props))

    def lends(self, claim: Claim) -> bool:
        return claim.kind is not Kind.NAME  # Its guest would go on polling that Swift object.

    def prepare(self, ctx: Context) -> None:
        boot.prepare(ctx)

    def find(self, ctx: Context) -> list[str]:
        return boot.find(ctx)

    def read(self, ctx: Context) -> Mapping[str, Any]:
        return self.describe(ctx, peers.server(ctx) or api.fetch(ctx))

    def check(self, ctx: Context) -> Result:
        server = peers.server(ctx) or api.fetch(ctx)
        if api.status(server) == "ERROR":
            raise api.fault(server)
        # A server that is rebooting or migrating is not ill.
        if api.status(server) not in ("ACTIVE", "VERIFY_RESIZE") and not api.busy(server):
            raise Failed(f"'status': expected 'ACTIVE', got '{api.status(server)}'")
        return Done(self.describe(ctx, server))

    def revive(self, ctx: Context) -> Result:
        return Done(self.read(ctx)) if changes.revive(ctx) else Pending()

    def release(self, ctx: Context) -> Result:
        return Done() if handover.release(ctx, self.spec(ctx.props)) else Pending()

    def export(self, ctx: Context) -> dict[str, str]:
        return boot.export(ctx)

    def adopt(self, ctx: Context) -> Result:
        boot.adopt(ctx)
        return self.settled(ctx, api.fetch(ctx))


def after_subnets(me: Neighbour, others: Neighbours, networks: frozenset[str]) -> list[tuple[str, str]]:
    """Nova refuses a network that has no subnet yet. If the template names none, any may be the one."""
    edges = []
    for other in others.of_type("OS::Neutron::Subnet"):
        parent = other.uses.get("network") or other.uses.get("network_id")
        if not networks or not parent or parent & networks:
            edges.append((me.name, other.name))
    return edges

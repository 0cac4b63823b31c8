"""Load balancers and their listeners."""

from __future__ import annotations

from collections.abc import Iterable

from chalicelib.cloud.errors import CloudError
from chalicelib.resources import addressing
from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, claim, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.importing import CHOSEN, Found
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.base import ADMIN_STATE, NAME, TENANT, Complaints, known
from chalicelib.resources.octavia.base import DESCRIPTION, PROTOCOLS, ListedPart, OctaviaType
from chalicelib.resources.protocols import Lending
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import Attribute, Props, integer, list_of, string


class LoadBalancer(OctaviaType, Claiming, Listed):
    """A virtual address that spreads traffic over servers."""

    name = "OS::Octavia::LoadBalancer"
    path, envelope = "/lbaas/loadbalancers", "loadbalancer"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "vip_subnet": string("The subnet of its address.", required=True, lookup="neutron.subnet"),
        "vip_address": string("Its address. By default, Neutron chooses.", constraint="ip_addr"),
        "provider": string("The driver that runs it."),
        "admin_state_up": ADMIN_STATE,
        "tenant_id": string(TENANT.description, lookup="keystone.project"),
        "flavor": string("Its flavor.", lookup="octavia.flavor"),
        "availability_zone": string("The zone to run it in.", lookup="octavia.availabilityzone"),
    }
    attributes = {
        "vip_address": Attribute("Its address.", fixed=True),
        "vip_port_id": Attribute("The id of the port that has its address.", fixed=True),
        "vip_subnet_id": Attribute("The id of the subnet of its address.", fixed=True),
        "pools": Attribute("Its pools, each with an `id`.", "list", live=True),
        "flavor_id": Attribute("The id of its flavor.", fixed=True),
    }
    fields = {
        "vip_subnet": Field("vip_subnet_id"),
        "flavor": Field("flavor_id"),
        "provider": Field(send=lambda name: name or None),
    }
    usual = {"provider": "amphora"}

    def as_found(self, ctx: Context, found: Body) -> Found:
        described = super().as_found(ctx, found)
        described.covers, described.provides = (found["vip_port_id"],), {found["vip_port_id"]: "vip_port_id"}
        return described

    def remove(self, ctx: Context) -> bool:
        try:
            return super().remove(ctx)
        except CloudError as error:
            # It still has parts. Those of a sound one may be another stack's, and can be deleted one by one.
            if error.status != 400 or self.status(self.fetch(ctx)) != "ERROR":
                raise
        return ctx.cloud.delete(self.api, self.item(ctx), params={"cascade": "true"})

    def claims(self, own: Holder) -> Iterable[Claim]:
        network, given = addressing.network_of(own, own.props["vip_subnet"]), own.props["vip_address"]
        if not known(own.props["vip_subnet"]):
            return []
        return claim(
            Kind.ADDRESS, network, given or own.attributes.get("vip_address"), part="vip_address", chosen=not given
        )


class Listener(ListedPart, Claiming, Lending):
    """A port on which a load balancer takes connections."""

    name = "OS::Octavia::Listener"
    path, envelope = "/lbaas/listeners", "listener"
    parents = ("loadbalancer",)
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "loadbalancer": string("Its load balancer.", required=True, lookup="octavia.loadbalancer"),
        "protocol": string("What it speaks.", required=True, allowed=PROTOCOLS),
        "protocol_port": integer("The port number.", required=True, minimum=1, maximum=65535),
        "default_pool": string("The pool for requests that no policy takes.", lookup="octavia.pool", update=True),
        "admin_state_up": ADMIN_STATE,
        "default_tls_container_ref": string("The URL of its certificate in Barbican.", update=True),
        "sni_container_refs": list_of("The URLs of further certificates, chosen by host name.", update=True),
        "connection_limit": integer("The most connections; -1 for any number.", default=-1, minimum=-1, update=True),
        "allowed_cidrs": list_of(
            "The prefixes that may connect. By default, all.", item=string(constraint="net_cidr"), update=True
        ),
        "tenant_id": TENANT,
    }
    attributes = {
        "loadbalancers": Attribute("Its load balancer, as a list of one map with an `id`.", "list", fixed=True),
        "default_pool_id": Attribute("The id of its default pool.", live=True),
    }
    fields = {
        "loadbalancer": Field("loadbalancer_id"),
        "default_pool": Field("default_pool_id"),
        "default_tls_container_ref": Field(empty=None, send=lambda url: url or None),
    }
    usual = {"default_pool": CHOSEN}  # The pool names its listener.

    def validate(self, props: Props) -> Complaints:
        if props["protocol"] == "TERMINATED_HTTPS" and props["default_tls_container_ref"] is None:
            yield ("protocol",), "TERMINATED_HTTPS needs default_tls_container_ref."

    def claims(self, own: Holder) -> Iterable[Claim]:
        props = own.props
        transport = "UDP" if props["protocol"] == "UDP" else "TCP"
        yield from named("listener on", props["loadbalancer"], transport, props["protocol_port"], part="protocol_port")
        yield from named("default pool of", props["default_pool"] and own.id, part="default_pool")

    def lends(self, claim: Claim) -> bool:
        return claim.part == "default_pool"

    def release(self, ctx: Context) -> Result:
        return self._in_turn(ctx, self._without_pool)

    def _without_pool(self, ctx: Context) -> Result:
        self.change(ctx, {"default_pool_id": None})
        return Done()

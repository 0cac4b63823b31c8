"""Share networks, and the directory services that their shares authenticate with."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator
from typing import Any

from msgspec.structs import replace

from chalicelib.cloud.client import segment
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, Result
from chalicelib.resources.importing import Found
from chalicelib.resources.manila.base import DESCRIPTION, NAME, ManilaType
from chalicelib.resources.markers import Body
from chalicelib.resources.rest import OWN, Field, FollowUp, Listed
from chalicelib.resources.schema import Attribute, Props, list_of, string
from chalicelib.template.problems import Path

PORTS_LINGER = 300  # The most seconds to wait for a share server's ports to go.


class SecurityService(ManilaType, Listed):
    """A directory service by which shares know their users."""

    name = "OS::Manila::SecurityService"
    path, envelope = "/security-services", "security_service"
    sensitive_show = True
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "type": string("Its kind.", required=True, allowed=("ldap", "kerberos", "active_directory")),
        "dns_ip": string("The address of the name server that it uses.", update=True),
        "server": string("Its host's name or address.", update=True),
        "domain": string("Its domain.", update=True),
        "user": string("The user or group to log in as.", update=True),
        "password": string("That user's password.", update=True, sensitive=True),
    }

    def as_found(self, ctx: Context, found: Body) -> Found:
        made = super().as_found(ctx, found)
        made.remarks = ("its password is left out",) if found.get("password") else ()
        return made


class ShareNetwork(ManilaType, Listed):
    """The subnet on which shares are exported. Once it has had a share, Manila lets little of it change."""

    name = "OS::Manila::ShareNetwork"
    path, envelope = "/share-networks", "share_network"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "neutron_network": string("The network. By default, the subnet's.", update=True, lookup="neutron.network"),
        "neutron_subnet": string("The subnet.", update=True, lookup="neutron.subnet"),
        "nova_network": string(refused="Nova no longer has networks. Use neutron_subnet."),
        "security_services": list_of(
            "At most one of each kind.", item=string(lookup="manila.security_service"), default=[], update=True
        ),
    }
    attributes = {
        "cidr": Attribute("The subnet's prefix, once it has had a share.", live=True),
        "ip_version": Attribute("The subnet's IP version, likewise.", live=True),
        "network_type": Attribute("The network's type, if Manila knows it.", live=True),
        "segmentation_id": Attribute("The network's segment, likewise.", live=True),
    }
    fields = {
        "neutron_network": Field("neutron_net_id"),
        "neutron_subnet": Field("neutron_subnet_id"),
        "security_services": OWN,
    }

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        if props["neutron_network"] not in (None, "") and props["neutron_subnet"] in (None, ""):
            yield ("neutron_network",), "neutron_network cannot be specified without neutron_subnet."

    def post(self, ctx: Context, body: Body) -> Body:
        return super().post(ctx, body | self._place(ctx))

    def update_body(self, ctx: Context, found: Body) -> Body:
        body = super().update_body(ctx, found)
        if body.keys() & {"neutron_net_id", "neutron_subnet_id"}:
            body |= self._place(ctx)
        return {key: value for key, value in body.items() if found.get(key) != value}

    def _place(self, ctx: Context) -> Body:
        if not (subnet := ctx.props["neutron_subnet"]):
            return {}
        network = ctx.cloud.get("network", f"/subnets/{segment(subnet)}")["subnet"]["network_id"]
        if ctx.props["neutron_network"] not in (None, "", network):
            raise Failed(f"The subnet {subnet} is not on neutron_network, but on {network}", "StackValidationFailed")
        return {"neutron_net_id": network, "neutron_subnet_id": subnet}

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        wanted = set(ctx.props["security_services"])
        if "security_services" not in names or not (wanted or ctx.old["security_services"]):
            return []
        held = self._services(ctx)
        return [
            functools.partial(self.act, ctx, f"{verb}_security_service", {"security_service_id": each})
            for verb, services in (("remove", held - wanted), ("add", wanted - held))
            for each in sorted(services)
        ]

    def _services(self, ctx: Context) -> set[str]:
        listed = ctx.cloud.list(self.api, "/security-services", "security_services", {"share_network_id": ctx.id})
        return {each["id"] for each in listed}

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        held, wanted = self._services(ctx), ctx.props["security_services"]
        return super().actual(ctx, found) | {"security_services": wanted if held == set(wanted) else sorted(held)}

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        services = sorted(self._services(replace(ctx, id=found["id"])))
        return super().properties_of(ctx, found) | {"security_services": services}

    def delete(self, ctx: Context) -> Result:
        super().delete(ctx)
        waiting = ctx.props["neutron_subnet"] and ctx.now < ctx.step.started + PORTS_LINGER and self._has_ports(ctx)
        return Pending(self.poll) if waiting else Done()

    def _has_ports(self, ctx: Context) -> bool:
        """A share server's ports outlive its share network, and keep the subnet from being deleted."""
        subnet = ctx.props["neutron_subnet"]
        query = {"device_owner": "manila:share", "fixed_ips": f"subnet_id={subnet}"}
        if not any(ctx.cloud.list("network", "/ports", "ports", query)):
            return False
        return not any(each["neutron_subnet_id"] == subnet for each in self.listing(ctx, {}))

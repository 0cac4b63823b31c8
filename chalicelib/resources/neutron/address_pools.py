"""Pools of prefixes from which subnets are cut, and the scopes that keep pools from overlapping."""

from __future__ import annotations

import ipaddress
from itertools import combinations
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body, InText
from chalicelib.resources.neutron.base import NAME, TAGS, TENANT, Complaints, NeutronType, known
from chalicelib.resources.rest import Field
from chalicelib.resources.schema import Props, boolean, integer, list_of, string


def _collapsed(prefixes: list[str]) -> list[str]:
    """Neutron merges prefixes that touch."""
    networks: list[Any] = [ipaddress.ip_network(prefix, strict=False) for prefix in prefixes]
    by_version = ([each for each in networks if each.version == version] for version in (4, 6))
    return [str(each) for family in by_version for each in ipaddress.collapse_addresses(family)]


class AddressScope(NeutronType):
    """A space in which the prefixes of subnet pools cannot overlap."""

    name = "OS::Neutron::AddressScope"
    path, envelope = "/address-scopes", "address_scope"
    extension = "address-scope"
    marker = InText("name")  # It has no description.
    properties = {
        "name": NAME,
        "shared": boolean("Whether every project can use it. Sharing cannot be undone.", default=False, update=True),
        "tenant_id": string(TENANT.description, lookup="keystone.project"),
        "ip_version": integer("4 or 6.", default=4, allowed=(4, 6)),
    }


class SubnetPool(NeutronType):
    """Prefixes from which subnets are cut."""

    name = "OS::Neutron::SubnetPool"
    path, envelope = "/subnetpools", "subnetpool"
    extension = "subnet_allocation"
    properties = {
        "name": NAME,
        "prefixes": list_of(
            "Its prefixes. An update can only add to them.",
            item=string(constraint="net_cidr"),
            required=True,
            min_length=1,
            update=True,
        ),
        "address_scope": string("The scope that it belongs to.", lookup="neutron.address_scope", update=True),
        "default_quota": integer("How much of it each project can take.", minimum=0, update=True),
        "default_prefixlen": integer("The prefix length of a subnet that asks for none.", minimum=0, update=True),
        "min_prefixlen": integer("The shortest prefix that a subnet can take.", minimum=0, update=True),
        "max_prefixlen": integer("The longest prefix that a subnet can take.", minimum=0, update=True),
        "is_default": boolean("Whether it is the cloud's default. For administrators.", default=False, update=True),
        "tenant_id": TENANT,
        "shared": boolean("Whether every project can use it.", default=False),
        "tags": TAGS,
    }
    fields = {"address_scope": Field("address_scope_id"), "prefixes": Field(send=_collapsed)}

    def rules(self, props: Props) -> Complaints:
        for low, high in combinations(("min_prefixlen", "default_prefixlen", "max_prefixlen"), 2):
            if known(props[low], props[high]) and props[low] > props[high]:
                yield (low,), f"{low} ({props[low]}) is above {high} ({props[high]})."

    def create_body(self, ctx: Context) -> Body:
        # Some policies keep a member from sending these at all.
        body = super().create_body(ctx)
        return {key: value for key, value in body.items() if value or key not in ("is_default", "shared")}

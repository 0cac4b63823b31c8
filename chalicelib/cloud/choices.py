"""The objects that a name in a template can mean, by the kinds that `lookups` has."""

from __future__ import annotations

import itertools

from chalicelib.cloud.client import Cloud

MOST = 1000
# The service, and the collection, which is also the key of its listing.
_LISTED = {
    "glance.image": ("image", "images"),
    "keystone.project": ("identity", "projects"),
    "neutron.network": ("network", "networks"),
    "neutron.subnet": ("network", "subnets"),
    "neutron.router": ("network", "routers"),
    "nova.flavor": ("compute", "flavors"),
    "nova.network": ("network", "networks"),
}
KINDS = (*_LISTED, "nova.keypair")


def names(cloud: Cloud, kind: str) -> dict[str, str]:
    """The name for each id, of the first MOST."""
    if kind == "nova.keypair":
        keys = (each["keypair"]["name"] for each in cloud.list("compute", "/os-keypairs", "keypairs"))
        return {name: name for name in itertools.islice(keys, MOST)}
    service, collection = _LISTED[kind]
    listed = itertools.islice(cloud.list(service, f"/{collection}", collection), MOST)
    return {str(each["id"]): each.get("name") or "" for each in listed}

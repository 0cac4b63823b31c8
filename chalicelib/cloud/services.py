"""A service goes by the SDK's name for it. These give that name from its others."""

from __future__ import annotations

_BY_PROJECT = {
    "barbican": "key_manager",
    "cinder": "block_storage",
    "glance": "image",
    "keystone": "identity",
    "neutron": "network",
    "nova": "compute",
    "octavia": "load_balancer",
    "zaqar": "message",
}


def of_catalog(service_type: str | None) -> str:
    return "message" if service_type == "messaging" else (service_type or "").replace("-", "_")


def of_lookup(category: str) -> str:
    return _BY_PROJECT.get(category.partition(".")[0], "")

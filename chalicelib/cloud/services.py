"""A service goes by the SDK's name for it. These give that name from its others."""

from __future__ import annotations

_BY_PROJECT = {
    "barbican": "key_manager",
    "blazar": "reservation",
    "cinder": "block_storage",
    "designate": "dns",
    "glance": "image",
    "ironic": "baremetal",
    "keystone": "identity",
    "magnum": "container_infra",
    "manila": "shared_file_system",
    "mistral": "workflow",
    "neutron": "network",
    "nova": "compute",
    "octavia": "load_balancer",
    "trove": "database",
    "zaqar": "message",
    "zun": "container",
}
_BY_TYPE = {"messaging": "message", "sharev2": "shared_file_system", "workflowv2": "workflow"}


def of_catalog(service_type: str | None) -> str:
    return _BY_TYPE.get(service_type or "") or (service_type or "").replace("-", "_")


def of_lookup(category: str) -> str:
    return _BY_PROJECT.get(category.partition(".")[0], "")

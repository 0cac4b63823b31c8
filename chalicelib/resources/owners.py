"""The project's index of which stack owns which object. The engine writes it, and types may ask it."""

from __future__ import annotations

import hashlib

from chalicelib.resources.context import Context
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.protocols import HoldsData

OWNER = "owner"
# A family is part of a stored key, so it cannot change. These are not spelt as their categories are.
_STORED_AS = {
    "cinder.qos_specs": "block_storage.qos_specs",
    "cinder.vtype": "block_storage.volume_type",
    "glance.image": "image.None",
    "neutron.qos_policy": "neutron.policy",
    "octavia.availabilityzoneprofile": "octavia.availability_zone_profile",
}


def family(resource_type: ResourceType) -> str:
    """Several types may stand for one volume. An attachment has its volume's id, and is another object."""
    if isinstance(resource_type, HoldsData):
        return str(resource_type.service)
    category = resource_type.category or resource_type.name
    return _STORED_AS.get(category, category)


def prefix(of: str, physical_id: str) -> str:
    """What the keys of one object's rows begin with. `of` is its family."""
    return hashlib.sha256(f"{of} {physical_id}".encode()).hexdigest()[:32]


def is_owned(ctx: Context, of: str, physical_id: str) -> bool:
    return bool(ctx.records.list(OWNER, prefix(of, physical_id)))


def is_owned_elsewhere(ctx: Context, of: str, physical_id: str) -> bool:
    """By another root than the step's."""
    return any(row["root"] != ctx.host.grant.root for row in ctx.records.list(OWNER, prefix(of, physical_id)))

"""Neutron. Importing a module registers its routes."""

from chalicelib.local.sim.neutron import (
    discovery,
    floating,
    forwardings,
    networks,
    pools,
    ports,
    routers,
    security,
    sharing,
    trunks,
)
from chalicelib.local.sim.neutron.collection import routes

__all__ = [
    "discovery",
    "floating",
    "forwardings",
    "networks",
    "pools",
    "ports",
    "routers",
    "routes",
    "security",
    "sharing",
    "trunks",
]

"""Neutron. Importing a module registers its routes."""

from chalicelib.local.sim.neutron import discovery, floating, networks, ports, routers, security
from chalicelib.local.sim.neutron.collection import routes

__all__ = ["discovery", "floating", "networks", "ports", "routers", "routes", "security"]

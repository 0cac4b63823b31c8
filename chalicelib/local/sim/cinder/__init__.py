"""Cinder. Importing a module registers its routes."""

from chalicelib.local.sim.cinder import copies, volumes
from chalicelib.local.sim.cinder.common import NEWEST, routes

__all__ = ["NEWEST", "copies", "routes", "volumes"]

"""Keystone. Importing a module registers its routes."""

from chalicelib.local.sim.keystone import delegation, login, users
from chalicelib.local.sim.keystone.tokens import routes

__all__ = ["delegation", "login", "routes", "users"]

"""Nova. Importing a module registers its routes."""

from chalicelib.local.sim.nova import actions, boot, disks, groups, interfaces, keypairs, offers, servers
from chalicelib.local.sim.nova.common import NEWEST, routes

__all__ = ["NEWEST", "actions", "boot", "disks", "groups", "interfaces", "keypairs", "offers", "routes", "servers"]

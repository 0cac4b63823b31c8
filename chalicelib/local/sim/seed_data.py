"""What a new simulated cloud holds."""

import uuid

from chalicelib.local.sim import glance
from chalicelib.local.sim.keystone.users import add_user, grant
from chalicelib.local.sim.neutron.networks import NETWORKS, SUBNETS
from chalicelib.local.sim.neutron.routers import ROUTERS, add_subnet
from chalicelib.local.sim.neutron.security import default_group
from chalicelib.local.sim.web import Caller
from chalicelib.local.sim.world import World

PASSWORD = "latent"

# Each user's project, and the role held there.
USERS = {
    "demo": ("demo", "member"),
    "alt": ("alt", "member"),
    "admin": ("admin", "admin"),
    "reader": ("demo", "reader"),
    "colleague": ("demo", "member"),
    "trustee": ("", ""),
}


def fixed_id(kind: str, name: str) -> str:
    """Seeded users and projects have the same ids in every run, so that settings can name them."""
    return uuid.uuid5(uuid.NAMESPACE_URL, f"latent:{kind}:{name}").hex


def plant(world: World) -> None:
    for name in ("admin", "member", "reader"):
        world.db.put("roles", {"id": fixed_id("role", name), "name": name, "domain_id": None})
    for name in ("demo", "alt", "admin"):
        project = {"id": fixed_id("project", name), "name": name, "description": "", "enabled": True, "tags": []}
        world.db.put("projects", project | {"domain_id": "default", "parent_id": "default", "is_domain": False})
        default_group(world, fixed_id("project", name))
    for name, (home, role) in USERS.items():
        user = add_user(world, {"id": fixed_id("user", name), "name": name, "password": PASSWORD})
        if home:
            grant(world, fixed_id("project", home), user["id"], fixed_id("role", role))

    admin = Caller(project_id=fixed_id("project", "admin"), roles=("admin",))
    demo = Caller(project_id=fixed_id("project", "demo"))
    glance.add_image(world, admin.project_id, name="cirros", visibility="public", status="active", os_distro="ubuntu")
    public = NETWORKS.create(world, admin, {"name": "public", "router:external": True})
    on_public = {"network_id": public["id"], "ip_version": 4, "enable_dhcp": False}
    SUBNETS.create(world, admin, on_public | {"name": "public-subnet", "cidr": "203.0.113.0/24"})
    on_private = {"network_id": NETWORKS.create(world, demo, {"name": "private"})["id"], "ip_version": 4}
    subnet = SUBNETS.create(world, demo, on_private | {"name": "private-subnet", "cidr": "10.0.0.0/22"})
    gateway = {"network_id": public["id"]}
    router = ROUTERS.create(world, demo, {"name": "private-router", "external_gateway_info": gateway})
    add_subnet(world, demo, router, subnet)

"""RBAC policies, which share one object with one project."""

from chalicelib.local.sim.neutron.collection import REQUIRED, UUID, Collection, Field, disallowed
from chalicelib.local.sim.neutron.networks import NETWORKS
from chalicelib.local.sim.neutron.pools import POOLS, SCOPES
from chalicelib.local.sim.neutron.security import GROUPS
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, pick, unsimulated
from chalicelib.local.sim.world import World

SHAREABLE = {collection.singular: collection for collection in (NETWORKS, GROUPS, POOLS, SCOPES)}


class Policies(Collection):
    singular, plural = "rbac_policy", "rbac_policies"
    standard = False
    missing = ("RbacPolicyNotFound", "RBAC policy with ID {} not found")
    fields = {
        "object_type": Field(tuple(SHAREABLE), REQUIRED, put=False),
        "object_id": Field(UUID, REQUIRED, put=False),
        "action": Field(str, REQUIRED, put=False),
        "target_tenant": Field(str, REQUIRED),
    }

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        if row["action"] != "access_as_shared":
            raise unsimulated(f"the RBAC action {row['action']}")
        if row["target_tenant"] == "*" and not caller.admin:
            raise disallowed(f"{'update' if old else 'create'}_rbac_policy:target_tenant")
        SHAREABLE[row["object_type"]].owned(world, caller, row["object_id"], "update")
        if any(other["id"] != row["id"] for other in world.db.where(self.kind, **pick(row, "object_id target_tenant"))):
            raise Refusal(409, "An RBAC policy already exists with those values.", "DuplicateRbacPolicy")

    def release(self, world: World, caller: Caller, row: Row) -> None:
        if world.db.where("ports", network_id=row["object_id"], project_id=row["target_tenant"]):
            message = f"RBAC policy on object {row['object_id']} cannot be removed because other objects depend on it."
            raise Refusal(409, message, "RbacPolicyInUse")


POLICIES = Policies()

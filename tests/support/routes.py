"""Every method of every route, aimed at things that exist."""

import re
from dataclasses import dataclass

from chalicelib.api.routes import ROUTES
from tests.support.guest import hot

CALLS = [(method, route) for route in ROUTES for method in route.methods.split()]
CANARY = "canary-7c1f"  # In everything that the target holds, and in no request.


@dataclass
class Target:
    stack: object
    names: dict  # By placeholder.
    guest: dict  # The handle's attributes.

    def path(self, route, **others):
        """A placeholder that is new to this file gets a name that nothing has."""
        names = self.names | others
        return re.sub(r"\{(\w+)\*?\}", lambda match: names.get(match[1], "unknown"), route.pattern)


def target(heat):
    template = hot(
        {"key": CANARY},
        thing={"type": "OS::Heat::Value", "properties": {"value": CANARY}, "metadata": {"m": CANARY}},
        handle=("WaitConditionHandle", {}),
    )
    stack = heat.create(template | {"description": CANARY}, files={"f": CANARY}, tags=[CANARY])
    snapshot = heat.request("POST", f"{stack.path}/snapshots", {"name": CANARY}).json()
    heat.wait(stack, "SNAPSHOT_COMPLETE")
    config = heat.request("POST", "/software_configs", {"name": CANARY, "config": CANARY}).json()["software_config"]
    asked = {"config_id": config["id"], "server_id": "server", "status_reason": CANARY}
    names = {
        "project": heat.project,
        "name": stack.name,
        "id": stack.id,
        "resource": "thing",
        "key": "key",
        "event": heat.events(stack, resource_name="thing")[0]["id"],
        "snapshot": snapshot["id"],
        "config": config["id"],
        "deployment": heat.request("POST", "/software_deployments", asked).json()["software_deployment"]["id"],
        "server": "server",
        "type": "OS::Heat::None",
        "version": "heat_template_version.2021-04-16",
        "path": "v3/auth/catalog",
    }
    return Target(stack, names, heat.resource(stack, "handle")["attributes"])


def remove(heat, made):
    heat.request("DELETE", f"/software_deployments/{made.names['deployment']}")
    heat.request("DELETE", f"/software_configs/{made.names['config']}")

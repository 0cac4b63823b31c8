"""A template with Latent's controls is an ordinary one to a real Heat. See `make test-move`."""

import os
import types

import pytest

from chalicelib.cli.client import service_root
from tests.cli.move.test_move import PARAMETERS, RealHeat
from tests.support.waiting import until


def controlled(kind, properties, **controls):
    return {"type": f"OS::{kind}", "properties": properties, "metadata": {"latent": controls}}


KEEP = {"get_param": "keep"}
SERVER = {"image": PARAMETERS["image"], "flavor": PARAMETERS["flavor"], "networks": [{"allocate_network": "none"}]}
STEP = {"auto_scaling_group_id": {"get_resource": "fleet"}, "adjustment_type": "change_in_capacity"}
TEMPLATE = {
    "heat_template_version": "2021-04-16",
    "parameters": {"keep": {"type": "boolean", "default": False}, "existing": {"type": "string", "default": ""}},
    "resources": {
        "data": controlled("Cinder::Volume", {"size": 1}, moved_from="old", protect=KEEP, ignore_changes=["name"]),
        "net": controlled("Neutron::Net", {}, import_id={"get_param": "existing"}),
        "server": controlled("Nova::Server", SERVER, moved_from="child/server", protect=KEEP),
        "pair": controlled(
            "Heat::ResourceGroup", {"count": 2, "resource_def": {"type": "OS::Heat::RandomString"}}, moved_from="two"
        ),
        "fleet": {
            "type": "OS::Heat::AutoScalingGroup",
            "properties": {"min_size": 1, "max_size": 3, "resource": {"type": "OS::Heat::RandomString"}},
        },
        "grow": {"type": "OS::Heat::ScalingPolicy", "properties": STEP | {"scaling_adjustment": 1}},
        "handle": {"type": "OS::Heat::WaitConditionHandle"},
        "ready": controlled(
            "Heat::WaitCondition", {"handle": {"get_resource": "handle"}, "timeout": 600}, moved_from="wait"
        ),
    },
    "outputs": {
        "size": {"value": {"get_attr": ["fleet", "current_size"]}},
        "said": {"value": {"get_attr": ["ready", "data"]}},
    },
}
BY_PATH = {"fleet": {"moved_from": "pool"}, "handle": {"moved_from": "door"}, "pair/1": {"protect": False}}


@pytest.mark.parametrize("service", ["Heat", "Latent"])
def test_it_creates_takes_signals_and_scales(heat, service):
    side = heat
    if service == "Heat":
        side = RealHeat(types.SimpleNamespace(url=service_root(os.environ["HEAT_URL"]), simulated=False), heat.login)
    environment = {"parameter_defaults": {"latent_controls": BY_PATH}}
    stack = side.create(TEMPLATE, environment=environment, wait=False)
    try:
        side.wait_resource(stack, "ready", "CREATE_IN_PROGRESS")
        side.signal(stack, "handle", {"status": "SUCCESS", "data": "up"})
        side.wait(stack, "CREATE_COMPLETE")
        assert "up" in side.outputs(stack)["said"] and side.outputs(stack)["size"] == 1
        ids = side.ids(stack)
        side.signal(stack, "grow")
        until(lambda: side.outputs(stack)["size"] == 2, side.timeout)
        until(lambda: side.resources(stack)["fleet"]["resource_status"].endswith("COMPLETE"), side.timeout)
        side.update(stack, TEMPLATE, environment=environment)
        assert side.ids(stack) == ids
    finally:
        side.delete(stack)

"""Each file in examples/ does what its description says."""

import pytest
import requests

from chalicelib.cli import demo
from tests.support.server import ROOT
from tests.support.waiting import until

EXAMPLES = {path.name: path.read_text() for path in (ROOT / "examples").iterdir()}
SELF_HEALING, TIER, MEMBER = "self_healing_server.yaml", "web_tier.yaml", "web_tier_member.yaml"


def test_no_example_goes_unrun():
    # tests/cli/test_demo.py runs the demo's.
    assert EXAMPLES.keys() == {demo.EXAMPLE.removeprefix("examples/"), SELF_HEALING, TIER, MEMBER}


def test_the_self_healing_server_comes_back_at_its_address(heat):
    stack = heat.create(EXAMPLES[SELF_HEALING], tags=["latent:check=1s", "latent:repair"])
    before = heat.outputs(stack)
    heat.cloud.compute.delete_server(before["server_id"])
    until(lambda: heat.ids(stack).get("server") not in (None, "", before["server_id"]), heat.timeout)
    heat.wait(stack, "UPDATE_COMPLETE")

    after = heat.outputs(stack)
    server = heat.cloud.compute.get_server(after["server_id"])
    assert (server.status, server.addresses["private"][0]["addr"]) == ("ACTIVE", before["address"])
    assert after["restart_url"] == before["restart_url"]


@pytest.mark.parametrize("balanced", [False, pytest.param(True, marks=pytest.mark.real)])
def test_the_web_tier_scales_out_and_in(heat, balanced):
    parameters = {"load_balancer": balanced, "cooldown": 0}
    stack = heat.create(EXAMPLES[TIER], files={MEMBER: EXAMPLES[MEMBER]}, parameters=parameters)
    outputs = heat.outputs(stack)
    [group] = [each["href"] for each in heat.resource(stack, "servers")["links"] if each["rel"] == "nested"]

    def scale(url, size):
        assert requests.post(url, timeout=30).status_code == 200
        until(lambda: len(heat.outputs(stack)["addresses"]) == size, heat.timeout)
        until(lambda: heat.get(group)["stack"]["stack_status"] == "UPDATE_COMPLETE", heat.timeout)
        addresses = heat.outputs(stack)["addresses"]
        assert len(set(addresses)) == size
        if balanced:
            members = heat.cloud.load_balancer.members(heat.ids(stack)["pool"])
            assert sorted(each.address for each in members) == sorted(addresses)
        return addresses

    three = scale(outputs["scale_out_url"], 3)
    assert three[:2] == outputs["addresses"]
    assert len(set(scale(outputs["scale_in_url"], 2)) & set(three[:2])) == 1

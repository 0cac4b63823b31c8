"""Each file in examples/ does what its description says."""

import uuid

import pytest
import requests

from chalicelib.cli import demo
from tests.support.server import ROOT
from tests.support.waiting import until

EXAMPLES = {path.name: path.read_text() for path in (ROOT / "examples").iterdir()}
SELF_HEALING, TIER, MEMBER = "self_healing_server.yaml", "web_tier.yaml", "web_tier_member.yaml"
WIKI = "wiki.yaml"


def test_no_example_goes_unrun():
    # tests/cli/test_demo.py runs the demo's.
    assert EXAMPLES.keys() == {demo.EXAMPLE.removeprefix("examples/"), SELF_HEALING, TIER, MEMBER, WIKI}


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


@pytest.mark.real
@pytest.mark.types("OS::Designate::Zone", "OS::Manila::Share", "OS::Trove::Instance")
def test_the_wiki_keeps_its_name_and_data_when_its_server_is_replaced(heat):
    zone = {"name": f"wiki-{uuid.uuid4().hex[:8]}.example.", "email": "a@example.org"}
    resources = {"zone": {"type": "OS::Designate::Zone", "properties": zone}}
    zone_id = heat.ids(heat.create({"heat_template_version": "2021-04-16", "resources": resources}))["zone"]
    stack = heat.create(EXAMPLES[WIKI], parameters={"zone": zone["name"]})
    before = heat.ids(stack)
    record = heat.cloud.dns.get_recordset(before["record"], zone_id)
    assert record.name == heat.outputs(stack)["url"].removeprefix("http://")
    assert record.records == [heat.cloud.network.get_ip(before["address"]).floating_ip_address]
    [rule] = heat.cloud.shared_file_system.access_rules(before["uploads"])
    assert rule.access_to == heat.cloud.network.get_port(before["nic"]).fixed_ips[0]["ip_address"]
    assert [each.name for each in heat.cloud.database.users(before["database"])] == ["wiki"]

    heat.update(stack, EXAMPLES[WIKI].replace("/etc/wiki.env", "/etc/default/wiki"), patch=True)
    assert {name for name, each in heat.ids(stack).items() if each != before[name]} == {"server"}
    heat.action(stack, "check")

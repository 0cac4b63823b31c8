"""The calls with which Tacker scales, heals and upgrades a network function."""

import datetime
import time

import pytest

from tests.support.heat import Stack
from tests.support.waiting import until

UNIT = {
    "heat_template_version": "2013-05-23",
    "parameters": {"flavor": {"type": "string"}, "word": {"type": "string"}, "key": {"type": "string", "hidden": True}},
    "resources": {
        "VDU1": {
            "type": "OS::Nova::Server",
            "properties": {"image": "cirros", "flavor": {"get_param": "flavor"}, "networks": [{"network": "private"}]}
            | {"user_data": {"get_param": "word"}, "metadata": {"key": {"get_param": "key"}}},
        }
    },
}
MEMBER = {
    "flavor": {"get_param": ["nfv", "flavor"]},
    "word": {"get_param": ["nfv", "word"]},
    "key": {"get_param": "key"},
}
FUNCTION = {
    "heat_template_version": "2013-05-23",
    "parameters": {"nfv": {"type": "json"}, "key": {"type": "string", "hidden": True, "default": "sesame"}},
    "resources": {
        "VDU1_scale": {
            "type": "OS::Heat::AutoScalingGroup",
            "properties": {"min_size": 1, "max_size": 3, "desired_capacity": 2}
            | {"resource": {"type": "VDU1.yaml", "properties": MEMBER}},
        },
        "VDU1_scale_out": {
            "type": "OS::Heat::ScalingPolicy",
            "properties": {"auto_scaling_group_id": {"get_resource": "VDU1_scale"}, "cooldown": 600}
            | {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1},
        },
    },
}
OLD, NEW = {"flavor": "m1.tiny", "word": "old"}, {"flavor": "m1.small", "word": "new"}


@pytest.fixture
def function(heat):
    return heat.create(FUNCTION, files={"VDU1.yaml": UNIT}, parameters={"nfv": OLD})


def group_of(heat, stack):
    [link] = [each["href"] for each in heat.resources(stack)["VDU1_scale"]["links"] if each["rel"] == "nested"]
    return Stack(*link.split("/")[-2:])


def servers(heat, stack):
    """By member."""
    listed = heat.get(f"{stack.path}/resources", nested_depth=2)["resources"]
    return {each["parent_resource"]: each["physical_resource_id"] for each in listed if each["resource_name"] == "VDU1"}


def test_change_vnfpkg_upgrades_one_member_at_a_time(heat, function):
    group, before = group_of(heat, function), servers(heat, function)
    template = heat.get(f"{group.path}/template")
    assert "sesame" not in str(template)
    for member in before:
        last = servers(heat, function)
        template["resources"][member]["properties"] |= NEW
        heat.update(group, template, patch=True, stack_id=group.id)
        now = servers(heat, function)
        assert {name for name in now if now[name] != last[name]} == {member}
        server = heat.cloud.compute.get_server(now[member])
        assert (server.flavor.original_name, server.metadata["key"]) == ("m1.small", "sesame")
        assert heat.cloud.compute.find_server(last[member]) is None

    heat.update(function, parameters={"nfv": NEW})
    assert servers(heat, function) == now


def test_only_members_properties_change_that_way_and_not_under_protection(heat, function):
    group, before = group_of(heat, function), servers(heat, function)
    template = heat.get(f"{group.path}/template")
    first, second = template["resources"]
    fewer = template | {"resources": {first: template["resources"][first]}}
    retyped = template | {"resources": template["resources"] | {second: {"type": "OS::Heat::None"}}}
    for body in ({"template": fewer}, {"template": retyped}, {"template": template, "parameters": {"a": 1}}):
        assert heat.request("PATCH", group.path, body).status_code == 400

    heat.update(function, tags=["latent:protected"])
    template["resources"][first]["properties"] |= NEW
    assert heat.request("PATCH", group.path, {"template": template}).status_code == 409
    heat.update(function, tags=[])
    assert servers(heat, function) == before


def test_scale_reads_the_cooldown_and_heal_replaces_one_server(heat, function):
    def metadata():
        return heat.get(f"{function.path}/resources/VDU1_scale/metadata")["metadata"]

    heat.signal(function, "VDU1_scale_out")
    until(lambda: not metadata()["scaling_in_progress"], heat.timeout)
    [end] = metadata()["cooldown_end"]
    ends = datetime.datetime.strptime(end, "%Y-%m-%dT%H:%M:%S.%f").replace(tzinfo=datetime.UTC).timestamp()
    assert time.time() < ends <= time.time() + 600
    assert len(before := servers(heat, function)) == 3

    listed = heat.get(f"{function.path}/resources", nested_depth=2)["resources"]
    ill = next(each for each in listed if each["resource_name"] == "VDU1")
    [url] = [each["href"] for each in ill["links"] if each["rel"] == "self"]
    assert heat.request("PATCH", url, {"mark_unhealthy": True, "resource_status_reason": "marked"}).status_code == 200
    heat.update(function, parameters={"nfv": OLD})
    assert {name for name, each in servers(heat, function).items() if each != before[name]} == {ill["parent_resource"]}


def test_a_servers_attributes_have_its_volumes(heat):
    server = {"flavor": "m1.tiny", "networks": [{"network": "private"}]}
    server["block_device_mapping_v2"] = [{"volume_id": {"get_resource": "disk"}}]
    resources = {"disk": {"type": "OS::Cinder::Volume", "properties": {"size": 1, "image": "cirros"}}}
    resources["VDU1"] = {"type": "OS::Nova::Server", "properties": server}
    stack = heat.create({"heat_template_version": "2013-05-23", "resources": resources})
    attributes = heat.resource(stack, "VDU1")["attributes"]
    assert [each["id"] for each in attributes["os-extended-volumes:volumes_attached"]] == [heat.ids(stack)["disk"]]
    assert attributes["networks"] and "show" not in attributes
    assert heat.resource(stack, "disk")["attributes"]["size"] == 1
    assert heat.resource(stack, "disk", with_attr="size")["attributes"]["size"] == "1"

"""Types that Latent or the cloud lacks, or that the caller may not use."""

import pytest

from chalicelib.resources import absent, registry


def using(type, **properties):
    return {
        "heat_template_version": "2018-08-31",
        "resources": {"it": {"type": type, "properties": properties}},
        "outputs": {"o": {"value": {"get_attr": ["it", "anything"]}}},
    }


def create(heat, template):
    return heat.request("POST", "/stacks", {"stack_name": "refused", "template": template})


def refusal(reply, status=400):
    assert reply.status_code == status, reply.text
    return reply.json()["error"]["type"], reply.json()["error"]["message"]


def test_no_type_is_both_implemented_and_refused():
    assert not absent.TYPES.keys() & set(registry.names())


@pytest.mark.simulated
def test_a_service_that_the_cloud_lacks_gets_heats_answer(heat):
    template = using("OS::Manila::Share", size=1, share_protocol="NFS") | {"outputs": {}}
    validation = heat.request("POST", "/validate", {"template": template})
    for reply in (create(heat, template), validation, heat.request("GET", "/resource_types/OS::Manila::Share")):
        kind, message = refusal(reply)
        assert kind == "ResourceTypeUnavailable"
        assert "HEAT-E99001 Service sharev2 is not available for resource type OS::Manila::Share" in message
    assert heat.request("POST", "/validate?ignore_errors=99001", {"template": template}).status_code == 200


@pytest.mark.parametrize("type", ["OS::Neutron::Pool", "OS::Ceilometer::CombinationAlarm"])
def test_what_heat_only_pretends_to_make_is_refused_with_advice(heat, type):
    kind, message = refusal(create(heat, using(type)))
    assert kind == "ResourceTypeUnavailable" and "Heat creates nothing for this type. Use" in message
    [warning] = heat.request("POST", "/validate", {"template": using(type)}).json()["Warnings"]
    assert "Latent does not implement" in warning


def test_the_environment_can_stand_in_for_it(heat):
    stack = heat.create(
        using("OS::Trove::Instance"), environment={"resource_registry": {"OS::Trove::*": "OS::Heat::None"}}
    )
    assert heat.outputs(stack) == {"o": None}


@pytest.mark.parametrize("type", ["OS::Manila::ShareType", "OS::Keystone::Service"])
def test_a_member_is_told_that_a_type_is_for_admins_before_anything_else(heat, type):
    assert type in refusal(create(heat, using(type, wrong=1)), 403)[1]
    assert type not in heat.get("/resource_types")["resource_types"]

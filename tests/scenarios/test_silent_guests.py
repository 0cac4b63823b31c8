import json

import pytest

from chalicelib.api.heat import reach
from tests.support.guest import hot, ref

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
PRINTS = """#!/bin/sh
echo "+ login PASSWORD RANDOM"
echo "+ curl -H TOKEN"
echo "No route to /v1/?Signature=a2V5%3D&StackName=s with deploy_password=zaqars"
echo "LONG"
echo "E: Unable to locate package shopd"
"""


def server(**more):
    return {"type": "OS::Nova::Server", "properties": SERVER | more}


def test_a_timeout_quotes_the_console_log_of_the_server_that_was_to_signal(heat):
    params = {"RANDOM": {"get_attr": ["random", "value"]}, "TOKEN": {"get_attr": ["handle", "token"]}}
    params |= {"PASSWORD": {"get_param": "password"}, "LONG": "x" * 5000}
    inner = hot(web=server(user_data_format="RAW", user_data={"get_param": "config"}))
    wait = {"type": "OS::Heat::WaitCondition", "properties": {"handle": ref("handle"), "timeout": 1}}
    template = hot(
        random=("RandomString", {}),
        handle=("WaitConditionHandle", {}),
        config=("SoftwareConfig", {"config": {"str_replace": {"template": PRINTS, "params": params}}}),
        inner={"type": "inner.yaml", "properties": {"config": ref("config")}},
        bystander=server(user_data="#!/bin/sh\necho bystander"),
        wait=wait | {"depends_on": ["inner", "bystander"]},
    )
    template["parameters"] = {"password": {"type": "string", "hidden": True, "default": "swordfish"}}
    files = {"inner.yaml": json.dumps(inner | {"parameters": {"config": {"type": "string"}}})}
    reason = heat.show(heat.create(template, files=files, expect="CREATE_FAILED"))["stack_status_reason"]
    said, heading, *log = reason.splitlines()
    assert said.endswith("0 of 1 signals arrived in 1 seconds")
    assert heading.startswith("The end of the console log of web (") and "bystander" not in reason
    if heat.server.simulated:
        assert log == [
            "+ login ****** ******",
            "+ curl -H ******",
            "No route to /v1/?Signature=******&StackName=s with deploy_password=******",
            "[5000 characters]",
            "E: Unable to locate package shopd",
        ]


def test_a_plan_warns_of_a_loopback_url_unless_the_cloud_is_simulated(heat):
    def warnings(**resources):
        reply = heat.request(
            "POST", "/stacks/preview?as_changes=true", {"stack_name": "a", "template": hot(**resources)}
        )
        return [each for each in reply.json()["warnings"] if "LATENT_PUBLIC_URL" in each]

    handle, expected = ("WaitConditionHandle", {}), int(not heat.server.simulated)
    assert len(warnings(web=server(user_data_format="SOFTWARE_CONFIG"))) == expected
    assert len(warnings(web=server(), handle=handle)) == expected
    assert warnings(web=server()) == warnings(handle=handle) == []


@pytest.mark.parametrize(
    ("host", "local"),
    [
        ("127.0.0.1", True),
        ("::1", True),
        ("0.0.0.0", True),
        ("localhost", True),
        ("10.0.0.5", False),
        ("heat.example", False),
    ],
)
def test_which_addresses_are_a_guests_own(host, local):
    assert reach.is_local(host) == local

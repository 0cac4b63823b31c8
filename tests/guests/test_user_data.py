import json

import requests

from tests.guests.machine import PATIENCE
from tests.guests.templates import server
from tests.support.guest import hot, ref
from tests.support.server import ROOT
from tests.support.waiting import until

# Without --id, cfn-signal would ask a metadata address for one.
CFN_SCRIPT = """#!/bin/sh -e
/opt/aws/bin/cfn-init --stack STACK --resource server --access-key ACCESS --secret-key SECRET
/opt/aws/bin/cfn-signal --id one --exit-code $? --data "$(cat /root/release)" 'HANDLE'
"""
HOOK = """[release]
triggers=post.update
path=Resources.server.Metadata
action=/opt/aws/bin/cfn-init --stack STACK --resource server --access-key ACCESS --secret-key SECRET
runas=root
"""


def filled(text):
    params = {"STACK": {"get_param": "OS::stack_name"}, "HANDLE": ref("handle"), "ACCESS": ref("key")}
    return {"str_replace": {"template": text, "params": params | {"SECRET": {"get_attr": ["key", "SecretAccessKey"]}}}}


def with_cfn_tools(release):
    files = {
        "/root/release": release,
        "/etc/cfn/credentials": filled("AWSAccessKeyId=ACCESS\nAWSSecretKey=SECRET\n"),
        "/etc/cfn/cfn-hup.conf": filled("[main]\nstack=STACK\ncredential-file=/etc/cfn/credentials\nregion=heat\n"),
        "/etc/cfn/hooks.conf": filled(HOOK),
    }
    init = {"config": {"files": {path: {"content": content} for path, content in files.items()}}}
    return hot(
        {"data": {"get_attr": ["wait", "Data"]}},
        user={"type": "AWS::IAM::User"},
        key={"type": "AWS::IAM::AccessKey", "properties": {"UserName": ref("user")}},
        handle={"type": "AWS::CloudFormation::WaitConditionHandle"},
        server=server({"AWS::CloudFormation::Init": init}, user_data=filled(CFN_SCRIPT)),
        wait={"type": "AWS::CloudFormation::WaitCondition", "properties": {"Handle": ref("handle"), "Timeout": 900}},
    )


def test_cfn_init_cfn_signal_and_cfn_hup(heat, boot):
    stack = heat.create(with_cfn_tools("first"), wait=False)
    machine = boot(stack, "agents")
    until(lambda: " finished at " in machine.console, PATIENCE)
    machine.run("cat /var/log/heat-provision.log /var/lib/heat-cfntools/provision-finished")
    heat.wait(stack, "CREATE_COMPLETE")
    assert json.loads(heat.outputs(stack)["data"]) == {"one": "first"}
    hup = "/opt/aws/bin/cfn-hup --no-daemon >&2; cat /root/release"
    assert machine.run(hup).endswith("first")
    heat.update(stack, with_cfn_tools("second"))
    assert machine.run(hup).endswith("second")


def test_the_example_serves_its_page(heat, boot):
    """Its user data is RAW, and it signals with curl_cli."""
    stack = heat.create((ROOT / "examples/web_server.yaml").read_text(), wait=False)
    machine = boot(stack, "agents")
    heat.wait(stack, "CREATE_COMPLETE")
    assert json.loads(heat.outputs(stack)["greeting"]) == {"1": "hello from the server"}
    until(lambda: " finished at " in machine.console, PATIENCE)
    page = until(lambda: requests.get(f"http://127.0.0.1:{machine.port}/", timeout=PATIENCE))
    assert page.text == "<h1>Hello from Latent</h1>\n"

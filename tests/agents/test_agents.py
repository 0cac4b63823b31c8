import json
import shlex

import pytest

from chalicelib.resources.software import user_data
from tests.support.guest import attributes, hot, ref
from tests.support.waiting import until

SCRIPT = {
    "group": "script",
    "inputs": [{"name": "who"}],
    "outputs": [{"name": "greeting"}],
    "config": '#!/bin/sh\necho ran >>"$HOME/runs"\nprintf "hello $who" >"$heat_outputs_path.greeting"\nexit $code',
}


def deploying(poll, signal, **values):
    deploy = {"server": ref("server"), "config": ref("config"), "signal_transport": signal, "input_values": values}
    return hot(
        {"greeting": {"get_attr": ["deploy", "greeting"]}},
        server=("DeployedServer", {"software_config_transport": poll}),
        config=("SoftwareConfig", SCRIPT),
        deploy=("SoftwareDeployment", deploy),
    )


def next_metadata(machine, settings, action):
    def offered():
        metadata = machine.collect(settings)
        return f'"{action}"' in json.dumps(metadata["deployments"]) and metadata

    return until(offered, what=lambda: f"the {action} config: {machine.log}")


@pytest.mark.parametrize(
    ("poll", "signal"),
    [("POLL_SERVER_CFN", "CFN_SIGNAL"), ("POLL_SERVER_HEAT", "HEAT_SIGNAL"), ("POLL_TEMP_URL", "TEMP_URL_SIGNAL")],
)
def test_a_script_runs_and_its_output_becomes_the_stacks(heat, machine, poll, signal):
    stack = heat.create(deploying(poll, signal, who="wörld", code=0), wait=False)
    settings = attributes(heat, stack, "server")["os_collect_config"]
    metadata = next_metadata(machine, settings, "CREATE")
    machine.apply(metadata)
    heat.wait(stack, "CREATE_COMPLETE")
    assert heat.outputs(stack) == {"greeting": "hello wörld"}
    machine.apply(machine.collect(settings))
    assert (machine.folder / "runs").read_text() == "ran\n"

    heat.update(stack, deploying(poll, signal, who="you", code=3), wait=False)
    machine.apply(next_metadata(machine, settings, "UPDATE"))
    assert "non-zero status code: 3" in heat.wait(stack, "UPDATE_FAILED")["stack_status_reason"]


@pytest.mark.parametrize(
    ("handle", "condition"), [("WaitConditionHandle", "WaitCondition"), ("SwiftSignalHandle", "SwiftSignal")]
)
def test_curl_cli(heat, machine, handle, condition):
    wait = {"handle": ref("handle"), "timeout": 100, "count": 2}
    stack = heat.create(
        hot({"data": {"get_attr": ["wait", "data"]}}, handle=(handle, {}), wait=(condition, wait)), wait=False
    )
    command = attributes(heat, stack, "handle")["curl_cli"]
    empty = "--data-binary ''" if "Swift" in handle else ""  # Swift insists on a length.
    machine.run(
        "sh", "-c", f"{command} --fail {empty}\n{command} --data-binary {shlex.quote(json.dumps({'data': 'up'}))}"
    )
    heat.wait(stack, "CREATE_COMPLETE")
    assert json.loads(heat.outputs(stack)["data"]) == {"1": None, "2": "up"}


@pytest.mark.parametrize(("code", "status"), [("0", "CREATE_COMPLETE"), ("1", "CREATE_FAILED")])
def test_cfn_signal(heat, machine, code, status):
    template = hot(
        {"url": ref("handle"), "data": {"get_attr": ["wait", "Data"]}},
        handle={"type": "AWS::CloudFormation::WaitConditionHandle"},
        wait={"type": "AWS::CloudFormation::WaitCondition", "properties": {"Handle": ref("handle"), "Timeout": 100}},
    )
    stack = heat.create(template, wait=False)
    heat.wait_resource(stack, "wait", "CREATE_IN_PROGRESS")
    url = heat.get(f"{stack.path}/outputs/url")["output"]["output_value"]
    machine.cfn_signal("web-1", "--exit-code", code, "--data", "port 80", url)
    heat.wait(stack, status)
    assert heat.outputs(stack)["data"] == '{"web-1": "port 80"}'


def test_cfn_init_reads_metadata_with_an_access_key(heat, machine):
    init = {"AWS::CloudFormation::Init": {"config": {"files": {"/etc/motd": {"content": "é"}}}}}
    template = hot(
        {"access": ref("key"), "secret": {"get_attr": ["key", "SecretAccessKey"]}},
        web={"type": "OS::Heat::None", "metadata": init},
        user={"type": "AWS::IAM::User"},
        key={"type": "AWS::IAM::AccessKey", "properties": {"UserName": ref("user")}},
    )
    stack = heat.create(template)
    keys, booted_with = heat.outputs(stack), user_data.for_cfn_tools("", {}, heat.server.url, None)
    assert machine.cfn_metadata(booted_with, stack.name, "web", keys["access"], keys["secret"]) == init

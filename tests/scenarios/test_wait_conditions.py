import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.guest import attributes, describe, describe_as_cfn_init, described, hot, log_in, ref
from tests.support.heat import Heat
from tests.support.server import Server
from tests.support.waiting import until

DATA = {"data": {"get_attr": ["wait", "data"]}}


def waiting(count=1, timeout=200, **handle):
    wait = {"handle": ref("handle"), "count": count, "timeout": timeout}
    return hot(DATA, handle=("WaitConditionHandle", handle), wait=("WaitCondition", wait))


def cfn(kind="AWS::CloudFormation::WaitConditionHandle", **more):
    wait = {"type": "AWS::CloudFormation::WaitCondition", "properties": {"Handle": ref("handle"), "Timeout": 200}}
    outputs = {"url": ref("handle"), "data": {"get_attr": ["wait", "Data"]}}
    return hot(outputs, handle={"type": kind}, wait=wait, **more)


def send(handle, body=None, **options):
    return requests.post(handle["endpoint"], json=body, headers={"X-Auth-Token": handle["token"]}, **options)


def cfn_signal(url, data="ready"):
    body = {"Status": "SUCCESS", "Reason": "up", "UniqueId": "i-1", "Data": data}
    return requests.put(url, data=json.dumps(body))


def started(heat, template):
    stack = heat.create(template, wait=False)
    return stack, attributes(heat, stack, "handle")


def url_of(heat, stack):
    heat.wait_resource(stack, "wait", "CREATE_IN_PROGRESS")
    return heat.get(f"{stack.path}/outputs/url")["output"]["output_value"]


def test_fifty_at_once_all_count_and_a_repeated_id_counts_once(heat):
    stack, handle = started(heat, waiting(50))
    with ThreadPoolExecutor(50) as pool:
        replies = list(pool.map(lambda n: send(handle, {"id": f"n{n % 49}", "data": n % 49}), range(50)))
    assert {reply.status_code for reply in replies} == {200}
    until(lambda: len([e for e in heat.events(stack) if e["resource_status"] == "SIGNAL_COMPLETE"]) == 50)
    assert heat.show(stack)["stack_status"] == "CREATE_IN_PROGRESS"
    send(handle)
    heat.wait(stack, "CREATE_COMPLETE")
    assert json.loads(heat.outputs(stack)["data"]) == {f"n{n}": n for n in range(49)} | {"50": None}


def test_an_early_and_large_signal_with_no_content_type(heat):
    stack = heat.create(hot(handle=("WaitConditionHandle", {})))
    handle, big = attributes(heat, stack, "handle"), "x" * 1_000_000
    reply = requests.post(handle["endpoint"], data=json.dumps({"data": big}), headers={"X-Auth-Token": handle["token"]})
    assert (reply.status_code, reply.request.headers.get("Content-Type")) == (200, None)
    heat.update(stack, waiting())
    assert json.loads(heat.outputs(stack)["data"]) == {"1": big}
    assert heat.get(f"{stack.path}/resources/handle/metadata")["metadata"]["1"]["status"] == "SUCCESS"


def test_a_failure_gives_its_reason_and_a_malformed_signal_is_refused(heat):
    stack, handle = started(heat, waiting(2))
    for body in ([1], {"status": "MAYBE"}, {"colour": "red"}):
        assert send(handle, body).status_code == 400
    assert send(handle, data="{not json").status_code == 400
    send(handle, {"status": "FAILURE", "reason": "disk full"})
    reason = heat.wait(stack, "CREATE_FAILED")["stack_status_reason"]
    assert "WaitConditionFailure: resources.wait: disk full" in reason


def test_a_timeout_says_how_many_arrived(heat):
    stack = heat.create(hot(handle=("WaitConditionHandle", {})))
    for _ in range(3):
        send(attributes(heat, stack, "handle"))
    reason = heat.update(stack, waiting(5, timeout=1), expect="UPDATE_FAILED")["stack_status_reason"]
    assert "WaitConditionTimeout: resources.wait: 3 of 5 signals arrived" in reason


def test_a_higher_count_waits_for_more_and_deleting_the_condition_clears_the_handle(heat):
    stack, handle = started(heat, waiting())
    send(handle)
    heat.wait(stack, "CREATE_COMPLETE")
    heat.update(stack, waiting(2), wait=False)
    heat.wait_resource(stack, "wait", "UPDATE_IN_PROGRESS")
    send(handle)
    heat.wait(stack, "UPDATE_COMPLETE")
    heat.update(stack, hot(handle=("WaitConditionHandle", {})))
    assert heat.get(f"{stack.path}/resources/handle/metadata")["metadata"] == {}


def test_a_token_reaches_its_own_resource_and_nothing_else(heat):
    stack = heat.create(hot(handle=("WaitConditionHandle", {}), other=("WaitConditionHandle", {})))
    handle = attributes(heat, stack, "handle")
    headers = {"X-Auth-Token": handle["token"]}
    for method, path in [
        ("POST", f"{stack.path}/resources/other/signal"),
        ("GET", f"{stack.path}/resources/other/metadata"),
        ("GET", f"{stack.path}/resources/handle"),
        ("GET", "/stacks"),
        ("GET", "/software_configs"),
        ("DELETE", stack.path),
    ]:
        assert heat.request(method, path, headers=headers).status_code == 403, path
    heat.delete(stack)
    assert send(handle).status_code == 401


@pytest.mark.parametrize("transport", ["CFN_SIGNAL", "HEAT_SIGNAL"])
def test_the_signal_attribute_says_how_to_signal(heat, transport):
    stack, handle = started(heat, waiting(signal_transport=transport))
    signal = json.loads(handle["signal"])
    assert handle["curl_cli"] is None
    headers = {"X-Auth-Token": log_in(signal).headers["X-Subject-Token"]} if transport == "HEAT_SIGNAL" else {}
    assert requests.post(signal["alarm_url"], json={"data": "hi"}, headers=headers).status_code == 200
    heat.wait(stack, "CREATE_COMPLETE")
    assert heat.outputs(stack)["data"] == '{"1": "hi"}'


def test_no_signal_does_not_wait(heat):
    stack = heat.create(waiting(2, signal_transport="NO_SIGNAL"))
    assert json.loads(heat.outputs(stack)["data"]) == {"1": None, "2": None}


def test_a_signed_url_is_for_one_resource_and_dies_with_it(heat):
    stack = heat.create(cfn(), wait=False)
    url = url_of(heat, stack)
    assert re.fullmatch(r"[\w%:/.?=-]+", url), "It must be safe unquoted in a shell"
    assert cfn_signal(url[:-1] + "01"[url[-1] == "0"]).status_code == 403
    assert cfn_signal(url.replace("/handle?", "/wait?")).status_code == 403
    assert requests.put(url, json={"Status": "SUCCESS"}).status_code == 400
    assert cfn_signal(url).status_code == 200
    heat.wait(stack, "CREATE_COMPLETE")
    assert heat.outputs(stack)["data"] == '{"i-1": "ready"}'
    heat.delete(stack)
    assert cfn_signal(url).status_code == 404


@pytest.mark.simulated
def test_signed_urls_work_after_a_restart_a_month_later(tmp_path):
    group = {"min_size": 1, "max_size": 2, "resource": {"type": "OS::Neutron::Net"}}
    policy = {"auto_scaling_group_id": ref("group"), "adjustment_type": "exact_capacity", "scaling_adjustment": 2}
    template = hot(
        {"alarm": {"get_attr": ["up", "alarm_url"]}, "nets": {"get_attr": ["group", "refs"]}, "url": ref("handle")},
        group=("AutoScalingGroup", group),
        up=("ScalingPolicy", policy),
        handle={"type": "AWS::CloudFormation::WaitConditionHandle"},
    )
    (tmp_path / "sitecustomize.py").write_text(
        "import time\nnow = time.time\ntime.time = lambda: now() + 31 * 86_400\n"
    )
    with Server(tmp_path) as server:
        heat = Heat(server)
        stack = heat.create(template)
        given = heat.outputs(stack)
        server.kill()
        server.env = {"PYTHONPATH": str(tmp_path)}
        server.start()
        assert heat.request("GET", "/stacks").status_code == 401, "The creator's token should have expired"
        heat.cloud.session.invalidate()
        assert (requests.post(given["alarm"]).status_code, cfn_signal(given["url"]).status_code) == (200, 200)
        until(lambda: len(nets := heat.outputs(stack)["nets"]) == 2 and all(nets))
        assert requests.post(given["alarm"].replace("/up?", "/handle?")).status_code == 403
        heat.delete(stack)
        assert requests.post(given["alarm"]).status_code == 404


def test_an_update_handle_waits_afresh_in_each_update(heat):
    template = cfn("OS::Heat::UpdateWaitConditionHandle")
    stack = heat.create(template, wait=False)
    cfn_signal(first := url_of(heat, stack))
    heat.wait(stack, "CREATE_COMPLETE")
    heat.update(stack, template, wait=False)
    second = url_of(heat, stack)
    assert second != first
    cfn_signal(second, "again")
    heat.wait(stack, "UPDATE_COMPLETE")
    assert heat.outputs(stack)["data"] == '{"i-1": "again"}'


def test_a_condition_needs_a_real_handle(heat):
    template = hot(handle=("None", {}), wait=("WaitCondition", {"handle": ref("handle"), "timeout": 5}))
    stack = heat.create(template, expect="CREATE_FAILED")
    assert "handle is not a valid wait condition handle" in heat.show(stack)["stack_status_reason"]


def keyed(allowed):
    return hot(
        {"access_key_id": ref("key"), "secret_access_key": {"get_attr": ["key", "SecretAccessKey"]}},
        web={"type": "OS::Heat::None", "metadata": {"files": "<&>"}},
        db={"type": "OS::Heat::None", "metadata": {"password": "x"}},
        policy=("AccessPolicy", {"AllowedResources": allowed}),
        user={"type": "AWS::IAM::User", "properties": {"Policies": [ref("policy")]}},
        key={"type": "AWS::IAM::AccessKey", "properties": {"UserName": ref("user")}},
    )


def test_an_access_key_reads_only_what_its_policy_allows(heat):
    stack = heat.create(keyed(["web"]))
    keys = heat.outputs(stack) | {"metadata_url": f"{heat.server.url}/v1/", "stack_name": stack.name}
    assert described(describe(keys, "web")) == {"files": "<&>"}
    assert describe(keys, "db").status_code == 403
    assert describe(keys, "web", Action="DeleteStack").status_code == 403
    assert describe(keys | {"secret_access_key": "guess"}, "web").status_code == 403
    for method in ("GET", "POST"):
        reply = describe_as_cfn_init(keys, "web", method).json()["DescribeStackResourceResponse"]
        assert json.loads(reply["DescribeStackResourceResult"]["StackResourceDetail"]["Metadata"]) == {"files": "<&>"}
    assert describe_as_cfn_init(keys, "db").status_code == 403
    assert describe_as_cfn_init(keys | {"secret_access_key": "guess"}, "web").status_code == 403
    heat.delete(stack)
    assert describe(keys, "web").status_code == 403


def test_a_policy_must_name_resources_of_its_stack(heat):
    reply = heat.request("POST", "/stacks", {"stack_name": "bad-policy", "template": keyed(["wbe"])})
    assert (reply.status_code, "wbe" in reply.text) == (400, True)

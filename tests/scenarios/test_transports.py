"""Swift and Zaqar."""

import json
import os

import pytest
import requests

from tests.support.guest import Agent, attributes, hot, log_in, post_to_queue, ref
from tests.support.stack_domain import zaqar_heat, zaqar_latent  # noqa: F401
from tests.support.waiting import until

DATA = {"data": {"get_attr": ["wait", "data"]}}
SWIFT_SIGNAL = hot(
    DATA,
    handle=("SwiftSignalHandle", {}),
    wait=("SwiftSignal", {"handle": ref("handle"), "count": 3, "timeout": 200}),
)


def deploying(poll, signal, names=("one",), value=1, **server):
    deploy = {"server": ref("server"), "signal_transport": signal, "input_values": {"n": value}}
    outputs = {name: {"get_attr": [name, "deploy_stdout"]} for name in names}
    server = ("DeployedServer", {"software_config_transport": poll, **server})
    return hot(outputs, server=server, **dict.fromkeys(names, ("SoftwareDeployment", deploy)))


def started(heat, template):
    stack = heat.create(template, wait=False)
    return stack, Agent(attributes(heat, stack, "server")["os_collect_config"])


def client_for(request, transport):
    return request.getfixturevalue("zaqar_heat" if transport == "ZAQAR_SIGNAL" else "heat")


def containers(heat):
    return {each.name for each in heat.cloud.object_store.containers()}


def test_swift_signals_count_each_id_once(heat):
    stack = heat.create(SWIFT_SIGNAL, wait=False)
    url = attributes(heat, stack, "handle")["endpoint"]
    for body in ({"id": "a", "data": 1}, {"id": "a", "data": 2}, None, {"id": "b", "data": 3}):
        assert requests.put(url, json=body).ok
    heat.wait(stack, "CREATE_COMPLETE")
    assert json.loads(heat.outputs(stack)["data"]) == {"a": 2, "2": None, "b": 3}
    heat.delete(stack)
    assert 400 <= requests.put(url).status_code < 500


@pytest.mark.simulated
@pytest.mark.parametrize(("poll", "signal"), [("POLL_TEMP_URL", "TEMP_URL_SIGNAL"), ("ZAQAR_MESSAGE", "ZAQAR_SIGNAL")])
def test_a_signed_url_stands_in_for_what_the_cloud_lacks(heat, poll, signal):
    stack, agent = started(heat, deploying(poll, signal))
    assert requests.head(agent.settings["metadata_url"]).status_code == 200
    agent.answer(agent.take(), deploy_stdout="done")
    heat.wait(stack, "CREATE_COMPLETE")
    assert heat.outputs(stack) == {"one": "done"}
    said = [event["resource_status_reason"] for event in heat.events(stack)]
    assert [reason.split()[0] for reason in said if "signed URL instead" in reason] == [poll, signal]


@pytest.mark.real
@pytest.mark.parametrize(("poll", "signal"), [("POLL_TEMP_URL", "TEMP_URL_SIGNAL"), ("ZAQAR_MESSAGE", "ZAQAR_SIGNAL")])
def test_a_guest_needs_no_route_to_latent(request, poll, signal):
    heat = client_for(request, signal)
    names = ("one", "two", "three")
    stack, agent = started(heat, deploying(poll, signal, names))
    for value, action in [(1, "CREATE"), (2, "UPDATE")]:
        if action == "UPDATE":
            heat.update(stack, deploying(poll, signal, names, value), wait=False)
        configs = until(lambda: len(fresh := agent.fresh()) == 3 and fresh)
        assert heat.server.url not in json.dumps([configs, agent.settings])
        for config in configs:
            agent.seen.add(config["id"])
            agent.answer(config, deploy_stdout=action)
        heat.wait(stack, f"{action}_COMPLETE")
        assert heat.outputs(stack) == dict.fromkeys(names, action)
    heat.update(stack, deploying(poll, signal, ("two",), 2))
    until(lambda: len(agent.poll()["deployments"]) == 1)
    heat.delete(stack)
    if poll == "ZAQAR_MESSAGE":
        assert log_in(agent.settings).status_code == 401
    else:
        urls = json.dumps([configs, agent.settings])
        assert not [name for name in containers(heat) if f"/{name}/" in urls]


@pytest.mark.real
def test_a_guest_that_polls_between_two_quick_offers_gets_both(heat):
    stack, agent = started(heat, deploying("POLL_TEMP_URL", "NO_SIGNAL", ()))
    config = heat.request("POST", "/software_configs", {"name": "quick"}).json()["software_config"]["id"]
    body, made = {"config_id": config, "server_id": heat.ids(stack)["server"]}, []
    for count in range(1, 5):
        made.append(heat.request("POST", "/software_deployments", body).json()["software_deployment"]["id"])
        assert len(agent.poll()["deployments"]) == count
    for path in [*(f"/software_deployments/{each}" for each in made), f"/software_configs/{config}"]:
        assert heat.request("DELETE", path).status_code == 204


@pytest.mark.real
def test_a_users_container_is_left_as_it_was(heat):
    name = f"shared é {os.urandom(4).hex()}"
    store = heat.cloud.object_store
    store.create_container(name)
    try:
        where = {"container": name, "object": "nodes/web 1"}
        stack, agent = started(heat, deploying("POLL_TEMP_URL", "NO_SIGNAL", deployment_swift_data=where))
        heat.wait(stack, "CREATE_COMPLETE")
        assert len(agent.fresh()) == 1
        assert [each.name for each in store.objects(name)] == ["nodes/web 1"]
        heat.delete(stack)
        assert name in containers(heat)
    finally:
        heat.clean_up()
        store.delete_container(name)


@pytest.mark.real
@pytest.mark.parametrize("in_nova", [False, True])
def test_a_replacement_takes_over_a_named_swift_object(heat, in_nova):
    where = {"container": f"latent-test-{os.urandom(4).hex()}", "object": "web"}
    template = deploying("POLL_TEMP_URL", "NO_SIGNAL", deployment_swift_data=where)
    if in_nova:
        server = template["resources"]["server"]
        server["type"] = "OS::Nova::Server"
        server["properties"] |= {"image": "cirros", "flavor": "m1.tiny", "user_data_format": "SOFTWARE_CONFIG"}
        server["properties"]["networks"] = [{"allocate_network": "none"}]
    stack = heat.create(template)
    first = heat.ids(stack)["server"]
    assert heat.request("PATCH", f"{stack.path}/resources/server", {"mark_unhealthy": True}).ok
    heat.update(stack, template)
    [config] = Agent(attributes(heat, stack, "server")["os_collect_config"]).fresh()
    told = {each["name"]: each["value"] for each in config["inputs"]}
    assert first != told["deploy_server_id"] == heat.ids(stack)["server"]
    heat.delete(stack)
    assert where["container"] not in containers(heat)


@pytest.mark.real
@pytest.mark.parametrize("transport", ["TEMP_URL_SIGNAL", "ZAQAR_SIGNAL"])
def test_a_wait_condition_polls_its_handle(request, transport):
    heat = client_for(request, transport)
    wait = {"handle": ref("handle"), "count": 22, "timeout": 200}
    template = hot(DATA, handle=("WaitConditionHandle", {"signal_transport": transport}), wait=("WaitCondition", wait))
    stack = heat.create(template, wait=False)
    signal = json.loads(attributes(heat, stack, "handle")["signal"])
    for number in range(22):  # More than one of Zaqar's pages.
        body = {"id": number, "data": number}
        sent = (
            requests.put(signal["alarm_url"], json=body)
            if "alarm_url" in signal
            else post_to_queue(signal, signal["queue_id"], body)
        )
        assert sent.ok, sent.text
    heat.wait(stack, "CREATE_COMPLETE")
    assert json.loads(heat.outputs(stack)["data"]) == {str(number): number for number in range(22)}

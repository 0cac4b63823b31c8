"""Saved plans, history, moves between stacks and the small commands, against `latent serve`."""

import json
from pathlib import Path

import pytest
import yaml

from chalicelib.cli import client, values
from tests.cli.test_stacks import found, trial, value
from tests.support.guest import hot, ref
from tests.support.heat import Stack
from tests.support.waiting import until


def neutron(kind, **properties):
    return {"type": f"OS::Neutron::{kind}", "properties": properties}


def code(result):
    return result.json["error"]["code"]


@pytest.fixture
def other(heat, name):
    """A second stack's name."""
    yield (other := f"{name}-b")
    for each in filter(None, (found(heat, name), found(heat, other))):
        heat.delete(Stack(each.name, each.id))


def test_a_saved_plan_is_applied_once_and_shows_in_the_history(cli, heat, write, name):
    parameters = {"password": {"type": "string", "hidden": True}, "size": {"type": "number", "default": 1}}
    resources = {"login": value({"get_param": "password"}), "size": trial(value={"get_param": "size"})}
    write("t.yaml", {"parameters": parameters, "resources": resources})
    cli(f"plan {name} -t t.yaml -P password=hunter2 --out first.json", 3)
    cli(f"apply {name} --plan first.json")
    assert code(cli(f"apply {name} --plan first.json --json", 1)) == "PlanStale"

    page = cli(f"plan {name} --existing -P password=hunter3 -P size=2 --out plan.json --format markdown", 3).stdout
    text = Path("plan.json").read_text()
    assert "size" in page and "hunter" not in page + text
    edited = json.loads(text)
    write("edited.json", json.dumps(edited | {"resources": edited["resources"][1:]}))
    write("windows.json", text.replace("\n", "\r\n").encode("utf-16"))
    for command in (f"{name} --plan edited.json", f"{name} --plan t.yaml", "another --plan plan.json"):
        assert code(cli(f"apply {command} --json", 1)) == "PlanInvalid"
    cli(f"apply {name} --plan windows.json")

    cli(f"plan {name} --existing -P size=3 --out late.json", 3)
    assert "size" in cli(f"taint {name} size --yes").stdout
    assert code(cli(f"apply {name} --plan late.json --json", 1)) == "PlanStale"
    cli(f"taint {name} size --undo --yes")

    cli(f"rollback {name} --to 1 --yes")
    assert heat.show(found(heat, name))["parameters"]["size"] == "1"
    history = cli(f"history {name} --json").json
    assert [(each["revision"], each["action"], each["cause"], each["author"], each["status"]) for each in history] == [
        (3, "UPDATE", "rollback", "demo", "COMPLETE"),
        (2, "UPDATE", "plan", "demo", "COMPLETE"),
        (1, "CREATE", "plan", "demo", "COMPLETE"),
    ]
    shown = cli(f"history {name} --diff 2").stdout + cli(f"history {name}").stdout
    assert "size" in shown and "******" in shown and "hunter" not in shown
    assert cli(f"rollback {name} --to 9 --yes --json", 1).json["ok"] is False


def test_a_network_is_discovered_split_off_and_read(cli, heat, write, name, other, monkeypatch):
    network = heat.cloud.network
    net = network.create_network(name=f"{name} net")
    network.create_subnet(network_id=net.id, cidr="10.3.0.0/24", ip_version=4)
    port = network.create_port(network_id=net.id, name=f"{name} port")
    said = cli(f"discover --network {net.id}")
    write("found.yaml", said.stdout)
    keys = {each["type"].rpartition(":")[2]: key for key, each in yaml.safe_load(said.stdout)["resources"].items()}
    assert keys.keys() == {"Net", "Subnet", "Port"} and "Left out" in said.stderr
    assert cli(f"apply {name} -t found.yaml --yes --json").json["plan"]["counts"]["imported"] == 3
    cli(f"plan {name} -t found.yaml --converge")
    assert network.get_port(port.id).revision_number == port.revision_number

    move, call = f"move {name}/{keys['Net']} {name}/{keys['Subnet']} {other} --yes", client.Api.call

    def killed(api, method, path, *rest, **query):
        if path.endswith("/receive"):
            raise client.ApiError("killed")
        return call(api, method, path, *rest, **query)

    with monkeypatch.context() as patch:
        patch.setattr(client.Api, "call", killed)
        cli(move, 1)
    assert {each["state"] for each in cli(f"{move} --json").json["moves"]} == {"received"}
    assert "nothing was done" in cli(move).stdout

    resources = yaml.safe_load(said.stdout)["resources"]
    kept = resources.pop(keys["Port"])
    secret = {"secret": {"type": "OS::Heat::RandomString"}}
    outputs = {"net": {"value": ref(keys["Net"])}, "secret": {"value": ref("secret")}}
    write("network.yaml", {"resources": resources | secret, "outputs": outputs})
    kept["properties"] = {"name": port.name, "network": {"get_attr": ["shared", "outputs", "net"]}}
    shared = {"type": "OS::Heat::Stack", "external_id": other}
    told = {"told": {"value": {"get_attr": ["shared", "outputs", "secret"]}}}
    write("app.yaml", {"resources": {"shared": shared, keys["Port"]: kept}, "outputs": told})
    cli(f"apply {other} -t network.yaml --yes")
    planned = cli(f"plan {name} -t app.yaml", 3).stdout
    assert "2 to release" in planned and "to delete" not in planned
    assert cli(f"apply {name} -t app.yaml --yes --json").json["outputs"] == {"told": "******"}
    assert heat.outputs(found(heat, name))["told"] == heat.outputs(found(heat, other))["secret"]
    assert heat.ids(found(heat, name))[keys["Port"]] == port.id

    write("network.yaml", {"resources": resources | secret, "outputs": outputs | {"net": {"value": "none"}}})
    readers = cli(f"plan {other} -t network.yaml --json", 3).json["readers"]
    assert [(each["stack_name"], each["outputs"]) for each in readers] == [(name, ["net"])]
    cli(f"destroy {name} --yes")
    assert network.get_network(net.id) and not network.find_port(port.id)


def test_an_added_rule_is_removed_only_on_request(cli, heat, name):
    network = heat.cloud.network
    group = heat.ids(stack := heat.create(hot(group=neutron("SecurityGroup")), name))["group"]
    rule = network.create_security_group_rule(security_group_id=group, direction="ingress", protocol="udp")
    network.update_security_group(group, name="renamed")
    heat.action(stack, "check")
    assert "udp" in cli(f"repair {name} --yes").stdout and network.find_security_group_rule(rule.id)
    cli(f"repair {name} --remove-added --yes")
    assert not network.find_security_group_rule(rule.id)


def test_of_a_script_with_a_hidden_value_only_that_line_is_shown():
    script = "#!/bin/sh\nlogin ******\nreboot\n"
    lines = [each.plain for each in values.difference("user_data", script, script, full=False)]
    assert lines == ["user_data: a hidden value changes in", "  ~ login ******"]


def test_a_days_work(cli, heat, write, name):
    write("t.yaml", {"resources": {"a": trial(value="1"), "b": trial()}})
    for hook in ("pre-create", "pre-update"):
        write(hook, {"resource_registry": {"resources": {"a": {"hooks": hook}}}})
    cli(f"apply {name} -t t.yaml -e pre-create --yes --no-wait")
    stack = found(heat, name)

    def at_its_hook():
        until(lambda: heat.resources(stack)["a"].get("hooks"))

    at_its_hook()
    assert "b waits at no hook" in cli(f"continue {name} a a b --yes", 1).stderr
    assert f"a waits at its hook pre-create. To go on: latent continue {name}" in cli(f"show {name}").stdout
    assert f"latent continue {name} --url {heat.server.url}" in cli(f"show {name} --url {heat.server.url}").stdout
    assert cli(f"continue {name} --yes --json").json["cleared"] == [{"path": ["a"], "hook": "pre-create"}]
    heat.wait(stack, "CREATE_COMPLETE")
    write("t.yaml", {"resources": {"a": trial(value="2")}})
    cli(f"apply {name} -t t.yaml -e pre-update --yes --no-wait")
    at_its_hook()
    assert cli(f"cancel {name} --yes --json").json["stack_status"] == "ROLLBACK_COMPLETE"
    assert code(cli(f"cancel {name} --yes --json", 1)) == "NotSupported"

    for command in ("suspend", "resume", "snapshot"):
        assert cli(f"{command} {name} --yes --json").json["stack_status"] == f"{command.upper()}_COMPLETE"
    [snapshot] = cli(f"snapshot {name} --list --json").json
    assert cli(f"snapshot {name} --restore {snapshot['id']} --yes --json").json["ok"]
    assert cli(f"events {name} -n 3 --json").json[-1]["path"] == []

    cli(f"protect {name} --yes")
    assert code(cli(f"destroy {name} --yes --json", 1)) == "ResourceActionRestricted"
    cli(f"protect {name} --off --yes")
    for _ in range(2):
        assert cli(f"destroy {name} --if-exists --yes --json").json["ok"]
    assert code(cli(f"destroy {name} --yes --json", 1)) == "EntityNotFound"
    assert code(cli("history --json", 2)) == "Usage"


@pytest.mark.parametrize("guarded", [False, True])
def test_protection_ends_although_a_failed_update_has_left_a_deletion_that_it_forbids(cli, heat, name, guarded):
    def template(count):
        # With a control, the API previews each update and refuses it early. Here only the running update finds out.
        control = {"metadata": {"latent": {"protect": True}}} if guarded else {}
        group = {"count": {"get_attr": ["count", "output"]}, "resource_def": value("a")}
        return hot(count=trial(value=count), group=("ResourceGroup", group), kept=value("b") | control)

    def members():
        return [each["path"] for each in cli(f"show {name} --json").json["resources"] if each["path"][1:]]

    stack = heat.create(template("2"), name, tags="mine,latent:protected")
    heat.update(stack, template("1"), patch=True, expect="UPDATE_FAILED")
    assert code(cli(f"apply {name} --existing --yes --json", 1)) == "StackProtected"

    assert "1 would be deleted" in cli(f"protect {name} --off", 1, input="n\n").stdout
    assert heat.show(stack)["tags"] == ["mine", "latent:protected"]
    assert cli(f"protect {name} --off --yes --json").json["ok"]
    assert (heat.show(stack)["tags"], len(members())) == (["mine"], 2)
    cli(f"apply {name} --existing --yes")
    assert members() == [["group", "0"]]
    heat.update(stack, hot(kept=value("b") | {"metadata": {"latent": {"protect": False}}}))


def test_two_groups_that_let_each_other_in_are_discovered_without_a_cycle(cli, heat, write, name, other):
    network = heat.cloud.network
    first, second = (network.create_security_group(name=f"{name}-{each}") for each in "ab")
    for group, remote in ((first, second), (second, first)):
        network.create_security_group_rule(security_group_id=group.id, remote_group_id=remote.id, direction="ingress")
    write("found.yaml", cli(f"discover --name '{name}-*'").stdout)
    write("copy.yaml", copy := cli(f"discover --name '{name}-*' --no-import-ids").stdout)
    assert first.id not in copy and second.id not in copy
    assert cli(f"apply {name} -t found.yaml --yes --json").json["plan"]["counts"]["imported"] == 4
    cli(f"apply {other} -t copy.yaml --yes")
    cli(f"drift {other}")

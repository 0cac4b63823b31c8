"""The commands against `latent serve`."""

import json
import re
import threading

import pytest

from chalicelib.cli import client, terminal
from tests.support.guest import Agent, attributes, hot, ref
from tests.support.heat import Stack
from tests.support.waiting import until

TERMINAL = {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "120"}
HOSTILE = '[red]x[/] \x1b[31m\x1b]0;title\x07 "]; --> <b> \\'


def value(given):
    return {"type": "OS::Heat::Value", "properties": {"value": given}}


def trial(**properties):
    return {"type": "OS::Heat::TestResource", "properties": properties}


def found(heat, name):
    return next((Stack(name, each["id"]) for each in heat.get("/stacks", name=name)["stacks"]), None)


def changes(plan):
    return {"/".join(each["path"]): each["change"] for each in plan["resources"]}


@pytest.fixture
def site(write):
    parameters = {"length": {"type": "number", "default": 8}, "password": {"type": "string", "hidden": True}}
    resources = {
        "app": {"type": "parts/app.yaml", "properties": {"length": {"get_param": "length"}}},
        "login": value({"get_param": "password"}),
    }
    outputs = {"secret": {"value": {"get_attr": ["app", "secret"]}}}
    write("site.yaml", {"parameters": parameters, "resources": resources, "outputs": outputs})
    secret = {"type": "OS::Heat::RandomString", "properties": {"length": {"get_param": "length"}}}
    app = {"secret": secret, "script": value({"get_file": "run.sh"}), "copy": value(ref("secret"))}
    outputs = {"secret": {"value": ref("secret")}}
    write("parts/app.yaml", {"parameters": {"length": {"type": "number"}}, "resources": app, "outputs": outputs})
    write("parts/run.sh", "one\ntwo\n")
    write("prod.yaml", {"parameters": {"length": 10, "password": "hunter2"}})
    return "-t site.yaml -e prod.yaml"


def test_the_life_of_a_stack(cli, heat, write, site, name):
    planned = cli(f"plan {name} {site} --json", 3).json
    assert list(changes(planned)) == ["app", "app/secret", "app/script", "app/copy", "login"]
    assert found(heat, name) is None

    made = cli(f"apply {name} {site} --tags a,b", input="y\n").stdout
    assert re.search(r"^\S+Z  CREATE_COMPLETE +app/secret  OS::Heat::RandomString$", made, re.MULTILINE)
    stack = found(heat, name)
    secret = heat.outputs(stack)["secret"]
    assert (
        "secret  ******" in made
        and secret not in made + cli(f"outputs {name}").stdout
        and len(secret) == 10
        and "\x1b" not in made
    )
    assert cli(f"outputs {name} secret").stdout == f"{secret}\n"
    assert cli(f"outputs {name} --json").json == {"secret": secret}
    assert 'Did you mean "secret"' in cli(f"outputs {name} secrt", 1).stderr
    assert cli("list --tags a,b").stdout.split()[:2] == [name, "CREATE_COMPLETE"]
    assert ["app", "copy"] in [each["path"] for each in cli(f"show {stack.id} --json").json["resources"]]

    assert "No changes" in cli(f"plan {name} {site}").stdout
    assert not cli(f"apply {name} {site} --json").json["plan"]["has_changes"]
    assert heat.show(stack)["stack_status"] == "CREATE_COMPLETE"

    write("parts/run.sh", "one\n2\n")
    shown = cli(f"plan {name} {site} -P length=12 -P password=swordfish", 3).stdout
    assert re.search(r"± secret .* replaced because of length\n +length: 10 → 12  forces replacement\n", shown)
    assert re.search(r"- two\n +\+ 2\n", shown) and "follows secret" in shown
    assert "parameter password: ****** → ******" in shown
    assert shown.index("± secret") < shown.index("~ copy") and secret not in shown
    assert not re.search("hunter2|swordfish", shown + made)

    assert "app" not in cli(f"apply {name} --existing -P password=other --yes").stdout
    ended = cli(f"apply {name} --existing -P length=12 --yes --json").json
    assert (ended["stack_status"], len(heat.outputs(stack)["secret"])) == ("UPDATE_COMPLETE", 12)
    assert heat.show(stack)["tags"] == ["a", "b"]
    replay = cli(f"watch {name}").stdout
    assert "Replaces" in replay and "login" not in replay

    assert "Nothing was changed" in cli(f"destroy {name}", 1, input="n\n").stderr
    assert "--yes" in cli(f"destroy {name}", 1).stderr
    assert "5 to delete" in cli(f"destroy {name} --yes").stdout
    assert found(heat, name) is None


def test_a_change_that_touches_no_resource_is_applied_too(cli, heat, write, name):
    stack = heat.create(hot(a=("Value", {"value": "a"})), name, tags="kept")
    write("t.yaml", hot({"added": "x"}, a=("Value", {"value": "a"})))
    shown = cli(f"apply {name} -t t.yaml --timeout 7 --yes").stdout
    assert "+ output added" in shown and "timeout_mins: (unset) → 7" in shown
    assert (heat.outputs(stack), heat.show(stack)["tags"]) == ({"added": "x"}, ["kept"])


@pytest.mark.parametrize("command", ["apply {} -t t.yaml", "destroy {}"])
def test_nothing_is_done_if_the_stack_changed_since_the_plan(cli, heat, write, name, monkeypatch, command):
    stack = heat.create(hot({"by": "first"}), name)
    write("t.yaml", hot({"by": "me"}))
    # The last moment before the request, when only the service can still notice.
    monkeypatch.setattr(client.Stack, "skip_events", lambda _: heat.update(stack, hot({"by": "colleague"})))
    assert "has changed since this plan" in cli(command.format(name) + " --yes", 1).stderr
    assert heat.outputs(stack) == {"by": "colleague"}


def test_nor_if_a_resource_was_marked_while_the_question_stood(cli, heat, write, name, monkeypatch):
    stack = heat.create(hot(text=("RandomString", {})), name)
    write("t.yaml", hot({"new": "x"}, text=("RandomString", {})))
    mark = {"mark_unhealthy": True}
    monkeypatch.setattr(terminal, "confirm", lambda _: heat.request("PATCH", f"{stack.path}/resources/text", mark))
    assert "has changed since this plan" in cli(f"apply {name} -t t.yaml", 1).stderr


def test_of_several_requests_with_one_tag_only_one_is_stored(heat):
    stack = heat.create(hot())
    headers, statuses = {"If-Match": heat.request("GET", stack.path).headers["ETag"]}, []

    def send():
        statuses.append(heat.request("PUT", stack.path, {"template": hot()}, headers=headers).status_code)

    senders = [threading.Thread(target=send) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, senders))
    assert sorted(statuses) == [202, 412, 412, 412]


def test_a_rollback_ends_on_the_root_cause(cli, write, name):
    write("t.yaml", {"resources": {"outer": {"type": "inner.yaml"}, "stopped": {"type": "slow.yaml"}}})
    write("slow.yaml", {"resources": {"wait": {"type": "OS::Heat::Delay", "properties": {"min_wait": 60}}}})
    write("inner.yaml", {"resources": {"fine": value("a"), "bad": trial(fail=True) | {"depends_on": "fine"}}})
    ended = cli(f"apply {name} -t t.yaml --rollback --yes --json", 1).json
    assert ended["stack_status"] == "ROLLBACK_COMPLETE"
    assert [(each["path"], each["type"]) for each in ended["failures"]] == [
        (["outer", "bad"], "OS::Heat::TestResource")
    ]


def test_ctrl_c_leaves_it_running_and_watch_ends_on_the_guests_stderr(cli, heat, write, name, monkeypatch):
    deploy = ("SoftwareDeployment", {"config": ref("config"), "server": ref("server")})
    write("t.yaml", hot(server=("DeployedServer", {}), config=("SoftwareConfig", {"config": "x"}), deploy=deploy))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(client.Stack, "follow", interrupt)
        assert f"latent watch {name}" in cli(f"apply {name} -t t.yaml --yes", 130).stderr
    stack = found(heat, name)
    agent = Agent(attributes(heat, stack, "server")["os_collect_config"])
    agent.answer(agent.take(), deploy_status_code=1, deploy_stderr="\x1b[31mdisk full\x1b[0m\n")
    for command, status in ((f"watch {name}", 1), (f"show {name}", 0)):
        assert cli(command, status).stdout.endswith("The guest's stderr:\n    │ disk full\n")


@pytest.mark.parametrize("env", [{}, TERMINAL], ids=["lines", "tree"])
def test_watch_shows_the_last_lines_of_a_running_config(cli, heat, name, env, monkeypatch):
    deploy = ("SoftwareDeployment", {"config": ref("config"), "server": ref("server")})
    template = hot(server=("DeployedServer", {}), config=("SoftwareConfig", {"config": "x"}), deploy=deploy)
    stack = heat.create(template, name, wait=False)
    agent = Agent(attributes(heat, stack, "server")["os_collect_config"])
    agent.answer(agent.take(), latent_progress=9, deploy_stdout="1\n2\n3\n\x1b[31m4\n", deploy_stderr="slow\n")
    until(lambda: "9 bytes" in heat.events(stack)[-1]["resource_status_reason"])
    follow = client.Stack.follow

    def one_poll(*given):
        yield next(follow(*given))
        raise KeyboardInterrupt

    monkeypatch.setattr(client.Stack, "follow", one_poll)
    shown = cli(f"watch {name}", 130, env=env).stdout
    assert "has printed 9 bytes" in shown
    assert re.findall(r"│ (\w+)", shown)[-4:] == ["2", "3", "4", "slow"]


def test_users_text_stays_text(cli, write, name):
    resources = {HOSTILE.replace("/", ""): value(HOSTILE), "next": value(ref(HOSTILE.replace("/", "")))}
    write("t.yaml", {"description": HOSTILE, "resources": resources, "outputs": {HOSTILE: {"value": HOSTILE}}})
    for command in (f"apply {name} -t t.yaml --yes", f"show {name}", f"outputs {name}"):
        shown = cli(command, env=TERMINAL).output
        assert "[red]x[/]" in shown and "\x1b]0" not in shown and "\x1b[31m\x1b" not in shown

    write("t.yaml", {"resources": {"[red]x\x1b[2J": trial(fail=True)}})
    shown = cli(f"apply {name} -t t.yaml --rollback --yes", 1).output
    assert "Test Resource failed [red]x [2J" in shown and "\x1b" not in shown

    graph = cli(f"graph {name} --json").json
    assert graph["edges"] == [{"from": "n0", "to": "n1"}]
    mermaid = cli(f"graph {name}").stdout
    assert (mermaid.count("-->"), mermaid.count('"'), "<b>" in mermaid) == (1, 4, False)
    bare = re.sub(r'"(\\.|[^"\\])*"', "", cli(f"graph {name} --format dot").stdout)
    assert (bare.count("->"), "red" in bare) == (1, False)


def test_a_terminal_gets_a_tree_in_colour_unless_no_color_is_set(cli, site, name):
    shown = cli(f"apply {name} {site} --yes", env=TERMINAL).stdout
    assert "\x1b[32m  ✓ secret" in shown and "5/5" in shown
    assert not re.search(r"\x1b\[[\d;]*3\dm", cli(f"watch {name}", env=TERMINAL | {"NO_COLOR": "1"}).stdout)


def test_a_scaling_groups_made_up_names_confuse_neither_the_question_nor_the_tree(cli, heat, write, name):
    heat.create(hot(), name)
    write("t.yaml", hot(fleet=("AutoScalingGroup", {"min_size": 2, "max_size": 2, "resource": value("a")})))
    shown = cli(f"apply {name} -t t.yaml", input="y\n", env=TERMINAL).stdout
    assert "3/3" in shown and "untouched" not in shown


def test_drift_shows_wanted_beside_actual(cli, heat, write, name):
    nets = {label: {"type": "OS::Neutron::Net", "properties": {"name": f"{name}-{label}"}} for label in ("a", "b")}
    stack = heat.create({"heat_template_version": "2021-04-16", "resources": nets}, name)
    assert cli(f"drift {name} --quiet").output == ""
    ids = heat.ids(stack)
    heat.cloud.network.update_network(ids["a"], name="renamed")
    heat.cloud.network.delete_network(ids["b"])
    shown = cli(f"drift {name}", 3).stdout
    assert re.search(f'name +"{name}-a" +"renamed"', shown) and "b  OS::Neutron::Net  missing" in shown
    assert len(cli(f"drift {name} --last --json", 3).json["findings"]) == 2


def test_drift_shows_that_a_server_is_stopped_and_also_what_has_changed_in_it(cli, heat, name):
    properties = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
    server = {"type": "OS::Nova::Server", "properties": properties | {"metadata": {"release": "1"}}}
    stack = heat.create({"heat_template_version": "2021-04-16", "resources": {"web": server}}, name)
    compute, server_id = heat.cloud.compute, heat.ids(stack)["web"]
    compute.set_server_metadata(server_id, release="2")
    compute.stop_server(server_id)
    until(lambda: compute.get_server(server_id).status == "SHUTOFF")
    shown = cli(f"drift {name}", 3).stdout
    assert "web  OS::Nova::Server  unhealthy" in shown and "SHUTOFF" in shown
    assert re.search('metadata.release +"1" +"2"', shown)
    cli(f"repair {name} --yes")
    cli(f"drift {name}")


def test_a_converging_plan_shows_the_drift_that_it_undoes(cli, heat, name):
    net = {"type": "OS::Neutron::Net", "properties": {"name": name}}
    network = heat.ids(heat.create({"heat_template_version": "2021-04-16", "resources": {"net": net}}, name))["net"]
    heat.cloud.network.update_network(network, name="renamed")
    shown = cli(f"apply {name} --existing --converge --yes").stdout
    assert f'name: "renamed" → "{name}"' in shown
    assert heat.cloud.network.get_network(network).name == name


def test_destroy_says_what_is_lost_and_what_stays_and_force_finishes(cli, heat, name):
    resources = {
        "net": {"type": "OS::Neutron::Net"},
        "disk": {"type": "OS::Cinder::Volume", "properties": {"size": 1}},
        "kept": value("a") | {"deletion_policy": "Retain"},
    }
    stack = heat.create({"heat_template_version": "2021-04-16", "resources": resources}, name)
    shown = cli(f"destroy {name}", 1, input="n\n").stdout
    assert "Data will be lost: disk" in shown and re.search("kept .* stays in the cloud", shown)
    if heat.server.simulated:
        network = heat.ids(stack)["net"]
        heat.server.control("POST", "/faults", {"method": "DELETE", "path_regex": f"networks/{network}", "status": 403})
        assert "had to leave" in cli(f"destroy {name} --force --yes").stdout
        heat.cloud.network.delete_network(network, ignore_missing=False)


def test_a_saved_export_is_adopted(cli, heat, write, name):
    stack = heat.create(hot({"text": ref("text")}, text=("RandomString", {})))
    outputs = heat.outputs(stack)
    write("saved.json", json.dumps(heat.request("DELETE", f"{stack.path}/abandon").json()))
    cli(f"import {name} --file saved.json --yes")
    assert cli(f"outputs {name} --json").json == outputs
    assert "one service" in cli(f"import {name} --from {heat.server.url} --yes", 1).stderr


def test_an_export_as_heat_writes_it_is_adopted(cli, heat, write, name):
    wait = ("WaitCondition", {"handle": ref("handle"), "timeout": 9})
    template = hot({"said": {"get_attr": ["wait", "data"]}}, handle=("WaitConditionHandle", {}), wait=wait)
    empty = {"count": 0, "resource_def": {"type": "OS::Heat::None"}}
    template["resources"]["empty"] = {"type": "OS::Heat::ResourceGroup", "properties": empty}
    done = {"action": "CREATE", "status": "COMPLETE", "resource_id": None}
    signals = {"1": {"status": "SUCCESS", "reason": "booted", "data": "up"}}
    resources = {"handle": done | {"resource_id": "e3e56f1e", "metadata": signals}, "wait": done, "empty": {}}
    write("saved.json", json.dumps({"template": template, "resources": resources}))
    assert cli(f"import {name} --file saved.json --yes --json").json["outputs"] == {"said": '{"1": "up"}'}
    exported = heat.get(f"{found(heat, name).path}/export")["resources"]
    assert exported["handle"]["metadata"] == signals and exported["wait"]["resource_id"]


def test_clouds_yaml_and_completion(offline, heat, write, name):
    heat.create(hot(), name)
    auth = {key.removeprefix("OS_").lower(): held for key, held in heat.login.items()}
    settings = {
        key: auth.pop(key) for key in ("auth_type", "region_name", "identity_api_version", "interface") if key in auth
    }
    write("clouds.yaml", {"clouds": {"mine": {"auth": auth, **settings}}})
    words = f"latent show --os-cloud mine --url {heat.server.url} {name[:-2]}"
    variables = {"_LATENT_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": "6"}
    assert offline("", env=variables | {"OS_CLIENT_CONFIG_FILE": "clouds.yaml"}).stdout == f"plain,{name}\n"
    assert "_LATENT_COMPLETE" in offline("completion zsh").stdout


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("aply", 2, 'Did you mean "apply"?'),
        ("plan web", 2, "Give a template"),
        ("plan web -t absent.yaml", 1, "no such file"),
        ("plan web -t t.yaml -P hunter2", 2, "NAME=VALUE"),
        ("plan web -t t.yaml -P a=1", 1, "(a)"),
        ("plan 1web -t t.yaml", 1, "Invalid stack name"),
        ("show detail", 1, 'There is no stack "detail"'),
        ("import web --file t.yaml", 1, "not an exported stack"),
    ],
)
def test_an_error_is_one_line(cli, write, command, status, words):
    write("t.yaml", hot())
    result = cli(command, status)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert words in result.stderr and "hunter2" not in result.stderr

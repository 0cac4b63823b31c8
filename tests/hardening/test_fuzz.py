"""Damaged requests to every route: none gives a 500, and no damaged credential is accepted.

No sample and no piece of junk holds an HTTP URL, so nothing here can make the server fetch anything.
"""

import contextlib
import copy
import http.client
import json
import os
import random
from collections import Counter
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest

from chalicelib.api.cfn.actions import ACTIONS
from tests.support import routes
from tests.support.guest import Agent, describe, hot, log_in, ref
from tests.support.heat import Stack
from tests.support.routes import CALLS

COUNT = int(os.environ.get("FUZZ") or 200)
SEED = int(os.environ.get("SEED") or 0)

TEXTS = [
    *("", " ", "0", "-1", "1e999", "9" * 30, "true", "null", "x", "*", "..", "/", "%", "%00", "%2F", "#", "{0}", "{"),
    *("\0", "\n", "é", "𝄞", "²", "\u202e", "<a>&", "'\"", "a,b", "x" * 300, "é" * 3000, "[]", "{}", "- a", "*a"),
    *("lt1" + "0" * 108, "LTG", "arn:openstack:heat::p:stacks/a/b", "00000000-0000-0000-0000-000000000000"),
]
JUNK = [*TEXTS, None, True, 0, -1, 1.5, 10**30, [], {}, [None], [[]], [{}], ["x"], {"": None}, {"x": {}}, "\ud800"]
RAW = [b"{", b"\xff\xfe", b"[" * 5000, b'{"a": NaN}', b"1" * 5000, b"a=b&a", b'"lt1"', b"\0", b"null", b"<a/>"]
QUERIES = """limit marker sort_keys sort_dir id name status action tenant username owner_id tags tags_any not_tags type
    show_deleted show_nested show_hidden with_count global_tenant nested_depth with_detail with_attr resource_name force
    resource_type resource_status resolve_outputs ignore_errors template_type support_status version with_description
    server_id with_condition_func physical_resource_id Signature AWSAccessKeyId Action""".split()  # noqa: SIM905
HEADERS = ["Content-Type", "Accept", "Host", "X-Auth-Token", "X-Subject-Token", "Authorization", "If-Match"]

CHILD = hot({"o": {"get_param": "p"}}) | {"parameters": {"p": {"type": "json", "default": {"a": 1}, "hidden": True}}}
TEMPLATE = hot(
    {"o": {"get_attr": ["child", "o"]}},
    child={"type": "My::Child", "metadata": {"f": {"get_file": "f"}}},
    group=("ResourceGroup", {"count": 2, "resource_def": {"type": "OS::Heat::RandomString"}}),
    thing=("Value", {"value": {"get_param": "p"}}),
) | {"parameters": {"p": {"type": "string", "default": "a", "immutable": True}}}
STACK = {
    "template": TEMPLATE,
    "files": {"c.yaml": json.dumps(CHILD), "f": "text", "e.yaml": "{}"},
    "environment": {
        "resource_registry": {"My::Child": "c.yaml", "resources": {"x": {"hooks": "pre-update"}}},
        "parameter_defaults": {"p": {"a": 2}},
    },
    "parameters": {"p": "a"},
    "tags": ["a"],
    "timeout_mins": 5,
    "disable_rollback": False,
    **dict.fromkeys(("environment_files", "clear_parameters", "files_container", "template_url", "converge")),
}
EXPORT = {
    "template": hot(r=("RandomString", {}), g=("ResourceGroup", {"resource_def": {"type": "OS::Heat::None"}})),
    "environment": {"parameters": {}},
    "files": {"f": "text"},
    "resources": {
        "r": {"resource_id": "a", "resource_data": {"value": "v"}, "metadata": {}},
        "g": {"resources": {"0": {"resource_id": "b"}}},
    },
}
CONFIG = {"name": "c", "group": "script", "config": "x", "options": {}, "inputs": [{"name": "i", "type": "String"}]}
LOGIN = {"identity": {"methods": ["password"], "password": {"user": {"id": "u", "password": "lt1" + "0" * 108}}}}


class Fuzzer:
    def __init__(self, heat):
        self.heat, self.rng, self.statuses = heat, random.Random(SEED), Counter()
        self.connection = http.client.HTTPConnection("127.0.0.1", heat.server.port, timeout=120)

    def maybe(self, odds):
        return self.rng.random() < odds

    def damaged(self, value):
        """With one part, at any depth, replaced or removed."""
        if not value or not isinstance(value, dict | list) or self.maybe(0.15):
            return copy.deepcopy(self.rng.choice(JUNK))
        value = copy.copy(value)
        key = self.rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if self.maybe(0.1):
            del value[key]
        else:
            value[key] = self.damaged(value[key])
        return value

    def mistyped(self, text):
        """Always other than it was."""
        while True:
            at, junk = self.rng.randrange(len(text)), self.rng.choice([*TEXTS, *"0123456789abcdef" * 3])
            changed = self.rng.choice([text[:at], text[:at] + junk + text[at + 1 :], text[:at] + junk + text[at:]])
            if changed != text:
                return changed

    def send(self, method, path, body=b"", headers=None):
        headers = {name: value.replace("\n", "").encode() for name, value in (headers or {}).items()}
        self.connection.request(method, path, body, headers)
        reply = self.connection.getresponse()
        text = reply.read().decode()
        assert reply.status < 500, f"SEED={SEED}: {method} {path[:500]} {headers} {body[:3000]}: {text}"
        self.statuses[reply.status] += 1
        return reply.status, text


@pytest.fixture
def fuzzer(strict):
    log = strict.server.log
    offset, made = log.stat().st_size, Fuzzer(strict)
    with contextlib.closing(made.connection):
        yield made
    print(f"SEED={SEED}: {made.statuses.total()} requests, {dict(sorted(made.statuses.items()))}")
    strict.clean_up()
    # What was accepted must not trip the driver either.
    assert 'File \\"' not in (said := log.read_bytes()[offset:].decode()) and 'File "' not in said


def samples(target, number):
    """By the last part of a route's pattern. A route that is new to this file gets junk alone."""
    deployment = {"config_id": target.names["config"], "server_id": "s", "input_values": {}, "status": "COMPLETE"}
    named = {"stack_name": f"fuzz-{number}"}
    return {
        **{part: [STACK | named, named | {"adopt_stack_data": EXPORT}] for part in ("stacks", "preview", "validate")},
        "{id}": [STACK, {"parameters": {"p": "a"}, "tags": "a"}],
        "actions": [{each: None} for each in ("check", "resume", "cancel_update", "cancel_without_rollback")],
        "snapshots": [{"name": "s"}],
        "{resource}": [{"mark_unhealthy": True, "resource_status_reason": "r"}],
        "signal": [{"id": "1", "status": "SUCCESS", "reason": "r", "data": {"a": 1}}, {"unset_hook": "pre-create"}],
        "credential": [{"credential": {"id": "i", "secret": "s"}}],
        "software_configs": [CONFIG],
        "software_deployments": [deployment],
        "{deployment}": [deployment | {"output_values": {"a": 1}}],
        "{path*}": [{"auth": LOGIN}],
    }


def test_every_route(fuzzer, strict):
    rng, made = fuzzer.rng, set()
    for number in range(COUNT):
        if number % 200 == 0:  # By then it has been changed out of shape, or deleted.
            target = routes.target(strict)
        method, route = rng.choice(CALLS if fuzzer.maybe(0.6) else [each for each in CALLS if each[0][0] == "P"])
        names = {name: quote(rng.choice(TEXTS), safe="") for name in target.names if fuzzer.maybe(0.05)}
        if method == "DELETE" and "{snapshot}" not in route.pattern and fuzzer.maybe(0.9):
            names |= dict.fromkeys(("name", "config", "deployment"), quote(rng.choice(TEXTS), safe=""))
        usual = {"resource": rng.choice(["thing", "handle"]), "path": rng.choice(["v3/auth/tokens", "v3/auth/catalog"])}
        query = {rng.choice(QUERIES): rng.choice(TEXTS) for _ in range(rng.choice([0, 0, 1, 2]))}
        body = rng.choice(samples(target, number).get(route.pattern.rpartition("/")[2], [{}]))
        for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
            body = fuzzer.damaged(body)
        data = rng.choice(RAW) if fuzzer.maybe(0.05) else json.dumps(body).encode()
        headers = {"X-Auth-Token": strict.token} | {each: rng.choice(TEXTS) for each in HEADERS if fuzzer.maybe(0.02)}
        path = target.path(route, **usual | names)
        status, text = fuzzer.send(method, f"{path}?{urlencode(query)}", data, headers)
        if status == 201 and path.endswith("/stacks"):
            made.add(Stack(body["stack_name"], json.loads(text)["stack"]["id"]))
    for stack in made:
        strict.wait(stack)
        strict.request("DELETE", stack.path)
    assert fuzzer.statuses[200] > COUNT / 10 and fuzzer.statuses[400] > COUNT / 20


def test_every_action(fuzzer, strict):
    rng, stack = fuzzer.rng, strict.create(hot(thing=("None", {})))
    usual = {"StackName": stack.name, "LogicalResourceId": "thing", "TemplateBody": json.dumps(hot())}
    for _ in range(COUNT // 4):
        name = rng.choice(list(ACTIONS))
        known = ACTIONS[name][2].split()
        params = {"Action": name} | {key: usual[key] for key in known if key in usual and name != "DeleteStack"}
        for _ in range(rng.choice([1, 1, 2, 3])):
            key = rng.choice([*known, *known, "ContentType", "Signature", "AWSAccessKeyId", "SecurityToken"])
            suffix = rng.choice(["", "", "", ".member.1", ".member.1.ParameterKey", ".member.1.Key", ".member.x"])
            params[key + suffix] = rng.choice(TEXTS)
        headers = {"X-Auth-Token": strict.token} if fuzzer.maybe(0.9) else {}
        fuzzer.send("POST", "/v1", urlencode(params).encode(), headers)
    assert fuzzer.statuses[200] and fuzzer.statuses[400]


def test_no_damaged_signature_passes(fuzzer, strict):
    template = hot(
        {"url": ref("signed")},
        handle=("WaitConditionHandle", {}),
        signed={"type": "AWS::CloudFormation::WaitConditionHandle"},
        keyed=("DeployedServer", {"software_config_transport": "POLL_SERVER_CFN"}),
        login=("DeployedServer", {"software_config_transport": "POLL_SERVER_HEAT"}),
    )
    stack = strict.create(template)
    handle, signed = strict.resource(stack, "handle")["attributes"], urlsplit(strict.outputs(stack)["url"])
    keys, login = (
        Agent(strict.resource(stack, n)["attributes"]["os_collect_config"]).settings for n in ("keyed", "login")
    )
    keyed = urlsplit(describe(keys, "keyed").url)
    assert log_in(login).status_code == 201

    def attempts(change):
        """Each kind of proof, with `change` made to one of its parts."""
        params = dict(parse_qsl(keyed.query))
        name = fuzzer.rng.choice(list(params))
        user = {"id": login["user_id"], "password": change(login["password"])}
        auth = {"auth": {"identity": {"methods": ["password"], "password": {"user": user}}}}
        signature = {"Signature": change(dict(parse_qsl(signed.query))["Signature"])}
        # HTTP drops the space around a header's value.
        token = next(t for t in iter(lambda: change(handle["token"]), None) if t.isprintable() and t == t.strip())
        return [
            fuzzer.send("POST", urlsplit(handle["endpoint"]).path, b"{}", {"X-Auth-Token": token}),
            fuzzer.send("PUT", f"{signed.path}?{urlencode(signature)}"),
            fuzzer.send("GET", f"{keyed.path}?{urlencode(params | {name: change(params[name])})}"),
            fuzzer.send("POST", "/identity/v3/auth/tokens", json.dumps(auth).encode()),
        ]

    assert [status for status, _ in attempts(lambda text: text)] == [200, 200, 200, 201]
    for _ in range(COUNT // 16):
        assert [each for each in attempts(fuzzer.mistyped) if each[0] < 400] == []

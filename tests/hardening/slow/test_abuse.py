"""Hostile input, against the usual limits, on a server that has the memory and the time of the API's function."""

import contextlib
import json
import os
import re
import resource
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import requests

from tests.support.guest import attributes, hot, ref
from tests.support.heat import Heat
from tests.support.server import Server
from tests.support.waiting import until

pytestmark = [pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"), pytest.mark.timeout(1800)]

MEGABYTES = 1024
HEAD = "heat_template_version: 2021-04-16\n"
NONE = {"type": "OS::Heat::None"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("abused")) as server:
        # It counts threads' stacks too. This keeps a failure from harming the machine; `victim` has the real test.
        for process in server.processes():
            process.rlimit(resource.RLIMIT_DATA, (2 * MEGABYTES << 20,) * 2)
        yield server


class Watch(threading.Thread):
    """The processor time of the server's processes, and the peak of the largest. Workers come and go."""

    def __init__(self, server):
        super().__init__(daemon=True)
        self.server, self.over, self.peak = server, threading.Event(), 0
        self.before = {each.pid: sum(each.cpu_times()[:2]) for each in server.processes()}
        self.used = {}
        for pid in self.before:
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.

    def look(self):
        for each in self.server.processes():
            with contextlib.suppress(psutil.NoSuchProcess, OSError):
                self.used[each.pid] = sum(each.cpu_times()[:2]) - self.before.get(each.pid, 0)
                for peak in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{each.pid}/status").read_text()):
                    self.peak = max(self.peak, int(peak) >> 10)

    def run(self):
        while not self.over.wait(1):
            self.look()
        self.look()


@pytest.fixture
def victim(server, request):
    client, watch = Heat(server), Watch(server)
    client.timeout, offset = 1200, server.log.stat().st_size
    watch.start()
    yield client
    watch.over.set()
    watch.join()
    peak = watch.peak
    print(f" {request.node.name}: {sum(watch.used.values()):.1f} s of processor time, {peak} MB")
    client.clean_up()
    assert peak < MEGABYTES
    assert b"MemoryError" not in server.log.read_bytes()[offset:]


def value(expression):
    return {"type": "OS::Heat::Value", "properties": {"value": expression}}


def group(count, member):
    return {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member}}


def many(count, definition):
    return hot(**{f"r{number}": definition for number in range(count)})


def grown(times, text="a" * 10):
    for _ in range(times):
        text = {"str_replace": {"template": text, "params": {"a": "a" * 10}}}
    return text


def parameter(default, **more):
    return hot() | {"parameters": {"p": {"type": "string", "default": default, **more}}}


def query(expression):
    return {"yaql": {"expression": expression, "data": 0}}


def layers(width, bottom):
    """Five files, each of which uses the next `width` times."""
    files = {f"{level}.yaml": many(width, {"type": f"{level + 1}.yaml"}) for level in range(4)}
    return {"template": files["0.yaml"], "files": files | {"4.yaml": bottom}}


LAUGHS = "".join(f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20))
ALIASES = f"{HEAD}description:\n  - &a0 x\n{LAUGHS}"
SELF = hot(again={"type": "self.yaml"})
FORKING = many(20, {"type": "self.yaml"})
SLOW = query("range(100).select(range(15).sum()).sum()")
REPEAT = {"repeat": {"for_each": {f"%{n}%": list("abcdefghij") for n in range(12)}, "template": "%0%"}}
BULK = parameter("x" * 400_000)

# The body of a create, and what the refusal must say.
HOSTILE = {
    "aliases": ({"template": ALIASES}, "limit of 16000000"),
    "aliases in an environment": ({"template": hot(), "environment": ALIASES}, "limit of 16000000"),
    "aliases in an adopt": ({"adopt_stack_data": ALIASES}, "limit of 16000000"),
    "deep YAML": ({"template": HEAD + "description: " + "[" * 100_000}, "limit of 100 levels|nesting depth"),
    "deep JSON": ({"template": '{"a":' * 80_000}, "limit of 100 levels"),
    "a long template": ({"template": HEAD + "#" * 600_000}, "524288 bytes"),
    "a long request": ({"template": hot(), "files": {"f": "x" * 5_500_000}}, "5242880 bytes"),
    "a request too long for Lambda": ({"files": {"f": "x" * 7_000_000}}, "6291456 bytes"),
    "including itself": ({"template": SELF, "files": {"self.yaml": SELF}}, "Recursion depth exceeds 5"),
    "including itself often": ({"template": FORKING, "files": {"self.yaml": FORKING}}, "Recursion depth exceeds 5"),
    "wide layers": (layers(50, many(50, NONE)), "Maximum resources per stack exceeded"),
    "repeat": ({"template": hot(v=value(REPEAT))}, "16000000"),
    "a huge group": ({"template": hot(g=group(10**12, NONE))}, "limit is 10000"),
    "groups of groups": ({"template": hot(g=group(200, group(200, NONE)))}, "10000 are allowed"),
    "str_replace": ({"template": hot(v=value(grown(12)))}, "16000000"),
    "str_replace in each resource": ({"template": many(300, value(grown(5)))}, "100000000 bytes"),
    "a group of large members": ({"template": hot(g=group(9000, value("%index%" + "x" * 400_000)))}, "100000000 bytes"),
    "a large default in each member": (
        {"template": hot(g=group(9000, {"type": "b.yaml"})), "files": {"b.yaml": BULK}},
        "100000000 bytes",
    ),
    "a runaway pattern": (
        {"template": parameter("a" * 50 + "!", constraints=[{"allowed_pattern": "(a|aa)+b|(a*)*\\1c|(a|a)+$"}])},
        "limit|too long",
    ),
    "a runaway query": ({"template": hot(v=value(query("range(10000000000).sum()")))}, "limit|exceed"),
    "thousands of slow queries": ({"template": many(3000, value(SLOW))}, "limit of 20 s"),
    "thousands of slow outputs": ({"template": hot({f"o{n}": SLOW for n in range(3000)})}, "limit of 20 s"),
    "a long stack name": ({"template": hot(), "stack_name": "n" * 100_000}, "up to 255"),
    "a long resource name": ({"template": hot(**{"n" * 100_000: NONE})}, "255"),
    "a long type name": ({"template": hot(r={"type": "T" * 400_000})}, "at most 4096"),
    "a long tag": ({"template": hot(), "tags": "t" * 100_000}, "up to 80"),
    "not UTF-8": (b"\xff{" * 100_000, "not valid UTF-8"),
    "not JSON": (b"x{" * 100_000, "not valid JSON"),
    "a deep body": (b"[" * 2_000_000, "120 levels"),
    "a list for a body": (b"[" + b"{}," * 100_000 + b"{}]", "must be a JSON object"),
    "a body of many objects": (b"[" + b"{}," * 1_500_000 + b"{}]", "limit of 16000000 bytes"),
    "wrong types": ({"template": 1, "files": []}, "template must be"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_refused(victim, name):
    body, complaint = HOSTILE[name]
    data = body if isinstance(body, bytes) else json.dumps({"stack_name": "hostile"} | body)
    reply = victim.request("POST", "/stacks", data=data, timeout=600)
    assert reply.status_code in (400, 413)  # Past the function's time-out it would be 504.
    assert re.search(complaint, message := reply.json()["error"]["message"]), message[:1000]
    assert len(message) < 110_000


def test_the_most_resources_that_a_root_may_have(victim):
    stack = victim.create(hot(g=group(9999, NONE)))
    assert len(victim.get(f"{stack.path}/resources", nested_depth=1, limit=3000)["resources"]) == 3000
    refusal = victim.request("GET", f"{stack.path}/resources?nested_depth=1").json()["error"]["message"]
    pages = [dict(re.findall(r"--filter (\w+)=(\S+)", line)) for line in refusal.splitlines()[1:]]
    assert len({name for page in pages for name in victim.resources(stack, nested_depth=1, **page)}) == 10_000
    assert len(victim.resource(stack, "g")["attributes"]["refs"]) == 9999
    reply = victim.request("PUT", stack.path, {"template": hot(g=group(10_000, NONE))})
    assert (reply.status_code, "10001 where 10000 are allowed" in reply.text) == (400, True)


def test_many_outputs_that_read_one_large_value(victim):
    letters = [f"{number:04}" for number in range(100)]
    large = {"repeat": {"for_each": {"%a%": letters, "%b%": letters}, "template": "%a%%b%" + "x" * 700}}
    outputs = {"ip": "10.0.0.1"} | {f"o{number}": {"get_attr": ["v", "value"]} for number in range(100)}
    shown = victim.show(victim.create(hot(outputs, v=value(large))))["outputs"]
    assert [each["output_key"] for each in shown if not each.get("output_omitted")] == ["ip"]


def test_growth_that_no_validation_can_foresee(victim):
    seed = {"type": "OS::Heat::TestResource", "properties": {"value": "a" * 10}}
    template = many(300, value(grown(5, {"get_attr": ["seed", "output"]})))
    template["resources"]["seed"] = seed
    stack = victim.create(template, expect="CREATE_FAILED")
    assert "100000000 bytes" in victim.show(stack)["stack_status_reason"]


def test_a_huge_error_of_the_cloud(victim):
    fault = {"method": "POST", "path_regex": "/networks$", "status": 400, "times": 50}
    victim.server.control("POST", "faults", fault | {"body": {"message": os.urandom(250_000).hex()}})
    stack = victim.create(hot(g=group(50, {"type": "OS::Neutron::Net"})), expect="CREATE_FAILED")
    reasons = [each["resource_status_reason"] for each in victim.events(stack, nested_depth=1)]
    assert max(map(len, reasons)) < 2000 and any("[shortened]" in each for each in reasons)


def test_a_flood_of_signals_blocks_no_other_project_and_no_delete(victim):
    wait = ("WaitCondition", {"handle": ref("handle"), "count": 10**6, "timeout": 3000})
    stack = victim.create(hot(handle=("WaitConditionHandle", {}), wait=wait), wait=False)
    handle, statuses, flooding = attributes(victim, stack, "handle"), [], True

    def send(body):
        return requests.post(handle["endpoint"], json=body, headers={"X-Auth-Token": handle["token"]}, timeout=600)

    def flood():
        while flooding:
            statuses.append(send({}).status_code)

    with ThreadPoolExecutor(6) as pool:
        senders = [pool.submit(flood) for _ in range(6)]
        try:
            until(lambda: len(statuses) > 1000, 1200)
            other = victim.as_user("alt")
            other.timeout = 600
            other.create(hot(net={"type": "OS::Neutron::Net"}))
            victim.delete(stack)
            until(lambda: statuses[-1] == 401)
        finally:
            flooding = False
    assert [each.result() for each in senders] and set(statuses) == {200, 401}


@pytest.mark.parametrize("data", ["x" * 4_000_000, [{}] * 500_000], ids=["text", "maps"])
def test_large_signals_are_refused_once_the_handle_is_full(victim, data):
    stack = victim.create(hot(handle=("WaitConditionHandle", {})))
    path = f"{stack.path}/resources/handle/signal"
    replies = (victim.request("POST", path, {"data": data}, timeout=600) for _ in range(30))
    refusal = next(each for each in replies if not each.ok)
    assert (refusal.status_code, "more than 16 MB" in refusal.text) == (400, True)

import json
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from chalicelib.local.sim.cloud import SimulatedCloud

URL = "http://127.0.0.1:8004/cloud"
NETWORK = {"network": {"name": "mine"}}


def networks(cloud):
    return [row["name"] for row in cloud.objects("demo")["networks"] if row["name"] != "private"]


def control(cloud, method, path, body=None):
    status, _, raw = cloud.handle(method, f"{URL}/_control/{path}", {}, json.dumps(body).encode() if body else b"")
    return status, json.loads(raw) if raw else None


def test_changes_follow_the_clock(sim, api):
    path, _ = api.boot(None)
    sim.clock.sleep(0.29)
    assert api(200, f"GET {path}")["server"]["status"] == "BUILD"
    sim.clock.sleep(0.02)
    assert api(200, f"GET {path}")["server"]["status"] == "ACTIVE"


def test_a_server_deleted_while_it_builds_leaves_nothing(sim, api):
    before = sim.cloud.objects("demo")
    disk = {"source_type": "blank", "destination_type": "volume", "volume_size": 1, "delete_on_termination": True}
    path, _ = api.boot(None, networks="auto", block_device_mapping_v2=[disk])
    api(204, f"DELETE {path}")
    sim.clock.sleep(60)
    assert sim.cloud.objects("demo") == before


def test_a_refused_request_leaves_nothing(sim, api):
    api(400, "POST network/networks", {"networks": [{"name": "good"}, {"colour": "red"}]})
    assert networks(sim.cloud) == []
    assert api(200, "GET network/networks?name=good")["networks"] == []


@pytest.mark.parametrize(
    ("options", "at_once", "later"),
    [({}, [], []), ({"when": "after"}, ["mine"], ["mine"]), ({"lands_after": 5}, [], ["mine"])],
)
def test_a_fault_decides_whether_and_when_the_request_lands(sim, api, options, at_once, later):
    sim.cloud.faults.add("POST", "/networks$", status=503, headers={"Retry-After": "2"}, **options)
    assert "NeutronError" in api(503, "POST network/networks", NETWORK)
    assert api.headers["Retry-After"] == "2"
    assert networks(sim.cloud) == at_once
    sim.clock.sleep(5)
    assert networks(sim.cloud) == later
    api(201, "POST network/networks", NETWORK)


def test_faults_count_and_clear(sim, api):
    sim.cloud.faults.add("*", "flavors", status=429, body={"slow": "down"}, skip=1, times=2)
    replies = [api(status, "GET compute/flavors") for status in (200, 429, 429, 200)]
    assert replies[1] == {"slow": "down"}
    sim.cloud.faults.add("GET", "flavors", status=0, times=None)
    with pytest.raises(ConnectionError):
        api(200, "GET compute/flavors")
    sim.cloud.faults.clear()
    api(200, "GET compute/flavors")


def test_a_build_can_be_made_to_fail(sim, api):
    assert control(sim.cloud, "POST", "fail_build", {"name_regex": "^db", "message": "On fire"})[0] == 204
    api.boot(name="web")
    assert api.boot("ERROR", name="db")[1]["fault"]["message"] == "On fire"
    api.boot(name="db")


def test_controls_over_http(sim, api):
    cloud = sim.cloud
    assert control(cloud, "PUT", "delay", {"delay": 9})[0] == 204
    assert cloud.delay == 9
    control(cloud, "POST", "faults", {"method": "GET", "path_regex": "limits", "status": 502})
    control(cloud, "DELETE", "calls")
    api(502, "GET compute/limits?reserved=1")
    assert control(cloud, "GET", "calls") == (200, [["GET", "/compute/v2.1/limits"]])
    assert control(cloud, "GET", "objects/demo") == (200, cloud.objects("demo"))
    assert control(cloud, "GET", "objects/nobody")[0] == 400
    assert control(cloud, "POST", "faults", {"method": "GET", "path_regex": "("})[0] == 400
    assert control(cloud, "PUT", "delay", {"delay": "soon"})[0] == 400


def test_a_seed_repeats_a_run(sim):
    def run(seed):
        cloud = SimulatedCloud(URL, clock=sim.clock, seed=seed)
        sim.user(cloud=cloud).boot(None, name="same", networks="auto")
        return cloud.objects("demo")

    assert run(1) == run(1) != run(2)


def test_threads_never_share_an_address(sim, api):
    body = {"port": {"network_id": api.named("network/networks", "private")["id"]}}
    with ThreadPoolExecutor(8) as pool:
        ports = list(pool.map(lambda _: api(None, "POST network/ports", body)["port"], range(64)))
    assert len({port["fixed_ips"][0]["ip_address"] for port in ports}) == 64


KILLED = """
import json, os, pathlib, signal, sys
from chalicelib.local.sim.cloud import SimulatedCloud
cloud = SimulatedCloud("http://127.0.0.1:8004/cloud", pathlib.Path(sys.argv[1]), lambda: 1_800_000_000.0)
cloud.handle("POST", "/cloud/volume/v3/volumes", {"X-Auth-Token": sys.argv[2]}, b'{"volume": {"size": 3}}')
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_state_and_pending_changes_survive_a_kill(sim, tmp_path):
    first = SimulatedCloud(URL, tmp_path, sim.clock)
    token = sim.user(cloud=first).token
    first.close()
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, token], env=env).returncode == -signal.SIGKILL
    again = SimulatedCloud(URL, tmp_path, sim.clock)
    assert [(row["size"], row["status"]) for row in again.objects("demo")["volumes"]] == [(3, "creating")]
    sim.clock.sleep(1)
    assert again.objects("demo")["volumes"][0]["status"] == "available"
    assert len(again.objects("demo")["networks"]) == 1
    again.close()


def test_a_newer_format_is_refused(tmp_path):
    db = sqlite3.connect(tmp_path / "cloud.sqlite")
    db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(ValueError, match="has format 99"):
        SimulatedCloud(URL, tmp_path)


@pytest.mark.parametrize("junk", [None, 7, "text", [], [None], [{}], {}, {"a": []}])
def test_values_of_the_wrong_type_never_crash_it(api, junk):
    network, subnet = api.network()
    server, _ = api.boot()
    on = {"network_id": network["id"]}
    image = api.named("image/images", "cirros")["id"]
    for call, key, good, names in (
        ("network/subnets", "subnet", on | {"cidr": "10.7.0.0/24", "ip_version": 4}, subnet),
        ("network/ports", "port", on, api.make("network/ports", **on)),
        ("network/routers", "router", {}, ["external_gateway_info"]),
        ("volume/volumes", "volume", {"size": 1}, ["size", "metadata", "imageRef", "snapshot_id", "volume_type"]),
        (
            "compute/servers",
            "server",
            {"name": "a", "flavorRef": "1", "imageRef": image, "networks": "none"},
            ["networks", "tags", "security_groups", "block_device_mapping", "block_device_mapping_v2", "user_data"],
        ),
        (f"{server}/action", "resize", {}, ["flavorRef"]),
        ("identity/auth/tokens", "auth", {"identity": api.password}, ["identity", "scope"]),
    ):
        for body in (junk, {key: junk}, *({key: good | {name: junk}} for name in names)):
            api(None, f"POST {call}", body, "2.79" if call.startswith("compute") else None)
            assert api.status < 500, (call, body)


def test_a_shared_network_serves_only_its_target(sim, api):
    alt, (network, _) = sim.user("alt"), api.network()
    port = {"port": {"network_id": network["id"]}}
    alt(404, "POST network/ports", port)
    grant = {"object_type": "network", "object_id": network["id"], "action": "access_as_shared"}
    policy = api.make("network/rbac-policies", target_tenant=alt.project_id, **grant)
    alt(201, "POST network/ports", port)
    alt(403, f"DELETE network/networks/{network['id']}")
    api(409, f"DELETE network/rbac-policies/{policy['id']}")

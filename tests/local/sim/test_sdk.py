"""The stock SDK and command line, over real HTTP."""

import json
import subprocess
import sys
from pathlib import Path

import openstack
import pytest

from chalicelib.local.sim.server import serve

# The SDK warns about its own use of its deprecated parts.
pytestmark = pytest.mark.filterwarnings(
    "ignore::openstack.warnings.OpenStackDeprecationWarning", "ignore::PendingDeprecationWarning"
)


@pytest.fixture(scope="module")
def cloud():
    with serve(delay=0) as running:
        yield running


@pytest.fixture
def conn(cloud):
    options = {name.removeprefix("OS_").lower(): value for name, value in cloud.login("demo").items()}
    with openstack.connect(load_envvars=False, load_yaml_config=False, **options) as connection:
        yield connection


def test_a_server_with_a_floating_ip_and_a_volume(cloud, conn):
    before = cloud.objects("demo")
    server = conn.create_server("web", image="cirros", flavor="m1.tiny", network="private", auto_ip=True, wait=True)
    assert [entry["OS-EXT-IPS:type"] for entry in server.addresses["private"]] == ["fixed", "floating"]
    volume = conn.create_volume(1)
    conn.attach_volume(server, volume)
    assert conn.block_storage.get_volume(volume.id).status == "in-use"
    conn.delete_server("web", wait=True, delete_ips=True)
    conn.delete_volume(volume.id)
    assert cloud.objects("demo") == before


def test_the_sdk_follows_pages(conn):
    assert [flavor.name for flavor in conn.compute.flavors(limit=1)] == ["m1.tiny", "m1.small", "m1.medium", "m1.large"]
    assert len(list(conn.network.security_group_rules(limit=1))) == 4
    assert [image.os_distro for image in conn.image.images(limit=1)] == ["ubuntu"]


def test_raw_calls_find_each_service(conn):
    assert conn.compute.get("/limits", microversion="2.79").headers["OpenStack-API-Version"] == "compute 2.79"
    assert conn.network.get("/extensions/router").json()["extension"]["alias"] == "router"
    assert conn.block_storage.get("/types").json()["volume_types"][0]["name"] == "__DEFAULT__"
    assert conn.image.get("/images", params={"name": "cirros"}).json()["images"][0]["status"] == "active"


def test_the_command_line(cloud, conn, tmp_path):
    command = [Path(sys.executable).with_name("openstack"), "server", "create", "by-cli", "-f", "json"]
    command += ["--image", "cirros", "--flavor", "m1.small", "--network", "private"]
    done = subprocess.run(command, env=cloud.login("demo") | {"HOME": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["status"] == "ACTIVE"
    assert conn.delete_server("by-cli")

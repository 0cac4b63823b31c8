"""An operator's life: a wheel, an unprivileged user, TLS, a real cloud, and ministack in AWS's place."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests

from chalicelib.local.gateway import Gateway
from chalicelib.local.listener import Listener
from chalicelib.local.loop import Loop
from chalicelib.local.proxy import Proxy
from chalicelib.local.runtime import SCHEDULED_EVENT
from tests.deploy.checkout import LOGIN, Checkout
from tests.deploy.emulated import ministack
from tests.support.guest import attributes, hot, ref
from tests.support.heat import Heat, Stack
from tests.support.tls import Certificate
from tests.support.waiting import until

pytestmark = [pytest.mark.real, pytest.mark.timeout(3600)]

NOBODY = 65534
TEMPLATE = """
heat_template_version: wallaby
parameters:
  release: {type: string, default: one}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.78.0.0/24}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{subnet: {get_resource: subnet}}]
      user_data_format: RAW
      user_data: {get_param: release}  # A new one replaces the server.
  handle: {type: OS::Heat::WaitConditionHandle}
  wait:
    type: OS::Heat::WaitCondition
    depends_on: server
    properties: {handle: {get_resource: handle}, timeout: 3000}
"""
LATER = hot(
    None,
    handle=("WaitConditionHandle", {}),
    wait=("WaitCondition", {"handle": ref("handle"), "timeout": 3000}),
    net={"type": "OS::Neutron::Net", "depends_on": "wait"},
)


class Machine:
    """Under root it runs as nobody, with the system's Python, which that user can reach."""

    def __init__(self, home, wheel, auth_url, aws_url):
        self.home, self.auth_url, self.process, self.simulated = home, auth_url, None, False
        self.certificate, root = Certificate(home), os.geteuid() == 0
        subprocess.run(["/usr/bin/python3" if root else sys.executable, "-m", "venv", "--without-pip", home / "venv"])
        pip = [sys.executable, "-m", "pip", "--python", home / "venv/bin/python", "install", "--quiet"]
        subprocess.run([*pip, f"{wheel}[local]"], check=True)
        for path in (home, *home.glob("*.*")) if root else ():
            os.chown(path, NOBODY, NOBODY)
        env = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
        env |= {"HOME": str(home), "PATH": f"{home}/venv/bin", "AWS_ENDPOINT_URL": aws_url}
        self._as_user = {"cwd": home, "env": env} | (
            {"user": NOBODY, "group": NOBODY, "extra_groups": []} if root else {}
        )
        self.options = ["--auth-url", auth_url, *self.certificate.options]

    def latent(self, *arguments, status=0):
        done = subprocess.run(["latent", *arguments], capture_output=True, text=True, **self._as_user)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def serve(self, *options):
        with (log := self.home / "serve.log").open("w") as file:
            command = ["latent", "serve", *self.options, *options]
            self.process = subprocess.Popen(command, stdout=file, stderr=file, **self._as_user)
        found = until(lambda: re.search(r"serving at (\S+)", log.read_text()) or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        self.url = found[1]
        until(lambda: requests.get(f"{self.url}/healthz").ok)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0

    def openstack(self, *arguments):
        env = os.environ | {"OS_AUTH_URL": f"{self.url}/identity/v3", "OS_CACERT": self.certificate.authority}
        command = [Path(sys.executable).with_name("openstack"), *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def aws(tmp_path_factory, monkeypatch):
    for name, value in LOGIN.items():
        monkeypatch.setenv(name.upper(), value)
    with ministack(tmp_path_factory.mktemp("ministack")) as url:
        yield url


@pytest.fixture
def machine(wheel, auth_url, aws):
    with tempfile.TemporaryDirectory() as home:  # pytest's own folders are closed to other users.
        machine = Machine(Path(home), wheel, auth_url, aws)
        yield machine
        if machine.process:
            machine.process.kill()
            machine.process.wait()


@contextlib.contextmanager
def on_aws(machine, functions):
    """The service's name now leads to the stage. ministack cannot import a REST API, so the local front stands in."""

    def invoke(event, function="latent-mini"):
        reply = functions.invoke(FunctionName=function, Payload=json.dumps(event))
        payload = json.load(reply["Payload"])
        assert "FunctionError" not in reply, payload
        return payload

    listener = Listener(certificate=machine.certificate.chain, private_key=machine.certificate.key)
    with Loop() as loop, Gateway(loop, int(machine.url.rpartition(":")[2]), listener) as front:
        front.services[""] = Proxy(lambda event: asyncio.to_thread(invoke, event))
        front.open()
        invoke(SCHEDULED_EVENT, "latent-mini-sweep")
        yield


@pytest.fixture
def left(auth_url):
    """A name for stacks, and a function that lists what the cloud has of them. What a failure leaves is deleted."""
    login = {name: value for name, value in os.environ.items() if name.startswith("OS_")}
    cloud, name, roots = Heat(SimpleNamespace(url="", simulated=False), login).cloud, f"life{uuid.uuid4().hex[:8]}", []

    def held():
        credentials = cloud.identity.application_credentials(cloud.current_user_id)
        objects = (*cloud.compute.servers(), *cloud.network.networks(), *credentials)
        return [each for each in objects if any(word in each.name for word in (name, *roots))]

    yield SimpleNamespace(name=name, roots=roots, held=held, login=login)
    for each in held():
        if "server" in each.resource_key:
            cloud.delete_server(each.id, wait=True)
        elif each.resource_key == "network":
            for port in cloud.network.ports(network_id=each.id):
                cloud.network.delete_port(port)
            cloud.network.delete_network(each)
        else:
            cloud.identity.delete_application_credential(cloud.current_user_id, each)


def test_an_operators_life(machine, left, aws, tmp_path, monkeypatch):
    def client():
        heat = Heat(machine, left.login)
        heat._session.verify = machine.certificate.authority
        return heat

    def signal(handle):
        assert requests.post(handle["endpoint"], json={}, headers={"X-Auth-Token": handle["token"]}).ok

    checkout = Checkout(tmp_path).fill()
    checkout.run(aws, "make", "deploy", "STAGE=mini", f"AUTH_URL={machine.auth_url}")
    functions = checkout.client(aws, "lambda")
    functions.invoke(FunctionName="latent-mini-sweep", Payload=json.dumps(SCHEDULED_EVENT))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", machine.certificate.authority)

    # Serve, and create with the stock client.
    assert "Keystone answers" in machine.latent("serve", "--check", "--port", "0", *machine.options)
    machine.serve("--port", "0")
    (template := tmp_path / "stack.yaml").write_text(TEMPLATE)
    made = json.loads(machine.openstack("stack", "create", "-t", template, left.name, "-f", "json"))
    heat, stack, url = client(), Stack(left.name, made["id"]), machine.url
    left.roots.append(stack.id)
    heat.wait_resource(stack, "wait", "CREATE_IN_PROGRESS")
    handle, server = attributes(heat, stack, "handle"), heat.ids(stack)["server"]
    assert handle["endpoint"].startswith("https://")

    # Back up under load.
    enough = threading.Event()

    def load(heat):
        while not enough.wait(0.1):
            heat.create(hot(**{f"r{number}": ("None", {}) for number in range(100)}), wait=False)

    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, client()) for _ in range(2)]
        try:
            until(lambda: len(heat.get("/stacks")["stacks"]) > 3)
            machine.latent("backup", "--out", "saved")
        finally:
            enough.set()
        assert [each.result() for each in loads] == [None, None]

    # Kill it, lose the folder, restore, signal and update.
    machine.process.kill()
    machine.process.wait()
    shutil.rmtree(machine.home / ".latent")
    machine.latent("restore", "saved")
    machine.serve()
    assert machine.url == url
    signal(handle)
    heat.wait(stack, "CREATE_COMPLETE")
    until(lambda: {each["stack_status"] for each in heat.get("/stacks")["stacks"]} == {"CREATE_COMPLETE"})
    machine.openstack("stack", "update", "--existing", "--parameter", "release=two", "--wait", left.name)
    assert heat.ids(stack)["server"] != server and heat.cloud.compute.find_server(server) is None

    # Move to AWS, where a stack that was waiting hears its signal and calls the cloud.
    later = heat.create(LATER, stack_name=f"{left.name}-later", wait=False)
    left.roots.append(later.id)
    handle, ids = attributes(heat, later, "handle"), heat.ids(stack)
    machine.stop()
    machine.latent("migrate", "--to-stage", "mini")
    assert "is frozen" in machine.latent("serve", *machine.options, status=1)
    with on_aws(machine, functions):
        heat = client()
        assert heat.ids(stack) == ids
        signal(handle)
        heat.wait(later, "CREATE_COMPLETE")

        # And back.
        machine.latent("migrate", "--from-stage", "mini")
        assert client().request("GET", stack.path).status_code == 503
    machine.serve()

    # Delete, and find nothing left.
    assert len(left.held()) >= 3
    names = machine.openstack("stack", "list", "-f", "value", "-c", "Stack Name").split()
    assert {stack.name, later.name} < set(names)
    machine.openstack("stack", "delete", "--yes", *names)
    heat = client()
    until(lambda: not heat.get("/stacks")["stacks"], timeout=600)
    assert left.held() == []
    machine.stop()

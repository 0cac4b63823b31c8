import base64
import dataclasses
import time

from keystoneauth1.access import AccessInfoV3

from chalicelib.cloud import addresses
from chalicelib.cloud.client import Cloud
from chalicelib.resources.rackspace import server
from chalicelib.settings import settings
from tests.support.waiting import until

TYPE = "Rackspace::Cloud::Server"
BASE = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"network": "private"}]}


class Drive:
    """Steps a server's create, playing the parts of Rackspace and of the guest's first boot."""

    def __init__(self, bench, machine, monkeypatch):
        self.bench, self.machine, self.monkeypatch = bench, machine, monkeypatch
        self.sent, self.distro, self.limit = [], "ubuntu", 5
        call = Cloud.call

        def spy(cloud, service, method, path, **options):
            body = options.get("json") or {}
            if method == "POST" and (given := body.get("server") or body.get("rebuild")):
                self.sent.append(given)
                files = {each["path"]: base64.b64decode(each["contents"]).decode() for each in given["personality"]}
                machine.authorized = files[server.AUTHORIZED_KEYS]
                body.get("server", {})["accessIPv4"] = "127.0.0.1"
            reply = call(cloud, service, method, path, **options)
            if service == "image" and path.startswith("/images/"):
                reply["os_distro"] = self.distro
            if path == "/limits":
                reply["limits"]["absolute"]["maxPersonality"] = self.limit
            return reply

        monkeypatch.setattr(Cloud, "call", spy)

    def start(self, roles=(), **props):
        self.monkeypatch.setattr(AccessInfoV3, "role_names", ["member", *roles])
        self.subject = subject = self.bench.resource(TYPE, BASE | props)
        ctx = subject.context()
        subject.kind.prepare(ctx)
        subject.stored["data"], subject.exists = ctx.data, True
        return subject

    def step(self, verb="create", keep=True, left=100, **more):
        outcome = self.subject.step(verb, started=time.time(), deadline=time.time() + left, **more)
        if keep:
            self.subject.keep(verb, outcome)
        return outcome

    def to(self, *statuses, patience=240, pause=0, **more):
        seen = []
        until(
            lambda: time.sleep(pause) or seen.append(self.step(**more)) or seen[-1].ending.value in statuses,
            patience,
            lambda: seen[-1],
        )
        return seen[-1]

    def finish(self, **more):
        return self.to("done", "failed", **more)

    def report(self, **metadata):
        self.bench.cloud.post("compute", f"/servers/{self.subject.id}/metadata", {"metadata": metadata})


def allow_loopback(monkeypatch):
    monkeypatch.setattr(addresses, "settings", lambda: dataclasses.replace(settings(), private_hosts="127.0.0.1/32"))

"""The way to the simulated cloud, in place of HTTP and the SDK: logins, slow and lost calls, and proxies."""

import functools
import json
import re
from types import SimpleNamespace
from urllib.parse import urlencode

import requests
import urllib3
from cachetools import TTLCache
from keystoneauth1 import exceptions
from keystoneauth1.access import AccessInfoV3

from chalicelib.api.admission import availability
from chalicelib.api.auth import revocation
from chalicelib.cloud import client, identity, transport
from chalicelib.local.sim.cloud import SimulatedCloud
from chalicelib.settings import settings

# By the SDK's name for each service, its root below the cloud's URL.
ROOTS = {
    "compute": "/compute/v2.1",
    "network": "/network/v2.0",
    "block_storage": "/volume/v3",
    "image": "/image/v2",
    "identity": "/identity/v3",
}
PROXIED = ("compute", "network", "block_storage", "image")
_PAGE = {"Content-Type": "text/html"}
# What a proxy says in place of the service behind it.
LIES = {
    "a plain 404": (404, _PAGE, b"<h1>Not Found</h1>"),
    "a redirect": (302, {"Location": "http://127.0.0.1/login", **_PAGE}, b""),
    "a login page": (200, _PAGE, b"<h1>Sign in</h1>"),
}
_NOT_FOUND = (404, {"Content-Type": "application/json"}, b'{"itemNotFound": {"message": "It could not be found."}}')


class Wire:
    def __init__(self, world, patch, seed):
        self._world, self._rng = world, world.rng
        self.cloud = SimulatedCloud("http://127.0.0.1/cloud", clock=world.time, delay=2, seed=seed)
        self._logins = {}
        self._proxies = {}  # By service: a lie, and until when it is told.
        self.weather = {}  # By service.
        self.forgetful = None  # A service that itself answers 404 for what it has, as Nova does with a cell down.
        patch.setattr(client, "_connection", self._connection)
        patch.setattr(identity, "_pool", lambda: SimpleNamespace(request=self._keystone))
        identity._cache.clear()
        # Each was given the real clock on import, and would carry one run's answers into the next.
        for module, name in ((availability, "_extensions"), (availability, "_silent"), (revocation, "_cleared")):
            patch.setattr(module, name, TTLCache(16, getattr(module, name).ttl, timer=world.time))

    def lie(self, service, lie, seconds):
        self._proxies[service] = LIES[lie], self._world.time() + seconds

    def stop_lying(self):
        self._proxies.clear()
        self.weather.clear()

    def send(self, service, method, path, headers, body=b""):
        """As (status, headers, body). A connection that is dropped or times out raises OSError."""
        world, rng = self._world, self._rng
        # The API's 29 s would seldom be enough for a slow Keystone, and so nothing would begin.
        rough = service != "identity" or rng.random() < 0.1
        headers = {"Content-Type": "application/json", **headers}
        serve = functools.partial(self.cloud.handle, method, ROOTS[service] + path, headers, body)
        delay = rng.uniform(5, 25) if rough and world.chance("slow_cloud") else None
        world.pause(delay and transport.time_left(delay))
        transport.time_left(1)  # Raises TimeoutError, as a socket would.
        weather = self.weather.get(service)
        if weather and world.scheduler.actor and world.time() < weather.until:
            world.injected[type(weather).__name__] += 1
            if reply := weather.meet(serve):
                return reply
        lie, until = self._proxies.get(service, (None, 0))
        if world.scheduler.actor and world.time() < until:
            world.injected["lie"] += 1
            return lie
        if service == self.forgetful and method == "GET" and re.fullmatch(r"/\w+/[0-9a-f-]{36}", path):
            world.injected["false_404"] += 1
            return _NOT_FOUND
        if rough and world.chance("cloud_error"):
            changing = [{"status": 0, "when": "after"}, {"status": 504, "lands_after": rng.uniform(1, 25)}]
            changing = [] if method == "GET" or service == "identity" else [{"status": 409}, *changing]
            faults = [{"status": 429}, {"status": 503}, {"status": 0}, {"status": 500, "when": "after"}]
            self.cloud.faults.add("*", "", **rng.choice(faults + changing))
        reply = serve()
        if method != "GET" and path != "/auth/tokens":
            world.trace(f"CALL {method} {path} {reply[0]}")
        world.pause()
        return reply

    def _keystone(self, method, url, body, headers, **_):
        try:
            status, replied, content = self.send(
                "identity", method, url.removeprefix(settings().auth_url), headers, body or b""
            )
        except OSError as error:
            raise urllib3.exceptions.ProtocolError from error
        return urllib3.HTTPResponse(content, replied, status)

    def _connection(self, credential, region, auth_url):
        def proxy(service):
            newest = SimpleNamespace(status="CURRENT", max_microversion=(2, 96) if service == "compute" else (3, 70))
            return SimpleNamespace(
                request=lambda path, method, **options: self._request(credential, service, method, path, options),
                get_endpoint_data=lambda: newest,
            )

        session = SimpleNamespace(auth=SimpleNamespace(get_access=lambda _: self._access(credential)))
        return SimpleNamespace(session=session, **{service: proxy(service) for service in ROOTS})

    def _access(self, credential):
        """Like keystoneauth, it keeps a login until a service refuses it."""
        if credential not in self._logins:
            if credential.kind == "token":
                asking = dict.fromkeys(("X-Auth-Token", "X-Subject-Token"), credential.secret)
                status, headers, content = self.send("identity", "GET", "/auth/tokens", asking)
            else:
                secret = {"id": credential.id, "secret": credential.secret}
                auth = {"identity": {"methods": ["application_credential"], "application_credential": secret}}
                body = json.dumps({"auth": auth}).encode()
                status, headers, content = self.send("identity", "POST", "/auth/tokens", {}, body)
            if status >= 400:
                raise exceptions.HttpError(http_status=status)
            if "X-Subject-Token" not in headers:
                raise exceptions.InvalidResponse(response=None)
            self._logins[credential] = AccessInfoV3(json.loads(content), headers["X-Subject-Token"])
        return self._logins[credential]

    def _request(self, credential, service, method, path, options):
        headers = dict(options.get("headers", {}))
        if version := options.get("microversion"):
            headers["OpenStack-API-Version"] = f"{'compute' if service == 'compute' else 'volume'} {version}"
        if options.get("params"):
            path += "?" + urlencode(options["params"], doseq=True)
        body = json.dumps(options["json"]).encode() if options.get("json") is not None else b""
        for _ in range(2):
            headers["X-Auth-Token"] = self._access(credential).auth_token
            status, replied, content = self.send(service, method, path, headers, body)
            if status != 401:
                break
            self._logins.pop(credential, None)
        response = requests.Response()
        response.status_code, response._content, response.encoding = status, content, "utf-8"
        response.headers.update(replied)
        return response

"""A client of Heat's API that is light enough not to show in the times."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Mapping
from typing import Any

import openstack
import urllib3
from openstack.connection import Connection

from bench.report import BenchError
from bench.workloads import SIGNAL, Json, Request

PATIENCE = 900


def log_in(variables: Mapping[str, str]) -> Connection:
    options: Json = {name[3:].lower(): value for name, value in variables.items() if name.startswith("OS_")}
    return openstack.connect(load_yaml_config=False, load_envvars=False, **options)


class Endpoint:
    def __init__(self, url: str, cloud: Connection) -> None:
        self.base = url.rstrip("/").removesuffix("/v1")
        self.stacks = f"{self.base}/v1/{cloud.current_project_id}/stacks"
        self._cloud = cloud
        self._pool = urllib3.PoolManager(retries=False, timeout=120)

    def call(self, method: str, url: str, body: Any = None, *, token: str = "", missing_ok: bool = False) -> Any:
        headers = {"X-Auth-Token": token or str(self._cloud.session.get_token()), "Accept": "application/json"}
        try:
            reply = self._pool.request(method, url, json=body, headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise BenchError(f"{self.base} did not answer: {error}") from None
        if reply.status == 404 and missing_ok:
            return None
        if reply.status >= 300:
            raise BenchError(f"{method} {url} answered {reply.status}: {reply.data[:500].decode(errors='replace')}")
        return json.loads(reply.data) if reply.data.startswith(b"{") else None


class Stack:
    """As a context manager, it is deleted if something goes wrong."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.name = endpoint, f"bench-{uuid.uuid4().hex[:10]}"
        self.url = self._action = ""
        # Heat may show the last update's status for a moment, so each request has a time-out of its own to know it by.
        self._minutes = 120

    def __enter__(self) -> Stack:
        return self

    def __exit__(self, *_: object) -> None:
        if self.url and self._action != "DELETE":
            self.perform(None)

    def send(self, request: Request | None) -> None:
        """Create the stack or update it, or with no request delete it."""
        if request is None:
            self._action = "DELETE"
            self.endpoint.call("DELETE", self.url)
            return
        self._minutes += 1
        body = request.body | {"timeout_mins": self._minutes}
        self._action = "UPDATE" if self.url else "CREATE"
        if self.url:
            self.endpoint.call("PUT", self.url, body)
        else:
            made = self.endpoint.call("POST", self.endpoint.stacks, body | {"stack_name": self.name})
            self.url = f"{self.endpoint.stacks}/{self.name}/{made['stack']['id']}"

    def done(self) -> bool:
        found = self.endpoint.call("GET", f"{self.url}?resolve_outputs=false", missing_ok=self._action == "DELETE")
        if found is None:
            return True
        stack = found["stack"]
        if stack["timeout_mins"] != self._minutes:
            return False
        if stack["stack_status"] == f"{self._action}_FAILED":
            raise BenchError(f"{self.url} is {stack['stack_status']}: {stack['stack_status_reason']}")
        return bool(stack["stack_status"] == f"{self._action}_COMPLETE")

    def wait(self) -> None:
        began = time.monotonic()
        while not self.done():
            if (waited := time.monotonic() - began) > PATIENCE:
                raise BenchError(f"{self.url} has not finished its {self._action} in {PATIENCE} s")
            time.sleep(max(0.01, 0.02 * waited))

    def perform(self, request: Request | None) -> float:
        """Seconds from sending the request to seeing it complete."""
        began = time.monotonic()
        self.send(request)
        self.wait()
        return time.monotonic() - began

    def result(self) -> Any:
        return self.endpoint.call("GET", self.url)["stack"]["outputs"][0]["output_value"]

    def check(self, request: Request | None) -> None:
        if request and (found := self.result()) != request.result:
            raise BenchError(f"{self.url} has the output {found!r:.200}, where {request.result!r:.200} is right")

    def handle(self) -> Json:
        """The attributes of the `waiting` workload's handle, once its condition waits."""
        for _ in range(PATIENCE * 10):
            listed = self.endpoint.call("GET", f"{self.url}/resources")["resources"]
            if {each["resource_name"]: each["resource_status"] for each in listed}.get("wait") == "CREATE_IN_PROGRESS":
                return dict(self.endpoint.call("GET", f"{self.url}/resources/handle")["resource"]["attributes"])
            if self.done():
                break
            time.sleep(0.1)
        raise BenchError(f"{self.url} never waited for its signal")

    def signal(self, handle: Json) -> None:
        # Heat takes the handle's address from the catalog, which may name another server.
        url = f"{self.endpoint.base}/v1/{handle['endpoint'].partition('/v1/')[2]}"
        self.endpoint.call("POST", url, SIGNAL, token=handle["token"])

"""The least that makes a workload: a request for each object, on ten threads, with no engine and nothing stored."""

from __future__ import annotations

import functools
import itertools
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from openstack.connection import Connection

from bench.client import PATIENCE
from bench.report import BenchError
from bench.workloads import CIDR, FIRST_PORT, Json

POLL_SECONDS, THREADS = 0.5, 10


def _call(service: Any, method: str, path: str, body: Json | None = None, **options: Any) -> Any:
    reply = service.request(path, method, json=body, raise_exc=False, **options)
    if not reply.ok:
        raise BenchError(f"{method} {path} answered {reply.status_code}: {reply.text[:500]}")
    return reply.json() if reply.content else None


def _until(check: Callable[[], bool]) -> None:
    end = time.monotonic() + PATIENCE
    while not check():
        if time.monotonic() > end:
            raise BenchError(f"The script's servers have not settled in {PATIENCE} s")
        time.sleep(POLL_SECONDS)


class _Script:
    def __init__(self, cloud: Connection, pool: ThreadPoolExecutor) -> None:
        self.cloud, self.pool, self.name = cloud, pool, f"bench-{uuid.uuid4().hex[:10]}"
        self._made: dict[str, list[str]] = defaultdict(list)

    def make(self, kind: str, **fields: Any) -> str:
        named = fields if kind == "security_group_rule" else {"name": self.name, **fields}
        self._made[kind].append(made := str(self._ask(kind, "POST", "", {kind: named})[kind]["id"]))
        return made

    def servers(self, **filters: str) -> int:
        return len(_call(self.cloud.compute, "GET", "/servers", params={"name": self.name, **filters})["servers"])

    def delete(self) -> None:
        for kind in ("server", "port", "subnet", "network", "security_group_rule", "security_group"):
            list(self.pool.map(functools.partial(self._ask, kind, "DELETE"), [f"/{each}" for each in self._made[kind]]))
            if kind == "server" and self._made[kind]:
                _until(lambda: not self.servers())

    def _ask(self, kind: str, method: str, rest: str, body: Json | None = None) -> Any:
        service = self.cloud.compute if kind == "server" else self.cloud.network
        return _call(service, method, f"/{kind.replace('_', '-')}s{rest}", body)


def _timed(cloud: Connection, create: Callable[[_Script], None]) -> dict[str, float]:
    with ThreadPoolExecutor(THREADS) as pool:
        script, began = _Script(cloud, pool), time.monotonic()
        try:
            create(script)
            made = time.monotonic()
        finally:
            script.delete()
    return {"create": made - began, "delete": time.monotonic() - made}


def servers(cloud: Connection, size: int, image: str, flavor: str) -> dict[str, float]:
    def create(script: _Script) -> None:
        def boot(_: int) -> None:
            port = script.make("port", network_id=network, fixed_ips=[{"subnet_id": subnet}])
            script.make(
                "server", imageRef=image, flavorRef=flavor, networks=[{"port": port}], metadata={"word": "same"}
            )

        network = script.make("network")
        subnet = script.make("subnet", network_id=network, cidr=CIDR, ip_version=4)
        list(script.pool.map(boot, range(size)))
        _until(lambda: not script.servers(status="BUILD"))
        if script.servers(status="ACTIVE") != size:
            raise BenchError("Not all of the script's servers became ACTIVE")

    return _timed(cloud, create)


def ports_and_rules(cloud: Connection, size: int) -> dict[str, float]:
    def create(script: _Script) -> None:
        def rule(port: int) -> None:
            ports = {"port_range_min": port, "port_range_max": port}
            script.make("security_group_rule", security_group_id=group, direction="ingress", protocol="tcp", **ports)

        network, group = script.pool.map(script.make, ("network", "security_group"))
        subnet = script.pool.submit(script.make, "subnet", network_id=network, cidr=CIDR, ip_version=4)
        rules = script.pool.map(rule, range(FIRST_PORT, FIRST_PORT + size))
        where = {"network_id": network, "fixed_ips": [{"subnet_id": subnet.result()}]}
        list(itertools.chain(rules, script.pool.map(lambda _: script.make("port", **where), range(size))))

    return _timed(cloud, create)

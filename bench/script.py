"""The least that makes `servers10`: the same requests, sent in parallel, with no engine and nothing stored."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from openstack.connection import Connection

from bench.client import PATIENCE
from bench.report import BenchError
from bench.workloads import CIDR, Json

POLL_SECONDS = 0.5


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


def create_servers(cloud: Connection, size: int, image: str, flavor: str) -> float:
    """Seconds until all are ACTIVE. They are then deleted."""
    nova, neutron, name = cloud.compute, cloud.network, f"bench-{uuid.uuid4().hex[:10]}"
    made: dict[str, list[str]] = {"server": [], "port": [], "subnet": [], "network": []}

    def make(kind: str, **fields: Any) -> str:
        reply = _call(nova if kind == "server" else neutron, "POST", f"/{kind}s", {kind: {"name": name, **fields}})
        made[kind].append(reply[kind]["id"])
        return str(reply[kind]["id"])

    def boot(_: int) -> None:
        port = make("port", network_id=network, fixed_ips=[{"subnet_id": subnet}])
        make("server", imageRef=image, flavorRef=flavor, networks=[{"port": port}], metadata={"word": "same"})

    def listed(**filters: str) -> int:
        return len(_call(nova, "GET", "/servers", params={"name": name, **filters})["servers"])

    with ThreadPoolExecutor(size) as pool:
        try:
            began = time.monotonic()
            network = make("network")
            subnet = make("subnet", network_id=network, cidr=CIDR, ip_version=4)
            list(pool.map(boot, range(size)))
            _until(lambda: not listed(status="BUILD"))
            seconds = time.monotonic() - began
            if listed(status="ACTIVE") != size:
                raise BenchError("Not all of the script's servers became ACTIVE")
            return seconds
        finally:
            list(pool.map(lambda each: _call(nova, "DELETE", f"/servers/{each}"), made["server"]))
            _until(lambda: not listed())
            for kind in ("port", "subnet", "network"):
                list(pool.map(lambda path: _call(neutron, "DELETE", path), [f"/{kind}s/{each}" for each in made[kind]]))

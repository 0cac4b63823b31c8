"""Outages, rate limits and hangs, on the simulated cloud."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any
from unittest.mock import patch

from bench import counts, workloads
from bench import rig as rigs
from bench.client import Stack
from bench.report import BenchError, Report, progress
from bench.rig import Rig
from chalicelib.local.calls import Call
from chalicelib.local.sim.cloud import SimulatedCloud

Reply = tuple[int, dict[str, str], bytes]

OUTAGE = 600
GAP = 0.2  # Seconds between the calls that the rate limit lets through.


_fronts: dict[str, Callable[[], Reply | None]] = {}
_handle = SimulatedCloud.handle


def _fronted(cloud: SimulatedCloud, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
    meet = next((each for part, each in _fronts.items() if f"/{part}" in url), None)
    return (meet and meet()) or _handle(cloud, method, url, headers, body)


def _in_front(part: str, meet: Callable[[], Reply | None]) -> contextlib.AbstractContextManager[object]:
    """`meet` sees each call whose path has that part first, and may answer it."""
    return patch.dict(_fronts, {part: meet})


def outlasts_outage(rig: Rig, service: str) -> bool:
    """It begins as the create does. Whether each object was then made once."""
    stack, request, gate = Stack(rig.endpoint), counts.servers(2).first, threading.Event()
    rig.cloud.calls.clear()

    def hold(call: Call) -> None:
        if call.operation == "Invoke":
            gate.wait()

    rig.local.faults.append(hold)
    stack.send(request)
    with _in_front(service, lambda: (503, {}, b"")):
        gate.set()
        rig.local.faults.remove(hold)
        rig.run(OUTAGE)
        waited = bool(rig.local.machine.running())
    rig.run()
    stack.check(request)
    made = Counter(path.rpartition("/")[2] for method, path in rig.cloud.calls if method == "POST")
    rig.perform(stack, None)
    return waited and (made["networks"], made["servers"]) == (1, 2)


def share_refused(rig: Rig) -> float:
    calls, lock, opens = Counter[bool](), threading.Lock(), 0.0

    def meet() -> Reply | None:
        nonlocal opens
        with lock:
            wait = opens - time.monotonic()
            calls[wait > 0] += 1
            opens = opens if wait > 0 else time.monotonic() + GAP
        return (429, {"Retry-After": str(math.ceil(wait))}, b"") if wait > 0 else None

    stack = Stack(rig.endpoint)
    with _in_front("network", meet):
        stack.perform(workloads.networks(200))
    return calls[True] / calls.total()


def delays_in_a_hang(rig: Rig) -> dict[str, float]:
    stack, hanging, over = Stack(rig.endpoint), threading.Event(), threading.Event()

    def meet() -> None:
        hanging.set()
        over.wait()

    def status(name: str) -> Any:
        return rig.endpoint.call("GET", f"{stack.url}/resources/{name}")["resource"]["resource_status"]

    def is_cancelled() -> bool:
        return bool(rig.endpoint.call("GET", stack.url)["stack"]["stack_status"] == "CREATE_FAILED")

    def cancel() -> None:
        rig.endpoint.call("POST", f"{stack.url}/actions", {"cancel_without_rollback": None})

    with contextlib.ExitStack() as ending:
        ending.enter_context(_in_front("volumes", meet))
        ending.callback(over.set)
        stack.send(workloads.beside_a_volume())
        return {
            "Two other resources": _seconds(hanging.wait, lambda: status("second") == "CREATE_COMPLETE"),
            "A signal": _seconds(lambda: stack.signal(stack.handle()), lambda: status("wait") == "CREATE_COMPLETE"),
            "A cancel": _seconds(cancel, is_cancelled),
        }


def _seconds(start: Callable[[], object], done: Callable[[], bool]) -> float:
    began = time.monotonic()
    start()
    while not done():
        if time.monotonic() > began + 150:
            raise BenchError("It is still waiting for the service that hangs")
        time.sleep(0.02)
    return time.monotonic() - began


@patch.object(SimulatedCloud, "handle", _fronted)
def run() -> Report:
    report, services = Report(), ("compute", "network", "identity")
    with rigs.start() as rig:
        outlasted = [each for each in services if outlasts_outage(rig, each)]
    claim = "A create outlasts ten minutes without Nova, Neutron or Keystone, and makes each object once"
    report.target(claim, f"{len(outlasted)} of {len(services)}", len(outlasted) == len(services))
    with rigs.start(pace=1) as rig:
        progress("bad days: a rate limit")
        share = share_refused(rig)
        report.target("200 networks at five calls a second: under 20% of calls refused", f"{share:.0%}", share < 0.2)
        for what, seconds in delays_in_a_hang(rig).items():
            report.target(f"{what}, while Cinder hangs: under 3 s", f"{seconds:.1f} s", seconds < 3)
    return report

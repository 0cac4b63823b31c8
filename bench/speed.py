"""The time that each operation takes, beside any Heat."""

from __future__ import annotations

import functools
import os
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from openstack.connection import Connection

from bench import workloads
from bench.client import Endpoint, Stack, log_in
from bench.report import BenchError, Report, progress
from bench.service import serve
from bench.workloads import STEPS, Workload

Seconds = dict[str, float]  # By step.
Results = dict[str, dict[str, Seconds]]  # By workload, then contender.

LATENT, HEAT = "Latent", "Heat"
WORKLOADS = ("single", "flat100", "chain50", "group100", "signal", "flat1000", "servers10")
# How many times as fast as Heat each must be, on every step.
FACTORS = {"single": 1, "flat100": 10, "chain50": 10, "group100": 10, "signal": 2, "servers10": 1}
RUNS = 7
# A contender starts no further run of a workload after this many seconds.
BUDGET, LONG_BUDGET = 8, 30
# A real cloud's pace varies from one run to the next.
CLOUD_BUDGET = 160


def life(workload: Workload, endpoint: Endpoint) -> Seconds:
    seconds = {}
    with Stack(endpoint) as stack:
        for step, request in workload.steps():
            seconds[step] = stack.perform(request)
            stack.check(request)
    return seconds


def signal(endpoint: Endpoint) -> Seconds:
    with Stack(endpoint) as stack:
        stack.send(request := workloads.waiting())
        handle = stack.handle()
        time.sleep(random.uniform(0.5, 1.5))  # Heat polls each second, and the signal may come at any point of that.
        began = time.monotonic()
        stack.signal(handle)
        stack.wait()
        seconds = time.monotonic() - began
        stack.check(request)
    return {"signal to complete": seconds}


def medians(
    name: str, contenders: Mapping[str, Callable[[], Seconds]], budget: float, most: int = RUNS
) -> dict[str, Seconds]:
    """They take turns, so that other load on the machine falls on all alike."""
    runs: dict[str, list[Seconds]] = defaultdict(list)
    spent = dict.fromkeys(contenders, 0.0)
    for _ in range(most):
        for who in [each for each in contenders if spent[each] < budget]:
            began = time.monotonic()
            runs[who].append(contenders[who]())
            spent[who] += time.monotonic() - began
            progress(f"{name}, {who}: " + " ".join(f"{each:.3f}" for each in runs[who][-1].values()))
    return {
        who: {step: statistics.median(each[step] for each in done) for step in done[0]} for who, done in runs.items()
    }


def bootable(cloud: Connection) -> tuple[str, str]:
    image = os.environ.get("IMAGE") or next((each.id for each in cloud.image.images(status="active")), None)
    flavors = sorted(cloud.compute.flavors(), key=lambda each: each.ram)
    flavor = os.environ.get("FLAVOR") or next((each.id for each in flavors), None)
    if not (image and flavor):
        raise BenchError("servers10 needs an image and a flavor, and the cloud lists none.")
    return image, flavor


def _measure(name: str, cloud: Connection, endpoints: Mapping[str, Endpoint]) -> dict[str, Seconds]:
    if name == "signal":
        signals = {who: functools.partial(signal, each) for who, each in endpoints.items()}
        return medians(name, signals, LONG_BUDGET)
    if name == "servers10":
        image, flavor = bootable(cloud)
        workload = workloads.servers(10, image, flavor)
    else:
        known = workloads.cloudless()
        workload = next(each for each in known if each.name == name)
    contenders: dict[str, Callable[[], Seconds]] = {
        who: functools.partial(life, workload, each) for who, each in endpoints.items()
    }
    if name == "flat1000":
        contenders.pop(HEAT, None)  # It would take many minutes.
        return medians(name, contenders, LONG_BUDGET)
    if name != "servers10":
        return medians(name, contenders, BUDGET)
    for endpoint in endpoints.values():
        life(workloads.servers(1, image, flavor), endpoint)
    return medians(name, contenders, CLOUD_BUDGET)


def run(heat_url: str | None, chosen: Collection[str]) -> Report:
    real = os.environ.get("OS_AUTH_URL") if heat_url else None
    if heat_url and not real:
        raise BenchError("To compare with Heat, set OS_AUTH_URL and the other OS_* variables of a login to its cloud.")
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder), real) as service:
        cloud = log_in(os.environ if real else service.simulated_login())
        urls = {LATENT: service.url} | ({HEAT: heat_url} if heat_url else {})
        endpoints = {who: Endpoint(url, cloud) for who, url in urls.items()}
        for endpoint in [*endpoints.values()] * 2:  # Imports, connections and caches of tokens.
            life(workloads.single(), endpoint)
        results = {name: _measure(name, cloud, endpoints) for name in WORKLOADS if name in chosen}
    return _report(results, simulated=not real)


def _report(results: Results, *, simulated: bool) -> Report:
    report = Report(["This run was on the simulated cloud, with no Heat to compare."] if simulated else [])
    rows = []
    for name, by in results.items():
        for step, ours in by[LATENT].items():
            theirs = by.get(HEAT, {}).get(step)
            compared = (f"{theirs:.3f}", f"{theirs / ours:.1f}") if theirs else ("", "")
            rows.append((f"`{name}`", step, f"{ours:.3f}", *compared))
    report.table(("Workload", "Step", "Latent, s", "Heat, s", "Times as fast"), rows)

    for name, by in results.items():
        if factor := FACTORS.get(name):
            least = min((theirs / by[LATENT][step] for step, theirs in by.get(HEAT, {}).items()), default=None)
            claim = f"`{name}`: " + (f"{factor} times as fast as Heat" if factor > 1 else "faster than Heat")
            report.target(claim, f"{least:.1f} on its worst step" if least else "", least >= factor if least else None)
    if {"flat100", "flat1000"} <= results.keys():
        worst = max(results["flat1000"][LATENT][step] / results["flat100"][LATENT][step] for step in STEPS)
        report.target("`flat1000`: at most 12 times `flat100`", f"{worst:.1f} on its worst step", worst <= 12)
    return report

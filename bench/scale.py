"""About 1,000 resources in nested groups beside about 10,000, each in a fresh process."""

from __future__ import annotations

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field

from bench import rig as rigs
from bench import workloads
from bench.client import Stack
from bench.meter import Invocation
from bench.prices import configuration
from bench.report import Report, progress
from bench.service import memory
from bench.workloads import STEPS, Workload

SMALL, LARGE = workloads.nested(9, 110), workloads.nested(98, 101)
FACTOR = 12
PAIRS = 5
# Bytes that an invocation may take in or give back: Lambda's limit for `api`, and Step Functions' for the rest.
PAYLOADS = {"api": 6 * 2**20, "plan": 256 * 2**10}


@dataclass
class Run:
    seconds: dict[str, float] = field(default_factory=dict)
    invocations: list[Invocation] = field(default_factory=list)
    before: float = 0.0
    peak: float = 0.0


def _once(workload: Workload) -> Run:
    found = Run()
    with rigs.start(pace=1) as rig:
        rig.life(workloads.nested(1, 1))
        found.before, stack = memory(os.getpid()), Stack(rig.endpoint)
        for step, request in workload.steps():
            began = time.monotonic()
            found.invocations += rig.perform(stack, request).invocations
            found.seconds[step] = time.monotonic() - began
            stack.check(request)
            found.invocations += rig.meter.take().invocations
    found.peak = memory(os.getpid(), "VmHWM")
    return found


def _in_fresh_process(workload: Workload) -> Run:
    progress(f"scale: {workload.name}")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_once, workload).result()


def run() -> Report:
    # A shared machine's speed drifts, so the two take turns, and the pair with the middle ratio counts.
    pairs = [(_in_fresh_process(SMALL), _in_fresh_process(LARGE)) for _ in range(PAIRS)]
    pairs.sort(key=lambda pair: _slower(*pair))
    small, large = pairs[PAIRS // 2]
    times = {step: (small.seconds[step], large.seconds[step]) for step in STEPS}
    growth = (small.peak - small.before, large.peak - large.before)
    rows = {f"{step}, s": pair for step, pair in times.items()}
    rows |= {"Peak memory, MiB": (small.peak, large.peak), "Its rise above idle, MiB": growth}
    for function in PAYLOADS:
        rows[f"Longest `{function}`, s"] = (_most(small, function, "seconds"), _most(large, function, "seconds"))

    report = Report()
    heads = ("", f"{SMALL.resources:,} resources", f"{LARGE.resources:,}", "Ratio")
    report.table(
        heads, [(name, f"{few:.2f}", f"{many:.2f}", f"{many / few:.1f}") for name, (few, many) in rows.items()]
    )
    slower = _slower(small, large)
    measured = f"{slower:.1f}; the pairs gave {_slower(*pairs[0]):.1f} to {_slower(*pairs[-1]):.1f}"
    report.target(f"At most {FACTOR} times the time, over the four steps", measured, slower <= FACTOR)
    larger = growth[1] / growth[0]
    report.target(f"At most {FACTOR} times the memory above idle", f"{larger:.1f}", larger <= FACTOR)
    for function, payload in PAYLOADS.items():
        allowed = configuration(function)
        limits = (allowed["lambda_timeout"], allowed["lambda_memory_size"], payload / 1024)
        used = (_most(large, function, "seconds"), large.peak, _most(large, function, "payload") / 1024)
        form = "{:,.0f} s, {:,.0f} MiB, {:,.0f} KiB of payload"
        within = all(each < limit for each, limit in zip(used, limits, strict=True))
        report.target(f"`{function}` stays within {form.format(*limits)}", form.format(*used), within)
    return report


def _slower(small: Run, large: Run) -> float:
    return sum(large.seconds.values()) / sum(small.seconds.values())


def _most(found: Run, function: str, measure: str) -> float:
    return float(max(getattr(each, measure) for each in found.invocations if each.function == function))

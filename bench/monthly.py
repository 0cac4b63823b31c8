"""What a deployment costs when no stack is changing."""

from __future__ import annotations

import functools
import json
import re

from bench import counts, prices, workloads
from bench import rig as rigs
from bench.client import Stack
from bench.meter import Usage
from bench.prices import price
from bench.report import BenchError, Report
from bench.rig import Rig
from bench.service import ROOT
from chalicelib.local.sim.guests import agent
from chalicelib.local.sim.guests.transport import send_to_loopback

MONTH = 30 * 86_400
POLL_SECONDS = 30  # os-collect-config's default.
CHECK_SECONDS = 300
REPEATS = 20


def guest_poll(rig: Rig) -> Usage:
    """One poll by a guest that has seen its deployment already."""
    stack = Stack(rig.endpoint)
    rig.perform(stack, workloads.guest())
    request = agent.poll_request(json.dumps({"os-collect-config": stack.result()}))
    assert request

    def poll() -> None:
        status, body = agent.perform(request, send_to_loopback)
        if status != 200 or len(agent.deployments(request, body)) != 1:
            raise BenchError(f"A guest's poll was answered {status}: {body[:500]!r}")

    poll()
    return min((rig.measure(poll) for _ in range(REPEATS)), key=price)


def health_check(rig: Rig) -> Usage:
    """One scheduled check of ten servers."""
    stack = Stack(rig.endpoint)
    rig.perform(stack, counts.servers(10).first)

    def check() -> None:
        rig.local.invoke("act", {"root": stack.url.rpartition("/")[2]})
        rig.run()

    return rig.measure(check)


def schedule(rig: Rig, function: str) -> Usage:
    rig.meter.take()
    for _ in range(REPEATS):
        rig.tick(function)
    runs = [Usage([each]) for each in rig.meter.take().invocations if each.function == function]
    return min(runs, key=price)


def run() -> Report:
    with rigs.start() as rig:
        poll, check = guest_poll(rig), health_check(rig)
        minute = functools.reduce(Usage.__add__, (schedule(rig, each) for each in rigs.SCHEDULED))
    made = re.findall(r"Type: AWS::(\S+)", (ROOT / "infra/core.yaml").read_text())
    alarms = made.count("CloudWatch::Alarm")
    idle = {
        f"`sweep` and `health`, each minute: {_described(minute)}": price(minute) * MONTH / 60,
        "The KMS key": made.count("KMS::Key") * prices.KEY,
        f"{alarms} alarms": alarms * prices.ALARM,
        "The dashboard": made.count("CloudWatch::Dashboard") * prices.DASHBOARD,
    }
    guest = f"**Each guest** that polls every {POLL_SECONDS} s: {_described(poll)}"
    rows = idle | {"**Idle, in all**": sum(idle.values()), guest: price(poll) * MONTH / POLL_SECONDS}
    checked = (
        f"`servers10` with a [health check](health.md) every {CHECK_SECONDS} s: {len(check.cloud)} calls to the cloud"
    )
    rows[checked] = price(check) * MONTH / CHECK_SECONDS
    report = Report()
    report.table(("", "Dollars a month"), [(what, f"{dollars:.2f}") for what, dollars in rows.items()])
    report.target("Those health checks cost under $1 a month", f"${rows[checked]:.2f}", rows[checked] < 1)
    return report


def _described(usage: Usage) -> str:
    return f"{usage.calls('dynamodb')} DynamoDB requests, {1000 * usage.total('cpu'):.0f} ms of CPU"

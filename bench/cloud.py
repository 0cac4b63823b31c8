"""Real networks and servers, beside a plain script and OpenTofu."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import script, speed, tofu, workloads
from bench.client import Endpoint, Stack, log_in
from bench.report import Report
from bench.service import serve
from bench.speed import LATENT, Seconds
from bench.workloads import Request

SCRIPT, TOFU = "script", "OpenTofu"
RUNS = 5
_NETWORKING, _SERVERS = "50 ports and 50 rules", "`servers10`"


def _life(request: Request, endpoint: Endpoint) -> Seconds:
    with Stack(endpoint) as stack:
        create = stack.perform(request)
        stack.check(request)
        return {"create": create, "delete": stack.perform(None)}


def run(tofu_prefix: Path | None) -> Report:
    if not (auth_url := os.environ.get("OS_AUTH_URL")):
        report = Report(["This needs the OS_* variables of a login to a real cloud."])
        report.target("As fast as a plain script", "", None)
        return report
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder), auth_url) as service:
        cloud = log_in(os.environ)
        endpoint, (image, flavor) = Endpoint(service.url, cloud), speed.bootable(cloud)
        _life(workloads.servers(1, image, flavor).first, endpoint)  # Imports, connections and caches of tokens.
        networking: dict[str, Callable[[], Seconds]] = {
            LATENT: functools.partial(_life, workloads.ports_and_rules(50), endpoint),
            SCRIPT: functools.partial(script.ports_and_rules, cloud, 50),
        }
        servers: dict[str, Callable[[], Seconds]] = {
            LATENT: functools.partial(_life, workloads.servers(10, image, flavor).first, endpoint),
            SCRIPT: functools.partial(script.servers, cloud, 10, image, flavor),
        }
        if tofu_prefix:
            networking[TOFU] = functools.partial(tofu.ports_and_rules, tofu_prefix, 50)
        results = {
            _NETWORKING: speed.medians(_NETWORKING, networking, 150, RUNS),
            _SERVERS: speed.medians(_SERVERS, servers, 600, RUNS),
        }
    return _report(results)


def _report(results: speed.Results) -> Report:
    report, who = Report(), (LATENT, SCRIPT, TOFU)
    rows = [
        (name, step, *(f"{by[each][step]:.1f}" if each in by else "" for each in who))
        for name, by in results.items()
        for step in ("create", "delete")
    ]
    report.table(("Workload", "Step", *(f"{each[0].upper()}{each[1:]}, s" for each in who)), rows)
    gain = results[_NETWORKING][SCRIPT]["create"] / results[_NETWORKING][LATENT]["create"]
    report.target(f"{_NETWORKING}: created 1.4 times as fast as by the script", f"{gain:.2f}", gain >= 1.4)
    for step, ours in results[_SERVERS][LATENT].items():
        ratio = ours / results[_SERVERS][SCRIPT][step]
        report.target(f"{_SERVERS}: {step} within 1.05 times the script's time", f"{ratio:.2f}", ratio <= 1.05)
    return report

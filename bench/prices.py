"""AWS's prices in us-east-1, in dollars, without the free tier."""

from __future__ import annotations

import functools
import json

from bench.meter import Invocation, Usage
from bench.service import ROOT

TRANSITION = 0.025 / 1000
INVOCATION = 0.20 / 1e6
GB_SECOND = 0.0000166667
API_REQUEST = 3.50 / 1e6
WRITE_UNIT = 0.625 / 1e6
READ_UNIT = 0.125 / 1e6
LOG_BYTE = 0.50 / 2**30
# For each call. S3's is that of a write, the dearest.
CALLS = {"kms": 0.03 / 10_000, "s3": 0.005 / 1000, "events": 1.00 / 1e6}
# For each month.
KEY = 3.00  # From its third year. It starts at 1.00, and each of its first two rotations adds as much.
ALARM, DASHBOARD = 0.10, 3.00

# Lambda also charges for waiting, which a local run does not show. These are assumed, and taken as never overlapping.
AWS_CALL_SECONDS = 0.010
CLOUD_CALL_SECONDS = 0.300
ONE_CORE = 1769  # MB. A smaller function gets that share of a core.
REPORT_BYTES = 300  # The lines that Lambda itself logs for an invocation.


@functools.cache
def configuration(function: str) -> dict[str, int]:
    functions = json.loads((ROOT / ".chalice/config.json").read_text())["lambda_functions"]
    return dict(functions["api_handler" if function == "api" else function])


def _lambda(invocation: Invocation) -> float:
    size = configuration(invocation.function)["lambda_memory_size"]
    seconds = invocation.cpu * max(1, ONE_CORE / size) + invocation.calls.total() * AWS_CALL_SECONDS
    seconds += sum(invocation.slept)
    return INVOCATION + seconds * size / 1024 * GB_SECOND + (invocation.logged + REPORT_BYTES) * LOG_BYTE


def price(usage: Usage) -> float:
    waiting = len(usage.cloud) * CLOUD_CALL_SECONDS * configuration("act")["lambda_memory_size"] / 1024
    return (
        usage.transitions * TRANSITION
        + sum(map(_lambda, usage.invocations))
        + waiting * GB_SECOND
        + usage.count("api") * API_REQUEST
        + usage.total("write_units") * WRITE_UNIT
        + usage.total("read_units") * READ_UNIT
        + sum(usage.calls(service) * each for service, each in CALLS.items())
    )

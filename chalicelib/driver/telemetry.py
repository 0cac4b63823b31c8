"""Logs, metrics and notifications. They carry ids and statuses, never a property or a reason."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from chalicelib.settings import settings
from chalicelib.store import aws

if TYPE_CHECKING:
    from collections.abc import Sequence

_SERVICE = os.environ.get("POWERTOOLS_SERVICE_NAME", "latent")

log = Logger(service=_SERVICE)


def metric(name: str, value: float = 1) -> None:
    # CloudWatch reads metrics out of Lambda's log. Anywhere else they would only be noise.
    if value and "AWS_LAMBDA_FUNCTION_NAME" in os.environ:
        metrics = EphemeralMetrics(namespace="Latent", service=_SERVICE)
        metrics.add_metric(name, MetricUnit.Seconds if name.endswith("Seconds") else MetricUnit.Count, float(value))
        metrics.flush_metrics()


def publish(kind: str, details: Sequence[dict[str, object]]) -> None:
    """Tell EventBridge. At most once: a stack never waits for its notifications."""
    entries = [
        {"Source": "latent", "DetailType": kind, "Detail": json.dumps(each), "EventBusName": settings().event_bus}
        for each in details
    ]
    try:
        for start in range(0, len(entries), 10):
            if aws.client("events").put_events(Entries=entries[start : start + 10]).get("FailedEntryCount"):
                log.warning("EventBridge refused a notification")
    except Exception:
        log.exception("A notification was not published")

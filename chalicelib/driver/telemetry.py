"""Metrics and notifications. They carry ids and statuses, never a property or a reason."""

from __future__ import annotations

import contextlib
import json
from typing import TYPE_CHECKING

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from botocore.exceptions import BotoCoreError, ClientError
from pynamodb.exceptions import PynamoDBException

from chalicelib import logs
from chalicelib.settings import on_lambda, settings
from chalicelib.store import aws
from chalicelib.store.items import NewerFormat, Unreadable

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

log = logs.logger()
# Each is given every metric. The local runtime, which has no CloudWatch, adds one.
meters: list[Callable[[str, float], None]] = []


class Crashed(Exception):
    """Stands in for an exception whose text may quote a secret."""


@contextlib.contextmanager
def discreetly(root: str) -> Iterator[None]:
    """Lambda writes an exception's text to the log, and Step Functions to the execution's history."""
    try:
        yield
    except (BotoCoreError, ClientError, PynamoDBException, NewerFormat, Unreadable):
        raise  # These say what an operator must fix, and AWS sees no plain text to quote.
    except Exception as error:
        logs.bug("A function failed", error, root=root)
        raise Crashed(type(error).__name__) from None


def metric(name: str, value: float = 1) -> None:
    unit = MetricUnit.Seconds if name.endswith("Seconds") else MetricUnit.Count
    if not value and unit is MetricUnit.Count:
        return
    for meter in meters:
        meter(name, float(value))
    # CloudWatch reads metrics out of Lambda's log. Anywhere else they would only be noise.
    if on_lambda():
        metrics = EphemeralMetrics(namespace="Latent", service=logs.service())
        metrics.add_metric(name, unit, float(value))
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

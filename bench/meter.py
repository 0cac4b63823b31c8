"""Counts what the functions and the state machine use, in a local runtime inside this process."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

from chalicelib.local.aws import LocalAws
from chalicelib.local.calls import Call, Json
from chalicelib.local.shipped import chalice_module

FUNCTIONS = ("api", "plan", "act", "park", "sweep", "health")
_READS = ("GetItem", "BatchGetItem", "Query", "Scan")


@dataclass
class Invocation:
    function: str
    seconds: float = 0.0
    cpu: float = 0.0  # Without that of the stand-ins for AWS.
    payload: int = 0  # Bytes: the larger of its event and its reply.
    calls: Counter[str] = field(default_factory=Counter)  # By service.
    read_units: float = 0.0
    write_units: float = 0.0
    items: int = 0  # Put, updated or deleted.
    logged: int = 0  # Bytes.
    slept: list[float] = field(default_factory=list)  # For `act`: the seconds before each poll.


@dataclass
class Usage:
    invocations: list[Invocation] = field(default_factory=list)
    transitions: int = 0
    cloud: list[tuple[str, str]] = field(default_factory=list)  # Each OpenStack call's method and path.

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.invocations + other.invocations, self.transitions + other.transitions, self.cloud + other.cloud
        )

    def total(self, measure: str) -> float:
        return float(sum(getattr(each, measure) for each in self.invocations))

    def calls(self, service: str) -> int:
        return sum(each.calls[service] for each in self.invocations)

    def count(self, function: str) -> int:
        return sum(each.function == function for each in self.invocations)


_current: contextvars.ContextVar[Invocation | None] = contextvars.ContextVar("invocation", default=None)


class Meter:
    def __init__(self, local: LocalAws) -> None:
        self._usage = Usage()
        self._lock = threading.Lock()
        local.functions.update({name: functools.partial(self._invoke, name) for name in FUNCTIONS})
        local.faults.append(lambda call: self._spend(time.thread_time()))
        local.observers.append(self._answered)
        local.machine.observers.append(self._ended)

    def take(self) -> Usage:
        """What has been used since the last time."""
        with self._lock:
            usage, self._usage = self._usage, Usage()
        return usage

    @contextlib.contextmanager
    def following_threads(self) -> Iterator[None]:
        """Work that a function hands to a thread pool is that function's."""
        submit = ThreadPoolExecutor.submit

        def timed(pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any) -> Any:
            return submit(pool, contextvars.copy_context().run, self._timed, work, *args)

        with patch.object(ThreadPoolExecutor, "submit", timed):
            yield

    def write(self, text: str) -> None:
        """It stands in for the log's stream."""
        if invocation := _current.get():
            invocation.logged += len(text)

    def sleep(self, seconds: float) -> None:
        if invocation := _current.get():
            invocation.slept.append(seconds)

    def _invoke(self, function: str, event: Json) -> Any:
        invocation, began = Invocation(function), time.monotonic()
        previous = _current.set(invocation)
        try:
            reply = self._timed(getattr(chalice_module(), "app" if function == "api" else function), event, None)
        finally:
            _current.reset(previous)
        invocation.seconds = time.monotonic() - began
        invocation.payload = max(len(json.dumps(each)) for each in (event, reply))
        with self._lock:
            self._usage.invocations.append(invocation)
        return reply

    def _timed(self, work: Callable[..., Any], *args: Any) -> Any:
        self._spend(-time.thread_time())
        try:
            return work(*args)
        finally:
            self._spend(time.thread_time())

    def _spend(self, cpu: float) -> None:
        if invocation := _current.get():
            with self._lock:
                invocation.cpu += cpu

    def _answered(self, call: Call) -> None:
        self._spend(-time.thread_time())
        if not (invocation := _current.get()):
            return
        used = call.reply.get("ConsumedCapacity", {"CapacityUnits": 1})  # A refused write is charged too.
        units = sum(each["CapacityUnits"] for each in (used if isinstance(used, list) else [used]))
        with self._lock:
            invocation.calls[call.service] += 1
            if call.service == "dynamodb" and call.operation in _READS:
                invocation.read_units += units
            elif call.service == "dynamodb":
                invocation.write_units += units
                invocation.items += 0 if call.error else _items(call)

    def _ended(self, name: str, history: list[Json]) -> None:
        # Each state entered, and the step from the last to the end.
        with self._lock:
            self._usage.transitions += 1 + sum("stateEnteredEventDetails" in event for event in history)


def _items(call: Call) -> int:
    if call.operation == "TransactWriteItems":
        return sum("ConditionCheck" not in entry for entry in call.params["TransactItems"])
    if call.operation == "BatchWriteItem":
        return sum(map(len, call.params["RequestItems"].values()))
    return 1

"""The metered service on the simulated cloud, with a clock that skips the time for which everything waits."""

from __future__ import annotations

import contextlib
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from bench.client import PATIENCE, Endpoint, Stack, log_in
from bench.meter import Meter, Usage
from bench.report import BenchError
from bench.workloads import Request, Workload
from chalicelib.local import runtime
from chalicelib.local.calls import AwsError, Call, Json
from chalicelib.local.key_file import KeyFile

# How long the simulated cloud takes to build a server, or to delete one.
BUILD_SECONDS = 30
SCHEDULED = ("sweep", "health")


class Clock:
    def __init__(self, pace: float) -> None:
        self._pace, self._began, self._mark = pace, time.time(), time.monotonic()
        self.skipped = 0.0

    def skip(self, seconds: float) -> None:
        self.skipped += seconds

    def now(self) -> float:
        return self._began + self._pace * (time.monotonic() - self._mark) + self.skipped


class Rig:
    def __init__(self, started: runtime.Runtime, meter: Meter, clock: Clock) -> None:
        self.local, self.meter, self._clock = started.aws, meter, clock
        self.endpoint = Endpoint(started.url, log_in(started.logins["demo"]))
        assert started.cloud
        self.cloud = started.cloud
        self._parked: tuple[str, float] | None = None  # The task token, and when the wait times out.
        self._woken: set[str] = set()
        self._plan, self._park = self.local.functions["plan"], self.local.functions["park"]
        self.local.functions.update(plan=self._note_plan, park=self._note_park)
        self._until = 0.0
        self.local.observers.append(self._note_wake)
        self._sleepers: list[tuple[float, threading.Event]] = []  # Workers between two polls.

    def measure(self, work: Callable[[], object]) -> Usage:
        """What `work` causes. The schedules run regardless, so they are left out."""
        self.meter.take()
        self.cloud.calls.clear()
        work()
        usage = self.meter.take()
        usage.invocations = [each for each in usage.invocations if each.function not in SCHEDULED]
        usage.cloud = list(self.cloud.calls)
        return usage

    def perform(self, stack: Stack, request: Request | None) -> Usage:
        """One request and all that it causes. Nobody polls meanwhile."""

        def work() -> None:
            stack.send(request)
            self.run()

        usage = self.measure(work)
        if not stack.done():
            raise BenchError(f"The driver of {stack.url} ended before its operation did")
        return usage

    def life(self, workload: Workload) -> dict[str, Usage]:
        stack, used = Stack(self.endpoint), {}
        for step, request in workload.steps():
            used[step] = self.perform(stack, request)
            stack.check(request)
        return used

    def run(self, seconds: float = float("inf")) -> None:
        """Until no execution is left, or all is waiting and that much time has passed."""
        end, patience = time.time() + seconds, time.monotonic() + PATIENCE
        while not self.local.wait_idle(0.002):
            if time.monotonic() > patience:
                raise BenchError(f"An execution is still running after {PATIENCE} s")
            # A function that is still running may be about to end the wait.
            asleep = list(self._sleepers)
            if (
                self.local.lambdas.pending.total() > len(asleep)
                or not (parked := self._parked)
                or parked[0] in self._woken
            ):
                continue
            token, until = parked
            first = min(asleep, key=lambda each: each[0], default=None)
            at = min(until, first[0]) if first else until
            self._skip_to(min(at, end))
            if at > end:
                return
            if first and first[0] == at:
                self._sleepers.remove(first)
                first[1].set()
                continue
            # In place of the time-out, which leads to the same state.
            self._woken.add(token)
            resume = Call("", "states", "SendTaskSuccess", {"taskToken": token, "output": "{}"})
            with contextlib.suppress(AwsError):
                self.local.machine.operations[resume.operation](resume)

    def sleep(self, seconds: float) -> None:
        """In place of a worker's own. Lambda charges for it."""
        self.meter.sleep(seconds)
        self._sleepers.append((time.time() + seconds, woken := threading.Event()))
        woken.wait()

    def tick(self, function: str) -> None:
        self.local.invoke(function, runtime.SCHEDULED_EVENT)

    def _skip_to(self, moment: float) -> None:
        """With a sweep each minute, which would replace a driver whose lease ran out."""
        while (left := moment - time.time()) > 0:
            self._clock.skip(min(left, 60))
            if left > 60:
                self.tick("sweep")

    def _note_plan(self, event: Json) -> Any:
        self._parked = None
        reply = self._plan(event)
        self._until = time.time() + reply["seconds"]
        return reply

    def _note_park(self, event: Json) -> Any:
        reply = self._park(event)
        self._parked = event["token"], self._until
        return reply

    def _note_wake(self, call: Call) -> None:
        if call.operation == "SendTaskSuccess":
            self._woken.add(call.params["taskToken"])


@contextlib.contextmanager
def start(state: Path | None = None, *, pace: float = 0.001) -> Iterator[Rig]:
    """Unless `pace` is 1, work takes almost no time by the clock. So a slow machine polls as often as a fast one."""
    clock = Clock(pace)
    with contextlib.ExitStack() as stack:
        state = state or Path(stack.enter_context(tempfile.TemporaryDirectory()), "state")
        key_file = KeyFile(state.with_name("key"), tell=lambda text: None)
        stack.enter_context(patch.object(time, "time", clock.now))
        started = stack.enter_context(runtime.start(state, 0, key_file=key_file, delay=BUILD_SECONDS))
        assert started.cloud
        started.cloud.token_life = 10**7  # The clients' libraries read a clock that does not skip.
        meter = Meter(started.aws)
        stack.enter_context(meter.following_threads())

        from chalicelib.driver.telemetry import log  # It reads the settings that the runtime has just made.

        stack.enter_context(patch.object(log.registered_handler, "stream", meter))
        rig = Rig(started, meter, clock)
        if pace != 1:
            from chalicelib.driver import traffic, worker

            stack.enter_context(patch.object(worker, "time", SimpleNamespace(time=clock.now, sleep=rig.sleep)))
            stack.enter_context(patch.object(traffic, "time", SimpleNamespace(time=clock.now, sleep=clock.skip)))
        yield rig

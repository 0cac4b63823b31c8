"""One worker's attempt at one batch. Each task's outcome is reported as it comes, whatever the others are doing.

A poll that has seen no change is not reported, but made again: a worker that sleeps for some seconds costs less than
the rounds that would bring another.
"""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from pynamodb.exceptions import PynamoDBException

from chalicelib.cloud import errors, transport
from chalicelib.cloud.sharing import Shared
from chalicelib.cloud.supervision import supervised
from chalicelib.driver import tasks
from chalicelib.driver.regions import cloud_of
from chalicelib.driver.traffic import Passage, Traffic
from chalicelib.engine import polling
from chalicelib.engine.state.batches import Batch, StepCall, Task
from chalicelib.engine.state.messages import Outcomes
from chalicelib.engine.state.requests import DesiredState
from chalicelib.resources.steps import Ending, Outcome
from chalicelib.store.attempts import Attempt

THREADS = 10
# Seconds for which it starts tasks. An armed attempt keeps its tasks from newer requests, so it has less.
START_WITHIN, STAY = 5.0, 20.0
END_WITHIN = 80.0  # Every call has ended by then, which leaves time to report before the function's time-out.
_LAST_CALL = 10.0  # With less time left, a call is not worth waiting for.
GATHER = 0.5  # An outcome waits this long for others that are under way, since each report costs a round.

# The local runtime sets this as it stops, so that it need not wait for polls.
leaving = threading.Event()


class Recalled(BaseException):
    """The batch is no longer this worker's. Not an Exception, so that no step mistakes it for a failure."""


class Worker:
    def __init__(
        self, desired: DesiredState, batch: Batch, attempt: Attempt, report: Callable[[Outcomes], None], *, stays: bool
    ) -> None:
        self._desired, self._batch, self._attempt, self._report = desired, batch, attempt, report
        self._began, self._stays, self._armed = time.time(), stays, False
        self._closes = self._began + (STAY if stays else START_WITHIN)
        self._cloud = cloud_of(desired, batch.region)
        self._traffic = Traffic(desired.project, self._cloud)
        self._arming = Shared(keep_results=True)

        # A task is in one of these four, until it has been reported.
        self._waiting = {task.key: (task, task.at if isinstance(task, StepCall) else 0.0) for task in batch.tasks}
        self._queue: deque[tasks.Job] = deque()
        self._running: dict[Future[list[Outcome | None]], tasks.Job] = {}
        self._ended: list[str] = []
        self._outcomes: dict[str, Outcome] = {}  # The latest.
        self._report_at = math.inf

    def run(self) -> None:
        try:
            with ThreadPoolExecutor(THREADS) as pool:
                while self._waiting or self._queue or self._running or self._ended:
                    self._take_due()
                    self._give_back()
                    while self._queue and len(self._running) < THREADS:
                        job = self._queue.popleft()
                        self._running[pool.submit(self._do, job)] = job
                    self._await()
                    if self._ended and (time.time() >= self._report_at or not (self._running or self._queue)):
                        self._send()
        except Recalled:
            pass  # Whoever recalled it has taken the tasks back.

    def _take_due(self) -> None:
        """Tasks that are due together share what they fetch."""
        now = time.time()
        if not any(at <= now for _, at in self._waiting.values()) or now > self._closes:
            return
        if now > self._began + polling.EARLY and not self._armed and not self._attempt.is_held():
            raise Recalled
        due = [self._waiting.pop(key)[0] for key, (_, at) in list(self._waiting.items()) if at <= now + polling.EARLY]
        self._queue += tasks.jobs(self._desired, self._batch, due, self._cloud.afresh(), self._traffic)

    def _give_back(self) -> None:
        """What there is no time left to start."""
        closed = time.time() > self._closes or leaving.is_set()
        for key, (_, at) in list(self._waiting.items()):
            if closed or at > self._closes or (self._armed and key in self._outcomes):
                del self._waiting[key]
                self._end(key)
        while closed and self._queue:
            for task in self._queue.popleft().tasks:
                self._end(task.key)

    def _do(self, job: tasks.Job) -> list[Outcome | None]:
        ends = self._began + END_WITHIN
        passage = Passage(self._traffic, lambda: self._arming.get("", self._arm), self._closes, ends - _LAST_CALL)
        with transport.within(ends - time.time()), supervised(passage):
            outcomes = job.run()
        if time.time() < ends - _LAST_CALL:
            for outcome in filter(None, outcomes):
                self._traffic.diagnose(outcome)
        return outcomes

    def _arm(self) -> None:
        try:
            if not self._attempt.arm():
                raise Recalled
        except PynamoDBException as error:
            raise errors.Throttled(f"Latent's store did not answer ({type(error).__name__}).") from None
        self._armed, self._closes = True, min(self._closes, time.time() + START_WITHIN)

    def _await(self) -> None:
        """Until a task ends, or something else is to be done."""
        times = [self._report_at, *(at for _, at in self._waiting.values()), self._closes if self._queue else math.inf]
        seconds = min(max(min(times) - time.time(), 0.001), END_WITHIN)
        if not self._running:
            if self._waiting and not self._ended:
                time.sleep(seconds)
            return
        done = wait(self._running, seconds, FIRST_COMPLETED).done
        for future in [each for each in self._running if each in done]:
            for task, outcome in zip(self._running.pop(future).tasks, future.result(), strict=True):
                self._take(task, outcome)

    def _take(self, task: Task, outcome: Outcome | None) -> None:
        if outcome:
            self._outcomes[task.key] = outcome
        if self._stays and outcome and isinstance(task, StepCall) and _saw_no_change(task, outcome):
            now = time.time()
            pause = max(outcome.after, polling.pause(now - task.context.step.started), polling.spacing(self._batch))
            if pause <= polling.IN_PLACE:
                self._waiting[task.key] = (task, now + pause)
                return
        self._end(task.key)

    def _end(self, key: str) -> None:
        self._ended.append(key)
        self._report_at = min(self._report_at, time.time() + GATHER)

    def _send(self) -> None:
        ended, self._ended, self._report_at = tuple(self._ended), [], math.inf
        outcomes = {key: self._outcomes[key] for key in ended if key in self._outcomes}
        self._report(Outcomes(self._batch.id, outcomes, ended, dict(self._traffic.known)))


def _saw_no_change(task: StepCall, outcome: Outcome) -> bool:
    """Anything else must be stored before the step is called again."""
    before = task.context
    return (
        outcome.ending is Ending.PENDING
        and outcome.after > 0
        and (outcome.id, outcome.state, outcome.data) == (before.id, before.state, before.data)
        and not (outcome.notes or outcome.published or outcome.wrote)
    )

"""A worker process: it runs each invocation in a thread, and dies when any of them reaches its time-out.

A thread cannot be stopped, and the driver's attempts count on a function being dead after its time-out. So the kernel
holds a timer for the earliest deadline, and its signal ends the process whatever Python is doing.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import logging
import signal
import socket
import threading
import time
from concurrent.futures import Future
from typing import Any

from chalicelib.api.http import audit
from chalicelib.driver import telemetry, worker
from chalicelib.local import audit_log, intercept, trace, wire
from chalicelib.local.calls import AwsError, Call, Json
from chalicelib.local.database import Database
from chalicelib.local.functions import FunctionError
from chalicelib.local.services import Services

_IN_THE_SERVER = {"states": ("StartExecution", "SendTaskSuccess"), "lambda": ("Invoke",)}

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, channel: socket.socket, setup: wire.Setup) -> None:
        self._channel, self._setup = channel, setup
        self._send_lock, self._deadline_lock = threading.Lock(), threading.Lock()
        self._deadlines: dict[int, float] = {}
        self._asked: dict[int, Future[wire.Answer]] = {}
        self._numbers = itertools.count()
        remote = {service: dict.fromkeys(operations, self._ask) for service, operations in _IN_THE_SERVER.items()}
        self._services = Services(Database(setup.state), setup.master_key, remote)

    def serve(self) -> None:
        """Until the server is gone, or has no more use for this process."""
        intercept.answer = self._services.answer
        audit.keepers.append(functools.partial(audit_log.append, self._setup.state))
        telemetry.meters.append(lambda name, value: self._send(wire.Measure(name, value)))
        with contextlib.ExitStack() as stack, self._channel.makefile("rb") as messages:
            if self._setup.trace:
                stack.enter_context(trace.calls(self._services, self._setup.trace))
            stack.enter_context(contextlib.suppress(EOFError, ConnectionError))
            while message := wire.read(messages):
                if isinstance(message, wire.Answer):
                    self._asked.pop(message.number).set_result(message)
                elif isinstance(message, wire.Leave):
                    worker.leaving.set()
                else:
                    self._begin(message)

    def _begin(self, run: wire.Run) -> None:
        # The functions read the time as they do in Lambda, where nobody sets the clock. See clock.py.
        time.time = run.course.now
        time.time_ns = lambda: int(time.time() * 1e9)
        self._set_deadline(run.number, time.monotonic() + run.function.timeout)
        threading.Thread(target=functools.partial(self._run, run), daemon=True).start()

    def _run(self, run: wire.Run) -> None:
        try:
            ran = wire.Ran(run.number, self._services.invoke(run.function.name, run.event), None)
        except Exception as error:
            log.exception("Function %s failed", run.function.name)
            ran = wire.Ran(run.number, None, FunctionError(type(error).__name__, str(error)))
        self._send(ran)
        self._set_deadline(run.number, None)

    def _set_deadline(self, number: int, deadline: float | None) -> None:
        with self._deadline_lock:
            if deadline is None:
                del self._deadlines[number]
            else:
                self._deadlines[number] = deadline
            left = max(min(self._deadlines.values()) - time.monotonic(), 1e-6) if self._deadlines else 0
            signal.setitimer(signal.ITIMER_REAL, left)

    def _ask(self, call: Call) -> Json:
        number = next(self._numbers)
        answered = self._asked[number] = Future()
        self._send(wire.Ask(number, call))
        answer = answered.result()
        if answer.error:
            raise AwsError(*answer.error)
        return answer.reply

    def _send(self, message: Any) -> None:
        data = wire.pack(message)
        with self._send_lock, contextlib.suppress(ConnectionError):  # `serve` sees that too, and ends the process.
            self._channel.sendall(data)

"""The server's side of its worker processes: which of them runs an invocation, and when one is started or let go.

Each kind of function has processes of its own: the API, those on a schedule, each one that asks Lambda for a whole
core, and the rest, which mostly sleep. An invocation gets an idle process if there is one or if there may be another,
and otherwise shares the least busy. A sleeping one therefore costs a thread, and no function waits for another.

Pebble and multiprocessing give each task a process to itself, which hundreds of sleeping invocations cannot have.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from chalicelib.local import wire
from chalicelib.local.calls import AwsError, Operations
from chalicelib.local.clock import Clock
from chalicelib.local.database import StateError
from chalicelib.local.functions import API, CRASHED, TIMED_OUT, Function, FunctionError
from chalicelib.local.loop import Loop

WHOLE_CORE = 1769  # The megabytes for which Lambda gives a function one.
CORES = min(max(os.cpu_count() or 1, 2), 4)
IDLE_SECONDS = 30  # After this a process is let go, unless it is the last of its kind.
# A function that wants a whole core runs on CORES at a time. After this long, one lets the next begin beside it.
QUICK = 0.2
_GRACE = 5  # Seconds after a time-out for which the server waits to see the worker die.

log = logging.getLogger(__name__)


class Forker:
    """The server's handle on forker.py's process."""

    def __init__(self, setup: wire.Setup, lock: int) -> None:
        """`lock` is the descriptor of the state folder's lock."""
        self._setup, self._lock = setup, lock
        self._start()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            # -P keeps the current folder out of the module path, and PYTHONPATH then makes that the same as here.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "chalicelib.local.forker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=(theirs.fileno(), self._lock),
                process_group=0,
            )
        self._socket.sendall(wire.pack(self._setup))

    def wait_ready(self) -> None:
        if not self._socket.recv(1):
            raise StateError("The workers could not start. The lines above say why.")

    def fork(self) -> socket.socket:
        """The channel to a new worker."""
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(self._socket, [b"!"], [theirs.fileno()])
            except ConnectionError:
                log.error("The process that forks workers died. Starting another.")
                self.close()
                self._start()
                self.wait_ready()
                socket.send_fds(self._socket, [b"!"], [theirs.fileno()])
        return ours

    def close(self) -> None:
        # Until the leader has been waited for, its id cannot go to another group.
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()


@dataclass
class _Invocation:
    function: Function
    began: float
    ended: asyncio.Future[Any]

    def has_used(self, part: float) -> bool:
        return time.monotonic() - self.began >= part * self.function.timeout


class _Process:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.outgoing: asyncio.Queue[bytes] = asyncio.Queue()
        self.running: dict[int, _Invocation] = {}
        self.used = time.monotonic()
        self.gone = False

    @property
    def doomed(self) -> bool:
        """A time-out ends the whole process. So by then its other invocations must have had time to finish."""
        return any(each.has_used(0.5) for each in self.running.values())

    def let_go(self) -> None:
        self.gone = True
        with contextlib.suppress(OSError):
            self.channel.shutdown(socket.SHUT_RDWR)


class Workers:
    """All but its constructor is for the loop's thread."""

    def __init__(self, loop: Loop, forker: Forker, clock: Clock) -> None:
        self._loop, self._forker, self._clock = loop, forker, clock
        self._pools: dict[str, list[_Process]] = defaultdict(list)
        # The process that last served a root has its tree, or its login, in memory.
        self._warm: LRUCache[tuple[str, str], _Process] = LRUCache(1024)
        self._cores: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(CORES))
        self._numbers = itertools.count()
        self.services: Mapping[str, Operations] = {}  # What the server answers for the workers.
        self.meters: list[Callable[[str, float], None]] = []

    def count(self) -> int:
        return sum(map(len, self._pools.values()))

    async def run(self, function: Function, event: Any) -> Any:
        if function.memory < WHOLE_CORE or function.name == API:
            return await self._run(function, event)
        async with self._cores[function.name]:
            running = self._loop.spawn(self._run(function, event))
            await asyncio.wait([running], timeout=QUICK)
        return await running

    async def announce_stop(self) -> None:
        for process in itertools.chain(*self._pools.values()):
            process.outgoing.put_nowait(wire.pack(wire.Leave()))

    async def let_idle_go(self) -> None:
        for pool in self._pools.values():
            for process in sorted(pool, key=lambda each: each.used)[:-1]:
                if not process.running and time.monotonic() - process.used > IDLE_SECONDS:
                    process.let_go()

    async def _run(self, function: Function, event: Any) -> Any:
        try:
            process = self._place(function, str(event.get("root", "")) if isinstance(event, dict) else "")
        except (OSError, StateError) as error:
            log.error("No worker could be started: %s", error)
            raise FunctionError("Lambda.ServiceException", "No worker could be started") from None
        number, ended = next(self._numbers), asyncio.get_running_loop().create_future()
        process.running[number] = _Invocation(function, time.monotonic(), ended)
        process.outgoing.put_nowait(wire.pack(wire.Run(number, function, event, self._clock.course)))
        overdue = asyncio.get_running_loop().call_later(function.timeout + _GRACE, process.let_go)
        try:
            return await ended
        finally:
            overdue.cancel()

    def _place(self, function: Function, root: str) -> _Process:
        if function.rate:
            kind, most = "scheduled", 1
        elif function.name == API or function.memory < WHOLE_CORE:
            kind, most = API if function.name == API else "sleeping", CORES
        else:
            kind, most = function.name, 2 * CORES
        usable = [each for each in self._pools[kind] if not each.gone and not each.doomed]
        # `sweep` must stay where it is: in a new process it takes over every lease, as after a restart.
        warm = self._warm.get((function.name, root)) if root or function.rate else None
        if warm and warm in usable and (kind != function.name or not warm.running):
            return warm
        process = min(usable, key=lambda each: len(each.running), default=None)
        if process is None or (process.running and len(usable) < most):
            self._pools[kind].append(process := _Process(self._forker.fork()))
            self._loop.spawn(self._attend(process, self._pools[kind]))
        self._warm[function.name, root] = process
        return process

    async def _attend(self, process: _Process, pool: list[_Process]) -> None:
        reader, writer = await asyncio.open_connection(sock=process.channel)

        async def write() -> None:
            while True:
                writer.write(await process.outgoing.get())

        writing = self._loop.spawn(write())
        try:
            with contextlib.suppress(EOFError, ConnectionError):
                while True:
                    self._take(process, await wire.receive(reader))
        finally:
            process.gone = True
            pool.remove(process)
            writing.cancel()
            writer.close()
            for each in process.running.values():
                kind, what = (TIMED_OUT, "timed out") if each.has_used(1) else (CRASHED, "died with its worker")
                log.error("Function %s %s after %.1f s", each.function.name, what, time.monotonic() - each.began)
                if not each.ended.done():
                    each.ended.set_exception(FunctionError(kind, f"The function {what}"))

    def _take(self, process: _Process, message: wire.Ran | wire.Ask | wire.Measure) -> None:
        match message:
            case wire.Ran(number, result, error):
                ended, process.used = process.running.pop(number).ended, time.monotonic()
                if not ended.done():
                    ended.set_exception(error) if error else ended.set_result(result)
            case wire.Ask(number, call):
                try:
                    answer = wire.Answer(number, self.services[call.service][call.operation](call), None)
                except AwsError as refusal:
                    answer = wire.Answer(number, {}, (refusal.code, str(refusal), refusal.status))
                process.outgoing.put_nowait(wire.pack(answer))
            case wire.Measure(name, value):
                for meter in self.meters:
                    meter(name, value)


@contextlib.contextmanager
def start(loop: Loop, setup: wire.Setup, lock: int, clock: Clock) -> Iterator[tuple[Workers, Forker]]:
    """The code loads while the caller goes on; `Forker.wait_ready` waits for it."""
    with contextlib.closing(Forker(setup, lock)) as forker:
        workers = Workers(loop, forker, clock)
        with loop.every(IDLE_SECONDS / 6, "Letting idle workers go", workers.let_idle_go):
            yield workers, forker

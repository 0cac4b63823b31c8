"""The whole service on one machine: the HTTP server, the state machine, the schedules and the functions' workers."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import os
import resource
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from chalicelib.local import clock, folder, trace, unlocking, watching, webhook, wire, workers
from chalicelib.local.database import Database
from chalicelib.local.functions import API, Lambda
from chalicelib.local.gateway import Gateway, blocking
from chalicelib.local.key_file import KeyFile
from chalicelib.local.listener import Listener
from chalicelib.local.loop import Loop
from chalicelib.local.machine import Machine
from chalicelib.local.proxy import Proxy
from chalicelib.local.variables import ENVIRONMENT, environment

if TYPE_CHECKING:
    from chalicelib.local.aws import LocalAws
    from chalicelib.local.sim.cloud import SimulatedCloud

# Running these costs nothing here, so they need not wait for their minute.
SCHEDULE_SECONDS = {"sweep": 3, "health": 1}
DRAIN_SECONDS = 45
TICK_SECONDS = 0.05
USERS = ("demo", "alt", "admin")

SCHEDULED_EVENT = {
    "source": "aws.events",
    "detail-type": "Scheduled Event",
    "detail": {},
    "resources": [],
    **dict.fromkeys(("version", "id", "account", "region", "time"), ""),
}

log = logging.getLogger(__name__)


@dataclass
class Runtime:
    url: str
    proxy: Proxy = field(init=False)
    machine: Machine = field(init=False)
    lambdas: Lambda = field(init=False)
    aws: LocalAws = field(init=False)  # Only where the functions run in this process.
    # With the simulated cloud: each user's OS_* variables.
    logins: dict[str, dict[str, str]] = field(default_factory=dict)
    cloud: SimulatedCloud | None = None
    schedules: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    announce_stop: Callable[[], None] = lambda: None  # To the workers.

    def drain(self, hurry: Callable[[], bool]) -> None:
        """Takes no more requests, and lets what is running finish, so that the next start has nothing to doubt."""
        deadline = time.monotonic() + DRAIN_SECONDS

        def wait_for(*functions: str) -> None:
            while not self.lambdas.wait_idle(0.05, *functions) and time.monotonic() < deadline and not hurry():
                pass

        self.proxy.draining = True
        self.schedules.close()
        wait_for(API)  # First, because a request may be waiting for its stack's driver.
        self.machine.close()
        self.lambdas.close()
        self.announce_stop()
        wait_for()


@contextlib.contextmanager
def start(
    state: Path,
    port: int | None,
    auth_url: str | None = None,
    *,
    listener: Listener | None = None,
    key_file: KeyFile | None = None,
    delay: float = 0.0,
    trace_to: Path | None = None,
    in_process: bool = True,
) -> Iterator[Runtime]:
    """Serves the cloud at `auth_url`, or a simulated one whose slow changes take `delay` seconds.

    Functions that run `in_process` can be watched and replaced through `Runtime.aws`, and have no time-out.
    """
    listener, cloud_name = listener or Listener(), auth_url or folder.SIMULATED
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        lock = enter(folder.locked(state))
        folder.check_cloud(state, cloud_name)
        database = enter(contextlib.closing(Database(state)))
        database.require_thawed()
        loop = enter(Loop())
        front = enter(Gateway(loop, folder.choose_port(state, listener, port, database.has_stacks()), listener))
        master_key = unlocking.unlock(database, key_file or KeyFile())
        folder.record(state, folder.CLOUD, cloud_name)
        folder.record(state, folder.ADDRESS, front.url)
        runtime = Runtime(front.url)
        # Where clients may come from elsewhere, the simulated cloud has a loopback port to itself.
        cloud_front = None if auth_url else front if listener.is_direct else enter(Gateway(loop))
        auth_url = auth_url or f"{cloud_front and cloud_front.url}/cloud/identity/v3"

        steady = None if in_process else clock.Clock(database.fact("clock") or 0)
        now = steady.now if steady else time.time
        enter(environment(_variables(front, auth_url, simulated=bool(cloud_front), started_at=now())))
        if steady:
            _raise_file_limit()
            pool, forker = enter(workers.start(loop, wire.Setup(state.resolve(), master_key, trace_to), lock, steady))
        if cloud_front:
            enter(_simulated(runtime, cloud_front, state, now, delay))
        if steady:
            runtime.lambdas = Lambda(loop, pool.run)
            runtime.machine = Machine(loop, runtime.lambdas.invoke)
            pool.services = {"states": runtime.machine.operations, "lambda": runtime.lambdas.operations}
            runtime.announce_stop = lambda: loop.run(pool.announce_stop())
            forker.wait_ready()
            stack.callback(forker.close)  # Before the simulated cloud, whose end a worker would take for a fault.
            enter(_keeping_time(runtime, loop, steady, database))
        else:
            from chalicelib.local import aws

            runtime.aws = enter(aws.inside(loop, database, master_key))
            runtime.lambdas, runtime.machine = runtime.aws.lambdas, runtime.aws.machine
            if trace_to:
                enter(trace.calls(runtime.aws, trace_to))
        if trace_to:
            trace.histories(runtime.machine, trace_to)

        front.services[""] = runtime.proxy = Proxy(functools.partial(runtime.lambdas.invoke, API))
        if steady:
            enter(watching.watch(front, runtime.proxy, database, runtime.machine, runtime.lambdas, pool, steady))
        front.open()
        # Executions end while the cloud still answers, so that none sees the shutdown as the cloud's failure.
        stack.callback(runtime.machine.close)
        enter(runtime.schedules)
        _schedule(runtime, loop, lambda: database.expire(now()))
        yield runtime


def _variables(front: Gateway, auth_url: str, *, simulated: bool, started_at: float) -> dict[str, str | None]:
    defaults = {
        # Otherwise links and guests' URLs take the name by which each request came.
        "LATENT_PUBLIC_URL": front.url if front.listener.is_direct else "",
        # A real cloud's tenants must not reach what listens on this machine's loopback.
        "LATENT_PRIVATE_HOSTS": "127.0.0.0/8,::1/128" if simulated else "",
        "POWERTOOLS_METRICS_DISABLED": "true",  # They are log lines meant for CloudWatch.
        "POWERTOOLS_SERVICE_NAME": "latent",
    }
    return {
        **ENVIRONMENT,
        **{name: os.environ.get(name, value) for name, value in defaults.items()},
        "LATENT_AUTH_URL": auth_url,
        "LATENT_OUTBOX": str(bool(webhook.Target.from_environment())),
        "LATENT_STARTED_AT": repr(started_at),
        "no_proxy": ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])),
    }


def _raise_file_limit() -> None:
    """Each connection is an open file, and a process usually starts with room for only 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))


@contextlib.contextmanager
def _simulated(
    runtime: Runtime, gateway: Gateway, state: Path, now: Callable[[], float], delay: float
) -> Iterator[None]:
    from chalicelib.local.sim.cloud import SimulatedCloud

    with contextlib.closing(SimulatedCloud(f"{gateway.url}/cloud", state, now, delay)) as cloud:
        runtime.cloud = cloud
        runtime.logins = {user: cloud.login(user) | {"OS_AUTH_URL": f"{runtime.url}/identity/v3"} for user in USERS}
        folder.write_logins(state, runtime.logins)
        gateway.services["cloud"] = gateway.services[""] = blocking(cloud.handle)
        if gateway.url != runtime.url:
            gateway.open()
        with gateway.loop.every(TICK_SECONDS, "The simulated cloud", lambda: asyncio.to_thread(cloud.tick)):
            yield


@contextlib.contextmanager
def _keeping_time(runtime: Runtime, loop: Loop, steady: clock.Clock, database: Database) -> Iterator[None]:
    async def follow() -> None:
        steady.follow(idle=not runtime.machine.running() and not runtime.lambdas.pending.total())

    def note() -> None:
        database.note("clock", steady.now())

    with (
        loop.every(0.9, "Following the clock", follow),
        loop.every(clock.NOTED_EVERY, "Writing to the store", lambda: asyncio.to_thread(note)),
    ):
        yield


def _schedule(runtime: Runtime, loop: Loop, expire: Callable[[], None]) -> None:
    for name, function in runtime.lambdas.functions.items():
        if function.rate:
            run = functools.partial(runtime.lambdas.invoke, name, SCHEDULED_EVENT)
            runtime.schedules.enter_context(loop.every(SCHEDULE_SECONDS.get(name, function.rate), name, run))
    runtime.schedules.enter_context(loop.every(60, "Expiry", lambda: asyncio.to_thread(expire)))

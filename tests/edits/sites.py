"""Where a trial runs: on the simulated cloud under a virtual clock, or through `latent serve` on a real one."""

import contextlib
import random
import threading
import time

import pytest
import requests

from tests.edits import trial
from tests.edits.designs import THEMES
from tests.simulation.client import Client
from tests.simulation.ledger import Ledger
from tests.simulation.surroundings import Odds, Surroundings
from tests.simulation.wire import Wire
from tests.support.waiting import until

SIMULATED_THEMES = [each for each in THEMES if each != "balancers"]  # The simulated cloud has no Octavia.


class Simulated:
    poll = 5

    def __init__(self, seed, patch):
        self.world = world = Surroundings(seed, patch, calm=False)
        self._wire = Wire(world, patch, seed)
        self.ledger = Ledger(self._wire.cloud, patch)
        client = Client(world, self._wire, self.ledger)
        self.call, self.sleep = client.call, world.scheduler.sleep
        self.get = lambda service, path: client.by_hand(service, "GET", path)

    @contextlib.contextmanager
    def roughly(self):
        """Functions are killed at random steps, and start cold."""
        self.world.odds = Odds(crash=0.01, cold=0.5, duplicate=0.1)
        yield
        self.world.odds = Odds()

    @contextlib.contextmanager
    def refuse_a_call(self, skip):
        for method in ("POST", "PUT", "DELETE"):
            self._wire.cloud.faults.add(method, "/(network|compute|volume)/", status=403, skip=skip // 2)
        yield
        self._wire.cloud.faults.clear()

    @contextlib.contextmanager
    def refuse_deletes(self, skip):
        self._wire.cloud.faults.add("DELETE", "/(network|compute|volume)/", status=409, times=None, skip=skip)
        yield
        self._wire.cloud.faults.clear()


def simulate(pair, *, trace=False):
    within(pair.seed, lambda site: trial.run(site, pair, "edit"), trace=trace)


def within(seed, play, *, trace=False):
    with pytest.MonkeyPatch.context() as patch:
        site = Simulated(seed, patch)
        scheduler = site.world.scheduler
        if trace:
            site.world.trace = print
        try:
            scheduler.run_until(scheduler.spawn("user", lambda: play(site)))
        finally:
            scheduler.close()


class Real:
    poll, sleep = 0.5, staticmethod(time.sleep)

    def __init__(self, heat):
        self._heat, self._restarting = heat, threading.Lock()

    def call(self, method, path, body=None):
        try:
            reply = self._heat.request(method, path, body)
        except requests.RequestException:  # The server has been killed.
            with self._restarting:
                return 502, None
        return reply.status_code, reply.json() if reply.content and "json" in reply.headers["Content-Type"] else None

    def get(self, service, path):
        """Neutron may answer 500 to a listing while another trial deletes something in it."""
        ask = getattr(self._heat.cloud, service).get
        return until(lambda: (reply := ask(path)).status_code < 500 and [reply.json()])[0]

    @contextlib.contextmanager
    def roughly(self):
        """Now and then the server is killed, which the trials that run beside this one feel too."""
        timer = threading.Timer(random.uniform(1, 6), self._restart)
        if random.random() < 0.25:
            timer.start()
        yield
        timer.cancel()

    def refuse_a_call(self, skip):
        return contextlib.nullcontext()  # Nothing makes a real cloud do that. The old template follows a success.

    refuse_deletes = refuse_a_call

    def _restart(self):
        with self._restarting:
            self._heat.server.kill()
            self._heat.server.start()

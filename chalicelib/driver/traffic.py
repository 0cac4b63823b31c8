"""One worker's calls to the cloud, held to what its project knows of each service.

A service that is down gets no call but a probe now and then. One that limits its rate gets calls one gap apart, from
all of the project's workers together. The table only advises here: if it fails, calls go ahead.
"""

from __future__ import annotations

import contextlib
import itertools
import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from pynamodb.exceptions import PynamoDBException

from chalicelib.cloud import client, errors, probes
from chalicelib.cloud.client import Cloud
from chalicelib.cloud.sharing import Shared
from chalicelib.cloud.supervision import Supervisor, supervised
from chalicelib.driver import rates
from chalicelib.engine.state.batches import Lane
from chalicelib.engine.state.troubles import Outage, RateLimit, Trouble
from chalicelib.resources.steps import Ending, Outcome
from chalicelib.store import troubles

T = TypeVar("T")

_FRESH = 1.0  # Seconds for which it goes by what it last read.
_QUICK_PROBE = 5.0  # After a failure, whose outcome is waiting for it.
# Until a service has answered once, calls start this far apart, so that a limit refuses few of them.
_STAGGER = 0.025


class Traffic:
    def __init__(self, project: str, cloud: Cloud) -> None:
        self._project, self._cloud = project, cloud
        self.known: dict[str, Trouble | None] = {}  # By service.
        self._read_at: dict[str, float] = {}
        self._probes = Shared()
        self._answered: dict[str, threading.Event] = defaultdict(threading.Event)
        self._early: dict[str, itertools.count[int]] = defaultdict(itertools.count)
        # By service: the steps that have begun, and are waiting to make another call.
        self.urgent: dict[str, set[Passage]] = defaultdict(set)

    def require_up(self, service: str) -> None:
        """Raises Throttled during an outage. This is what probes the service, when that is due."""
        if isinstance(self._recent(service), Outage):
            outage = self._probes.get(service, lambda: self._probe_if_due(service))
            if isinstance(outage, Outage):
                raise errors.Throttled(outage.message, service=service)

    def diagnose(self, outcome: Outcome) -> None:
        """If the step met a failure, find out whether the whole service has it."""
        if outcome.ending is Ending.UNAVAILABLE and outcome.unknown and (service := outcome.service):
            known = self.known.get(service)
            if not isinstance(known, Outage):
                known = self._probes.get(service, lambda: self._probe(service, _QUICK_PROBE))
            outcome.outage |= isinstance(known, Outage)

    def stagger(self, service: str) -> None:
        if self.known.get(service) is None:
            self._answered[service].wait(next(self._early[service]) * _STAGGER)

    def answered(self, service: str) -> None:
        self._answered[service].set()

    def take_turn(self, service: str) -> float | None:
        """None if a call may be made now. Otherwise, when to ask again."""
        known, now, mine = self._recent(service), time.time(), False
        if not isinstance(known, RateLimit):
            return None

        def take(stored: Trouble | None) -> Trouble | None:
            nonlocal mine
            now = time.time()
            mine = not isinstance(stored, RateLimit) or stored.until <= now
            return rates.called(stored, now) if mine and isinstance(stored, RateLimit) else stored

        if known.until <= now:
            known = self._change(service, take)
        return None if mine or known is None else known.until

    def refused(self, service: str, sent: float, retry_after: float) -> None:
        self._change(service, lambda known: rates.refused(known, time.time(), sent, retry_after))

    def _probe_if_due(self, service: str) -> Trouble | None:
        mine = False

        def take(stored: Trouble | None) -> Trouble | None:
            nonlocal mine
            mine = isinstance(stored, Outage) and stored.until <= time.time()
            return rates.down(stored, time.time(), stored.message) if mine and isinstance(stored, Outage) else stored

        known = self.known[service]
        if known and known.until <= time.time():
            known = self._change(service, take)
        return self._probe(service, client.TIMEOUT) if mine else known

    def _probe(self, service: str, timeout: float) -> Trouble | None:
        with supervised(Supervisor()):
            failure = probes.failure(self._cloud, service, timeout)
        if failure:
            return self._change(service, lambda known: rates.down(known, time.time(), str(failure)[:300]))
        return self._change(service, lambda known: rates.recovered(known, time.time()))

    def _recent(self, service: str) -> Trouble | None:
        def read() -> None:
            self.known.setdefault(service, None)
            with contextlib.suppress(PynamoDBException):
                self.known[service] = troubles.get(self._project, self._key(service))
            self._read_at[service] = time.time()

        if time.time() - self._read_at.get(service, 0) >= _FRESH:
            self._probes.get(f"read {service}", read)
        return self.known[service]

    def _change(self, service: str, rule: Callable[[Trouble | None], Trouble | None]) -> Trouble | None:
        try:
            known = troubles.change(self._project, self._key(service), rule)
        except PynamoDBException:
            known = rule(self.known.get(service))
        self.known[service], self._read_at[service] = known, time.time()
        return known

    def _key(self, service: str) -> str:
        return Lane(self._cloud.region, service).key


class Passage(Supervisor):
    """The calls of one step. The first waits for its turn until `begin_by`, and any other until `end_by`.

    A step that is refused in the middle begins again from its first call. So one that has begun goes before others,
    or under a low limit none would ever get through.
    """

    def __init__(self, traffic: Traffic, arm: Callable[[], None], begin_by: float, end_by: float) -> None:
        self._traffic, self._arm, self._begin_by, self._end_by = traffic, arm, begin_by, end_by
        self._begun = False

    def before_change(self) -> None:
        self._arm()

    def send(self, service: str, prepare: Callable[[], object], call: Callable[[], T]) -> T:
        traffic = self._traffic
        traffic.require_up(service)
        prepare()
        traffic.stagger(service)
        while True:
            self._wait_for_turn(service)
            sent, served = time.time(), True
            try:
                return call()
            except errors.Throttled as refusal:
                served = False
                if refusal.service != service:
                    raise
                traffic.refused(service, sent, refusal.retry_after)
            finally:
                self._begun |= served
                traffic.answered(service)

    def _wait_for_turn(self, service: str) -> None:
        traffic, urgent = self._traffic, self._begun
        latest = self._end_by if urgent else self._begin_by
        if urgent:
            traffic.urgent[service].add(self)
        try:
            while True:
                limit = traffic.known.get(service)
                yields = not urgent and traffic.urgent[service] and isinstance(limit, RateLimit)
                at = max(limit.until, time.time() + 0.05) if limit and yields else traffic.take_turn(service)
                if at is None:
                    break
                if at > latest:
                    raise errors.Throttled(RateLimit.message, service=service)
                time.sleep(max(at - time.time(), 0) + random.uniform(0, 0.01))
        finally:
            traffic.urgent[service].discard(self)
        traffic.require_up(service)

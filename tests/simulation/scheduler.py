"""Runs many invocations in one thread, on a virtual clock, in an order that follows from a seed."""

import contextlib
import heapq
import itertools
import math
import threading
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor

from greenlet import getcurrent, greenlet

from chalicelib.driver.worker import Recalled


class Killed(BaseException):
    """The process died. Nothing in the product catches this."""


class Violation(BaseException):
    """A promise was broken. Not an Exception, so that the product cannot take it for a fault and carry on."""


def require(holds, promise):
    if not holds:
        raise Violation(promise)


class Actor(greenlet):
    def __init__(self, name, work, deadline, mortal):
        super().__init__(work)
        self.name, self.deadline, self.mortal = name, deadline, mortal
        self.result = self.error = None
        self.finished = False
        self.turn = 0  # Tells its newest alarm from older ones.
        self.waiters = []
        self.process = self  # For a thread, the actor that started it.
        self.killed = False


class Scheduler:
    def __init__(self, start):
        self.now = start
        self._alarms = []
        self._order = itertools.count()
        self._main = getcurrent()
        self._actors = []
        self._looking = False

    @property
    def actor(self):
        """None outside the simulation, as when a check reads the table."""
        return None if self._looking or getcurrent() is self._main else getcurrent()

    @contextlib.contextmanager
    def outside(self):
        """Look at one moment, with no faults."""
        before, self._looking = self._looking, True
        try:
            yield
        finally:
            self._looking = before

    def spawn(self, name, work, *, after=0.0, timeout=float("inf"), mortal=False):
        def run():
            try:
                actor.result = work()
            except (Exception, Killed) as error:
                if not mortal:
                    raise
                actor.error, actor.process.killed = error, True
            actor.finished = True
            for waiter in actor.waiters:
                self.wake(waiter)

        actor = Actor(name, run, self.now + after + timeout, mortal)
        actor.parent = self._main
        self._actors.append(actor)
        self.wake(actor, after)
        return actor

    def wake(self, actor, after=0.0):
        actor.turn += 1
        heapq.heappush(self._alarms, (self.now + after, next(self._order), actor.turn, actor))

    def sleep(self, seconds):
        if self.actor:
            self.wake(self.actor, seconds)
            self._main.switch()

    def join(self, actor):
        while not actor.finished:
            actor.waiters.append(self.actor)
            self._main.switch()

    def run_until(self, actor):
        while not actor.finished:
            at, _, turn, due = heapq.heappop(self._alarms)
            if turn == due.turn and not due.dead:
                self.now = max(self.now, at)
                due.switch()

    def stand_in_for_threads(self, patch):
        """A worker's and the API's threads become actors, which the seed puts in order. Other pools work in turn."""
        blocked = defaultdict(list)  # Futures and events are built on conditions.

        def submit(pool, work, /, *arguments, **named):
            future, parent = Future(), self.actor

            def run(passed_on):
                try:
                    future.set_result(work(*arguments, **named))
                except passed_on as error:
                    future.set_exception(error)

            if parent and parent.name in ("act", "api"):
                thread = self.spawn(parent.name, lambda: run((Exception, Killed, Recalled)), mortal=True)
                thread.process, thread.deadline = parent.process, parent.deadline
            else:
                run(Exception)
            return future

        def wait(condition, timeout=None):
            if not (me := self.actor):
                return usual_wait(condition, timeout)
            blocked[condition].append(me)
            held = condition._release_save()
            try:
                self.sleep(math.inf if timeout is None else timeout)
            finally:
                condition._acquire_restore(held)
            if timed_out := me in blocked.get(condition, ()):
                blocked[condition].remove(me)
            return not timed_out

        def notify_all(condition):
            usual_notify_all(condition)
            for actor in blocked.pop(condition, ()):
                self.wake(actor)

        usual_wait, usual_notify_all = threading.Condition.wait, threading.Condition.notify_all
        patch.setattr(ThreadPoolExecutor, "submit", submit)
        patch.setattr(threading.Condition, "wait", wait)
        patch.setattr(threading.Condition, "notify_all", notify_all)

    def close(self):
        for actor in self._actors:
            if actor:  # Begun and not ended.
                actor.throw()

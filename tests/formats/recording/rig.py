"""A release running in this process, on a clock of our own, with hooks that hold a root's driver still.

All that the recorder knows of a release's insides is in this file.
"""

import contextlib
import enum
import shlex
import threading
import time
from concurrent.futures import Future
from types import SimpleNamespace
from unittest.mock import patch

from chalicelib.local import aws, runtime
from chalicelib.local.intercept import AwsError
from chalicelib.local.key_file import KeyFile
from chalicelib.local.shipped import chalice_module
from chalicelib.store import keyring, sealing
from tests.support.heat import Heat

DAY = 86_400
# A folder must open on any day: so it is made in the past, and its operations have a century to run.
THEN, CENTURY = 1_700_000_000, 100 * 365 * DAY


class Point(enum.Enum):
    """Where a driver can be held."""

    UNCLAIMED = "A batch is out, and no worker has claimed it"
    UNREPORTED = "A worker has made a batch's calls, and has not reported them"
    UNREAD = "A batch's outcomes are in the inbox"
    PARKED = "The driver waits for a timer, a message or a worker"


class Clock:
    def __init__(self):
        self._real = time.time
        self.shift = THEN - self._real()

    def __call__(self):
        return self._real() + self.shift

    @contextlib.contextmanager
    def in_the_future(self):
        """The cloud finishes whatever it has begun, so a scene that needs this comes first in its folder."""
        self.shift += CENTURY
        yield
        self.shift -= CENTURY


class Rig:
    def __init__(self, served, heat, clock):
        self.url, self.cloud, self.heat, self.clock = served.url, served.cloud, heat, clock
        self._aws, self._app = served.aws, chalice_module()
        self._held, self._over = set(), threading.Event()
        self._awaited = None
        self._worker = threading.local()
        # The sweep would rescue what is held, and health checks come only when a scene asks.
        idle = dict.fromkeys(("sweep", "health"), lambda event: None)
        self._aws.functions |= {"plan": self._plan, "act": self._act, "park": self._park, **idle}
        self._aws.faults.append(self._before_report)

    def hold(self, root):
        """From now on no round begins for this root, so whatever is sent to it stays unread."""
        self._held.add(root)

    @contextlib.contextmanager
    def holding(self, point, when):
        """Holds the first driver that reaches `point` while `when(root)` is true. Leaving the block waits for that."""
        reached = Future()
        self._awaited = point, when, reached
        yield
        reached.result(60)

    def run_health_schedule(self):
        self._app.health(runtime.SCHEDULED_EVENT, None)

    @contextlib.contextmanager
    def unannounced(self):
        """The API stores what it is sent, and then fails to take the lease with which it would start a driver."""

        def refuse(call):
            if (call.handler, call.operation) == ("api", "UpdateItem") and call.params["Key"]["sk"]["S"] == "head":
                raise AwsError("AccessDeniedException", "The recorder keeps the driver from starting")

        self._aws.faults.append(refuse)
        yield
        self._aws.faults.remove(refuse)

    def rotate_key(self):
        keyring.rotate()

    def small_blobs(self):
        """While this lasts, even small bodies go to the bucket."""
        return patch.object(sealing, "MAX_BODY", 700)

    def close(self):
        self._aws.machine.close()
        self._over.set()

    def _is_held(self, point, root):
        if root not in self._held and self._awaited and self._awaited[0] is point:
            _, when, reached = self._awaited
            try:
                if when(root):
                    self._awaited = None
                    self.hold(root)
                    reached.set_result(None)
            except Exception as error:  # In the driver's thread it would pass for a fault, and be retried.
                self._awaited = None
                reached.set_exception(error)
        return root in self._held

    def _hang(self):
        self._over.wait()
        raise AwsError("AccessDeniedException", "The recording is over")

    def _plan(self, event):
        if event["root"] in self._held:
            self._hang()
        return self._app.plan(event, None)

    def _act(self, event):
        if "batch" not in event:  # A scheduled check, which needs no driver until it has left its message.
            self._app.act(event, None)
            return
        if self._is_held(Point.UNCLAIMED, event["root"]):
            self._hang()
        self._worker.root = event["root"]
        try:
            self._app.act(event, None)
        finally:
            self._worker.root = None
        self._is_held(Point.UNREAD, event["root"])

    def _before_report(self, call):
        root = getattr(self._worker, "root", None)
        reports = root and call.operation == "PutItem" and call.params["Item"]["pk"]["S"] == f"inbox#{root}"
        if reports and self._is_held(Point.UNREPORTED, root):
            self._hang()

    def _park(self, event):
        self._app.park(event, None)
        self._is_held(Point.PARKED, event["root"])


@contextlib.contextmanager
def running(state, key):
    settings = {"LATENT_STACK_TIMEOUT": str(CENTURY), "POWERTOOLS_LOG_LEVEL": "CRITICAL"}
    started = runtime.start(state, 0, key_file=KeyFile(key))
    with patch("time.time", clock := Clock()), aws.environment(settings), started as served:
        served.cloud.token_life = 2 * CENTURY  # Clients go by the real date, and would log in for every call.
        login = dict(shlex.split(line)[1].split("=", 1) for line in (state / "openrc").read_text().splitlines())
        heat = Heat(SimpleNamespace(url=served.url, simulated=True), login)
        with contextlib.closing(Rig(served, heat, clock)) as rig:
            yield rig

"""All that Latent's functions see of AWS, with its faults, on a virtual clock. `wire.py` adds the cloud."""

import dataclasses
import io
import json
import random
import secrets
import time
import traceback
import uuid
from collections import Counter
from types import SimpleNamespace

from botocore.exceptions import ClientError
from pynamodb.connection.base import Connection

from chalicelib import logs
from chalicelib.api import entry
from chalicelib.api.guests import principal
from chalicelib.api.http.request import Request
from chalicelib.driver import act, health, park, plan, sweep, telemetry
from chalicelib.store import aws, keyring
from chalicelib.store.roots import Superseded
from tests.simulation import table
from tests.simulation.scheduler import Killed, Scheduler, Violation

# Scaled down from AWS's 25,000, so that short runs hand over too.
HISTORY_LIMIT, HANDOVER = 400, 300
FUNCTIONS = {"api": entry, "plan": plan, "act": act, "park": park, "sweep": sweep, "health": health}
TIMEOUTS = {"api": 29, "plan": 120, "act": 90, "park": 30, "sweep": 55, "health": 55}


@dataclasses.dataclass
class Odds:
    """The chance of each fault, at each opportunity."""

    crash: float = 0  # Before or after a call to AWS or the cloud.
    stall: float = 0  # A call takes seconds, so invocations overlap.
    slow_commit: float = 0  # So does a transaction, so what it was decided on may have changed.
    duplicate: float = 0  # An invocation runs again, later.
    lost_execution: float = 0
    lost_wake_up: float = 0
    lost_invocation: float = 0  # Lambda accepts an event, and drops it.
    cold: float = 0
    slow_start: float = 0  # A function takes seconds to begin.
    throttle: float = 0
    conflict: float = 0
    index_lag: float = 0
    cloud_error: float = 0
    slow_cloud: float = 0
    lost_reply: float = 0  # A write lands, its reply is lost, and the SDK sends it again.
    torn_read: float = 0  # For a moment, readers see only some of a transaction.


WORST = Odds(
    crash=0.01,
    stall=0.01,
    slow_commit=0.2,
    duplicate=0.15,
    lost_execution=0.03,
    lost_wake_up=0.2,
    lost_invocation=0.05,
    cold=0.6,
    slow_start=0.2,
    throttle=0.02,
    conflict=0.1,
    index_lag=0.5,
    cloud_error=0.2,
    slow_cloud=0.25,
    lost_reply=0.1,
    torn_read=0.5,
)

# AWS does these on its best day, so even a calm run may have them.
ORDINARY = ("cold", "slow_start", "index_lag", "torn_read", "lost_reply")


def _require_injected(where, error):
    if "Throttling" not in "".join(traceback.format_exception(error)):
        raise Violation(f"{where}: {error!r}") from error


class Surroundings:
    def __init__(self, seed, patch, *, calm):
        self.rng = random.Random(seed)
        self.odds = Odds()
        self.calm = calm  # A calm run has only bad timing. Then nothing may wait for the sweep.
        self._rounds = 0
        self.trace = lambda text: None  # Told each request, event and call, for the replay of a seed.
        self.scheduler = Scheduler(1_800_000_000.0)
        self.table = table.Table(self.time, lambda: self.rng.uniform(0, 90) if self.chance("index_lag") else 0)
        self.injected = Counter()
        self._blobs, self._executions, self._waits = {}, set(), {}
        self.unstartable, self.hot = {}, {}  # Until when, by function and by kind of partition.
        self._install(patch, seed)
        self.scheduler.spawn("schedule", self._schedule)

    def time(self):
        return self.scheduler.now

    def chance(self, fault):
        hit = self.scheduler.actor is not None and self.rng.random() < getattr(self.odds, fault)
        self.injected[fault] += hit
        return hit

    def pause(self, seconds=None):
        """Half of a remote call: others run meanwhile, and this process may die."""
        actor = self.scheduler.actor
        if actor is None:
            return
        self.scheduler.sleep(
            seconds or (self.rng.uniform(1, 6) if self.chance("stall") else self.rng.uniform(0.001, 0.02))
        )
        if actor.process.killed:
            raise Killed
        if self.time() > actor.deadline:
            if actor.name == "act" and not self.odds.stall:
                raise Violation("A batch outlasted its function's time-out")
            raise Killed
        if actor.mortal and self.chance("crash"):
            actor.process.killed = True
            raise Killed

    def invoke(self, name, event=None, after=0.0):
        handler = FUNCTIONS[name].handle

        def work():
            if self.time() < self.unstartable.get(name, 0):
                self.injected["no_start"] += 1
                raise Killed
            self._rounds += name == "plan"
            if name == "plan" and self.chance("cold"):
                plan.forget()
            try:
                return handler(event) if event else handler()
            except Superseded:
                raise  # An overtaken driver misses a source that has been dropped. If it lasted, the stack would stick.
            except Exception as error:
                _require_injected(f"{name} raised", error)
                raise

        if name != "api" and self.chance("duplicate"):  # API Gateway repeats no request.
            self.scheduler.spawn(
                name, work, after=self.rng.choice([0, 0.05, 3, 200]), timeout=TIMEOUTS[name], mortal=True
            )
        return self.scheduler.spawn(name, work, after=after, timeout=TIMEOUTS[name], mortal=True)

    def _start_up(self):
        return self.rng.uniform(0.5, 4) if self.chance("slow_start") else 0.0

    def _invoke_later(self, FunctionName, InvocationType, Payload):
        self.pause()
        if not self.chance("lost_invocation"):
            self.invoke(FunctionName.rpartition("-")[2], json.loads(Payload), after=0.02 + self._start_up())
        self.pause()

    # Step Functions, following infra/state_machine.json

    def start_execution(self, stateMachineArn, name, input):
        self.pause()
        if name not in self._executions and not self.chance("lost_wake_up"):
            self._executions.add(name)
            self.scheduler.spawn("execution", lambda: self._execute(json.loads(input)), after=0.02)
        self.pause()

    def send_task_success(self, taskToken, output):
        self.pause()
        if taskToken not in self._waits:
            raise ClientError({"Error": {"Code": "TaskTimedOut"}}, "SendTaskSuccess")
        if not self.chance("lost_wake_up"):
            self.scheduler.wake(self._waits.pop(taskToken))

    def _execute(self, state):
        events = 0
        while True:
            for attempt in range(3):
                call = self.invoke("plan", state, after=attempt)
                self.scheduler.join(call)
                if not call.error:
                    break
            if call.error or self.chance("lost_execution"):
                return
            if call.result["next"] in ("done", "park"):
                self._expect_wake_up(state["root"])
            if call.result["next"] == "done":
                return
            state = call.result
            events += 7 + {"park": 6, "wait": 2, "plan": 0}[state["next"]]
            if events > HISTORY_LIMIT:
                raise Violation("An execution passed its limit of history events")
            if state["next"] == "wait":
                self.scheduler.sleep(state["seconds"])
            if state["next"] == "park":
                token = secrets.token_hex(8)
                self._waits[token] = self.scheduler.actor
                event = {key: state[key] for key in ("root", "epoch", "history")} | {"token": token}
                self.invoke("park", event, after=self._start_up())
                # A `park` that fails ends the wait.
                self.scheduler.sleep(4 if self.time() < self.unstartable.get("park", 0) else state["seconds"])
                self._waits.pop(token, None)

    def _expect_wake_up(self, root):
        """With no fault, a driver that rests on an unread message must be back before any timer or sweep."""
        unread, rounds = set(self.table.partitions.get(f"inbox#{root}", ())), self._rounds

        def check():
            if self._rounds == rounds and unread & set(self.table.partitions[f"inbox#{root}"]):
                raise Violation("A message did not wake the driver")

        if unread and self.calm:
            self.scheduler.spawn("watch", check, after=10 if self.odds.slow_start else 0.9)

    def _swept(self, root, taken):
        if taken and self.calm:
            raise Violation("A stack needed the sweep, with no fault")

    def _schedule(self):
        while True:
            self.scheduler.sleep(60)
            self.invoke("sweep")
            self.invoke("health")

    # S3, KMS and EventBridge

    def put_object(self, Bucket, Key, Body):
        self.pause()
        self._blobs[Key] = Body

    def get_object(self, Bucket, Key):
        return {"Body": io.BytesIO(self._blobs[Key])}

    def generate_data_key(self, **_):
        return {"CiphertextBlob": self.rng.randbytes(32)}

    def decrypt(self, CiphertextBlob, **_):
        return {"Plaintext": CiphertextBlob}

    def put_events(self, Entries):
        return {}

    def _dynamodb(self, operation, request):
        actor = self.scheduler.actor
        slow = operation == "TransactWriteItems" and self.chance("slow_commit")
        # A request may be held up for long enough that the stack has left the state in which the door admitted it.
        self.pause(self.rng.uniform(0.2, 20 if actor.name == "api" else 5) if slow else None)
        if actor and actor.mortal:
            if self.chance("throttle") or self._is_hot(request):  # After the client's own retries.
                raise table.error("ThrottlingException")
            if operation == "TransactWriteItems" and self.chance("conflict"):
                raise table.error("TransactionCanceledException", ["TransactionConflict"])
            if operation in ("PutItem", "UpdateItem") and table.may_conflict(request) and self.chance("conflict"):
                raise table.error("TransactionConflictException")
        if operation == "TransactWriteItems" and self.chance("torn_read"):
            with self.table.tearing(request, self.rng) as reply:
                self.pause(self.rng.uniform(0.02, 0.3))
            return reply
        # A transaction has a token, by which DynamoDB knows it again.
        if operation in ("PutItem", "UpdateItem", "DeleteItem") and self.chance("lost_reply"):
            self.table.call(operation, request)
            self.pause(self.rng.uniform(0.02, 0.3 if self.calm else 6))
        reply = self.table.call(operation, request, torn=actor is not None)
        self.pause()
        return reply

    def _is_hot(self, request):
        hot = [kind for kind, until in self.hot.items() if self.time() < until and f"'{kind}#" in str(request)]
        self.injected["hot_partition"] += bool(hot)
        return hot

    def _install(self, patch, seed):
        entropy = random.Random(seed)
        random.seed(seed)
        patch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=entropy.getrandbits(128), version=4))
        patch.setattr(secrets, "token_hex", lambda size=32: entropy.randbytes(size).hex())
        patch.setattr(time, "time", self.time)
        patch.setattr(time, "monotonic", self.time)
        patch.setattr(time, "time_ns", lambda: int(self.time() * 1e9))
        patch.setattr(time, "thread_time", lambda: 0.0)
        patch.setattr(time, "sleep", self.scheduler.sleep)
        patch.setattr(Connection, "_make_api_call", lambda _, operation, request: self._dynamodb(operation, request))
        functions = SimpleNamespace(invoke=self._invoke_later)
        patch.setattr(aws, "client", lambda service: functions if service == "lambda" else self)
        patch.setattr(logs, "bug", lambda message, error, **_: _require_injected(message, error))
        self.scheduler.stand_in_for_threads(patch)
        # Its default for `began` was bound to the real clock on import.
        from_event = Request.from_event
        patch.setattr(Request, "from_event", lambda event: dataclasses.replace(from_event(event), began=self.time()))
        patch.setattr(plan, "HANDOVER", HANDOVER)
        patch.setattr(sweep, "_count", self._swept)
        patch.setattr(telemetry.log._logger, "disabled", True)
        # What a warm function remembers, which would carry over from the last run.
        principal._identity.cache_clear()
        patch.setattr(keyring, "_wrapped", [])
        patch.setattr(keyring, "_read_at", 0.0)
        patch.setattr(sweep, "_upgraded", False)
        plan.forget()

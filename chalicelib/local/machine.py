"""Step Functions, for the deployed definition. Executions live in memory only: `sweep` replaces those that are lost."""

from __future__ import annotations

import asyncio
import json
import logging
import re
import string
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

from chalicelib.local import functions, states
from chalicelib.local.calls import AwsError, Call, Json
from chalicelib.local.execution import Execution
from chalicelib.local.loop import Loop
from chalicelib.local.shipped import shipped

ARN = "arn:aws:states:us-east-1:123456789012:stateMachine:latent-local"
# AWS refuses a name for 90 days. Remembering this many keeps memory flat.
REMEMBERED_NAMES = 2000

log = logging.getLogger(__name__)


def definition() -> str:
    text = shipped("infra/state_machine.json").read_text()
    # `$$` is Step Functions' own, and Template would halve it.
    return string.Template(text.replace("$$", "$$$$")).safe_substitute(Partition="aws", FunctionPrefix=functions.PREFIX)


class Machine:
    """Any thread may call it, but for its coroutines."""

    def __init__(self, loop: Loop, invoke: Callable[[str, Any], Awaitable[Any]]) -> None:
        self._loop, self._invoke = loop, invoke
        self.program = states.parse(definition())
        self._changed = threading.Condition()
        self._running: dict[str, str] = {}  # Each execution's input, by its name.
        self._ended: OrderedDict[str, None] = OrderedDict()
        self._tasks: set[asyncio.Task[None]] = set()
        self._tokens: dict[str, asyncio.Future[str]] = {}
        self._closed = False
        # Each is given the name and history of every execution that ends.
        self.observers: list[Callable[[str, list[Json]], None]] = []
        self.operations = {"StartExecution": self._start, "SendTaskSuccess": self._resume}

    def running(self) -> int:
        return len(self._running)

    def wait_idle(self, timeout: float = 30) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._running, timeout)

    def lose_executions(self) -> None:
        """Ends them all. A function that is running carries on, as it would in Lambda."""

        async def cancel() -> None:
            await asyncio.sleep(0)  # A task that is cancelled before its first step never cleans up after itself.
            for task in self._tasks:
                task.cancel()

        self._loop.run(cancel())

    def close(self) -> None:
        """From now on an execution is lost as soon as it is started."""
        with self._changed:
            self._closed = True
        self.lose_executions()
        self.wait_idle(2)

    async def try_out(self, given: Json) -> states.Failure | None:
        """Runs an execution that is on no record, to see whether it ends well."""
        return await Execution(self._invoke, self._tokens, keep_history=False).run(self.program, given)

    def _start(self, call: Call) -> Json:
        name, given = call.params.get("name", ""), call.params.get("input", "{}")
        if call.params["stateMachineArn"] != ARN:
            raise AwsError("StateMachineDoesNotExist", "State Machine Does Not Exist")
        if not re.fullmatch(r"[\w.-]{1,80}", name):
            raise AwsError("InvalidName", f"Invalid Name: {name!r}")
        arn, data = f"{ARN.replace('stateMachine', 'execution')}:{name}", json.loads(given)
        with self._changed:
            if name in self._ended or self._running.get(name, given) != given:
                raise AwsError("ExecutionAlreadyExists", f"Execution Already Exists: '{arn}'")
            if name not in self._running and not self._closed:
                self._running[name] = given
                self._loop.soon(lambda: self._loop.spawn(self._run(name, data)))
        return {"executionArn": arn, "startDate": datetime.now(UTC)}

    async def _run(self, name: str, given: Any) -> None:
        task = asyncio.current_task()
        assert task
        self._tasks.add(task)
        execution = Execution(self._invoke, self._tokens, keep_history=bool(self.observers))
        try:
            if failure := await execution.run(self.program, given):
                log.error("Execution %s failed: %s", name, failure)
            for observe in self.observers:
                observe(name, execution.history)
        finally:
            self._tasks.discard(task)
            with self._changed:
                del self._running[name]
                self._ended[name] = None
                if len(self._ended) > REMEMBERED_NAMES:
                    self._ended.popitem(last=False)
                self._changed.notify_all()

    def _resume(self, call: Call) -> Json:
        waiting = self._tokens.pop(call.params["taskToken"], None)
        if waiting is None:
            raise AwsError("TaskTimedOut", "Task Timed Out: 'Provided task does not exist anymore'")
        self._loop.soon(lambda: None if waiting.done() else waiting.set_result(call.params["output"]))
        return {}

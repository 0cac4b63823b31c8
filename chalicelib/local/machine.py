"""Step Functions: runs the deployed definition on moto's interpreter. Executions live in memory only."""

from __future__ import annotations

import io
import json
import logging
import re
import string
import threading
from collections import OrderedDict
from collections.abc import Callable
from datetime import UTC, datetime

from chalicelib.local import moto_internals
from chalicelib.local.intercept import AwsError, Call, Json
from chalicelib.local.shipped import shipped

ARN = "arn:aws:states:us-east-1:123456789012:stateMachine:latent"
FUNCTION_PREFIX = "arn:aws:lambda:us-east-1:123456789012:function:latent-local-"
# AWS refuses a name for 90 days. Remembering this many keeps memory flat.
REMEMBERED_NAMES = 2000

log = logging.getLogger(__name__)


def definition() -> str:
    text = shipped("infra/state_machine.json").read_text()
    # `$$` is Step Functions' own, and Template would halve it.
    return string.Template(text.replace("$$", "$$$$")).safe_substitute(Partition="aws", FunctionPrefix=FUNCTION_PREFIX)


class Machine:
    def __init__(self, invoke: Callable[[str, Json], object], program: object) -> None:
        self._invoke, self._program = invoke, program
        self._changed = threading.Condition()
        self._running: dict[str, moto_internals.Execution] = {}
        self._inputs: OrderedDict[str, str] = OrderedDict()
        self._stopped = False
        # Each is given the name and history of every execution that ends.
        self.observers: list[Callable[[str, list[Json]], None]] = []
        self.operations = {"StartExecution": self._start, "SendTaskSuccess": self._resume}
        moto_internals.route_lambda(self._lambda)

    def running(self) -> dict[str, list[Json]]:
        """The histories so far, by execution name."""
        with self._changed:
            return {name: execution.history() for name, execution in self._running.items()}

    def wait_idle(self, timeout: float = 30) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._running, timeout)

    def lose_executions(self) -> None:
        """Ends them all. A function that is running carries on, as it would in Lambda."""
        with self._changed:
            for execution in self._running.values():
                execution.stop()

    def close(self) -> None:
        self._stopped = True
        self.lose_executions()
        self.wait_idle(2)

    def _start(self, call: Call) -> Json:
        name, given = call.params.get("name", ""), call.params.get("input", "{}")
        if call.params["stateMachineArn"] != ARN or self._stopped:
            raise AwsError("StateMachineDoesNotExist", "State Machine Does Not Exist")
        if not re.fullmatch(r"[\w.-]{1,80}", name):
            raise AwsError("InvalidName", f"Invalid Name: {name!r}")
        arn = f"{ARN.replace('stateMachine', 'execution')}:{name}"
        with self._changed:
            if name not in self._inputs and name not in self._running:
                self._running[name] = moto_internals.Execution(self._program, ARN, arn, json.loads(given))
                self._inputs[name] = given
                if len(self._inputs) > REMEMBERED_NAMES:
                    self._inputs.popitem(last=False)
                threading.Thread(target=self._run, args=(name,), daemon=True).start()
            elif name not in self._running or self._inputs.get(name, given) != given:
                raise AwsError("ExecutionAlreadyExists", f"Execution Already Exists: '{arn}'")
        return {"executionArn": arn, "startDate": datetime.now(UTC)}

    def _run(self, name: str) -> None:
        execution = self._running[name]
        try:
            execution.run()
            history = execution.history()
            if not execution.stopped and (failure := history[-1].get("executionFailedEventDetails")):
                log.error("Execution %s failed: %s", name, failure)
            for observe in self.observers:
                observe(name, history)
        finally:
            with self._changed:
                del self._running[name]
                self._changed.notify_all()

    def _resume(self, call: Call) -> Json:
        with self._changed:
            if not any(e.resume(call.params["taskToken"], call.params["output"]) for e in self._running.values()):
                raise AwsError("InvalidToken", "Invalid Token")
        return {}

    def _lambda(self, FunctionName: str, Payload: bytes) -> Json:
        name = FunctionName.removeprefix(FUNCTION_PREFIX)
        reply: Json = {"StatusCode": 200}
        try:
            result = json.dumps(self._invoke(name, json.loads(Payload)))
        except Exception as error:
            if not self._stopped:
                log.exception("Function %s failed", name)
            result = json.dumps({"errorType": type(error).__name__, "errorMessage": str(error)})
            reply["FunctionError"] = "Unhandled"
        return {**reply, "Payload": io.BytesIO(result.encode())}

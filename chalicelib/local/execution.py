"""One run of a state machine. It is a coroutine, so while it waits it holds no thread."""

from __future__ import annotations

import asyncio
import json
import random
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

from chalicelib.local import states
from chalicelib.local.calls import Json
from chalicelib.local.functions import FunctionError
from chalicelib.local.states import Failure, fill, select

MAX_EVENTS = 25_000
MAX_PAYLOAD = 256 * 1024


class Execution:
    def __init__(
        self,
        invoke: Callable[[str, Any], Awaitable[Any]],
        tokens: dict[str, asyncio.Future[str]],
        keep_history: bool,
    ) -> None:
        """While a task waits for its token, `tokens` holds the future that takes the output."""
        self._invoke, self._tokens = invoke, tokens
        self._events, self._keep_history = 0, keep_history
        self.history: list[Json] = []  # Step Functions' kinds of event, with less detail.

    async def run(self, program: states.Program, given: Any) -> Failure | None:
        self._record("ExecutionStarted")
        try:
            await self._program(program, given)
        except Failure as failure:
            self._record("ExecutionFailed", executionFailedEventDetails=_described(failure))
            return failure
        except asyncio.CancelledError:
            self._record("ExecutionAborted")
        else:
            self._record("ExecutionSucceeded")
        return None

    def _record(self, kind: str, **details: Any) -> None:
        self._events += 1
        if self._keep_history:
            self.history.append({"type": kind, **details})

    async def _program(self, program: states.Program, data: Any) -> Any:
        name: str | None = program.start_at
        while name:
            if self._events >= MAX_EVENTS:
                raise Failure("States.Runtime", f"The execution reached the limit of {MAX_EVENTS} history events")
            state, entered = program.states[name], name
            kind = type(state).__name__
            self._record(f"{kind}StateEntered", stateEnteredEventDetails={"name": entered, "input": data})
            name, data = await self._state(state, data)
            self._record(f"{kind}StateExited", stateExitedEventDetails={"name": entered, "output": data})
        return data

    async def _state(self, state: states.State, data: Any) -> tuple[str | None, Any]:
        """The next state's name and input."""
        match state:
            case states.Task():
                return await self._task(state, data)
            case states.Wait():
                await asyncio.sleep(_seconds(select(state.seconds_path, data) if state.seconds_path else state.seconds))
                return state.next, data
            case states.Choice():
                chosen = (rule.next for rule in state.choices if select(rule.variable, data) == rule.string_equals)
                if following := next(chosen, state.default):
                    return following, data
                raise Failure("States.NoChoiceMatched")
            case states.Succeed():
                return None, data

    async def _task(self, state: states.Task, data: Any) -> tuple[str | None, Any]:
        retries: Counter[int] = Counter()
        while True:
            try:
                result = await self._attempt(state, data)
                return state.next, result if state.result_path else data
            except Failure as failure:
                # Only the first retrier that names the error counts, even once it is used up.
                retrier = next((each for each in state.retry if each.handles(failure.name)), None)
                if retrier is None or retries[id(retrier)] >= retrier.max_attempts:
                    for catcher in state.catch:
                        if catcher.handles(failure.name):
                            caught = {"Error": failure.name, "Cause": failure.cause}
                            return catcher.next, caught if catcher.result_path else data
                    raise
            pause = retrier.interval_seconds * retrier.backoff_rate ** retries[id(retrier)]
            pause = min(pause, retrier.max_delay_seconds)
            retries[id(retrier)] += 1
            await asyncio.sleep(random.uniform(0, pause) if retrier.jitter_strategy == "FULL" else pause)

    async def _attempt(self, state: states.Task, data: Any) -> Any:
        kind = "Task" if state.resource == states.WITH_TOKEN else "LambdaFunction"
        path = state.timeout_seconds_path
        limit = _seconds(select(path, data)) if path else state.timeout_seconds
        self._record(f"{kind}Scheduled")
        self._record(f"{kind}Started")
        try:
            async with asyncio.timeout(limit):
                output = await (self._with_token if kind == "Task" else self._call)(state, data)
        except TimeoutError:
            self._record(f"{kind}TimedOut")
            raise Failure("States.Timeout") from None
        except FunctionError as error:
            failure = Failure(error.kind, error.message)
            self._record(f"{kind}Failed", details=_described(failure))
            raise failure from None
        if len(output) > MAX_PAYLOAD:
            raise Failure("States.Runtime", f"A task's result is larger than {MAX_PAYLOAD} bytes")
        self._record(f"{kind}Succeeded")
        return json.loads(output)

    async def _call(self, state: states.Task, data: Any) -> str:
        event = fill(state.parameters, data, {}) if state.parameters else data
        try:
            return json.dumps(await self._invoke(state.resource, event))
        except TypeError as error:
            raise FunctionError("Runtime.MarshalError", str(error)) from None

    async def _with_token(self, state: states.Task, data: Any) -> str:
        token = secrets.token_urlsafe(24)
        output = self._tokens[token] = asyncio.Future[str]()
        try:
            call = fill(state.parameters or {}, data, {"Task": {"Token": token}})
            await self._invoke(call["FunctionName"], call["Payload"])
            self._record("TaskSubmitted")
            return await output
        finally:
            self._tokens.pop(token, None)


def _seconds(value: object) -> int:
    if not isinstance(value, int) or value < 0:
        raise Failure("States.Runtime", f"{value!r} is not a whole number of seconds")
    return value


def _described(failure: Failure) -> Json:
    return {"error": failure.name, "cause": failure.cause}

"""The part of the Amazon States Language that the local runtime implements.

A definition is read into these records, and whatever they lack is refused by name before anything runs.
"""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from chalicelib.local.calls import Json
from chalicelib.local.database import StateError

WITH_TOKEN = "arn:aws:states:::lambda:invoke.waitForTaskToken"
_FUNCTION = re.compile(r"arn:aws:lambda:[\w-]+:\d+:function:[\w-]+")
# Paths are dotted names: into the state's input, or after `$$` to the task's token.
_PATH = re.compile(r"\$(\.\w+)*|\$\$\.Task\.Token")


class Failure(Exception):
    """An error that Retry and Catch can name."""

    def __init__(self, name: str, cause: str = "") -> None:
        super().__init__(f"{name}: {cause}")
        self.name, self.cause = name, cause


def select(path: str, given: Any, context: Json | None = None) -> Any:
    start, *names = path.split(".")
    found = context if start == "$$" else given
    for name in names:
        if not isinstance(found, dict) or name not in found:
            raise Failure("States.Runtime", f"The path {path} finds nothing")
        found = found[name]
    return found


def fill(template: Json, given: Any, context: Json) -> Json:
    """A task's Parameters, with each field whose name ends in `.$` looked up."""
    return {
        name.removesuffix(".$"): select(value, given, context)
        if name.endswith(".$")
        else fill(value, given, context)
        if isinstance(value, dict)
        else value
        for name, value in template.items()
    }


def _check_path(path: object) -> None:
    if path is not None and not _PATH.fullmatch(str(path)):
        raise ValueError(f"the path {path}")


def _check_template(template: Json | None) -> None:
    for name, value in (template or {}).items():
        if name.endswith(".$"):
            _check_path(value)
        elif isinstance(value, dict):
            _check_template(value)
        elif isinstance(value, list):
            raise ValueError(f"the list in {name}")


class _Part(msgspec.Struct, rename="pascal", forbid_unknown_fields=True, kw_only=True):
    comment: str = ""


class Handler(_Part, kw_only=True):
    error_equals: list[str]

    def handles(self, error: str) -> bool:
        if error == "States.Runtime":
            return False
        wildcards = ("States.ALL",) if error == "States.Timeout" else ("States.ALL", "States.TaskFailed")
        return any(each in self.error_equals for each in (error, *wildcards))


class Retrier(Handler, kw_only=True):
    interval_seconds: int = 1
    backoff_rate: float = 2
    max_attempts: int = 3
    max_delay_seconds: int = 31_622_400
    jitter_strategy: Literal["FULL", "NONE"] = "NONE"


class Catcher(Handler, kw_only=True):
    next: str
    result_path: Literal["$"] | None = "$"


class _State(_Part, tag_field="Type", tag=True, kw_only=True):
    pass


class _Step(_State, kw_only=True):
    next: str | None = None
    end: bool = False

    def __post_init__(self) -> None:
        if bool(self.next) == self.end:
            raise ValueError("a state with both or neither of Next and End")


class Task(_Step, kw_only=True):
    resource: str
    parameters: Json | None = None
    result_path: Literal["$"] | None = "$"
    timeout_seconds: Annotated[int, msgspec.Meta(gt=0)] | None = None
    timeout_seconds_path: str | None = None
    retry: list[Retrier] = []
    catch: list[Catcher] = []

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_template(self.parameters)
        _check_path(self.timeout_seconds_path)
        if self.resource == WITH_TOKEN:
            if (names := {name.removesuffix(".$") for name in self.parameters or ()}) != {"FunctionName", "Payload"}:
                raise ValueError(f"the Parameters {sorted(names)}")
        elif not _FUNCTION.fullmatch(self.resource):
            raise ValueError(f"the Resource {self.resource}")


class Wait(_Step, kw_only=True):
    seconds: int | UnsetType = UNSET
    seconds_path: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_path(self.seconds_path)
        if (self.seconds is UNSET) == (self.seconds_path is None):
            raise ValueError("a Wait with both or neither of Seconds and SecondsPath")


class Rule(_Part, kw_only=True):
    variable: str
    string_equals: str
    next: str

    def __post_init__(self) -> None:
        _check_path(self.variable)


class Choice(_State, kw_only=True):
    choices: list[Rule]
    default: str | None = None


class Succeed(_State):
    pass


State = Task | Wait | Choice | Succeed


class Program(_Part, kw_only=True):
    start_at: str
    states: dict[str, State]

    def __post_init__(self) -> None:
        named: list[str | None] = [self.start_at]
        for state in self.states.values():
            named += [state.next] if isinstance(state, _Step) else []
            named += [each.next for each in state.catch] if isinstance(state, Task) else []
            named += [state.default, *(each.next for each in state.choices)] if isinstance(state, Choice) else []
        if missing := [name for name in named if name and name not in self.states]:
            raise ValueError(f"a transition to {missing[0]}, which is no state")


def parse(definition: str) -> Program:
    try:
        return msgspec.json.decode(definition, type=Program)
    except msgspec.DecodeError as error:
        raise StateError(f"The state machine has something that latent serve does not implement: {error}") from None

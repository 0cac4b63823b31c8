"""What the server and its workers say to each other, over socket pairs that nothing else can reach."""

from __future__ import annotations

import asyncio
import pickle
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from chalicelib.local.calls import Call, Json
from chalicelib.local.clock import Course
from chalicelib.local.functions import Function, FunctionError

_LENGTH = struct.Struct("!I")


class Setup(NamedTuple):
    state: Path
    master_key: bytes
    trace: Path | None


class Run(NamedTuple):
    number: int
    function: Function
    event: Any
    course: Course


class Leave(NamedTuple):
    """The server is stopping, and waits for what is running."""


class Ran(NamedTuple):
    number: int
    result: Any
    error: FunctionError | None


class Ask(NamedTuple):
    """A call to Step Functions or Lambda, which the server answers."""

    number: int
    call: Call


class Answer(NamedTuple):
    number: int
    reply: Json
    error: tuple[str, str, int] | None  # An AwsError's code, message and status.


class Measure(NamedTuple):
    """One of the metrics that go to CloudWatch on AWS."""

    name: str
    value: float


def pack(message: object) -> bytes:
    data = pickle.dumps(message)
    return _LENGTH.pack(len(data)) + data


def read(file: BinaryIO) -> Any:
    """Raises EOFError once the other side is gone."""

    def exactly(count: int) -> bytes:
        if len(data := file.read(count)) < count:
            raise EOFError
        return data

    return pickle.loads(exactly(*_LENGTH.unpack(exactly(_LENGTH.size))))


async def receive(reader: asyncio.StreamReader) -> Any:
    """Likewise."""
    return pickle.loads(await reader.readexactly(*_LENGTH.unpack(await reader.readexactly(_LENGTH.size))))

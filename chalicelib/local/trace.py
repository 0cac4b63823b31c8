"""Records, as JSON lines, each AWS call with the function that made it, and each execution's history."""

import contextlib
import contextvars
import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

from chalicelib.local.aws import LocalAws
from chalicelib.local.intercept import Call, Json


def summary(call: Call) -> Json:
    """What the call touched and cost, without the data."""
    params, used = call.params, call.reply.get("ConsumedCapacity", [])
    return {
        "handler": call.handler,
        "service": call.service,
        "operation": call.operation,
        "index": params.get("IndexName"),
        "key": params.get("Key") if call.service == "s3" else None,
        "writes": [kind for entry in params.get("TransactItems", ()) for kind in entry],
        "units": sum(part["CapacityUnits"] for part in (used if isinstance(used, list) else [used])),
        "error": call.error,
    }


@contextlib.contextmanager
def follow_thread_pools() -> Iterator[None]:
    """Work that a function hands to a thread pool still counts as that function's."""
    submit = ThreadPoolExecutor.submit

    def in_context(pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        return submit(pool, contextvars.copy_context().run, work, *args, **named)

    with patch.object(ThreadPoolExecutor, "submit", in_context):
        yield


@contextlib.contextmanager
def record(local: LocalAws, path: Path) -> Iterator[None]:
    lock = threading.Lock()
    with path.open("a", buffering=1) as file, follow_thread_pools():

        def write(line: Json) -> None:
            with lock:
                if not file.closed:
                    file.write(json.dumps(line, default=str) + "\n")

        local.observers.append(lambda call: write(summary(call)))
        local.machine.observers.append(lambda name, history: write({"execution": name, "history": history}))
        yield

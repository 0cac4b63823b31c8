"""Failures that a test asks for. They are not saved across a restart."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

NO_HOST = "No valid host was found. "


@dataclass
class Fault:
    method: str
    pattern: re.Pattern[str]
    times: int | None
    skip: int = 0
    status: int = 500
    body: Any = None
    when: str = "before"
    headers: Mapping[str, str] | None = None
    lands_after: float = 0.0


class Faults:
    def __init__(self) -> None:
        self._faults: list[Fault] = []
        self._lock = threading.Lock()

    def add(
        self,
        method: str,
        path_regex: str,
        *,
        status: int = 500,
        body: Any = None,
        times: int | None = 1,
        when: str = "before",
        headers: Mapping[str, str] | None = None,
        lands_after: float = 0.0,
        skip: int = 0,
    ) -> None:
        """Answer `status` to the next `times` matching requests (None: all), after letting `skip` of them through.

        `method` may be `*`. `path_regex` is searched for in the path below the cloud's URL, without the query. With
        `when="after"` the request still takes effect; with `lands_after` it does so that many seconds later. `body` is
        bytes, text or JSON, and by default an error in the service's own shape. Status 0 drops the connection.
        """
        if when not in ("before", "after"):
            raise ValueError(f"when must be 'before' or 'after', not {when!r}.")
        if not (status == 0 or 200 <= status <= 599) or lands_after < 0 or skip < 0:
            raise ValueError("status must be an HTTP status or 0, and neither lands_after nor skip may be negative.")
        sent = dict(headers or {})
        self._add(Fault(method.upper(), re.compile(path_regex), times, skip, status, body, when, sent, lands_after))

    def fail_build(
        self, name_regex: str = "", *, kind: str = "server", times: int | None = 1, message: str = NO_HOST
    ) -> None:
        """Let the next servers (or volumes) whose names match be accepted, and then end in an error state."""
        if kind not in ("server", "volume"):
            raise ValueError(f"kind must be 'server' or 'volume', not {kind!r}.")
        self._add(Fault(f"build {kind}", re.compile(name_regex), times, body=message))

    def clear(self) -> None:
        with self._lock:
            self._faults.clear()

    def for_request(self, method: str, path: str) -> Fault | None:
        return self._take((method, "*"), path)

    def for_build(self, kind: str, name: str) -> str | None:
        fault = self._take((f"build {kind}",), name)
        return None if fault is None else str(fault.body)

    def _add(self, fault: Fault) -> None:
        if fault.times is not None and fault.times < 1:
            raise ValueError("times must be at least 1, or None for always.")
        with self._lock:
            self._faults.append(fault)

    def _take(self, methods: tuple[str, ...], text: str) -> Fault | None:
        with self._lock:
            for position, fault in enumerate(self._faults):
                if fault.method not in methods or not fault.pattern.search(text):
                    continue
                if fault.skip:
                    fault.skip -= 1
                    continue
                if fault.times is not None:
                    fault.times -= 1
                    if not fault.times:
                        del self._faults[position]
                return fault
        return None

"""Users' regular expressions, run with a time limit."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import math
import re
import time
from collections.abc import Iterator
from typing import Any

TIMEOUT = 1.0
MAX_SECONDS = 5.0  # Of processor time, for all the patterns of a template.
_MAX_LENGTH = 20_000
_MAX_UNROLLED = 200_000
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(\d+)(?:,\d*)?\}|.", re.DOTALL)
_MISLEADING = re.compile(r"\(\?(#|[a-zA-Z0-9]*[xV])|\[:\^?\w+:\]")  # Comments, verbose mode and nested sets.

_deadline = contextvars.ContextVar("deadline", default=math.inf)


@contextlib.contextmanager
def one_allowance() -> Iterator[None]:
    """Within it, patterns share MAX_SECONDS, so that many slow ones cannot add up."""
    token = _deadline.set(time.thread_time() + MAX_SECONDS)
    try:
        yield
    finally:
        _deadline.reset(token)


def _check_deadline() -> None:
    if time.thread_time() > _deadline.get():
        raise ValueError(f"The template's patterns together took longer than the limit of {MAX_SECONDS:g} s")


@functools.lru_cache(maxsize=64)
def compile_pattern(pattern: str, flags: int = 0) -> Any:
    """Raises ValueError. Give `timeout=TIMEOUT` to each method of the result."""
    import regex

    _check_deadline()
    if len(pattern) > _MAX_LENGTH or _unrolled_length(pattern) > _MAX_UNROLLED:
        raise ValueError("the pattern is too long, or its repeat counts are too large")
    try:
        return regex.compile(pattern, flags | regex.VERSION0, cache_pattern=False)
    except Exception as error:  # Besides its own error, the library lets several of Python's through.
        raise ValueError(str(error)) from None


def matches_whole(pattern: str, text: str) -> bool:
    """Heat's rule: the first match from the start must reach the end. Raises ValueError if it takes too long."""
    _check_deadline()
    try:
        match = compile_pattern(pattern).match(text, timeout=TIMEOUT)
    except (TimeoutError, MemoryError):
        raise ValueError(f'Matching the pattern "{pattern}" took longer than the limit of {TIMEOUT:g} s') from None
    return match is not None and match.end() == len(text)


def _unrolled_length(pattern: str) -> int:
    """The library writes counted repeats out when it compiles, and no time limit covers that."""
    if _MISLEADING.search(pattern):  # The brackets cannot be trusted, so assume that every count nests.
        counts = (re.sub(r"\s|#.*", "", count)[:10] for count in re.findall(r"\{((?:[\d\s]|#.*)+)", pattern))
        return math.prod(max(int(count or 1), 1) for count in counts)
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[1]:
            grown = last * max(int(token[1][:10]), 1)
            groups[-1] += grown - last
            last = grown
        elif token[0] == "(":
            groups.append(0)
        else:
            last = groups.pop() + 1 if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
        if groups[-1] > _MAX_UNROLLED:
            break
    return sum(groups)

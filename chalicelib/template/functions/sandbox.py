"""Runs the yaql library within limits of time and memory."""

from __future__ import annotations

import functools
import threading
from typing import Any

import yaql

from chalicelib.template.functions.base import Refusal
from chalicelib.template.plain import plain

_OPTIONS = {"yaql.limitIterators": 200, "yaql.memoryQuota": 10_000, "yaql.convertSetsToLists": True}
_parsing = threading.Lock()  # The parser keeps its state in itself.


@functools.cache
def _engine() -> Any:
    return yaql.YaqlFactory().create(_OPTIONS)


@functools.cache
def _context() -> Any:
    return yaql.create_context()


def parse(expression: str) -> Any:
    try:
        with _parsing:
            return _engine()(expression)
    except Exception as error:
        raise Refusal("Bad expression {}.", error) from None


def run(statement: Any, data: Any) -> Any:
    try:
        return plain(statement.evaluate({"data": data}, _context().create_child_context()))
    except Exception as error:  # A query can reach any of Python's own errors.
        raise Refusal("The query failed: {}", str(error) or type(error).__name__) from None

"""The `yaql` function. The library is slow to load, so it is loaded by the first query."""

from __future__ import annotations

from typing import Any

from chalicelib.template.functions.base import Refusal
from chalicelib.template.values import kind_of


def check_expression(expression: Any) -> Any:
    if not isinstance(expression, str):
        raise Refusal(f'The "expression" argument must contain a string, not {kind_of(expression)}.')
    from chalicelib.template.functions import sandbox

    return sandbox.parse(expression)


def query(args: dict[str, Any]) -> Any:
    statement = check_expression(args["expression"])
    from chalicelib.template.functions import sandbox

    return sandbox.run(statement, args.get("data", {}))

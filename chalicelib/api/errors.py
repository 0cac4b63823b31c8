"""Turn any exception into what its caller is told."""

from __future__ import annotations

import dataclasses
import re
import traceback

from chalicelib.api.http import ApiError, Request
from chalicelib.cloud.errors import CloudError, Unauthorized
from chalicelib.driver.telemetry import log
from chalicelib.store.items import NewerFormat
from chalicelib.template.problems import Problem, TemplateError, at_most, dotted

MAX_PROBLEMS = 50
# A long name must not crowd out what is wrong with it.
_LONG_WORD = re.compile(r"(?<!\S)(\S{600})\S+")


def explain(error: Exception, request: Request) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, TemplateError):
        lines = [_LONG_WORD.sub(r"\1...", _line(problem))[:2000] for problem in at_most(error.problems, MAX_PROBLEMS)]
        kind = error.problems[0].kind
        return ApiError(403 if kind == "Forbidden" else 400, "\n".join(lines), kind)
    if isinstance(error, Unauthorized):
        return ApiError(401, "The request you have made requires authentication.")
    if isinstance(error, CloudError | NewerFormat):
        return ApiError(503, str(error), headers={"Retry-After": "2"})
    # An exception's text may quote a secret, so only its class and its place are logged.
    trace = "".join(traceback.format_tb(error.__traceback__))
    log.error("A request failed", request=request.id, error=type(error).__name__, trace=trace)
    return ApiError(500, f"Latent failed to answer. Its log has the cause, under the request {request.id}.")


def _line(problem: Problem) -> str:
    """A parameter that a property cannot get is reported in Heat's form, stray colons included, which clients match."""
    if problem.path[2:3] != ("properties",) or problem.path[-1] != "get_param":
        return str(problem)
    return f"Property error: : {dotted(problem.path[:-1])}: : {dataclasses.replace(problem, path=())}"

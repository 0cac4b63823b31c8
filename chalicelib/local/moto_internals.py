"""Everything that the local runtime takes from moto's private code, which is why moto is pinned.

It takes the two parts that interpret a language: DynamoDB's expressions and the Amazon States Language. It leaves
moto's storage, which is neither atomic nor durable and slows with the table's size, and its HTTP dispatch.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import logging
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any
from unittest.mock import Mock

from chalicelib.local.intercept import AwsError, Json


def _load(name: str) -> Any:
    return importlib.import_module(f"moto.{name}")


@contextlib.contextmanager
def _without(*names: str) -> Iterator[None]:
    absent = [name for name in names if name not in sys.modules]
    sys.modules.update({name: Mock() for name in absent})
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


# The interpreter imports its Batch and Logs integrations, and through them all of EC2: a second and 140 MiB.
with _without("moto.batch.utils", "moto.logs.models"):
    _worker = _load("stepfunctions.parser.backend.execution_worker")
_lambda = _load("stepfunctions.parser.asl.component.state.exec.state_task.lambda_eval_utils")
_details = _load("stepfunctions.parser.asl.eval.evaluation_details")
_callback = _load("stepfunctions.parser.asl.eval.callback.callback")
_comparisons = _load("dynamodb.comparisons")
_types = _load("dynamodb.models.dynamo_type")
_syntax = _load("dynamodb.parsing.expressions")
_validators = _load("dynamodb.parsing.validators")
_executors = _load("dynamodb.parsing.executors")
_keys = _load("dynamodb.parsing.key_condition_expression")
_responses = _load("dynamodb.responses")
_utilities = _load("dynamodb.models.utilities")
_MotoError: type[Exception] = _load("core.exceptions").JsonRESTError

# It would parse each JSONPath anew at every use, and log each caught time-out as an error.
for _name in ("utils.json_path", "component.common.path.result_path"):
    _module = _load(f"stepfunctions.parser.asl.{_name}")
    _module.parse = functools.cache(_module.parse)
logging.getLogger("moto.stepfunctions").setLevel(logging.CRITICAL)

_KEYS = {"pk": "S", "sk": "S", "shard": "S", "due": "N"}
_TABLE = SimpleNamespace(
    hash_key_attr="pk",
    range_key_attr="sk",
    table_key_attrs=["pk", "sk"],
    attribute_keys=list(_KEYS),
    attr=[{"AttributeName": name, "AttributeType": kind} for name, kind in _KEYS.items()],
)


@contextlib.contextmanager
def _as_validation_errors() -> Iterator[None]:
    try:
        yield
    except (_MotoError, ValueError, KeyError) as error:
        raise AwsError("ValidationException", getattr(error, "message", str(error))) from error


def _item(attributes: Json) -> Any:
    # Item() would keep every instance for ever, and measure the whole item again for each attribute.
    item = object.__new__(_types.Item)
    item.attrs = {name: _types.DynamoType(value) for name, value in attributes.items()}
    item.hash_key, item.range_key = item.attrs.get("pk"), item.attrs.get("sk")
    return item


@functools.lru_cache(maxsize=256)
def _condition(expression: str, names_and_values: str) -> Any:
    return _comparisons.get_filter_expression(expression, *json.loads(names_and_values))


_update_tree = functools.lru_cache(maxsize=256)(_syntax.UpdateExpressionParser.make)


def _placeholders(request: Json) -> tuple[Json, Json]:
    return request.get("ExpressionAttributeNames", {}), request.get("ExpressionAttributeValues", {})


def condition(request: Json, field: str) -> Callable[[Json | None], bool]:
    """The test that the request's ConditionExpression or FilterExpression makes of an item."""
    if field not in request:
        return lambda item: True
    with _as_validation_errors():
        tree = _condition(request[field], json.dumps(_placeholders(request)))
    return lambda item: bool(tree.expr(_item(item) if item else None))


def updated(request: Json, old: Json) -> Json:
    """The item after the request's UpdateExpression."""
    names, values = _placeholders(request)
    item = _item(old)
    with _as_validation_errors():
        tree = _update_tree(request["UpdateExpression"])
        checked = _validators.UpdateExpressionValidator(tree, names, values, item, _TABLE).validate()
        checked.normalize()
        _executors.UpdateExpressionExecutor(checked, item, names).execute()
    new: Json = json.loads(_utilities.dynamo_json_dump(item.attrs))
    return new


def projected(request: Json, item: Json) -> Json:
    if "ProjectionExpression" not in request:
        return item
    with _as_validation_errors():
        paths = _responses.ProjectionExpressionParser(
            request["ProjectionExpression"], _placeholders(request)[0]
        ).parse()
    if any(len(path) > 1 or "[" in path[0] for path in paths):
        raise AwsError("ValidationException", "The local table projects whole attributes only")
    return {name: item[name] for (name,) in paths if name in item}


def key_condition(request: Json, hash_key: str, range_key: str) -> tuple[Json, str, list[Json]]:
    """The partition's value, then the sort key's comparison (empty for none) and its operands."""
    names, values = _placeholders(request)
    schema = [{"AttributeName": hash_key, "KeyType": "HASH"}, {"AttributeName": range_key, "KeyType": "RANGE"}]
    with _as_validation_errors():
        hashes, ranges, _ = _keys.parse_expression(request["KeyConditionExpression"], values, names, schema)
    return (hashes[0][1], ranges[0][1], ranges[0][2]) if ranges else (hashes[0][1], "", [])


def parse_machine(definition: str) -> Any:
    return _worker.AmazonStateLanguageParser.parse(definition)[0]


def route_lambda(invoke: Callable[..., Json]) -> None:
    """Task states call `invoke` as they would a Lambda client's method."""
    client = SimpleNamespace(invoke=invoke)

    def client_for(**_: Any) -> Any:
        _worker.TMP_THREADS.clear()  # Only ever appended to.
        return client

    _lambda.boto_client_for = client_for


class Execution:
    """One run of a parsed state machine. Runs share the parse, as all their state is in their environment."""

    def __init__(self, program: Any, machine_arn: str, arn: str, given: Any) -> None:
        _, _, _, region, account, _, machine = machine_arn.split(":")
        role = f"arn:aws:iam::{account}:role/{machine}"
        details = _details.EvaluationDetails(
            _details.AWSExecutionDetails(account, region, role),
            _details.ExecutionDetails(arn, arn.rpartition(":")[2], role, given, datetime.now(UTC)),
            _details.StateMachineDetails(machine_arn, machine, "STANDARD", ""),
        )
        self._worker = _worker.ExecutionWorker(details, SimpleNamespace(terminated=lambda: None), None, {})
        self.stopped = False
        self._env = env = self._worker._get_evaluation_environment()
        self._worker._get_evaluation_entrypoint = lambda: program
        self._worker._get_evaluation_environment = lambda: env

    def run(self) -> None:
        self._worker._execution_logic()

    def history(self) -> list[Json]:
        return list(self._env.event_manager._history_event_list)

    def resume(self, token: str, output: str) -> bool:
        """False if the token is not this execution's."""
        endpoint = self._env.callback_pool_manager.get(token)
        if endpoint is None:
            return False
        if endpoint._notify_event.is_set():
            raise AwsError("TaskTimedOut", "Task Timed Out: 'Provided task does not exist anymore'")
        endpoint.notify(_callback.CallbackOutcomeSuccess(token, output))
        return True

    def stop(self) -> None:
        self.stopped = True
        self._env.set_stop(datetime.now(UTC), None, None)
        for endpoint in list(self._env.callback_pool_manager._pool.values()):
            endpoint.interrupt_all()

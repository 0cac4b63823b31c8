"""What Chalice cannot set on the API and the functions that it has made. A plain `chalice deploy` keeps it."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import boto3
from botocore.exceptions import ClientError

from infra import core
from infra.stage import FUNCTIONS, ROOT, Stage

GATEWAY_STAGE = "api"
THROTTLE = 1000  # Requests a second: the polls of 30,000 guests.
# No path, query or header, which may hold a guest's token. The API's own log has the route, under the same id.
ACCESS_LOG = {
    "request": "$context.requestId",
    "time": "$context.requestTime",
    "source": "$context.identity.sourceIp",
    "method": "$context.httpMethod",
    "status": "$context.status",
    "milliseconds": "$context.responseLatency",
    "error": "$context.error.responseType",
}
# Seconds for which Lambda may keep an event that it has not run. By then `plan` has offered the batch again, or the
# schedule has fired again. Lambda's own six hours of retries would only pile up behind an outage.
EVENT_AGE = {"act": 120, "sweep": 60, "health": 60}


def _record_path(stage: Stage) -> Path:
    return ROOT / ".chalice/deployed" / f"{stage.name}.json"


def _recorded(stage: Stage) -> list[dict[str, Any]]:
    path = _record_path(stage)
    return list(json.loads(path.read_text())["resources"]) if path.exists() else []


def api_record(stage: Stage) -> dict[str, Any]:
    return next((each for each in _recorded(stage) if each["resource_type"] == "rest_api"), {})


def recover_api(gateway: Any, stage: Stage) -> None:
    """Chalice records nothing of a deploy that fails, and with no record it would leave that API and make another."""
    if api_record(stage):
        return
    apis = gateway.get_paginator("get_rest_apis").paginate().search("items")
    if found := next((each for each in apis if each and each["name"] == stage.function_name()), None):
        resources = [*_recorded(stage), {"name": "rest_api", "resource_type": "rest_api", "rest_api_id": found["id"]}]
        _record_path(stage).parent.mkdir(exist_ok=True)
        _record_path(stage).write_text(json.dumps({"resources": resources, "schema_version": "2.0", "backend": "api"}))


def finish_functions(session: boto3.Session, stage: Stage) -> None:
    client = session.client("lambda")
    for name, age in EVENT_AGE.items():
        client.put_function_event_invoke_config(
            FunctionName=stage.function_name(name), MaximumRetryAttempts=0, MaximumEventAgeInSeconds=age
        )
    for name in map(stage.function_name, () if stage.values.get("xray") else FUNCTIONS):
        # Chalice turns tracing on, and never off.
        if client.get_function_configuration(FunctionName=name).get("TracingConfig", {}).get("Mode") == "Active":
            client.update_function_configuration(FunctionName=name, TracingConfig={"Mode": "PassThrough"})


def finish_api(session: boto3.Session, stage: Stage, log_group: str) -> None:
    gateway, api = session.client("apigateway"), api_record(stage)["rest_api_id"]
    where = {"restApiId": api, "stageName": GATEWAY_STAGE}
    account, found = gateway.get_account(), gateway.get_rest_api(restApiId=api)
    rate = min(stage.own.get("throttle", THROTTLE), account["throttleSettings"]["rateLimit"])
    burst = int(min(2 * rate, account["throttleSettings"]["burstLimit"]))
    gateway.update_stage(**where, **_patch({"/*/*/throttling/rateLimit": rate, "/*/*/throttling/burstLimit": burst}))
    if found["name"] != stage.function_name():
        gateway.update_rest_api(restApiId=api, **_patch({"/name": stage.function_name()}))
    if found.get("policy") and not {"api_gateway_policy_file", "api_gateway_endpoint_vpce"} & stage.values.keys():
        gateway.update_rest_api(restApiId=api, **_patch({"/policy": ""}))
        gateway.create_deployment(**where, tracingEnabled=bool(stage.values.get("xray")))

    arn = f"arn:{log_group.split(':')[1]}:apigateway:{session.region_name}::/restapis/{api}"
    if tags := stage.values.get("tags"):
        gateway.tag_resource(resourceArn=arn, tags=tags)
    if waf := stage.own.get("waf"):
        associate = session.client("wafv2").associate_web_acl
        _once_known(lambda: associate(WebACLArn=waf, ResourceArn=f"{arn}/stages/{GATEWAY_STAGE}"))
    elif stage.own.get("waf_attached"):  # One that the operator attached by hand stays.
        session.client("wafv2").disassociate_web_acl(ResourceArn=f"{arn}/stages/{GATEWAY_STAGE}")
    stage.own["waf_attached"] = bool(waf)

    if not account.get("cloudwatchRoleArn"):
        given = {"Boundary": stage.own.get("boundary", "")}
        made = core.apply(session.client("cloudformation"), "latent-gateway-logs", core.gateway_logs(), given, tags)
        _once_known(lambda: gateway.update_account(**_patch({"/cloudwatchRoleArn": made["Role"]})))
    log = {"destinationArn": log_group.removesuffix(":*"), "format": json.dumps(ACCESS_LOG)}
    gateway.update_stage(**where, **_patch({f"/accessLogSettings/{key}": value for key, value in log.items()}))


def _patch(values: dict[str, object]) -> dict[str, Any]:
    return {"patchOperations": [{"op": "replace", "path": path, "value": str(value)} for path, value in values.items()]}


def _once_known(call: Callable[[], object]) -> None:
    """One service learns only after some seconds of what another has just made."""
    for _ in range(12):
        try:
            call()
            return
        except ClientError as error:
            if error.response["Error"]["Code"] not in ("BadRequestException", "WAFUnavailableEntityException"):
                raise
            time.sleep(5)
    call()

"""The CloudFormation stack under the functions: core.yaml, with the state machine's definition put in."""

import json
from pathlib import Path
from typing import Any

import click
import yaml
from botocore.exceptions import ClientError, WaiterError

HERE = Path(__file__).parent


def template() -> dict[str, Any]:
    document: dict[str, Any] = yaml.safe_load((HERE / "core.yaml").read_text())
    machine = document["Resources"]["Driver"]["Properties"]
    definition = (HERE / machine.pop("DefinitionS3Location")).read_text()
    machine["DefinitionString"] = {"Fn::Sub": [definition, machine.pop("DefinitionSubstitutions")]}
    return document


def gateway_logs() -> dict[str, Any]:
    return dict(yaml.safe_load((HERE / "gateway_logs.yaml").read_text()))


def _describe(client: Any, name: str) -> dict[str, Any] | None:
    try:
        stack: dict[str, Any] = client.describe_stacks(StackName=name)["Stacks"][0]
    except ClientError as error:
        if "does not exist" in str(error):
            return None
        raise
    return stack


def _wait(client: Any, name: str, action: str) -> None:
    try:
        client.get_waiter(f"stack_{action}_complete").wait(
            StackName=name, WaiterConfig={"Delay": 5, "MaxAttempts": 360}
        )
    except WaiterError as error:
        reasons = []
        for event in client.describe_stack_events(StackName=name)["StackEvents"]:  # Newest first.
            if event.get("ResourceStatusReason") == "User Initiated":
                break
            if event["ResourceStatus"].endswith("FAILED"):
                reasons.append(f"\n  {event['LogicalResourceId']}: {event.get('ResourceStatusReason', '')}")
        raise click.ClickException(f"CloudFormation could not {action} {name}:{''.join(reasons) or error}") from None


def exists(client: Any, name: str) -> bool:
    stack = _describe(client, name)
    return stack is not None and stack["StackStatus"] != "ROLLBACK_COMPLETE"


def apply(
    client: Any, name: str, document: dict[str, Any], parameters: dict[str, str], tags: dict[str, str] | None
) -> dict[str, str]:
    """Creates or updates the stack and returns its outputs. A parameter that is not given keeps its value."""
    stack = _describe(client, name)
    if stack and stack["StackStatus"] == "ROLLBACK_COMPLETE":
        # A first attempt failed. Such a stack holds nothing, and cannot be updated.
        client.delete_stack(StackName=name)
        _wait(client, name, "delete")
        stack = None
    earlier = {p["ParameterKey"]: p["ParameterValue"] for p in (stack or {}).get("Parameters", ())}
    request = {
        "StackName": name,
        "TemplateBody": json.dumps(document),
        "Capabilities": ["CAPABILITY_IAM"],
        # CloudFormation passes them on to the resources. With None, the stack keeps those that it has.
        **({} if tags is None else {"Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}),
        "Parameters": [
            {"ParameterKey": key, "ParameterValue": value}
            for key, value in (earlier | parameters).items()
            if key in document["Parameters"]
        ],
    }
    try:
        (client.update_stack if stack else client.create_stack)(**request)
        _wait(client, name, "update" if stack else "create")
    except ClientError as error:
        if "No updates are to be performed" not in str(error):
            raise
    outputs = client.describe_stacks(StackName=name)["Stacks"][0]["Outputs"]
    return {output["OutputKey"]: output["OutputValue"] for output in outputs}

"""CloudFormation's query API, through boto3's own client."""

import json
import uuid

import boto3
import pytest
import requests
from botocore.exceptions import ClientError

TEMPLATE = {
    "AWSTemplateFormatVersion": "2010-09-09",
    "Description": "Less <than> & more",
    "Parameters": {"Word": {"Type": "String"}, "Other": {"Type": "String", "Default": "usual"}},
    "Resources": {
        "Thing": {"Type": "OS::Heat::TestResource", "Metadata": {"a b": 1}, "Properties": {"value": {"Ref": "Word"}}}
    },
    "Outputs": {"Word": {"Value": {"Fn::GetAtt": ["Thing", "output"]}}, "Map": {"Value": {"a b": [1]}}},
}
QUICKLY = {"Delay": 0.05, "MaxAttempts": 1000}


def client(latent, token):
    keys = {"aws_access_key_id": "any", "aws_secret_access_key": "any", "aws_session_token": token}
    return boto3.Session(**keys).client("cloudformation", "us-east-1", endpoint_url=f"{latent.url}/v1")


def code(call, **arguments):
    with pytest.raises(ClientError) as raised:
        call(**arguments)
    return raised.value.response["Error"]["Code"]


def test_a_stacks_life(heat, latent):
    cfn, name, body = client(latent, heat.token), f"cfn-{uuid.uuid4().hex[:8]}", json.dumps(TEMPLATE)
    assert [each["ParameterKey"] for each in cfn.validate_template(TemplateBody=body)["Parameters"]] == [
        "Word",
        "Other",
    ]
    given = [{"ParameterKey": "Word", "ParameterValue": "é&"}, {"ParameterKey": "Other", "ParameterValue": "x"}]
    arn = cfn.create_stack(StackName=name, TemplateBody=body, Parameters=given, Tags=[{"Key": "k", "Value": "v"}])[
        "StackId"
    ]
    try:
        cfn.get_waiter("stack_create_complete").wait(StackName=arn, WaiterConfig=QUICKLY)
        [stack] = cfn.describe_stacks(StackName=name)["Stacks"]
        assert (stack["Description"], stack["Tags"]) == (TEMPLATE["Description"], [{"Key": "k", "Value": "v"}])
        assert {each["OutputKey"]: each["OutputValue"] for each in stack["Outputs"]} == {
            "Word": "é&",
            "Map": '{"a b": [1]}',
        }
        assert cfn.get_template(StackName=name)["TemplateBody"] == TEMPLATE
        assert cfn.describe_stack_events(StackName=name)["StackEvents"][0]["ResourceStatus"] == "CREATE_COMPLETE"
        detail = cfn.describe_stack_resource(StackName=name, LogicalResourceId="Thing")["StackResourceDetail"]
        assert json.loads(detail["Metadata"]) == {"a b": 1}
        [found] = cfn.describe_stack_resources(PhysicalResourceId=detail["PhysicalResourceId"])["StackResources"]
        assert found["StackId"] == arn
        assert len(cfn.list_stack_resources(StackName=name)["StackResourceSummaries"]) == 1
        assert code(cfn.create_stack, StackName=name, TemplateBody=body, Parameters=given) == "AlreadyExistsException"
        assert code(cfn.cancel_update_stack, StackName=name) == "ValidationError"

        kept = [{"ParameterKey": "Word", "UsePreviousValue": True}]
        cfn.update_stack(StackName=name, UsePreviousTemplate=True, Parameters=kept)
        cfn.get_waiter("stack_update_complete").wait(StackName=name, WaiterConfig=QUICKLY)
        now = {
            each["ParameterKey"]: each["ParameterValue"]
            for each in cfn.describe_stacks(StackName=name)["Stacks"][0]["Parameters"]
        }
        assert (now["Word"], now["Other"]) == ("é&", "usual")

        listed = heat.get(f"{latent.url}/v1/", Action="ListStacks", ContentType="JSON")
        assert arn in [each["StackId"] for each in listed["ListStacksResponse"]["ListStacksResult"]["StackSummaries"]]
        assert code(client(latent, heat.as_user("alt").token).describe_stacks, StackName=arn) == "ValidationError"
    finally:
        cfn.delete_stack(StackName=name)
    cfn.get_waiter("stack_delete_complete").wait(StackName=name, WaiterConfig=QUICKLY)
    assert arn in [each["StackId"] for each in cfn.list_stacks(StackStatusFilter=["DELETE_COMPLETE"])["StackSummaries"]]


def test_refusals(heat, latent):
    cfn = client(latent, heat.token)
    assert code(client(latent, "nonsense").list_stacks) == "AccessDenied"
    assert code(client(latent, None).list_stacks) == "AccessDenied"
    assert code(cfn.list_exports) == "InvalidAction"
    assert code(cfn.create_stack, StackName="a") == "MissingParameter"
    with pytest.raises(ClientError, match="StackPolicyBody"):
        cfn.create_stack(StackName="a", TemplateBody="{}", StackPolicyBody="{}")
    assert requests.get(f"{latent.url}/v1/?Action=ListStacks").status_code == 403

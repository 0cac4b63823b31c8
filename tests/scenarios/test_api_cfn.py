"""CloudFormation's query API, through boto3's own client."""

import json
import uuid

import boto3
import pytest
import requests
from botocore.exceptions import ClientError

from tests.support.waiting import until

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


def test_a_stack_with_a_hidden_tag_is_in_no_listing_but_answers_to_its_name(heat, latent):
    cfn, empty = client(latent, heat.token), {"heat_template_version": "wallaby"}
    shown, hidden = (heat.create(empty, tags=["mine", tag]).name for tag in ("other", "hidden"))

    def listed(action, key, **arguments):
        pages = cfn.get_paginator(action).paginate(**arguments)
        return {shown, hidden} & set(pages.search(f"{key}[].StackName"))

    assert listed("list_stacks", "StackSummaries") == listed("describe_stacks", "Stacks") == {shown}
    assert listed("describe_stacks", "Stacks", StackName=hidden) == {hidden}
    for name in (shown, hidden):
        cfn.delete_stack(StackName=name)
        cfn.get_waiter("stack_delete_complete").wait(StackName=name, WaiterConfig=QUICKLY)
    assert listed("list_stacks", "StackSummaries", StackStatusFilter=["DELETE_COMPLETE"]) == {shown}


def test_the_reason_says_what_a_stack_waits_for(heat, latent):
    if not latent.simulated:
        pytest.skip("needs the simulated cloud's faults")
    template = {"heat_template_version": "wallaby", "resources": {"net": {"type": "OS::Neutron::Net"}}}
    latent.control("POST", "faults", {"method": "POST", "path_regex": "/networks$", "status": 503, "times": None})
    try:
        stack = heat.create(template, wait=False)
        until(lambda: "Waiting for the network service" in heat.show(stack)["stack_status_reason"], 60)
        [described] = client(latent, heat.token).describe_stacks(StackName=stack.name)["Stacks"]
        assert "Waiting for the network service" in described["StackStatusReason"]
    finally:
        latent.control("DELETE", "faults")
    heat.wait(stack, "CREATE_COMPLETE")


def test_refusals(heat, latent):
    cfn = client(latent, heat.token)
    assert code(client(latent, "nonsense").list_stacks) == "AccessDenied"
    assert code(client(latent, None).list_stacks) == "AccessDenied"
    assert code(cfn.list_exports) == "InvalidAction"
    assert code(cfn.create_stack, StackName="a") == "MissingParameter"
    with pytest.raises(ClientError, match="StackPolicyBody"):
        cfn.create_stack(StackName="a", TemplateBody="{}", StackPolicyBody="{}")
    assert requests.get(f"{latent.url}/v1/?Action=ListStacks").status_code == 403

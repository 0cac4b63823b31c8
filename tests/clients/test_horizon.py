"""The calls that heat-dashboard makes through python-heatclient, in its order."""

import uuid

import pytest
from heatclient.client import Client

from tests.support.heat import Stack

TEMPLATE = """
heat_template_version: 2021-04-16
parameters:
  password: {type: string, hidden: true}
  word: {type: string, default: one}
resources:
  secret: {type: OS::Heat::Value, properties: {value: {get_param: password}}}
  word: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
outputs:
  length: {value: {yaql: {expression: len($.data), data: {get_attr: [secret, value]}}}}
"""
ENVIRONMENT = "parameters: {password: open-sesame}"


@pytest.fixture
def client(heat):
    return Client("1", heat.url, token=heat.token)


def as_filled(validated):
    """The launch form starts with each parameter's value, or else its default."""
    return {name: each.get("Value", each.get("Default")) for name, each in validated["Parameters"].items()}


def test_launch_browse_edit_and_delete(heat, client):
    name, given = f"horizon-{uuid.uuid4().hex[:8]}", {"template": TEMPLATE, "environment": ENVIRONMENT, "files": {}}
    form = as_filled(client.stacks.validate(**given))
    assert form == {"password": "open-sesame", "word": "one"}
    options = {"stack_name": name, "timeout_mins": 60, "disable_rollback": True}
    assert len(client.stacks.preview(parameters=form, **given, **options).resources) == 2
    stack = Stack(name, client.stacks.create(parameters=form, **given, **options)["stack"]["id"])
    heat.wait(stack, "CREATE_COMPLETE")
    before = heat.ids(stack)

    assert name in [each.stack_name for each in client.stacks.list(limit=21, sort_dir="desc", sort_key="created_at")]
    shown = client.stacks.get(stack.id)
    assert shown.parameters["password"] == "******"
    assert {each.resource_name for each in client.resources.list(name)} == {"secret", "word"}
    assert client.resources.get(stack.id, "word").attributes["value"] == "one"
    assert client.resources.metadata(stack.id, "word") == {}
    assert client.events.list(f"{name}/{stack.id}")

    # The form for an edit starts with what the stack shows, masks included.
    form = {key: shown.parameters[key] for key in form} | {"word": "two"}
    client.stacks.update(stack.id, template=client.stacks.template(stack.id), parameters=form, **options)
    heat.wait(stack, "UPDATE_COMPLETE")
    assert heat.ids(stack)["secret"] == before["secret"]
    assert client.resources.get(stack.id, "word").attributes["value"] == "two"
    assert heat.outputs(stack)["length"] == len("open-sesame")

    for action in ("check", "suspend", "resume"):
        getattr(client.actions, action)(stack.id)
        heat.wait(stack, f"{action.upper()}_COMPLETE")
    client.stacks.delete(stack.id)
    heat.wait(stack, "DELETE_COMPLETE")


def test_the_pages_of_types_and_versions(client):
    assert "OS::Nova::Server" in [each.resource_type for each in client.resource_types.list()]
    assert client.resource_types.get("OS::Nova::Server")["properties"]["flavor"]["required"]
    version = "heat_template_version.2021-04-16"
    assert version in [each.version for each in client.template_versions.list()]
    assert "get_attr" in [each.functions for each in client.template_versions.get(version)]

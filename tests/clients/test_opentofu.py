"""The real `openstack_orchestration_stack_v1`."""

import functools
import json
import uuid

import pytest

from tests.support.heat import Stack

TEMPLATE = """
heat_template_version: 2021-04-16
parameters:
  word: {type: string}
resources:
  volume: {type: OS::Cinder::Volume, properties: {size: 1, name: {get_param: word}}}
outputs:
  word: {value: {get_attr: [volume, display_name]}}
"""
CONFIGURATION = """
terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}
variable "name" {}
variable "word" {}
resource "openstack_orchestration_stack_v1" "it" {
  name             = var.name
  template_opts    = { Bin = file("stack.yaml") }
  environment_opts = { Bin = "\\n" }
  parameters       = { word = var.word }
  tags             = ["web"]
  disable_rollback = true
  timeout          = 30
}
output "outputs" { value = openstack_orchestration_stack_v1.it.outputs }
"""


@pytest.fixture
def program(installed, run, tmp_path):
    [provider] = {
        each.parent
        for each in (installed / "tofu").rglob("terraform-provider-openstack*")
        if each.is_file() and each.suffix != ".json"
    }
    # With this it needs no `init`, and so asks no registry.
    override = f'dev_overrides {{ "terraform-provider-openstack/openstack" = "{provider}" }}'
    (tmp_path / ".tofurc").write_text(f"provider_installation {{\n{override}\n}}\n")
    settings = {"TF_CLI_CONFIG_FILE": str(tmp_path / ".tofurc"), "CHECKPOINT_DISABLE": "1"}
    return functools.partial(run, installed / "tofu/bin/tofu", **settings)


def test_it_creates_updates_and_destroys_a_stack(program, heat, tmp_path):
    name = f"tofu-{uuid.uuid4().hex[:8]}"
    (tmp_path / "stack.yaml").write_text(TEMPLATE)
    (tmp_path / "main.tf").write_text(CONFIGURATION)

    def tofu(*arguments, word):
        return program(*arguments, TF_VAR_name=name, TF_VAR_word=word)

    for word, status in (("one", "CREATE_COMPLETE"), ("two", "UPDATE_COMPLETE")):
        tofu("apply", "-auto-approve", word=word)
        [listed] = heat.get("/stacks", name=name)["stacks"]
        heat.wait(Stack(name, listed["id"]), status)  # The provider does not wait for an update.
    tofu("apply", "-auto-approve", "-refresh-only", word="two")
    tofu("plan", "-detailed-exitcode", word="two")
    [output] = json.loads(tofu("output", "-json", "outputs", word="two"))
    assert (output["output_key"], output["output_value"]) == ("word", "two")

    tofu("destroy", "-auto-approve", word="two")
    assert heat.get("/stacks", name=name)["stacks"] == []


def test_the_manuals_example_is_built_and_then_plans_no_change(program, example, heat):
    example("hcl", "main.tf")
    program("apply", "-auto-approve")
    assert [each["stack_status"] for each in heat.get("/stacks", name="web")["stacks"]] == ["CREATE_COMPLETE"]
    program("plan", "-detailed-exitcode")
    program("destroy", "-auto-approve")

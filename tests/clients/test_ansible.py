"""The real `openstack.cloud.stack`."""

import json
import uuid

from tests.support.heat import Stack
from tests.support.server import latent_command

TEMPLATE = """
heat_template_version: 2021-04-16
parameters:
  word: {type: string, default: one}
resources:
  disk: {type: parts/disk.yaml, properties: {word: {get_param: word}}}
outputs:
  word: {value: {get_attr: [disk, word]}}
"""
DISK = """
heat_template_version: 2021-04-16
parameters:
  word: {type: string}
resources:
  volume: {type: OS::Cinder::Volume, properties: {size: 1, name: {get_param: word}, description: {get_file: about.txt}}}
outputs:
  word: {value: {get_attr: [volume, display_name]}}
"""


def test_it_creates_updates_and_deletes_a_stack_that_latent_plan_agrees_with(installed, run, heat, tmp_path):
    name = f"ansible-{uuid.uuid4().hex[:8]}"
    (tmp_path / "parts").mkdir()
    for path, text in {"stack.yaml": TEMPLATE, "parts/disk.yaml": DISK, "parts/about.txt": "mine"}.items():
        (tmp_path / path).write_text(text)

    def play(*tasks):
        listed = [{"openstack.cloud.stack": {"name": name, **each}} for each in tasks]
        (tmp_path / "play.yaml").write_text(
            json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": listed}])
        )
        run(installed / "ansible/bin/ansible-playbook", "play.yaml", LC_ALL="C.UTF-8")

    play({"template": "stack.yaml"}, {"template": "stack.yaml", "parameters": {"word": "two"}})
    [listed] = heat.get("/stacks", name=name)["stacks"]
    stack = Stack(name, listed["id"])
    assert (listed["stack_status"], heat.outputs(stack)) == ("UPDATE_COMPLETE", {"word": "two"})
    run(*latent_command("plan", name, "-t", "stack.yaml", "--parameter", "word=two"), LATENT_URL=heat.server.url)

    play({"state": "absent"})
    assert heat.get("/stacks", name=name)["stacks"] == []


def test_the_manuals_example_is_built(installed, run, example, heat):
    example("yaml", "play.yaml")
    run(installed / "ansible/bin/ansible-playbook", "play.yaml", LC_ALL="C.UTF-8")
    [listed] = heat.get("/stacks", name="web")["stacks"]
    shown = heat.show(stack := Stack("web", listed["id"]))
    assert (shown["stack_status"], shown["parameters"]["port"]) == ("CREATE_COMPLETE", "8080")
    heat.delete(stack)

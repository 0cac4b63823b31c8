"""Stock clients, set up as the manual says, and the commands that set them up and check them."""

import json
import os
import shlex
import subprocess
import sys
import uuid
from pathlib import Path

import openstack
import pytest
from click.testing import CliRunner

from chalicelib.cli.main import main
from tests.support.server import without_login

TEMPLATE = """
heat_template_version: 2021-04-16
parameters:
  word: {type: string, default: one}
resources:
  value: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
outputs:
  word: {value: {get_attr: [value, value]}}
"""


@pytest.fixture
def run_latent(latent, monkeypatch):
    """Runs the command with the default login in the environment."""
    login = latent.login()
    for name in os.environ.keys() - without_login().keys():
        monkeypatch.delenv(name)
    for name, value in login.items():
        monkeypatch.setenv(name, value)
    return lambda *args, **env: CliRunner().invoke(main, args, env=env, catch_exceptions=False)


def shell(script, env):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(["sh", "-ec", script], env=env | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.simulated
def test_openstack_stack_commands_work_after_sourcing_openrc(latent, heat, tmp_path):
    (tmp_path / "t.yaml").write_text(TEMPLATE)
    name = f"cli-{uuid.uuid4().hex[:8]}"
    commands = f"""
stack create --wait -t {tmp_path}/t.yaml {name} -f value -c stack_status
stack list --property stack_name={name} -f value -c 'Stack Name'
stack event list {name} -f value -c resource_name --resource value
stack update --wait --existing --parameter word=two {name} -f value -c stack_status
stack show {name} -f value -c stack_name
stack output show {name} word -f value -c output_value
stack delete --yes --wait {name}
"""
    # One process for them all, as the client takes seconds to load.
    driver = "import shlex, sys; from openstackclient.shell import main\n"
    driver += "for line in sys.argv[1].strip().splitlines(): assert not main(shlex.split(line)), line"
    said = shell(f". {latent.state}/openrc; python -c {shlex.quote(driver)} {shlex.quote(commands)}", without_login())
    results = [line for line in said.splitlines() if line and not line[0].isdigit()]  # Events start with their time.
    assert results == ["CREATE_COMPLETE", name, "value", "value", "UPDATE_COMPLETE", name, "two"]
    assert heat.request("GET", f"/stacks/{name}").status_code == 404


def test_env_points_clients_at_the_front(latent, run_latent):
    printed = run_latent("env", "--url", f"{latent.url}/v1/any-project").stdout
    assert shell(f'{printed}\necho "$OS_AUTH_URL"', {}) == f"{latent.url}/identity/v3\n"
    assert f'"{latent.url}/identity/v3"' in run_latent("env", "--url", latent.url, "--client", "terraform").stdout


def test_env_serves_openstack_without_the_front(latent, heat, run_latent):
    stack = heat.create(TEMPLATE)
    printed = run_latent("env", "--url", latent.url, "--no-front").stdout
    assert (
        json.loads(shell(f"{printed}\nopenstack stack show {stack.name} -f json", dict(os.environ)))["id"] == stack.id
    )


def test_env_serves_openstacksdk_without_the_front(latent, heat, run_latent, monkeypatch, tmp_path):
    for line in run_latent("env", "--url", latent.url, "--no-front", "--client", "sdk").stdout.splitlines():
        monkeypatch.setenv(*shlex.split(line)[1].split("=", 1))
    cloud = openstack.connect(load_yaml_config=False)
    stack = heat.create(TEMPLATE)
    (tmp_path / "t.yaml").write_text(TEMPLATE)
    cloud.update_stack(stack.name, template_file=str(tmp_path / "t.yaml"), word="two")
    heat.wait(stack, "UPDATE_COMPLETE")
    assert [output["output_value"] for output in cloud.get_stack(stack.name).outputs] == ["two"]


def test_doctor_passes_and_leaves_nothing(latent, heat, run_latent):
    result = run_latent("doctor", "--url", latent.url)
    assert result.exit_code == 0, result.output
    assert "signed URL" in result.output
    assert not [stack for stack in heat.get("/stacks")["stacks"] if stack["stack_name"].startswith("latent-doctor")]


def test_doctor_says_what_is_wrong_with_a_url(latent, run_latent):
    result = run_latent("doctor", "--url", f"{latent.url}/wrong")
    assert result.exit_code == 1
    assert "fix  Check the URL" in result.output


@pytest.mark.simulated
def test_doctor_says_what_is_wrong_with_a_login(latent, run_latent):
    result = run_latent("doctor", "--url", latent.url, OS_PASSWORD="wrong")
    assert result.exit_code == 1
    assert "openrc" in result.output


@pytest.mark.simulated
def test_doctor_cleans_up_after_a_failure_in_the_cloud(latent, run_latent):
    latent.control("POST", "faults", {"method": "POST", "path_regex": "security-groups", "status": 403})
    try:
        result = run_latent("doctor", "--url", latent.url)
    finally:
        latent.control("DELETE", "faults")
    assert result.exit_code == 1
    assert "UPDATE_FAILED" in result.output
    assert "ok  The stack is deleted" in result.output

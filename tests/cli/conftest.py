import json
import os
import shlex
import uuid

import pytest
import yaml
from click.testing import CliRunner

from chalicelib.cli import client, moving
from chalicelib.cli.main import main
from tests.support.heat import Stack

# These tests need a running Heat, or an admin's login: see `make test-move` and `make test-year`.
_NEEDS = {"move": "HEAT_URL", "year": "LATENT_TEST_YEAR"}
collect_ignore = [folder for folder, variable in _NEEDS.items() if not os.environ.get(variable)]


def invoke(command, expect=0, **options):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False, **options)
    assert result.exit_code == expect, f"latent {command}\n{result.output}"
    if "--json" in command and result.stdout:
        result.json = json.loads(result.stdout)
    return result


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Runs `latent COMMAND` in this process, in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "LATENT_URL", "OS_CLOUD"):
        monkeypatch.delenv(name, raising=False)
    return invoke


@pytest.fixture
def write(tmp_path):
    """Writes a file from bytes, text, or an object. A template may leave out its version."""

    def write(name, content):
        if isinstance(content, dict):
            version = {"heat_template_version": "2021-04-16"} if "resources" in content or "outputs" in content else {}
            content = yaml.safe_dump(version | content, sort_keys=False)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def cli(offline, heat, monkeypatch):
    """The same, against `latent serve`. One login serves all commands, which saves most of their time."""
    monkeypatch.setenv("LATENT_URL", heat.server.url)
    for module in (client, moving):
        monkeypatch.setattr(module, "log_in", lambda os_cloud: heat.cloud)
    return offline


@pytest.fixture
def name(heat):
    """A stack's name. A stack that has it at the end is deleted."""
    name = f"cli-{uuid.uuid4().hex[:8]}"
    yield name
    for left in heat.get("/stacks", name=name)["stacks"]:
        heat.delete(Stack(name, left["id"]))

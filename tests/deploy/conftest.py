"""test_configuration.py is quick. The rest builds the real package, and runs only in `make test-deploy`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import boto3
import pytest

from tests.support.server import ROOT, without_login


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name != "test_configuration.py" and not config.getoption("--deploy")) or None


class Checkout:
    """A copy of the project, as deploying writes to it."""

    def __init__(self, path):
        self.path = path
        for name in ("chalicelib", "infra", ".chalice", "make"):
            ignored = shutil.ignore_patterns("__pycache__", "deployments", "deployed", "ca")
            shutil.copytree(ROOT / name, path / name, ignore=ignored)
        for name in ("app.py", "requirements.txt", "Makefile", "pyproject.toml"):
            shutil.copy(ROOT / name, path)
        self.configure(lambda config: config.update(stages={}))

    def configure(self, change):
        file = self.path / ".chalice/config.json"
        config = json.loads(file.read_text())
        change(config)
        file.write_text(json.dumps(config))

    def run(self, aws, *command, check=True):
        """`aws` is the loopback URL of an emulator."""
        tools = Path(sys.executable).parent
        if command[0] == "make":
            command = ("make", "--old-file=install", f"BIN={tools}", *command[1:])
        env = without_login() | {"AWS_ENDPOINT_URL": aws, "PATH": f"{tools}:{os.environ['PATH']}", "MAKEFLAGS": ""}
        done = subprocess.run(command, cwd=self.path, env=env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    @staticmethod
    def client(aws, service):
        return boto3.client(service, endpoint_url=aws)


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    return Checkout(tmp_path_factory.mktemp("checkout"))

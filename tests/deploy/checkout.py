"""A copy of the project, as deploying writes to it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import boto3

from infra import package
from tests.support.server import ROOT, without_login

# ministack takes this key for the account's root.
LOGIN = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
REGION = "us-east-1"


class Checkout:
    def __init__(self, path):
        self.path = path

    def fill(self):
        """With the present code. What an earlier deploy has recorded stays."""
        ignored = shutil.ignore_patterns("__pycache__", "ca")
        for name in ("chalicelib", "infra", "make"):
            shutil.rmtree(self.path / name, ignore_errors=True)
            shutil.copytree(ROOT / name, self.path / name, ignore=ignored)
        for name in ("app.py", "requirements.txt", "Makefile", "pyproject.toml"):
            shutil.copy(ROOT / name, self.path)
        built = self.path / ".chalice/deployments"
        built.mkdir(parents=True, exist_ok=True)
        shutil.copy(package.libraries(), built)  # So that it is built once for all the tests.
        file = self.path / ".chalice/config.json"
        stages = self.config()["stages"] if file.exists() else {}
        file.write_text(json.dumps(json.loads((ROOT / ".chalice/config.json").read_text()) | {"stages": stages}))
        return self

    def config(self):
        return json.loads((self.path / ".chalice/config.json").read_text())

    def configure(self, change):
        config = self.config()
        change(config)
        (self.path / ".chalice/config.json").write_text(json.dumps(config))

    def run(self, aws, *command, check=True):
        """`aws` is the loopback URL of an emulator."""
        tools = Path(sys.executable).parent
        if command[0] == "make":
            command = ("make", "--old-file=install", f"--old-file={tools}/uv", f"BIN={tools}", *command[1:])
        env = environment(aws) | {"PATH": f"{tools}:{os.environ['PATH']}", "MAKEFLAGS": ""}
        done = subprocess.run(command, cwd=self.path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    @staticmethod
    def client(aws, service):
        return boto3.client(service, endpoint_url=aws, region_name=REGION, **LOGIN)


def environment(aws):
    """Nothing of the user's own AWS set-up or settings."""
    kept = {name: value for name, value in without_login().items() if not name.startswith(("AWS_", "LATENT_"))}
    files = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    place = {"AWS_ENDPOINT_URL": aws, "AWS_DEFAULT_REGION": REGION, "AWS_EC2_METADATA_DISABLED": "true"}
    return kept | files | place | {name.upper(): value for name, value in LOGIN.items()}

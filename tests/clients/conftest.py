import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.server import ROOT, without_login


@pytest.fixture
def installed():
    if "LATENT_TEST_CLIENTS" not in os.environ:
        pytest.skip("It needs the program itself: run `make test-clients`")
    return Path(os.environ["LATENT_TEST_CLIENTS"])


@pytest.fixture
def run(heat, tmp_path):
    """Runs a program in an empty folder, logged in through the Keystone front."""
    login = heat.login | {"OS_AUTH_URL": f"{heat.server.url}/identity/v3", "HOME": str(tmp_path)}

    def run(*command, expect=0, **env):
        env = without_login() | login | env
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def example(heat, tmp_path):
    """Saves the manual's one example in a language, aimed at this service, beside the templates that it names."""

    def save(language, name):
        [text] = re.findall(f"```{language}\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL)
        (tmp_path / name).write_text(text.replace("https://latent.example.com", heat.server.url))
        shutil.copytree(ROOT / "examples", tmp_path / "examples")

    return save

"""Latent's own agent, as a process on this machine with a scratch folder. LATENT_TEST_PYTHON names another Python."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.server import ROOT

AGENT = ROOT / "chalicelib/resources/software/boot/latent_agent.py"


class Host:
    def __init__(self, folder):
        self.folder, self.state, self.bin, self.processes = folder, folder / "state", folder / "bin", []
        self.state.mkdir()
        self.env = {"PATH": f"{self.bin}:{os.defpath}", "HOME": str(folder), "HEAT_CONFIG_HOOKS": str(folder / "hooks")}
        self.install("bin/systemctl", "exit 1")

    def install(self, name, script):
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def configure(self, settings):
        (self.state / "metadata.json").write_text(json.dumps({"os-collect-config": settings}))

    def start(self, *wrapper):
        python = os.environ.get("LATENT_TEST_PYTHON", sys.executable)
        with (self.folder / "log").open("a") as log:
            command = [python, "-I", "-S", *wrapper, AGENT, self.state]
            self.processes.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log, process_group=0))
        return self.processes[-1]

    def read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""


@pytest.fixture
def host(tmp_path):
    made = Host(tmp_path)
    yield made
    (tmp_path / "go").touch()
    for process in made.processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    print(made.read("log"))

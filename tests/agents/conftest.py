"""The stock agents, each confined to a scratch folder. `make test-agents` installs them and runs these tests."""

import configparser
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from chalicelib.resources.software import mime

if "LATENT_TEST_AGENTS" not in os.environ:
    collect_ignore_glob = ["test_*.py"]

# cfn-signal logs to /var/log unless logging is set up already, and turns into root to run curl.
_CFN_SIGNAL = """
import getpass, logging, runpy, sys
logging.basicConfig(level=logging.ERROR)
from heat_cfntools.cfntools.cfn_helper import CommandRunner
CommandRunner.run.__defaults__ = (getpass.getuser(), None, None)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""

# The call by which cfn-init and cfn-hup fetch metadata. boto reads its settings on import, before cfn-tools can point
# it at /var/lib, and with keys in hand it asks no metadata address for any.
_CFN_METADATA = """
import sys
from boto.cloudformation import CloudFormationConnection
from heat_cfntools.cfntools import cfn_helper
stack, resource, access, secret = sys.argv[1:]
assert CloudFormationConnection.DefaultRegionEndpoint == "127.0.0.1" and access and secret
cfn_helper.metadata_server_port.__defaults__ = ("cfn-metadata-server",)
print(cfn_helper.Metadata(stack, resource, access, secret).remote_metadata())
"""


class Machine:
    def __init__(self, folder):
        self.folder, self.tools = folder, Path(os.environ["LATENT_TEST_AGENTS"])
        self.source = self.tools / "heat-agents"
        (folder / "hooks").mkdir()
        (folder / "deployed").mkdir()
        for origin, place in [
            ("heat-config-script/install.d/hook-script.py", "hooks/script"),
            ("heat-config/bin/heat-config-notify", "heat-config-notify"),
        ]:
            Path(shutil.copy(self.source / origin, folder / place)).chmod(0o755)
        self.env = {
            "PATH": f"{self.tools / 'bin'}:{os.defpath}",
            "HOME": str(folder),
            "HEAT_CONFIG_HOOKS": str(folder / "hooks"),
            "HEAT_CONFIG_DEPLOYED": str(folder / "deployed"),
            "HEAT_CONFIG_NOTIFY": str(folder / "heat-config-notify"),
            "HEAT_SHELL_CONFIG": str(folder / "heat-config"),
            "HEAT_SCRIPT_WORKING": str(folder / "scripts"),
            "HEAT_SCRIPT_OUTPUTS": str(folder / "outputs"),
        }

    def run(self, *command, **env):
        done = subprocess.run(command, cwd=self.folder, env=self.env | env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        self.log = done.stderr
        return done.stdout

    def collect(self, settings):
        """One poll, naming only the transport's collector: `ec2`, also listed, calls a metadata address."""
        collector = settings["collectors"][-2]
        assert collector in ("cfn", "heat", "request")
        config = configparser.ConfigParser(interpolation=None)
        config[collector] = {key: value for key, value in settings[collector].items() if value}
        with (self.folder / "collect.conf").open("w") as file:
            config.write(file)
        options = {
            "--config-file": self.folder / "collect.conf",
            "--cachedir": self.folder / "cache",
            "--backup-cachedir": self.folder / "backup",
            "--ec2-metadata-url": "http://127.0.0.1:9/",
        }
        words = [str(word) for pair in options.items() for word in pair]
        found = json.loads(self.run("os-collect-config", *words, "--one-time", "--print", collector))
        assert collector in found, self.log
        return found[collector]

    def apply(self, metadata):
        """In a guest, os-apply-config writes this file."""
        (self.folder / "heat-config").write_text(json.dumps(metadata["deployments"]))
        self.run("python3", self.source / "heat-config/os-refresh-config/configure.d/55-heat-config")
        assert "Traceback" not in self.log, self.log

    def cfn_signal(self, unique_id, *args):
        """Without --id it would ask a metadata address for one."""
        self.run("python3", "-c", _CFN_SIGNAL, self.tools / "bin/cfn-signal", "--id", unique_id, *args)

    def cfn_metadata(self, user_data, *args):
        for part in mime.split(user_data):
            (self.folder / part.filename).write_text(part.content)
        return json.loads(self.run("python3", "-c", _CFN_METADATA, *args, BOTO_CONFIG="cfn-boto-cfg"))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)

"""cloud-init's own parser and part handlers on our user data. No data source is loaded, so nothing is contacted."""

import json

import pytest

from chalicelib.resources.software import mime, user_data

CONSUME = """
import json, os, sys, yaml
from cloudinit import handlers, helpers, user_data
from cloudinit.config.schema import get_schema, validate_cloudconfig_schema
from cloudinit.handlers import cloud_config, shell_script

class Source:
    def get_instance_id(self):
        return "i-1"

paths = helpers.Paths({"cloud_dir": "cloud"}, Source())
known = helpers.ContentHandlers()
for module in (cloud_config.CloudConfigPartHandler(paths), shell_script.ShellScriptPartHandler(paths)):
    known.register(module)
    handlers.call_begin(module, None, "once-per-instance")
os.mkdir("handlers")
sys.path.insert(0, "handlers")
state = {"handlers": known, "handlerdir": "handlers", "data": None, "frequency": "once-per-instance", "handlercount": 0}
state["excluded"] = []
message = user_data.UserDataProcessor(paths).process(open("user-data").read())
handlers.walk(message, handlers.walker_callback, data=state)
handlers.call_end(known["text/cloud-config"], None, "once-per-instance")
settings = yaml.safe_load(open(paths.get_ipath("cloud_config")))
validate_cloudconfig_schema(settings, get_schema(), strict=True)
print(json.dumps({"settings": settings, "types": [part.get_content_type() for part in message.get_payload()]}))
"""


@pytest.fixture
def boot(machine):
    library = machine.tools / "cloud-init/usr/lib/python3/dist-packages"
    if not library.exists():
        pytest.skip("needs cloud-init, which `make test-agents` gets with apt-get download")

    def boot(text):
        (machine.folder / "user-data").write_text(text.replace("/var/l", f"{machine.folder}/var/l"))
        (machine.folder / "var/log").mkdir(parents=True)
        found = json.loads(machine.run("python3", "-c", CONSUME, PYTHONPATH=str(library)))
        assert "text/plain" not in found["types"], "cloud-init did not recognise a part"
        for script in sorted(machine.folder.glob("cloud/instance/scripts/*")):
            machine.run(script)
        return found["settings"]

    return boot


def test_cfn_tools(boot, machine):
    settings = boot(user_data.for_cfn_tools("#!/bin/sh\necho café\n", {"role": "web"}, "http://127.0.0.1:9", "ops"))
    assert settings["user"] == {"name": "ops"}
    for folder in ("heat-cfntools", "cloud/data"):
        assert (machine.folder / "var/lib" / folder / "cfn-init-data").read_text() == '{"role": "web"}'
    assert (machine.folder / "var/log/heat-provision.log").read_text().startswith("café\n")
    assert (machine.folder / "var/lib/heat-cfntools/provision-finished").exists()


def test_software_config(boot, machine):
    own = mime.join([mime.Part("#cloud-config\npackages: [nginx]\n"), mime.Part("#!/bin/sh\necho ünï >ran\n")])
    settings = boot(user_data.for_software_config(own, {"deployments": []}))
    assert settings.keys() == {"output", "packages"}
    assert (machine.folder / "ran").read_text() == "ünï\n"
    assert (machine.folder / "var/lib/cloud/data/cfn-init-data").read_text() == '{"deployments": []}'

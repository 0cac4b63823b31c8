"""Other people's templates, unedited, on the image that has only cloud-init. The environment asks for the agent."""

import os
from pathlib import Path

import pytest

from chalicelib.resources.rackspace import ssh

CORPUS = os.environ.get("LATENT_TEST_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="needs CORPUS, a checkout of openstack/heat-templates")


@pytest.fixture
def create(heat):
    heat.cloud.compute.create_keypair(name="key", public_key=ssh.new_key()[1])

    def start(name, **registry):
        template = (Path(CORPUS) / "hot/software-config/example-templates" / name).read_text()
        environment = {"parameter_defaults": {"latent_controls": {"*": {"agent": True}}}, "resource_registry": registry}
        parameters = {"image": "cirros", "flavor": "m1.tiny", "key_name": "key"}
        return heat.create(template, parameters=parameters, environment=environment, wait=False)

    return start


def test_hello_world(heat, create, boot):
    stack = create("cirros-example/cirros-hello-world.yaml")
    machine = boot(stack, "stock")
    heat.wait(stack, "CREATE_COMPLETE")
    assert heat.outputs(stack)["deploy_output"] == machine.run("cat /hello") == "Hello, world!\n"


def test_a_component(heat, create, boot):
    stack = create("example-sw-component-template.yaml")
    machine = boot(stack, "stock")
    heat.wait(stack, "CREATE_COMPLETE")
    heat.action(stack, "suspend")
    heat.action(stack, "resume")
    assert heat.outputs(stack)["sw_component_last_action"] == "RESUME\n"
    assert machine.run("cut -d' ' -f1 /tmp/sw-component-actions").split() == ["CREATE", "SUSPEND", "RESUME"]


def test_a_pristine_image(heat, create, boot):
    """The template leaves it to the environment to say what installs the stock agents. Here nothing does."""
    stack = create("example-config-pristine-image.yaml", **{"Heat::InstallConfigAgent": "OS::Heat::None"})
    machine = boot(stack, "stock")
    heat.wait(stack, "CREATE_COMPLETE")
    outputs, server = heat.outputs(stack), heat.ids(stack)["server"]
    assert outputs["result"] == f"The file /tmp/baaaaa contains fooooo for server {server} during CREATE"
    assert "Output to stderr" in outputs["stderr"]
    assert machine.run("cat /tmp/baaaaa /tmp/barmy") == "fooooo\nfu\n"

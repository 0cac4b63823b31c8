"""The agent against `latent serve`. With --cloud, the last case goes through the cloud's Swift."""

import pytest

from tests.support.guest import attributes, hot, ref
from tests.support.waiting import until

SCRIPT = """echo "hello $who" | tee "$heat_outputs_path.greeting"
until [ -e "$HOME/go" ]; do sleep 0.05; done"""


def deploying(poll, signal, who):
    server = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
    server |= {"user_data_format": "SOFTWARE_CONFIG", "software_config_transport": poll}
    metadata = {"latent": {"agent": True}, "os-collect-config": {"polling_interval": 0.2}}
    deploy = {"server": ref("server"), "config": ref("config"), "signal_transport": signal}
    return hot(
        {"greeting": {"get_attr": ["deploy", "greeting"]}},
        server={"type": "OS::Nova::Server", "properties": server, "metadata": metadata},
        config=("SoftwareConfig", {"group": "script", "config": SCRIPT, "outputs": [{"name": "greeting"}]}),
        deploy=("SoftwareDeployment", deploy | {"input_values": {"who": who}}),
    )


@pytest.mark.real
@pytest.mark.parametrize(
    ("poll", "signal"),
    [
        ("POLL_SERVER_CFN", "CFN_SIGNAL"),
        ("POLL_SERVER_HEAT", "HEAT_SIGNAL"),
        ("ZAQAR_MESSAGE", "ZAQAR_SIGNAL"),
        ("POLL_TEMP_URL", "TEMP_URL_SIGNAL"),
    ],
)
def test_progress_and_then_an_answer(heat, host, poll, signal):
    """On the simulated cloud, the simulated guest would answer first."""
    stack = heat.create(deploying(poll, signal, "wörld"), wait=False)
    host.configure(attributes(heat, stack, "server")["os_collect_config"])
    host.start()
    until(lambda: heat.resource(stack, "deploy")["attributes"].get("deploy_stdout") == "hello wörld\n", heat.timeout)
    assert heat.events(stack)[-1]["resource_status_reason"] == "The config is running, and has printed 13 bytes"
    (host.folder / "go").touch()
    heat.wait(stack, "CREATE_COMPLETE")
    heat.update(stack, deploying(poll, signal, "you"))
    assert heat.outputs(stack) == {"greeting": "hello you\n"}


def test_it_follows_a_change_of_transport(heat, host):
    def template(poll, signal, who):
        whole = deploying(poll, signal, who)
        whole["resources"]["server"] = hot(one=("DeployedServer", {"software_config_transport": poll}))["resources"][
            "one"
        ]
        return whole

    (host.folder / "go").touch()
    stack = heat.create(template("POLL_SERVER_CFN", "CFN_SIGNAL", "wörld"), wait=False)
    host.configure(attributes(heat, stack, "server")["os_collect_config"])
    host.start()
    heat.wait(stack, "CREATE_COMPLETE")
    heat.update(stack, template("POLL_SERVER_HEAT", "HEAT_SIGNAL", "you"))
    assert heat.outputs(stack) == {"greeting": "hello you\n"}
    assert '"collectors": ["heat", "local"]' in host.read("state/metadata.json")

import pytest

from tests.guests.machine import PATIENCE
from tests.guests.templates import AGENT, deployment, greeting, script
from tests.support.waiting import until


@pytest.mark.parametrize(("image", "metadata"), [("stock", AGENT), ("agents", {})], ids=["own", "stock"])
def test_a_deployments_life(heat, boot, image, metadata):
    stack = heat.create(greeting("wörld", metadata), wait=False)
    machine = boot(stack, image)
    heat.wait(stack, "CREATE_COMPLETE")
    assert heat.outputs(stack) == {"second": "hello hello wörld"}
    assert machine.run("cloud-init status --wait >/dev/null; cat /root/from-*; id -un ops") == "caféünï\nops\n"

    machine.reboot()
    heat.update(stack, greeting("nobody", metadata), expect="UPDATE_FAILED")
    failed = heat.resource(stack, "first")
    assert "non-zero status code: 7" in failed["resource_status_reason"]
    assert failed["attributes"]["deploy_stderr"] == "there is nobody to greet\n"

    heat.update(stack, greeting("you", metadata))
    assert heat.outputs(stack) == {"second": "hello hello you"}
    heat.delete(stack)
    assert machine.run("cat /root/runs").splitlines() == [
        "first CREATE wörld",
        "second CREATE hello wörld",
        "first UPDATE nobody",
        "first UPDATE you",
        "second UPDATE hello you",
        "first DELETE you",
    ]


def test_the_agent_reports_and_outlives_what_befalls_a_running_config(heat, boot):
    def waiting(name):
        text = f"#!/bin/sh\necho {name} >>/root/waits\necho waiting\nuntil [ -e /root/{name} ]; do sleep 1; done"
        return greeting("you", AGENT, waits=script(text), slow=deployment("waits", name="z"))

    def until_it_waits():
        shown = {"deploy_stdout": "waiting\n", "deploy_status_code": None}
        until(lambda: heat.resource(stack, "slow")["attributes"].items() >= shown.items(), PATIENCE)

    stack = heat.create(waiting("a"), wait=False)
    machine = boot(stack, "stock")
    until_it_waits()
    machine.run("systemctl restart latent-agent; touch /root/a")
    heat.wait(stack, "CREATE_COMPLETE")
    assert machine.run("find /var/lib/latent-agent -perm /077 ! -name 'output.*'") == ""

    heat.update(stack, waiting("b"), wait=False)
    until_it_waits()
    machine.reset()
    assert "cut short, perhaps by a reboot" in heat.wait(stack, "UPDATE_FAILED")["stack_status_reason"]
    assert machine.run("cat /root/waits") == "a\nb\n"

    heat.update(
        stack,
        greeting("you", AGENT, other=("SoftwareConfig", {"group": "chef"}), odd=deployment("other")),
        expect="UPDATE_FAILED",
    )
    assert "no hook for the group chef" in heat.show(stack)["stack_status_reason"]


def test_the_agent_stands_aside_for_the_stock_ones(heat, boot):
    stack = heat.create(greeting("you", AGENT), wait=False)
    machine = boot(stack, "agents")
    heat.wait(stack, "CREATE_COMPLETE")
    until(lambda: "Standing aside for os-collect-config" in machine.console, PATIENCE)
    assert machine.run("cat /root/runs") == "first CREATE you\nsecond CREATE hello you\n"

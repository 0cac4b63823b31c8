from tests.guests.machine import PATIENCE
from tests.guests.templates import deployment, greeting, script
from tests.support.waiting import until


def check_first_boot(heat, stack, machine):
    heat.wait(stack, "CREATE_COMPLETE")
    assert heat.outputs(stack) == {"second": "hello hello wörld"}
    until(lambda: " finished at " in machine.console, PATIENCE)
    assert machine.run("cat /root/from-*; id -un ops") == "caféünï\nops\n"


def check_the_rest_of_its_life(heat, stack, machine):
    heat.update(stack, greeting("nobody"), expect="UPDATE_FAILED")
    failed = heat.resource(stack, "first")
    assert "non-zero status code: 7" in failed["resource_status_reason"]
    assert failed["attributes"]["deploy_stderr"] == "there is nobody to greet\n"

    heat.update(stack, greeting("you"))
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


def test_latents_agent_on_an_image_with_only_cloud_init(heat, boot):
    def start_waiting(name):
        text = f"echo {name} >>/root/waits; echo waiting for {name}; until [ -e /root/{name} ]; do sleep 1; done"
        heat.update(stack, greeting("wörld", waits=script(text), slow=deployment("waits")), wait=False)
        until(lambda: "slow" in heat.resources(stack))
        until(
            lambda: heat.resource(stack, "slow")["attributes"].get("deploy_stdout") == f"waiting for {name}\n", PATIENCE
        )

    stack = heat.create(greeting("wörld"), wait=False)
    machine = boot(stack, "stock")
    check_first_boot(heat, stack, machine)
    assert machine.run("find /var/lib/latent-agent -perm /077 ! -name 'output.*'") == ""

    start_waiting("a")
    machine.run("systemctl restart latent-agent; touch /root/a")
    heat.wait(stack, "UPDATE_COMPLETE")

    start_waiting("b")
    machine.cut_the_power()
    assert "cut short, perhaps by a reboot" in heat.wait(stack, "UPDATE_FAILED")["stack_status_reason"]
    assert machine.run("cat /root/waits") == "a\nb\n"

    chef = greeting("wörld", recipe=("SoftwareConfig", {"group": "chef"}), cook=deployment("recipe"))
    assert "no hook for the group chef" in heat.update(stack, chef, expect="UPDATE_FAILED")["stack_status_reason"]
    check_the_rest_of_its_life(heat, stack, machine)


def test_the_stock_agents_for_which_latents_stands_aside(heat, boot):
    stack = heat.create(greeting("wörld"), wait=False)
    machine = boot(stack, "agents")
    check_first_boot(heat, stack, machine)
    until(lambda: "Standing aside for os-collect-config" in machine.console, PATIENCE)
    machine.reboot()
    check_the_rest_of_its_life(heat, stack, machine)
    assert machine.run("ls /var/lib/latent-agent; ls /var/lib/heat-config/deployed | grep -c notify").split() == [
        "latent_agent.py",
        "metadata.json",
        "6",
    ]

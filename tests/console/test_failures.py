import json
import re

from playwright.sync_api import expect

from tests.console.templates import gate, group, nested, step
from tests.support.guest import Agent, attributes, hot, ref

STDERR = "+ apt-get install -y shopd\nReading package lists...\nE: Unable to locate package <b>shopd</b>\n"


def test_a_guests_stderr_is_found_in_a_nested_stack(console, heat):
    inner = hot(
        server=("DeployedServer", {}),
        config=("SoftwareConfig", {"config": "apt-get install -y shopd"}),
        install=("SoftwareDeployment", {"config": ref("config"), "server": ref("server")}),
    )
    template = hot(
        secret=("RandomString", {}), app={"type": "app.yaml", "depends_on": "secret"}, smoke_test=step("app")
    )
    stack = heat.create(template, "billing", files={"app.yaml": json.dumps(inner)}, wait=False)
    page = console.log_in(stack)
    expect(page.get_by_role("link", name="Open app")).to_have_text("2/3")
    agent = Agent(attributes(heat, nested(heat, stack, "app"), "server")["os_collect_config"])
    agent.answer(agent.take(), deploy_status_code=100, deploy_stderr=STDERR)

    expect(console.status).to_have_text("Create failed")
    expect(console.cause).to_contain_text("non-zero status code: 100")
    assert console.cause.locator("pre").text_content() == STDERR
    console.shoot("failure")
    console.cause.get_by_role("link", name="app / install").click()
    expect(console.node("install")).to_be_focused()
    expect(console.cause.locator("pre")).to_have_text(STDERR)
    page.get_by_role("link", name="Stacks").click()
    expect(page.get_by_role("row", name="billing")).to_contain_text("non-zero status code: 100")


def test_a_running_configs_last_lines_are_shown_until_it_ends(console, heat):
    deploy = ("SoftwareDeployment", {"config": ref("config"), "server": ref("server")})
    template = hot(server=("DeployedServer", {}), config=("SoftwareConfig", {"config": "make"}), install=deploy)
    stack = heat.create(template, wait=False)
    card = console.log_in(stack).get_by_role("region", name="Running configs")
    agent = Agent(attributes(heat, stack, "server")["os_collect_config"])
    config = agent.take()
    for printed in ("Reading package lists...\n", STDERR):
        agent.answer(config, latent_progress=len(printed), deploy_stdout=printed)
        expect(card.locator("pre")).to_have_text(printed)
    console.shoot("running")
    agent.answer(config)
    expect(card).to_have_count(0)


def test_the_cause_outlives_a_rollback(console, heat):
    template = hot(
        base=step(), slow=group(1, step(action_wait_secs={"create": -1})), bad=group(1, step(fail=True), "base")
    )
    stack = heat.create(template, disable_rollback=False, expect="ROLLBACK_COMPLETE")
    page = console.log_in(stack, "timeline")
    expect(console.cause.get_by_role("heading")).to_have_text("Root causebad / 0")
    expect(console.cause).not_to_contain_text("Also failed")
    expect(page.locator(".legend strong")).to_have_text("Create, then rollback")
    expect(page.locator(".critical.failed .name")).to_have_text(["bad", "0"])
    console.audit("rollback")
    console.cause.get_by_role("link", name="bad / 0").click()
    expect(page.locator("tbody tr", has_text="Create failed")).to_have_count(1)


def test_what_was_stopped_points_to_the_failure(console, heat):
    slow = group(1, step(action_wait_secs={"create": -1}))
    stack = heat.create(hot(base=step(), slow=slow, bad=step("base", fail=True)), expect="CREATE_FAILED")
    console.log_in(stack)
    expect(console.node("slow")).to_have_accessible_name(re.compile("Stopped"))
    expect(console.page.locator(".node.failed")).to_have_count(1)
    console.node("slow").click()
    expect(console.panel).to_contain_text("It ended after the failure of bad.")
    console.audit("stopped")


def test_a_wait_for_a_service_is_said(console, heat):
    heat.server.control("POST", "faults", {"method": "POST", "path_regex": "/networks$", "status": 503, "times": None})
    try:
        stack = heat.create(hot(net={"type": "OS::Neutron::Net"}), wait=False)
        page = console.log_in(stack)
        expect(page.locator(".notice")).to_contain_text("Waiting for the network service")
        page.get_by_role("link", name="Stacks").click()
        expect(page.get_by_role("row", name=stack.name)).to_contain_text("Waiting for the network service")
    finally:
        heat.server.control("DELETE", "faults")


def test_a_failure_with_no_resource_to_blame(console, heat):
    stack = heat.create(hot(handle=("WaitConditionHandle", {}), wait=gate("handle")), wait=False)
    heat.wait_resource(stack, "wait", "CREATE_IN_PROGRESS")
    heat.action(stack, "cancel_without_rollback", expect="CREATE_FAILED")
    console.log_in(stack)
    expect(console.cause).to_have_text("Root causeStack CREATE cancelledHad not finished:wait")
    expect(console.cause.get_by_role("link", name="wait")).to_be_visible()


def test_an_outage_is_said_and_passes(console, heat):
    stack = heat.create(hot(one=step()))
    page = console.log_in(stack)
    expect(console.status).to_have_text("Create complete")
    page.route("**/v1/**", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("Latent did not answer. This may be out of date")
    expect(console.node("one")).to_be_visible()
    heat.update(stack, hot(one=step(), two=step()))
    page.unroute("**/v1/**")
    expect(console.node("two")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_links_that_lead_nowhere(console, heat):
    stack = heat.create(hot(one=step()))
    page = console.log_in()
    for fragment, said in {
        f"/stacks/{stack.name}/{stack.id}/graph?in=one": "No such nested stack",
        f"/stacks/{stack.name}/{stack.id}/nonsense?resource=two": "no such resource",
        "/stacks/other/0": re.compile(r"The Stack \(other\) could not be found"),
        "/stacks/%/%": "Last change",
    }.items():
        page.goto(f"{console.url}/console#{fragment}")
        expect(page.locator("main")).to_contain_text(said)

import re
import time
from pathlib import Path

from playwright.sync_api import expect

from chalicelib.api.http.times import iso
from tests.console.templates import gate, nested, step
from tests.support.guest import hot
from tests.support.waiting import until

HERE = Path(__file__).parent
HANDLE = ("WaitConditionHandle", {})


def test_a_create_is_followed_from_the_list_to_its_outputs(console, heat):
    page = console.log_in()
    expect(page.get_by_text("No stacks yet")).to_be_visible()
    heat.server.control("PUT", "delay", {"delay": 1})
    files = {"web.yaml": (HERE / "web.yaml").read_text()}
    stack = heat.create((HERE / "shop.yaml").read_text(), "shop", files=files, wait=False)
    expect(page.get_by_role("row", name="shop")).to_contain_text("Create in progress")
    page.get_by_role("link", name="shop").click()

    for name, status in {"data_disk": "Create complete", "web": "in progress", "address": "Not started"}.items():
        expect(console.node(name)).to_have_accessible_name(re.compile(status))
    expect(page.get_by_role("link", name="Open web")).to_have_text("6/12")
    heat.server.control("PUT", "delay", {"delay": 0})
    console.show("Outputs")
    expect(page.get_by_role("row", name="Where the shop")).to_contain_text("Not yet known")
    console.show("Graph")
    members = [nested(heat, stack, "web", name) for name in "012"]
    heat.signal(members[0], "callback")
    expect(page.get_by_role("link", name="Open web")).to_have_text("8/12")
    page.mouse.move(0, 0)
    console.shoot("create")
    colours = {
        console.node(name).locator(".icon").evaluate("(icon) => getComputedStyle(icon).stroke")
        for name in ("network", "web", "address")
    }
    assert len(colours) == 3
    lefts = [console.node(name).bounding_box()["x"] for name in ("network", "subnet", "uplink", "web", "address")]
    assert lefts == sorted(set(lefts))

    page.get_by_role("link", name="Open web").click()
    page.get_by_role("link", name="Open 1").click()
    expect(page.get_by_role("navigation", name="Breadcrumb")).to_have_text("Stacksshopweb1")
    expect(console.status).to_have_text("Create in progress")
    console.node("server").click()
    expect(page.get_by_role("complementary")).to_contain_text(heat.ids(members[1])["server"])
    expect(page.get_by_role("complementary")).to_contain_text("10.20.0.")
    console.shoot("nested")
    heat.signal(stack, "callback")
    heat.signal(members[2], "callback")
    heat.wait(members[2], "CREATE_COMPLETE")
    heat.signal(members[1], "callback")
    expect(console.status).to_have_text("Create complete")

    page.get_by_role("link", name="shop", exact=True).click()
    expect(console.node("address")).to_have_accessible_name(re.compile("Create complete"))
    heat.wait(stack, "CREATE_COMPLETE")
    page.emulate_media(color_scheme="dark")
    console.show("Timeline")
    expect(page.locator(".span")).to_have_count(25)
    on_path = page.locator(".critical .name").all_text_contents()
    assert on_path[-6:] == ["uplink", "web", "1", "server", "serving", "address"]
    console.shoot("timeline-dark")
    page.emulate_media(color_scheme="light")
    console.show("Events")
    expect(page.locator("tbody tr")).to_have_count(len(heat.events(stack, nested_depth=5)))
    expect(page.locator("tbody tr").first).to_contain_text("Stack CREATE completed successfully")
    console.shoot("events")
    console.show("Outputs")
    expect(page.get_by_role("row", name="Where the shop")).to_contain_text(heat.outputs(stack)["address"])
    console.shoot("outputs")

    heat.delete(stack)
    expect(console.status).to_have_text("Delete complete")
    console.show("Timeline")
    expect(page.locator(".span")).to_have_count(25)
    expect(page.locator(".critical .name").first).to_have_text(re.compile("address|migrated"))


def test_the_critical_path_follows_dependencies_and_not_mere_times(console, heat):
    def template(value):
        return hot(
            a=HANDLE,
            b=HANDLE,
            first=step(value=value),
            unchanged=step("first"),
            early=gate("a", "unchanged"),
            late=gate("b", "unchanged"),
            aside=step("early"),
            last=step("late", "early", value=value),
        )

    stack = heat.create(template("one"), wait=False)
    page = console.log_in(stack, "timeline")
    expect(page.locator(".span.busy")).to_have_count(2)
    heat.signal(stack, "a")
    heat.wait_resource(stack, "aside", "CREATE_COMPLETE")
    heat.signal(stack, "b")
    expect(console.status).to_have_text("Create complete")
    page.get_by_label("Critical path only").check()
    expect(page.locator(".span .name")).to_have_text(["first", "unchanged", "late", "last"])

    heat.update(stack, template("two"))  # The path runs through resources that need no work.
    expect(page.locator(".span .name")).to_have_text(["first", "last"])


def test_drift_shows_wanted_beside_actual(console, heat):
    net = {"type": "OS::Neutron::Net", "properties": {"name": "backend"}}
    stack = heat.create(hot(net=net, other=step()))
    page = console.log_in(stack, "drift")
    expect(page.get_by_text("Not checked yet")).to_be_visible()
    heat.cloud.network.update_network(heat.ids(stack)["net"], name="<i>renamed</i>")
    assert heat.request("POST", f"{stack.path}/health").status_code == 202
    expect(page.locator(".finding td")).to_have_text(["backend", "<i>renamed</i>"])
    page.locator(".finding").get_by_role("link", name="net").click()
    expect(console.panel.locator(".finding td")).to_have_text(["backend", "<i>renamed</i>"])
    expect(console.node("net")).to_have_accessible_name(re.compile("has a finding"))
    expect(console.node("other")).not_to_have_accessible_name(re.compile("has a finding"))

    console.show("Drift")
    checked = heat.get(f"{stack.path}/health")["health"]["checked_time"]
    until(lambda: iso(time.time()) > checked, 5, lambda: checked)  # The API's times are whole seconds.
    heat.update(stack, hot(net=net, other=step()), converge=True)
    expect(page.get_by_text("This check is older than the stack's last update")).to_be_visible()
    console.act("Check for drift")
    expect(page.get_by_text("Everything is as the template says")).to_be_visible()

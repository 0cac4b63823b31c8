"""Lists, filters and links."""

from playwright.sync_api import expect

from tests.console.templates import group, step
from tests.support.guest import hot


def test_the_list_is_filtered_sorted_and_linked(console, heat):
    net = heat.create(hot(net={"type": "OS::Neutron::Net"}), "app-1")
    heat.create(hot(bad=step(fail=True)), "app-10", disable_rollback=False, expect="ROLLBACK_COMPLETE")
    heat.create(hot(), "other")
    heat.cloud.network.update_network(heat.ids(net)["net"], admin_state_up=False)
    assert heat.request("POST", f"{net.path}/health").status_code == 202
    page = console.log_in()
    names, box = page.locator("tbody th"), page.get_by_label("Filter stacks")
    expect(page.get_by_role("row", name="app-10")).to_contain_text("resources.bad")
    expect(page.get_by_role("row", name="other")).to_contain_text("Not checked")
    console.audit("stacks")
    box.fill("app-1")
    box.press("Enter")
    expect(page.get_by_role("link", name="app-1", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    expect(console.status).to_be_visible()
    page.go_back()
    expect(box).to_have_value("app-1")
    expect(names).to_have_text(["app-1", "app-10"])
    box.press("Escape")
    console.button("Name").click()
    console.button("Name").click()
    page.reload()
    expect(names).to_have_text(["other", "app-10", "app-1"])
    page.get_by_label("Show").select_option("Failed or rolled back")
    expect(names).to_have_text(["app-10"])
    page.get_by_label("Show").select_option("All stacks")
    expect(page.get_by_role("row", name="app-1 Create")).to_contain_text("Unhealthy1 drifted")

    console.button("Log out").click()
    console.submit(user="admin", password=heat.login["OS_PASSWORD"])
    expect(page.get_by_role("row", name="other").get_by_role("cell").first).to_have_text("demo")


def test_a_member_is_found_from_the_root_on_a_phone(console, heat):
    member = {"type": "OS::Neutron::Net", "properties": {"name": "lan-%index%"}}
    stack = heat.create(hot({"answer": 42}, fleet=group(3, member), base=step()))
    console.page.set_viewport_size({"width": 390, "height": 760})
    page = console.log_in(stack)
    for words in ("lan-1", "1"):
        page.get_by_label("Find a resource").fill(words)
        expect(page.locator("[data-best]")).to_have_text("fleet / 1")
    page.locator("[data-best]").click()
    expect(console.panel.get_by_role("heading", name="1")).to_be_in_viewport()
    console.audit("phone-panel")

    console.visit(stack, "resources")
    found = next(each for each in heat.cloud.network.networks() if each.name == "lan-2")
    page.get_by_label("Name, type, status or id").fill(found.id[:8])
    expect(page.locator("tbody th")).to_have_text(["fleet / 2lan-2"])
    page.context.grant_permissions(["clipboard-read"])
    console.button("Copy the id of fleet / 2").click()
    assert page.evaluate("navigator.clipboard.readText()") == found.id
    page.get_by_role("link", name="fleet / 2").click()
    expect(console.panel).to_contain_text(found.id)
    page.emulate_media(color_scheme="dark")
    for tab in ("Resources", "Timeline", "Events", "Outputs"):
        console.visit(stack, tab.lower())
        expect(page.get_by_role("region", name=tab)).to_be_visible()
        page.get_by_role("region", name=tab).evaluate("(card) => card.scrollIntoView()")
        console.audit(f"phone-{tab.lower()}")


def test_a_replacements_delete_is_of_the_old_object(console, heat):
    stack = heat.create(hot(one=step(value="1", update_replace=True)))
    old = heat.ids(stack)["one"]
    heat.update(stack, hot(one=step(value="2", update_replace=True)))
    page = console.log_in(stack, "timeline")
    page.locator(".span", has_text="replace: delete").click()
    expect(console.panel).to_contain_text(f"Old object, replacedTypeOS::Heat::TestResourceId{old}")
    console.panel.get_by_role("link", name="Its events").click()
    expect(page.locator("tbody tr").first).to_contain_text(f"{old}Delete complete")

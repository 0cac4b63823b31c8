"""Someone with no terminal takes the example through its life."""

from playwright.sync_api import expect

from tests.support.server import ROOT


def test_create_change_mend_go_back_and_delete(console, heat):
    page = console.log_in()
    plan = page.get_by_role("region", name="Plan")
    page.get_by_role("link", name="Create a stack").click()
    console.choose(ROOT / "examples/web_server.yaml")
    page.get_by_label("Stack name").fill("web")
    expect(page.get_by_label("flavor").locator("option[value='m1.small']")).to_be_attached()
    console.audit("form")
    console.button("Review the plan").click()
    expect(plan).to_contain_text("12 to create")
    assert heat.get("/stacks")["stacks"] == []
    console.apply("Create complete")
    stack = console.stack()
    made, cloud = heat.ids(stack), heat.cloud
    console.shoot("created")

    console.act("Update")
    expect(page.get_by_label("release")).to_have_value("1")
    page.get_by_label("release").fill("2")
    console.button("Review the plan").click()
    expect(plan).to_contain_text("1 to update")
    expect(plan.get_by_role("article")).to_contain_text('metadata.release: "1" → "2"')
    console.audit("plan")
    assert cloud.compute.get_server(made["server"]).metadata == {"release": "1"}
    console.apply()
    assert cloud.compute.get_server(made["server"]).metadata == {"release": "2"}

    cloud.compute.set_server_metadata(made["server"], release="by hand")
    console.act("Check for drift")
    expect(page.locator(".finding td").last).to_contain_text("by hand")
    console.audit("drift")
    console.act("Repair")
    expect(plan.get_by_role("article")).to_contain_text("by hand")
    console.apply()
    console.act("Check for drift")
    expect(page.get_by_text("Everything is as the template says")).to_be_visible()
    assert cloud.compute.get_server(made["server"]).metadata == {"release": "2"}

    console.show("History")
    expect(page.locator("tbody tr")).to_contain_text(["a repair", "1 updated", "12 added"])
    console.audit("history")
    page.get_by_role("link", name="Revision 2").click()
    expect(page.get_by_role("article")).to_contain_text('metadata.release: "1" → "2"')
    expect(page.locator(".span .name")).to_have_text(["server"])
    console.audit("revision")
    page.go_back()
    page.get_by_role("link", name="Revision 1").click()
    expect(page.locator(".span")).to_have_count(12)
    console.button("Go back to revision 1").click()
    expect(plan).to_contain_text('parameter release: "2" → "1"')
    console.apply()
    assert cloud.compute.get_server(made["server"]).metadata == {"release": "1"}
    assert heat.ids(stack) == made

    console.act("Delete")
    expect(page.get_by_role("region", name="Data will be lost")).to_contain_text(made["volume"])
    page.get_by_label("type the stack's name").fill("we")
    page.keyboard.press("Enter")
    expect(console.button("Delete this stack")).to_be_disabled()
    console.audit("delete")
    page.get_by_label("type the stack's name").fill("web")
    console.confirm("Delete this stack", "Delete complete")
    expect(page.get_by_role("group", name="Actions")).to_have_count(0)
    console.show("Outputs")
    expect(page.get_by_text("The stack has been deleted.")).to_be_visible()

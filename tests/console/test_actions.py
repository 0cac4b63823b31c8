import json
import re

from playwright.sync_api import expect

from chalicelib.api.console import plans
from tests.console.templates import group, step
from tests.support.guest import hot

FORM = """heat_template_version: wallaby
parameter_groups:
  - {label: Sizing, description: How large., parameters: [size, tier]}
parameters:
  size: {type: number, label: Disk size, constraints: [range: {min: 1, max: 9}]}
  tier: {type: string, default: low, constraints: [allowed_values: [low, high]]}
  net: {type: string, default: private, constraints: [custom_constraint: neutron.network]}
  key: {type: string, hidden: true}
  site: {type: string, default: none}
resources:
  inner: {type: parts/inner.yaml}
outputs:
  given: {value: [get_param: size, get_param: tier, get_param: key, get_param: site, get_attr: [inner, note]]}
"""
INNER = "heat_template_version: wallaby\noutputs:\n  note: {value: {get_file: note.txt}}\n"


def test_a_folder_an_error_at_its_line_and_a_form(console, heat, tmp_path):
    (tmp_path / "parts").mkdir()
    files = {"main.yaml": FORM, "parts/inner.yaml": INNER, "parts/note.txt": "é\r\n", "unused.txt": "private"}
    files["site.env"] = "parameters: {site: north, size: 2}"
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode("utf-16" if name == "main.yaml" else "utf-8"))
    page, sent = console.log_in(), []
    page.on("request", lambda request: sent.append(request.post_data or ""))
    page.get_by_role("link", name="Create a stack").click()
    console.choose(tmp_path / "main.yaml")
    expect(page.get_by_role("alert")).to_contain_text("parts/inner.yaml: it is not among the chosen files")
    expect(page.locator("mark")).to_have_text("inner: {type: parts/inner.yaml}")
    console.audit("form-error")

    page.get_by_label("Choose a folder").set_input_files(tmp_path)
    page.get_by_label("Use site.env").check()
    sizing = page.get_by_role("group", name="Sizing")
    expect(sizing.get_by_label("Disk size")).to_have_value("2")
    expect(sizing).to_contain_text("From 1 to 9.")
    expect(page.locator("option[value=public]")).to_be_attached()
    page.get_by_label("net", exact=True).select_option(label="Another name or id…")
    sizing.get_by_label("tier").select_option("high")
    for label, text in {"Stack name": "formed", "Disk size": "3", "key": "top\nsecret", "net": "nowhere"}.items():
        page.get_by_label(label, exact=True).fill(text)
    console.button("Review the plan").click()
    expect(page.get_by_role("alert")).to_contain_text("nowhere")
    page.get_by_label("net", exact=True).fill("public")
    console.button("Review the plan").click()
    console.button("Back").click()
    expect(page.get_by_label("Disk size")).to_have_value("3")
    console.button("Review the plan").click()
    console.apply("Create complete")
    stack = console.stack()
    assert heat.outputs(stack)["given"] == [3, "high", "top\nsecret", "north", "é\r\n"]
    assert not any("unused.txt" in each for each in sent)

    console.show("Template")
    expect(page.locator(".code")).to_contain_text("label: Disk size")
    for name, shown in {"parts/inner.yaml": "get_file", "values-from-the-console.env": "******"}.items():
        page.get_by_label("File", exact=True).select_option(label=name)
        expect(page.locator(".code")).to_contain_text(shown)
    page.reload()
    expect(page.locator(".code")).to_contain_text("******")
    expect(page.locator(".code")).not_to_contain_text("secret")
    console.audit("template")

    console.act("Update")
    expect(page.get_by_label("key", exact=True)).to_have_value("")
    page.get_by_label("site", exact=True).fill("south")
    console.button("Review the plan").click()
    console.apply()
    assert heat.outputs(stack)["given"] == [3, "high", "top\nsecret", "south", "é\r\n"]


def test_suspend_resume_and_protect(console, heat):
    stack = heat.create(hot(one=step()), tags=["mine"])
    page = console.log_in(stack)
    console.act("Suspend")
    expect(page.get_by_role("row", name="one")).to_be_visible()
    console.confirm("Suspend this stack", "Suspend complete")
    console.act("Resume")
    console.confirm("Resume this stack", "Resume complete")
    console.act("Protect")
    console.apply()
    assert heat.show(stack)["tags"] == ["mine", "latent:protected"]
    expect(page.get_by_role("link", name="Delete")).to_have_count(0)
    console.act("Unprotect")
    expect(page.get_by_text("A safety catch comes off")).to_be_visible()
    console.apply()
    assert heat.show(stack)["tags"] == ["mine"]


def test_protection_comes_off_though_a_failed_update_has_left_a_deletion(console, heat):
    stack = heat.create(hot(one=step(), two=step()), tags=["mine", "latent:protected"])
    heat.update(stack, hot(one=step()), patch=True, expect="UPDATE_FAILED")
    before, page = heat.ids(stack), console.log_in(stack)
    console.act("Unprotect")
    expect(page.get_by_role("heading", name="without a plan")).to_be_visible()
    console.confirm("Remove the protection")
    expect(console.button("Protect")).to_be_visible()
    assert (heat.wait(stack, "UPDATE_FAILED")["tags"], heat.ids(stack)) == (["mine"], before)


def test_a_hook_is_continued_and_an_update_cancelled(console, heat):
    stack = heat.create(hot(one=step(value="1")))
    page = console.log_in(stack)
    hooks = {"resource_registry": {"resources": {"one": {"hooks": "pre-update"}}}}
    heat.update(stack, hot(one=step(value="2")), environment=hooks, wait=False)
    console.act("Cancel")
    console.confirm("Cancel and roll back", "Rollback complete")

    heat.update(stack, hot(one=step(value="3")), environment=hooks, wait=False)
    expect(console.status).to_have_text("Update in progress")
    expect(page.get_by_text("Waiting at a hook: one (pre-update)")).to_be_visible()
    console.act("Continue")
    console.confirm("Clear 1 hook", "Update complete")


def test_a_plan_is_applied_only_to_the_stack_that_it_was_made_for(console, heat, tmp_path):
    stack = heat.create(hot(one=step()))
    saved = heat.request("PUT", f"{stack.path}/preview?save=true", {"template": hot(two=step())}).json()["plan"]
    (file := tmp_path / "plan.json").write_text(json.dumps({"plan": saved}), encoding="utf-8-sig")
    page = console.log_in()
    page.get_by_role("link", name="Saved plans").click()
    page.get_by_label("Choose a plan's file").set_input_files(file)
    expect(page.locator(".counts")).to_have_text("1 to create1 to delete")
    heat.update(stack, hot(one=step(), three=step()))
    with console.confirming():
        console.button("Apply this plan").click()
        expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    page.reload()
    expect(page.get_by_text("has changed since this plan was made")).to_be_visible()
    expect(console.button("Apply this plan")).to_have_count(0)

    console.visit(stack, "delete")
    expect(page.locator(".counts")).to_have_text("2 to delete")
    heat.update(stack, hot(one=step(), three=step(), more=group(1, step())))
    console.button("Delete this stack").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    assert heat.show(stack)["stack_status"] == "UPDATE_COMPLETE"


def test_a_colleagues_saved_plan_is_found_in_the_list_and_applied(console, heat):
    stack = heat.create(hot(one=step()))
    heat.request("PUT", f"{stack.path}/preview?save=true", {"template": hot(two=step())})
    for number in range(plans.PAGE):  # The first plan is then on the listing's second page.
        heat.request("POST", "/stacks/preview?save=true", {"stack_name": f"later-{number}", "template": hot(a=step())})
    page = console.log_in()
    page.get_by_role("link", name="Saved plans").click()
    expect(page.locator("tbody th").first).to_have_text(f"Create later-{plans.PAGE - 1}")
    console.audit("plans")
    page.get_by_label("Filter plans").fill(stack.name)
    page.reload()
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"Update {stack.name}Ready to reviewdemo")])
    listed = page.url
    page.get_by_role("link", name=f"Update {stack.name}").click()
    console.apply()
    assert heat.ids(stack).keys() == {"two"}
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(listed)
    expect(page.locator("tbody tr")).to_contain_text("Applied or outdated")
    console.audit("plans-narrow")


def test_a_reader_is_offered_nothing(console, heat):
    stack = heat.create(hot(one=step()))
    heat.update(stack, hot(two=step()))
    page = console.log_in(stack, "delete", user="reader")
    expect(page.get_by_text("You may only read")).to_be_visible()
    console.show("Template")
    expect(page.locator(".code")).to_contain_text("two:")
    console.show("History")
    page.get_by_role("link", name="Revision 1").click()
    expect(page.locator(".span .name")).to_have_text(["one"])
    expect(page.locator(".actions > *")).to_have_count(0)
    page.get_by_role("link", name="Stacks").click()
    expect(page.get_by_role("link", name=stack.name)).to_be_visible()
    expect(page.locator(".actions > *")).to_have_count(0)

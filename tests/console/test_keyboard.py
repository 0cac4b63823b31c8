from playwright.sync_api import expect

from tests.console.templates import DIAMOND, step
from tests.support.guest import hot


def test_everything_without_a_mouse(console, heat):
    stack = heat.create(DIAMOND, "diamond")
    heat.create(hot(one=step()) | {"description": "A newer stack."}, "newer")
    console.visit()
    page, keys = console.page, console.page.keyboard
    expect(page.get_by_label("User name")).to_be_focused()
    console.audit("login")
    keys.type("demo")
    keys.press("Tab")
    keys.type(heat.login["OS_PASSWORD"] + "\n")

    def press(key, focused):
        keys.press(key)
        expect(focused).to_be_focused()

    expect(page.locator("tbody tr")).to_have_count(2)
    press("ArrowDown", page.get_by_role("link", name="newer"))
    press("ArrowDown", page.get_by_role("link", name="diamond"))
    press("/", page.get_by_label("Filter stacks"))
    keys.type("diam")
    expect(page.locator("tbody tr")).to_have_count(1)
    press("Enter", page.get_by_role("link", name="diamond"))
    keys.press("Enter")

    # The line from top to bottom is implied by the others.
    expect(page.locator(".lines path")).to_have_count(4)
    press("ArrowRight", console.node("top"))
    press("End", console.node("bottom"))
    press("ArrowLeft", console.node("left"))
    press("ArrowDown", console.node("right"))
    keys.press("Enter")
    expect(page.get_by_role("complementary")).to_contain_text("OS::Heat::ResourceGroup")
    press("Tab", page.get_by_role("link", name="Close"))
    press("Escape", console.node("right"))
    expect(page.get_by_role("complementary")).to_have_count(0)

    heat.update(stack, DIAMOND | {"resources": DIAMOND["resources"] | {"added": step("top")}})
    expect(console.node("added")).to_be_visible()
    expect(console.node("right")).to_be_focused()
    press("o", console.node("0"))
    press("u", console.node("top"))
    for key, name in enumerate(
        ["Graph", "Resources", "Timeline", "Events", "History", "Template", "Outputs", "Drift"], 1
    ):
        keys.press(str(key))
        expect(page.get_by_role("region", name=name, exact=True)).to_be_visible()
    keys.press("u")
    expect(page.get_by_role("heading", name="Stacks")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_switched(console):
    page = console.log_in()
    light, dark = "rgb(246, 246, 244)", "rgb(18, 19, 23)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.get_by_role("button", name="light and dark").press("Enter")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)

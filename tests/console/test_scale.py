import random
import re

from playwright.sync_api import expect

from tests.console.templates import group, step
from tests.support.guest import hot

NONE = {"type": "OS::Heat::None", "properties": {}}

# The places of the boxes that overlap another, or do not lie to the right of one that they need.
MISPLACED = """async (graph) => {
  const { layout } = await import("/console/model/layout.js");
  const box = { width: 100, height: 30, gapX: 20, gapY: 6 };
  const { places, width, height } = layout(new Map(Object.entries(graph)), box, 1000);
  const all = Object.keys(graph).map((name) => ({ name, ...places.get(name) }));
  return all.filter((a) =>
    !(a.x >= 0 && a.y >= 0 && a.x + box.width <= width && a.y + box.height <= height) ||
    graph[a.name].some((name) => places.get(name).x + box.width >= a.x) ||
    all.some((b) => a !== b && Math.abs(a.x - b.x) < box.width && Math.abs(a.y - b.y) < box.height));
}"""


def test_a_thousand_resources(console, heat):
    """A thousand in one template, of which one is a group of a thousand more."""
    resources = {"base": step(), "fleet": group(1000, NONE, "base")}
    for number in range(499):
        resources[f"port_{number}"] = NONE | {"depends_on": "base"}
        resources[f"server_{number}"] = NONE | {"depends_on": f"port_{number}"}
    heat.timeout = 240
    stack = heat.create(hot(**resources), "large", wait=False)
    page = console.log_in(stack)
    heat.wait(stack, "CREATE_COMPLETE")
    expect(page.locator(".node.done")).to_have_count(1000)
    console.shoot("large")
    page.keyboard.press("/")
    page.keyboard.type("server_498\n")
    expect(console.node("server_498")).to_be_focused()
    expect(console.node("server_498")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.get_by_role("complementary").get_by_role("link", name="port_498")).to_be_visible()
    expect(console.node("server_498")).to_be_in_viewport()
    console.shoot("large-found")

    # Over 4,000 events take several pages, and the first of them is where the timeline begins.
    console.show("Timeline")
    expect(page.locator(".critical .name").first).to_have_text("base")
    expect(page.get_by_role("button", name=re.compile("Show more of the 1,..."))).to_be_visible()
    console.shoot("large-timeline")
    console.show("Events")
    expect(page.locator(".legend")).to_have_text("4,004 events")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("tbody tr")).to_have_count(600)

    console.show("Graph")
    page.get_by_label("Find a resource").fill("fleet")
    page.get_by_role("link", name="Open fleet").click()
    expect(console.node("999")).to_be_attached()
    expect(page.locator(".node.done")).to_have_count(1000)
    console.shoot("large-group")

    # A new visit reads back only as far as the last operation, until it is asked for more.
    heat.update(stack, hot(**resources, added=step()))
    console.visit(stack, "events")
    page.reload()
    expect(page.locator(".legend")).to_have_text("the last 2,000 events")
    page.get_by_label("Filter events").fill("base create")
    page.get_by_role("button", name="Load older events").click()
    expect(page.locator(".legend")).to_contain_text("the last 4,000 events")
    page.get_by_role("button", name="Load older events").click()
    expect(page.locator("tbody tr")).to_have_count(2)


def test_no_shape_of_graph_overlaps_or_runs_backward(console):
    dice = random.Random(1)
    shapes = {
        "chain": {f"n{i}": [f"n{i - 1}"] * bool(i) for i in range(1000)},
        "pairs": {f"n{i}": [f"n{i - 1}"] * (i % 2) for i in range(1000)},
        "funnel": {f"n{i}": [] for i in range(999)} | {"end": [f"n{i}" for i in range(999)]},
    }
    for size in [*range(2, 60), 1000]:
        shapes[size] = {
            f"n{i}": [f"n{j}" for j in dice.sample(range(i), min(i, dice.randrange(4)))] for i in range(size)
        }
    console.visit()
    assert {name: found for name, graph in shapes.items() if (found := console.page.evaluate(MISPLACED, graph))} == {}

import random
import re
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from chalicelib.api.console.assets import FOLDER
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
    page.goto(f"{page.url}&resource=917")
    page.reload()
    expect(console.node("917")).to_be_focused()
    expect(console.node("917")).to_be_in_viewport()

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


def test_the_status_is_drawn_before_the_resources_have_come(console, heat):
    stack, held = heat.create(hot(one=step())), []
    console.page.route("**/console/stacks/*/*/resources*", lambda route: held.append(route))
    with console.page.expect_request("**/resources*"):
        page = console.log_in(stack)
    expect(console.status).to_have_text("Create complete")
    expect(page.get_by_role("heading", name=stack.name)).to_be_visible()
    expect(page.get_by_role("group", name="Actions")).to_have_count(0)
    held[0].continue_()
    expect(console.node("one")).to_be_visible()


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
    console.page.route(
        "**/model/*", lambda route: route.fulfill(path=FOLDER / "model" / route.request.url.split("/")[-1])
    )
    console.visit()
    assert {name: found for name, graph in shapes.items() if (found := console.page.evaluate(MISPLACED, graph))} == {}


def test_ten_thousand_resources_in_pages_that_are_cut_short(console, heat):
    """The listings are made up here, from a real stack's rows. The times are printed, for `ARGS=-s`."""
    stack = heat.create(hot(one=step()))
    (resource,) = heat.get(f"/console{stack.path}/resources")["resources"]
    began, started, ended, finished = heat.events(stack)
    names = [f"r{number}" for number in range(10_000)]
    resources = [resource | {"name": name, "id": name} for name in names]
    events = [began, *(each | {"resource_name": name} for name in names for each in (started, ended)), finished]
    events = [each | {"id": str(place), "links": each["links"][-1:]} for place, each in enumerate(events)]

    def serve(key, rows):
        def answer(route):
            query = dict(parse_qsl(urlsplit(route.request.url).query))
            ordered = rows[::-1] if query.get("sort_dir") == "desc" else rows
            start = next((place + 1 for place, each in enumerate(ordered) if each["id"] == query.get("marker")), 0)
            found = ordered[start : start + 1700]
            following = {"links": [{"rel": "next", "href": f"{console.url}?marker={found[-1]['id']}"}]} if found else {}
            route.fulfill(json={key: found} | (following if start + 1700 < len(rows) else {}))

        console.page.route(re.compile(f"/{key}(\\?|$)"), answer)

    serve("resources", resources)
    serve("events", events)
    page = console.log_in(stack, "resources")
    expect(page.locator(".legend")).to_have_text("10,000 resources", timeout=240_000)
    steps = {
        "filter": "box.value = 'r999'; box.dispatchEvent(new Event('input'))",
        "clear": "box.value = ''; box.dispatchEvent(new Event('input'))",
        "sort": "document.querySelector('.sorter').click(); ",
        "reverse": "document.querySelector('.sorter').click(); ",
    }
    for name, script in steps.items():
        timed = f"const box = document.querySelector('[type=search]'), began = performance.now(); {script};"
        print(name, page.evaluate(f"() => {{ {timed} return Math.round(performance.now() - began) }}"), "ms")
    expect(page.locator("tbody th").first).to_have_text("r9999")
    expect(page.locator("tbody tr")).to_have_count(200)
    console.show("Timeline")
    expect(console.button("Show more of the 9,799 others")).to_be_visible()
    console.show("Events")
    expect(page.locator(".legend")).to_have_text("20,002 events")
    events += [ended | {"id": f"later-{number}"} for number in range(2000)]
    expect(page.locator(".legend")).to_have_text("22,002 events")

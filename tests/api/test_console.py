"""The console's routes and headers, and what the API adds for it. tests/console has it in a browser."""

import base64
import json
import re
from urllib.parse import urljoin

import pytest
import requests

from chalicelib.api import entry
from chalicelib.api.console import assets, linking
from chalicelib.api.http.times import iso
from tests.support.waiting import until

FILES = sorted(path.relative_to(assets.FOLDER).as_posix() for path in assets.FOLDER.rglob("*") if path.is_file())
TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
HEATS_OWN = {"creation_time", "updated_time", "required_by", "description", "metadata", "attributes", "parent_resource"}


def get(path, prefix="", method="GET", **headers):
    """As API Gateway sends it, which drops a final slash from the part that the route caught."""
    event = {"httpMethod": method, "headers": headers, "pathParameters": {"proxy": path.strip("/")}}
    return entry.handle(event | {"requestContext": {"path": prefix + path}})


@pytest.mark.parametrize("prefix", ["", "/prod", "/heat/eu"])
def test_every_file_is_reached_from_the_page_below_the_prefix(prefix):
    waiting, reached = [f"{prefix}/console"], set()
    while waiting:
        url = waiting.pop()
        assert url.startswith(f"{prefix}/console")
        reply = get(url.removeprefix(prefix), prefix)
        assert reply["statusCode"] == 200, url
        reached.add(url)
        kind = TYPES.get(url.rpartition(".")[2], "text/html")
        assert reply["headers"]["Content-Type"] == f"{kind}; charset=utf-8"
        named = re.findall(r'(?: href=| src=)"([^"]+)"', reply["body"], re.MULTILINE)
        waiting += {urljoin(url, each) for each in named} - reached
    assert reached == {f"{prefix}/console{name}" for name in ("", "/console.js", "/console.css", "/icon.svg")}


def test_every_module_is_in_the_script_and_gets_the_names_that_it_imports():
    script = get("/console/console.js")["body"]
    given = dict(re.findall(r'(?ms)^modules\["(.+?)"\] = .*?^return \{ (.*?) \};$', script))
    assert sorted(given) == [name for name in FILES if name.endswith(".js")]
    for names, module in re.findall(r'const \{([^{}]+)\} = modules\["(.+?)"\]', script):
        assert set(re.findall(r"\w+", names)) <= set(given[module].split(", ")), module


@pytest.mark.parametrize(
    "text", ["export let a = 1;", 'import { a as b } from "./b.js";', 'import * as b from "./b.js";']
)
def test_what_cannot_be_linked_is_refused(tmp_path, text):
    (tmp_path / "a.js").write_text(text)
    with pytest.raises(ValueError, match=r"a\.js may only"):
        linking.link(tmp_path, "a.js")


@pytest.mark.parametrize("path", ["/console/", "/console/index.html"])
def test_other_spellings_lead_to_the_page(path):
    reply = get(path, "/prod")
    assert (reply["statusCode"], urljoin(f"/prod{path}", reply["headers"]["Location"])) == (302, "/prod/console")


@pytest.mark.parametrize("name", ["main.js", "views", "../settings.py", "..%2Fconsole%2Fmain.js", "%00", "/etc/hosts"])
def test_nothing_else_is_served(name):
    assert get(f"/console/{name}")["statusCode"] == 404


def test_it_takes_no_post():
    assert get("/console", method="POST")["statusCode"] == 405


def test_a_file_is_sent_again_only_if_it_has_changed():
    tag = get("/console/console.js")["headers"]["ETag"]
    again = get("/console/console.js", **{"If-None-Match": f"W/{tag}"})
    assert (again["statusCode"], again["body"], again["headers"]["Cache-Control"]) == (304, "", "no-cache")
    assert get("/console/console.css", **{"If-None-Match": tag})["statusCode"] == 200


def test_the_page_comes_without_a_login_and_under_a_strict_policy(latent):
    reply = requests.get(f"{latent.url}/console")
    assert reply.text == (assets.FOLDER / "index.html").read_text()
    policy = dict(each.split(" ", 1) for each in reply.headers["Content-Security-Policy"].split("; "))
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert set(policy.values()) == {"'none'", "'self'"}
    for name in ("default-src", "base-uri", "form-action", "frame-ancestors", "trusted-types"):
        assert policy[name] == "'none'"
    assert (reply.headers["X-Content-Type-Options"], reply.headers["Referrer-Policy"]) == ("nosniff", "no-referrer")


def test_the_api_gives_implied_order_and_fine_times(heat):
    net = {"network": {"get_resource": "net"}}
    resources = {
        "net": {"type": "OS::Neutron::Net"},
        "subnet": {"type": "OS::Neutron::Subnet", "properties": net | {"cidr": "10.9.0.0/24"}},
        "port": {"type": "OS::Neutron::Port", "properties": net},
    }
    stack = heat.create({"heat_template_version": "wallaby", "resources": resources})
    order = {name: set(each["comes_after"]) for name, each in heat.resources(stack, with_order=True).items()}
    assert order == {"net": set(), "subnet": {"net"}, "port": {"net", "subnet"}}
    assert "comes_after" not in heat.resources(stack)["port"]
    events = heat.events(stack)
    assert any(each["event_timestamp"] % 1 for each in events)
    assert all(
        each["event_time"] in (iso(each["event_timestamp"]), iso(each["event_timestamp"] - 0.001)) for each in events
    )


def test_the_short_rows_say_what_heats_listing_does_and_come_in_pages(heat):
    nets = {"count": 2, "resource_def": {"type": "OS::Neutron::Net", "properties": {"name": "net-%index%"}}}
    resources = {
        "first": {"type": "OS::Heat::None"},
        "nets": {"type": "OS::Heat::ResourceGroup", "depends_on": "first", "properties": nets},
    }
    stack = heat.create({"heat_template_version": "wallaby", "resources": resources})
    rows = heat.get(f"/console{stack.path}/resources")["resources"]
    heats = heat.get(f"{stack.path}/resources", nested_depth=5, with_order=True, limit=10)["resources"]
    same = {"name": "resource_name", "type": "resource_type", "status": "resource_status", "needs": "comes_after"}
    same |= {"reason": "resource_status_reason", "physicalId": "physical_resource_id"}
    for row, each in zip(rows, heats, strict=True):
        assert [row[key] for key in same] == [each[key] for key in same.values()]
        linked = {link["rel"]: link["href"].split("/")[-2:] for link in each["links"]}
        assert [row[key] and [*row[key].values()] for key in ("home", "nested")] == [
            linked["stack"],
            linked.get("nested"),
        ]
    assert {row["name"]: row["known"] for row in rows} == {"first": None, "nets": None, "0": "net-0", "1": "net-1"}
    first = heat.get(f"/console{stack.path}/resources", limit=3)
    assert first["resources"] + heat.get(first["links"][0]["href"])["resources"] == rows


def test_health_is_read_without_loading_the_tree(heat, latent):
    stack = heat.create({"heat_template_version": "wallaby", "resources": {"one": {"type": "OS::Heat::None"}}})
    until(lambda: any(stack.id in json.dumps(each) for each in latent.histories().values()), 60)
    before = len(latent.calls())
    assert heat.get(f"{stack.path}/health")["health"]["status"] == "unknown"
    asked = {each["operation"] for each in latent.calls()[before:] if each["handler"] == "api"}
    assert "GetItem" in asked
    assert "Query" not in asked


def test_a_form_asks_for_the_files_that_it_needs_and_no_route_shows_a_hidden_value(heat):
    template = {
        "heat_template_version": "wallaby",
        "parameters": {"key": {"type": "string", "hidden": True, "default": "s3cret"}},
        "resources": {"net": {"type": "OS::Neutron::Net", "properties": {"name": {"get_param": "key"}}}},
        "outputs": {"note": {"value": {"get_file": "note"}}},
    }
    chosen = {"template": "in/a.json", "files": {"in/a.json": base64.b64encode(json.dumps(template).encode()).decode()}}
    assert heat.request("POST", "/console/form", chosen).json() == {"wanted": ["in/note"]}
    assert heat.request("POST", "/console/form", {"files": {"a": 1}}).status_code == 400
    stack = heat.create(json.dumps(template), files={"note": "n"})
    form = heat.request("POST", f"/console{stack.path}/form", {}).json()
    assert [(each["name"], each["has_value"]) for each in form["parameters"]] == [("key", True)]
    source = heat.get(f"/console{stack.path}/source")
    assert "get_param: key" in source["template"]
    assert "s3cret" not in json.dumps([form, source, heat.get(f"/console{stack.path}/resources")])


def test_a_drifted_flavor_is_named(heat):
    properties = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    resources = {"server": {"type": "OS::Nova::Server", "properties": properties}}
    stack = heat.create({"heat_template_version": "wallaby", "resources": resources})
    compute, server = heat.cloud.compute, heat.ids(stack)["server"]
    compute.resize_server(server, compute.find_flavor("m1.small"))
    compute.wait_for_server(compute.get_server(server), "VERIFY_RESIZE", interval=0.05)
    compute.confirm_server_resize(server)
    compute.wait_for_server(compute.get_server(server), interval=0.05)
    heat.request("POST", f"{stack.path}/health")
    (finding,) = until(lambda: heat.get(f"{stack.path}/health")["health"]["findings"], 60, lambda: "no finding")
    assert [finding["names"][each] for each in finding["properties"]["flavor"].values()] == ["m1.tiny", "m1.small"]
    assert heat.get("/console/overview", ids=stack.id)["stacks"][stack.id]["drifted"] == 1


def test_a_stack_that_has_rolled_back_or_gone_still_answers(heat):
    bad = {"type": "OS::Heat::TestResource", "properties": {"fail": True}}
    template = {"heat_template_version": "wallaby", "resources": {"bad": bad}}
    stack = heat.create(template, disable_rollback=False, expect="ROLLBACK_COMPLETE")
    assert "resources.bad" in heat.get("/console/overview", ids=stack.id)["stacks"][stack.id]["undone"]
    assert heat.request("POST", f"/console{stack.path}/form", {}).json()["parameters"] == []
    assert "template" in heat.get(f"/console{stack.path}/source")
    heat.delete(stack)
    assert "template" in heat.get(f"/console{stack.path}/source")
    assert heat.get(f"/console{stack.path}/resources") == {"resources": []}


def test_saved_plans_are_listed_newest_first(heat):
    template = {"heat_template_version": "wallaby", "resources": {"one": {"type": "OS::Heat::None"}}}
    stack = heat.create(template)
    update = heat.request("PUT", f"{stack.path}/preview?save=true", {"template": template}).json()["plan"]
    body = {"stack_name": f"{stack.name}-next", "template": template}
    create = heat.request("POST", "/stacks/preview?save=true", body).json()["plan"]
    assert heat.get("/console/plans")["plans"][:2] == [each | {"overtaken": False} for each in (create, update)]
    heat.update(stack, template)
    assert heat.get("/console/plans", marker=create["id"])["plans"][0] == update | {"overtaken": True}
    assert heat.request("GET", "/console/plans?marker=x").status_code == 400


def test_a_brief_preview_says_the_same_in_far_less_room(heat):
    def template(**resources):
        return {"heat_template_version": "wallaby", "resources": resources}

    group = {"type": "OS::Heat::ResourceGroup", "properties": {"count": 20, "resource_def": {"type": "OS::Heat::None"}}}
    value = {"type": "OS::Heat::Value", "properties": {"value": 1}}
    stack = heat.create(template(group=group, old=value | {"deletion_policy": "Retain"}))
    for method, body in (("PUT", {"template": template(group=group, new=value)}), ("DELETE", None)):
        full, short = (
            heat.request(method, f"{stack.path}/preview?show_nested=true&brief={flag}", body) for flag in (False, True)
        )
        assert len(short.content) * 4 < len(full.content)
        defaults, heats = short.json()["defaults"], ("resource_", "stack_")
        for kind, entries in full.json()["resource_changes"].items():
            for whole, each in zip(entries, short.json()["resource_changes"][kind], strict=True):
                assert (defaults | each).items() <= whole.items()
                left = {key for key in whole.keys() - (defaults | each).keys() if not key.startswith(heats)}
                assert left <= HEATS_OWN

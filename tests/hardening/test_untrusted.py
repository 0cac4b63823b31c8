"""A template is untrusted input. Each test is a rule that one of Heat's security advisories teaches.

The two about callers, a project in the path and a guest's credential, are in test_routes.py.
"""

import http.server
import json
import threading

import pytest

from tests.support.guest import hot


def refusal(heat, **body):
    reply = heat.request("POST", "/stacks", {"stack_name": "refused", **body})
    assert reply.status_code == 400, reply.text
    return reply.json()["error"]["message"]


def test_a_warm_process_keeps_nothing_of_one_project_for_the_next(strict):
    """CVE-2014-3801. Both use the same names for everything, so a cache by name would mix them up."""
    alt = strict.as_user("alt")
    template = hot({"v": {"get_attr": ["thing", "v"]}}, thing={"type": "My::Thing"})

    def body(word):
        inner = hot({"v": {"list_join": ["-", [word, {"get_param": "p"}, {"get_file": "f"}]]}})
        files = {"thing.yaml": inner | {"parameters": {"p": {"type": "string"}}}, "f": word}
        registry = {"My::Thing": "thing.yaml", "OS::Heat::None": "thing.yaml"}
        return {"files": files, "environment": {"resource_registry": registry, "parameter_defaults": {"p": word}}}

    types = alt.get("/resource_types")
    first = strict.create(template, "same", **body("one"))
    assert alt.get("/resource_types") == types
    assert "My::Thing) could not be found" in refusal(alt, template=template)
    assert "it was not sent" in refusal(alt, template=template, environment=body("one")["environment"])
    assert "Property p not assigned" in refusal(alt, template=hot(t={"type": "thing.yaml"}), files=body("x")["files"])
    second = alt.create(template, "same", **body("two"))
    assert (strict.outputs(first), alt.outputs(second)) == ({"v": "one-one-one"}, {"v": "two-two-two"})


def test_a_name_is_looked_up_afresh_as_each_project(strict):
    port = hot(port={"type": "OS::Neutron::Port", "properties": {"network": "private"}})
    strict.create(port)
    assert "Error validating value 'private'" in refusal(strict.as_user("alt"), template=port)


def test_no_name_reaches_a_file_of_the_server(strict, tmp_path):
    """CVE-2015-5295."""
    (present := tmp_path / "present.yaml").write_text(json.dumps(hot()))

    def answers(name):
        bodies = [
            {"template_url": name},
            {"template": hot(t={"type": name})},
            {"template": hot(t=("Value", {"value": {"get_file": name}}))},
            {"template": hot(t={"type": "My::T"}), "environment": {"resource_registry": {"My::T": name}}},
            {"template": hot(), "environment_files": [name]},
        ]
        return [refusal(strict, **each).replace(name, "NAME") for each in bodies]

    for prefix in ("file://", ""):
        assert answers(f"{prefix}{present}") == answers(f"{prefix}{tmp_path}/missing.yaml")


@pytest.fixture
def private_site():
    visits = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            visits.append(self.client_address)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server.server_port, visits
        server.shutdown()


def test_a_private_address_is_not_contacted_and_the_error_tells_nothing(strict, private_site):
    """CVE-2016-9185. tests/cloud/test_addresses.py has redirects, and every kind of address."""
    port, visits = private_site
    url = f"http://127.0.0.1:{port}/t.yaml"
    assert refusal(strict, template_url=url) == refusal(strict, template_url="no-such-scheme:t.yaml")
    refusal(strict, template=hot(t={"type": url}))
    refusal(strict, template=hot(t={"type": "AWS::CloudFormation::Stack", "properties": {"TemplateURL": url}}))
    assert visits == []


@pytest.mark.parametrize(
    "query", ["'{0.__class__.__mro__}'.format($)", "format('{0.__class__}', $)", "$.data.__class__", "$.data.keys"]
)
def test_a_query_reaches_only_its_data(strict, query):
    """OSSN-0093. tests/template/test_limits.py tries many more."""
    value = {"yaql": {"expression": query, "data": "text"}}
    assert "<class" not in refusal(strict, template=hot(t=("Value", {"value": value})))

"""Every route and every CloudFormation action, tried by each wrong caller. A new one is covered as it is added."""

import pytest
import requests

from chalicelib.api.cfn.actions import ACTIONS
from tests.support import routes
from tests.support.heat import Heat
from tests.support.routes import CALLS, CANARY

READS = ("GetItem", "BatchGetItem", "Query", "GetObject", "Decrypt")
BODY = {"stack_name": "intruder", "template": {"heat_template_version": "2021-04-16"}}
GUARDED = [(method, route) for method, route in CALLS if "{project}" in route.pattern]
OPEN = [each for each in CALLS if each not in GUARDED]


@pytest.fixture(scope="module")
def owner(strict_server):
    heat = Heat(strict_server)
    yield heat
    heat.clean_up()


@pytest.fixture(scope="module")
def target(owner):
    yield (made := routes.target(owner))
    routes.remove(owner, made)


@pytest.fixture
def call(strict_server, target):
    """Fails the test if the API stores anything or wakes a driver meanwhile."""
    before = len(strict_server.calls())

    def send(token, method, path, **options):
        options = options or {"json": BODY if method in ("POST", "PUT", "PATCH") else None}
        headers = {"X-Auth-Token": token} if token else {}
        return session.request(method, strict_server.url + path, headers=headers, allow_redirects=False, **options)

    with requests.Session() as session:
        session.trust_env = False
        yield send
    made = {each["operation"] for each in strict_server.calls()[before:] if each["handler"] == "api"}
    assert made <= set(READS)


def unexpected(replies, *statuses):
    assert replies
    return [(each.request.method, each.url, each.status_code) for each in replies if each.status_code not in statuses]


def telling(replies):
    return [(each.request.method, each.url) for each in replies if CANARY in each.text or each.status_code >= 500]


def actions(call, token, target):
    known = {name: parameters.split() for name, (_, _, parameters) in ACTIONS.items()}
    given = {"StackName": target.stack.id, "LogicalResourceId": "thing", "TemplateBody": "{}"}
    return {
        name: call(token, "POST", "/v1", data={"Action": name} | {k: v for k, v in given.items() if k in known[name]})
        for name in ACTIONS
    }


def test_the_owner_finds_what_the_others_must_not(call, owner, target):
    """Or a 404 below would prove nothing."""
    paths = [target.path(route) for method, route in GUARDED if method == "GET" and route.access != "admin"]
    replies = [call(owner.token, "GET", each) for each in paths if "unknown" not in each and "credential" not in each]
    assert unexpected(replies, 200, 302) == []
    assert len(telling(replies)) >= 15


@pytest.mark.parametrize("token", [None, "forged"])
def test_nobody(call, target, token):
    assert unexpected([call(token, method, target.path(route)) for method, route in GUARDED], 401) == []
    assert unexpected(actions(call, token, target).values(), 403) == []
    assert telling([call(token, method, target.path(route)) for method, route in OPEN]) == []


def test_another_project_in_the_owners_path(call, owner, target):
    token = owner.as_user("alt").token
    assert unexpected([call(token, method, target.path(route)) for method, route in GUARDED], 403) == []
    assert telling([call(token, method, target.path(route)) for method, route in OPEN]) == []


def test_another_project_with_the_owners_ids_in_its_own_path(call, owner, target):
    alt = owner.as_user("alt")
    bodies = {"actions": {"check": None}, "{resource}": {"mark_unhealthy": True}}
    naming, listing = [], []
    for method, route in GUARDED:
        path, body = target.path(route, project=alt.project), bodies.get(route.pattern.rpartition("/")[2], {})
        if "{name}" in route.pattern:
            path = path if "{id}" in route.pattern else path.replace(target.stack.name, target.stack.id)
        if any(f"{{{name}}}" in route.pattern for name in ("name", "config", "deployment")):
            naming.append(call(alt.token, method, path, json=body))
        elif method == "GET":
            listing += [call(alt.token, method, path + query) for query in ("", "?global_tenant=true&show_nested=true")]
    assert unexpected(naming, 404) == []
    assert telling([*listing, *actions(call, alt.token, target).values()]) == []


def test_a_reader(call, owner, target):
    """It is the method that decides here, so a route that the table marks wrongly fails."""
    token = owner.as_user(owner.login | {"OS_USERNAME": "reader"}).token
    changing = [call(token, method, target.path(route)) for method, route in GUARDED if method != "GET"]
    assert unexpected(changing, 403, 302) == []
    reading = [call(token, method, target.path(route)) for method, route in CALLS if method == "GET"]
    assert [each.url for each in reading if target.guest["token"] in each.text or each.status_code >= 500] == []
    assert call(token, "GET", f"/v1/{owner.project}{target.stack.path}/export").status_code == 403
    refused = {name for name, reply in actions(call, token, target).items() if reply.status_code == 403}
    assert refused == {name for name in ACTIONS if not name.startswith(("Describe", "List", "Get", "Estimate"))}


def test_a_guest(call, target):
    token = target.guest["token"]
    assert unexpected([call(token, method, target.path(route)) for method, route in GUARDED], 403) == []
    assert unexpected(actions(call, token, target).values(), 403) == []
    assert telling([call(token, method, target.path(route)) for method, route in OPEN]) == []
    own = [call(token, method, target.path(route, resource="handle")) for method, route in GUARDED if method == "GET"]
    assert [each.url.rpartition("/handle/")[2] for each in own if each.status_code != 403] == ["metadata"]

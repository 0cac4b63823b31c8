"""What the optional services' types do that their tapes cannot show: bad templates, and services that misbehave."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
import requests
from msgspec.structs import replace

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.errors import NotFound, Unavailable
from chalicelib.cloud.replies import error_from
from chalicelib.cloud.services import PLAIN
from chalicelib.resources import gradual, registry
from chalicelib.resources.context import StepInfo
from chalicelib.resources.contract import Done, Failed, Pending
from chalicelib.resources.properties import differences, normalise
from chalicelib.resources.schema import Props
from chalicelib.resources.steps import Ending, perform
from chalicelib.resources.words import Action, Verb
from chalicelib.template.unknown import UNKNOWN
from tests.resources.harness import Rows, claims_of
from tests.resources.test_contract import CASES
from tests.support.records import context

DATABASE = {"flavor": "1", "size": 2}
TASK = {"name": "a", "action": "std.noop"}
LEASE = {"name": "a", "start_date": "2090-01-01 00:00", "end_date": "2090-01-02 00:00"}
HOSTS = {"resource_type": "physical:host", "min": 1, "max": 1}
RULE = {"access_type": "ip", "access_to": "10.0.0.1"}


def props_of(type, given):
    return normalise(registry.get(f"OS::{type}").properties, given)[0]


class Scripted(Cloud):
    """Answers each request from a table. A list there is its answers in turn."""

    access = SimpleNamespace(trust_scoped=False, application_credential_id=None)

    def __init__(self, answers):
        super().__init__(None)
        self.answers, self.sent = answers, []

    def request(self, service, method, path, **options):
        self.sent.append((f"{method} {path}", options.get("json") or options.get("params")))
        answer = self.answers[f"{method} {path}"]
        if isinstance(answer := answer.pop(0) if isinstance(answer, list) else answer, Exception):
            raise answer
        return SimpleNamespace(json=lambda: answer)


def step(type, given, answers, **fields):
    host = {"cloud": Scripted(answers), "records": Rows()}
    return registry.get(f"OS::{type}"), context(props_of(type, given), host=host, **fields)


@pytest.mark.parametrize(
    ("type", "given", "said"),
    [
        ("Designate::Zone", {"name": "example.org."}, "email is required"),
        ("Designate::Zone", {"name": "example.org", "email": "a@b"}, "ends in a dot"),
        ("Designate::Zone", {"name": "example.org.", "type": "SECONDARY"}, "primaries is required"),
        ("Manila::Share", {"share_protocol": "NFS", "size": 1, "access_rules": [RULE, RULE]}, "same client"),
        ("Manila::ShareNetwork", {"neutron_network": "a"}, "without neutron_subnet"),
        ("Manila::ShareNetwork", {"nova_network": "a"}, "Use neutron_subnet"),
        ("Trove::Instance", DATABASE | {"networks": [{"network": "a", "port": "b"}]}, "makes its own port"),
        ("Trove::Instance", DATABASE | {"replica_of": "a", "replica_count": 2}, "ResourceGroup"),
        ("Trove::Instance", DATABASE | {"users": [{"name": "ab", "password": "cd", "databases": ["x"]}]}, "not among"),
        (
            "Magnum::ClusterTemplate",
            {"coe": "swarm", "image": "a", "external_network": "b", "volume_driver": "cinder"},
            "is rexray",
        ),
        ("Zun::Container", {"image": "a", "command": "echo 'a"}, "No closing quotation"),
        ("Zun::Container", {"image": "a", "restart_policy": "always:3"}, "does not match"),
        ("Zun::Container", {"image": "a", "mounts": [{"mount_path": "/a"}]}, "volume_id and volume_size"),
        ("Mistral::Workflow", {"type": "reverse", "tasks": [TASK]}, "task_name"),
        ("Mistral::Workflow", {"type": "direct", "tasks": [TASK, TASK]}, "also called a"),
        ("Mistral::CronTrigger", {"workflow": {"name": "a"}}, "pattern, first_time"),
        ("Blazar::Lease", LEASE | {"reservations": [HOSTS | {"vcpus": 2}]}, "takes no vcpus"),
        ("Blazar::Lease", LEASE | {"reservations": [{"resource_type": "physical:host"}]}, "needs min, max"),
    ],
)
def test_a_bad_template_is_told_why(type, given, said):
    kind = registry.get(f"OS::{type}")
    props, complaints = normalise(kind.properties, given)
    assert said in str([complaints, list(kind.validate(props))])


def unknowns(value):
    """The value, with each of its parts in turn not yet known."""
    yield UNKNOWN
    for key, held in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        for part in unknowns(held):
            yield value | {key: part} if isinstance(value, dict) else [*value[:key], part, *value[key + 1 :]]


@pytest.mark.parametrize("case", [each for each in CASES if each.replace is not None], ids=lambda case: case.id)
def test_a_preview_may_ask_while_any_value_is_unknown(case):
    kind = registry.get(case.type)
    given = json.loads(json.dumps(case.props | (case.update or {}), default=lambda _: "an-id"))
    old = normalise(kind.properties, given)[0]
    for partly in unknowns(given):
        props, complaints = normalise(kind.properties, partly)
        ctx = context(props, old=old, changed=differences(old, props))
        assert [each for each in complaints if each.of_value] == []
        assert set(kind.replaces(ctx)) <= kind.properties.keys()
        assert str(UNKNOWN) not in str([each.key for each in claims_of(kind, props, "an-id")])
        assert partly is UNKNOWN or list(kind.validate(props)) == []
        assert list(kind.replaces(ctx)) or getattr(kind, "objection", lambda _: None)(ctx) is None


def test_no_type_is_loaded_before_a_template_uses_it():
    probe = "import sys; from chalicelib.resources import registry as r; r.names(); r.get('OS::Designate::Zone');"
    probe += "print(*(name for name in sys.modules if name.startswith('chalicelib.res') and name.count('.') > 2))"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["chalicelib.resources.designate.dns"]


@pytest.mark.parametrize(
    ("service", "listed", "root"),
    [
        ("dns", "https://v1.example.org/dns/", "https://v1.example.org/dns/v2"),
        ("dns", "https://example.org:9001/v2/", "https://example.org:9001/v2"),
        ("database", "https://example.org/v1.0/project", "https://example.org/v1.0/project"),
    ],
)
def test_a_catalog_may_list_a_service_with_or_without_its_version(service, listed, root):
    assert PLAIN[service].root(listed) == root


@pytest.mark.parametrize(
    "more",
    [{"links": {"next": "/z?marker=1"}}, {"links": [{"rel": "next", "href": "/z?marker=1"}]}, {"next": "/z?marker=1"}],
)
def test_each_services_way_of_paging_is_followed(more):
    cloud = Scripted({"GET /z": [{"z": [1], **more}, {"z": [2], "links": {"self": "/z"}}]})
    assert list(cloud.list("dns", "/z", "z")) == [1, 2]


@pytest.mark.parametrize(
    "body",
    [{"error_message": json.dumps({"faultstring": "Why"})}, {"error_message": "Why"}, {"errors": [{"detail": "Why"}]}],
)
def test_each_services_way_of_giving_a_reason_is_read(body):
    reply = requests.Response()
    reply.status_code, reply._content = 400, json.dumps(body).encode()
    assert str(error_from(reply)) == "Why (HTTP 400)"


def instance(size=1, status="ACTIVE"):
    return {"instance": {"status": status, "volume": {"size": size}, "links": []}}


def test_a_change_that_is_accepted_and_never_made_fails_and_is_asked_for_once():
    answers = {"GET /instances/i": instance(), "POST /instances/i/action": None}
    kind, ctx = step("Trove::Instance", DATABASE, answers, id="i", changed=frozenset({"size"}))
    assert isinstance(kind.update(ctx), Pending) and isinstance(kind.update(ctx), Pending)
    ctx.now += gradual.PATIENCE + 1
    with pytest.raises(Failed, match="grow it, and did not"):
        kind.update(ctx)
    assert [each for each, _ in ctx.cloud.sent].count("POST /instances/i/action") == 1


def test_dropping_a_database_loses_data_and_a_rollback_leaves_it():
    old = props_of("Trove::Instance", DATABASE | {"databases": [{"name": "shop"}]})
    answers = {"GET /instances/i": instance(2)}
    kind, ctx = step("Trove::Instance", DATABASE, answers, id="i", old=old, changed=frozenset({"databases"}))
    assert kind.erases(ctx)
    ctx.step = StepInfo(Action.ROLLBACK)
    assert not kind.erases(ctx)
    assert isinstance(kind.update(ctx), Done)
    assert ctx.notes == ["It keeps shop, since no plan named the loss of that data"]


def test_a_cluster_is_not_resized_while_magnum_still_shows_its_old_status():
    def cluster(status):
        return {"status": status, "updated_at": None}

    groups = [{"nodegroups": [{"name": "default-worker", "node_count": count}]} for count in (1, 2, 2)]
    statuses = ("CREATE_COMPLETE", "CREATE_COMPLETE", "UPDATE_IN_PROGRESS", "UPDATE_FAILED")
    answers = {"GET /clusters/c": [*map(cluster, statuses)], "GET /clusters/c/nodegroups": groups}
    answers["POST /clusters/c/actions/resize"] = None
    given = {"cluster_template": "t", "node_count": 2}
    kind, ctx = step("Magnum::Cluster", given, answers, id="c", changed=frozenset({"node_count"}))
    assert [type(kind.update(ctx)) for _ in range(3)] == [Pending] * 3
    with pytest.raises(Failed, match="UPDATE_FAILED"):
        kind.update(ctx)


def test_of_two_namesakes_neither_is_taken_for_a_lost_create():
    labels = [{"id": each, "name": "web"} for each in ("old", "ours", "theirs")]
    answers = {"GET /metering/metering-labels": [{"metering_labels": labels[:end]} for end in (2, 3)]}
    kind, ctx = step("Neutron::MeteringLabel", {"name": "web"}, answers, data={"before": ["old"]})
    assert [kind.find(ctx), kind.find(ctx)] == [["ours"], []]


def test_a_500_that_is_a_refusal_fails_at_once():
    full = Unavailable("Not enough hosts available", 500)
    kind, ctx = step("Blazar::Lease", LEASE | {"reservations": [HOSTS]}, {"POST /leases": full})
    with pytest.raises(Failed, match="Not enough hosts"):
        kind.create(ctx)
    answers = {"POST /vpn/ikepolicies": Unavailable("", 500), "GET /vpn/ikepolicies": {"ikepolicies": []}}
    kind, ctx = step("Neutron::IKEPolicy", {"auth_algorithm": "sha1"}, answers)
    with pytest.raises(Failed, match="no longer takes sha1"):
        kind.create(ctx)


def test_a_cron_trigger_that_is_gone_is_spent_only_if_it_was_due():
    given, due = {"workflow": {"name": "a"}, "first_time": "1970-01-02 00:00"}, "1970-01-02 00:00:00"
    answers = {"GET /cron_triggers/t": NotFound("No", 404)}
    kind, ctx = step("Mistral::CronTrigger", given, answers, id="t", attributes={"next_execution_time": due})
    with pytest.raises(NotFound):
        kind.check(ctx)
    ctx.now = 86_400
    assert kind.check(ctx).attributes["remaining_executions"] == 0


def test_a_firewall_that_names_no_router_covers_all_the_projects():
    answers = {"GET /ports": {"ports": [{"id": "b"}, {"id": "a"}]}}
    answers["POST /fwaas/firewall_groups"] = {"firewall_group": {"id": "g", "status": "PENDING_CREATE"}}
    kind, ctx = step("Neutron::Firewall", {"firewall_policy_id": "p"}, answers)
    kind.create(ctx)
    (_, query), (_, body) = ctx.cloud.sent
    assert query["project_id"] == ctx.stack.project
    assert (body["firewall_group"]["ports"], body["firewall_group"]["egress_firewall_policy_id"]) == (["a", "b"], "p")


@pytest.mark.parametrize(("application", "error"), [("an-id", Failed), (None, Unavailable)])
def test_a_service_that_can_get_no_trust_is_not_waited_for(monkeypatch, application, error):
    monkeypatch.setattr(Scripted, "access", SimpleNamespace(trust_scoped=False, application_credential_id=application))
    answers = {"POST /leases": Unavailable("Internal Server Error", 500), "GET /leases": {"leases": []}}
    kind, ctx = step("Blazar::Lease", LEASE | {"reservations": [HOSTS]}, answers)
    with pytest.raises(error):
        kind.create(ctx)


def test_a_found_object_keeps_its_marker_until_its_id_is_stored():
    found = {"id": "a", "status": "ACTIVE", "name": "latent-marker"}
    kind, ctx = step("Trove::Instance", DATABASE | {"name": "mine"}, {"GET /instances/a": found}, id="a")
    ctx.host.just_found = True
    assert kind.create(ctx) == Pending(0)
    assert [call for call, _ in ctx.cloud.sent] == ["GET /instances/a"]


@pytest.mark.parametrize("verb", [Verb.CHECK, Verb.INSPECT])
def test_a_zone_in_error_gives_no_ground_to_replace_it(verb):
    answers = {"GET /zones/a": {"id": "a", "status": "ERROR"}}
    kind, ctx = step("Designate::Zone", {"name": "example.org.", "email": "a@b"}, answers, id="a")
    outcome = perform(kind, verb, ctx)
    assert (outcome.ending, outcome.observation) == (Ending.CONFLICT, None)
    assert "ERROR" in outcome.message


@pytest.mark.parametrize(
    ("count", "action", "loses"),
    [(2, Action.UPDATE, True), (UNKNOWN, Action.UPDATE, True), (4, Action.UPDATE, False), (2, Action.ROLLBACK, False)],
)
def test_a_smaller_cluster_loses_data(count, action, loses):
    kind, ctx = step(
        "Magnum::Cluster", {"cluster_template": "t", "node_count": 3}, {}, changed=frozenset({"node_count"})
    )
    ctx.old, ctx.props, ctx.step = ctx.props, Props(ctx.props, node_count=count), replace(ctx.step, action=action)
    assert kind.erases(ctx) is loses


def test_an_extra_property_of_an_image_that_a_real_one_would_override_is_refused():
    given = {"location": "http://127.0.0.1/disk", "disk_format": "raw", "container_format": "bare"}
    extras = {"visibility": "community", "os_distro": "debian", "protected": "false"}
    complaints = registry.get("OS::Glance::WebImage").validate(
        props_of("Glance::WebImage", given | {"extra_properties": extras})
    )
    assert [path for path, _ in complaints] == [("extra_properties", "visibility")]

"""Whole stacks of the types that the simulated cloud lacks, on the credential that a stack really gets."""

import pytest
import requests

from tests.resources.harness import unique
from tests.support.waiting import until

pytestmark = pytest.mark.real


def template(event_type, readers):
    resources = {
        "secret": ("OS::Barbican::Secret", {"payload": "sesame"}),
        "box": ("OS::Barbican::GenericContainer", {"secrets": [{"name": "a", "ref": {"get_resource": "secret"}}]}),
        "files": ("OS::Swift::Container", {"X-Container-Read": readers}),
        "bucket": ("AWS::S3::Bucket", {}),
        "queue": ("OS::Zaqar::Queue", {}),
        "signed": ("OS::Zaqar::SignedQueueURL", {"queue": {"get_resource": "queue"}}),
        "alarm": (
            "OS::Aodh::EventAlarm",
            {"event_type": event_type, "alarm_actions": [{"get_attr": ["queue", "href"]}]},
        ),
    }
    outputs = {
        "payload": ["secret", "decrypted_payload"],
        "held": ["box", "secret_refs", "a"],
        "readers": ["files", "HeadContainer", "x-container-read"],
        "event_type": ["alarm", "show", "event_rule", "event_type"],
        "methods": ["signed", "methods"],
    }
    return {
        "heat_template_version": "2018-08-31",
        "resources": {name: {"type": type, "properties": props} for name, (type, props) in resources.items()},
        "outputs": {name: {"value": {"get_attr": path}} for name, path in outputs.items()},
    }


def keystone(resources):
    typed = {name: {"type": f"OS::Keystone::{name}", "properties": props} for name, props in resources.items()}
    return {"heat_template_version": "2018-08-31", "resources": typed}


def test_create_update_in_place_and_delete(heat):
    stack = heat.create(template("a.*", ".r:*"))
    ids = heat.ids(stack)
    expected = {"payload": "sesame", "held": ids["secret"], "readers": ".r:*", "event_type": "a.*", "methods": ["GET"]}
    assert heat.outputs(stack) == expected
    heat.update(stack, template("b.*", "a:b"))
    assert heat.ids(stack) == ids
    assert heat.outputs(stack) == expected | {"readers": "a:b", "event_type": "b.*"}
    for action in ("suspend", "resume", "check"):
        heat.action(stack, action)
    heat.delete(stack)


def test_an_alarm_that_needs_a_trust_is_made_or_says_why_not(heat):
    alarm = {"type": "OS::Aodh::EventAlarm", "properties": {"alarm_queues": ["alerts"]}}
    stack = heat.create({"heat_template_version": "2018-08-31", "resources": {"alarm": alarm}}, expect=None)
    shown = heat.show(stack)
    assert shown["stack_status"] == "CREATE_COMPLETE" or "Give a plain URL" in shown["stack_status_reason"]


def test_an_alarm_that_would_call_a_policy_with_a_trust_scales_its_group(heat):
    def of(kind, **properties):
        return {"type": kind, "properties": properties}

    action = {"list_join": ["+", ["trust", {"get_attr": ["policy", "signal_url"]}]]}
    change = {"adjustment_type": "exact_capacity", "scaling_adjustment": 2}
    resources = {
        "group": of("OS::Heat::AutoScalingGroup", min_size=1, max_size=2, resource={"type": "OS::Heat::None"}),
        "policy": of("OS::Heat::ScalingPolicy", auto_scaling_group_id={"get_resource": "group"}, **change),
        "alarm": of("OS::Aodh::EventAlarm", alarm_actions=[action]),
    }
    stack = heat.create({"heat_template_version": "2018-08-31", "resources": resources})
    alarms = heat.cloud.session.get_endpoint(service_type="alarming").rstrip("/").removesuffix("/v2")
    (url,) = heat.cloud.session.get(f"{alarms}/v2/alarms/{heat.ids(stack)['alarm']}").json()["alarm_actions"]
    assert requests.post(url).ok
    until(lambda: heat.resource(stack, "group")["attributes"]["current_size"] == 2)
    heat.action(stack, "check")


def test_an_admin_sets_up_a_tenant_and_takes_it_down(heat):
    admin, name = heat.as_user("admin"), unique()
    inside = {"name": name, "domain": {"get_resource": "Domain"}}
    tenant = {"Domain": {"name": name}, "Project": inside, "User": inside}
    grant = {"user": f"{name}{{{name}}}", "roles": [{"role": "member", "project": f"{name}{{{name}}}"}]}
    first = admin.create(keystone(tenant))
    second = admin.create(keystone({"UserRoleAssignment": grant}))
    admin.action(second, "check")
    admin.delete(second)
    admin.delete(first)
    admin.delete(admin.create(keystone({"Domain": {"name": name}})))  # The name is free again.

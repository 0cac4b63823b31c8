"""The alarms that a real Aodh takes only with Gnocchi beside it, or no longer at all, on a stand-in."""

import copy
import types
import uuid

import pytest

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.errors import NotFound
from chalicelib.resources import registry
from chalicelib.resources.properties import normalise
from tests.resources import test_contract as contract
from tests.resources.cases.aodh import HOOK, ON_GNOCCHI
from tests.resources.harness import Bench, Case, StepFailed

METER = {"meter_name": "cpu_util", "threshold": 50, "period": "60"}
CLOUDWATCH = {
    "MetricName": "MemoryUtilization",
    "Namespace": "system/linux",
    "Statistic": "Average",
    "Period": "60",
    "EvaluationPeriods": "1",
    "Threshold": "50",
    "ComparisonOperator": "GreaterThanThreshold",
    "AlarmActions": [HOOK],
    "Dimensions": [{"Name": "AutoScalingGroupName", "Value": "web"}],
}


def equals(field, value):
    return [{"field": field, "op": "eq", "value": value}]


THRESHOLDS = [
    Case(
        "OS::Aodh::Alarm",
        METER | {"matching_metadata": {"metadata.metering.stack": 7}},
        update={"matching_metadata": None, "statistic": "max"},
        expect={("show", "threshold_rule", "query"): equals("metadata.user_metadata.stack", "7")},
        expect_updated={("show", "threshold_rule"): METER | {"period": 60, "statistic": "max"}},
    ),
    Case(
        "AWS::CloudWatch::Alarm",
        CLOUDWATCH,
        update={"Threshold": "70.5", "ComparisonOperator": "LessThanThreshold"},
        expect={
            ("show", "threshold_rule", "query"): equals("metadata.metering.AutoScalingGroupName", "web"),
            ("show", "threshold_rule", "statistic"): "avg",
            ("show", "alarm_actions"): [HOOK],
            ("show", "description"): "Namespace: system/linux",
        },
        expect_updated={("show", "threshold_rule", "comparison_operator"): "lt"},
    ),
]


class Aodh(Cloud):
    """It is its own login."""

    access = types.SimpleNamespace(project_id="project")

    def __init__(self):
        self.alarms, self.writes = {}, []

    def cloud(self):
        return self

    def request(self, service, method, path, json=None, params=None):
        self.writes += [method] if method != "GET" else []
        id = str(uuid.uuid4()) if method == "POST" else path.removeprefix("/alarms").strip("/")
        if id and method != "POST" and id not in self.alarms:
            raise NotFound("Alarm not found", 404)
        if json:
            self.alarms[id] = {"alarm_id": id, "state": "insufficient data", **json}
        if id:
            reply = self.alarms.pop(id) if method == "DELETE" else self.alarms[id]
        else:
            reply = [each for each in self.alarms.values() if each[params["q.field"]] == params["q.value"]]
        return types.SimpleNamespace(json=lambda: copy.deepcopy(reply))


@pytest.fixture
def stand_in():
    return Bench(Aodh(), None, pause=0)


@pytest.mark.parametrize("alarm", [*ON_GNOCCHI, *THRESHOLDS], ids=lambda case: case.id)
def test_the_contract(alarm, stand_in):
    contract.plain_life(alarm, stand_in)
    contract.crashing_life(alarm, stand_in)
    assert stand_in.login.alarms == {}


def test_a_repair_puts_drift_right_and_leaves_a_firing_alarm_firing(stand_in):
    alarm = stand_in.create("OS::Aodh::Alarm", METER | {"alarm_actions": [HOOK], "ok_queues": ["calm"]})
    made = copy.deepcopy(stand_in.login.alarms[alarm.id])
    assert made["ok_actions"] == ["trust+zaqar://?queue_name=calm"]
    stand_in.login.alarms[alarm.id] |= {"state": "alarm", "enabled": False, "alarm_actions": [], "ok_actions": []}
    assert alarm.repair() == {"enabled", "alarm_actions", "ok_queues"}
    assert stand_in.login.alarms[alarm.id] == made | {"state": "alarm"}


def test_a_trusted_call_to_a_policy_becomes_its_signed_url(stand_in):
    change = {"auto_scaling_group_id": "g", "adjustment_type": "exact_capacity", "scaling_adjustment": 1}
    policy = stand_in.resource("OS::Heat::ScalingPolicy", change)
    policy.stored["id"] = "policy"
    stand_in.linked = lambda wanted: Bench.linked(stand_in, "policy") if wanted[0] == policy.stack.id else None
    action = f"trust+{policy.attribute('signal_url')}"
    alarm = stand_in.resource("OS::Aodh::Alarm", METER | {"alarm_actions": [action, HOOK]})
    alarm.stack = policy.stack
    alarm.create()
    assert stand_in.login.alarms[alarm.id]["alarm_actions"] == [policy.attribute("alarm_url"), HOOK]
    assert alarm.attribute("show", "alarm_actions") == [action, HOOK]
    assert alarm.repair() == set()
    policy.version = str(uuid.uuid4())
    assert alarm.kind.needs_update(alarm.context(links={action: stand_in.linked((policy.stack.id, ""))}))


def test_an_action_that_is_no_url_is_refused():
    kind = registry.get("OS::Aodh::EventAlarm")
    props, _ = normalise(kind.properties, {"alarm_actions": [HOOK, "scale_up"]})
    assert [path for path, _ in kind.validate(props)] == [("alarm_actions", 1)]


@pytest.mark.real
def test_an_aodh_without_threshold_alarms_says_what_to_use(bench):
    try:
        bench.create("OS::Aodh::Alarm", METER)
    except StepFailed as error:
        assert "has no threshold alarms. Use OS::Aodh::Gnocchi" in str(error)
    else:
        pytest.skip("This Aodh still has them")

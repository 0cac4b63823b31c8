import uuid

from tests.resources.cases.storage import QUEUE
from tests.resources.harness import Case
from tests.resources.recording import varying

HOOK, OTHER_HOOK = "http://127.0.0.1:8004/a?b=c%20d", "http://127.0.0.1:8004/e"
MEAN = {"aggregation_method": "mean", "threshold": 80, "granularity": 300, "comparison_operator": "gt"}
OF_RESOURCE = {"metric": "cpu", "resource_id": varying(str(uuid.uuid4())), "resource_type": "instance", **MEAN}
OF_METRICS = {"metrics": [varying(str(uuid.uuid4()))], **MEAN}
OF_RESOURCES = {"metric": "cpu", "query": '{"=": {"server_group": "a"}}', "resource_type": "instance", **MEAN}
GNOCCHI = {
    "GnocchiResourcesAlarm": ("gnocchi_resources_threshold", OF_RESOURCE),
    "GnocchiAggregationByMetricsAlarm": ("gnocchi_aggregation_by_metrics_threshold", OF_METRICS),
    "GnocchiAggregationByResourcesAlarm": ("gnocchi_aggregation_by_resources_threshold", OF_RESOURCES),
}
RULES = [{"type": kind, **rule} for kind, rule in GNOCCHI.values()]


def case(type, props, **more):
    return Case(f"OS::Aodh::{type}", props, **more)


def sleeps_and_wakes(alarm):
    alarm.run("suspend")
    assert alarm.attribute("show", "enabled") is False
    alarm.run("resume")
    assert alarm.drift() == {}


ON_GNOCCHI = [
    case(
        type,
        rule | {"alarm_actions": [HOOK]},
        update={"threshold": 50.5, "evaluation_periods": 2},
        expect={("show", f"{kind}_rule", "granularity"): 300},
        expect_updated={("show", f"{kind}_rule", "threshold"): 50.5, ("show", "alarm_actions"): [HOOK]},
        service="metric",
        unrecorded="No cloud with Gnocchi has been recorded. aodh/test_alarms.py runs the contract on a stand-in",
    )
    for type, (kind, rule) in GNOCCHI.items()
]
CASES = [
    *ON_GNOCCHI,
    case(
        "EventAlarm",
        {
            "event_type": "compute.instance.*",
            "query": [{"field": "traits.state", "op": "eq", "value": "stopped"}],
            "description": "mine",
            "alarm_actions": [HOOK, HOOK, ""],
            "ok_queues": [QUEUE],
            "time_constraints": [{"name": "night", "start": "0 23 * * *", "duration": 600, "timezone": "Asia/Tokyo"}],
        },
        update={"query": None, "alarm_actions": [OTHER_HOOK], "ok_queues": None, "severity": "critical"},
        expect={("show", "alarm_actions"): [HOOK], ("show", "time_constraints", 0, "timezone"): "Asia/Tokyo"},
        expect_updated={("show", "event_rule", "query"): [], ("show", "ok_actions"): []},
        verify=sleeps_and_wakes,
    ),
    case(
        "PrometheusAlarm",
        {"query": "ceilometer_cpu", "threshold": 1},
        update={"threshold": 2.5, "comparison_operator": "gt", "enabled": False},
        expect_updated={("show", "prometheus_rule", "threshold"): 2.5, ("show", "enabled"): False},
        verify=sleeps_and_wakes,
    ),
    case(
        "LBMemberHealthAlarm",
        {"pool": (pool := varying(str(uuid.uuid4()))), "stack": "s", "autoscaling_group_id": "g"},
        update={"autoscaling_group_id": "h", "repeat_actions": False},
        expect={("show", "loadbalancer_member_health_rule", "pool_id"): pool},
        expect_updated={("show", "loadbalancer_member_health_rule", "autoscaling_group_id"): "h"},
    ),
    case(
        "CompositeAlarm",
        {"composite_rule": {"operator": "or", "rules": RULES}},
        update={"composite_rule": {"operator": "and", "rules": [RULES[0], {"or": RULES[1:]}]}},
        expect={("show", "composite_rule", "or", 2, "metric"): "cpu"},
        expect_updated={("show", "composite_rule", "and", 1, "or", 0, "metrics"): OF_METRICS["metrics"]},
    ),
]

_GONE = "tests/resources/aodh/test_alarms.py runs the contract on a stand-in, as Aodh no longer has this kind"
COVERED_ELSEWHERE = {"OS::Aodh::Alarm": _GONE, "AWS::CloudWatch::Alarm": _GONE}

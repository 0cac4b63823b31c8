"""The kinds of alarm that today's Aodh has."""

from __future__ import annotations

from chalicelib.resources.aodh.base import COMMON, COMPARISON, PERIODS, QUERY, Alarm
from chalicelib.resources.markers import Body
from chalicelib.resources.schema import Props, integer, list_of, map_of, string

_GNOCCHI = {
    **COMPARISON,
    "evaluation_periods": PERIODS,
    "aggregation_method": string("How measures are combined, such as `mean` or `rate:mean`.", update=True),
    "granularity": integer("Seconds in one period.", update=True),
    **COMMON,
}
_METRIC = string("The metric's name.", required=True, update=True)
_RESOURCE_TYPE = string("Gnocchi's type for the resource, such as `instance`.", required=True, update=True)


class ResourceAlarm(Alarm):
    """Watches one metric of one resource in Gnocchi."""

    name, alarm_type = "OS::Aodh::GnocchiResourcesAlarm", "gnocchi_resources_threshold"
    properties = {
        "metric": _METRIC,
        "resource_id": string("The resource's id.", required=True, update=True),
        "resource_type": _RESOURCE_TYPE,
        **_GNOCCHI,
    }


class AggregationByMetricsAlarm(Alarm):
    """Watches several of Gnocchi's metrics, taken together."""

    name, alarm_type = "OS::Aodh::GnocchiAggregationByMetricsAlarm", "gnocchi_aggregation_by_metrics_threshold"
    properties = {"metrics": list_of("The metrics' ids.", required=True, update=True), **_GNOCCHI}


class AggregationByResourcesAlarm(Alarm):
    """Watches one metric across the resources that a query finds in Gnocchi, such as the servers of a group."""

    name, alarm_type = "OS::Aodh::GnocchiAggregationByResourcesAlarm", "gnocchi_aggregation_by_resources_threshold"
    properties = {
        "metric": _METRIC,
        "query": string("Gnocchi's filter for the resources, as JSON.", required=True, update=True),
        "resource_type": _RESOURCE_TYPE,
        **_GNOCCHI,
    }

    def is_plain(self, name: str) -> bool:
        return name != "query"  # Aodh wraps it in a filter for the project.


class PrometheusAlarm(Alarm):
    """Watches the result of a Prometheus query."""

    name, alarm_type = "OS::Aodh::PrometheusAlarm", "prometheus"
    properties = {"query": string("The query, in PromQL.", required=True, update=True), **COMPARISON, **COMMON}


class EventAlarm(Alarm):
    """Fires on a notification from a service."""

    name, alarm_type = "OS::Aodh::EventAlarm", "event"
    properties = {
        "event_type": string("The kind of event, with `*` as a wildcard.", default="*", update=True),
        "query": QUERY,
        **COMMON,
    }

    def rule(self, props: Props) -> Body:
        return {"event_type": props["event_type"] or "*", "query": props["query"] or []}


class MemberHealthAlarm(Alarm):
    """Fires when a member of a load balancer's pool is in error."""

    name, alarm_type = "OS::Aodh::LBMemberHealthAlarm", "loadbalancer_member_health"
    properties = {
        "pool": string("The pool.", required=True, lookup="octavia.pool", update=True),
        "stack": string("The id of the stack that holds the group.", required=True),
        "autoscaling_group_id": string("The id of the group that holds the members.", required=True, update=True),
        **COMMON,
    }
    rule_fields = {"pool": "pool_id", "stack": "stack_id"}


class CompositeAlarm(Alarm):
    """Joins several threshold rules."""

    name, alarm_type = "OS::Aodh::CompositeAlarm", "composite"
    properties = {
        "composite_rule": map_of(
            "The rules, and how they are joined.",
            required=True,
            keys={
                "operator": string("Whether one must hold, or all.", required=True, allowed=("or", "and"), update=True),
                "rules": list_of(
                    "Each is a rule in Aodh's form with its `type`, or a map from `or` or `and` to more rules.",
                    required=True,
                    min_length=2,
                    update=True,
                ),
            },
            update=True,
        ),
        **COMMON,
    }

    def rule(self, props: Props) -> Body:
        return {props["composite_rule"]["operator"]: props["composite_rule"]["rules"]}

    def is_plain(self, name: str) -> bool:
        return False

"""Alarms on Ceilometer's own meters. Only an older Aodh has this kind."""

from __future__ import annotations

import re
from typing import Any

from chalicelib.cloud.errors import CloudError
from chalicelib.resources.aodh.base import COMMON, COMPARISON, PERIODS, QUERY, Alarm
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.markers import Body
from chalicelib.resources.schema import Props, integer, list_of, map_of, number, string

# Ceilometer files a server's metadata under another prefix for the meters that come from Nova.
_NOVA_METER = re.compile(
    r"instance|memory(\.usage|\.resident)?|cpu(_util)?|vcpus|disk\.(root|ephemeral)\.size"
    r"|(disk\.(device\.)?(read|write)\.(requests|bytes)|network\.(incoming|outgoing)\.(bytes|packets))(\.rate)?"
)
_OPERATORS = {
    "GreaterThanOrEqualToThreshold": "ge",
    "GreaterThanThreshold": "gt",
    "LessThanThreshold": "lt",
    "LessThanOrEqualToThreshold": "le",
}
_STATISTICS = {"SampleCount": "count", "Average": "avg", "Sum": "sum", "Minimum": "min", "Maximum": "max"}
_SIZES = [f"{prefix}{unit}".title() for unit in ("bytes", "bits") for prefix in ("", "kilo", "mega", "giga", "tera")]
_UNITS = ("Seconds", "Microseconds", "Milliseconds", "Percent", "None", *_SIZES, "Count")


class ThresholdAlarm(Alarm):
    """Watches a Ceilometer meter. Recent releases of Aodh refuse it: use a Gnocchi or Prometheus alarm there."""

    name, alarm_type = "OS::Aodh::Alarm", "threshold"
    properties = {
        "meter_name": string("The meter.", required=True),
        "statistic": string("How samples are combined.", allowed=list(_STATISTICS.values()), update=True),
        "period": integer("Seconds in one period.", update=True),
        "evaluation_periods": PERIODS,
        **COMPARISON,
        "matching_metadata": map_of("Metadata that a sample's resource must have.", default={}, update=True),
        "query": QUERY,
        **COMMON,
    }

    def rule(self, props: Props) -> Body:
        rule = super().rule(props)
        prefix = "user_metadata" if _NOVA_METER.fullmatch(props["meter_name"]) else "metering"
        query = list(rule.pop("query", ()))
        for key, value in rule.pop("matching_metadata", {}).items():
            bare = re.sub(r"^(metadata\.)?((metering|user_metadata)\.)?", "", key)
            query.append({"field": f"metadata.{prefix}.{bare}", "op": "eq", "value": str(value)})
        return rule | ({"query": query} if query else {})

    def is_plain(self, name: str) -> bool:
        return name not in ("query", "matching_metadata")

    def post(self, ctx: Context, body: Body) -> Body:
        try:
            return super().post(ctx, body)
        except CloudError as error:
            if error.status == 400 and re.search(r"threshold_rule|field/attribute type\b", str(error)):
                advice = "Use OS::Aodh::GnocchiAggregationByResourcesAlarm or OS::Aodh::PrometheusAlarm."
                raise Failed(f"This cloud's Aodh has no threshold alarms. {advice} {error}", "NotSupported") from None
            raise


class CloudWatchAlarm(ThresholdAlarm):
    """`OS::Aodh::Alarm` in CloudFormation's words. Recent releases of Aodh refuse it."""

    name = "AWS::CloudWatch::Alarm"
    action_lists = ("AlarmActions", "OKActions", "InsufficientDataActions")
    properties = {
        "AlarmDescription": COMMON["description"],
        "MetricName": string("The meter.", required=True, update=True),
        "Namespace": string("Ceilometer has no namespaces, so this is only noted in the description.", update=True),
        "Units": string(
            "The meter's unit, which is only noted in the description.",
            allowed=[*_UNITS, *(f"{unit}/Second" for unit in (*_SIZES, "Count"))],
            update=True,
        ),
        "Statistic": string("How samples are combined.", required=True, allowed=list(_STATISTICS), update=True),
        "Period": integer("Seconds in one period.", required=True, update=True),
        "EvaluationPeriods": integer(PERIODS.description, required=True, update=True),
        "Threshold": number("The value to compare with.", required=True, update=True),
        "ComparisonOperator": string("How to compare.", required=True, allowed=list(_OPERATORS), update=True),
        "AlarmActions": COMMON["alarm_actions"],
        "OKActions": COMMON["ok_actions"],
        "InsufficientDataActions": COMMON["insufficient_data_actions"],
        "Dimensions": list_of(
            "Metadata that a sample's resource must have.",
            item=map_of(keys={"Name": string("Its key.", required=True), "Value": string("Its value.", required=True)}),
            update=True,
        ),
    }

    def native(self, props: Props) -> Props:
        noted = [f"{name}: {props[name]}" for name in ("Namespace", "Units") if props[name]]
        return Props(
            description="; ".join(filter(None, [props["AlarmDescription"], *noted])),
            enabled=True,
            repeat_actions=True,
            meter_name=props["MetricName"],
            statistic=_STATISTICS[props["Statistic"]],
            period=props["Period"],
            evaluation_periods=props["EvaluationPeriods"],
            threshold=props["Threshold"],
            comparison_operator=_OPERATORS[props["ComparisonOperator"]],
            alarm_actions=props["AlarmActions"],
            ok_actions=props["OKActions"],
            insufficient_data_actions=props["InsufficientDataActions"],
            matching_metadata={each["Name"]: each["Value"] for each in props["Dimensions"] or ()},
        )

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        rule = found.get("threshold_rule") or {}
        held = {"Period": "period", "EvaluationPeriods": "evaluation_periods", "Threshold": "threshold"}
        return {name: rule.get(field) for name, field in held.items()}

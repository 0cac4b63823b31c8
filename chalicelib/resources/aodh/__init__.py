"""Aodh's alarms."""

INDEX = {
    "AWS::CloudWatch::Alarm": "threshold:CloudWatchAlarm",
    "OS::Aodh::Alarm": "threshold:ThresholdAlarm",
    "OS::Aodh::CompositeAlarm": "alarms:CompositeAlarm",
    "OS::Aodh::EventAlarm": "alarms:EventAlarm",
    "OS::Aodh::GnocchiAggregationByMetricsAlarm": "alarms:AggregationByMetricsAlarm",
    "OS::Aodh::GnocchiAggregationByResourcesAlarm": "alarms:AggregationByResourcesAlarm",
    "OS::Aodh::GnocchiResourcesAlarm": "alarms:ResourceAlarm",
    "OS::Aodh::LBMemberHealthAlarm": "alarms:MemberHealthAlarm",
    "OS::Aodh::PrometheusAlarm": "alarms:PrometheusAlarm",
}

"""Quality of service: a policy, and the rules in it."""

from __future__ import annotations

from collections.abc import Iterable

from chalicelib.cloud.client import segment
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.neutron.base import DESCRIPTION, NAME, TENANT, NeutronType
from chalicelib.resources.protocols import AdminOnly
from chalicelib.resources.schema import Attribute, boolean, integer, string

DSCP_MARKS = (0, *range(8, 41, 2), 46, 48, 56)
COMMON = {
    "policy": string("The policy that it belongs to.", required=True, lookup="neutron.qos_policy"),
    "tenant_id": string("The project that owns it, which must be its policy's."),
}
DIRECTION = string("Which way, as the server sees it.", default="egress", allowed=("egress", "ingress"), update=True)


class Policy(NeutronType, AdminOnly):
    """A set of limits and guarantees for ports and networks."""

    name, category = "OS::Neutron::QoSPolicy", "neutron.qos_policy"
    path, envelope, plural = "/qos/policies", "policy", "policies"
    extension = "qos"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "shared": boolean("Whether every project can use it.", default=False, update=True),
        "tenant_id": TENANT,
    }
    attributes = {"rules": Attribute("Its rules.", "list", live=True)}


class Rule(NeutronType, AdminOnly, Claiming):
    extension = "qos"
    marker = ByKey("direction", filters=())  # A policy has one rule of each kind for each direction.

    def post(self, ctx: Context, body: Body) -> Body:
        # A rule has no owner of its own in Neutron, which refuses the field.
        if project := body.pop("project_id", None):
            policy = ctx.cloud.get(self.api, f"{Policy.path}/{segment(ctx.props['policy'])}")["policy"]
            if policy["project_id"] != project:
                raise Failed(
                    f"tenant_id is {project}, but a rule belongs to its policy's project, {policy['project_id']}."
                )
        return super().post(ctx, body)

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named(
            f"{self.envelope} of policy".replace("_", " "), own.props["policy"], own.props["direction"] or "both"
        )


class BandwidthLimitRule(Rule):
    """The most bandwidth that a port may use."""

    name = "OS::Neutron::QoSBandwidthLimitRule"
    path, envelope = "/qos/policies/{policy}/bandwidth_limit_rules", "bandwidth_limit_rule"
    properties = COMMON | {
        "max_kbps": integer("The limit, in kilobits a second.", required=True, minimum=0, update=True),
        "max_burst_kbps": integer("The largest burst, in kilobits.", default=0, minimum=0, update=True),
        "direction": DIRECTION,
    }


class DscpMarkingRule(Rule):
    """The DSCP mark to put on a port's outgoing packets."""

    name = "OS::Neutron::QoSDscpMarkingRule"
    path, envelope = "/qos/policies/{policy}/dscp_marking_rules", "dscp_marking_rule"
    properties = COMMON | {"dscp_mark": integer("The mark.", required=True, allowed=DSCP_MARKS, update=True)}


class MinimumBandwidthRule(Rule):
    """The bandwidth that a port is sure of."""

    name = "OS::Neutron::QoSMinimumBandwidthRule"
    path, envelope = "/qos/policies/{policy}/minimum_bandwidth_rules", "minimum_bandwidth_rule"
    extension = "qos-bw-minimum-ingress"
    properties = COMMON | {
        "min_kbps": integer("The guarantee, in kilobits a second.", required=True, minimum=0, update=True),
        "direction": DIRECTION,
    }


class MinimumPacketRateRule(Rule):
    """The packet rate that a port is sure of."""

    name = "OS::Neutron::QoSMinimumPacketRateRule"
    path, envelope = "/qos/policies/{policy}/minimum_packet_rate_rules", "minimum_packet_rate_rule"
    extension = "qos-pps-minimum"
    properties = COMMON | {
        "min_kpps": integer("The guarantee, in thousands of packets a second.", required=True, minimum=0, update=True),
        "direction": string(DIRECTION.description, default="egress", allowed=("any", "egress", "ingress"), update=True),
    }

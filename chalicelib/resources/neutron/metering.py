"""Counting the traffic through a project's routers. Neutron's policy keeps both types for administrators."""

from __future__ import annotations

from collections.abc import Iterable

from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, claim
from chalicelib.resources.markers import ByKey
from chalicelib.resources.neutron.base import NeutronType, canonical, echoed, known
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import boolean, string
from chalicelib.resources.unmarked import Unmarked


class MeteringLabel(Unmarked, NeutronType, Listed):
    """A counter of traffic."""

    name = "OS::Neutron::MeteringLabel"
    path, envelope, extension = "/metering/metering-labels", "metering_label", "metering"
    marker = ByKey("name", "description", filters=("name",))  # No field can be changed afterwards.
    properties = {
        "name": string("Its name. By default, one made from the stack's and the resource's."),
        "description": string("Free text about it."),
        "shared": boolean("Whether it counts for every project.", default=False),
    }
    attributes = echoed(properties, *properties)


class MeteringRule(NeutronType, Listed, Claiming):
    """Traffic that a label counts, or leaves out."""

    name = "OS::Neutron::MeteringRule"
    path, envelope, extension = "/metering/metering-label-rules", "metering_label_rule", "metering"
    marker = ByKey("metering_label_id", "remote_ip_prefix", "direction", "excluded", filters=("metering_label_id",))
    properties = {
        "metering_label_id": string("The id of its label.", required=True),
        "remote_ip_prefix": string("The addresses that it matches.", required=True),
        "direction": string("Which way the traffic goes.", default="ingress", allowed=("ingress", "egress")),
        "excluded": boolean("Whether the traffic is left out.", default=False),
    }
    attributes = echoed(properties, *properties)
    fields = {"remote_ip_prefix": Field(send=canonical)}

    def claims(self, own: Holder) -> Iterable[Claim]:
        scope = [own.props[name] for name in ("metering_label_id", "direction", "excluded")]
        return claim(Kind.RANGE, " ".join(map(str, scope)), own.props["remote_ip_prefix"]) if known(*scope) else []

"""Service chains: traffic that a classifier picks out goes through groups of appliances in turn."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, Reliant, claim, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.neutron.base import DESCRIPTION, NAME, NeutronType, known
from chalicelib.resources.neutron.order import after_servers
from chalicelib.resources.protocols import Lending, Neighbour, Neighbours, Ordered
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import integer, list_of, map_of, string

_ENDS = {"source": "comes from", "destination": "goes to"}


def _ids(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class OnPorts(NeutronType, Listed, Claiming, Ordered, Reliant):
    ports: ClassVar[tuple[str, ...]]  # The properties that name them.

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        return after_servers(me, others, *self.ports)

    def relies_on(self, own: Holder) -> Iterable[Claim]:
        return [each for name in self.ports for each in claim(Kind.OBJECT, own.props[name])]


class PortPair(OnPorts):
    """The ports by which traffic enters and leaves one appliance."""

    name = "OS::Neutron::PortPair"
    path, envelope, extension = "/sfc/port_pairs", "port_pair", "sfc"
    ports = ("ingress", "egress")
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "ingress": string("The port by which traffic enters.", required=True, lookup="neutron.port"),
        "egress": string("The port by which it leaves, which may be the same.", required=True, lookup="neutron.port"),
        "service_function_parameters": map_of("What the appliance supports.", default={"correlation": None}),
    }

    def claims(self, own: Holder) -> Iterable[Claim]:
        return named("port pair", own.props["ingress"], own.props["egress"])


class FlowClassifier(OnPorts):
    """Picks out the traffic that a chain takes."""

    name = "OS::Neutron::FlowClassifier"
    path, envelope, extension = "/sfc/flow_classifiers", "flow_classifier", "flow_classifier"
    ports = ("logical_source_port", "logical_destination_port")
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "protocol": string("The protocol.", allowed=("tcp", "udp", "icmp")),
        "ethertype": string("The IP version.", default="IPv4", allowed=("IPv4", "IPv6")),
        **{
            f"{end}_ip_prefix": string(f"The prefix that it {verb}.", constraint="net_cidr")
            for end, verb in _ENDS.items()
        },
        **{
            f"{end}_port_range_{edge}": integer(f"The {word} port that it {verb}.", minimum=1, maximum=65535)
            for end, verb in _ENDS.items()
            for edge, word in (("min", "lowest"), ("max", "highest"))
        },
        **{
            f"logical_{end}_port": string(f"The Neutron port that it {verb}.", lookup="neutron.port")
            for end, verb in _ENDS.items()
        },
        "l7_parameters": map_of("What it matches in the application's data."),
    }

    def claims(self, own: Holder) -> Iterator[Claim]:
        """Neutron refuses a second one that could match the same traffic, as when a prefix is narrowed or widened."""
        everywhere = "::/0" if own.props["ethertype"] == "IPv6" else "0.0.0.0/0"
        for prefix in (f"{end}_ip_prefix" for end in _ENDS):
            rest = {name: value for name, value in own.props.items() if name not in ("name", "description", prefix)}
            if known(rest):
                yield from claim(
                    Kind.RANGE, f"{prefix} {json.dumps(rest, sort_keys=True)}", own.props[prefix] or everywhere
                )


class Gathering(NeutronType, Listed, Claiming, Lending, Reliant):
    """Each of its members can be in no other. It lets one go that is to be replaced, or to join another."""

    members: ClassVar[str]  # The property that lists them.
    extension = "sfc"

    def claims(self, own: Holder) -> Iterator[Claim]:
        for each in _ids(own.props[self.members]):
            yield from named("use of", each, part=self.members)

    def relies_on(self, own: Holder) -> Iterator[Claim]:
        for each in _ids(own.props[self.members]):
            yield from claim(Kind.OBJECT, each, part=self.members)

    def lends(self, claim: Claim) -> bool:
        return claim.part == self.members

    def release(self, ctx: Context) -> Result:
        going = {each.name or each.scope for each in ctx.step.claims}
        self.change(ctx, {self.members: [each for each in self.fetch(ctx)[self.members] if each not in going]})
        return Done()


class PortPairGroup(Gathering):
    """Appliances that do the same job, and share the traffic."""

    name = "OS::Neutron::PortPairGroup"
    path, envelope, members = "/sfc/port_pair_groups", "port_pair_group", "port_pairs"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "port_pairs": list_of("Their port pairs.", required=True, item=string(lookup="neutron.port_pair"), update=True),
    }


class PortChain(Gathering):
    """Leads traffic through groups of appliances."""

    name = "OS::Neutron::PortChain"
    path, envelope, members = "/sfc/port_chains", "port_chain", "flow_classifiers"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "port_pair_groups": list_of(
            "The groups, in order.", required=True, item=string(lookup="neutron.port_pair_group"), update=True
        ),
        "flow_classifiers": list_of(
            "The traffic that it takes.", item=string(lookup="neutron.flow_classifier"), default=[], update=True
        ),
        "chain_parameters": map_of("How packets are marked on the way.", default={"correlation": "mpls"}),
    }
    fields = {"port_pair_groups": Field(ordered=True)}

    def claims(self, own: Holder) -> Iterator[Claim]:
        yield from super().claims(own)
        if groups := _ids(own.props["port_pair_groups"]):
            yield from named("chain through", *groups, part="port_pair_groups")

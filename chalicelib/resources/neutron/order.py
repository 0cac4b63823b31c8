"""Order that Neutron needs and templates seldom state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from chalicelib.resources.contract import Neighbour

Edges = Iterator[tuple[str, str]]

SUBNET = "OS::Neutron::Subnet"
# What joins a subnet to an external network, and what cannot exist without that path.
PATH = frozenset({"OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway"})
ROUTED = frozenset(
    {
        "OS::Neutron::ExtraRoute",
        "OS::Neutron::ExtraRouteSet",
        "OS::Neutron::FloatingIP",
        "OS::Neutron::FloatingIPAssociation",
        "OS::Neutron::FloatingIPPortForward",
        "OS::Nova::FloatingIPAssociation",
    }
)


def _named(each: Neighbour, properties: Sequence[str]) -> frozenset[str]:
    """For a nested template or a group, any property may be the one that carries the network."""
    return frozenset().union(*(each.uses.get(name, ()) for name in (each.uses if each.inside else properties)))


def after_subnets(me: Neighbour, others: Sequence[Neighbour], *properties: str) -> Edges:
    """What takes an address on a network waits for that network's subnets."""
    mine = _named(me, properties)
    for other in others:
        if other.type == SUBNET or (SUBNET in other.inside and SUBNET not in me.inside):
            theirs = _named(other, ("network", "network_id"))
            literal = not (mine or theirs or me.inside or other.inside)  # Names written out, which may be the same.
            if mine & theirs or literal:
                yield me.name, other.name


def after_path(me: Neighbour, others: Sequence[Neighbour]) -> Edges:
    """Floating IPs and routes wait for routers' interfaces and gateways, and are deleted before them."""
    for other in others:
        # Nested templates that each bring their own path need not wait for one another.
        if other.type in PATH or (other.inside & PATH and not me.inside & PATH):
            yield me.name, other.name


def before_routed(me: Neighbour, others: Sequence[Neighbour]) -> Edges:
    """`after_path`, seen from the path's side, for what lies inside nested templates and groups."""
    for other in others:
        if other.inside & ROUTED and not (me.inside and other.inside & PATH):
            yield other.name, me.name

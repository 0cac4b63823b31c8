"""Order that Neutron needs and templates seldom state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from chalicelib.resources.protocols import Neighbour, Neighbours

Edges = Iterator[tuple[str, str]]

SUBNET = "OS::Neutron::Subnet"
# What joins a subnet to an external network.
PATH = frozenset({"OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway"})


def _named(each: Neighbour, properties: Sequence[str]) -> frozenset[str]:
    """For a nested template or a group, any property may be the one that carries the network."""
    return frozenset().union(*(each.uses.get(name, ()) for name in (each.uses if each.inside else properties)))


def after_subnets(me: Neighbour, others: Neighbours, *properties: str) -> Edges:
    """What takes an address on a network waits for that network's subnets."""
    mine = _named(me, properties)
    for other in others.having(SUBNET):
        has_subnet = other.type == SUBNET or SUBNET not in me.inside
        if has_subnet and mine & _named(other, ("network", "network_id")):
            yield me.name, other.name


def after_path(me: Neighbour, others: Neighbours) -> Edges:
    """Floating IPs and routes wait for routers' interfaces and gateways, and are deleted before them."""
    for other in others.having(*sorted(PATH)):
        # Nested templates that each bring their own path need not wait for one another.
        if other.type in PATH or not me.inside & PATH:
            yield me.name, other.name


def after_servers(me: Neighbour, others: Neighbours, *properties: str) -> Edges:
    """What needs its ports to be in use waits for the servers that use them."""
    mine = _named(me, properties)
    for other in others.having("OS::Nova::Server"):
        if mine & _named(other, ("networks",)):
            yield me.name, other.name

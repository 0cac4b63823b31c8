"""Security group rules as Neutron has them: when two are the same, whose one is, and how to say or delete it."""

from __future__ import annotations

import contextlib
import ipaddress

from chalicelib.cloud.client import segment
from chalicelib.resources.context import Context
from chalicelib.resources.markers import Body
from chalicelib.resources.owners import is_owned

PROTOCOLS = {
    "ah": 51, "dccp": 33, "egp": 8, "esp": 50, "gre": 47, "icmp": 1, "icmpv6": 58, "igmp": 2, "ipv6-encap": 41,
    "ipv6-frag": 44, "ipv6-icmp": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "ipv6-route": 43, "ospf": 89, "pgm": 113,
    "rsvp": 46, "sctp": 132, "tcp": 6, "udp": 17, "udplite": 136, "vrrp": 112,
}  # fmt: skip
ANY = "any"
ICMP = ("1", "58")  # For these the port range holds a type and a code.
OPEN_EGRESS: list[Body] = [{"direction": "egress", "ethertype": version} for version in ("IPv4", "IPv6")]


def protocol_number(rule: Body) -> str:
    """Empty for any protocol."""
    given = str(rule.get("protocol") or "").lower().removeprefix(ANY)
    number = str(PROTOCOLS.get(given, given))
    return "58" if number == "1" and rule.get("ethertype") == "IPv6" else number


def identity(rule: Body) -> str:
    """Equal for rules that Neutron refuses as duplicates. `rule` has Neutron's field names."""
    protocol = protocol_number(rule)
    ports = (rule.get("port_range_min"), rule.get("port_range_max"))
    if ports == (1, 65535):
        ports = (None, None)
    prefix = rule.get("remote_ip_prefix") or ""
    with contextlib.suppress(ValueError):
        network = ipaddress.ip_network(prefix, strict=False)
        prefix = str(network) if network.prefixlen else ""
    remote = rule.get("remote_group_id") or rule.get("remote_address_group_id") or prefix
    return " ".join(map(str, (rule["direction"], rule["ethertype"], protocol, *ports, remote)))


def is_a_resource(ctx: Context, rule: Body) -> bool:
    """Whether some stack has this rule as a resource of its own."""
    return is_owned(ctx, "neutron.security_group_rule", rule["id"])


def delete_rule(ctx: Context, rule_id: str) -> None:
    ctx.cloud.delete("network", f"/security-group-rules/{segment(rule_id)}")


def in_words(rule: Body) -> str:
    low, high = rule.get("port_range_min"), rule.get("port_range_max")
    ports = "" if low is None else f" {low}" if high in (low, None) else f" {low}-{high}"
    group = rule.get("remote_group_id") or rule.get("remote_address_group_id")
    remote = f"group {group}" if group else rule.get("remote_ip_prefix") or "anywhere"
    way = "from" if rule["direction"] == "ingress" else "to"
    return f"rule {rule['id']}: {rule['ethertype']} {rule.get('protocol') or 'any protocol'}{ports} {way} {remote}"

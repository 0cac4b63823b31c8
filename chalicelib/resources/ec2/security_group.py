"""AWS::EC2::SecurityGroup."""

from __future__ import annotations

import contextlib
import ipaddress
from collections.abc import Collection, Iterator
from typing import Any

from chalicelib.cloud.errors import NotFound
from chalicelib.resources.context import Context
from chalicelib.resources.ec2.common import NeutronObject, refused
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.security_rules import OPEN_EGRESS, delete_rule, in_words, is_a_resource
from chalicelib.resources.nova import ports
from chalicelib.resources.nova.server_rules import conflict, entries
from chalicelib.resources.protocols import Addition, Extensible
from chalicelib.resources.rest import FollowUp
from chalicelib.resources.schema import Props, list_of, map_of, string
from chalicelib.template.problems import Path

_DIRECTIONS = {"SecurityGroupIngress": "ingress", "SecurityGroupEgress": "egress"}
_PEERS = ("CidrIp", "SourceSecurityGroupId", "SourceSecurityGroupName")
_FIELDS = (
    "direction",
    "ethertype",
    "protocol",
    "port_range_min",
    "port_range_max",
    "remote_ip_prefix",
    "remote_group_id",
)
_PROTOCOLS = {"-1": None, "": None, "1": "icmp", "6": "tcp", "17": "udp"}

_RULE = map_of(
    keys={
        "CidrIp": string("The other end's addresses.", constraint="ip_or_cidr"),
        "FromPort": string("The first port, or the ICMP type. -1 is any.", pattern=r"(-?\d+)?"),
        "IpProtocol": string("Such as tcp, udp or icmp. -1 is any."),
        "SourceSecurityGroupId": string("The other end's group."),
        "SourceSecurityGroupName": string("The same, by name."),
        "SourceSecurityGroupOwnerId": refused("A group's id is enough in Neutron. Use SourceSecurityGroupId."),
        "ToPort": string("The last port, or the ICMP code. -1 is any.", pattern=r"(-?\d+)?"),
    }
)


class SecurityGroup(NeutronObject, Extensible):
    """A firewall for servers. Its reference is its id. A rule that others add stays, and shows as drift."""

    name = "AWS::EC2::SecurityGroup"
    path, envelope = "/security-groups", "security_group"
    properties = {
        "GroupDescription": string("Free text.", required=True),
        "SecurityGroupEgress": list_of("What may go out. Without rules, everything.", item=_RULE, update=True),
        "SecurityGroupIngress": list_of("What may come in.", item=_RULE, update=True),
        "VpcId": string("Stored as a tag: a Neutron group serves all of a project's networks."),
    }

    def validate(self, props: Props) -> Iterator[tuple[Path, str]]:
        for name in _DIRECTIONS:
            for index, rule in entries(props[name]):
                if len(peers := [key for key in _PEERS if isinstance(rule.get(key), str) and rule[key]]) > 1:
                    yield (name, index), conflict(*peers)

    def tags(self, ctx: Context) -> dict[str, str]:
        return {"VpcId": ctx.props["VpcId"]} if ctx.props["VpcId"] else {}

    def create_body(self, ctx: Context) -> Body:
        return super().create_body(ctx) | {"description": ctx.props["GroupDescription"]}

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        return [lambda: self._set_rules(ctx, found), *super().follow_ups(ctx, found, names)]

    def _set_rules(self, ctx: Context, found: Body) -> None:
        wanted = {_key(rule): rule for name in _DIRECTIONS for rule in _rules(ctx, name)}
        present = {_key(rule): rule for rule in found["security_group_rules"]}
        # A new group has only what the cloud starts one with. The data covers rules that a failed update added.
        ours = set(present) if ctx.old["GroupDescription"] is None else _former(ctx)
        ours |= set(map(tuple, ctx.data.get("rules", ())))
        ctx.data["rules"] = sorted(map(list, ours | wanted.keys()), key=str)
        # New rules first, so that traffic which both allow is never cut off.
        if added := [rule | {"security_group_id": ctx.id} for key, rule in wanted.items() if key not in present]:
            ctx.cloud.post(self.api, "/security-group-rules", {"security_group_rules": added})
        for key in (present.keys() & ours) - wanted.keys():
            if not is_a_resource(ctx, present[key]):
                delete_rule(ctx, present[key]["id"])
        del ctx.data["rules"]

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        seen = {}
        for name in _DIRECTIONS:
            wanted = set(map(_key, _rules(ctx, name)))
            present = [rule for rule in found["security_group_rules"] if _key(rule) in wanted]
            if set(map(_key, present)) != wanted:
                seen[name] = [_as_written(rule) for rule in present]
        return seen

    def additions(self, ctx: Context) -> Iterator[Addition]:
        listed = self.fetch(ctx)["security_group_rules"]
        for name, direction in _DIRECTIONS.items():
            wanted = set(map(_key, _rules(ctx, name)))
            for rule in (each for each in listed if each["direction"] == direction):
                if _key(rule) not in wanted and not is_a_resource(ctx, rule):
                    yield Addition(in_words(rule), key=rule["id"], part=name)

    def remove_addition(self, ctx: Context, key: str) -> bool:
        delete_rule(ctx, key)
        return True


def _rules(ctx: Context, name: str) -> list[Body]:
    direction = _DIRECTIONS[name]
    if direction == "egress" and not ctx.props[name]:
        return OPEN_EGRESS
    return [_rule(ctx, direction, each) for each in ctx.props[name] or ()]


def _former(ctx: Context) -> set[tuple[Any, ...]]:
    """The rules that it was asked to have before this update."""
    keys = set() if ctx.old["SecurityGroupEgress"] else set(map(_key, OPEN_EGRESS))
    for name, direction in _DIRECTIONS.items():
        for given in ctx.old[name] or ():
            with contextlib.suppress(NotFound):  # The group at the other end is gone, and the rule with it.
                keys.add(_key(_rule(ctx, direction, given)))
    return keys


def _rule(ctx: Context, direction: str, given: Body) -> Body:
    protocol = given.get("IpProtocol", "").lower()
    rule: Body = {"direction": direction, "ethertype": "IPv4", "protocol": _PROTOCOLS.get(protocol, protocol)}
    for field, key in (("port_range_min", "FromPort"), ("port_range_max", "ToPort")):
        if rule["protocol"] and given.get(key) and int(given[key]) >= 0:
            rule[field] = int(given[key])
    if rule["protocol"] in ("tcp", "udp") and rule.get("port_range_min") == 0:  # Neutron's ports begin at 1.
        rule["port_range_min"] = 1
    if given.get("CidrIp"):
        network = ipaddress.ip_network(given["CidrIp"], strict=False)
        rule |= {"remote_ip_prefix": str(network), "ethertype": f"IPv{network.version}"}
    elif group := given.get("SourceSecurityGroupId") or given.get("SourceSecurityGroupName"):
        rule["remote_group_id"] = ports.group_id(ctx, group)
    return rule


def _key(rule: Body) -> tuple[Any, ...]:
    """Equal for rules that Neutron takes for duplicates."""
    plain = dict(rule)
    if plain.get("remote_ip_prefix") in ("0.0.0.0/0", "::/0"):
        del plain["remote_ip_prefix"]
    if (plain.get("port_range_min"), plain.get("port_range_max")) == (1, 65535):
        del plain["port_range_min"], plain["port_range_max"]
    return tuple(plain.get(field) for field in _FIELDS)


def _as_written(rule: Body) -> Body:
    names = ("IpProtocol", "FromPort", "ToPort", "CidrIp", "SourceSecurityGroupId")
    return {name: str(rule[field]) for name, field in zip(names, _FIELDS[2:], strict=True) if rule[field] is not None}

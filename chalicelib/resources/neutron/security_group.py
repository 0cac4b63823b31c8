"""Security groups and their rules."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from chalicelib.resources.claims import Claim, Claiming, Holder, Kind, claim
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Result
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body, ByKey
from chalicelib.resources.neutron.base import (
    DESCRIPTION,
    NAME,
    Complaints,
    NeutronType,
    exclusive,
    filled,
    known,
    port_label,
    ports,
)
from chalicelib.resources.neutron.bulk import MadeInBulk
from chalicelib.resources.neutron.security_rules import (
    ANY,
    ICMP,
    OPEN_EGRESS,
    PROTOCOLS,
    delete_rule,
    identity,
    in_words,
    is_a_resource,
    protocol_number,
)
from chalicelib.resources.protocols import Addition, Extensible, Lending
from chalicelib.resources.rest import OWN, Field, FollowUp, Listed
from chalicelib.resources.schema import Props, boolean, integer, list_of, map_of, string
from chalicelib.template.unknown import has_unknown

RULE = {
    "direction": string("Which way the traffic goes.", default="ingress", allowed=("ingress", "egress")),
    "ethertype": string("The IP version.", default="IPv4", allowed=("IPv4", "IPv6")),
    "port_range_min": integer("The first port, or the ICMP type.", minimum=0, maximum=65535),
    "port_range_max": integer("The last port, or the ICMP code.", minimum=0, maximum=65535),
    "protocol": string("The protocol's name or number.", allowed=(*PROTOCOLS, *map(str, range(256)))),
    "remote_ip_prefix": string("The addresses at the other end.", constraint="net_cidr"),
    "description": string("Free text about the rule."),
}
INLINE_RULE = RULE | {
    "remote_mode": string(
        "`remote_group_id` matches a group at the other end: this one, unless another is named.",
        default="remote_ip_prefix",
        allowed=("remote_ip_prefix", "remote_group_id"),
    ),
    "remote_group_id": string("The group at the other end.", lookup="neutron.security_group"),
}


def _request(rule: Body, group: str) -> Body:
    body = filled(rule) | {"security_group_id": group}
    if body.pop("remote_mode", None) == "remote_group_id":
        body.pop("remote_ip_prefix", None)
        body.setdefault("remote_group_id", group)
    elif "remote_ip_prefix" in body:
        body.pop("remote_group_id", None)
    return body


def _requests(rules: list[Body] | None, group: str) -> dict[str, Body]:
    return {identity(body): body for body in (_request(rule, group) for rule in rules or ())}


def _limits_egress(rules: list[Body] | None) -> bool:
    return any(rule["direction"] == "egress" for rule in rules or ())


def _claim(rule: Body, group: str | None, part: str) -> list[Claim]:
    return claim(Kind.RULE, group, identity(rule), rule.get("description"), part)


def _stands_alone(rule: Body) -> bool:
    """Whether a discovery makes it a resource. Two groups that named each other in their own rules would be a cycle."""
    other = rule.get("remote_group_id") not in (None, rule["security_group_id"])
    return other and rule["direction"] == "ingress"


def _inline(rule: Body) -> Body:
    written = {name: rule.get(name) for name in RULE}
    if remote := rule.get("remote_group_id"):
        written["remote_mode"] = "remote_group_id"
        written["remote_group_id"] = None if remote == rule["security_group_id"] else remote
    return written


class SecurityGroup(NeutronType, Claiming, Extensible, Lending, Listed):
    """Rules for the traffic that ports let through. A rule that others add stays, and shows as drift."""

    name = "OS::Neutron::SecurityGroup"
    path, envelope = "/security-groups", "security_group"
    extension = "security-group"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "rules": list_of(
            "What to let through. Any egress rule displaces those that let everything out.",
            item=map_of(keys=INLINE_RULE),
            default=[],
            update=True,
        ),
        "stateful": boolean("Whether replies pass without a rule of their own.", update=True),
    }
    fields = {"rules": OWN, "stateful": Field(empty=True)}
    usual = {"stateful": True}

    def rules(self, props: Props) -> Complaints:
        if props["name"] == "default":
            yield ("name",), 'The name "default" belongs to the group that Neutron makes for each project.'

    def claims(self, own: Holder) -> Iterable[Claim]:
        rules = own.props["rules"] if own.id and isinstance(own.props["rules"], list) else []
        requests = _requests([each for each in rules if not has_unknown(each)], str(own.id))
        return [each for body in requests.values() for each in _claim(body, own.id, "rules")]

    def release(self, ctx: Context) -> Result:
        going = {each.name for each in ctx.step.claims}
        self._remove_rules(ctx, [rule for rule in self.fetch(ctx)["security_group_rules"] if identity(rule) in going])
        return Done()

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        if "rules" not in names:
            return []
        group, rules, old = found["id"], ctx.props["rules"], ctx.old["rules"]
        existing = {identity(rule): rule for rule in found["security_group_rules"]}
        wanted = _requests(rules, group)
        if old is None and (preset := existing.keys() - wanted.keys() - _requests(OPEN_EGRESS, group).keys()):
            ctx.data.setdefault("preset", sorted(preset))  # A cloud's admin can choose what new groups start with.
        # The data also covers rules that a failed update added.
        ours = {*_requests(old, group), *ctx.data.get("rules", ())}
        if _limits_egress(rules):
            if old is None:  # A new group, with whatever the cloud starts one with.
                ours |= {key for key, rule in existing.items() if rule["direction"] == "egress"}
            ours |= _requests(OPEN_EGRESS, group).keys() if not _limits_egress(old) else set()
        elif any(key.startswith("egress") for key in ours):
            wanted |= _requests(OPEN_EGRESS, group)

        # A rule cannot be edited, so a new description means a new rule.
        reworded = [
            key
            for key, body in wanted.items()
            if key in existing and body.get("description", "") != (existing[key].get("description") or "")
            if key in ours or "description" in body
        ]
        missing = [body for key, body in wanted.items() if key not in existing or key in reworded]
        unwanted = [
            key
            for key in existing
            if key in ours and key not in wanted and not ctx.step.shares(claim(Kind.RULE, group, key))
        ]

        def apply() -> None:
            ctx.data["rules"] = sorted(ours | wanted.keys())
            self._remove_rules(ctx, [existing[key] for key in reworded])
            if missing:  # Before the old ones go, so that traffic which both allow is never cut off.
                ctx.cloud.post(self.api, "/security-group-rules", {"security_group_rules": missing})
            self._remove_rules(ctx, [existing[key] for key in unwanted])
            del ctx.data["rules"]

        return [apply] if missing or unwanted else []

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        existing = {identity(rule) for rule in found["security_group_rules"]}
        present = [rule for rule in ctx.props["rules"] if identity(_request(rule, found["id"])) in existing]
        return super().actual(ctx, found) | {"rules": present}

    def additions(self, ctx: Context) -> Iterator[Addition]:
        group, rules = str(ctx.id), ctx.props["rules"]
        expected = {*_requests(rules, group), *ctx.data.get("preset", ())}
        if not _limits_egress(rules):
            expected |= _requests(OPEN_EGRESS, group).keys()
        for rule in self.fetch(ctx)["security_group_rules"]:
            if identity(rule) not in expected and not is_a_resource(ctx, rule):
                yield Addition(in_words(rule), key=rule["id"], part="rules")

    def remove_addition(self, ctx: Context, key: str) -> bool:
        delete_rule(ctx, key)
        return True

    def as_found(self, ctx: Context, found: Body) -> Found:
        described, every = super().as_found(ctx, found), found["security_group_rules"]
        rules = [each for each in every if not (_stands_alone(each) or is_a_resource(ctx, each))]
        egress = {identity(each) for each in rules if each["direction"] == "egress"}
        if egress == _requests(OPEN_EGRESS, found["id"]).keys():
            rules = [each for each in rules if each["direction"] != "egress"]
        elif not egress:
            described.remarks += ("it lets nothing out, which a template cannot say",)
        if any(each.get("remote_address_group_id") for each in rules):
            described.remarks += ("its rules that name an address group are left out",)
        rules = [each for each in rules if not each.get("remote_address_group_id")]
        described.properties["rules"] = [_inline(each) for each in sorted(rules, key=identity)]
        described.takes = tuple(each["id"] for each in every)
        if found["name"] == "default":
            described.left_out, described.covers = "Neutron makes it for each project", described.takes
        return described

    def blockers(self, ctx: Context) -> Iterator[str]:
        listed = ports(ctx, security_groups=ctx.id)
        yield from (port_label(port) for port in listed if ctx.id in port.get("security_groups", ()))

    def _remove_rules(self, ctx: Context, rules: list[Body]) -> None:
        for rule in rules:
            delete_rule(ctx, rule["id"])


class SameRule(ByKey):
    def matches(self, found: Body, body: Body, marker: str) -> bool:
        return super().matches(found, body, marker) and identity(found) == identity(body)


class SecurityGroupRule(MadeInBulk, Claiming, Listed):
    """One rule, added to an existing security group."""

    name = "OS::Neutron::SecurityGroupRule"
    path, envelope = "/security-group-rules", "security_group_rule"
    extension = "security-group"
    parent = "security_group"
    marker = SameRule("security_group_id")  # The description cannot be changed, so it cannot carry a marker.
    properties = RULE | {
        "security_group": string("The group to add it to.", required=True, lookup="neutron.security_group"),
        "protocol": string(
            "The protocol's name or number. `any` is every protocol, which Heat does not accept here.",
            default="tcp",
            allowed=(ANY, *PROTOCOLS, *map(str, range(256))),
        ),
        "remote_group": string("The group at the other end.", lookup="neutron.security_group"),
    }
    fields = {
        "security_group": Field("security_group_id"),
        "remote_group": Field("remote_group_id"),
        "protocol": Field(send=lambda protocol: None if protocol == ANY else protocol),
    }

    def rules(self, props: Props) -> Complaints:
        yield from exclusive(props, "remote_group", "remote_ip_prefix")
        low, high = props["port_range_min"], props["port_range_max"]
        if known(low, high, props["protocol"]) and low > high and protocol_number(props) not in ICMP:
            yield ("port_range_min",), f"port_range_min ({low}) is above port_range_max ({high})."

    def claims(self, own: Holder) -> Iterable[Claim]:
        props = own.props
        if not has_unknown(dict(props)):
            yield from _claim({**props, "remote_group_id": props["remote_group"]}, props["security_group"], "")

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        given, wanted = super().properties_of(ctx, found), ctx.props
        if wanted and identity({**wanted, "remote_group_id": wanted["remote_group"]}) == identity(found):
            return {name: given[name] for name in ("security_group", "description") if name in given}
        return given | {"protocol": given.get("protocol") or ANY}

    def discover(self, ctx: Context) -> list[Found]:
        """The others are among their groups' `rules`."""
        listed = self.listing(ctx, {"project_id": ctx.stack.project})
        rules = [self.as_found(ctx, each) for each in listed if _stands_alone(each)]
        return [replace(each, part_of=(each.properties["security_group"],)) for each in rules]

    def create(self, ctx: Context) -> Result:
        if ctx.id is None and ctx.step.shared:  # Its group, or a resource of another name, has had it until now.
            ctx.id = next(iter(self._marked(ctx, self.create_body(ctx))), None)
        return super().create(ctx)

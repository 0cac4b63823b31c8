"""Heat's firewall types. They were written for FWaaS v1, which is gone, and are made here with v2.

In v1 a firewall stood on routers, and its policy applied to all that they forwarded. In v2 that is a firewall group on
the routers' interfaces, with the same policy for both directions.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from chalicelib.cloud.client import segment
from chalicelib.resources.claims import Claim, Claiming, Holder, named
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Pending, Result
from chalicelib.resources.gradual import Change, GradualType
from chalicelib.resources.importing import Found
from chalicelib.resources.markers import Body
from chalicelib.resources.neutron.base import (
    ADMIN_STATE,
    DESCRIPTION,
    NAME,
    OWNER,
    STATUS,
    VALUE_SPECS,
    NeutronType,
    echoed,
    ports,
)
from chalicelib.resources.neutron.order import after_path
from chalicelib.resources.protocols import Lending, Neighbour, Neighbours, Spanning
from chalicelib.resources.rest import Field, Listed
from chalicelib.resources.schema import Attribute, boolean, list_of, string

SHARED = boolean("Whether every project may use it.", default=False, update=True)
_INTERFACES = [
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
]
_POLICIES = ("ingress_firewall_policy_id", "egress_firewall_policy_id")


class FirewallType(NeutronType, Listed):
    extension = "fwaas_v2"

    def discover(self, ctx: Context) -> Iterable[Found]:
        """Without the group that Neutron makes for each project, and its policies and rules."""
        return [
            each
            for each in super().discover(ctx)
            if not re.fullmatch(r"default( (in|e)gress( ipv[46].*)?)?", each.name)
        ]


class FirewallRule(FirewallType):
    """What a firewall does with one kind of traffic."""

    name = "OS::Neutron::FirewallRule"
    path, envelope = "/fwaas/firewall_rules", "firewall_rule"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "shared": SHARED,
        "action": string("What is done.", default="deny", allowed=("allow", "deny"), update=True),
        "enabled": boolean("False has it passed over.", default=True, update=True),
        "protocol": string("The protocol.", default="any", allowed=("tcp", "udp", "icmp", "any"), update=True),
        "ip_version": string("The IP version.", default="4", allowed=("4", "6"), update=True),
        "source_ip_address": string("The prefix that it comes from.", constraint="net_cidr", update=True),
        "destination_ip_address": string("The prefix that it goes to.", constraint="net_cidr", update=True),
        "source_port": string("The port that it comes from, or a range such as `1:1023`.", update=True),
        "destination_port": string("The port that it goes to, or a range.", update=True),
    }
    attributes = {
        **echoed(properties, *properties),
        "firewall_policy_id": Attribute("The first policy that has it.", live=True),
        "position": Attribute("Its place there, from 1.", live=True),
        "tenant_id": OWNER,
    }
    costly = ("firewall_policy_id", "position")
    fields = {
        "protocol": Field(send=lambda name: None if name == "any" else name),
        "ip_version": Field(send=int, read=str),
        **{name: Field(empty=None, send=lambda port: port or None) for name in ("source_port", "destination_port")},
    }

    def costly_attribute(self, ctx: Context, found: Body, name: str) -> Any:
        policy = next(iter(found.get("firewall_policy_id") or ()), None)
        if name == "firewall_policy_id" or not policy:
            return policy
        rules = ctx.cloud.get(self.api, f"{FirewallPolicy.path}/{segment(policy)}")["firewall_policy"]["firewall_rules"]
        return rules.index(ctx.id) + 1 if ctx.id in rules else None

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        return super().actual(ctx, found) | {"protocol": found["protocol"] or "any"}

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        return super().properties_of(ctx, found | {"protocol": found["protocol"] or "any"})


class FirewallPolicy(FirewallType):
    """Firewall rules in order. The first that matches decides, and what matches none is dropped."""

    name = "OS::Neutron::FirewallPolicy"
    path, envelope, plural = "/fwaas/firewall_policies", "firewall_policy", "firewall_policies"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "shared": SHARED,
        "audited": boolean("Whether it has been reviewed. A change to a rule clears it.", default=False, update=True),
        "firewall_rules": list_of("The ids of its rules.", item=string(), update=True),
    }
    attributes = {**echoed(properties, *properties), "tenant_id": OWNER}
    fields = {"firewall_rules": Field(ordered=True)}

    def change(self, ctx: Context, body: Body) -> Body:
        return super().change(ctx, body | {"audited": ctx.props["audited"]})  # Or Neutron would clear it.


class Firewall(FirewallType, GradualType, Claiming, Lending, Spanning):
    """Applies a policy at the interfaces of the routers in `value_specs.router_ids`, or else of all the project's.

    `value_specs.ports` names the ports instead. An interface that its own template adds later is covered too.
    """

    name = "OS::Neutron::Firewall"
    path, envelope = "/fwaas/firewall_groups", "firewall_group"
    status_field = "status"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE,
        "firewall_policy_id": string("The id of its policy.", required=True, update=True),
        "shared": boolean("Whether every project may see it.", update=True),
        "value_specs": VALUE_SPECS,
    }
    attributes = {
        **echoed(properties, "name", "description", "admin_state_up", "firewall_policy_id", "shared"),
        "status": STATUS,
        "tenant_id": OWNER,
    }
    attribute_fields = {"firewall_policy_id": _POLICIES[0]}
    fields = {"firewall_policy_id": Field(_POLICIES[0]), "shared": Field(empty=False)}

    def implied_edges(self, me: Neighbour, others: Neighbours) -> Iterable[tuple[str, str]]:
        return after_path(me, others)

    def claims(self, own: Holder) -> Iterator[Claim]:
        if isinstance(specs := own.props["value_specs"], dict):
            places = specs.get("ports", specs.get("router_ids", ["every router"]))
            for place in places if isinstance(places, list) else ():
                yield from named("firewall on", place, part="value_specs")

    def release(self, ctx: Context) -> Result:
        found, places = self.fetch(ctx), [each.name for each in ctx.step.claims]
        if self.is_busy(found):
            return Pending(self.poll)
        going = found["ports"] if "every router" in places else [*places, *self._interfaces(ctx, device_id=places)]
        if len(kept := [port for port in found["ports"] if port not in going]) == len(found["ports"]):
            return Done()
        self.change(ctx, {"ports": kept})
        return Pending(self.poll)

    def _interfaces(self, ctx: Context, **query: Any) -> list[str]:
        return sorted(port["id"] for port in ports(ctx, device_owner=_INTERFACES, **query))

    def _ports(self, ctx: Context) -> list[str]:
        specs = ctx.props["value_specs"]
        if "ports" in specs:
            return sorted(specs["ports"])
        if "router_ids" in specs:
            return self._interfaces(ctx, device_id=specs["router_ids"]) if specs["router_ids"] else []
        return self._interfaces(ctx, project_id=specs.get("project_id") or ctx.stack.project)

    def _for_v2(self, ctx: Context, body: Body) -> Body:
        if _POLICIES[0] in body and _POLICIES[1] not in ctx.props["value_specs"]:
            body = body | {_POLICIES[1]: ctx.props["firewall_policy_id"]}
        return {key: value for key, value in body.items() if key not in ("router_ids", "ports")}

    def post(self, ctx: Context, body: Body) -> Body:
        return super().post(ctx, self._for_v2(ctx, body) | {"ports": self._ports(ctx)})

    def update_body(self, ctx: Context, found: Body) -> Body:
        return self._for_v2(ctx, super().update_body(ctx, found))

    def outstanding(self, ctx: Context, found: Body, names: Collection[str]) -> Iterator[Change]:
        if (wanted := self._ports(ctx)) != sorted(found["ports"]):
            yield "change its ports", lambda: self.change(ctx, {"ports": wanted})

    def before_removal(self, ctx: Context, found: Body) -> Iterator[Change]:
        if found["ports"]:
            yield "take it off its ports", lambda: self.change(ctx, {"ports": []})

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        seen, specs = super().actual(ctx, found), ctx.props["value_specs"]
        if _POLICIES[1] not in specs and found[_POLICIES[1]] != ctx.props["firewall_policy_id"]:
            seen["firewall_policy_id"] = found[_POLICIES[1]]
        if self._ports(ctx) != sorted(found["ports"]):
            seen["value_specs"] = seen.get("value_specs", specs) | {"ports": sorted(found["ports"])}
        return seen

    def as_found(self, ctx: Context, found: Body) -> Found:
        made, (inward, outward) = super().as_found(ctx, found), map(found.get, _POLICIES)
        made.properties["value_specs"] = {
            "ports": found["ports"],
            **({} if inward == outward else {_POLICIES[1]: outward}),
        }
        made.left_out = "" if inward else "it has no policy for what comes in"
        return made

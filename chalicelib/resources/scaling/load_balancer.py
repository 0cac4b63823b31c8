"""An Elastic Load Balancer, made of an Octavia load balancer with a listener and a pool for each port."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from chalicelib.cloud.errors import CloudError, Conflict
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, Result
from chalicelib.resources.markers import Body
from chalicelib.resources.protocols import Referenced
from chalicelib.resources.rest import OWN, Field, RestType
from chalicelib.resources.scaling import targets
from chalicelib.resources.scaling.balancing import BALANCER
from chalicelib.resources.schema import Attribute, Props, integer, list_of, map_of, string
from chalicelib.template.problems import Path

_TARGET = r"(?i)(TCP|SSL|HTTPS?):(\d{1,5})(/\S*)?"
_MONITORS = {"TCP": "TCP", "SSL": "TLS-HELLO", "HTTP": "HTTP", "HTTPS": "HTTPS"}
_USE_OCTAVIA = "Use the OS::Octavia types for this."
_LISTENER = {
    "LoadBalancerPort": integer("The port that clients reach.", required=True, minimum=1, maximum=65535),
    "InstancePort": integer("The port that the instances listen on.", required=True, minimum=1, maximum=65535),
    "Protocol": string("The protocol.", required=True, allowed=["TCP", "HTTP"]),
    "SSLCertificateId": string(refused=_USE_OCTAVIA),
    "PolicyNames": list_of(refused=_USE_OCTAVIA),
}
_HEALTH_CHECK = {
    "Target": string("What to probe, such as TCP:22 or HTTP:80/health.", required=True, pattern=_TARGET),
    "Interval": integer("Seconds between probes.", required=True, minimum=1),
    "Timeout": integer("Seconds that a probe may take.", required=True, minimum=1),
    "HealthyThreshold": integer("Successes that bring an instance back.", required=True, minimum=1, maximum=10),
    "UnhealthyThreshold": integer("Failures that take an instance out.", required=True, minimum=1, maximum=10),
}
_EMPTY = (
    "CanonicalHostedZoneName",
    "CanonicalHostedZoneNameID",
    "SourceSecurityGroup.GroupName",
    "SourceSecurityGroup.OwnerAlias",
)


class LoadBalancer(RestType, Referenced):
    """An Octavia load balancer in front of instances, or of the groups that name it. Its reference is its name."""

    name = BALANCER
    service = "load-balancer"
    api, path, envelope = "load_balancer", "/lbaas/loadbalancers", "loadbalancer"
    status_field = "provisioning_status"
    deletes_later = True
    properties = {
        "Listeners": list_of("The ports to serve.", item=map_of(keys=_LISTENER), required=True),
        "Instances": list_of("The ids of servers to send requests to.", item=string(), update=True),
        "HealthCheck": map_of("How to tell whether an instance serves.", keys=_HEALTH_CHECK),
        "Subnets": list_of(
            "The balancer's subnet; by default its first instance's, or else the project's only one.",
            item=string(lookup="neutron.subnet"),
            max_length=1,
        ),
        "SecurityGroups": list_of(
            "Groups for the balancer's port.", item=string(lookup="neutron.security_group"), update=True
        ),
        "AvailabilityZones": list_of("A change replaces the balancer. Octavia chooses the zone.", required=True),
        "AppCookieStickinessPolicy": string(refused=_USE_OCTAVIA),
        "LBCookieStickinessPolicy": string(refused=_USE_OCTAVIA),
    }
    fields = dict.fromkeys(properties, OWN) | {"SecurityGroups": Field("vip_sg_ids")}
    attributes = {
        "DNSName": Attribute("The balancer's address.", fixed=True),
        **dict.fromkeys(_EMPTY, Attribute("Always empty.", fixed=True)),
    }

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        check = props["HealthCheck"] if isinstance(props["HealthCheck"], dict) else {}
        interval, timeout = check.get("Interval"), check.get("Timeout")
        if isinstance(interval, int) and isinstance(timeout, int) and interval < timeout:
            yield ("HealthCheck", "Interval"), "Interval must be larger than Timeout"

    def reference(self, ctx: Context) -> Any:
        return ctx.name

    def create_body(self, ctx: Context) -> Body:
        body: Body = {"name": ctx.physical_name(), "vip_subnet_id": ctx.data.get("subnet")}
        body["listeners"] = [_listener(each, ctx.props["HealthCheck"]) for each in ctx.props["Listeners"]]
        return body | ({"vip_sg_ids": ctx.props["SecurityGroups"]} if ctx.props["SecurityGroups"] else {})

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        return super().describe(ctx, found) | dict.fromkeys(_EMPTY, "") | {"DNSName": found.get("vip_address")}

    def post(self, ctx: Context, body: Body) -> Body:
        with _explained(body):
            try:
                return super().post(ctx, body)
            except CloudError as error:
                if not _is_from_ovn(error):
                    raise
            for listener in body["listeners"]:
                listener["default_pool"]["lb_algorithm"] = "SOURCE_IP_PORT"
            found = super().post(ctx, body)
        ctx.notes.append("The cloud's provider, OVN, has no round robin. It chooses by the client's address and port")
        return found

    def change(self, ctx: Context, body: Body) -> Body:
        with _explained(body):
            return super().change(ctx, body)

    def remove(self, ctx: Context) -> bool:
        try:
            return ctx.cloud.delete(self.api, self.item(ctx), params={"cascade": "true"})
        except Conflict:
            if self.status(self.fetch(ctx)) != "PENDING_DELETE":
                raise
        return True  # An earlier request, whose reply was lost, has begun it.

    def create(self, ctx: Context) -> Result:
        if ctx.id is None and "subnet" not in ctx.data:
            ctx.data["subnet"] = _subnet(ctx)
            ctx.notes.append("AvailabilityZones has no effect: Octavia chooses the balancer's zone")
            return Pending(0)
        return self._with_instances(ctx, super().create(ctx))

    def update(self, ctx: Context) -> Result:
        return self._with_instances(ctx, super().update(ctx))

    def adopt(self, ctx: Context) -> Result:
        return self._with_instances(ctx, super().adopt(ctx))

    def _with_instances(self, ctx: Context, result: Result) -> Result:
        if not isinstance(result, Done):
            return result
        assert ctx.id
        if "pools" not in ctx.data:
            ctx.data["pools"] = self._pools(ctx)
        return targets.converge(ctx, ctx.id, ctx.data["pools"], ctx.props["Instances"] or []) or result

    def _pools(self, ctx: Context) -> dict[str, dict[str, int]]:
        """For each pool, the ports of its members."""
        probe = {"monitor_port": int(_target(ctx.props["HealthCheck"])[1])} if ctx.props["HealthCheck"] else {}
        ports = {each["LoadBalancerPort"]: each["InstancePort"] for each in ctx.props["Listeners"]}
        ids = [each["id"] for each in self.fetch(ctx)["listeners"]]
        listeners = [ctx.cloud.get(self.api, f"/lbaas/listeners/{each}")["listener"] for each in ids]
        return {
            each["default_pool_id"]: {"protocol_port": ports[each["protocol_port"]], **probe}
            for each in listeners
            if each["protocol_port"] in ports and each["default_pool_id"]
        }


def _is_from_ovn(error: CloudError) -> bool:
    """Octavia does not say which provider is its default until that refuses something."""
    return error.status == 501 and "'ovn'" in str(error)


@contextlib.contextmanager
def _explained(body: Body) -> Iterator[None]:
    try:
        yield
    except CloudError as error:
        if error.status == 400 and "vip_sg_ids" in body and "Unknown attribute" in str(error):
            raise Failed("SecurityGroups needs Octavia 16 (2025.1) or later. Remove it", "NotSupported") from None
        if _is_from_ovn(error):
            message = f"The cloud's provider, OVN, takes only TCP listeners and health checks: {error}"
            raise Failed(message, "NotSupported") from None
        raise


def _target(check: Mapping[str, Any]) -> tuple[str, str, str]:
    parts = re.fullmatch(_TARGET, check["Target"])
    assert parts, "The schema has checked it"
    return _MONITORS[parts[1].upper()], parts[2], parts[3] or "/"


def _listener(given: Mapping[str, Any], check: Mapping[str, Any] | None) -> Body:
    name = f"port-{given['LoadBalancerPort']}"
    pool: Body = {"name": name, "protocol": given["Protocol"], "lb_algorithm": "ROUND_ROBIN"}
    if check:
        kind, _, path = _target(check)
        pool["healthmonitor"] = {
            "type": kind,
            "delay": check["Interval"],
            "timeout": check["Timeout"],
            "max_retries": check["HealthyThreshold"],
            "max_retries_down": check["UnhealthyThreshold"],
        } | ({"url_path": path} if kind.startswith("HTTP") else {})
    listener = {"name": name, "protocol": given["Protocol"], "protocol_port": given["LoadBalancerPort"]}
    headers = {"insert_headers": {"X-Forwarded-For": "true"}} if given["Protocol"] == "HTTP" else {}
    return listener | headers | {"default_pool": pool}


def _subnet(ctx: Context) -> str:
    if ctx.props["Subnets"]:
        return str(ctx.props["Subnets"][0])
    for instance in (ctx.props["Instances"] or [])[:1]:
        if addresses := targets.addresses(ctx, instance):
            return str(addresses[0]["subnet_id"])
    project = ctx.cloud.access.project_id
    listed = ctx.cloud.list("network", "/subnets", "subnets", {"project_id": project, "ip_version": 4})
    own = [each["id"] for each in listed if each["project_id"] == project and each["ip_version"] == 4]
    if len(own) != 1:
        raise Failed(f"The project has {len(own)} IPv4 subnets, so name the balancer's in the property Subnets.")
    return str(own[0])

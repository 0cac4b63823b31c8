"""The stacks that are measured. In each, `edited` changes one resource."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

STEPS = ("create", "no-op update", "update one", "delete")
CIDR = "10.77.0.0/22"
FIRST_PORT = 1000


@dataclass(frozen=True)
class Request:
    body: Json
    result: Any  # What the output of that name must be afterwards.


@dataclass(frozen=True)
class Workload:
    name: str
    resources: int
    first: Request
    edited: Request

    def steps(self) -> list[tuple[str, Request | None]]:
        return list(zip(STEPS, (self.first, self.first, self.edited, None), strict=True))


def _template(resources: Json, result: Any, **sections: Any) -> Json:
    outputs = {"result": {"value": result}}
    return {"heat_template_version": "2018-08-31", "resources": resources, "outputs": outputs, **sections}


def _resource(kind: str, **properties: Any) -> Json:
    return {"type": f"OS::{kind}", "properties": properties}


def _value(value: Any) -> Json:
    return _resource("Heat::Value", value=value)


def _group(count: int, member: Json, **options: Any) -> Json:
    return _resource("Heat::ResourceGroup", count=count, resource_def=member, **options)


def _attribute(*path: Any) -> Json:
    return {"get_attr": list(path)}


def single() -> Workload:
    def request(word: str) -> Request:
        return Request({"template": _template({"only": _resource("Heat::None", word=word)}, word)}, word)

    return Workload("single", 1, request("old"), request("new"))


def flat(size: int) -> Workload:
    def request(word: str) -> Request:
        values = {f"v{index}": _value("same" if index else word) for index in range(size)}
        return Request({"template": _template(values, _attribute("v0", "value"))}, word)

    return Workload(f"flat{size}", size, request("old"), request("new"))


def chain(size: int) -> Workload:
    def request(word: str) -> Request:
        inputs: list[Any] = ["seed", *(_attribute(f"v{index}", "value") for index in range(size - 1))]
        inputs[-1] = {"list_join": [" ", [inputs[-1], word]]}
        values = {f"v{index}": _value(each) for index, each in enumerate(inputs)}
        return Request({"template": _template(values, _attribute(f"v{size - 1}", "value"))}, f"seed {word}")

    return Workload(f"chain{size}", size, request("old"), request("new"))


def group(size: int) -> Workload:
    """Each member is a nested stack of one value. The edit adds a member."""
    label = {"label": {"type": "string"}}
    member = _template({"held": _value({"get_param": "label"})}, _attribute("held", "value"), parameters=label)

    def request(count: int) -> Request:
        members = _group(count, {"type": "member.yaml", "properties": {"label": "number %index%"}})
        template = _template({"members": members}, _attribute("members", "result"))
        labels = [f"number {index}" for index in range(count)]
        return Request({"template": template, "files": {"member.yaml": json.dumps(member)}}, labels)

    return Workload(f"group{size}", 1 + 2 * size, request(size), request(size + 1))


def cloudless() -> tuple[Workload, ...]:
    """Those of the speed table in which Latent alone sets the pace."""
    return single(), flat(100), chain(50), group(100), flat(1000)


def nested(groups: int, members: int) -> Workload:
    """A group of groups of values, and one more value, which the edit changes."""

    def request(word: str) -> Request:
        outer = _group(groups, _group(members, _value("%outer% %index%")), index_var="%outer%")
        last = _attribute("outer", f"resource.{groups - 1}.value")
        template = _template({"outer": outer, "word": _value(word)}, [_attribute("word", "value"), last])
        return Request({"template": template}, [word, [f"{groups - 1} {index}" for index in range(members)]])

    size = 2 + groups * (1 + members)
    return Workload(f"nested{size}", size, request("old"), request("new"))


def servers(size: int, image: str, flavor: str) -> Workload:
    """A network and a subnet, with a port for each server. The edit changes one server's metadata."""

    def request(word: str) -> Request:
        network, addresses = {"get_resource": "network"}, [{"subnet": {"get_resource": "subnet"}}]
        resources = {
            "network": _resource("Neutron::Net"),
            "subnet": _resource("Neutron::Subnet", network=network, cidr=CIDR),
        }
        for index in range(size):
            resources[f"port{index}"] = _resource("Neutron::Port", network=network, fixed_ips=addresses)
            resources[f"server{index}"] = _resource(
                "Nova::Server",
                image=image,
                flavor=flavor,
                networks=[{"port": {"get_resource": f"port{index}"}}],
                metadata={"word": "same" if index else word},
            )
        return Request({"template": _template(resources, _attribute("server0", "show", "metadata", "word"))}, word)

    return Workload(f"servers{size}", 2 + 2 * size, request("old"), request("new"))


def ports_and_rules(size: int) -> Request:
    network, group = {"get_resource": "network"}, {"get_resource": "group"}
    resources = {
        "network": _resource("Neutron::Net"),
        "subnet": _resource("Neutron::Subnet", network=network, cidr=CIDR),
        "group": _resource("Neutron::SecurityGroup"),
    }
    for index, port in enumerate(range(FIRST_PORT, FIRST_PORT + size)):
        addresses, ports = [{"subnet": {"get_resource": "subnet"}}], {"port_range_min": port, "port_range_max": port}
        resources[f"port{index}"] = _resource("Neutron::Port", network=network, fixed_ips=addresses)
        resources[f"rule{index}"] = _resource("Neutron::SecurityGroupRule", security_group=group, **ports)
    return Request({"template": _template(resources, "made")}, "made")


def networks(size: int) -> Request:
    return Request({"template": _template({"all": _group(size, _resource("Neutron::Net"))}, "made")}, "made")


def beside_a_volume() -> Request:
    """A wait condition and two chained networks, none of which needs the volume."""
    resources = waiting().body["template"]["resources"] | {"volume": _resource("Cinder::Volume", size=1)}
    resources |= {"first": _resource("Neutron::Net"), "second": _resource("Neutron::Net") | {"depends_on": "first"}}
    return Request({"template": _template(resources, "made")}, "made")


def addressed(size: int, image: str, flavor: str) -> Workload:
    """A group of servers whose addresses are an output. It has no edit."""
    subnet = _resource("Neutron::Subnet", network={"get_resource": "network"}, cidr=CIDR)
    server = _resource("Nova::Server", image=image, flavor=flavor, networks=[{"network": {"get_resource": "network"}}])
    resources = {
        "network": _resource("Neutron::Net"),
        "subnet": subnet,
        "servers": _group(size, server) | {"depends_on": "subnet"},
    }
    count = {"expression": "$.data.where($.len() > 0).len()", "data": _attribute("servers", "addresses")}
    request = Request({"template": _template(resources, {"yaql": count})}, size)
    return Workload(f"addressed{size}", 3 + size, request, request)


SIGNAL = {"status": "SUCCESS", "id": "guest", "data": "ready"}


def waiting() -> Request:
    """Complete once its handle has had SIGNAL."""
    resources = {
        "handle": _resource("Heat::WaitConditionHandle"),
        "wait": _resource("Heat::WaitCondition", handle={"get_resource": "handle"}, timeout=7000),
    }
    return Request({"template": _template(resources, _attribute("wait", "data"))}, '{"guest": "ready"}')


def guest() -> Request:
    """A machine with one deployment to poll for. The output is its agent's settings."""
    server, config = {"get_resource": "machine"}, {"get_resource": "script"}
    resources = {
        "machine": _resource("Heat::DeployedServer", software_config_transport="POLL_SERVER_CFN"),
        "script": _resource("Heat::SoftwareConfig", group="script", config="echo configured\n" * 50),
        "run": _resource("Heat::SoftwareDeployment", server=server, config=config, signal_transport="NO_SIGNAL"),
    }
    return Request({"template": _template(resources, _attribute("machine", "os_collect_config"))}, None)

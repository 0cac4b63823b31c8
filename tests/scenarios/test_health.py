"""Scheduled checks and repair, through the API, the schedule and the cloud."""

import pytest

from tests.scenarios.test_day_two import resource, server
from tests.support.detour import NovaDetour
from tests.support.guest import hot, ref
from tests.support.heat import Heat
from tests.support.server import Server
from tests.support.waiting import until

TEMPLATE = """
heat_template_version: wallaby
resources:
  net: {type: OS::Neutron::Net, properties: {name: cared-for}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22}
        - {protocol: icmp}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{subnet: {get_resource: subnet}}]
      security_groups: [{get_resource: firewall}]
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}
"""
SERVER = """
heat_template_version: wallaby
resources:
  server: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}}
"""
CHECK, REPAIR = "latent:check=1s", "latent:repair"


def health(heat, stack):
    return heat.get(f"{stack.path}/health")["health"]


def findings(heat, stack, checks=1):
    """Those of a check that began after this call."""
    seen = health(heat, stack)
    enough = seen["checks"] + seen["checking"] + checks
    found = until(lambda: (now := health(heat, stack))["checks"] >= enough and now, heat.timeout)
    return {each["resource_path"]: each["finding"] for each in found["findings"]}


def ssh_rules(heat, group):
    rules = heat.cloud.network.security_group_rules(security_group_id=group)
    return [each for each in rules if each.port_range_min == 22]


def damage(heat, ids):
    heat.cloud.compute.delete_server(ids["server"])
    heat.cloud.network.delete_security_group_rule(ssh_rules(heat, ids["firewall"])[0])
    heat.cloud.network.update_network(ids["net"], name="renamed")
    until(lambda: heat.cloud.compute.find_server(ids["server"]) is None, heat.timeout)


def wait_for_a_new_server(heat, stack, lost):
    until(lambda: heat.ids(stack)["server"] not in (None, "", lost), heat.timeout)
    heat.wait(stack, "UPDATE_COMPLETE")


def test_a_check_reports_exactly_what_was_done_by_hand_and_repair_undoes_it(heat):
    stack = heat.create(TEMPLATE, tags=[CHECK])
    ids, events = heat.ids(stack), heat.events(stack)
    assert findings(heat, stack) == {}
    assert heat.events(stack) == events

    damage(heat, ids)
    assert findings(heat, stack) == {"server": "missing", "firewall": "drift", "net": "drift"}
    [net] = [each for each in health(heat, stack)["findings"] if each["resource_path"] == "net"]
    assert net["properties"] == {"name": {"wanted": "cared-for", "actual": "renamed"}}
    assert heat.show(stack)["stack_status"] == "CREATE_COMPLETE"

    heat.update(stack, tags=[CHECK, REPAIR])
    wait_for_a_new_server(heat, stack, ids["server"])
    until(lambda: health(heat, stack)["status"] == "healthy", heat.timeout)
    assert findings(heat, stack) == {}
    assert heat.cloud.network.get_network(ids["net"]).name == "cared-for"
    assert len(ssh_rules(heat, ids["firewall"])) == 1
    assert heat.cloud.compute.get_server(heat.ids(stack)["server"]).status == "ACTIVE"
    assert heat.ids(stack) | {"server": ""} == ids | {"server": ""}


# It needs a server of its own. In `make test`, tests/engine/test_health.py covers the rule.
@pytest.mark.real
def test_nothing_is_repaired_while_nova_is_unreachable(heat, tmp_path):
    with NovaDetour(heat.cloud) as nova, Server(tmp_path, nova.auth_url) as server:
        cut_off = Heat(server, heat.login)
        try:
            stack = cut_off.create(SERVER, tags=[CHECK, REPAIR])
            lost, events = cut_off.ids(stack)["server"], cut_off.events(stack)
            nova.closed = True
            heat.cloud.compute.delete_server(lost)
            # A repair would begin as the second ends.
            assert findings(cut_off, stack, checks=2) == {"server": "unknown"}
            assert (health(cut_off, stack)["status"], cut_off.events(stack)) == ("unknown", events)
            assert nova.dropped

            nova.closed = False
            wait_for_a_new_server(cut_off, stack, lost)
        finally:
            nova.closed = False
            cut_off.clean_up()


@pytest.mark.simulated
def test_a_nova_that_drops_connections_means_unknown(heat, latent):
    stack = heat.create(SERVER)
    latent.control("POST", "faults", {"method": "*", "path_regex": "^/compute", "status": 0, "times": None})
    try:
        assert heat.request("POST", f"{stack.path}/health").status_code == 202
        found = until(lambda: (now := health(heat, stack))["checks"] and now)
    finally:
        latent.control("DELETE", "faults")
    assert (found["status"], [each["finding"] for each in found["findings"]]) == ("unknown", ["unknown"])


def test_a_misspelt_tag_is_refused(heat):
    body = {"stack_name": "misspelt", "template": TEMPLATE, "tags": ["latent:chek"]}
    reply = heat.request("POST", "/stacks", body)
    assert (reply.status_code, "latent:check=10m" in reply.text) == (400, True)


def checked(heat, stack):
    before = health(heat, stack)["checks"]
    assert heat.request("POST", f"{stack.path}/health").status_code == 202
    return until(lambda: (now := health(heat, stack))["checks"] > before and now, heat.timeout)


def rule(group, port):
    return resource("Neutron::SecurityGroupRule", security_group=group, port_range_min=port, port_range_max=port)


def open_up(heat, group):
    wide = {"direction": "ingress", "remote_ip_prefix": "0.0.0.0/0"}
    return heat.cloud.network.create_security_group_rule(security_group_id=group, **wide).id


def test_a_rule_that_no_stack_asks_for_is_drift_and_stays(heat):
    firewall = resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}])
    template = hot(firewall=firewall, web=resource("Heat::ResourceGroup", resource_def=rule(ref("firewall"), 80)))
    stack = heat.create(template, tags=[CHECK, REPAIR])
    group = heat.ids(stack)["firewall"]
    heat.create(hot(ssh=rule(group, 22)))
    assert findings(heat, stack) == {}

    added = open_up(heat, group)
    assert findings(heat, stack, checks=2) == {"firewall": "drift"}
    [found] = health(heat, stack)["findings"]
    assert found["added"] == [f"rule {added}: IPv4 any protocol from 0.0.0.0/0"]
    assert "--remove-added" in found["not_repaired_because"]
    assert heat.show(stack)["stack_status"] == "CREATE_COMPLETE"
    assert heat.request("POST", f"{stack.path}/actions", {"check": None}).ok
    heat.wait(stack, "CHECK_COMPLETE")

    firewall["properties"]["rules"].append({"remote_ip_prefix": "0.0.0.0/0"})
    heat.update(stack, template)
    assert findings(heat, stack) == {}
    assert heat.cloud.network.find_security_group_rule(added)


def test_an_ec2_group_leaves_the_rules_that_are_not_its_own(heat):
    firewall = {"type": "AWS::EC2::SecurityGroup", "properties": {"GroupDescription": "web"}}
    stack = heat.create(hot(firewall=firewall, web=rule(ref("firewall"), 80)))
    ids = heat.ids(stack)
    assert checked(heat, stack)["status"] == "healthy"
    added = open_up(heat, ids["firewall"])
    assert checked(heat, stack)["status"] == "unhealthy"
    heat.update(stack, patch=True, converge=True)
    assert all(heat.cloud.network.find_security_group_rule(each) for each in (added, ids["web"]))


def test_a_route_that_no_stack_asks_for_is_drift(heat):
    def route(number):
        return {"destination": f"10.7.{number}.0/24", "nexthop": "10.8.0.9"}

    routes = resource("Neutron::ExtraRouteSet", router=ref("router"), routes=[route(1)])
    stack = heat.create(
        hot(
            net=resource("Neutron::Net"),
            subnet=resource("Neutron::Subnet", network=ref("net"), cidr="10.8.0.0/24"),
            router=resource("Neutron::Router"),
            interface=resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
            routes=routes | {"depends_on": "interface"},
        )
    )
    router = heat.ids(stack)["router"]
    other = heat.create(hot(one=resource("Neutron::ExtraRoute", router_id=router, **route(2))))
    heat.cloud.network.add_extra_routes_to_router(router, {"router": {"routes": [route(3)]}})
    assert [each["added"] for each in checked(heat, stack)["findings"]] == [["route 10.7.3.0/24 via 10.8.0.9"]]
    heat.cloud.network.remove_extra_routes_from_router(router, {"router": {"routes": [route(3)]}})
    heat.delete(other)


def test_a_restarters_server_that_has_only_stopped_is_started(heat):
    stack = heat.create(hot(vm=server(), restarter=("HARestarter", {"InstanceId": ref("vm")})), tags=[CHECK])
    vm = heat.ids(stack)["vm"]
    heat.cloud.compute.stop_server(vm)
    until(
        lambda: any("Starting it again" in each["resource_status_reason"] for each in heat.events(stack)), heat.timeout
    )
    until(lambda: health(heat, stack)["status"] == "healthy", heat.timeout)
    assert heat.cloud.compute.get_server(vm).status == "ACTIVE"


def test_a_group_that_was_added_to_a_server_is_drift_and_replaces_nothing(heat):
    groups = {name: resource("Neutron::SecurityGroup") for name in ("narrow", "wide")}
    stack = heat.create(hot(**groups, vm=server(security_groups=[ref("narrow"), "default"])))
    ids = heat.ids(stack)
    assert checked(heat, stack)["status"] == "healthy"
    [port] = heat.cloud.network.ports(device_id=ids["vm"])
    heat.cloud.network.update_port(port, security_group_ids=[*port.security_group_ids, ids["wide"]])
    assert [each["added"] for each in checked(heat, stack)["findings"]] == [[f"security group {ids['wide']}"]]
    heat.update(stack, converge=True)
    assert heat.ids(stack) == ids
    heat.cloud.network.update_port(port.id, security_group_ids=[ids["narrow"]])

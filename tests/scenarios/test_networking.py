"""Neutron's types in whole stacks: order that templates don't state, and hand-overs."""

import json


def template(**resources):
    return {"heat_template_version": "2021-04-16", "resources": resources}


def neutron(type, **properties):
    return {"type": f"OS::Neutron::{type}", "properties": properties}


def ref(name):
    return {"get_resource": name}


NETWORK = {"net": neutron("Net"), "subnet": neutron("Subnet", network=ref("net"), cidr="10.77.0.0/24")}


def test_a_floating_ip_in_a_nested_template_needs_no_depends_on(heat):
    member = template(
        port=neutron("Port", network={"get_param": "network"}),
        ip=neutron("FloatingIP", floating_network="public", port_id=ref("port")),
    ) | {"parameters": {"network": {"type": "string"}}}
    whole = template(
        **NETWORK,
        router=neutron("Router", external_gateway_info={"network": "public"}),
        link=neutron("RouterInterface", router=ref("router"), subnet=ref("subnet")),
        member={"type": "member.yaml", "properties": {"network": ref("net")}},
    )
    stack = heat.create(whole, files={"member.yaml": json.dumps(member)})
    router = heat.ids(stack)["router"]
    assert [ip.fixed_ip_address[:8] for ip in heat.cloud.network.ips(router_id=router)] == ["10.77.0."]
    heat.delete(stack)
    seen = [(event["resource_name"], event["resource_status"]) for event in heat.events(stack)]
    assert seen.index(("link", "CREATE_COMPLETE")) < seen.index(("member", "CREATE_IN_PROGRESS"))
    assert seen.index(("member", "DELETE_COMPLETE")) < seen.index(("link", "DELETE_IN_PROGRESS"))


def test_a_replaced_port_hands_its_address_over_and_a_rollback_hands_it_back(heat):
    def version(mac, fail=False):
        port = neutron("Port", network=ref("net"), mac_address=mac, fixed_ips=[{"ip_address": "10.77.0.9"}])
        user = {"type": "OS::Heat::TestResource", "properties": {"value": ref("port"), "fail": fail}}
        return template(**NETWORK, port=port, user=user)

    def ports():
        found = heat.cloud.network.ports(network_id=heat.ids(stack)["net"])
        return [(port.id, port.mac_address, [each["ip_address"] for each in port.fixed_ips]) for port in found]

    stack = heat.create(version("fa:16:3e:00:ac:01"))
    before = ports()
    heat.update(stack, version("fa:16:3e:00:ac:02", fail=True), disable_rollback=False, expect="ROLLBACK_COMPLETE")
    assert ports() == before
    heat.update(stack, version("fa:16:3e:00:ac:02"))
    assert (heat.ids(stack)["port"], "fa:16:3e:00:ac:02", ["10.77.0.9"]) in ports()
    assert before[0][0] not in [id for id, _, _ in ports()]


def test_renaming_a_rule_and_respelling_a_reference_lose_nothing(heat):
    group = neutron("SecurityGroup")
    rule = neutron("SecurityGroupRule", security_group=ref("group"), port_range_min=22, port_range_max=22)
    public = heat.cloud.network.find_network("public", ignore_missing=False).id
    stack = heat.create(template(group=group, old=rule, ip=neutron("FloatingIP", floating_network_id="public")))
    ip = heat.ids(stack)["ip"]
    heat.update(stack, template(group=group, new=rule, ip=neutron("FloatingIP", floating_network=public)))
    ids = heat.ids(stack)
    rules = heat.cloud.network.security_group_rules(security_group_id=ids["group"], direction="ingress")
    assert ([each.id for each in rules], ids["ip"]) == ([ids["new"]], ip)

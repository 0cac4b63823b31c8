"""The EC2 network types, when someone else has deleted something."""

from tests.resources.harness import unique


def test_a_vpc_whose_network_is_gone_leaves_no_router(bench):
    vpc = bench.create("AWS::EC2::VPC")
    query = {"name": vpc.attribute("show", "name")}
    assert list(bench.cloud.list("network", "/routers", "routers", query))
    bench.cloud.delete("network", f"/networks/{vpc.id}")
    vpc.delete()
    assert list(bench.cloud.list("network", "/routers", "routers", query)) == []


def test_a_group_is_not_missing_because_its_peer_is(bench):
    peer = bench.create("OS::Neutron::SecurityGroup", {"name": unique()})
    rule = {"IpProtocol": "tcp", "SourceSecurityGroupName": peer.props["name"]}
    group = bench.create("AWS::EC2::SecurityGroup", {"GroupDescription": "any", "SecurityGroupIngress": [rule]})
    peer.delete()
    outcome = group.step("inspect")
    assert (outcome.ending.value, outcome.observation) == ("failed", None)

    group.delete()
    assert group.step("inspect").observation.condition.value == "missing"


def test_an_update_removes_only_the_rules_that_the_group_had_listed(bench):
    def port(number):
        return {"IpProtocol": "tcp", "FromPort": str(number), "ToPort": str(number), "CidrIp": "10.0.0.0/8"}

    peer = bench.create("OS::Neutron::SecurityGroup", {"name": unique()})
    rules = [port(80), {"IpProtocol": "udp", "SourceSecurityGroupName": peer.props["name"]}]
    group = bench.create("AWS::EC2::SecurityGroup", {"GroupDescription": "any", "SecurityGroupIngress": rules})
    by_hand = {"direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
    bench.cloud.post(
        "network", "/security-group-rules", {"security_group_rule": by_hand | {"security_group_id": group.id}}
    )
    peer.delete()
    group.update({"SecurityGroupIngress": [port(443)], "SecurityGroupEgress": [port(53)]})
    left = bench.cloud.get("network", f"/security-groups/{group.id}")["security_group"]["security_group_rules"]
    assert sorted(each["port_range_min"] for each in left) == [22, 53, 443]

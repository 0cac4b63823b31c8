from chalicelib.resources.neutron.security_rules import identity

GROUP = "OS::Neutron::SecurityGroup"
SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
DNS = {"direction": "egress", "protocol": "udp", "port_range_min": 53, "port_range_max": 53}


def rules(group):
    return group.attribute("show", "security_group_rules")


def summary(group):
    return sorted((rule["direction"], rule["port_range_min"] or 0) for rule in rules(group))


def test_egress_rules_displace_the_defaults_and_their_removal_restores_them(bench):
    group = bench.create(GROUP, {"rules": [DNS]})
    assert summary(group) == [("egress", 53)]
    group.update({"rules": [SSH]})
    assert summary(group) == [("egress", 0), ("egress", 0), ("ingress", 22)]
    group.update({"rules": [SSH, DNS]})
    assert summary(group) == [("egress", 53), ("ingress", 22)]


def test_an_update_keeps_unchanged_rules_and_those_of_others(bench):
    group = bench.create(GROUP, {"rules": [SSH, {"protocol": "icmp"}]})
    bench.create(
        "OS::Neutron::SecurityGroupRule", {"security_group": group, "port_range_min": 80, "port_range_max": 80}
    )
    kept = {rule["id"] for rule in rules(group) if rule["protocol"] != "icmp"}
    group.update({"rules": [SSH]})
    assert {rule["id"] for rule in rules(group)} == kept


def test_one_rule_spelt_twice_is_made_once(bench):
    group = bench.create(GROUP, {"rules": [SSH, SSH | {"protocol": 6, "remote_ip_prefix": "0.0.0.0/0"}]})
    assert summary(group).count(("ingress", 22)) == 1
    assert group.drift() == {}


def test_a_named_remote_group_is_not_taken_for_everyone(bench):
    other = bench.create(GROUP)
    group = bench.create(GROUP, {"rules": [SSH | {"remote_group_id": other}]})
    assert [rule["remote_group_id"] for rule in rules(group) if rule["protocol"]] == [other.id]


def test_a_rule_deleted_by_hand_comes_back(bench):
    group = bench.create(GROUP, {"rules": [SSH | {"description": "ssh"}]})
    [rule] = (rule for rule in rules(group) if rule["protocol"])
    bench.cloud.delete("network", f"/security-group-rules/{rule['id']}")
    assert group.drift() == {"rules": []}
    group.repair()
    group.update({"rules": [SSH | {"description": "shell"}]})
    assert [rule["description"] for rule in rules(group) if rule["protocol"]] == ["shell"]


def test_icmp_on_ipv6_has_three_names():
    rule = {"direction": "ingress", "ethertype": "IPv6"}
    assert len({identity(rule | {"protocol": name}) for name in ("icmp", "icmpv6", "ipv6-icmp", "58")}) == 1

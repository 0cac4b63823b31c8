"""Neutron's optional plug-ins."""

from tests.resources.cases.neutron import INTERFACE, NET, ROUTER, SUBNET, neutron
from tests.resources.harness import Case, unique


def case(type, props, **more):
    return Case(f"OS::Neutron::{type}", props, **more)


# The edits for a type whose name and description are all that can change.
RELABELLED = {
    "drift": {"description": "theirs"},
    "update": {"name": "renamed", "description": None},
    "expect_updated": {("show", "name"): "renamed", ("show", "description"): ""},
}
MINE = {"description": "mine"}

IKE, IPSEC = (neutron(type, {"auth_algorithm": "sha256"}) for type in ("IKEPolicy", "IPsecPolicy"))
VPN = neutron("VPNService", {"router": ROUTER, "subnet": SUBNET}, after=(INTERFACE,))
TUNNEL = {"ikepolicy_id": IKE, "ipsecpolicy_id": IPSEC, "peer_address": "198.51.100.1", "peer_id": "198.51.100.1"}
TUNNEL |= {"peer_cidrs": ["10.200.0.0/24"], "psk": unique()}
OTHER_SUBNET = neutron("Subnet", {"network": neutron("Net", shared=True), "cidr": "10.79.0.0/24"}, shared=True)
OTHER_ROUTER = neutron("Router", {"external_gateway_info": {"network": "public"}}, shared=True)
OTHER_INTERFACE = neutron("RouterInterface", {"router": OTHER_ROUTER, "subnet": OTHER_SUBNET}, shared=True)

WEB, ANY = neutron("FirewallRule", {"protocol": "tcp", "destination_port": 80}), neutron("FirewallRule")
POLICY, OTHER_POLICY = neutron("FirewallPolicy", {"firewall_rules": [WEB]}), neutron("FirewallPolicy")
LABEL = neutron("MeteringLabel", admin=True)

# Appliances' ports.
A, B, C = (neutron("Port", {"network": NET, "device_id": "appliance"}, after=(SUBNET,), shared=True) for _ in range(3))
TAP = neutron("TaaS::TapService", {"port": A})
PAIR, OTHER_PAIR = (neutron("PortPair", {"ingress": each, "egress": each}) for each in (A, B))
GROUP, OTHER_GROUP = (neutron("PortPairGroup", {"port_pairs": [each]}) for each in (PAIR, OTHER_PAIR))
CLASSIFIER = neutron("FlowClassifier", {"logical_source_port": C, "protocol": "tcp"})


def changes_once_it_is_used(service):
    """Neutron takes no update before that."""
    tunnel = service.bench.create("OS::Neutron::IPsecSiteConnection", TUNNEL | {"vpnservice_id": service, "psk": "x"})
    service.update({"name": "renamed"})
    assert service.attribute("show", "name") == "renamed"
    service.props["name"] = service.given["name"] = "wanted"
    assert service.repair() == {"name"}
    tunnel.delete()


def covers_its_routers(firewall):
    query = {"device_id": firewall.props["value_specs"]["router_ids"], "device_owner": "network:router_interface"}
    interfaces = sorted(each["id"] for each in firewall.bench.cloud.list("network", "/ports", "ports", query))
    shown = firewall.attribute("show")
    assert interfaces and sorted(shown["ports"]) == interfaces
    assert shown["egress_firewall_policy_id"] == firewall.props["firewall_policy_id"]


def lends_its_members(holder):
    part = holder.kind.members
    take_back = holder.release([each for each in holder.claims() if each.part == part])
    assert holder.attribute("show", part) == []
    take_back()
    assert holder.drift() == {}


CASES = [
    case(
        "IKEPolicy",
        MINE | {"lifetime": {"value": 600}},
        drift={"pfs": "group14"},
        update={"auth_algorithm": "sha512", "ike_version": "v2", "lifetime": None},
        replace={},
        expect={"auth_algorithm": "sha256", "lifetime": {"units": "seconds", "value": 600}},
        expect_updated={"auth_algorithm": "sha512", ("lifetime", "value"): 3600},
    ),
    case(
        "IPsecPolicy",
        MINE | {"auth_algorithm": "sha384"},
        replace={"encryption_algorithm": "aes-256"},
        expect={"auth_algorithm": "sha384", "transform_protocol": "esp"},
        **RELABELLED,
    ),
    case(
        "VPNService",
        MINE | {"name": unique(), "router_id": ROUTER, "subnet": SUBNET},
        after=(INTERFACE, OTHER_INTERFACE),
        replace={"router_id": OTHER_ROUTER, "subnet": OTHER_SUBNET},
        expect={"status": "PENDING_CREATE", "router_id": ROUTER, "description": "mine"},
        verify=changes_once_it_is_used,
    ),
    case(
        "IPsecSiteConnection",
        MINE | TUNNEL | {"vpnservice_id": VPN, "dpd": {"actions": "restart"}},
        replace={"psk": unique()},
        expect={"status": "ACTIVE", ("dpd", "action"): "restart", "psk": TUNNEL["psk"]},
        **RELABELLED,
    ),
    case(
        "FirewallRule",
        {"protocol": "tcp", "destination_port": "80:81", "source_ip_address": "10.0.0.0/8", "action": "allow"},
        drift={"protocol": "udp", "enabled": False},
        update={"protocol": None, "destination_port": None, "source_ip_address": None},
        replace={},
        expect={"destination_port": "80:81", "firewall_policy_id": None, "position": None},
        expect_updated={"protocol": None, "destination_port": None, "source_ip_address": None},
    ),
    case(
        "FirewallPolicy",
        MINE | {"firewall_rules": [WEB, ANY], "audited": True},
        drift={"firewall_rules": [ANY, WEB]},
        update={"firewall_rules": [ANY]},
        replace={},
        expect={"audited": True, "firewall_rules": [WEB, ANY]},
        expect_updated={"audited": True, ("firewall_rules", 0): ANY, "description": "mine"},
    ),
    case(
        "Firewall",
        MINE | {"firewall_policy_id": POLICY, "value_specs": {"router_ids": [ROUTER]}},
        after=(INTERFACE, OTHER_INTERFACE),
        drift={"value_specs": {"router_ids": []}},
        update={"firewall_policy_id": OTHER_POLICY, "value_specs": {"router_ids": [ROUTER, OTHER_ROUTER]}},
        replace={},
        expect={"status": "ACTIVE", "firewall_policy_id": POLICY},
        expect_updated={"firewall_policy_id": OTHER_POLICY},
        verify=covers_its_routers,
    ),
    case("MeteringLabel", MINE | {"name": unique()}, replace={"shared": True}, expect=MINE, admin=True),
    case(
        "MeteringRule",
        {"metering_label_id": LABEL, "remote_ip_prefix": "10.0.0.0/24"},
        replace={"direction": "egress"},
        expect={"direction": "ingress", "metering_label_id": LABEL},
        admin=True,
    ),
    case("TaaS::TapService", MINE | {"port": A}, replace={"port": B}, expect={("show", "port_id"): A}, **RELABELLED),
    case(
        "TaaS::TapFlow",
        MINE | {"port": B, "tap_service": TAP},
        replace={"direction": "IN"},
        expect={("show", "source_port"): B, ("show", "status"): "ACTIVE"},
        **RELABELLED,
    ),
    case(
        "PortPair",
        MINE | {"ingress": A, "egress": B},
        replace={"service_function_parameters": {"weight": 2}},
        expect={("show", "egress"): B},
        **RELABELLED,
    ),
    case(
        "FlowClassifier",
        MINE
        | {
            "logical_source_port": C,
            "protocol": "udp",
            "destination_port_range_min": 53,
            "destination_port_range_max": 53,
        },
        replace={"source_ip_prefix": "10.0.0.0/8"},
        expect={("show", "destination_port_range_max"): 53},
        **RELABELLED,
    ),
    case(
        "PortPairGroup",
        {"port_pairs": [PAIR]},
        drift={"port_pairs": [PAIR, OTHER_PAIR]},
        update={"port_pairs": [OTHER_PAIR]},
        replace={},
        expect_updated={("show", "port_pairs"): [OTHER_PAIR]},
        verify=lends_its_members,
    ),
    case(
        "PortChain",
        {"port_pair_groups": [GROUP], "flow_classifiers": [CLASSIFIER]},
        drift={"flow_classifiers": []},
        update={"port_pair_groups": [OTHER_GROUP, GROUP]},
        replace={"chain_parameters": {"correlation": "nsh"}},
        expect_updated={("show", "port_pair_groups"): [OTHER_GROUP, GROUP]},
        verify=lends_its_members,
    ),
]

from tests.resources.harness import Case, Need, unique


def neutron(type, props=None, **more):
    return Need(f"OS::Neutron::{type}", props or {}, **more)


def case(type, props, **more):
    return Case(f"OS::Neutron::{type}", props, simulated=not more.get("admin"), **more)


NET = neutron("Net", shared=True)
SUBNET = neutron("Subnet", {"network": NET, "cidr": "10.71.0.0/24"}, shared=True)
ROUTER = neutron("Router", {"external_gateway_info": {"network": "public"}}, shared=True)
INTERFACE = neutron("RouterInterface", {"router": ROUTER, "subnet": SUBNET}, shared=True)
GROUP = neutron("SecurityGroup", shared=True)

PORT, OTHER_PORT, THIRD_PORT = (neutron("Port", {"network": NET}, after=(SUBNET,)) for _ in range(3))
FLOATING = neutron("FloatingIP", {"floating_network": "public"}, after=(INTERFACE,))
BARE_NET = neutron("Net")
POLICY = neutron("QoSPolicy")
POOL = neutron("SubnetPool", {"prefixes": ["10.80.0.0/16"]})

SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22, "remote_ip_prefix": "0.0.0.0/0"}
ROUTES = [{"destination": f"10.90.{n}.0/24", "nexthop": "10.71.0.200"} for n in range(3)]


def sub_port(port, number):
    return {"port": port, "segmentation_type": "vlan", "segmentation_id": number}


CASES = [
    case(
        "Net",
        {"tags": ["a", "b"], "value_specs": {"mtu": 1400, "description": "mine"}, "port_security_enabled": False},
        update={"name": "renamed", "tags": ["c"], "value_specs": {"mtu": 1300}, "port_security_enabled": None},
        expect={"mtu": 1400, ("show", "description"): "mine", "tenant_id": lambda bench: bench.project_id},
        expect_updated={"name": "renamed", "mtu": 1300, ("show", "tags"): ["c"], "port_security_enabled": True},
    ),
    case(
        "Subnet",
        {"network_id": BARE_NET, "cidr": "10.72.0.0/24", "dns_nameservers": ["10.1.1.1", "10.1.1.2"]},
        update={
            "gateway_ip": "",
            "dns_nameservers": ["10.1.1.2", "10.1.1.1"],
            "allocation_pools": [{"start": "10.72.0.10", "end": "10.72.0.20"}],
            "host_routes": [{"destination": "10.0.0.0/8", "nexthop": "10.72.0.5"}],
        },
        expect={"gateway_ip": "10.72.0.1", "network_id": BARE_NET},
        expect_updated={"gateway_ip": None, ("allocation_pools", 0, "end"): "10.72.0.20"},
    ),
    case(
        "Subnet",
        {"network": BARE_NET, "subnetpool": POOL, "prefixlen": 26, "gateway_ip": "auto"},
        expect={"cidr": "10.80.0.0/26", "gateway_ip": "10.80.0.1"},
        label="pooled",
    ),
    case(
        "Port",
        {"network": NET, "fixed_ips": [{"subnet_id": SUBNET, "ip_address": "10.71.0.250"}], "security_groups": [GROUP]},
        update={
            "fixed_ips": [{"ip_address": "10.71.0.251"}],
            "security_groups": ["default"],
            "allowed_address_pairs": [{"ip_address": "10.5.0.0/16"}],
        },
        expect={"security_groups": [GROUP], ("subnets", 0, "cidr"): "10.71.0.0/24", ("network", "id"): NET},
        expect_updated={("fixed_ips", 0, "ip_address"): "10.71.0.251"},
    ),
    case(
        "Port",
        {"network": NET, "no_fixed_ips": True, "mac_address": "FA-16-3E-00-AB-01", "dns_name": "host", "tags": ["t"]},
        update={"no_fixed_ips": None, "port_security_enabled": False, "dns_name": None},
        expect={"fixed_ips": [], "mac_address": "fa:16:3e:00:ab:01"},
        expect_updated={("fixed_ips", 0, "subnet_id"): SUBNET, "security_groups": [], ("show", "dns_name"): ""},
        after=(SUBNET,),
        label="bare",
    ),
    case(
        "Router",
        {"external_gateway_info": {"network": "public"}},
        update={"name": "renamed", "external_gateway_info": None},
        expect={("external_gateway_info", "enable_snat"): True},
        expect_updated={"name": "renamed", "external_gateway_info": None},
    ),
    case(
        "RouterInterface",
        {"router_id": ROUTER, "subnet_id": neutron("Subnet", {"network": BARE_NET, "cidr": "10.73.0.0/24"})},
    ),
    case("RouterGateway", {"router_id": neutron("Router"), "network_id": "public"}),
    case(
        "SecurityGroup",
        {"description": "mine", "rules": [SSH, {"remote_mode": "remote_group_id"}]},
        update={"description": None, "rules": [SSH, {"protocol": "icmp"}, {"direction": "egress", "protocol": "udp"}]},
        expect={("show", "description"): "mine"},
        expect_updated={("show", "description"): ""},
    ),
    case(
        "SecurityGroupRule",
        {
            "security_group": GROUP,
            "port_range_min": 80,
            "port_range_max": 81,
            "remote_group": GROUP,
            "description": "web",
        },
        expect={("show", "description"): "web", ("show", "protocol"): "tcp", ("show", "remote_group_id"): GROUP},
    ),
    case(
        "FloatingIP",
        {"floating_network_id": "public", "port_id": PORT},
        update={"port_id": OTHER_PORT},
        expect={"port_id": PORT, "router_id": ROUTER},
        expect_updated={"fixed_ip_address": OTHER_PORT.attr("fixed_ips", 0, "ip_address")},
        after=(INTERFACE,),
    ),
    case(
        "FloatingIPAssociation",
        {"floatingip_id": FLOATING, "port_id": PORT},
        update={"port_id": OTHER_PORT},
    ),
    case(
        "FloatingIPPortForward",
        {
            "floating_ip": FLOATING,
            "protocol": "tcp",
            "external_port": 2222,
            "internal_port": PORT,
            "internal_ip_address": PORT.attr("fixed_ips", 0, "ip_address"),
        },
        update={"internal_port_number": 22},
        expect={("show", "internal_port"): 2222},
        expect_updated={("show", "internal_port"): 22},
    ),
    case("ExtraRoute", {"router_id": ROUTER, **ROUTES[0]}, after=(INTERFACE,)),
    case("ExtraRouteSet", {"router": ROUTER, "routes": ROUTES[:2]}, update={"routes": ROUTES[1:]}, after=(INTERFACE,)),
    case(
        "AddressScope", {"name": unique(), "ip_version": 6}, update={"name": None}, expect={("show", "ip_version"): 6}
    ),
    case(
        "SubnetPool",
        {"prefixes": ["10.81.0.0/24"], "min_prefixlen": 25, "tags": ["t"]},
        update={"prefixes": ["10.81.0.0/24", "10.81.1.0/24"], "address_scope": neutron("AddressScope")},
        expect_updated={("show", "prefixes"): ["10.81.0.0/23"]},
    ),
    case(
        "Trunk",
        {"port": PORT, "sub_ports": [sub_port(OTHER_PORT, 10)], "description": "mine"},
        update={"sub_ports": [sub_port(OTHER_PORT, 11), sub_port(THIRD_PORT, 10)], "admin_state_up": False},
        expect={"port_id": PORT},
        expect_updated={("show", "admin_state_up"): False},
    ),
    case(
        "RBACPolicy",
        {"object_type": "network", "object_id": BARE_NET, "action": "access_as_shared", "target_tenant": "a" * 32},
        update={"target_tenant": "b" * 32},
        expect_updated={("show", "target_tenant"): "b" * 32},
    ),
    case(
        "ProviderNet",
        {"network_type": "vlan", "physical_network": "physnet1", "segmentation_id": 171, "shared": False},
        update={"segmentation_id": 172, "name": "renamed"},
        expect={("segments", 0, "segmentation_id"): 171},
        expect_updated={("show", "provider:segmentation_id"): 172},
        admin=True,
    ),
    case(
        "Segment",
        {"network": BARE_NET, "network_type": "vlan", "physical_network": "physnet1", "segmentation_id": 173},
        update={"description": "mine"},
        expect_updated={("show", "description"): "mine"},
        admin=True,
    ),
    case("QoSPolicy", {"description": "mine"}, update={"name": "renamed"}, expect={"rules": []}, admin=True),
    case(
        "QoSBandwidthLimitRule",
        {"policy": POLICY, "max_kbps": 1000, "tenant_id": lambda bench: bench.project_id},
        update={"max_kbps": 2000, "direction": "ingress"},
        admin=True,
    ),
    case("QoSDscpMarkingRule", {"policy": POLICY, "dscp_mark": 16}, update={"dscp_mark": 0}, admin=True),
    case("QoSMinimumBandwidthRule", {"policy": POLICY, "min_kbps": 100}, update={"min_kbps": 200}, admin=True),
    case("QoSMinimumPacketRateRule", {"policy": POLICY, "min_kpps": 1}, update={"direction": "any"}, admin=True),
    case(
        "Quota",
        {"project": "c0" * 16, "network": 7, "port": 70},  # Neutron does not ask whether the project exists.
        update={"network": 8, "port": None},
        expect={("show", "port"): 70},
        expect_updated={("show", "network"): 8},
        admin=True,
        lasts=True,
    ),
]

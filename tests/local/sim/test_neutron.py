import pytest

pytestmark = pytest.mark.faithful

NOBODY = "11111111-2222-4333-8444-555555555555"


def refused(api, status, kind, call, **body):
    assert api(status, call, body or None)["NeutronError"]["type"] == kind


def test_attributes_are_checked(api):
    network = api.make("network/networks", name=api.unique())
    path = f"network/networks/{network['id']}"
    for fields in ({"tags": ["a"]}, {"colour": "red"}, {"status": "DOWN"}, {"name": None}, {"name": "x" * 256}):
        api(400, "POST network/networks", {"network": fields})
    refused(api, 403, "PolicyNotAuthorized", "POST network/networks", network={"shared": True})
    api(400, f"PUT {path}", {"network": {"status": "DOWN"}})
    assert api(200, f"PUT {path}", {"network": {"admin_state_up": "false"}})["network"]["admin_state_up"] is False
    api.make("network/networks", shared=False, qos_policy_id=None)
    refused(api, 404, "NetworkNotFound", f"GET network/networks/{NOBODY}")
    refused(api, 404, "NetworkNotFound", "GET network/networks/private")
    api(403, f"DELETE network/networks/{api.named('network/networks', 'public')['id']}")


def test_lists_filter_and_page(api):
    marker = api.unique()
    ids = sorted(api.make("network/networks", description=marker)["id"] for _ in range(3))
    first = api(200, f"GET network/networks?description={marker}&limit=2&fields=id")
    assert first["networks"] == [{"id": key} for key in ids[:2]]
    assert f"marker={ids[1]}" in first["networks_links"][0]["href"]
    rest = api(200, f"GET network/networks?description={marker}&limit=2&marker={ids[1]}")
    assert [row["id"] for row in rest["networks"]] == ids[2:]
    api(400, "GET network/networks?colour=red")
    assert api(200, "GET network/networks?id=private")["networks"] == []
    api(200, f"PUT network/networks/{ids[0]}/tags", {"tags": [marker, "b"]})
    api(201, f"PUT network/networks/{ids[1]}/tags/b")
    api(404, f"DELETE network/networks/{ids[1]}/tags/c")
    assert [row["id"] for row in api(200, f"GET network/networks?tags={marker},b")["networks"]] == ids[:1]


def test_subnets_have_sound_ranges(api):
    network, subnet = api.network()
    assert subnet["gateway_ip"] == "192.168.7.1"
    assert subnet["allocation_pools"] == [{"start": "192.168.7.2", "end": "192.168.7.254"}]
    base = {"network_id": network["id"], "ip_version": 4, "cidr": "192.168.8.0/24"}
    for status, fields in (
        (400, {"cidr": "192.168.7.128/25"}),
        (400, {"cidr": "nonsense"}),
        (400, {"ip_version": 6}),
        (400, {"dns_nameservers": ["dns"]}),
        (400, {"allocation_pools": [{"start": "192.168.8.2", "end": "192.168.9.2"}]}),
        (409, {"allocation_pools": [{"start": "192.168.8.1", "end": "192.168.8.9"}]}),
        (404, {"network_id": NOBODY}),
    ):
        api(status, "POST network/subnets", {"subnet": base | fields})
    bare = api.make("network/subnets", **base | {"gateway_ip": None, "cidr": "192.168.8.7/24"})
    assert (bare["cidr"], bare["allocation_pools"][0]["start"]) == ("192.168.8.0/24", "192.168.8.1")
    six = api.make("network/subnets", **base | {"ip_version": 6, "cidr": "fd00:7::/64"})
    assert (six["gateway_ip"], six["allocation_pools"][0]["start"]) == ("fd00:7::", "fd00:7::1")
    api(400, f"PUT network/subnets/{subnet['id']}", {"subnet": {"cidr": "10.9.0.0/24"}})


def test_ports_hold_addresses(api):
    network, subnet = api.network(allocation_pools=[{"start": "192.168.7.5", "end": "192.168.7.5"}])
    on = {"network_id": network["id"]}
    port = api.make("network/ports", tags=["lost"], **on)
    assert (port["fixed_ips"], port["tags"]) == ([{"subnet_id": subnet["id"], "ip_address": "192.168.7.5"}], [])
    refused(api, 409, "IpAddressGenerationFailure", "POST network/ports", port=on)
    for status, kind, ip in (
        (409, "IpAddressAlreadyAllocated", "192.168.7.5"),
        (400, "InvalidIpForNetwork", "1.2.3.4"),
    ):
        refused(api, status, kind, "POST network/ports", port=on | {"fixed_ips": [{"ip_address": ip}]})
    api.make("network/ports", fixed_ips=[{"ip_address": "192.168.7.9"}], **on)
    found = api(200, f"GET network/ports?network_id={network['id']}&fixed_ips=ip_address%3D192.168.7.5")
    assert [row["id"] for row in found["ports"]] == [port["id"]]
    refused(api, 409, "SubnetInUse", f"DELETE network/subnets/{subnet['id']}")
    refused(api, 409, "NetworkInUse", f"DELETE network/networks/{network['id']}")
    path = f"network/ports/{port['id']}"
    api(409, f"PUT {path}", {"port": {"port_security_enabled": False}})
    api(403, f"PUT {path}", {"port": {"mac_address": "fa:16:3e:00:00:01"}})
    api(200, f"PUT {path}", {"port": {"port_security_enabled": False, "security_groups": []}})
    api(409, f"PUT {path}", {"port": {"allowed_address_pairs": [{"ip_address": "10.0.0.0/8"}]}})
    api(400, f"PUT {path}", {"port": {"security_groups": port["security_groups"]}})
    api(403, "POST network/ports", {"port": {"network_id": api.named("network/networks", "public")["id"]}})


def test_security_groups(api):
    group = api.make("network/security-groups", name=api.unique())
    rules = group["security_group_rules"]
    assert sorted((rule["direction"], rule["ethertype"]) for rule in rules) == [("egress", "IPv4"), ("egress", "IPv6")]
    rule = {"security_group_id": group["id"], "direction": "ingress", "protocol": "TCP"}
    rule |= {"port_range_min": "22", "port_range_max": 22}
    made = api.make("network/security-group-rules", **rule)
    assert (made["protocol"], made["port_range_min"]) == ("tcp", 22)
    every = api.make("network/security-group-rules", **rule | {"port_range_min": 1, "port_range_max": 65535})
    assert every["port_range_min"] is None
    for status, fields in (
        (409, {"protocol": 6, "remote_ip_prefix": "0.0.0.0/0"}),
        (400, {"port_range_min": 23}),
        (400, {"protocol": None}),
        (400, {"protocol": "smoke"}),
        (400, {"protocol": "icmp", "port_range_min": 300}),
        (400, {"remote_ip_prefix": "::/0"}),
        (400, {"remote_ip_prefix": "10.0.0.0/8", "remote_group_id": group["id"]}),
        (404, {"remote_group_id": NOBODY}),
    ):
        api(status, "POST network/security-group-rules", {"security_group_rule": rule | fields})
    api.make("network/ports", network_id=api.make("network/networks")["id"], security_groups=[group["id"]])
    refused(api, 409, "SecurityGroupInUse", f"DELETE network/security-groups/{group['id']}")
    api(409, "POST network/security-groups", {"security_group": {"name": "default"}})


def test_a_floating_ip_needs_a_route_and_then_holds_it(api):
    public = api.named("network/networks", "public")["id"]
    network, subnet = api.network()
    router = api.make("network/routers", external_gateway_info={"network_id": public})
    path, interface = f"network/routers/{router['id']}", {"subnet_id": subnet["id"]}
    port = api.make("network/ports", network_id=network["id"])
    wanted = {"floating_network_id": public, "port_id": port["id"]}
    assert "is not reachable from subnet" in str(api(404, "POST network/floatingips", {"floatingip": wanted}))
    api(400, "POST network/floatingips", {"floatingip": {"floating_network_id": network["id"]}})
    api(403, "POST network/floatingips", {"floatingip": wanted | {"floating_ip_address": "203.0.113.7"}})
    api(400, "POST network/routers", {"router": {"external_gateway_info": {"network_id": network["id"]}}})
    api(403, f"PUT {path}", {"router": {"external_gateway_info": {"network_id": public, "enable_snat": False}}})

    added = api(200, f"PUT {path}/add_router_interface", interface)
    api.made.append((f"PUT {path}/remove_router_interface", interface))
    assert "already has a port on subnet" in str(api(400, f"PUT {path}/add_router_interface", interface))
    floating = api.make("network/floatingips", **wanted)
    assert (floating["router_id"], floating["fixed_ip_address"]) == (router["id"], port["fixed_ips"][0]["ip_address"])
    refused(api, 409, "FloatingIPPortAlreadyAssociated", "POST network/floatingips", floatingip=wanted)
    refused(api, 409, "RouterInterfaceInUseByFloatingIP", f"PUT {path}/remove_router_interface", **interface)
    refused(api, 409, "RouterExternalGatewayInUseByFloatingIp", f"PUT {path}", router={"external_gateway_info": {}})
    refused(api, 409, "RouterInUse", f"DELETE {path}")
    refused(api, 409, "ServicePortInUse", f"DELETE network/ports/{added['port_id']}")

    api(204, f"DELETE network/ports/{port['id']}")
    assert api(200, f"GET network/floatingips/{floating['id']}")["floatingip"]["port_id"] is None
    api(400, f"PUT {path}", {"router": {"routes": [{"destination": "10.8.0.0/16", "nexthop": "10.1.1.1"}]}})
    routes = {"router": {"routes": [{"destination": "10.8.0.0/16", "nexthop": "192.168.7.9"}]}}
    api(200, f"PUT {path}/add_extraroutes", routes)
    refused(api, 409, "RouterInterfaceInUseByRoute", f"PUT {path}/remove_router_interface", **interface)
    api(200, f"PUT {path}/remove_extraroutes", routes)
    api(200, f"PUT {path}/remove_router_interface", interface)
    refused(api, 404, "RouterInterfaceNotFoundForSubnet", f"PUT {path}/remove_router_interface", **interface)


def test_subnets_are_cut_from_pools(api):
    scope = api.make("network/address-scopes", name=api.unique(), ip_version=4)
    api(400, "POST network/address-scopes", {"address_scope": {"ip_version": 4, "description": "no"}})
    wanted = {"name": api.unique(), "prefixes": ["10.60.0.0/24", "10.60.1.0/24"], "address_scope_id": scope["id"]}
    pool = api.make("network/subnetpools", default_prefixlen=24, **wanted)
    path = f"network/subnetpools/{pool['id']}"
    assert pool["prefixes"] == ["10.60.0.0/23"]
    refused(api, 409, "AddressScopePrefixConflict", "POST network/subnetpools", subnetpool=wanted)
    refused(api, 400, "IllegalSubnetPoolPrefixUpdate", f"PUT {path}", subnetpool={"prefixes": ["10.60.0.0/24"]})
    cut = {"network_id": api.make("network/networks")["id"], "ip_version": 4, "subnetpool_id": pool["id"]}
    assert api.make("network/subnets", **cut)["cidr"] == "10.60.0.0/24"
    assert api.make("network/subnets", prefixlen=26, **cut)["cidr"] == "10.60.1.0/26"
    api(500, "POST network/subnets", {"subnet": cut})
    api(400, "POST network/subnets", {"subnet": cut | {"prefixlen": 4}})
    api(400, f"DELETE {path}")
    api(409, f"DELETE network/address-scopes/{scope['id']}")


def test_trunks_hold_their_ports(api):
    network = api.make("network/networks")
    parent, child, other = (api.make("network/ports", network_id=network["id"])["id"] for _ in range(3))
    path = f"network/trunks/{api.make('network/trunks', port_id=parent)['id']}"
    api(409, "POST network/trunks", {"trunk": {"port_id": parent}})
    sub_port = {"port_id": child, "segmentation_type": "vlan", "segmentation_id": 7}
    assert api(200, f"PUT {path}/add_subports", {"sub_ports": [sub_port]})["sub_ports"] == [sub_port]
    api(409, f"PUT {path}/add_subports", {"sub_ports": [sub_port | {"port_id": other}]})
    api(409, f"DELETE network/ports/{parent}")
    api(409, f"DELETE network/ports/{child}")
    api(404, f"PUT {path}/remove_subports", {"sub_ports": [{"port_id": other}]})
    api(200, f"PUT {path}/remove_subports", {"sub_ports": [{"port_id": child}]})
    api(200, f"PUT {path}", {"trunk": {"admin_state_up": False}})
    api(409, f"PUT {path}/add_subports", {"sub_ports": [sub_port]})
    api(409, f"DELETE {path}")
    api(200, f"PUT {path}", {"trunk": {"admin_state_up": True}})


def test_port_forwardings_hold_their_floating_ip(api):
    public = api.named("network/networks", "public")["id"]
    path = f"network/floatingips/{api.make('network/floatingips', floating_network_id=public)['id']}"

    def toward(network):
        port = api.make("network/ports", network_id=network["id"])
        inner = {"internal_port_id": port["id"], "internal_ip_address": port["fixed_ips"][0]["ip_address"]}
        return inner | {"internal_port": 22, "external_port": 2222, "protocol": "tcp"}

    unrouted = api(400, f"POST {path}/port_forwardings", {"port_forwarding": toward(api.network()[0])})
    assert "is not reachable from subnet" in str(unrouted)
    wanted = toward(api.named("network/networks", "private"))
    made = api.make(f"{path}/port_forwardings", description="mine", **wanted)
    api(400, f"POST {path}/port_forwardings", {"port_forwarding": wanted})
    [listed] = api(200, f"GET {path}/port_forwardings?description=mine")["port_forwardings"]
    assert listed["id"] == made["id"]
    api(409, f"DELETE {path}")
    api(204, f"DELETE network/ports/{wanted['internal_port_id']}")
    api(404, f"GET {path}/port_forwardings/{made['id']}")


def test_sharing_is_granted_once(api):
    wanted = {"object_type": "network", "object_id": api.make("network/networks")["id"]}
    wanted |= {"action": "access_as_shared", "target_tenant": "0" * 32}
    policy = api.make("network/rbac-policies", **wanted)
    api(409, "POST network/rbac-policies", {"rbac_policy": wanted})
    api(403, "POST network/rbac-policies", {"rbac_policy": wanted | {"target_tenant": "*"}})
    api(204, f"DELETE network/networks/{wanted['object_id']}")
    api(404, f"GET network/rbac-policies/{policy['id']}")

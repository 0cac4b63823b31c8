import dataclasses

from tests.resources.cases.neutron import SUBNET
from tests.resources.harness import Case, Need, unique


def octavia(type, props, **more):
    return Need(f"OS::Octavia::{type}", props, **more)


def case(type, props, **more):
    return Case(f"OS::Octavia::{type}", props, **more)


HTTP_POOL = {"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
BALANCER = octavia("LoadBalancer", {"vip_subnet": SUBNET}, shared=True)
LISTENER = octavia("Listener", {"loadbalancer": BALANCER, "protocol": "HTTP", "protocol_port": 80}, shared=True)
POOL = octavia("Pool", {"loadbalancer": BALANCER, **HTTP_POOL}, shared=True)
POLICY = octavia("L7Policy", {"listener": LISTENER, "action": "REJECT"}, shared=True)


def provider(bench):
    return bench.cloud.get("load_balancer", "/lbaas/providers")["providers"][0]["name"]


FLAVOR_PROFILE = {"provider_name": provider, "flavor_data": "{}"}
ZONE_PROFILE = {"provider_name": provider, "availability_zone_data": "{}"}

PARTS = [
    case(
        "LoadBalancer",
        {"vip_subnet": SUBNET, "vip_address": "10.71.0.240", "description": "mine"},
        update={"name": "renamed", "description": None},
        expect={"vip_address": "10.71.0.240", "vip_subnet_id": SUBNET, "pools": [], ("show", "tags"): []},
        expect_updated={("show", "name"): "renamed", ("show", "description"): ""},
    ),
    case(
        "Listener",
        {"loadbalancer": BALANCER, "protocol": "HTTP", "protocol_port": 81, "default_pool": POOL},
        update={"connection_limit": 10, "default_pool": None},
        expect={("loadbalancers", 0, "id"): BALANCER, "default_pool_id": POOL},
        expect_updated={"default_pool_id": None},
    ),
    case(
        "Pool",
        {"listener": LISTENER, **HTTP_POOL, "session_persistence": {"type": "APP_COOKIE", "cookie_name": "id"}},
        update={"lb_algorithm": "SOURCE_IP", "session_persistence": None},
        expect={("listeners", 0, "id"): LISTENER},
        expect_updated={("show", "session_persistence"): None},
    ),
    case(
        "PoolMember",
        {"pool": POOL, "address": "10.71.0.241", "protocol_port": 80, "subnet": SUBNET},
        update={"weight": 0},
        expect_updated={("show", "weight"): 0},
    ),
    case(
        "HealthMonitor",
        {"pool": POOL, "type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 2, "url_path": "/up"},
        update={"delay": 6, "url_path": None},
        expect={("pools", 0, "id"): POOL},
        expect_updated={("show", "url_path"): "/"},
    ),
    case(
        "L7Policy",
        {"listener": LISTENER, "action": "REDIRECT_TO_POOL", "redirect_pool": POOL, "position": 1},
        update={"action": "REDIRECT_TO_URL", "redirect_pool": None, "redirect_url": "https://example.com/"},
        expect={("show", "position"): 1, "rules": []},
        expect_updated={("show", "redirect_pool_id"): None},
    ),
    case(
        "L7Rule",
        {"l7policy": POLICY, "type": "HEADER", "key": "X-A", "compare_type": "EQUAL_TO", "value": "a"},
        update={"type": "PATH", "key": None, "value": "/a", "invert": True},
        expect_updated={("show", "key"): None},
    ),
]

CASES = [
    *PARTS,
    *(dataclasses.replace(each, type=each.type.replace("Octavia", "Neutron::LBaaS")) for each in PARTS),
    case(
        "Listener",
        {"loadbalancer": BALANCER, "protocol": "TCP", "protocol_port": 82, "allowed_cidrs": ["10.0.0.0/8"]},
        update={"allowed_cidrs": ["10.1.0.0/16", "10.2.0.0/16"]},
        label="filtered",
    ),
    case(
        "PoolMember",
        {"pool": POOL, "address": "10.71.0.242", "protocol_port": 80, "monitor_port": 81, "tags": ["a"]},
        update={"tags": ["b"]},
        expect={("show", "tags"): ["a"], ("show", "monitor_port"): 81},
        label="tagged",
    ),
    case("FlavorProfile", FLAVOR_PROFILE, update={"name": unique(), "flavor_data": "{ }"}, admin=True),
    case(
        "Flavor",
        {"flavor_profile": octavia("FlavorProfile", FLAVOR_PROFILE), "description": "mine"},
        update={"name": unique(), "enabled": False},
        admin=True,
    ),
    case("AvailabilityZoneProfile", ZONE_PROFILE, update={"name": unique()}, admin=True),
    case(
        "AvailabilityZone",
        {"availability_zone_profile": octavia("AvailabilityZoneProfile", ZONE_PROFILE)},
        update={"description": "mine", "enabled": False},
        admin=True,
    ),
    case(
        "Quota",
        {"project": "c0" * 16, "loadbalancer": 3, "healthmonitor": 4, "pool": 5},
        update={"loadbalancer": 4, "pool": None},
        expect={("show", "healthmonitor"): 4},
        expect_updated={("show", "loadbalancer"): 4, ("show", "pool"): -1},
        admin=True,
        lasts=True,
    ),
]

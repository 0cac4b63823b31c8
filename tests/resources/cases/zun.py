from tests.resources.cases.neutron import GROUP, NET, PORT, SUBNET
from tests.resources.harness import Case, Need, unique

OTHER_NET = Need("OS::Neutron::Net", {"name": (OTHER_NAME := unique())})
OTHER_SUBNET = Need("OS::Neutron::Subnet", {"network": OTHER_NET, "cidr": "10.78.0.0/24"})

CASES = [
    Case(
        "OS::Zun::Container",
        {"name": unique(), "image": "nginx", "command": "sh -c 'echo a b'", "cpu": 1, "memory": 256}
        | {"environment": {"N": 1}, "labels": {"team": "web"}, "restart_policy": "on-failure:3"}
        | {"security_groups": [GROUP], "networks": [{"network": NET, "fixed_ip": "10.71.0.160"}]},
        after=(SUBNET, OTHER_SUBNET),
        drift={"memory": 128},
        update={"name": (renamed := unique()), "cpu": 0.5, "networks": [{"port": PORT}, {"network": OTHER_NET}]},
        replace={"image": "redis", "mounts": [{"mount_path": "/data", "volume_size": 1}]},
        expect={("show", "command"): ["sh", "-c", "echo a b"], ("show", "labels"): {"team": "web"}},
        expect_updated={"name": renamed, ("addresses", OTHER_NAME, 0, "subnet_id"): OTHER_SUBNET},
    )
]

from tests.resources.harness import Case, Need

NET = Need("OS::Neutron::Net")
SUBNET = Need("OS::Neutron::Subnet", {"network": NET, "cidr": "10.77.0.0/24"})
FIRST, SECOND = (
    Need("OS::Nova::Server", {"image": "cirros", "flavor": "m1.tiny", "networks": [{"subnet": SUBNET}]})
    for _ in range(2)
)
BALANCER = {
    "AvailabilityZones": ["nova"],
    "Listeners": [{"LoadBalancerPort": 80, "InstancePort": 8080, "Protocol": "HTTP"}],
    "HealthCheck": {
        "Target": "HTTP:81/health",
        "Interval": 30,
        "Timeout": 5,
        "HealthyThreshold": 3,
        "UnhealthyThreshold": 5,
    },
}


def holds_its_instances(balancer):
    cloud = balancer.bench.cloud
    [pool] = balancer.stored["data"]["pools"]
    members = cloud.list("load_balancer", f"/lbaas/pools/{pool}/members", "members")
    seen = [(each["name"], each["protocol_port"], each["monitor_port"]) for each in members]
    assert seen == [(server, 8080, 81) for server in balancer.props["Instances"]]
    assert balancer.attribute("DNSName").startswith("10.77.0.")


CASES = [
    Case(
        "AWS::ElasticLoadBalancing::LoadBalancer",
        BALANCER | {"Instances": [FIRST]},
        update={"Instances": [SECOND]},
        verify=holds_its_instances,
    ),
    Case(
        "AWS::AutoScaling::LaunchConfiguration",
        {"InstanceId": FIRST, "InstanceType": "m1.small"},
        expect={("show", "InstanceType"): "2", ("show", "SecurityGroups"): ["default"]},
        simulated=True,
    ),
]
COVERED_ELSEWHERE = {"Latent::LoadBalancerTargets": "Only a group makes it: tests/scenarios/test_scaling.py"}

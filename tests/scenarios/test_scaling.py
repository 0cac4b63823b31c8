"""Alarms, and the groups and restarts that they drive."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.waiting import until

ALARM = {"alarm_name": "busy", "previous": "ok", "current": "alarm", "reason": "load"}


def template(member, **group):
    def policy(change):
        properties = {"auto_scaling_group_id": {"get_resource": "group"}, "adjustment_type": "change_in_capacity"}
        return {"type": "OS::Heat::ScalingPolicy", "properties": properties | {"scaling_adjustment": change}}

    properties = {"min_size": 1, "max_size": 30, "resource": member} | group
    return {
        "heat_template_version": "2021-04-16",
        "resources": {
            "group": {"type": "OS::Heat::AutoScalingGroup", "properties": properties},
            "up": policy(1),
            "down": policy(-1),
        },
        "outputs": {
            "refs": {"value": {"get_attr": ["group", "refs"]}},
            "up": {"value": {"get_attr": ["up", "alarm_url"]}},
        },
    }


def ring(url, body=ALARM):
    assert requests.post(url, json=body, timeout=30).status_code == 200


def refs_at(heat, stack, size):
    return until(lambda: len(refs := heat.outputs(stack)["refs"]) == size and all(refs) and refs, heat.timeout)


def test_twenty_alarms_during_one_scale_out_add_one_member(heat):
    # A member is ready only once the test says so, so every alarm falls within the scale-out.
    member = """
    heat_template_version: 2021-04-16
    resources:
      server: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}}
      handle: {type: OS::Heat::WaitConditionHandle}
      wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 600}}
    """
    stack = heat.create(template({"type": "member.yaml"}, min_size=0), files={"member.yaml": member})
    url = heat.outputs(stack)["up"]
    for _ in range(20):
        ring(url)

    def handles():
        found = heat.get(f"{stack.path}/resources", nested_depth=2)["resources"]
        return [
            each for each in found if (each["resource_name"], each["resource_status"]) == ("handle", "CREATE_COMPLETE")
        ]

    [link] = [each["href"] for each in until(handles)[0]["links"] if each["rel"] == "self"]
    assert heat.request("POST", f"{link}/signal", {"status": "SUCCESS"}).status_code == 200
    refs_at(heat, stack, 1)
    heat.update(stack)
    assert len(heat.outputs(stack)["refs"]) == len(handles()) == 1


def test_scaling_outlasts_an_update_and_takes_the_oldest_member(heat):
    scaled = template({"type": "OS::Heat::RandomString"}, desired_capacity=1)
    stack = heat.create(scaled)
    [oldest] = heat.outputs(stack)["refs"]
    ring(heat.outputs(stack)["up"])
    both = refs_at(heat, stack, 2)
    assert heat.show(stack)["stack_status"] == "CREATE_COMPLETE"
    heat.update(stack, scaled)
    assert heat.outputs(stack)["refs"] == both
    heat.signal(stack, "down")
    assert [oldest, *refs_at(heat, stack, 1)] == both


RESTART = """
heat_template_version: 2021-04-16
resources:
  bystander: {type: OS::Heat::RandomString}
  subject: {type: OS::Heat::TestResource}
  dependent: {type: OS::Heat::RandomString, depends_on: subject}
  restarter: {type: OS::Heat::HARestarter, properties: {InstanceId: {get_resource: subject}}}
outputs:
  url: {value: {get_attr: [restarter, AlarmUrl]}}
"""


def test_a_restart_remakes_the_dependents_and_its_url_works_again(heat):
    stack = heat.create(RESTART)
    url = heat.outputs(stack)["url"]
    for _ in range(2):
        before = heat.ids(stack)

        def remade(before=before):
            now = heat.resources(stack)
            done = all(each["resource_status"] == "CREATE_COMPLETE" for each in now.values())
            changed = {name for name, each in now.items() if each["physical_resource_id"] != before[name]}
            return done and changed >= {"subject", "dependent", "restarter"}

        ring(url, {"state": "ALARM"})
        until(remade)
        heat.wait(stack)
        assert heat.ids(stack)["bystander"] == before["bystander"]


STORM = """
heat_template_version: 2021-04-16
resources:
  server: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}}
  handle: {type: OS::Heat::WaitConditionHandle, depends_on: server}
  booted: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 600}}
  restarter: {type: OS::Heat::HARestarter, properties: {InstanceId: {get_resource: server}}}
outputs:
  url: {value: {get_attr: [restarter, AlarmUrl]}}
"""


def test_an_alarm_storm_restarts_a_server_once(heat):
    # The restart ends only once the test says so, so every alarm falls within it.
    stack = heat.create(STORM, wait=False)

    def boot(status):
        heat.wait_resource(stack, "booted", "CREATE_IN_PROGRESS")
        heat.signal(stack, "handle", {"status": "SUCCESS"})
        heat.wait(stack, status)

    boot("CREATE_COMPLETE")
    first, url = heat.ids(stack)["server"], heat.outputs(stack)["url"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ring, [url] * 20))
    boot("UPDATE_COMPLETE")

    events = [each["resource_status"] for each in heat.events(stack) if each["resource_name"] == "server"]
    assert (events.count("DELETE_COMPLETE"), events.count("CREATE_COMPLETE")) == (1, 2)
    assert heat.cloud.compute.find_server(first) is None
    assert heat.cloud.compute.get_server(heat.ids(stack)["server"]).status == "ACTIVE"


BALANCED = """
HeatTemplateFormatVersion: '2012-12-12'
Parameters: {Subnet: {Type: String}}
Resources:
  Balancer:
    Type: AWS::ElasticLoadBalancing::LoadBalancer
    Properties:
      AvailabilityZones: [nova]
      Subnets: [{Ref: Subnet}]
      Listeners: [{LoadBalancerPort: 80, InstancePort: 8080, Protocol: HTTP}]
  Launch:
    Type: AWS::AutoScaling::LaunchConfiguration
    Properties: {ImageId: cirros, InstanceType: m1.tiny}
  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AvailabilityZones: [nova]
      LaunchConfigurationName: {Ref: Launch}
      LoadBalancerNames: [{Ref: Balancer}]
      VPCZoneIdentifier: [{Ref: Subnet}]
      MinSize: 1
      MaxSize: 2
  Up:
    Type: AWS::AutoScaling::ScalingPolicy
    Properties: {AutoScalingGroupName: {Ref: Group}, AdjustmentType: ExactCapacity, ScalingAdjustment: 2}
Outputs:
  Addresses: {Value: {'Fn::GetAtt': [Group, InstanceList]}}
  Up: {Value: {Ref: Up}}
"""


@pytest.mark.real
def test_the_load_balancer_follows_the_group(heat):
    stack = heat.create(BALANCED, parameters={"Subnet": heat.cloud.network.find_subnet("private-subnet").id})
    octavia = heat.cloud.load_balancer
    [pool] = octavia.get_load_balancer(heat.ids(stack)["Balancer"]).pools

    def members():
        return sorted(each.address for each in octavia.members(pool["id"]))

    assert members() == [heat.outputs(stack)["Addresses"]]
    ring(heat.outputs(stack)["Up"])
    until(lambda: len(members()) == 2, heat.timeout)
    assert members() == sorted(heat.outputs(stack)["Addresses"].split(","))


def test_a_stack_is_not_abandoned_while_it_scales(heat):
    """A member that is still being made would be in neither the export nor a stack."""
    stack = heat.create(template({"type": "OS::Heat::Delay", "properties": {"min_wait": 600}}, min_size=0))
    heat.signal(stack, "up")
    until(lambda: len(heat.get(f"{stack.path}/resources", nested_depth=1)["resources"]) == 4)
    assert heat.request("DELETE", f"{stack.path}/abandon").status_code == 409

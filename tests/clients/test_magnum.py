"""The calls with which Magnum's Heat driver makes, watches and resizes a cluster."""

import uuid

from heatclient.client import Client

from tests.support.heat import Stack

NODE = """
heat_template_version: 2014-10-16
parameters:
  name: {type: string}
resources:
  port: {type: OS::Neutron::Port, properties: {network: private, name: {get_param: name}}}
outputs:
  kube_minion_ip: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
  OS::stack_id: {value: {get_resource: port}}
"""
CLUSTER = """
heat_template_version: 2014-10-16
parameters:
  number_of_minions: {type: number}
  minions_to_remove: {type: comma_delimited_list, default: []}
  password: {type: string, hidden: true}
resources:
  secgroup_kube_minion: {type: OS::Neutron::SecurityGroup}
  kube_minions:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: number_of_minions}
      removal_policies: [{resource_list: {get_param: minions_to_remove}}]
      resource_def: {type: "Magnum::Node", properties: {name: "node-%index%"}}
outputs:
  kube_minions: {value: {get_attr: [kube_minions, kube_minion_ip]}}
"""
FILES = {
    "file:///magnum/node.yaml": NODE,
    "env.yaml": "resource_registry: {'Magnum::Node': 'file:///magnum/node.yaml'}",
}


def test_create_poll_resize_and_delete(heat):
    client, name = Client("1", heat.url, token=heat.token), f"k8s-{uuid.uuid4().hex[:8]}"
    parameters = {"number_of_minions": 3, "password": "sesame"}
    made = client.stacks.create(
        stack_name=name,
        template=CLUSTER,
        files=FILES,
        environment_files=["env.yaml"],
        parameters=parameters,
        timeout_mins=60,
    )
    stack = Stack(name, made["stack"]["id"])
    assert client.stacks.get(stack.id, resolve_outputs=False).stack_status.startswith("CREATE")
    heat.wait(stack, "CREATE_COMPLETE")
    [output] = client.stacks.get(stack.id, resolve_outputs=True).outputs
    assert list(client.resources.list(stack.id, nested_depth=2, filters={"status": "FAILED"})) == []
    group = client.resources.get(stack.id, "secgroup_kube_minion")
    assert group.attributes["id"] == group.physical_resource_id

    victim = client.resources.get(stack.id, "kube_minions").attributes["refs"][1]
    resized = {"number_of_minions": 2, "minions_to_remove": [victim]}
    client.stacks.update(stack.id, parameters=resized, existing=True, disable_rollback=True)
    heat.wait(stack, "UPDATE_COMPLETE")
    assert heat.outputs(stack)["kube_minions"] == output["output_value"][::2]

    client.stacks.delete(stack.id)
    heat.wait(stack, "DELETE_COMPLETE")

"""kill -9 at random moments. Every operation still ends well, with nothing doubled and nothing left."""

import os
import random
import time
from collections import Counter

import pytest

from tests.support.heat import Heat
from tests.support.server import Server

KILLS = int(os.environ.get("KILLS") or 20)
SERVERS = 10
ACTIONS = ("CREATE", "UPDATE", "DELETE")

TEMPLATE = """
heat_template_version: 2021-04-16
parameters:
  release: {type: string}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.77.0.0/24}
  servers:
    type: OS::Heat::ResourceGroup
    properties:
      count: 10
      resource_def:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: m1.tiny
          networks: [{subnet: {get_resource: subnet}}]
          user_data_format: RAW
          user_data: {get_param: release}  # A new one replaces every server.
outputs:
  servers: {value: {get_attr: [servers, refs]}}
"""


def holdings(heat):
    cloud, own = heat.cloud, {"project_id": heat.project}
    credentials = cloud.identity.application_credentials(cloud.current_user_id)
    return {
        "servers": {each.id for each in cloud.compute.servers()},
        "ports": {each.id for each in cloud.network.ports(**own)},
        "subnets": {each.id for each in cloud.network.subnets(**own)},
        "networks": {each.id for each in cloud.network.networks(**own)},
        "credentials": {each.id for each in credentials},
    }


def harass(heat, stack, action, most, chance):
    """Returns how many kills fell while the operation was in progress."""
    began, kills = time.monotonic(), 0
    while kills < most:
        time.sleep(chance.uniform(0.05, 3))
        if heat.show(stack, resolve_outputs=False)["stack_status"] != f"{action}_IN_PROGRESS":
            break
        heat.server.kill()
        heat.server.start()
        kills += 1
    heat.wait(stack, f"{action}_COMPLETE")
    print(f"{action}_COMPLETE after {kills} kills, in {time.monotonic() - began:.0f} s")
    return kills


def check_built(heat, stack, before):
    servers = set(heat.outputs(stack)["servers"])
    made = {kind: ids - before[kind] for kind, ids in holdings(heat).items()}
    assert made["servers"] == servers
    assert {heat.cloud.compute.get_server(each).status for each in servers} == {"ACTIVE"}
    counts = {kind: len(ids) for kind, ids in made.items()}
    assert counts == {"servers": SERVERS, "ports": SERVERS, "subnets": 1, "networks": 1, "credentials": 1}
    return servers


@pytest.mark.timeout(3600)
def test_kills(tmp_path, auth_url):
    seed = int(os.environ.get("SEED") or random.randrange(10**6))
    print(f"SEED={seed}")
    chance, left = random.Random(seed), Counter(ACTIONS[each % 3] for each in range(KILLS))
    with Server(tmp_path, auth_url, args=() if auth_url else ("--delay", 5)) as server:
        heat = Heat(server)
        heat.timeout, before = 900, holdings(heat)
        try:
            while left.total():
                stack = heat.create(TEMPLATE, parameters={"release": "one"}, wait=False)
                left["CREATE"] -= harass(heat, stack, "CREATE", left["CREATE"], chance)
                first = check_built(heat, stack, before)
                heat.update(stack, TEMPLATE, parameters={"release": "two"}, wait=False)
                left["UPDATE"] -= harass(heat, stack, "UPDATE", left["UPDATE"], chance)
                assert first.isdisjoint(check_built(heat, stack, before))
                heat.delete(stack, wait=False)
                left["DELETE"] -= harass(heat, stack, "DELETE", left["DELETE"], chance)
                assert holdings(heat) == before
        finally:
            heat.clean_up()
        print(f"The project holds {sum(map(len, holdings(heat).values()))} objects, as it did before.")

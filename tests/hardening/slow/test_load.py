"""Many callers at once."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.support.guest import attributes, hot, ref


def together(work, count):
    """No thread sends until all are ready to."""
    ready = threading.Barrier(count)

    def one(number):
        ready.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(one, range(count)))


def test_a_thousand_signals_all_count(heat):
    wait = {"handle": ref("handle"), "count": 1000, "timeout": 280}
    outputs = {"data": {"get_attr": ["wait", "data"]}}
    stack = heat.create(hot(outputs, handle=("WaitConditionHandle", {}), wait=("WaitCondition", wait)), wait=False)
    handle = attributes(heat, stack, "handle")
    began, heat.timeout = time.monotonic(), 280

    def send(number):
        body, headers = {"id": f"guest-{number}", "data": number}, {"X-Auth-Token": handle["token"]}
        return requests.post(handle["endpoint"], json=body, headers=headers, timeout=280).status_code

    assert set(together(send, 1000)) == {200}
    heat.wait(stack, "CREATE_COMPLETE")
    print(f"1,000 signals counted in {time.monotonic() - began:.1f} s")
    assert json.loads(heat.outputs(stack)["data"]) == {f"guest-{number}": number for number in range(1000)}


def test_fifty_stacks_all_complete(heat):
    server = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"port": ref("port")}]}
    template = hot(
        port={"type": "OS::Neutron::Port", "properties": {"network": "private"}},
        server={"type": "OS::Nova::Server", "properties": server},
    )
    clients = [heat.as_user(heat.login) for _ in range(50)]
    before, began = {each.id for each in heat.cloud.compute.servers()}, time.monotonic()

    def create(number):
        clients[number].timeout = 280
        return clients[number].create(template, wait=False)

    stacks = together(create, 50)
    for client, stack in zip(clients, stacks, strict=True):
        client.wait(stack, "CREATE_COMPLETE")
    print(f"50 stacks completed in {time.monotonic() - began:.1f} s")
    made = {each.id for each in heat.cloud.compute.servers()} - before
    assert len(made) == 50
    assert made == {heat.ids(stack)["server"] for stack in stacks}
    together(lambda number: clients[number].delete(stacks[number], wait=False), 50)

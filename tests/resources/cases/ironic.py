import functools

from tests.resources.harness import Case


@functools.cache
def node(bench):
    made = bench.cloud.post("baremetal", "/nodes", {"driver": "fake-hardware"})["uuid"]
    bench.cleanups.append(lambda: bench.cloud.delete("baremetal", f"/nodes/{made}"))
    return made


CASES = [
    Case(
        "OS::Ironic::Port",
        {"node": node, "address": "52:54:00:AB:CD:01", "extra": {"rack": 1}, "physical_network": "physnet1"},
        drift={"extra": {"rack": 2}},
        update={"address": "52:54:00:ab:cd:02", "pxe_enabled": False, "physical_network": None, "extra": None},
        replace={},
        expect={"address": "52:54:00:ab:cd:01", "node_uuid": node, "pxe_enabled": True},
        expect_updated={"pxe_enabled": False, "physical_network": None, "extra": {}},
        admin=True,
    )
]

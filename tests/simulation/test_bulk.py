"""Creates that share a call."""

from collections import Counter

import pytest

RULES = "security-group-rules"


def ports(*addresses):
    asked = ({"network": "private", "fixed_ips": [{"ip_address": f"10.0.0.{each}"}]} for each in addresses)
    return {f"port{number}": {"type": "OS::Neutron::Port", "properties": each} for number, each in enumerate(asked)}


def rules(count):
    asked = ({"security_group": "default", "port_range_min": 1 + n, "port_range_max": 1 + n} for n in range(count))
    return {f"rule{n}": {"type": "OS::Neutron::SecurityGroupRule", "properties": each} for n, each in enumerate(asked)}


def test_ports_and_rules_are_made_in_bulk_after_one_listing(day):
    @day
    def _(day):
        day.create(**ports(*range(50, 60)), **rules(10))
        day.sleep(5)
        assert day.show()[0] == "CREATE_COMPLETE"
        calls = Counter((method, path.rpartition("/")[2]) for method, path in day.wire.cloud.calls)
        assert [calls["POST", "ports"], calls["POST", RULES], calls["GET", RULES]] == [1, 1, 1]


@pytest.mark.parametrize("collection", ["ports", RULES])
def test_each_object_of_a_bulk_create_is_found_after_a_lost_reply(day, collection):
    @day
    def _(day):
        before = day.count(collection.replace("-", "_"))
        day.wire.cloud.faults.add("POST", f"/{collection}$", status=0, when="after")
        day.create(**ports(*range(50, 55)), **rules(5))
        day.sleep(1)
        assert (day.ends()[0], day.count(collection.replace("-", "_")) - before) == ("CREATE_COMPLETE", 5)


def test_a_refused_bulk_create_fails_only_the_resource_at_fault(day):
    @day
    def _(day):
        day.wire.cloud.faults.add("POST", "/ports$", status=400, times=2)
        day.create(**ports(50, 51, 52))
        day.sleep(10)
        statuses = sorted(day.show(f"port{number}")[0] for number in range(3))
        assert statuses == ["CREATE_COMPLETE", "CREATE_COMPLETE", "CREATE_FAILED"]

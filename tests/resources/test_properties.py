import pytest

from chalicelib.resources import registry
from chalicelib.resources.properties import normalise

SUBNET = registry.get("OS::Neutron::Subnet").properties


def complaint(schema, given):
    (only,) = normalise(schema, given)[1]
    return only


def test_a_required_property_that_is_absent_is_to_be_added():
    found = complaint(SUBNET, {"cidr": "10.0.0.0/24"})
    assert (found.path, found.message) == ((), "Property network not assigned")
    assert found.hint.startswith("Add network")


@pytest.mark.parametrize("spelling", ["network", "network_id"])
def test_a_required_property_that_comes_out_null_is_blamed_where_it_stands(spelling):
    found = complaint(SUBNET, {"cidr": "10.0.0.0/24", spelling: None})
    assert (found.path, found.message) == ((spelling,), "Property network not assigned")
    assert "null" in found.hint


def test_so_is_a_required_key_inside_a_property():
    found = complaint(SUBNET, {"network": "n", "allocation_pools": [{"start": "10.0.0.2", "end": None}]})
    assert found.path == ("allocation_pools", 0, "end")
    assert "null" in found.hint

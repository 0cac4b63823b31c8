"""AWS::EC2::Instance beyond the shared contract."""

import pytest

from chalicelib.resources import registry
from chalicelib.resources.properties import normalise
from chalicelib.template.unknown import UNKNOWN
from tests.resources.cases.cinder import VOLUME
from tests.resources.cases.neutron import SUBNET

INSTANCE = registry.get("AWS::EC2::Instance")
SMALL = {"ImageId": "cirros", "InstanceType": "m1.tiny"}


def props(**given):
    found, complaints = normalise(INSTANCE.properties, SMALL | given)
    assert not complaints
    return found


def test_interfaces_go_by_device_index_and_repeated_hints_make_a_list():
    interfaces = [{"NetworkInterfaceId": "b", "DeviceIndex": "10"}, {"NetworkInterfaceId": "a", "DeviceIndex": 2}]
    hints = [{"Key": key, "Value": value} for key, value in (("same_host", "x"), ("same_host", "y"), ("group", "g"))]
    spec = INSTANCE.spec(props(NetworkInterfaces=interfaces, NovaSchedulerHints=hints))
    assert spec["networks"] == [{"port": "a"}, {"port": "b"}]
    assert spec["scheduler_hints"] == {"same_host": ["x", "y"], "group": "g"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"NetworkInterfaces": [UNKNOWN], "SecurityGroups": ["g"]}, "at the same time"),
        ({"NetworkInterfaces": [{"DeviceIndex": 0}]}, "Give a port's id"),
    ],
)
def test_bad_interfaces_are_refused(given, message):
    ((_, found),) = INSTANCE.validate(props(**given))
    assert message in found


def test_suspend_detaches_volumes_and_resume_attaches_them(bench):
    instance = bench.create(
        INSTANCE.name, SMALL | {"SubnetId": SUBNET, "Volumes": [{"VolumeId": VOLUME, "Device": "/dev/vdb"}]}
    )
    instance.run("suspend")
    assert (instance.attribute("show", "status"), bench.need(VOLUME).attribute("status")) == ("SUSPENDED", "available")
    instance.run("resume")
    assert (instance.attribute("show", "status"), bench.need(VOLUME).attribute("status")) == ("ACTIVE", "in-use")

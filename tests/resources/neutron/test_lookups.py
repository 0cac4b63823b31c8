"""Neutron's and Octavia's custom constraints."""

import pytest

from chalicelib.cloud.errors import CloudError, NotFound
from chalicelib.cloud.lookups import resolve
from tests.resources.cases import neutron, octavia
from tests.resources.harness import Need, unique

ZONE_PROFILE = Need("OS::Octavia::AvailabilityZoneProfile", octavia.ZONE_PROFILE)
FLAVOR_PROFILE = Need("OS::Octavia::FlavorProfile", octavia.FLAVOR_PROFILE)

SIMULATED = {
    "neutron.network": neutron.NET,
    "neutron.subnet": neutron.SUBNET,
    "neutron.port": neutron.PORT,
    "neutron.router": neutron.ROUTER,
    "neutron.security_group": neutron.GROUP,
    "neutron.subnetpool": neutron.POOL,
    "neutron.address_scope": Need("OS::Neutron::AddressScope"),
}
REAL = {
    "octavia.loadbalancer": octavia.BALANCER,
    "octavia.listener": octavia.LISTENER,
    "octavia.pool": octavia.POOL,
    "octavia.l7policy": octavia.POLICY,
    "neutron.lbaas.pool": octavia.POOL,
}
ADMIN = {
    "neutron.qos_policy": neutron.POLICY,
    "neutron.segment": Need("OS::Neutron::Segment", {"network": neutron.BARE_NET, "network_type": "vxlan"}),
    "octavia.flavorprofile": FLAVOR_PROFILE,
    "octavia.flavor": Need("OS::Octavia::Flavor", {"flavor_profile": FLAVOR_PROFILE}),
    "octavia.availabilityzoneprofile": ZONE_PROFILE,
    "octavia.availabilityzone": Need("OS::Octavia::AvailabilityZone", {"availability_zone_profile": ZONE_PROFILE}),
}


@pytest.mark.parametrize("kind", [*SIMULATED, *(pytest.param(kind, marks=pytest.mark.real) for kind in REAL | ADMIN)])
def test_by_name_and_by_id(bench, kind):
    if kind in ADMIN:
        bench.login = bench.admin()
    made = bench.need((SIMULATED | REAL | ADMIN)[kind])
    assert resolve(bench.cloud, kind, made.attribute("show", "name")) == made.id
    assert resolve(bench.cloud, kind, made.id) == made.id
    with pytest.raises(NotFound):
        resolve(bench.cloud, kind, unique())


def test_a_shared_name_is_refused(bench):
    name = unique()
    for _ in range(2):
        bench.create("OS::Neutron::Net", {"name": name})
    with pytest.raises(CloudError, match="Multiple"):
        resolve(bench.cloud, "neutron.network", name)


@pytest.mark.real
def test_a_provider(bench):
    assert resolve(bench.cloud, "neutron.lbaas.provider", octavia.provider(bench)) == octavia.provider(bench)
    with pytest.raises(NotFound):
        resolve(bench.cloud, "neutron.lbaas.provider", unique())

"""A name that means one of the root's own objects follows that object's replacement."""

import pytest

from chalicelib.resources import owners, registry
from chalicelib.resources.schema import string
from tests.engine.world import Thing, hot, thing

# A type, the property of another that names its objects, and the family under which its owners are stored.
NAMED = [
    ("Neutron::Net", "Neutron::Port", "network", "neutron.network"),
    ("Neutron::QoSPolicy", "Neutron::Port", "qos_policy", "neutron.policy"),
    ("Cinder::VolumeType", "Cinder::Volume", "volume_type", "block_storage.volume_type"),
    ("Cinder::QoSSpecs", "Cinder::QoSAssociation", "qos_specs", "block_storage.qos_specs"),
    ("Glance::WebImage", "Nova::Server", "image", "image.None"),
    (
        "Octavia::AvailabilityZoneProfile",
        "Octavia::AvailabilityZone",
        "availability_zone_profile",
        "octavia.availability_zone_profile",
    ),
]


@pytest.mark.parametrize(("kind", "user", "part"), [each[:3] for each in NAMED])
def test_a_name_follows_a_replacement_and_the_plan_says_so(world, monkeypatch, kind, user, part):
    """The simulated cloud cannot make most of these, so toys stand in, with the real category and look-up."""
    lookup = registry.get(f"OS::{user}").properties[part].lookup
    monkeypatch.setattr(Thing, "category", registry.get(f"OS::{kind}").category)
    monkeypatch.setattr(Thing, "properties", Thing.properties | {"name": string(), "on": string(lookup=lookup)})
    assert world.do("CREATE", hot({"own": thing(name="gold", size="1")})) == "CREATE_COMPLETE"
    first = world.cloud.names["gold"] = world.id("own")

    def sized(size):
        return hot({"own": thing(name="gold", size=size), "user": thing("own", on="gold")})

    assert world.do("UPDATE", sized("1")) == "UPDATE_COMPLETE"
    assert world.cloud.get(world.id("user"))["on"] == first
    planned = {each.version.name: each.change.value for each in world.preview(sized("2")).entries}
    assert planned == {"own": "replaced", "user": "replaced"}
    assert world.do("UPDATE", sized("2")) == "UPDATE_COMPLETE"
    assert world.cloud.get(world.id("user"))["on"] == world.id("own") != first


@pytest.mark.parametrize(("kind", "family"), [(each[0], each[3]) for each in NAMED])
def test_owners_stay_under_their_stored_keys(kind, family):
    assert owners.family(registry.get(f"OS::{kind}")) == family

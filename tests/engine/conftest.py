import pytest

from chalicelib.resources import registry
from tests.engine.world import Disk, Thing, World, hot


@pytest.fixture(scope="module", autouse=True)
def toy_type():
    toys = {each.name: each() for each in (Thing, Disk)}
    real_get, real_exists = registry.get, registry.exists
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "get", lambda name: toys.get(name) or real_get(name))
        patch.setattr(registry, "exists", lambda name: name in toys or real_exists(name))
        yield


@pytest.fixture(params=["cold", "warm"])
def world(request):
    return World(cold=request.param == "cold")


@pytest.fixture(params=["alone", "nested", "in a group"])
def place(request):
    """Puts resources at one of three depths. Gives the template with its files, and the path above them."""

    def at(resources, **beside):
        if request.param == "alone":
            return hot(resources | beside), {}
        member = {"type": "i.yaml"}
        group = {"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": member}}
        return hot({"inner": member if request.param == "nested" else group, **beside}), {"i.yaml": hot(resources)}

    at.path = {"alone": "", "nested": "inner/", "in a group": "inner/0/"}[request.param]
    return at

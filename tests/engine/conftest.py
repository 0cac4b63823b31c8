import pytest

from chalicelib.resources import registry
from tests.engine.world import Thing, World


@pytest.fixture(scope="module", autouse=True)
def toy_type():
    real_get, real_exists = registry.get, registry.exists
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "get", lambda name: Thing() if name == Thing.name else real_get(name))
        patch.setattr(registry, "exists", lambda name: name == Thing.name or real_exists(name))
        yield


@pytest.fixture(params=["cold", "warm"])
def world(request):
    return World(cold=request.param == "cold")

"""An object that must cover others which it does not name, as a firewall does its routers' interfaces."""

from chalicelib.resources import registry
from chalicelib.resources.protocols import Spanning
from tests.engine.world import Thing, disk, hot, thing


class Fence(Thing, Spanning):
    def implied_edges(self, me, others):
        return [(me.name, other.name) for other in others.of_type("Toy::Disk")]


def test_it_is_updated_when_one_of_them_comes_or_is_replaced_and_not_otherwise(world, monkeypatch):
    fence, others = Fence(), registry.get
    monkeypatch.setattr(registry, "get", lambda name: fence if name == Fence.name else others(name))
    assert world.do("CREATE", hot({"fence": thing(), "a": disk()})) == "CREATE_COMPLETE"
    for more, updates in (({}, 0), ({"b": disk()}, 1), ({"b": disk()}, 1), ({"b": disk(size="2")}, 2)):
        assert world.do("UPDATE", hot({"fence": thing(), "a": disk(), **more})) == "UPDATE_COMPLETE"
        assert world.cloud.calls["update"] == updates

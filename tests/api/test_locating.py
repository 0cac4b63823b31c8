from chalicelib.api import locating
from tests.engine.world import World, hot


def test_a_read_that_missed_a_new_stack_leaves_out_its_resources(monkeypatch):
    world = World()
    world.do("CREATE", hot({"inner": {"type": "i.yaml"}}), {"i.yaml": hot({"nothing": {"type": "OS::Heat::None"}})})
    del world.items["Stack", world.id("inner")]
    monkeypatch.setattr(locating.trees, "load", lambda wanted: world.load())
    assert [each.name for each in locating.load(world.wanted).versions.values()] == ["inner"]

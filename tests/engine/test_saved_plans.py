"""An applied plan does no more than it said."""

import itertools

import pytest

from chalicelib.engine.state.messages import Mark, Signal
from chalicelib.resources.contract import NeedsReplacement
from tests.engine.test_groups import numbered, scaling
from tests.engine.world import World, disk, hot, ref, thing

OLD = {"a": thing(label="1"), "b": thing(size="1"), "c": thing(), "d": disk(content="1")}
REVIEWED = OLD | {"a": thing(label="2")}


@pytest.mark.parametrize(
    "more",
    [{"a": thing(label="2", polls=1)}, {"b": thing(size="2")}, {"c": None}, {"e": thing()}, {"d": disk(content="2")}],
    ids=["another property", "a replacement", "a delete", "a create", "an erasure"],
)
def test_whatever_exceeds_the_plan_fails_before_it_is_done(world, place, more):
    world.do("CREATE", *place(OLD))
    before, contract = {id: dict(each) for id, each in world.cloud.objects.items()}, world.save(*place(REVIEWED))
    exceeding = {name: each for name, each in (REVIEWED | more).items() if each}
    assert world.do("UPDATE", *place(exceeding), contract=contract) == "UPDATE_FAILED"
    assert "the saved plan does not say so" in world.reason
    assert {id: each | {"label": None} for id, each in world.cloud.objects.items()} == {
        id: each | {"label": None} for id, each in before.items()
    }


def test_a_replacement_that_is_found_on_the_way_is_refused_even_where_there_is_no_data(world, place):
    world.do("CREATE", *place(OLD))
    objects, contract = set(world.cloud.objects), world.save(*place(REVIEWED))
    world.cloud.faults["update", "a"] = [NeedsReplacement("It is too old")]
    assert world.do("UPDATE", *place(REVIEWED), contract=contract) == "UPDATE_FAILED"
    assert set(world.cloud.objects) == objects
    assert world.do("UPDATE", *place(REVIEWED), contract=world.save(*place(REVIEWED))) == "UPDATE_COMPLETE"


@pytest.mark.parametrize("change", ["a taint", "scaling"])
def test_the_driver_refuses_a_plan_whose_stack_has_changed_by_no_request(world, change):
    policy = {"auto_scaling_group_id": ref("group"), "adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    group = {"type": "OS::Heat::AutoScalingGroup", "properties": {"resource": thing(), "min_size": 1, "max_size": 3}}
    rest = {"group": group, "grow": {"type": "OS::Heat::ScalingPolicy", "properties": policy}}
    world.do("CREATE", hot(OLD | rest))
    contract = world.save(hot(REVIEWED | rest))
    world.tell(Mark, "c", True, "") if change == "a taint" else world.tell(Signal, "grow", None)
    world.run()
    calls = world.cloud.calls.copy()
    assert world.do("UPDATE", hot(REVIEWED | rest), contract=contract) == "UPDATE_FAILED"
    assert "has changed since its plan was made" in world.reason and world.cloud.calls == calls


@pytest.mark.parametrize("group", [numbered, scaling])
def test_a_roll_keeps_to_its_plan(group):
    for before, after, floor, member in itertools.product((1, 3), (2, 4), (0, 9), (disk(label="b"), disk(size="b"))):
        world, policy = World(cold=False), {"max_batch_size": 2, "min_in_service": floor}
        world.do("CREATE", group(disk(label="a"), before, **policy))
        edit = group(member, after, **policy)
        assert world.do("UPDATE", edit, contract=world.save(edit)) == "UPDATE_COMPLETE", world.reason

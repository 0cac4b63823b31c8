"""What a round must hold to however large the stack, and wherever the round is cut short."""

import pytest

from chalicelib.engine import dispatch
from chalicelib.engine.state.messages import Postponed, Signal
from chalicelib.engine.state.status import Status
from tests.engine.world import World, attr, hot, ref, thing

MANY = 120  # More than a transaction takes, which World checks at each commit.


def group(count, member):
    return {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member}}


@pytest.mark.parametrize("rollback", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_a_stack_fails_with_many_resources_at_work(nested, rollback):
    world, slow = World(cold=False), thing(polls=3)
    member = {"type": "member.yaml" if nested else slow["type"], "properties": {} if nested else slow["properties"]}
    template = hot({"many": group(MANY, member), "bad": thing(fail=True, polls=1)})
    status = world.do("CREATE", template, {"member.yaml": hot({"one": slow})}, disable_rollback=not rollback)
    assert status == ("ROLLBACK_COMPLETE" if rollback else "CREATE_FAILED")
    assert world.do("DELETE") == "DELETE_COMPLETE"
    assert not world.cloud.objects


def test_a_live_attribute_of_many_members_is_read():
    world = World(cold=False)
    resources = {"many": group(MANY, {"type": "Toy::Thing"}), "later": thing(depends_on="many")}
    template = hot(resources, {"addresses": attr("many", "address")})
    assert world.do("CREATE", template) == "CREATE_COMPLETE"
    assert len(world.output("addresses")) == MANY


def test_one_signal_wakes_many_waiters():
    world = World(cold=False)
    waiter = {"type": "OS::Heat::WaitCondition", "properties": {"handle": ref("handle"), "timeout": 600}}
    waiters = {f"waiter{number}": waiter for number in range(MANY)}
    world.request("CREATE", hot({"handle": {"type": "OS::Heat::WaitConditionHandle"}, **waiters}))
    world.run(10)
    world.tell(Signal, "handle", {"status": "SUCCESS"})
    world.run(10)
    assert world.status == "CREATE_COMPLETE"


def test_work_that_waits_for_room_in_a_batch_does_not_spin(monkeypatch):
    monkeypatch.setattr(dispatch, "BATCH_SIZE", 1)
    world = World()
    monkeypatch.setattr(dispatch, "MAX_TASKS", dispatch.MAX_BATCHES)
    world.request("CREATE", hot({"many": group(dispatch.MAX_BATCHES + 1, {"type": "Toy::Thing"})}))
    tree = world.load()
    put_off = {each: Postponed(each, world.now + 60) for each in world.reconcile(tree, {}).batches}
    result = world.reconcile(tree, put_off)
    assert (result.batches, result.wake_at) == ([], world.now + 60)


def scaling(*watchers):
    sizes = {"min_size": 1, "max_size": 3, "resource": {"type": "OS::Heat::None"}}
    step = {"auto_scaling_group_id": ref("group"), "adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    resources = {
        "group": {"type": "OS::Heat::AutoScalingGroup", "properties": sizes},
        "up": {"type": "OS::Heat::ScalingPolicy", "properties": step},
    }
    return hot(resources | dict.fromkeys(watchers, thing() | {"metadata": {"size": attr("group", "current_size")}}))


def one_commit_a_round(commits):
    return min(len(commits), 1)


def test_metadata_follows_a_scaling_through_a_crash():
    world, names = World(), [f"front{n}" for n in range(MANY)]
    world.do("CREATE", scaling(*names))
    world.crash = one_commit_a_round
    world.tell(Signal, "up", None)
    world.run()
    tree = world.load()
    assert [tree.current(tree.root, name).declared.metadata for name in names] == [{"size": 2}] * MANY


def test_an_interrupted_snapshot_does_not_own_an_earlier_ones_copies():
    world = World()
    resources = {f"r{n}": thing() for n in range(MANY)}
    world.do("CREATE", hot(resources))
    world.request("SNAPSHOT", snapshot="first")
    world.crash, tree = one_commit_a_round, world.load()
    while not (tree.snapshots and tree.snapshots["first"].status is Status.COMPLETE):
        world.turn()
        tree = world.load()
    assert any("snapshot" in each.physical.data for each in tree.versions.values())
    world.request("SNAPSHOT", snapshot="second")
    world.turn()
    world.crash = None
    world.do("UPDATE", hot(resources))
    first, second = (world.load().snapshots[name] for name in ("first", "second"))
    assert second.status is Status.FAILED and len(first.copies) == MANY
    assert not [each for each in second.copies if each in first.copies]


def test_metadata_follows_a_scaling_that_ends_with_its_round():
    world = World()
    world.do("CREATE", scaling("front"))
    tree, messages = world.load(), {"id": Signal(world.version("up").id)}
    while world.reconcile(tree, messages, enough=lambda commits, changed: changed).wake_at is not None:
        messages = {}
    assert tree.current(tree.root, "front").declared.metadata == {"size": 2}


def test_a_snapshot_of_a_stack_that_nests_an_unreadable_template_fails():
    world = World()
    inner = {"type": "OS::Heat::Stack", "properties": {"template": attr("text", "label")}}
    assert world.do("CREATE", hot({"text": thing(label="no: template"), "inner": inner})) == "CREATE_FAILED"
    world.do("SNAPSHOT", snapshot="first")
    assert world.load().snapshots["first"].status is Status.FAILED
    assert world.do("DELETE") == "DELETE_COMPLETE"
    assert not world.cloud.objects


def test_a_stack_goes_on_after_a_restore_to_no_template():
    world = World()
    assert world.do("CREATE", hot({"a": thing(fail=True)}), disable_rollback=False) == "ROLLBACK_COMPLETE"
    world.do("SNAPSHOT", snapshot="empty")
    assert world.do("RESTORE", snapshot="empty") == "RESTORE_COMPLETE"
    for size in "12":
        assert world.do("UPDATE", hot({"a": thing(size=size)})) == "UPDATE_COMPLETE"

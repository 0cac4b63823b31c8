"""`import_id`, `protect` and `ignore_changes`, alone, nested and in a group."""

import random

import pytest

from chalicelib.engine.state.decisions import Change
from chalicelib.engine.state.messages import CheckHealth, Mark, Redefine, Signal
from tests.engine.world import World, controlled, disk, hot, ref, thing

BROKEN, SLOW = thing(fail=True), thing(polls=30)


def test_an_import_takes_the_object_over_and_mends_what_differs(world, place):
    data = world.cloud.by_hand(size="1", label="old")
    wanted = place({"data": controlled(disk(size="1", label="new"), import_id=data), "user": thing(uses=ref("data"))})
    assert world.do("CREATE", *wanted) == "CREATE_COMPLETE", world.reason
    assert world.cloud.objects[data]["label"] == "new" and world.cloud.calls["create"] == 1
    assert world.history()[0].counts["imported"] == 1
    assert world.do("UPDATE", *wanted) == "UPDATE_COMPLETE" and world.cloud.calls["update"] == 1
    # The line may stay, even once the object has been replaced.
    replaced = place({"data": controlled(disk(size="2"), import_id=data)})
    for _ in range(2):
        assert world.do("UPDATE", *replaced) == "UPDATE_COMPLETE", world.reason
    assert list(world.cloud.objects) == [world.id(f"{place.path}data")] != [data]


def test_an_import_never_replaces(world, place):
    data = world.cloud.by_hand(size="1")
    assert world.do("CREATE", *place({"data": controlled(disk(size="2"), import_id=data)})) == "CREATE_FAILED"
    assert 'its size is "1", and the template says "2"' in world.reason
    ignoring = place({"data": controlled(disk(size="2"), import_id=data, ignore_changes=["size"])})
    assert world.do("UPDATE", *ignoring) == "UPDATE_COMPLETE", world.reason
    assert world.do("DELETE") == "DELETE_COMPLETE" and not world.cloud.objects and not world.cloud.calls["create"]


@pytest.mark.parametrize("ending", ["a rollback", "a cancel", "the old template", "a delete", "going back"])
def test_whatever_undoes_an_import_lets_the_object_go(world, place, ending):
    data, old = world.cloud.by_hand(), place({})
    world.do("CREATE", *old)
    importing = {"data": controlled(disk(), import_id=data)}
    if ending == "going back":
        assert world.do("UPDATE", *place(importing)) == "UPDATE_COMPLETE"
        [entry] = [each for each in world.preview(*old, returns_to=1).entries if each.change is Change.DELETED]
        assert entry.retained and not entry.loses_data
        world.do("UPDATE", *old, returns_to=1)
    elif ending == "a cancel":
        world.request("UPDATE", *place(importing | {"last": thing(["data"], polls=30)}))
        world.run(seconds=5)
        world.do("ROLLBACK")
    else:
        world.do(
            "UPDATE", *place(importing | {"last": thing(["data"], fail=True)}), disable_rollback=ending != "a rollback"
        )
        if ending != "a rollback":
            world.do("DELETE") if ending == "a delete" else world.do("UPDATE", *old)
    assert world.status.endswith("COMPLETE"), world.reason
    assert list(world.cloud.objects) == [data] and not world.records


def test_a_plan_made_during_an_import_names_the_loss_that_would_follow_its_completion(world, place):
    world.do("CREATE", *(old := place({})))
    importing = {"data": controlled(disk(), import_id=world.cloud.by_hand()), "last": thing(["data"], polls=30)}
    world.request("UPDATE", *place(importing))
    world.run(seconds=5)
    assert [each.path[-1] for each in world.preview(*old).entries if each.loses_data] == ["data"]
    assert not any(each.loses_data for each in world.preview(*old, returns_to=1).entries)


def test_imports_survive_kills_and_lost_outcomes():
    for seed in range(8):
        world, rng = World(), random.Random(seed)
        ids = [world.cloud.by_hand(label="old") for _ in range(3)]
        world.is_full, world.crash = lambda records, events: records > 0, lambda c, rng=rng: rng.randint(1, len(c) + 1)
        world.lose_results = seed % 3
        resources = {f"d{n}": controlled(disk(label="new"), import_id=id) for n, id in enumerate(ids)}
        assert world.do("CREATE", hot(resources)) == "CREATE_COMPLETE"
        assert {id: each["label"] for id, each in world.cloud.objects.items()} == dict.fromkeys(ids, "new")


def test_a_renamed_import_is_a_move_and_a_copied_one_an_error(world):
    imported = controlled(disk(), import_id=(data := world.cloud.by_hand()))
    world.do("CREATE", hot({"a": imported}))
    assert world.do("UPDATE", hot({"b": imported})) == "UPDATE_COMPLETE" and list(world.cloud.objects) == [data]
    assert "is the object of b already" in str(world.preview(hot({"b": imported, "c": imported})).problems[0])
    other = hot({"b": controlled(disk(), import_id=world.cloud.by_hand())})
    assert f"has the object {data} already" in str(world.preview(other).problems[0])


def test_an_external_resource_can_be_imported(world):
    data = world.cloud.by_hand()
    world.do("CREATE", hot({"data": {"type": "Toy::Disk", "external_id": data}}))
    assert world.do("UPDATE", hot({"data": controlled(disk(), import_id=data)})) == "UPDATE_COMPLETE"
    assert world.id("data") == data and world.do("DELETE") == "DELETE_COMPLETE" and not world.cloud.objects


def test_going_back_to_an_import_whose_object_is_gone_makes_a_new_one(world):
    first = hot({"data": controlled(disk(), import_id=world.cloud.by_hand())})
    world.do("CREATE", first)
    world.do("UPDATE", hot({}))
    assert world.do("UPDATE", first) == "UPDATE_FAILED" and "nothing to import" in world.reason
    assert world.do("UPDATE", first, returns_to=1) == "UPDATE_COMPLETE", world.reason
    assert list(world.cloud.objects) == [world.id("data")]


@pytest.mark.parametrize(
    "edit", [{}, {"data": disk(size="2")}, {"data": disk(content="b")}], ids=["delete", "replace", "erase"]
)
def test_protect_refuses_even_the_request_that_lifts_it(world, place, edit):
    world.do("CREATE", *place({"data": controlled(disk(), protect=True)}))
    before = {id: dict(each) for id, each in world.cloud.objects.items()}
    assert "has the control protect" in str(world.preview(*place(edit)).problems[0])
    assert world.do("UPDATE", *place(edit), disable_rollback=False) == "ROLLBACK_COMPLETE"
    assert world.do("DELETE") == "ROLLBACK_COMPLETE" and "has the control protect" in world.events[-1].reason
    assert world.do("UPDATE", *place({"data": disk()})) == "UPDATE_COMPLETE" and world.cloud.objects == before
    assert world.do("UPDATE", *place(edit)) == "UPDATE_COMPLETE" and world.cloud.objects != before


def test_protect_on_a_group_covers_its_members_but_not_from_its_own_policy(world):
    def fleet(size):
        group = {"resource": thing(), "min_size": 0, "max_size": 3, "desired_capacity": size}
        policy = {"auto_scaling_group_id": ref("g"), "adjustment_type": "change_in_capacity", "scaling_adjustment": -1}
        shrink = {"type": "OS::Heat::ScalingPolicy", "properties": policy}
        resources = {"g": {"type": "OS::Heat::AutoScalingGroup", "properties": group}, "shrink": shrink}
        return hot(resources), None, {"parameter_defaults": {"latent_controls": {"g": {"protect": True}}}}

    world.do("CREATE", *fleet(3))
    assert "g has the control protect" in str(world.preview(*fleet(1)).problems[0])
    world.tell(Signal, "shrink", None)
    world.run()
    assert len(kept := set(world.cloud.objects)) == 2
    member = next(iter(world.load().child(world.version("g")).spec.generated["resources"]))
    world.tell(Redefine, "g", {member: thing(size="another")})
    world.run()
    assert set(world.cloud.objects) == kept and any("has the control protect" in each.reason for each in world.events)


def test_a_failed_create_is_rolled_back_and_its_protection_can_be_lifted(world):
    protected = {"data": controlled(disk(), protect=True), "last": thing(["data"], fail=True)}
    assert world.do("CREATE", hot(protected), disable_rollback=False) == "ROLLBACK_COMPLETE" and not world.cloud.objects
    world.do("UPDATE", hot(protected), disable_rollback=True)
    assert world.do("UPDATE", hot({"first": BROKEN, "data": disk(["first"])})) == "UPDATE_FAILED"
    assert world.do("DELETE") == "DELETE_COMPLETE" and not world.cloud.objects


def test_neither_a_restart_nor_a_taint_gets_past_protect(world):
    restarter = {"type": "OS::Heat::HARestarter", "properties": {"InstanceId": ref("data")}}
    template = hot({"data": controlled(disk(), protect=True), "restarter": restarter})
    world.do("CREATE", template)
    data = world.id("data")
    world.tell(Signal, "restarter", None)
    world.tell(Mark, "data", True, "by hand")
    world.run()
    assert world.do("UPDATE", template) == "UPDATE_FAILED" and list(world.cloud.objects) == [data]


def test_an_ignored_property_is_neither_an_update_nor_drift(world, place):
    def version(**properties):
        return place({"data": controlled(disk(**properties), ignore_changes=["label", "size"])})

    world.do("CREATE", *version(label="a", size="1"))
    data = world.cloud.objects[world.id(f"{place.path}data")]
    data["label"] = "by hand"
    world.send(CheckHealth(False))
    world.run()
    assert world.load().health.checks == 1 and not world.load().health.findings
    assert world.do("UPDATE", *version(label="b", size="2"), converge=True) == "UPDATE_COMPLETE"
    assert not world.cloud.calls["update"] and list(world.cloud.objects.values()) == [data]
    world.do("UPDATE", *version(label="b", size="2", on="elsewhere"))  # A successor is made as the template says.
    assert [(each["label"], each["size"]) for each in world.cloud.objects.values()] == [("b", "2")]


def test_editing_controls_changes_no_object_and_rolls_no_group(world):
    def group(**controls):
        member = controlled(disk(), **controls) if controls else disk()
        member = {key: held for key, held in member.items() if held}
        policy = {"rolling_update": {"max_batch_size": 1, "min_in_service": 2}}
        properties = {"count": 2, "resource_def": member}
        return hot({"g": {"type": "OS::Heat::ResourceGroup", "properties": properties, "update_policy": policy}})

    world.do("CREATE", group())
    calls = world.cloud.calls.copy()
    assert world.do("UPDATE", group(protect=True, ignore_changes=["label"])) == "UPDATE_COMPLETE"
    declared = world.version("g/1").declared
    assert world.cloud.calls == calls and declared.controls.protect and declared.metadata == {}


def test_a_repair_removes_what_was_added_only_if_asked(world, place):
    world.do("CREATE", *(same := place({"rules": thing(label="a")})))
    rules = world.cloud.objects[world.id(f"{place.path}rules")]
    rules |= {"extras": ["ssh"], "label": "b"}
    assert world.do("UPDATE", *same, converge=True) == "UPDATE_COMPLETE"
    assert (rules["extras"], rules["label"]) == (["ssh"], "a")
    assert world.do("UPDATE", *same, converge=True, remove_added=True) == "UPDATE_COMPLETE"
    assert rules["extras"] == [] and world.cloud.calls["update"] == 1

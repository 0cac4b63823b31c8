"""Create, update, replace, roll back and delete."""

import pytest

from chalicelib.cloud.errors import CloudError, Conflict, Unavailable
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tags import PROTECTED
from tests.engine.world import World, attr, hot, ref, thing

PAIR = {"net": thing(size="1"), "server": thing(on=ref("net"), polls=2)}


def test_creates_in_order_and_deletes_in_reverse(world):
    assert world.do("CREATE", hot(PAIR, {"id": ref("server")})) == "CREATE_COMPLETE"
    assert world.output("id") in world.cloud.objects
    assert world.do("DELETE") == "DELETE_COMPLETE"
    assert [each for each in world.story() if "COMPLETE" in each] == [
        *("net CREATE_COMPLETE", "server CREATE_COMPLETE", "stack CREATE_COMPLETE"),
        *("server DELETE_COMPLETE", "net DELETE_COMPLETE", "stack DELETE_COMPLETE"),
    ]
    assert not world.cloud.objects
    assert not world.load().versions


def test_rounds_grow_with_depth_and_not_with_width(world):
    world.do("CREATE", hot({f"r{n}": thing() for n in range(100)}))
    assert (world.rounds, len(world.cloud.objects)) == (2, 100)


def test_a_chain_that_needs_no_cloud_takes_one_round_and_one_write_each(world):
    chain = {
        f"r{n}": {"type": "OS::Heat::Value", "properties": {"value": attr(f"r{n - 1}", "value") if n else "x"}}
        for n in range(200)
    }
    world.do("CREATE", hot(chain, {"last": attr("r199", "value")}))
    assert (world.rounds, world.output("last")) == (1, "x")
    assert world.writes <= 202


def test_an_identical_update_touches_nothing(world):
    template = hot({**PAIR, "named": thing(image="alias")})
    world.do("CREATE", template)
    world.cloud.names["alias"] = "a-newer-id"
    calls, writes, events = world.cloud.calls.copy(), world.writes, len(world.events)
    assert world.do("UPDATE", template) == "UPDATE_COMPLETE"
    assert world.cloud.calls == calls
    assert world.writes - writes <= 2
    assert world.story(events) == ["stack UPDATE_IN_PROGRESS", "stack UPDATE_COMPLETE"]


def test_a_name_is_looked_up_once_and_its_id_is_no_change(world):
    world.cloud.names["an-id"] = "an-id"
    world.do("CREATE", hot({f"r{n}": thing(image="alias") for n in range(5)}))
    assert world.cloud.calls["lookup"] == 1
    before = set(world.cloud.objects)
    world.do("UPDATE", hot({f"r{n}": thing(image="an-id") for n in range(5)}))
    assert set(world.cloud.objects) == before


def test_a_name_that_is_not_found_fails_with_its_place(world):
    assert world.do("CREATE", hot({"a": thing(image="nope")})) == "CREATE_FAILED"
    assert "resources.a.properties.image: Error validating value 'nope': No such image" in world.reason


def test_a_replacement_is_made_before_the_old_version_goes(world):
    world.do("CREATE", hot({"net": thing(size="1"), "server": thing(uses=ref("net"))}))
    server, seen = world.id("server"), len(world.events)
    world.do("UPDATE", hot({"net": thing(size="2"), "server": thing(uses=ref("net"))}))
    assert [each for each in world.story(seen) if "COMPLETE" in each] == [
        *("net CREATE_COMPLETE", "server UPDATE_COMPLETE", "net DELETE_COMPLETE", "stack UPDATE_COMPLETE")
    ]
    assert world.id("server") == server
    assert "because of size" in world.events[seen + 1].reason


def test_a_rollback_takes_the_original_back_with_what_it_held(world):
    world.do("CREATE", hot({"a": thing(size="1", slot="s")}))
    original = world.id("a")
    failing = hot({"a": thing(size="2", slot="s", fail=True)})
    assert world.do("UPDATE", failing, disable_rollback=False) == "ROLLBACK_COMPLETE"
    assert {id: each["slot"] for id, each in world.cloud.objects.items()} == {original: "s"}
    assert world.story().index("stack UPDATE_FAILED") < world.story().index("stack ROLLBACK_IN_PROGRESS")


def test_applying_the_old_template_again_also_recovers_the_original(world):
    world.do("CREATE", old := hot({"a": thing(size="1", slot="s")}))
    original = world.id("a")
    assert world.do("UPDATE", hot({"a": thing(size="2", slot="s", fail=True)})) == "UPDATE_FAILED"
    assert world.do("UPDATE", old) == "UPDATE_COMPLETE"
    assert list(world.cloud.objects) == [original]


def test_a_rollback_reaches_into_nested_stacks(world):
    def files(size):
        return {"inner.yaml": hot({"a": thing(size=size)}, {"a": ref("a")})}

    def outer(**more):
        return hot({"inner": {"type": "inner.yaml"}, "user": thing(uses=attr("inner", "a"), **more)})

    world.do("CREATE", outer(), files("1"))
    before = set(world.cloud.objects)
    assert world.do("UPDATE", outer(fail=True), files("2"), disable_rollback=False) == "ROLLBACK_COMPLETE"
    assert set(world.cloud.objects) == before
    assert world.do("UPDATE", outer(), files("2")) == "UPDATE_COMPLETE"
    assert len(world.cloud.objects) == 2
    assert world.id("inner/a") not in before


def test_a_failed_create_rolls_back_to_nothing(world):
    template = hot({"a": thing(), "b": thing(on=ref("a"), fail=True)})
    assert world.do("CREATE", template, disable_rollback=False) == "ROLLBACK_COMPLETE"
    assert not world.cloud.objects


def test_a_renamed_resource_takes_over_what_the_old_name_held(world):
    world.do("CREATE", hot({"old": thing(slot="s")}))
    original = world.id("old")
    assert world.do("UPDATE", hot({"new": thing(slot="s")})) == "UPDATE_COMPLETE"
    assert list(world.cloud.objects) == [world.id("new")] == [original]
    assert world.do("UPDATE", hot({"newer": thing(slot="s", size="2")})) == "UPDATE_COMPLETE"
    assert [each["name"] for each in world.cloud.objects.values()] == ["newer"]


def test_dependencies_can_be_reversed(world):
    world.do("CREATE", hot({"a": thing(), "b": thing(on=ref("a"))}))
    assert world.do("UPDATE", hot({"a": thing(on=ref("b")), "b": thing()})) == "UPDATE_COMPLETE"
    assert world.do("DELETE") == "DELETE_COMPLETE"


def test_a_failed_update_in_place_does_not_get_the_object_replaced(world):
    world.do("CREATE", hot({"volume": thing(label="1")}))
    original = world.id("volume")
    world.cloud.faults["update", "volume"] = [CloudError("Not today", 400)]
    assert world.do("UPDATE", hot({"volume": thing(label="2")})) == "UPDATE_FAILED"
    assert world.do("UPDATE", hot({"volume": thing(label="2")})) == "UPDATE_COMPLETE"
    assert world.cloud.objects[original]["label"] == "2"


def test_an_update_replaces_an_object_that_is_gone(world):
    world.do("CREATE", hot({"a": thing(label="1")}))
    world.cloud.objects.clear()
    assert world.do("UPDATE", hot({"a": thing(label="2")})) == "UPDATE_COMPLETE"
    assert list(world.cloud.objects) == [world.id("a")]


def test_a_lost_create_is_found_and_not_made_twice(world):
    world.lose_results = 2
    assert world.do("CREATE", hot(PAIR)) == "CREATE_COMPLETE"
    assert len(world.cloud.objects) == 2


def test_a_twin_that_lands_late_is_deleted_with_the_stack(world):
    world.cloud.faults["create", "a"] = [Unavailable("No answer")]
    world.do("CREATE", hot({"a": thing()}))
    world.cloud.objects["late"] = {"marker": world.version("a").marker, "name": "a"}
    world.do("DELETE")
    assert not world.cloud.objects


@pytest.mark.parametrize("fault", [Conflict("Busy", 409), Unavailable("Down", 503)])
def test_a_passing_fault_is_retried(world, fault):
    world.cloud.faults["create", "a"] = [fault] * 3
    assert world.do("CREATE", hot({"a": thing()})) == "CREATE_COMPLETE"


def test_a_huge_error_is_shortened(world):
    world.cloud.faults["create", "a"] = [CloudError("x" * 500_000, 400)]
    assert world.do("CREATE", hot({"a": thing()})) == "CREATE_FAILED"
    assert len(world.reason) < 5000
    assert world.do("DELETE") == "DELETE_COMPLETE"


def test_a_foreign_object_fails_the_delete_and_force_lists_what_is_left(world):
    world.do("CREATE", hot({"net": thing(), "other": thing()}))
    net = world.id("net")
    world.cloud.objects["foreign"] = {"name": "foreign", "on": net, "marker": None}
    assert world.do("DELETE") == "DELETE_FAILED"
    assert set(world.cloud.objects) == {net, "foreign"}
    assert world.do("DELETE", force=True) == "DELETE_COMPLETE"
    assert net in world.reason


def test_a_timeout_names_what_it_waited_for(world):
    slow = hot({"slow": {"type": "OS::Heat::TestResource", "properties": {"wait_secs": -1}}})
    assert world.do("CREATE", hot({"inner": {"type": "i.yaml"}}), {"i.yaml": slow}, timeout_mins=1) == "CREATE_FAILED"
    assert "resources.inner.resources.slow" in world.reason
    assert {each.latest.status for each in world.load().versions.values()} == {Status.FAILED}
    assert world.rounds < 5


def test_a_correction_does_not_wait_behind_the_mistake(world):
    def template(fail):
        return hot({"inner": {"type": "i.yaml"}, "bad": thing(fail=fail)})

    def files(wait):
        return {
            "i.yaml": hot(
                {"slow": {"type": "OS::Heat::TestResource", "properties": {"action_wait_secs": {"create": wait}}}}
            )
        }

    world.request("CREATE", template(True), files(3000))
    world.run(seconds=5)
    assert world.status == "CREATE_FAILED"
    world.request("UPDATE", template(False), files(0))
    world.run(seconds=5)
    assert world.status == "UPDATE_COMPLETE"


def test_an_update_lets_a_create_that_it_still_wants_go_on(world):
    world.request("CREATE", hot({"a": thing(polls=20)}))
    world.run(seconds=3)
    assert world.do("UPDATE", hot({"a": thing(polls=20), "b": thing(on=ref("a"))})) == "UPDATE_COMPLETE"
    assert len(world.cloud.objects) == 2
    assert world.story().count("a CREATE_IN_PROGRESS") == 1


def test_a_delete_interrupts_a_create(world):
    world.request("CREATE", hot({"a": thing(polls=1000)}))
    world.run(seconds=3)
    world.request("DELETE")
    world.run(seconds=3)
    assert (world.status, world.cloud.objects) == ("DELETE_COMPLETE", {})


def test_cancel_fails_the_stack_at_once_and_running_work_after_a_grace(world):
    world.request("CREATE", hot({"a": thing(polls=1000)}), disable_rollback=False)
    world.run(seconds=3)
    world.request("STOP")
    world.run(seconds=1)
    assert (world.status, world.version("a").latest.status.value) == ("CREATE_FAILED", "IN_PROGRESS")
    world.run(seconds=300)
    assert (world.status, world.version("a").latest.status.value) == ("CREATE_FAILED", "FAILED")


def test_a_live_attribute_is_read_again_before_it_is_used(world):
    world.do("CREATE", hot({"a": thing()}))
    world.cloud.objects[world.id("a")]["address"] = "10.0.0.9"
    world.do("UPDATE", hot({"a": thing(), "b": thing(label=attr("a", "address"))}))
    assert world.cloud.objects[world.id("b")]["label"] == "10.0.0.9"


def test_converge_puts_drift_back(world):
    world.do("CREATE", template := hot({"a": thing(label="x"), "b": thing()}))
    world.cloud.objects[world.id("a")]["label"] = "drifted"
    del world.cloud.objects[world.id("b")]
    assert world.do("UPDATE", template, converge=True) == "UPDATE_COMPLETE"
    assert sorted(each.get("label", "") for each in world.cloud.objects.values()) == ["", "x"]


@pytest.mark.parametrize("resources", [{"a": thing(size="2")}, {}])
def test_protection_refuses_replacement_and_removal(world, resources):
    world.do("CREATE", hot({"a": thing(size="1")}), tags=[PROTECTED])
    before = set(world.cloud.objects)
    assert world.do("UPDATE", hot(resources)) == "UPDATE_FAILED"
    assert PROTECTED in world.reason
    assert set(world.cloud.objects) == before


def test_a_hidden_value_stays_out_of_a_nested_failure(world):
    inner = hot({"a": thing(polls={"get_param": "p"})}, parameters={"p": {"type": "string"}})
    outer = hot(
        {"inner": {"type": "i.yaml", "properties": {"p": {"get_param": "secret"}}}},
        parameters={"secret": {"type": "string", "hidden": True}},
    )
    world.do("CREATE", outer, {"i.yaml": inner}, {"parameters": {"secret": "swordfish"}})
    assert "resources.inner.resources.a.properties.polls" in world.reason
    shown = [each.reason for each in world.events] + [
        str(each.summary.parameters) for each in world.load().stacks.values()
    ]
    assert not [each for each in shown if "swordfish" in each]


def test_a_round_asks_only_so_much_of_the_cloud():
    world = World(cold=False)
    world.request("CREATE", hot({f"n{number}": thing() for number in range(450)}))
    made = []
    while world.turn():
        made.append(len(world.cloud.objects))
    assert (made[0], made[-1], world.status) == (100, 450, "CREATE_COMPLETE")


def test_a_foreign_object_is_named_and_a_second_delete_succeeds_without_it(world):
    world.do("CREATE", hot({"net": thing()}))
    world.cloud.objects["foreign"] = {"name": "intruder", "on": world.id("net"), "marker": None}
    assert world.do("DELETE") == "DELETE_FAILED"
    assert "intruder" in world.reason
    del world.cloud.objects["foreign"]
    assert (world.do("DELETE"), world.cloud.objects) == ("DELETE_COMPLETE", {})

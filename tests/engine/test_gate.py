"""No data is destroyed that a plan did not name, by any route."""

from chalicelib.cloud.errors import CloudError, Conflict, Unavailable
from chalicelib.engine.evaluate.export import export
from chalicelib.engine.state.messages import CheckHealth, Signal
from chalicelib.engine.state.tags import PROTECTED
from chalicelib.resources.contract import NeedsReplacement
from tests.engine.world import Disk, Thing, World, disk, hot, ref, thing

SLOW = thing(polls=30)


def lost(report):
    return ["/".join(entry.path) for entry in report.entries if entry.loses_data]


def test_a_replacement_that_is_found_on_the_way_fails_and_the_next_plan_names_it(world, place):
    world.do("CREATE", *place({"data": disk(label="a")}))
    data, edit = world.id(f"{place.path}data"), place({"data": disk(label="b")})
    assert lost(world.preview(*edit)) == []
    world.cloud.faults["update", "data"] = [NeedsReplacement("It is too old")]
    assert world.do("UPDATE", *edit) == "UPDATE_FAILED"
    assert "holds data" in world.reason and list(world.cloud.objects) == [data]
    assert lost(world.preview(*edit)) == [f"{place.path}data"]
    assert world.do("UPDATE", *edit) == "UPDATE_COMPLETE" and data not in world.cloud.objects


def test_erasing_is_named_and_protection_refuses_it_even_as_it_is_lifted(world, place):
    world.do("CREATE", *place({"data": disk(content="a")}))
    edit = place({"data": disk(content="b")})
    assert lost(world.preview(*edit)) == [f"{place.path}data"]
    world.do("UPDATE", *place({"data": disk(content="a")}), tags=[PROTECTED])
    assert world.do("UPDATE", *edit, tags=[]) == "UPDATE_FAILED"
    assert [each["content"] for each in world.cloud.objects.values()] == ["a"]
    assert world.do("UPDATE", *edit) == "UPDATE_COMPLETE"


def test_an_update_and_a_cancel_within_one_round_of_a_create_return_to_the_create(world, place):
    first = place({"data": disk()}, slow=SLOW)
    world.request("CREATE", *first, tags=[PROTECTED])
    world.run(seconds=1)
    data = world.id(f"{place.path}data")
    world.request("UPDATE", *place({"data": disk()}, slow=SLOW, more=SLOW))
    assert world.do("ROLLBACK") == "ROLLBACK_COMPLETE"
    assert (world.id(f"{place.path}data"), len(world.cloud.objects)) == (data, 2)


def test_a_cancel_that_reaches_the_driver_in_clean_up_changes_nothing(world, place):
    world.do("CREATE", *place({"data": disk(size="1"), "gone": thing()}))
    world.cloud.faults["delete", "gone"] = [Conflict("Busy", 409, retry_after=60)]
    world.request("UPDATE", *place({"data": disk(size="2")}))
    world.run(seconds=20)
    new = world.id(f"{place.path}data")
    assert world.do("ROLLBACK") == "UPDATE_COMPLETE"
    assert list(world.cloud.objects) == [new]
    assert any("no way back" in each.reason for each in world.events)


def test_a_rollback_keeps_what_an_earlier_failed_update_made(world, place):
    world.do("CREATE", *place({"a": thing()}))
    world.do("UPDATE", *place({"a": thing(), "data": disk(), "bad": thing(fail=True, depends_on="data")}))
    data = world.id(f"{place.path}data")
    edit = place({"a": thing(), "data": disk(), "bad": thing(fail=True, size="2")})
    assert world.do("UPDATE", *edit, disable_rollback=False) == "ROLLBACK_FAILED"
    assert data in world.cloud.objects
    assert lost(world.preview(*place({"a": thing()}))) == [f"{place.path}data"]


def test_a_rollback_deletes_what_its_update_made(world, place):
    world.do("CREATE", *place({"data": disk(size="1")}))
    before = set(world.cloud.objects)
    edit = place({"data": disk(size="2"), "more": disk()}, bad=thing(fail=True, polls=3))
    assert world.do("UPDATE", *edit, disable_rollback=False) == "ROLLBACK_COMPLETE"
    assert set(world.cloud.objects) == before


def test_a_delete_that_was_cleanly_refused_taints_nothing(world, place):
    first = place({"data": disk(), "a": thing()})
    world.do("CREATE", *first)
    before = set(world.cloud.objects)
    world.cloud.faults["delete", "data"] = [CloudError("It is in use", 400)]
    assert world.do("UPDATE", *place({"a": thing()})) == "UPDATE_FAILED"
    assert world.do("UPDATE", *first) == "UPDATE_COMPLETE"
    assert set(world.cloud.objects) == before


def test_what_was_believed_missing_is_asked_about_again(world, place):
    world.do("CREATE", *(template := place({"data": disk()})))
    [(data, held)] = world.cloud.objects.items()
    world.cloud.objects.clear()
    assert world.do("CHECK") == "CHECK_FAILED"
    world.cloud.objects[data] = held
    assert world.do("UPDATE", *template) == "UPDATE_COMPLETE"
    assert list(world.cloud.objects) == [data]


def test_nothing_is_done_about_it_while_the_cloud_will_not_say(world, monkeypatch):
    world.do("CREATE", template := hot({"data": disk()}))
    world.cloud.objects.clear()
    world.do("CHECK")

    def down(id):
        raise Unavailable("Down")

    monkeypatch.setattr(world.cloud, "get", down)
    assert world.do("UPDATE", template, timeout_mins=10) == "UPDATE_FAILED"
    assert world.cloud.calls["create"] == 1


def test_a_restart_keeps_a_dependent_that_holds_data(world, place):
    restarter = {"type": "OS::Heat::HARestarter", "properties": {"InstanceId": ref("vm")}}
    world.do(
        "CREATE",
        *place({"vm": disk(), "data": disk(depends_on="vm"), "link": thing(on=ref("vm")), "restarter": restarter}),
    )
    before = {name: world.id(place.path + name) for name in ("vm", "data", "link")}
    world.tell(Signal, f"{place.path}restarter", None)
    world.run()
    assert {name for name, id in before.items() if id in world.cloud.objects} == {"data"}
    assert len(world.cloud.objects) == 3


def test_a_repair_does_not_replace_data_that_was_built_on_what_it_replaces(world, place):
    world.do("CREATE", *place({"net": thing(), "data": disk(on=ref("net"))}), tags=["latent:repair"])
    data = world.id(f"{place.path}data")
    del world.cloud.objects[world.id(f"{place.path}net")]
    for _ in range(3):
        world.now += 300
        world.send(CheckHealth(scheduled=True))
        world.run()
    assert data in world.cloud.objects and "latent:repair-data" in world.reason


def test_a_failed_restore_dies_with_its_operation(world, place):
    world.do("CREATE", *place({"data": disk()}))
    data = world.id(f"{place.path}data")
    world.do("SNAPSHOT", snapshot="saved")
    world.cloud.faults["create", "data"] = [CloudError("No room", 400)]
    assert world.do("RESTORE", snapshot="saved") == "RESTORE_FAILED"
    assert world.do("UPDATE", *place({"data": disk()}, more=thing())) == "UPDATE_COMPLETE"
    assert world.id(f"{place.path}data") == data


def test_a_snapshot_can_be_restored_twice(world):
    world.do("CREATE", hot({"data": disk()}))
    world.do("SNAPSHOT", snapshot="saved")
    seen = {world.id("data")}
    for _ in range(2):
        assert world.do("RESTORE", snapshot="saved") == "RESTORE_COMPLETE"
        seen.add(world.id("data"))
    assert len(seen) == 3


def test_a_retained_objects_copies_outlive_the_stack(world, place):
    world.do("CREATE", *place({"kept": disk() | {"deletion_policy": "Retain"}, "data": disk()}))
    world.do("SNAPSHOT", snapshot="saved")
    kept = world.id(f"{place.path}kept")
    world.do("DELETE")
    assert [kept in id for id in world.cloud.objects] == [True, True]


def test_what_a_failed_adopt_took_is_let_go(world, place):
    world.do("CREATE", *(template := place({"data": disk()}, last=thing())))
    exported = export(tree := world.load(), tree.root)
    world.do("DELETE", abandon=True)
    before, other = set(world.cloud.objects), World()
    other.cloud = world.cloud
    del exported["resources"]["last"]
    assert other.do("ADOPT", *template, export=exported) == "ADOPT_FAILED"
    assert other.do("UPDATE", *template) == "UPDATE_FAILED"
    assert other.do("DELETE") == "DELETE_COMPLETE"
    assert set(world.cloud.objects) == before


def test_an_update_after_a_failed_resume_resumes(world, place):
    world.do("CREATE", *(template := place({"vm": thing()})))
    world.do("SUSPEND")
    world.cloud.faults["resume", "vm"] = [CloudError("No", 400)]
    assert world.do("RESUME") == "RESUME_FAILED"
    assert world.do("UPDATE", *template) == "UPDATE_COMPLETE"
    assert [each["suspended"] for each in world.cloud.objects.values()] == [False]


def test_a_forced_delete_finishes_past_its_time_out(world, place):
    world.do("CREATE", *place({"net": thing(), "stuck": thing(depends_on="net")}), timeout_mins=1)
    stuck = world.id(f"{place.path}stuck")
    world.cloud.faults["delete", "stuck"] = [Conflict("Busy", 409, retry_after=1000)]
    assert world.do("DELETE", force=True) == "DELETE_COMPLETE"
    assert list(world.cloud.objects) == [stuck] and stuck in world.reason


def test_the_rollback_of_a_restore_keeps_the_original_and_not_the_restored_copy(world, place, monkeypatch):
    world.do("CREATE", *place({"data": disk(), "user": thing(uses=ref("data"))}), disable_rollback=False)
    world.do("SNAPSHOT", snapshot="saved")
    before = set(world.cloud.objects)
    monkeypatch.setattr(Thing, "restored", lambda self, props, copy: props)
    monkeypatch.setattr(Disk, "restored", lambda self, props, copy: type(props)(props, size="other"), raising=False)
    world.cloud.faults["update", "user"] = [CloudError("No", 400)]
    assert world.do("RESTORE", snapshot="saved") == "ROLLBACK_COMPLETE"
    assert (world.cloud.calls["create"], set(world.cloud.objects)) == (3, before)


def test_a_rollback_takes_back_an_original_that_was_changed_before_it_was_replaced(world, place):
    world.do("CREATE", *place({"data": disk(label="a")}))
    [data] = world.cloud.objects
    for edit in (disk(label="b"), disk(label="b", size="2")):
        world.request("UPDATE", *place({"data": edit}, slow=thing(polls=1000)))
        world.run(seconds=10)
    assert world.do("ROLLBACK") == "ROLLBACK_COMPLETE"
    assert {id: each["label"] for id, each in world.cloud.objects.items()} == {data: "a"}


def test_protection_covers_the_data_in_a_stack_that_was_never_finished(world, place):
    world.do("CREATE", *place({"data": disk(), "bad": thing(fail=True, depends_on="data")}), tags=[PROTECTED])
    data = world.id(f"{place.path}data")
    assert "protected" in str(world.preview(hot({})).problems)
    assert world.do("UPDATE", hot({})) == "UPDATE_FAILED"
    assert "protected" in world.reason and data in world.cloud.objects


def test_protection_covers_the_original_that_a_failed_update_had_replaced(world, place):
    world.do("CREATE", *place({"data": disk(size="1")}))
    [data] = world.cloud.objects
    world.do("UPDATE", *place({"data": disk(size="2")}, bad=thing(fail=True, polls=5)))
    assert world.do("UPDATE", *place({"data": disk(size="2")}), tags=[PROTECTED]) == "UPDATE_FAILED"
    assert "protected" in world.reason and data in world.cloud.objects

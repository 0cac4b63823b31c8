"""A resource that is renamed or nested keeps its object, whatever happens on the way."""

import random

import pytest

from chalicelib.engine.state.decisions import Change
from chalicelib.engine.state.tags import PROTECTED
from tests.engine.world import World, attr, controlled, disk, hot, ref, thing

BROKEN, SLOW, MEMBER = thing(fail=True), thing(polls=30), {"type": "Toy::Disk"}


def moved(source, definition=None):
    return controlled(definition or disk(), moved_from=source)


def nested(file, **properties):
    return {"type": file, "properties": properties}


def group(count, member):
    return {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member}}


def by_path(**entries):
    return {"parameter_defaults": {"latent_controls": {key.replace("_", "/"): each for key, each in entries.items()}}}


INNER, TAKING = hot({"disk": disk()}), hot({"disk": moved("../data")})
# Each has the resources before and after, the path of each disk before and after, and the files and environment after.
CASES = {
    "a rename": (
        {"data": disk(), "user": thing(uses=ref("data"))},
        {"db": moved("data"), "user": thing(uses=ref("db"))},
        {"data": "db"},
    ),
    "into a new nested stack": ({"data": disk()}, {"child": nested("taking.yaml")}, {"data": "child/disk"}),
    "out of a nested stack that goes": (
        {"child": nested("inner.yaml")},
        {"data": moved("child/disk")},
        {"child/disk": "data"},
    ),
    "out of one that stays": (
        {"child": nested("inner.yaml")},
        {"child": nested("inner.yaml"), "data": moved("child/disk")},
        {"child/disk": "data"},
    ),
    "a whole nested stack": (
        {"child": nested("inner.yaml")},
        {"db": moved("child", nested("inner.yaml"))},
        {"child/disk": "db/disk"},
    ),
    "a whole group": (
        {"old": group(2, nested("inner.yaml"))},
        {"new": moved("old", group(2, nested("inner.yaml")))},
        {"old/0/disk": "new/0/disk", "old/1/disk": "new/1/disk"},
    ),
    "a stack, deeper": (
        {"data": nested("inner.yaml")},
        {"outer": nested("outer.yaml")},
        {"data/disk": "outer/middle/disk"},
    ),
    "a member out of its group": (
        {"g": group(3, MEMBER)},
        {"g": group(2, MEMBER), "data": moved("g/2")},
        {"g/2": "data"},
    ),
    "into a group": (
        {"a": disk(), "b": disk()},
        {"g": group(3, nested("inner.yaml"))},
        {"a": "g/0/disk", "b": "g/2/disk"},
        by_path(g_0_disk={"moved_from": "a"}, g_2_disk={"moved_from": "b"}),
    ),
    "the name is used again": ({"data": disk()}, {"data": disk(), "old": moved("data")}, {"data": "old"}),
    "a swap": ({"a": disk(), "b": disk()}, {"a": moved("b"), "b": moved("a")}, {"a": "b", "b": "a"}),
    "a chain": ({"a": disk(), "b": disk()}, {"b": moved("a"), "c": moved("b")}, {"a": "b", "b": "c"}),
    "into a stack of its own name": ({"data": disk()}, {"data": nested("taking.yaml")}, {"data": "data/disk"}),
    "out of a stack, to its name": (
        {"data": nested("inner.yaml")},
        {"data": moved("data/disk")},
        {"data/disk": "data"},
    ),
    "inside a stack that moves": (
        {"child": nested("inner.yaml")},
        {"db": moved("child", nested("renaming.yaml"))},
        {"child/disk": "db/store"},
    ),
}
FILES = {
    "inner.yaml": INNER,
    "taking.yaml": TAKING,
    "renaming.yaml": hot({"store": moved("disk")}),
    "outer.yaml": hot({"middle": moved("../data", nested("inner.yaml"))}),
}
cases = pytest.mark.parametrize("case", CASES)


class Refactoring:
    def __init__(self, world, case, **options):
        self.world = world
        self.old, self.new, self.paths, *environment = CASES[case]
        self.environment = environment[0] if environment else None
        assert world.do("CREATE", hot(self.old), FILES, **options) == "CREATE_COMPLETE"
        self.ids, self.objects = {path: world.id(path) for path in self.paths}, set(world.cloud.objects)

    def edit(self, **beside):
        return hot(self.new | beside), FILES, self.environment

    def then(self, definition):
        return self.edit(last=definition | {"depends_on": list(self.new)})

    def assert_moved(self):
        assert self.world.status == "UPDATE_COMPLETE", self.world.reason
        assert {old: self.world.id(new) for old, new in self.paths.items()} == self.ids

    def assert_back(self):
        assert self.world.status.endswith("COMPLETE"), self.world.reason
        assert {old: self.world.id(old) for old in self.paths} == self.ids
        assert set(self.world.cloud.objects) == self.objects


@cases
def test_it_shows_in_the_plan_keeps_the_object_and_is_harmless_to_leave(case):
    world = World(cold=False)
    change = Refactoring(world, case)
    report = world.preview(*change.edit())
    assert not report.problems and not any(each.loses_data for each in report.entries)
    assert any(each.moved_from for each in report.entries)
    world.do("UPDATE", *change.edit(), contract=world.save(*change.edit()))
    change.assert_moved()
    assert world.cloud.calls["update"] == world.cloud.calls["delete"] == 0
    assert world.history()[-1].counts["moved"] == sum(bool(each.moved_from) for each in report.entries)
    calls = world.cloud.calls.copy()
    world.do("UPDATE", *change.edit())
    change.assert_moved()
    assert world.cloud.calls == calls
    world.do("UPDATE", hot(change.old), FILES, returns_to=1)
    change.assert_back()
    assert world.do("DELETE") == "DELETE_COMPLETE" and not world.cloud.objects


@cases
def test_on_a_create_it_is_nothing(case):
    world, (_, new, paths, *environment) = World(cold=False), CASES[case]
    assert world.do("CREATE", hot(new), FILES, *environment) == "CREATE_COMPLETE"
    ids = [world.id(path) for path in paths.values()]
    assert world.do("UPDATE", hot(new), FILES, *environment) == "UPDATE_COMPLETE"
    assert [world.id(path) for path in paths.values()] == ids and world.cloud.calls["create"] == len(
        world.cloud.objects
    )


@cases
@pytest.mark.parametrize("ending", ["a rollback", "a cancel", "the old template", "the new template", "a delete"])
def test_an_update_that_does_not_finish_loses_nothing(case, ending):
    world = World(cold=True)
    change = Refactoring(world, case)
    if ending == "a cancel":
        world.request("UPDATE", *change.then(SLOW))
        world.run(seconds=5)
        world.do("ROLLBACK")
    else:
        world.do("UPDATE", *change.then(BROKEN), disable_rollback=ending != "a rollback")
    if ending == "the new template":
        world.do("UPDATE", *change.edit())
        change.assert_moved()
    elif ending == "a delete":
        assert world.do("DELETE") == "DELETE_COMPLETE" and not world.cloud.objects
    else:
        if ending == "the old template":
            world.do("UPDATE", hot(change.old), FILES)
        change.assert_back()


@cases
def test_it_survives_a_kill_between_any_two_changes(case):
    world, rng = World(cold=True), random.Random(case)
    change = Refactoring(world, case)
    world.is_full, world.crash = lambda records, events: records > 0, lambda commits: rng.randint(1, len(commits) + 1)
    world.do("UPDATE", *change.then(BROKEN), disable_rollback=False)
    change.assert_back()
    world.do("UPDATE", *change.edit())
    change.assert_moved()


def test_a_failure_before_the_move_has_ended_leaves_the_object_for_either_template(world):
    for ending in ("old", "new"):
        world = World(cold=world.cold)
        change = Refactoring(world, "the name is used again")
        blocked = change.edit(old=moved("data", disk(["first"])), first=thing(["data"], fail=True))
        assert world.do("UPDATE", *blocked) == "UPDATE_FAILED" and world.id("data") != change.ids["data"]
        world.do("UPDATE", *(change.edit() if ending == "new" else (hot(change.old),)))
        change.assert_moved() if ending == "new" else change.assert_back()


def test_reverting_a_rename_moves_it_back(world):
    change = Refactoring(world, "into a new nested stack")
    world.do("UPDATE", *change.edit())
    world.do("UPDATE", hot(change.old))
    change.assert_back()


def test_going_back_past_several_moves_and_a_replacement(world):
    world.do("CREATE", hot({"a": disk(), "t": thing(size="1")}))
    data = world.id("a")
    world.do("UPDATE", hot({"b": moved("a"), "u": moved("t", thing(size="2"))}))
    world.do("UPDATE", hot({"data": moved("b"), "a": disk(), "u": thing(size="2")}))
    world.do("UPDATE", hot({"child": nested("taking.yaml"), "a": disk()}), FILES)
    newer, report = world.id("a"), world.preview(hot({"a": disk()}), returns_to=1)
    assert [(each.path, each.version.physical.id) for each in report.entries if each.loses_data] == [(("a",), newer)]
    assert world.do("UPDATE", hot({"a": disk()}), returns_to=1) == "UPDATE_COMPLETE"
    assert list(world.cloud.objects) == [world.id("a")] == [data]


def test_a_protected_stack_and_a_protected_resource_can_move(world):
    world.do("CREATE", hot({"data": controlled(disk(), protect=True)}), tags=[PROTECTED])
    data = world.id("data")
    assert world.do("UPDATE", hot({"child": nested("taking.yaml")}), FILES) == "UPDATE_COMPLETE"
    assert world.id("child/disk") == data


def test_a_member_leaves_a_group_that_rolls_before_it_is_wanted(world):
    policy = {"update_policy": {"rolling_update": {"max_batch_size": 1}}}
    world.do("CREATE", hot({"g": group(3, MEMBER | {"properties": {"label": "a"}}) | policy}))
    data = world.id("g/2")
    edit = hot(
        {"g": group(2, MEMBER | {"properties": {"label": "b"}}) | policy, "data": moved("g/2", disk(["g"], label="a"))}
    )
    assert world.do("UPDATE", edit) == "UPDATE_COMPLETE" and world.id("data") == data


def test_urls_that_guests_hold_stay_the_same(world):
    handle = {"type": "AWS::CloudFormation::WaitConditionHandle"}
    world.do("CREATE", hot({"handle": handle, "server": disk(size=ref("handle"))}))
    server = world.id("server")
    files = {"i.yaml": hot({"door": moved("../handle", handle)}, {"url": ref("door")})}
    edit = hot({"child": nested("i.yaml"), "server": disk(size=attr("child", "url"))})
    assert world.do("UPDATE", edit, files) == "UPDATE_COMPLETE" and world.id("server") == server


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        ({"db": moved("dat"), "other": disk()}, 'no resource "dat". (line'),
        ({"db": moved("other/data"), "other": disk()}, 'Did you mean "data"'),
        ({"other": moved("data")}, "has an object of its own"),
        ({"x": moved("data"), "y": moved("data"), "other": disk()}, "x is moved from there too"),
        ({"db": moved("data", thing()), "other": disk()}, "of the type Toy::Disk"),
    ],
)
def test_a_wrong_move_changes_nothing(world, resources, message):
    world.do("CREATE", hot({"data": disk(), "other": disk()}))
    calls, message = world.cloud.calls.copy(), message.removesuffix(" (line")
    assert message in str(world.preview(hot(resources)).problems[0])
    assert world.do("UPDATE", hot(resources)) == "UPDATE_FAILED" and message in world.reason
    assert world.cloud.calls == calls


def test_the_plan_suggests_a_move_where_it_deletes_and_creates_the_like():
    world = World()
    world.do("CREATE", hot({"a": disk(size="1"), "b": disk(size="2"), "child": nested("inner.yaml")}), FILES)
    report = world.preview(hot({"y": disk(size="2"), "z": disk(size="3"), "db": nested("inner.yaml")}), FILES)
    added = {each.path: each.suggestion for each in report.entries if each.change is Change.ADDED}
    assert added == {("y",): ("b",), ("z",): None, ("db",): ("child",), ("db", "disk"): None}

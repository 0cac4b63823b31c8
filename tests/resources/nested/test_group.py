import itertools

import pytest

from chalicelib.resources.contract import Failed
from chalicelib.template.problems import TemplateError
from tests.resources.nested.stand_in import Group


def props(count, remove=(), mode="append", **properties):
    return {
        "count": count,
        "resource_def": {"type": "Any", "properties": properties},
        "removal_policies": [{"resource_list": list(remove)}],
        "removal_policies_mode": mode,
    }


def rolling(batch, floor=0, pause=0):
    return {"rolling_update": {"max_batch_size": batch, "min_in_service": floor, "pause_time": pause}}


@pytest.fixture
def group():
    return Group("OS::Heat::ResourceGroup")


def test_the_index_is_replaced_in_values_at_any_depth(group):
    group.apply(props(2, name="n%index%", deep={"%index%": ["%index%", 7]}))
    assert group.members["1"].definition["properties"] == {"name": "n1", "deep": {"%index%": ["1", 7]}}


def test_attribute_forms_follow_the_members_numbers(group):
    group.apply(props(11, name="n%index%"))
    assert group.attribute("name") == [f"n{index}" for index in range(11)]
    assert (
        group.attribute("refs", 10) == group.attribute("resource.10") == group.attribute("refs_map", "10") == "ref-10"
    )
    assert group.attribute("resource.2.name") == group.attribute("resource.2", "name") == "n2"
    assert group.attribute("attributes", "name")["3"] == "n3"
    with pytest.raises(TemplateError, match="Member '11' not found in group resource 'group'"):
        group.attribute("resource.11")


@pytest.mark.parametrize("mode", ["append", "update"])
@pytest.mark.parametrize("entry", [1, "1", "ref-1"])
def test_a_removed_member_stays_removed_while_it_is_listed(group, entry, mode):
    group.apply(props(3))
    group.apply(props(2, [entry], mode))
    assert set(group.members) == {"0", "2"}
    group.apply(props(3, [entry], mode))
    assert set(group.members) == {"0", "2", "3"}
    assert group.attribute("removed_rsrc_list") == ["1"]
    assert group.notes == []
    group.apply(props(3, [], mode))
    assert set(group.members) == ({"0", "2", "3"} if mode == "append" else {"0", "1", "2"})


def test_batch_create_pauses_between_batches_only(group):
    rounds = group.apply(props(5), {"batch_create": {"max_batch_size": 2, "pause_time": 9}})
    assert [(each.added, each.pause) for each in rounds] == [({"0", "1"}, 9), ({"2", "3"}, 9), ({"4"}, 0)]


def test_a_rolling_update_keeps_its_promises_at_any_size():
    for before, after, batch, floor in itertools.product(range(6), range(6), (1, 2, 9), (0, 1, 3, 9)):
        group = Group("OS::Heat::ResourceGroup")
        group.apply(props(before, value="old"))
        rounds = group.apply(props(after, value="new"), rolling(batch, floor))
        assert set(group.members) == {str(index) for index in range(after)}
        assert group.attribute("value") == ["new"] * after
        for each in rounds if before else ():
            assert len(each.added | each.changed) <= batch
            assert len(each.untouched) >= min(floor, before, after)


def test_trying_a_bad_definition_again_breaks_no_more_members_and_the_old_one_mends_them(group):
    group.apply(props(6))
    for _ in range(3):
        group.apply(props(6, bad=True), rolling(2))
        assert {name for name, each in group.members.items() if each.failed} == {"4", "5"}
    [mending] = group.apply(props(6), rolling(2))
    assert mending.changed == {"4", "5"}


def test_pauses_that_cannot_fit_in_the_timeout_fail_before_anything_changes(group):
    group.apply(props(3, value="old"))
    with pytest.raises(Failed, match="will result in stack update timeout"):
        group.apply(props(3, value="new"), rolling(1, pause=1800))
    assert group.attribute("value") == ["old"] * 3


def test_adoption_keeps_the_gaps(group):
    group.apply(props(2), action="ADOPT", given={"resources": {"0": {}, "3": {}}})
    group.apply(props(3))
    assert set(group.members) == {"0", "3", "4"}


def test_a_huge_count_is_refused(group):
    with pytest.raises(Failed, match="Maximum resources per stack exceeded"):
        group.apply(props(10**12))

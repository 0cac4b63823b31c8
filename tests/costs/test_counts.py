"""The counts that the bill follows from. `make bench` has the same for larger stacks."""

import pytest

from bench import counts, monthly, prices, workloads
from bench import rig as rigs

# On a busy machine a function that runs for a second takes one of its project's turns, and gives it back.
TURNS = 6


@pytest.fixture(scope="module")
def rig():
    with rigs.start() as started:
        yield started


@pytest.fixture(scope="module")
def servers(rig):
    return {size: rig.life(counts.servers(size)) for size in (4, 10)}


@pytest.mark.parametrize(
    "workload", [workloads.flat(100), workloads.chain(50), workloads.group(50)], ids=lambda w: w.name
)
def test_what_needs_no_cloud_takes_two_items_each_and_one_round(rig, workload):
    for usage in rig.life(workload).values():
        assert usage.total("items") <= 2 * workload.resources
        assert (usage.transitions, usage.count("plan")) == (4, 1)


def test_a_no_op_update_writes_nothing_for_each_resource(rig, servers):
    few, many = (rig.life(workloads.flat(size))["no-op update"] for size in (1, 40))
    assert many.total("items") <= few.total("items") + TURNS
    assert servers[10]["no-op update"].total("items") <= servers[4]["no-op update"].total("items") + TURNS


def test_a_no_op_update_changes_nothing_in_the_cloud(servers):
    assert counts.changing_calls(servers[10]["no-op update"]) == []
    assert len(counts.changing_calls(servers[10]["update one"])) == 1


@pytest.mark.parametrize("step", ["create", "delete"])
def test_more_servers_take_a_few_items_each_and_no_more_transitions(servers, step):
    few, many = servers[4][step], servers[10][step]
    assert many.total("items") - few.total("items") <= 8 * 12  # Six servers and their ports.
    assert many.transitions <= min(2 * few.transitions, 60)


@pytest.mark.parametrize("step", ["create", "delete"])
def test_servers_are_polled_by_listing_and_ever_less_often(servers, step):
    usage = servers[10][step]
    lists, singles = counts.polls(usage)
    pauses = counts.pauses(usage)
    assert 0 < lists <= 2 * len(pauses)
    # The last three are not worth a listing. In a delete, each is read once to see that it is gone.
    assert singles <= (4 if step == "create" else 14)
    assert min(pauses) <= 1 < max(pauses) <= 4


def test_many_servers_addresses_are_read_by_listing(rig):
    update, show = counts.live_reads(rig, 8)
    assert (counts.polls(update), counts.polls(show)) == ((0, 0), (1, 0))
    listed = [path.rpartition("/")[2] for _, path in show.cloud if path.endswith(("ports", "floatingips"))]
    assert listed == ["ports", "floatingips"]


def test_one_resource_or_output_is_shown_without_reading_the_rest(rig):
    for usage in counts.one_of_many(rig, 300):
        assert 0 < usage.total("read_units") < 10


def test_a_health_check_that_finds_nothing_needs_no_driver(rig):
    usage = monthly.health_check(rig)
    assert (usage.transitions, usage.count("act")) == (0, 1)
    assert 0 < len(usage.cloud) < 10


def test_ten_servers_cost_under_half_a_cent(servers):
    usage = servers[10]["create"] + servers[10]["delete"]
    for invocation in usage.invocations:
        invocation.cpu = 0.02  # About twice what is measured, so that a busy machine changes nothing.
    assert prices.price(usage) < 0.005


def test_an_hours_wait_for_a_signal_is_one_park(rig):
    usage = counts.hours_wait(rig)
    assert usage.count("park") == 1
    assert 0 < usage.transitions < 20

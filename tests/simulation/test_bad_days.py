"""Outages, hangs and rate limits, one at a time, on the virtual clock."""

import math

import pytest

from tests.simulation.weather import Hang, Outage, RateLimit

NET, VOLUME = {"type": "OS::Neutron::Net"}, {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
SERVER = {
    "type": "OS::Nova::Server",
    "properties": {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]},
}
HANDLE = {"type": "OS::Heat::WaitConditionHandle"}
WAIT = {"type": "OS::Heat::WaitCondition", "properties": {"handle": {"get_resource": "handle"}, "timeout": 3000}}


@pytest.mark.parametrize("kind", [Outage, Hang])
@pytest.mark.parametrize("service", ["compute", "network", "block_storage", "identity"])
def test_ten_minutes_without_a_service_fail_nothing_and_replace_nothing(day, service, kind):
    @day
    def _(day):
        before = day.count("networks")
        weather = day.begin(service, kind, 600)
        day.create(net=NET, volume=VOLUME, server=SERVER)
        day.sleep(300)
        status, reason = day.show()
        assert status == "CREATE_IN_PROGRESS"
        assert f"Waiting for the {service.replace('_', ' ')} service" in reason
        assert day.ends(400)[0] == "CREATE_COMPLETE"
        assert (day.count("networks") - before, day.count("volumes"), day.count("servers")) == (1, 1, 1)
        assert weather.refused < 40


def test_an_outage_that_outlasts_the_time_out_is_named_in_the_failure(day):
    @day
    def _(day):
        day.begin("block_storage", Outage, 3600)
        day.create(5, volume=VOLUME)
        day.sleep(310)
        status, reason = day.show()
        assert status == "CREATE_FAILED"
        assert "the block storage service" in reason


@pytest.mark.parametrize("gap", [0.1, 2])
def test_calls_settle_just_below_a_rate_limit(day, gap):
    @day
    def _(day):
        limit, began = day.begin("network", RateLimit, 3600, gap=gap), day.time()
        day.create(**{f"net{number}": NET for number in range(120)})
        day.sleep(1)
        assert day.ends()[0] == "CREATE_COMPLETE"
        assert limit.refused < 0.2 * (limit.refused + limit.served)
        assert day.time() - began < 2 * limit.served * gap + 10


def test_a_hanging_service_holds_up_no_other_resource_no_signal_and_no_cancel(day):
    @day
    def _(day):
        hang = day.begin("block_storage", Hang, 600)
        day.create(volume=VOLUME, first=NET, second=NET | {"depends_on": "first"}, handle=HANDLE, wait=WAIT)
        day.sleep(3)
        assert (day.show("second")[0], hang.refused) == ("CREATE_COMPLETE", 1)
        day.client.call("POST", day.user.path("/resources/handle/signal"), {"status": "SUCCESS"})
        day.sleep(1)
        assert day.show("wait")[0] == "CREATE_COMPLETE"
        day.user.act("cancel_without_rollback", None)
        day.sleep(1)
        assert day.show()[0] == "CREATE_FAILED"


def test_a_refusal_that_repeats_ends_the_action_soon_with_the_clouds_reason(day):
    @day
    def _(day):
        day.wire.cloud.faults.add("POST", "/networks$", status=409, times=1000)
        day.create(net=NET)
        day.sleep(60)
        status, reason = day.show()
        assert status == "CREATE_FAILED"
        assert "A fault was injected" in reason


def test_an_act_that_cannot_start_costs_few_rounds_and_ends_with_the_operation(day):
    @day
    def _(day):
        day.world.unstartable["act"] = math.inf
        day.create(net=NET)
        day.sleep(3700)
        assert (day.show()[0], day.user.is_at_rest(day.user.stack)) == ("CREATE_FAILED", True)
        assert day.world.injected["no_start"] < 40


def test_a_throttled_partition_is_waited_out_by_the_same_driver(day):
    @day
    def _(day):
        day.world.calm = True
        day.create(server=SERVER)
        day.world.hot["tree"] = day.time() + 40
        day.sleep(1)
        assert day.ends(120)[0] == "CREATE_COMPLETE"


def test_a_detailed_list_is_answered_in_time_with_what_is_stored(day):
    @day
    def _(day):
        day.create(**{f"volume{number}": VOLUME for number in range(5)})
        day.sleep(1)
        day.ends()
        day.wire.weather["block_storage"], began = Hang(day.world, 600), day.time()
        listed = day.client.call("GET", day.user.path("/resources?with_detail=true"))[1]["resources"]
        assert [each["attributes"]["size"] for each in listed] == ["1"] * 5
        assert day.time() - began < 15


def test_a_stop_needs_no_login(day):
    @day
    def _(day):
        day.begin("block_storage", Hang, 600)
        day.create(volume=VOLUME)
        day.sleep(3)
        day.wire.cloud.faults.add("POST", "/identity/", status=503, times=None)
        day.user.act("cancel_without_rollback", None)
        day.sleep(1)
        assert day.show()[0] == "CREATE_FAILED"

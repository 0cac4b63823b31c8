"""Outages, hangs and rate limits, one at a time, on the virtual clock."""

import pytest

from tests.simulation.history import Request
from tests.simulation.story import Plan, Story
from tests.simulation.weather import Hang, Outage, RateLimit

NET, VOLUME = {"type": "OS::Neutron::Net"}, {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
SERVER = {
    "type": "OS::Nova::Server",
    "properties": {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]},
}
HANDLE = {"type": "OS::Heat::WaitConditionHandle"}
WAIT = {"type": "OS::Heat::WaitCondition", "properties": {"handle": {"get_resource": "handle"}, "timeout": 3000}}


class Day(Story):
    def __init__(self, patch):
        super().__init__(0, patch, Plan(calm=False, parts=(), moves=()))
        self.history.invariants, self.user.careful = [], True
        self.sleep, self.time = self.world.scheduler.sleep, self.world.time

    def create(self, minutes=60, **resources):
        body = {
            "template": {"heat_template_version": "wallaby", "description": "1", "resources": resources},
            "timeout_mins": minutes,
        }
        assert self.user.send(
            Request("CREATE", self.user.design), "POST", "/stacks", body | {"stack_name": self.user.stack.name}
        )

    def begin(self, service, kind, seconds, **more):
        """It spares the API, so that it can begin before the request."""
        weather = self.wire.weather[service] = kind(self.world, seconds, **more)
        meet = weather.meet
        weather.meet = lambda serve: None if self.world.scheduler.actor.name == "api" else meet(serve)
        return weather

    def show(self, name=None):
        path = f"/resources?name={name}" if name else "?resolve_outputs=false"
        reply = self.client.call("GET", self.user.path(path))[1]
        shown, prefix = (reply["resources"][0], "resource") if name else (reply["stack"], "stack")
        return shown[f"{prefix}_status"], shown[f"{prefix}_status_reason"]

    def ends(self, within=3600):
        end = self.time() + within
        while self.user.stack.busy and self.time() < end:
            self.sleep(1)
        return self.show()

    def count(self, kind):
        return len(self.ledger.db.all(kind))


@pytest.fixture
def day(monkeypatch):
    """The test's body runs as the user."""
    day = Day(monkeypatch)

    def live(body):
        day.tell = lambda: body(day)
        day.play()

    return live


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

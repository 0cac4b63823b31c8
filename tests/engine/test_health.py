import pytest

from chalicelib.cloud.errors import CloudError, Unauthorized, Unavailable
from chalicelib.engine.state.messages import CheckHealth, Signal
from chalicelib.engine.state.tags import health_policy
from chalicelib.engine.unattended.health import status_of
from tests.engine.world import disk, hot, ref, thing

STACK = hot({"net": thing(label="net"), "server": thing(on=ref("net")), "address": thing(uses=ref("server"))})
REPAIR = ["latent:check=1m", "latent:repair"]


def check(world, times=1):
    for _ in range(times):
        world.now += 60
        world.send(CheckHealth(scheduled=True))
        world.run()
    return {each.path: each.condition.value for each in world.load().health.findings}


def damage(world):
    del world.cloud.objects[world.id("server")]
    world.cloud.objects[world.id("net")]["label"] = "renamed"


def test_a_clean_check_changes_no_status_and_adds_no_event(world):
    world.do("CREATE", STACK, tags=REPAIR)
    events = len(world.events)
    assert check(world, 2) == {}
    assert (world.status, len(world.events)) == ("CREATE_COMPLETE", events)
    assert world.load().health.checked


def test_findings_are_reported_once_and_not_repaired_without_the_tag(world):
    world.do("CREATE", STACK, tags=["latent:check"])
    damage(world)
    events = len(world.events)
    assert check(world, 3) == {"net": "drift", "server": "missing"}
    assert world.story(events) == ["net HEALTH_FAILED", "server HEALTH_FAILED"]


def test_repair_waits_for_a_second_sighting_and_rewires_dependents(world):
    world.do("CREATE", STACK, tags=REPAIR)
    damage(world)
    check(world)
    assert len(world.cloud.objects) == 2
    check(world)
    assert world.status == "UPDATE_COMPLETE"
    assert world.cloud.objects[world.id("net")]["label"] == "net"
    assert world.cloud.objects[world.id("address")]["uses"] == world.id("server")
    assert check(world) == {}


@pytest.mark.parametrize("error", [Unavailable("Down"), Unauthorized("Refused"), CloudError("Forbidden", 403)])
def test_a_cloud_that_will_not_say_means_unknown(world, error, monkeypatch):
    world.do("CREATE", STACK, tags=REPAIR)

    def refuse(id):
        raise error

    monkeypatch.setattr(world.cloud, "get", refuse)
    assert set(check(world, 3).values()) == {"unknown"}
    assert world.status == "CREATE_COMPLETE"


def test_a_repair_that_fails_is_tried_again_less_and_less_often(world):
    world.do("CREATE", STACK, tags=REPAIR)
    world.cloud.objects[world.id("net")]["label"] = "renamed"
    world.cloud.faults["update", "net"] = [CloudError("No", 400)] * 5
    assert check(world, 40) == {"net": "drift"}
    assert world.cloud.calls["update"] == 5
    assert check(world, 40) == {}


def test_repairs_that_do_not_help_stop_and_say_so(world):
    world.do("CREATE", STACK, tags=REPAIR)
    for _ in range(40):
        world.cloud.objects[world.id("net")]["label"] = "renamed"
        world.now += 60
        world.send(CheckHealth(scheduled=True))
        world.run()
    assert world.cloud.calls["update"] == 3
    assert "3 repairs in a row did not help" in world.events[-1].reason


@pytest.mark.parametrize(
    ("tag", "holds_data", "back"),
    [("latent:protected", False, False), ("other", True, False), ("latent:repair-data", True, True)],
)
def test_protection_and_data_hold_a_replacement_back_but_not_drift(world, tag, holds_data, back):
    server = (disk if holds_data else thing)(on=ref("net"))
    world.do("CREATE", hot(STACK["resources"] | {"server": server}), tags=[*REPAIR, tag])
    damage(world)
    assert check(world, 3) == ({} if back else {"server": "missing"})


def test_a_suspended_stack_is_left_alone(world):
    world.do("CREATE", STACK, tags=REPAIR)
    world.do("SUSPEND")
    damage(world)
    assert check(world, 2) == {}


def restarting():
    restarter = {"type": "OS::Heat::HARestarter", "properties": {"InstanceId": ref("server")}}
    return hot(STACK["resources"] | {"restarter": restarter}, {"url": {"get_attr": ["restarter", "AlarmUrl"]}})


def test_an_alarm_storm_restarts_once_and_the_url_survives(world):
    world.do("CREATE", restarting())
    url, net = world.output("url"), world.id("net")
    for _ in range(20):
        world.tell(Signal, "restarter", {"state": "ALARM"})
    world.run()
    assert (world.status, world.cloud.calls["create"]) == ("UPDATE_COMPLETE", 5)
    assert (world.output("url"), world.id("net")) == (url, net)


def test_a_failed_restart_marks_the_rest(world):
    world.do("CREATE", restarting())
    world.cloud.faults["create", "server"] = [CloudError("No host", 400)]
    world.tell(Signal, "restarter", None)
    world.run()
    assert (world.status, world.version("address").latest.reason) == ("UPDATE_FAILED", "Resource restart aborted")
    assert world.do("UPDATE", restarting()) == "UPDATE_COMPLETE"


def test_a_failed_check_triggers_the_restarter(world):
    world.do("CREATE", restarting(), tags=["latent:check=1m"])
    del world.cloud.objects[world.id("server")]
    assert check(world, 3) == {}


def test_a_stack_is_not_healthy_while_the_successor_of_what_was_missing_is_being_made(world):
    world.do("CREATE", restarting(), tags=["latent:check"])
    del world.cloud.objects[world.id("address")]
    assert check(world) == {"address": "missing"}
    world.cloud.faults["create", "server"] = [Unavailable("Down", retry_after=20)]
    world.tell(Signal, "restarter", None)
    world.run(seconds=10)
    tree = world.load()
    assert world.status == "UPDATE_IN_PROGRESS" and status_of(tree, tree.health.checked) != "healthy"


def test_a_misspelt_tag_is_refused():
    assert health_policy(["latent:check=2h", "mine"]).interval == 7200
    with pytest.raises(ValueError, match="latent:repiar"):
        health_policy(["latent:repiar"])

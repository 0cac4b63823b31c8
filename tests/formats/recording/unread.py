"""Requests that no driver has taken up, messages of every kind in the inbox, and batches at every stage."""

import views

from recording.rig import Point
from recording.scene import play_all
from recording.templates import (
    REPAIRED_DAILY,
    after,
    awaiting,
    damage,
    fragile,
    hooks,
    nested,
    port,
    scalable,
    server,
    trial,
    volume,
)
from tests.support.guest import hot


def create_request(scene):
    with scene.rig.unannounced():
        scene.create(hot(port=port(), volume=volume()), wait=False)


def update_request(scene):
    scene.create(hot(kept=port(admin_state_up=False), dropped=port()))
    scene.hold()
    scene.update(hot(kept=port(admin_state_up=True), added=port()), wait=False)


def _begin_an_update(scene):
    scene.create(hot(kept=port()))
    scene.slow_cloud()
    with scene.held(Point.PARKED, lambda: scene.count("volumes")):
        scene.update(hot(kept=port(), begun=volume(), unreached=after("begun", port())), wait=False)


def cancel_request(scene):
    _begin_an_update(scene)
    scene.heat.action(scene.stack, "cancel_without_rollback", wait=False)


def rollback_request(scene):
    _begin_an_update(scene)
    scene.heat.action(scene.stack, "cancel_update", wait=False)
    scene.own = scene.facts["before"]["own"]


def abandon_request(scene):
    scene.create(hot(volume=volume()))
    scene.hold()
    scene.send("DELETE", "/abandon")
    scene.facts["left"] = sorted(scene.ids().values())


def signal_message(scene):
    """The signal came in time, however late it is read."""
    with scene.held(Point.PARKED):
        scene.create(awaiting(1), wait=False)
    scene.heat.signal(scene.stack, "handle", {"id": "only", "data": "unread"})


def alarm_message(scene):
    scene.create(scalable(trial()))
    scene.hold()
    scene.heat.signal(scene.stack, "policy")


def note_message(scene):
    scene.create(hot(handle=("WaitConditionHandle", {})))
    scene.heat.action(scene.stack, "suspend")
    scene.hold()
    assert scene.heat.request("POST", f"{scene.stack.path}/resources/handle/signal").status_code == 400


def hook_message(scene):
    with scene.held(Point.PARKED):
        scene.create(hot(paused=trial()), environment=hooks(paused="pre-create"), wait=False)
    scene.heat.signal(scene.stack, "paused", {"unset_hook": "pre-create"})


def mark_message(scene):
    scene.create(hot(sick=trial(), well=trial()))
    scene.hold()
    scene.send("PATCH", "/resources/sick", {"mark_unhealthy": True, "resource_status_reason": "It rattles"})


def delete_snapshot_message(scene):
    scene.create(hot(volume=volume()))
    snapshot = scene.snapshot()
    scene.hold()
    scene.send("DELETE", snapshot)


def delete_nested_message(scene):
    scene.create(hot(inner={"type": "inner.yaml"}, kept=trial()), files=nested(port=port()))
    scene.hold()
    links = views.resources(scene.heat, scene.stack)["inner"]["links"]
    (inner,) = [each["href"] for each in links if each["rel"] == "nested"]
    assert scene.heat.request("DELETE", inner).status_code == 204


def check_message(scene):
    scene.create(fragile())
    damage(scene)
    scene.hold()
    scene.send("POST", "/health")


def scheduled_check_message(scene):
    """The second scheduled check, which is to start a repair."""
    scene.create(fragile(), tags=REPAIRED_DAILY)
    damage(scene)
    scene.scheduled_check()
    scene.hold()
    # The next one is then far off. If it were due when the folder is opened, it could stand in for a lost message.
    with scene.rig.clock.in_the_future():
        scene.scheduled_check(wait=False)


def _create_until(scene, point, **more):
    made = 0 if point is Point.UNCLAIMED else 1
    with scene.held(point, lambda: scene.has_event("port CREATE_IN_PROGRESS") and scene.count("ports") == made):
        scene.create(hot(port=port(), **more), wait=False)


def unclaimed_batch(scene):
    _create_until(scene, Point.UNCLAIMED)


def unreported_batch(scene):
    _create_until(scene, Point.UNREPORTED, server=server(), volume=volume())


def outcomes_message(scene):
    _create_until(scene, Point.UNREAD)


def play(rig):
    requests = [create_request, update_request, cancel_request, rollback_request, abandon_request]
    messages = [scheduled_check_message, check_message, signal_message, alarm_message, note_message, hook_message]
    messages += [mark_message, delete_snapshot_message, delete_nested_message]
    batches = [unclaimed_batch, unreported_batch, outcomes_message]
    return play_all(rig, [*messages, *requests, *batches])

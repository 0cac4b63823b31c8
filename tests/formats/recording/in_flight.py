"""Stacks in the middle of each kind of work."""

from recording.rig import Point
from recording.scene import play_all
from recording.templates import (
    REPAIRED_DAILY,
    after,
    attached,
    attr,
    awaiting,
    damage,
    deployed,
    fragile,
    nested,
    on_a_port,
    port,
    resource,
    scalable,
    server,
    trial,
    volume,
)
from tests.support.guest import Agent, attributes, hot, ref


def creating(scene):
    scene.slow_cloud()
    with scene.held(Point.PARKED, lambda: scene.count("servers") and scene.count("volumes")):
        template = hot(inner={"type": "inner.yaml"}, last=after("inner", port()))
        scene.create(template, files=nested(server=server(), volume=volume(), attachment=attached()), wait=False)


def doubting(scene):
    """The cloud made the volume, and its answer was lost."""
    scene.rig.cloud.faults.add("POST", "/volumes$", status=0, when="after")
    with scene.held(Point.PARKED, lambda: scene.count("volumes")):
        scene.create(hot(volume=volume()), wait=False)


def replacing(scene):
    scene.create(on_a_port("one"))
    with scene.held(Point.PARKED, lambda: scene.count("servers") == 2):
        scene.update(on_a_port("two"), wait=False)


def reading(scene):
    """Its resources are made, and an attribute that an output needs is being read."""
    with scene.held(Point.UNCLAIMED, lambda: scene.has_event("last CREATE_COMPLETE")):
        scene.create(hot({"status": attr("port", "status")}, port=port(), last=after("port", port())), wait=False)


def converging(scene):
    """An update that undoes drift has looked at one port, and has yet to look at the other."""
    scene.create(template := hot(missing=port(), drifting=after("missing", port(admin_state_up=False))))
    damage(scene)
    with scene.held(Point.UNCLAIMED, lambda: scene.has_event("Replaces")):
        scene.update(template, wait=False, converge=True)
    scene.own = {"template": template}


def failing(scene):
    """An update that has yet to fail, and must then roll back."""
    scene.create(hot(port=port(admin_state_up=False)))
    with scene.held(Point.UNREAD):
        template = hot(port=port(admin_state_up=True), bad=after("port", trial(fail=True)))
        scene.update(template, wait=False, disable_rollback=False)
    scene.own = scene.facts["before"]["own"] | {"disable_rollback": False}


def rolling_back(scene):
    scene.create(on_a_port("one"))
    with scene.held(Point.UNCLAIMED, lambda: scene.has_event("in use again")):
        scene.update(on_a_port("two", bad=after("server", trial(fail=True))), wait=False, disable_rollback=False)
    scene.own = scene.facts["before"]["own"] | {"disable_rollback": False}


def rolling(scene):
    """A rolling update, in the pause after its first batch."""

    def template(value):
        group = resource("OS::Heat::ResourceGroup", count=2, resource_def=trial(value=value))
        policy = {"rolling_update": {"max_batch_size": 1, "pause_time": 600}}
        return hot({"values": attr("group", "output")}, group=group | {"update_policy": policy})

    scene.create(template("one"))
    with scene.held(Point.PARKED):
        scene.update(template("two"), wait=False)


def cleaning_up(scene):
    """The root has yet to delete a resource that its template dropped, and the old subnet of a nested stack."""

    def files(cidr):
        return nested(
            network=resource("OS::Neutron::Net"),
            subnet=resource("OS::Neutron::Subnet", network=ref("network"), cidr=cidr),
            port=resource("OS::Neutron::Port", network=ref("network"), fixed_ips=[{"subnet": ref("subnet")}]),
        )

    scene.create(hot(inner={"type": "inner.yaml"}, dropped=after("inner", port())), files=files("10.1.0.0/24"))
    with scene.held(Point.UNCLAIMED, lambda: scene.has_event("DELETE_IN_PROGRESS")):
        scene.update(hot(inner={"type": "inner.yaml"}), files=files("10.2.0.0/24"), wait=False)


def deleting(scene):
    scene.create(on_a_port(inner={"type": "inner.yaml"}), files=nested(volume=volume()))
    scene.slow_cloud()
    with scene.held(Point.PARKED):
        scene.heat.delete(scene.stack, wait=False)


def revoking(scene):
    """Nothing is left of it but its credential."""
    scene.create(hot(port=port()))
    with scene.held(Point.UNCLAIMED, lambda: scene.has_event("port DELETE_COMPLETE")):
        scene.heat.delete(scene.stack, wait=False)


def adopting(scene):
    files = nested(volume=volume(), port=after("volume", port()))
    scene.create(hot(inner={"type": "inner.yaml"}, last=after("inner", port())), files=files)
    with scene.held(Point.UNREAD, lambda: scene.status() == "ADOPT_IN_PROGRESS"):
        scene.abandon_and_adopt(wait=False)


def restoring(scene):
    """The volume is being restored, and the server has yet to be."""
    scene.create(hot(volume=volume(), server=after("volume", server())))
    snapshot = scene.snapshot()
    scene.slow_cloud()
    with scene.held(Point.PARKED):
        scene.send("POST", f"{snapshot}/restore")


def _wait_for_a_second_signal(scene):
    with scene.held(Point.PARKED, lambda: scene.has_event("SIGNAL_COMPLETE")):
        scene.create(awaiting(2), wait=False)
        handle = attributes(scene.heat, scene.stack, "handle")
        scene.heat.signal(scene.stack, "handle", {"id": "first", "data": "before"})
    scene.facts["handed"] = {name: handle[name] for name in ("token", "endpoint")}


def waiting(scene):
    """A wait condition lasts 12 hours at most, so one that is to be still waiting must begin in the future."""
    with scene.rig.clock.in_the_future():
        _wait_for_a_second_signal(scene)


def overdue(scene):
    _wait_for_a_second_signal(scene)


def deploying(scene):
    def is_offered():
        begun = scene.has_event("deployment CREATE_IN_PROGRESS")
        return begun and scene.send("GET", "/resources/server/metadata").json()["metadata"]["deployments"]

    with scene.held(Point.PARKED, is_offered):
        scene.create(deployed(server=("DeployedServer", {})), wait=False)
    scene.facts["agent"] = attributes(scene.heat, scene.stack, "server")["os_collect_config"]
    scene.facts["config"] = Agent(scene.facts["agent"]).take()


def scaling(scene):
    scene.create(scalable(port()))
    with scene.held(Point.UNREAD, lambda: scene.count("ports") == 2):
        scene.heat.signal(scene.stack, "policy")


def repairing(scene):
    """One port is about to be put right. That the other must be replaced is noted only in the repair itself."""
    scene.create(hot(drifting=port(admin_state_up=False), missing=after("drifting", port())), tags=REPAIRED_DAILY)
    damage(scene)
    scene.scheduled_check()
    with scene.held(Point.UNCLAIMED, lambda: scene.has_event("Repairing")):
        scene.scheduled_check()


def restarting(scene):
    """One resource that depends on the server is deleted. Another is about to be, and the server comes last."""
    scene.create(
        hot(
            {"server": attr("follower", "value")},
            server=server(),
            follower=("Value", {"value": ref("server")}),
            restarter=("HARestarter", {"InstanceId": ref("server")}),
            dependant=after("server", port()),
            bystander=port(),
        )
    )
    scene.facts["before"] = {"ids": scene.ids()}
    scene.facts["alarm"] = attributes(scene.heat, scene.stack, "restarter")["AlarmUrl"]
    with scene.held(Point.UNCLAIMED, lambda: scene.has_event("dependant DELETE_IN_PROGRESS")):
        scene.heat.signal(scene.stack, "restarter")


def snapshotting(scene):
    scene.create(hot(server=server(), volume=volume()))
    scene.slow_cloud()
    with scene.held(Point.PARKED, lambda: scene.count("images") and scene.count("backups")):
        scene.snapshot(wait=False)


def deleting_snapshot(scene):
    scene.create(hot(server=server()))
    snapshot = scene.snapshot()
    with scene.held(Point.UNCLAIMED):
        scene.send("DELETE", snapshot)


def checking(scene):
    """One port has been seen, and the other is to be asked about again."""
    scene.create(fragile())
    damage(scene)
    scene.rig.cloud.faults.add("GET", scene.ids()["missing"], status=503)
    with scene.held(Point.PARKED):
        scene.send("POST", "/health")
    assert scene.health()["checking"]


def play(rig):
    operations = [waiting, overdue, deploying, creating, doubting, replacing, failing, rolling_back, rolling]
    operations += [reading, converging, cleaning_up, deleting, revoking, adopting, restoring]
    return play_all(rig, [*operations, scaling, repairing, restarting, snapshotting, deleting_snapshot, checking])

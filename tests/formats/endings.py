"""How each recorded stack must go on. An ending has the name of its stack, and of its scene in `recording`.

It is given a `Stored`, and leaves the stack at rest with its own template applied, or deleted.
"""

import json

from tests.formats import views
from tests.support.guest import Agent, inputs, reach

# At rest


def nesting(stack):
    stack.is_as_recorded()
    assert stack.get("/export")["environment"]["parameters"] == {"key": "hidden-value"}
    masked = {each["output_key"]: each["output_value"] for each in stack.get("?mask=true")["stack"]["outputs"]}
    assert masked == stack.outputs() | {"password": "******"}
    salted = stack.recorded["own"] | {"parameters": {"key": "another"}}
    shown = stack.heat.request("PUT", f"{stack.stack.path}/preview", salted).json()["resource_changes"]["replaced"]
    assert [(each["before"], each["after"]) for each in shown[0]["changes"]] == [("******", "******")]
    assert stack.get("/resources/password/metadata") == {"metadata": {"purpose": "kept"}}
    assert stack.plan() == {}
    stack.apply_own_template()
    stack.keeps_its_ids()
    assert stack.outputs() == stack.recorded["state"]["outputs"] | {"words": ["w0", "w2"]}


def serving(stack):
    stack.is_as_recorded()
    ids = stack.ids()
    (config,) = Agent(stack.rehosted(stack.recorded["agent"])).poll()["deployments"]
    deployment = stack.heat.get(f"/software_deployments/{ids['deployment']}")["software_deployment"]
    assert (deployment["status"], deployment["config_id"], config["config"]) == ("COMPLETE", config["id"], "echo hello")
    assert stack.plan() == {}
    stack.apply_own_template()
    stack.keeps_its_ids()
    stack.has_its_port()
    assert stack.outputs() == stack.recorded["state"]["outputs"]
    assert stack.row("floatingips", "floating")["port_id"] == ids["port"]
    (attachment,) = stack.heat.cloud.block_storage.get_volume(ids["volume"]).attachments
    assert attachment["server_id"] == ids["server"]


def _scales_to(stack, size):
    stack.awaits(lambda: stack.outputs()["size"], size)
    stack.awaits_event("UPDATE_COMPLETE Stack UPDATE", times=size - 1)
    assert sum(name.startswith("group/") for name in stack.ids()) == size
    stack.keeps_its_ids()
    stack.ends("CREATE_COMPLETE")


def scaled(stack):
    stack.is_as_recorded()
    assert stack.plan() == {}
    stack.as_guest("POST", stack.recorded["state"]["outputs"]["alarm"])
    _scales_to(stack, 3)


def handles(stack):
    stack.is_as_recorded()
    handed = stack.rehosted(stack.recorded["handed"])
    stack.as_guest("POST", handed["token"]["endpoint"], {"id": "late", "data": "token"}, handed["token"]["token"])
    stack.as_guest("POST", handed["signed"], {"id": "late", "data": "signed"})
    _, headers = reach(handed["login"], "orchestration")
    stack.as_guest("POST", handed["login"]["alarm_url"], {"id": "late", "data": "login"}, headers["X-Auth-Token"])
    stack.as_guest("PUT", handed["aws"], {"UniqueId": "late", "Data": "aws", "Status": "SUCCESS", "Reason": "Done"})
    stack.awaits_event("SIGNAL_COMPLETE", times=5)
    signals = {name: stack.get(f"/resources/{name}/metadata")["metadata"] for name in handed}
    assert signals.pop("aws")["late"]["Data"] == "aws"
    assert signals["token"]["early"]["data"] == "kept"
    assert [each["late"]["data"] for each in signals.values()] == list(signals)


def external(stack):
    stack.is_as_recorded()


def adopted(stack):
    stack.is_as_recorded()


def restored(stack):
    stack.is_as_recorded()
    assert stack.get(f"/snapshots/{stack.recorded['snapshot']}")["snapshot"]["status"] == "COMPLETE"
    _is_restored(stack)


def _is_restored(stack):
    saved = stack.get(f"/snapshots/{stack.recorded['snapshot']}")["snapshot"]["data"]["resources"]
    image = stack.heat.cloud.compute.get_server(stack.ids()["server"]).image.id
    assert image == saved["server"]["resource_data"]["snapshot_image_id"]


def suspended(stack):
    stack.is_as_recorded()
    assert stack.row("servers", "inner/server")["status"] == "SUSPENDED"
    stack.heat.action(stack.stack, "resume")
    assert stack.row("servers", "inner/server")["status"] == "ACTIVE"
    stack.keeps_its_ids()


def _finds_the_damage(stack, checks):
    stack.awaits(lambda: stack.health()["checks"], checks)
    found = {each["resource_path"]: (each["finding"], each["times_seen"]) for each in stack.health()["findings"]}
    assert found == {"drifting": ("drift", checks), "missing": ("missing", checks)}
    stack.ends("CREATE_COMPLETE")
    assert stack.plan() == {"replaced": ["missing"]}
    stack.apply_own_template(converge=True)
    _is_mended(stack)


def _is_mended(stack):
    stack.keeps_its_ids(but=["missing"])
    assert stack.row("ports", "drifting")["admin_state_up"] is False


def findings(stack):
    stack.is_as_recorded()
    recorded = stack.recorded["health"]
    findings = [each | {"added": [], "names": {}} for each in recorded["findings"]]
    assert stack.health().items() >= (recorded | {"findings": findings}).items()
    assert stack.heat.request("POST", f"{stack.stack.path}/health").status_code == 202
    _finds_the_damage(stack, checks=2)


def watched(stack):
    stack.awaits_event("UPDATE_IN_PROGRESS Repairing drifting, missing")
    stack.ends("UPDATE_COMPLETE")
    _is_mended(stack)


def failed_then_mended(stack):
    stack.is_as_recorded()
    stack.apply_own_template()
    stack.keeps_its_ids()
    stack.has_its_port()
    assert stack.get("/resources/last")["resource"]["attributes"]["output"] == "two"


def failed_then_undone(stack):
    stack.is_as_recorded()
    stack.apply_own_template()
    # The first server comes back. The first port of that name cannot, so its successor is changed.
    assert stack.ids() == stack.recorded["before"]["ids"] | {"gone": stack.recorded["ids"]["gone"]}
    stack.has_its_port()
    assert stack.row("ports", "gone")["admin_state_up"] is True


def _replaces_the_sick_one(stack):
    assert stack.plan() == {"replaced": ["sick"]}
    stack.apply_own_template()
    stack.keeps_its_ids(but=["sick"])


def marked(stack):
    stack.is_as_recorded()
    _replaces_the_sick_one(stack)


def paused(stack):
    stack.is_as_recorded()
    stack.heat.signal(stack.stack, "second", {"unset_hook": "pre-update"})
    _updates_in_place(stack)
    assert stack.outputs() == {"value": "two"}


# In flight


def _finishes(stack, status):
    stack.ends(status)
    stack.keeps_its_ids()
    stack.keeps_its_objects()


def _creates(stack):
    _finishes(stack, "CREATE_COMPLETE")


def _updates_in_place(stack):
    _finishes(stack, "UPDATE_COMPLETE")


def waiting(stack):
    stack.is_as_recorded()
    handed = stack.recorded["handed"]
    stack.as_guest("POST", handed["endpoint"], {"id": "second", "data": "after"}, handed["token"])
    _creates(stack)
    assert json.loads(stack.outputs()["data"]) == {"first": "before", "second": "after"}


def overdue(stack):
    assert "1 of 2 signals arrived" in stack.ends("CREATE_FAILED")
    stack.heat.delete(stack.stack)


def deploying(stack):
    stack.is_as_recorded()
    agent, config = Agent(stack.rehosted(stack.recorded["agent"])), stack.recorded["config"]
    assert agent.fresh() == [config]
    stack.as_guest("POST", inputs(config)["deploy_signal_id"], {"deploy_status_code": 0, "result": "fine"})
    _creates(stack)
    assert stack.outputs() == {"result": "fine"}


def creating(stack):
    _creates(stack)
    assert stack.row("volumes", "inner/volume")["status"] == "in-use"


doubting = _creates


def reading(stack):
    _creates(stack)
    assert stack.outputs() == {"status": "DOWN"}


def replacing(stack):
    stack.ends("UPDATE_COMPLETE")
    assert stack.ids()["server"] != stack.recorded["before"]["ids"]["server"]
    stack.keeps_its_ids()
    stack.has_its_port()


def failing(stack):
    stack.ends("ROLLBACK_COMPLETE")
    stack.has_its_earlier_ids()
    assert stack.row("ports", "port")["admin_state_up"] is False


def rolling_back(stack):
    stack.ends("ROLLBACK_COMPLETE")
    stack.has_its_earlier_ids()
    stack.has_its_port()


def rolling(stack):
    _updates_in_place(stack)
    assert stack.outputs() == {"values": ["two", "two"]}


def cleaning_up(stack):
    stack.ends("UPDATE_COMPLETE")
    stack.keeps_its_ids(but=["dropped"])


def deleting(stack):
    stack.ends("DELETE_COMPLETE")


revoking = deleting


def adopting(stack):
    _finishes(stack, "ADOPT_COMPLETE")
    assert stack.objects() == stack.recorded["objects"]


def restoring(stack):
    _finishes(stack, "RESTORE_COMPLETE")
    _is_restored(stack)


def scaling(stack):
    _scales_to(stack, 2)
    stack.keeps_its_objects()
    stack.as_guest("POST", stack.recorded["state"]["outputs"]["alarm"])
    _scales_to(stack, 3)


def repairing(stack):
    stack.ends("UPDATE_COMPLETE")
    _is_mended(stack)


def converging(stack):
    _updates_in_place(stack)
    assert stack.ids()["missing"] != stack.recorded["before"]["ids"]["missing"]
    assert stack.row("ports", "drifting")["admin_state_up"] is False


def restarting(stack):
    stack.ends("UPDATE_COMPLETE")
    stack.keeps_its_ids(but=["server", "dependant"])
    assert stack.outputs() == {"server": stack.ids()["server"]}
    stack.as_guest("POST", stack.recorded["alarm"], {"state": "ok"})
    stack.awaits_event("restarter SIGNAL_COMPLETE", times=2)


def snapshotting(stack):
    _finishes(stack, "SNAPSHOT_COMPLETE")
    (snapshot,) = stack.get("/snapshots")["snapshots"]
    assert (snapshot["id"], snapshot["name"], snapshot["status"]) == (stack.recorded["snapshot"], "saved", "COMPLETE")


def deleting_snapshot(stack):
    stack.awaits(lambda: list(stack.objects()), list(stack.ids().values()))
    assert stack.get("/snapshots") == {"snapshots": []}
    stack.ends("SNAPSHOT_COMPLETE")
    stack.keeps_its_ids()


def checking(stack):
    _finds_the_damage(stack, checks=1)


# Unread

create_request = unclaimed_batch = unreported_batch = outcomes_message = claimed_message = lost_message = _creates
hook_message, abandon_request, delete_snapshot_message = _creates, deleting, deleting_snapshot
check_message, scheduled_check_message = checking, watched


def update_request(stack):
    stack.ends("UPDATE_COMPLETE")
    stack.keeps_its_ids(but=["dropped"])
    assert stack.row("ports", "kept")["admin_state_up"] is True


def cancel_request(stack):
    assert "cancelled" in stack.ends("UPDATE_FAILED")
    assert "unreached" not in stack.ids()
    stack.heat.wait_resource(stack.stack, "begun", "CREATE_COMPLETE")
    stack.apply_own_template()
    _updates_in_place(stack)


def rollback_request(stack):
    stack.ends("ROLLBACK_COMPLETE")
    stack.has_its_earlier_ids()


def signal_message(stack):
    _creates(stack)
    assert json.loads(stack.outputs()["data"]) == {"only": "unread"}


def alarm_message(stack):
    _scales_to(stack, 2)


def note_message(stack):
    stack.awaits_event("Cannot signal resource during SUSPEND")
    stack.heat.action(stack.stack, "resume")
    stack.keeps_its_ids()


def mark_message(stack):
    assert stack.heat.wait_resource(stack.stack, "sick", "CHECK_FAILED")["resource_status_reason"] == "It rattles"
    _replaces_the_sick_one(stack)


def delete_nested_message(stack):
    stack.awaits(lambda: sorted(views.resources(stack.heat, stack.stack)), ["inner", "kept"])
    assert stack.objects() == {}
    stack.apply_own_template()
    stack.keeps_its_ids(but=["inner", "inner/port"])

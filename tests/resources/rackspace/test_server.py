import dataclasses
import os
import signal
from pathlib import Path

import pytest

from chalicelib.cloud import addresses
from chalicelib.resources import registry
from chalicelib.resources.properties import normalise
from chalicelib.resources.rackspace import server, ssh
from chalicelib.resources.software import mime
from chalicelib.settings import settings
from tests.resources.harness import unique
from tests.resources.rackspace.drive import BASE, TYPE, Drive, allow_loopback
from tests.resources.rackspace.sshd import OpenSsh, Paramiko
from tests.support.waiting import until

COUNTS = '#!/bin/sh\necho ran >>"$HOME/runs"\n'
WAITS = COUNTS + 'while [ ! -e "$HOME/go" ]; do sleep 0.05; done\n'


@pytest.fixture
def machine(tmp_path, monkeypatch):
    tools = os.environ.get("LATENT_TEST_OPENSSH")  # Set by `make test-ssh`.
    machine = OpenSsh(Path(tools)) if tools else Paramiko(tmp_path)
    monkeypatch.setattr(ssh, "PORT", machine.port)
    allow_loopback(monkeypatch)
    yield machine
    (machine.home / "go").touch()
    machine.close()


@pytest.fixture
def drive(bench, machine, monkeypatch):
    drive = Drive(bench, machine, monkeypatch)
    yield drive
    drive.subject.stored["state"] = {}


def test_installs_seeds_and_runs_the_script(drive, machine, bench):
    pair = bench.create("OS::Nova::KeyPair", {"name": unique(), "public_key": ssh.new_key()[1]})
    subject = drive.start(user_data=COUNTS, key_name=pair, personality={"/etc/motd": "hello"})
    subject.metadata = {"role": "web"}
    assert drive.finish().ending.value == "done"

    (sent,) = drive.sent
    assert not sent.keys() & {"key_name", "user_data"}
    assert machine.authorized.splitlines() == [subject.stored["data"]["public_key"], pair.props["public_key"]]
    assert [call for call in machine.calls() if call.startswith("cloud-init")] == [
        f"cloud-init {stage}" for stage in ("init --local", "init", "modules --mode=config", "modules --mode=final")
    ]
    assert any(call.startswith("apt-get") and "cloud-init" in call for call in machine.calls())
    parts = mime.split((machine.folder / "var/lib/cloud/seed/nocloud/user-data").read_text())
    assert {part.filename: part.content for part in parts}["cfn-init-data"] == '{"role": "web"}'
    assert "x-shellscript" not in [part.subtype for part in parts], "cloud-init would run the script as well"
    assert (machine.home / "runs").read_text() == "ran\n"
    assert subject.attribute("distro") == "ubuntu"
    assert subject.attribute("privateIPv4").startswith("10.0.")


def test_a_server_with_nothing_to_run_is_not_logged_in_to(drive, machine):
    drive.distro = "arch"
    drive.start()
    assert (drive.finish().ending.value, machine.sessions) == ("done", 0)


def test_rpm_distributions_fall_back_to_pip_for_cfn_tools(drive, machine):
    drive.distro = "fedora"
    machine.stand_in("dnf", 'case "$*" in *heat-cfntools*) exit 1;; esac')
    machine.stand_in("pip", ': >"$DESTDIR/opt/heat-cfntools/bin/cfn-signal"')
    machine.stand_in("python3", 'mkdir -p "$3/bin" && cp "$DESTDIR/bin/pip" "$3/bin/"')
    drive.start(user_data="#cloud-config\n{}", user_data_format="RAW")
    assert drive.finish().ending.value == "done"
    assert "pip install heat-cfntools" in machine.calls()
    assert (machine.folder / "opt/aws/bin/cfn-signal").exists()
    assert (machine.folder / "var/lib/cloud/seed/nocloud/user-data").read_text() == "#cloud-config\n{}"


@pytest.mark.parametrize(("tool", "status"), [("apt-get", 100), ("cloud-init", 1)])
def test_a_failed_setup_names_its_log(drive, machine, tool, status):
    machine.stand_in(tool, f"echo broken; exit {status}")
    drive.start(user_data=COUNTS)
    assert drive.finish().message == (
        f"The cloud-init script exited with status {status}. See /root/heat-script.log on the server."
    )
    assert "broken" in (machine.home / "heat-script.log").read_text()
    assert not (machine.home / "runs").exists()


def test_a_failed_user_script_names_its_log(drive, machine):
    machine.stand_in("cloud-init", "exit 2")  # Only warnings.
    drive.start(user_data="echo no first line; exit 7")
    assert (
        drive.finish().message == "The user_data script exited with status 7. See /root/cfn-userdata.log on the server."
    )
    assert (machine.home / "cfn-userdata.log").read_text() == "no first line\n"


def test_lost_outcomes_never_run_the_script_twice(drive, machine):
    subject = drive.start(user_data=WAITS)
    until(lambda: drive.step() and "host_key" in subject.stored["state"])
    for _ in range(3):
        assert drive.step(keep=False).ending.value == "waiting"
    (machine.home / "go").touch()
    assert drive.finish().ending.value == "done"
    assert (machine.home / "runs").read_text() == "ran\n"


def test_a_timeout_says_what_was_awaited(drive, machine):
    drive.start(user_data=WAITS)
    drive.step()
    keys, machine.authorized = machine.authorized, ""
    drive.to("waiting")
    assert "did not accept root's key" in drive.step(keep=False, left=0).message
    machine.authorized = keys
    drive.to("waiting")
    outcome = drive.step(left=0)
    assert (outcome.error, outcome.message[:40]) == ("Timeout", "Timed out: the scripts are still running")


def test_a_script_that_dies_is_noticed(drive, machine):
    drive.start(user_data=WAITS)
    drive.to("waiting")
    until((machine.home / "runs").exists)
    (pid,) = machine.home.glob(".latent/*/started/pid")
    os.killpg(int(pid.read_text()), signal.SIGKILL)
    pid.write_text("2147483646")  # As after a reboot, whether or not anything here reaps the dead.
    assert "cut short" in drive.finish().message


def test_the_host_key_is_pinned_before_anything_is_sent(drive, machine):
    subject = drive.start(user_data=COUNTS)
    until(lambda: drive.step() and "host_key" in subject.stored["state"])
    machine.new_host_key()
    assert "host key at 127.0.0.1 has changed" in drive.finish().message
    assert machine.sessions == 0


def test_a_private_address_is_refused(drive, machine, monkeypatch):
    monkeypatch.setattr(addresses, "settings", lambda: dataclasses.replace(settings(), private_hosts=""))
    drive.start(user_data=COUNTS)
    assert "127.0.0.1 is not public" in drive.finish().message
    assert machine.sessions == 0


def test_a_rebuild_sets_the_server_up_again(drive, machine, bench):
    subject = drive.start(user_data=COUNTS)
    drive.finish()
    image = bench.cloud.post(
        "compute", f"/servers/{subject.id}/action", {"createImage": {"name": unique()}}, microversion="2.45"
    )
    until(lambda: bench.cloud.get("image", f"/images/{image['image_id']}")["status"] == "active")
    machine.new_host_key()
    subject.stored["state"] = {}
    try:
        subject.update({"image": image["image_id"]})
    finally:
        bench.cloud.delete("image", f"/images/{image['image_id']}")
    assert (machine.home / "runs").read_text() == "ran\nran\n"


RACK, MANAGED = "rackconnect_automation_status", "rax_service_level_automation"


def test_automation_is_awaited_in_order(drive, machine):
    subject = drive.start(["rack_connect", "rax_managed"], user_data=COUNTS)
    rack, managed = "RackConnect automation has not finished", "Managed Cloud automation has not finished"
    assert drive.to("waiting").message == rack
    for report, awaited in [
        ({RACK: "DEPLOYING"}, rack),
        ({RACK: "DEPLOYED"}, managed),
        ({MANAGED: "In Progress"}, managed),
    ]:
        drive.report(**report)
        assert drive.step().message == awaited
    assert "host_key" not in subject.stored["state"]
    drive.report(**{MANAGED: "Complete"})
    assert drive.finish().ending.value == "done"


def test_unprocessable_goes_on_with_one_warning(drive):
    subject = drive.start(["rack_connect"], user_data=COUNTS)
    drive.to("waiting")
    drive.report(**{RACK: "UNPROCESSABLE", "rackconnect_unprocessable_reason": "no route"})
    assert drive.finish().ending.value == "done"
    assert subject.notes == ["Warning: RackConnect cannot process this server: no route"]


def test_automation_failures(drive):
    drive.start(["rack_connect", "rax_managed"])
    drive.to("waiting")
    for report, message in [
        ({RACK: "FAILED"}, "RackConnect automation FAILED"),
        ({RACK: "ODD"}, "Unknown RackConnect automation status: ODD"),
        ({RACK: "DEPLOYED", MANAGED: "Build Error"}, "Managed Cloud automation failed"),
        ({MANAGED: "Odd"}, "Unknown Managed Cloud automation status: Odd"),
    ]:
        drive.report(**report)
        outcome = drive.step(keep=False)
        assert (outcome.ending.value, outcome.message) == ("failed", message)


def test_what_cannot_be_set_up_is_refused_before_anything_is_made(drive):
    drive.distro = "arch"
    drive.start(user_data=COUNTS, personality={"/a": "", "/b": ""})
    assert "not arch" in drive.finish().message
    drive.limit = 2
    assert "greater than 1 entries" in drive.finish().message
    assert drive.sent == []


@pytest.mark.parametrize(
    ("props", "complaint"),
    [
        ({"personality": {server.AUTHORIZED_KEYS: "key"}}, "use key_name"),
        ({"image": None, "user_data": "x", "block_device_mapping_v2": [{"volume_id": "v"}]}, "bootable volume"),
    ],
)
def test_validation(props, complaint):
    kind = registry.get(TYPE)
    ((_, message),) = kind.validate(normalise(kind.properties, BASE | props)[0])
    assert complaint in message

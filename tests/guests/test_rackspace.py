import shlex

from chalicelib.resources.rackspace import ssh
from tests.guests.machine import PATIENCE, Machine
from tests.resources.conftest import bench, real_cloud, shared_bench  # noqa: F401
from tests.resources.rackspace.drive import Drive, allow_loopback
from tests.support.waiting import until

INIT = {"AWS::CloudFormation::Init": {"config": {"files": {"/root/from-metadata": {"content": "café"}}}}}


def test_a_server_without_cloud_init_is_set_up_over_ssh(bench, monkeypatch, request):  # noqa: F811
    machine = Machine("bare", None, exposed=22)
    request.addfinalizer(machine.stop)
    monkeypatch.setattr(ssh, "PORT", machine.port)
    allow_loopback(monkeypatch)
    drive = Drive(bench, machine, monkeypatch)
    drive.distro = "debian"
    subject = drive.start(user_data="#!/bin/sh -e\n/opt/aws/bin/cfn-init\necho ran >>/root/runs\n", admin_user="ops")
    subject.metadata = INIT
    until(lambda: drive.step() and drive.sent)
    # Nova would have put the personality file on the disk.
    inject = f"mkdir -p /root/.ssh; printf %s {shlex.quote(machine.authorized)} >/root/.ssh/authorized_keys"
    assert machine.run(f"{inject}; command -v cloud-init cfn-init || true") == ""

    outcome = drive.finish(patience=PATIENCE, pause=10)
    subject.stored["state"] = {}
    assert outcome.ending.value == "done", machine.run("tail -n 40 /root/*.log")
    assert machine.run("cat /root/runs /root/from-metadata; id -un ops") == "ran\ncaféops\n"

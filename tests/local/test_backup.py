"""Backups, restores and moves of a folder that a real server filled. Stock moto stands in for AWS."""

import contextlib
import json
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from moto import mock_aws

from chalicelib.cli.main import main
from chalicelib.local import folder, unlocking
from chalicelib.local.aws import environment
from chalicelib.local.backup import stages
from chalicelib.local.database import Database
from chalicelib.local.key_file import KeyFile
from chalicelib.local.runtime import SCHEDULED_EVENT
from chalicelib.local.shipped import chalice_module
from chalicelib.store import aws, freeze, items, keyring, roots
from tests.formats.folders import database, restored
from tests.formats.stored import Stored
from tests.formats.test_stacks import FOLDERS, HERE, follow
from tests.support import stage
from tests.support.guest import attributes, hot, ref
from tests.support.heat import Heat
from tests.support.server import Server
from tests.support.waiting import until

pytestmark = pytest.mark.simulated

NET = {"type": "OS::Neutron::Net"}
WAITING = hot(
    {"secret": ref("secret")},
    secret=("RandomString", {}),
    net=NET,
    handle=("WaitConditionHandle", {}),
    wait=("WaitCondition", {"handle": ref("handle"), "timeout": 3000}),
) | {"description": os.urandom(50_000).hex()}  # Large enough for the bucket.


def run(*args, fails=None):
    done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == (1 if fails else 0) and (fails or "") in done.output, done.output
    return done.output


def at(server):
    return "--state", server.state, "--key-file", server.key


@pytest.fixture(scope="module")
def saved(latent, tmp_path_factory):
    """A stopped server with a stack that waits, and the backups that were made while it was creating others."""
    server = Server(tmp_path_factory.mktemp("saved"), f"{latent.url}/cloud/identity/v3")
    files, enough = [server.state.with_name(f"{number}.backup") for number in range(5)], threading.Event()
    with server, ThreadPoolExecutor() as pool:
        heat = Heat(server, latent.login("alt"))
        stack = heat.create(WAITING, wait=False)
        heat.wait_resource(stack, "net", "CREATE_COMPLETE")
        changed = heat.create(hot(net=NET), tags="latent:check=1s,latent:repair")
        handle, secret = attributes(heat, stack, "handle"), heat.resource(stack, "secret")["attributes"]["value"]

        def load():
            while not enough.is_set():
                heat.create(hot(**{f"r{number}": ("None", {}) for number in range(150)}), wait=False)

        loading = pool.submit(load)
        try:
            for file in files:
                run("backup", *at(server), "--out", file)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(folder, "_LOCK_SECONDS", 0.1)
                for command in (["restore", files[0]], ["rotate-key"], ["backup", "--freeze", "--out", files[0]]):
                    run(*command, *at(server), fails="is in use")
        finally:
            enough.set()
        loading.result()
        heat.delete(changed)
    yield SimpleNamespace(
        server=server, files=files, stack=stack, handle=handle, secret=secret, heat=heat, deleted_since=changed
    )
    heat.cloud.network.delete_network(next(each for each in heat.cloud.network.networks() if stack.name in each.name))


@pytest.fixture
def other(saved, tmp_path):
    """A server, not started, with the same key and no state."""
    server = Server(tmp_path, saved.server.auth_url)
    shutil.copy(saved.server.key, server.key)
    server.port = saved.server.port
    return server


@pytest.fixture
def copy(saved, other):
    shutil.copytree(saved.server.state, other.state)
    return other


def goes_on(server, saved):
    """The URL that a guest was given before still works, and every stack finishes."""
    heat = Heat(server, saved.heat.login)
    assert heat.request("POST", saved.handle["endpoint"], {}, headers={"X-Auth-Token": saved.handle["token"]}).ok
    heat.wait(saved.stack, "CREATE_COMPLETE")
    assert heat.outputs(saved.stack) == {"secret": saved.secret}
    assert heat.get(f"{saved.stack.path}/template")["description"] == WAITING["description"]
    for each in heat.get("/stacks")["stacks"]:
        heat.wait(type(saved.stack)(each["stack_name"], each["id"]), "CREATE_COMPLETE")
    return heat


def test_a_backup_made_under_load_is_restored_and_goes_on(saved, other):
    assert saved.server.url in run("restore", saved.files[-1], *at(other))
    assert "is free" in run("serve", "--check", *at(other), "--auth-url", other.auth_url)
    with other:
        heat = goes_on(other, saved)
        until(lambda: "revoked since. It waits for its owner" in heat.show(saved.deleted_since)["stack_status_reason"])
        assert not [each for each in heat.cloud.network.networks() if saved.deleted_since.name in each.name]


def test_each_backup_is_of_one_moment_and_shows_nothing(saved, tmp_path):
    for file in saved.files:
        assert saved.stack.name.encode() not in file.read_bytes() and file.stat().st_mode & 0o777 == 0o600
        run("restore", file, "--state", tmp_path / file.name, "--key-file", saved.server.key)
        with database(tmp_path / file.name / "aws.sqlite") as sql:
            rows = [
                (pk.partition("#"), sk, json.loads(item))
                for pk, sk, item in sql.execute("SELECT pk, sk, item FROM items")
            ]
        # A commit writes a root's head and its events together.
        counted = {root: int(item["number"]["N"]) for (_, _, root), sk, item in rows if sk == "head"}
        pages = {root: int(sk) for (kind, _, root), sk, _ in sorted(rows, key=lambda row: row[1]) if kind == "events"}
        assert pages == {root: number for root, number in counted.items() if number}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "damaged or cut short"),
        (lambda data: data[: len(data) // 2], "damaged or cut short"),
        (lambda data: data[:40], "damaged or cut short"),
        (lambda data: data + b"\n", "damaged or cut short"),
        (lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "damaged or cut short"),
        (lambda data: b"", "not a backup"),
        (lambda data: data.replace(b"backup 1", b"backup 2", 1), "newer Latent"),
    ],
)
def test_a_damaged_file_is_refused_and_nothing_is_made(saved, other, damage, message):
    (file := other.state.with_name("damaged")).write_bytes(damage(saved.files[0].read_bytes()))
    run("restore", file, *at(other), fails=message)
    assert not other.state.exists()


def test_a_wrong_or_missing_key_is_refused(saved, other):
    other.key.write_text(os.urandom(32).hex())
    run("restore", saved.files[0], *at(other), fails="does not hold it")
    other.key.unlink()
    run("restore", saved.files[0], *at(other), fails="there is no")
    assert not other.state.exists() and not other.key.exists()


def test_nothing_is_overwritten_by_mistake(saved, copy, tmp_path):
    run("restore", saved.files[0], *at(copy), fails="would be lost")
    run("backup", *at(copy), "--out", copy.key, fails="is not a backup")
    run("backup", "--state", tmp_path / "typo", "--key-file", copy.key, "--out", tmp_path / "x", fails="not a state")
    assert not (tmp_path / "typo").exists()


def test_a_frozen_folder_is_not_served_until_it_is_thawed_or_restored(saved, copy, tmp_path):
    serve = "serve", *at(copy), "--auth-url", copy.auth_url
    run("backup", *at(copy), "--out", tmp_path / "last", "--freeze")
    run(*serve, fails="is frozen")
    run("thaw", "--yes", *at(copy))
    run(*serve, "--check")
    run("backup", *at(copy), "--out", tmp_path / "last", "--freeze")
    run("restore", saved.files[0], *at(copy))
    run(*serve, "--check")
    assert len(list(copy.state.glob("aws.sqlite.replaced-*"))) == 1


def test_a_simulated_cloud_is_saved_with_its_stacks(latent, tmp_path):
    run("backup", *at(latent), "--out", tmp_path / "file")
    run("restore", tmp_path / "file", "--state", tmp_path / "state", "--key-file", latent.key)
    with database(tmp_path / "state/cloud.sqlite") as sql:
        assert (Heat(latent).project,) in sql.execute("SELECT id FROM rows WHERE kind = 'projects'").fetchall()


@pytest.fixture
def prod(saved, monkeypatch):
    """The stage `prod`, with this process as a warm function of it."""

    def forget():
        aws.client.cache_clear()
        keyring.forget()

    monkeypatch.setattr(freeze, "FRESH", 0)
    monkeypatch.setattr(stages, "time", SimpleNamespace(time=time.time, sleep=lambda seconds: None))
    with mock_aws(), environment(stage.deploy("prod", saved.server.auth_url)):
        forget()
        keyring.current()  # A key of its own, which the move must make it forget.
        assert not freeze.reason()
        yield
    forget()


def versions():
    event = {"requestContext": {"resourcePath": "/", "httpMethod": "GET"}, "headers": {}, "body": None}
    event |= dict.fromkeys(("multiValueQueryStringParameters", "pathParameters", "stageVariables"))
    return chalice_module().app(event, None)


def test_stacks_move_to_aws_and_back_under_a_new_key(saved, copy, prod, monkeypatch):
    run("migrate", *at(copy), "--to-stage", "prod")
    run("serve", *at(copy), "--auth-url", copy.auth_url, fails="moved to the stage prod")
    run("migrate", *at(copy), "--to-stage", "prod", fails="would be lost")
    assert versions()["statusCode"] == 300
    desired = roots.desired(saved.stack.id)
    assert WAITING["description"] in str(roots.source(desired.root, desired.revision.source))
    assert keyring.signer().verify(saved.handle["token"]).root == saved.stack.id
    assert saved.stack.id in [root for root, _, _ in items.due("lease", 1)]  # The sweep gives it a driver.

    run("migrate", *at(copy), "--from-stage", "prod")
    assert (versions()["statusCode"], "moved to the folder" in versions()["body"]) == (503, True)
    before = roots.desired(saved.stack.id), items.get(f"control#{saved.stack.id}", "head").epoch
    assert chalice_module().plan({"root": saved.stack.id, "epoch": before[1]}, None) == {"next": "done"}
    chalice_module().sweep(SCHEDULED_EVENT, None)
    assert items.get(f"control#{saved.stack.id}", "head").epoch == before[1]

    old = copy.key.read_text()
    run("rotate-key", *at(copy))
    new = copy.key.read_text().removesuffix(old)
    copy.key.write_text(old)
    run("backup", *at(copy), "--out", copy.key.with_name("file"), fails="does not hold it")
    copy.key.write_text(new)
    with copy:
        goes_on(copy, saved)


def test_the_first_releases_stacks_move_to_aws_and_back_before_any_is_rewritten(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "time", SimpleNamespace(time=time.time, sleep=lambda seconds: None))
    server, expected = restored(HERE / "1/at_rest", tmp_path), FOLDERS["1/at_rest"]
    with mock_aws(), environment(stage.deploy("prod", folder.SIMULATED)):
        run("migrate", *at(server), "--to-stage", "prod", fails="Run latent serve on its folder once")
        with contextlib.closing(Database(server.state)) as opened:  # As a start does, before its sweep has run.
            unlocking.unlock(opened, KeyFile(server.key))
        run("migrate", *at(server), "--to-stage", "prod")
        run("migrate", *at(server), "--from-stage", "prod")
    with server, ThreadPoolExecutor(len(expected["stacks"])) as pool:
        list(pool.map(follow, [Stored(server, name, expected) for name in expected["stacks"]]))


def test_a_stage_is_restored_and_saved_in_the_same_format(saved, other, prod, tmp_path):
    def kept(state):
        with database(state / "aws.sqlite") as sql:
            return sql.execute("SELECT pk, sk, item ->> '$.body.B' FROM items ORDER BY 1, 2").fetchall()

    key = "--key-file", other.key
    run("restore", saved.files[0], "--stage", "prod", *key)
    run("backup", "--stage", "prod", "--out", tmp_path / "file", *key)
    assert not freeze.reason()
    run("restore", tmp_path / "file", *at(other))
    run("restore", saved.files[0], "--state", tmp_path / "direct", *key)
    assert kept(other.state) == kept(tmp_path / "direct")


def test_a_move_that_is_cut_short_leaves_both_frozen_and_can_be_run_again(saved, copy, prod, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stages.Stage, "_arriving", lambda *_: open("/no/such/file"))  # noqa: SIM115
        run("migrate", *at(copy), "--to-stage", "prod", fails="No such file")
    assert freeze.reason()
    run("thaw", "--yes", "--stage", "prod", fails="has not finished")
    run("migrate", *at(copy), "--to-stage", "prod")
    assert not freeze.reason() and roots.desired(saved.stack.id)


def test_a_stage_that_is_absent_older_or_for_another_cloud_is_refused(copy, prod):
    run("migrate", *at(copy), "--to-stage", "pro", fails="has no stage pro ")
    folder.record(copy.state, folder.CLOUD, "http://127.0.0.1:1")
    run("migrate", *at(copy), "--to-stage", "prod", fails="are in the cloud at http://127.0.0.1:1")
    items.Item("deployment", "upgraded").delete()
    run("migrate", *at(copy), "--to-stage", "prod", fails="does not run this release")
    run("thaw", "--yes", *at(copy), fails="is not frozen")

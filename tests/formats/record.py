"""Record a state folder of the present format, as text: python -m tests.formats.record

Run it once for each format, and never again after a release has stored that format.
"""

import contextlib
import json
import os
import shlex
import sqlite3
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import tests.conftest  # noqa: F401  Keeps everything on loopback.
from chalicelib.driver import act
from chalicelib.local import runtime
from chalicelib.store import items, keyring, sealing
from tests.support.guest import hot, ref
from tests.support.heat import Heat

# It must open on any day: so it is made in the past, and its operation has a century to run.
THEN, CENTURY = 1_700_000_000, 100 * 365 * 86_400

MEMBER = hot({"word": {"get_param": "word"}}, secret=("RandomString", {})) | {
    "parameters": {"word": {"type": "string"}}
}
FINISHED = hot(
    {
        "words": {"get_attr": ["group", "word"]},
        "password": ref("password"),
        "script": {"get_attr": ["config", "config"]},
        "signals": {"get_attr": ["wait", "data"]},
    },
    group=("ResourceGroup", {"count": 2, "resource_def": {"type": "My::Member", "properties": {"word": "w%index%"}}}),
    password=("RandomString", {"salt": {"get_param": "key"}}),
    config=("SoftwareConfig", {"config": {"get_file": "script"}}),
    handle=("WaitConditionHandle", {}),
    wait=("WaitCondition", {"handle": ref("handle"), "timeout": 60}),
    volume={"type": "OS::Cinder::Volume", "properties": {"size": 1}},
) | {"parameters": {"key": {"type": "string", "hidden": True}}}


def serving(release):
    server = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}], "user_data": release}
    return hot(
        {"server": {"get_attr": ["after", "value"]}},
        server={"type": "OS::Nova::Server", "properties": server | {"user_data_format": "RAW"}},
        after=("Value", {"value": ref("server")}),
        handle=("WaitConditionHandle", {}),
    )


def play(heat):
    """Returns what a later release must show."""
    finished = heat.create(
        FINISHED,
        "finished",
        wait=False,
        files={"member.yaml": MEMBER, "script": "echo hello"},
        environment={"resource_registry": {"My::Member": "member.yaml"}},
        parameters={"key": "hidden-value"},
        tags=["kept", "latent:check=1d"],
    )
    heat.wait_resource(finished, "handle", "CREATE_COMPLETE")
    heat.signal(finished, "handle", {"data": "first"})
    heat.wait(finished, "CREATE_COMPLETE")
    keyring.rotate()
    snapshot = heat.request("POST", f"{finished.path}/snapshots", {"name": "saved"}).json()["id"]
    heat.wait(finished, "SNAPSHOT_COMPLETE")
    failed = heat.create(hot(t=("TestResource", {"fail": True})), "failed", expect="CREATE_FAILED")
    heat.delete(deleted := heat.create(hot(), "deleted"))
    busy = heat.create(serving("one"), "busy")
    expected = {
        "ids": {each.name: each.id for each in (finished, failed, deleted, busy)},
        "outputs": heat.outputs(finished),
        "resources": heat.ids(finished),
        "events": [each["id"] for each in heat.events(finished, nested_depth=2)],
        "snapshot": snapshot,
        "token": heat.resource(finished, "handle")["attributes"]["token"],
        "old server": heat.ids(busy)["server"],
    }

    # The worker that makes the new server never reports, and a signal comes that no driver takes in.
    made, run = threading.Event(), act._run

    def run_and_hang(wanted, batch):
        outcomes = run(wanted, batch)
        if len(list(heat.cloud.compute.servers())) == 2:
            made.set()
            threading.Event().wait()
        return outcomes

    act._run = run_and_hang
    heat.update(busy, serving("two"), wait=False)
    assert made.wait(60)
    heat.signal(busy, "handle", {"id": "late", "data": "unread"})
    return expected


def dump(source):
    with contextlib.closing(sqlite3.connect(source)) as live, contextlib.closing(sqlite3.connect(":memory:")) as copy:
        live.backup(copy)
        if source.stem == "cloud":  # Its tokens have long expired, and are most of it.
            copy.execute("DELETE FROM rows WHERE kind = 'tokens' OR instr(body, 'forget_token')")
        (version,) = copy.execute("PRAGMA user_version").fetchone()
        return "\n".join([f"PRAGMA user_version={version};", *copy.iterdump(), ""])


def main():
    target = Path(__file__).parent / str(items.FORMAT)
    if any(target.glob("*")):
        sys.exit(f"Format {items.FORMAT} is already recorded.")
    target.mkdir(exist_ok=True)
    shift, now = time.time() - THEN, time.time
    time.time = lambda: now() - shift
    sealing.MAX_BODY = 700  # So that there are blobs, and small ones.
    os.environ["LATENT_STACK_TIMEOUT"] = str(CENTURY)
    with tempfile.TemporaryDirectory() as folder, runtime.start(state := Path(folder), 0) as served:
        login = dict(shlex.split(line)[1].split("=", 1) for line in (state / "openrc").read_text().splitlines())
        expected = play(Heat(SimpleNamespace(url=served.url, simulated=True), login))
        for name in ("aws", "cloud"):
            (target / f"{name}.sql").write_text(dump(state / f"{name}.sqlite"))
        (target / "keystone").write_text((state / "keystone").read_text())
        (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()

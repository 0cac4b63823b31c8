"""Shares and storage, on a server with low limits. slow/test_abuse.py tries the usual limits on hostile input."""

import contextlib
import os
import sqlite3

import pytest

from chalicelib.settings import Settings, settings
from tests.support.guest import hot, ref
from tests.support.waiting import until

NET = {"type": "OS::Neutron::Net"}


@contextlib.contextmanager
def database(server):
    with contextlib.closing(sqlite3.connect(server.state / "aws.sqlite", timeout=30)) as sql, sql:
        yield sql


def stored(server, text):
    """The keys of the items and blobs that mention it."""
    with database(server) as sql:
        items = sql.execute("SELECT pk || ' ' || sk FROM items WHERE instr(item, ?)", (text,)).fetchall()
        return [key for (key,) in items + sql.execute("SELECT key FROM blobs WHERE instr(key, ?)", (text,)).fetchall()]


@pytest.mark.parametrize(
    ("name", "heats"),
    [
        ("max_template_bytes", 524_288),
        ("max_request_bytes", 1_048_576),
        ("max_nesting", 5),
        ("max_resources", 1000),
        ("max_events", 1000),
        ("max_snapshots", 32),
        ("max_stacks", 512),
        ("stack_timeout", 3600),
    ],
)
def test_no_default_is_below_heats(name, heats):
    assert getattr(Settings, name) >= heats


def test_heats_way_to_turn_a_limit_off_is_refused(monkeypatch):
    monkeypatch.setenv("LATENT_MAX_RESOURCES", "-1")
    with pytest.raises(ValueError, match="LATENT_MAX_RESOURCES must be above 0"):
        settings.__wrapped__()


def test_a_root_that_would_be_too_large_is_refused_or_else_fails(strict):
    member = {"type": "OS::Heat::Value", "properties": {"value": "x" * 30_000}}
    template = hot(group=("ResourceGroup", {"count": 100, "resource_def": member}))
    reply = strict.request("POST", "/stacks", {"stack_name": "large", "template": template})
    assert (reply.status_code, reply.json()["error"]["type"]) == (400, "RequestLimitExceeded")
    assert "2000000 bytes" in reply.text

    count = ("TestResource", {"value": "50"})  # No validation can know it.
    template = hot(count=count, group=("ResourceGroup", {"count": {"get_attr": ["count", "output"]}}))
    template["resources"]["group"]["properties"]["resource_def"] = member
    assert "2000000 bytes" in strict.show(strict.create(template, expect="CREATE_FAILED"))["stack_status_reason"]


def test_only_the_newest_events_are_kept(strict):
    stack = strict.create(hot())
    for number in range(12):
        failing = ("TestResource", {"fail": True, "value": str(number)})
        strict.update(stack, hot(t=failing), expect="UPDATE_FAILED")
    until(lambda: len(strict.events(stack)) < 28)
    kept = strict.events(stack)
    assert len(kept) >= 20 and kept[-1]["resource_status"] == "UPDATE_FAILED"


def test_a_deleted_stack_leaves_nothing_behind(strict):
    large = os.urandom(40_000).hex()
    member = {"type": "OS::Heat::Value", "properties": {"value": large}}
    template = hot(
        group=("ResourceGroup", {"resource_def": member}),
        handle=("WaitConditionHandle", {}),
        config=("SoftwareConfig", {"config": "true"}),
        server=("DeployedServer", {"software_config_transport": "POLL_SERVER_CFN"}),
        run=("SoftwareDeployment", {"config": ref("config"), "server": ref("server"), "signal_transport": "NO_SIGNAL"}),
    )
    stack = strict.create(template, tags=["latent:check=1h"])
    strict.signal(stack, "handle", {"data": large})
    ids = [stack.id, *strict.ids(stack).values()]
    assert sum(f"/{stack.id}/" in key for key in stored(strict.server, stack.id)) >= 3
    strict.delete(stack, wait=False)
    until(lambda: strict.request("GET", stack.path).status_code == 404)
    until(
        lambda: not any(stored(strict.server, each) for each in ids),
        20,
        lambda: [stored(strict.server, e) for e in ids],
    )


def test_a_signal_to_a_full_stack_is_kept_or_refused(strict):
    stack = strict.create(hot(handle=("WaitConditionHandle", {})))
    path = f"{stack.path}/resources/handle"
    replies = {id: strict.request("POST", f"{path}/signal", {"id": id, "data": "x" * 900_000}) for id in "abcd"}
    assert strict.get(f"{path}/metadata")["metadata"].keys() == {id for id, reply in replies.items() if reply.ok}
    assert "The stack is full" in replies["d"].text

"""One project's load does not starve another's. The driver is real; the cloud's calls are held up by the test."""

import threading
import time
from types import SimpleNamespace

import pytest

from chalicelib.api.http import cpu_budget
from chalicelib.api.http.request import ApiError, Request
from chalicelib.cloud.client import Cloud
from chalicelib.driver import act, pacing, plan, requests, sweep, tasks, worker
from chalicelib.engine.state.messages import Nudge
from chalicelib.engine.state.requests import Source
from chalicelib.local.aws import environment
from chalicelib.resources.steps import Ending, Outcome
from chalicelib.store import inbox, items, leases, trees
from chalicelib.store.turns import Turn
from chalicelib.template import allowance
from tests.support.guest import hot
from tests.support.records import first_request
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def two_turns(local_aws):
    with environment({"LATENT_MAX_WORKERS": "2"}):
        yield


def create(project, template):
    requests.create(desired := first_request(project=project), Source(template))
    return desired.root


def status(root):
    return (stack := trees.stack(root, root)) and stack.operation.status.value


def test_a_project_whose_calls_hang_fills_only_its_share_and_later_finishes(monkeypatch):
    answering, calling, put_off = threading.Event(), [], set()

    def cloud(desired, task, ctx):
        calling.append(desired.project)
        assert desired.project != "greedy" or answering.wait(60)
        return Outcome(Ending.DONE, task.key)

    monkeypatch.setattr(tasks, "_step", cloud)
    monkeypatch.setattr(worker, "cloud_of", lambda desired, region: Cloud(None))
    monkeypatch.setattr(act, "_put_off", lambda of, *rest, real=act._put_off: (put_off.add(of.root), real(of, *rest)))
    template = hot(net={"type": "OS::Neutron::Net"})
    greedy = [create("greedy", template) for _ in range(5)]
    try:
        until(lambda: len(put_off) >= 3)
        modest = create("modest", template)
        until(lambda: status(modest) == "COMPLETE")
        assert calling.count("greedy") == 2
    finally:
        answering.set()
    until(lambda: {status(each) for each in greedy} == {"COMPLETE"})
    assert calling.count("greedy") == 5


def test_slow_planning_stands_back_while_the_project_has_no_turn(local_aws, monkeypatch):
    monkeypatch.setattr(pacing, "SLOW", 0)
    replies, handle = [], plan.handle
    monkeypatch.setattr(plan, "handle", lambda event: replies.append(reply := handle(event)) or reply)
    monkeypatch.setattr(plan, "_CROWDED", (1, 1))
    with Turn("busy", "drivers") as one, Turn("busy", "drivers") as two:
        assert one.take() and two.take()
        root = create("busy", hot(**{f"r{number}": ("None", {}) for number in range(20)}))
        assert until(lambda: replies)[0]["next"] == "park"
        assert status(root) == "IN_PROGRESS"
    until(lambda: status(root) == "COMPLETE")
    assert local_aws.machine.wait_idle() and not any(items.query("turns#busy#drivers"))


def test_the_sweep_leaves_a_driver_that_is_behind_with_its_inbox(local_aws, monkeypatch):
    root = create("flooded", hot())
    assert local_aws.machine.wait_idle(60)
    sweep.handle()  # The first takes every lease for a dead process's.
    epoch, now = leases.acquire(root), time.time
    inbox.put(root, Nudge())
    monkeypatch.setattr(time, "time", lambda: now() + sweep.IGNORED + 10)
    leases.renew(root, epoch, 3600)
    sweep.handle()
    assert leases.read(root)[0].epoch == epoch
    monkeypatch.setattr(time, "time", lambda: now() + 2 * sweep.IGNORED + 20)
    sweep.handle()
    assert leases.read(root)[0].epoch == epoch + 1


def test_a_step_that_takes_too_long_fails_its_stack(monkeypatch):
    """Lambda would end the function instead, again and again until the stack's time-out."""
    monkeypatch.setattr(pacing, "STRETCH", 0)
    root = create("slow", hot(v=("Value", {"value": {"list_join": ["", ["a"]]}})))
    until(lambda: status(root) == "FAILED")
    assert "s of processor time" in trees.stack(root, root).operation.reason


def test_a_projects_slow_requests_are_refused_beyond_its_share(monkeypatch):
    monkeypatch.setattr(cpu_budget, "SLOW", -1)

    def work(project):
        with cpu_budget.bounded(Request("POST", authenticated=SimpleNamespace(project=project))):
            allowance.check()

    with Turn("busy", "requests") as one, Turn("busy", "requests") as two:
        assert one.take() and two.take()
        work("other")
        with pytest.raises(ApiError, match="limit of 2 slow requests") as refusal:
            work("busy")
        assert refusal.value.status == 429
    for _ in range(3):
        work("busy")

"""What the service does for AWS's sake."""

import time
from types import SimpleNamespace

import pytest

from chalicelib.api.admission import vet
from chalicelib.api.cfn import query
from chalicelib.api.http import cpu_budget, rate_limit
from chalicelib.api.http.request import ApiError, Request
from chalicelib.cloud import transport
from chalicelib.driver import health, sweep
from chalicelib.local.variables import environment
from chalicelib.store import heartbeats, sealing
from chalicelib.template.problems import Problem

MINUTE = 1_800_000_000


@pytest.fixture
def on_lambda(monkeypatch):
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "latent-test")


def test_a_projects_rate_is_shared_by_the_processes_and_starts_again_each_minute(local_aws, monkeypatch):
    def send(count, project="p", kind="signals"):
        for _ in range(count):
            rate_limit.count(project, kind)

    monkeypatch.setattr(rate_limit, "time", SimpleNamespace(time=lambda: MINUTE + 45))
    with environment({"LATENT_MAX_SIGNALS_PER_MINUTE": "5"}):
        send(3)
        monkeypatch.setattr(rate_limit, "_minute", rate_limit._Minute(0))  # As in another process.
        send(2)
        with pytest.raises(ApiError, match="limit of 5 signals") as refused:
            send(1)
        assert (refused.value.status, refused.value.headers) == (429, {"Retry-After": "15"})
        send(5, project="other")
        calls = []
        local_aws.observers.append(calls.append)
        send(100, kind="requests")
        assert calls == []
        monkeypatch.setattr(rate_limit, "time", SimpleNamespace(time=lambda: MINUTE + 60))
        send(5)
    fault = query._fault(refused.value, as_json=True)
    assert (fault.body["ErrorResponse"]["Error"]["Code"], fault.headers) == ("Throttling", {"Retry-After": "15"})


def test_a_new_access_key_is_refused_only_behind_api_gateway(request):
    report = SimpleNamespace(types={"AWS::IAM::AccessKey": Problem(path=("resources", "key"), message="")})
    assert vet.unusable_keys(report) == []
    request.getfixturevalue("on_lambda")
    (problem,) = vet.unusable_keys(report)
    assert "POLL_SERVER_CFN" in problem.message
    has_one = SimpleNamespace(versions={"1": SimpleNamespace(builtin="AWS::IAM::AccessKey")})
    assert vet.unusable_keys(report, has_one) == []


def test_part_of_a_core_gets_a_refusal_before_the_gateways_time_out(monkeypatch):
    watchers = []
    monkeypatch.setattr(cpu_budget.allowance, "Stopwatch", lambda: SimpleNamespace(seconds=15))
    monkeypatch.setattr(cpu_budget.allowance, "watched", lambda watch: watchers.append(watch) or environment({}))
    request = Request("POST")
    with cpu_budget.bounded(request):
        watchers[0]()
        request.began -= 27
        with pytest.raises(ApiError, match="within the limit of 29 s"):
            watchers[0]()


def test_the_schedules_leave_a_heartbeat_and_keep_the_functions_active(local_aws, on_lambda, monkeypatch):
    invoked = []
    lambdas = SimpleNamespace(invoke=lambda FunctionName, **_: invoked.append(FunctionName))
    monkeypatch.setattr(health.aws, "client", lambda service: lambdas)
    monkeypatch.setattr(sweep, "_jobs", lambda now: [("root", int)])
    sweep.handle()
    for second in (86_400 + 7, 86_400 + 3600):
        monkeypatch.setattr(health, "time", SimpleNamespace(time=lambda second=second: second))
        health.handle()
    assert [heartbeats.last(name).failures for name in ("sweep", "health")] == [1, 0]
    assert invoked == [f"{invoked[1]}-act", invoked[1]]


def test_health_leaves_for_its_next_run_what_it_has_no_time_for(monkeypatch):
    queued = []
    monkeypatch.setattr(health, "time", SimpleNamespace(time=lambda: 1000 + 30 * len(queued)))
    monkeypatch.setattr(health, "_THREADS", 1)
    monkeypatch.setattr(health.schedules, "due", lambda now: [("c", 3), ("a", 1), ("b", 2)])
    monkeypatch.setattr(health, "_queue", lambda root, at: queued.append(root))
    health.handle()
    assert queued == ["a", "b"]


def test_many_blobs_are_fetched_together(local_aws, monkeypatch):
    monkeypatch.setattr(sealing, "MAX_BODY", 0)
    sealed = [sealing.seal("tree#root", str(number), number) for number in range(12)]
    sealing.fetch_bodies(sealed)
    monkeypatch.delattr(sealing.blobs, "get")
    assert [sealing.unseal(each, int) for each in sealed] == list(range(12))


def test_an_idle_connection_is_not_used_again(monkeypatch):
    monkeypatch.setattr(transport.urllib3.connection.HTTPConnection, "is_connected", True)
    connection = transport._Plain.ConnectionCls("127.0.0.1")
    connection._used = time.time() - 1
    assert connection.is_connected
    connection._used -= transport.IDLE
    assert not connection.is_connected

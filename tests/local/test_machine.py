"""The deployed definition, run with scripted functions."""

import gc
import json
import queue

import boto3
import pytest
from botocore.exceptions import ClientError

from chalicelib.local import machine


class Script:
    def __init__(self, local):
        self.local, self.client = local, boto3.client("stepfunctions")
        self.calls, self.histories, self.parked = [], {}, queue.Queue()
        local.functions.update(plan=self.plan, act=self.calls.append, park=self.parked.put)
        local.machine.observers.append(self.histories.__setitem__)

    def plan(self, event):
        assert set(event) <= {"root", "epoch", "history", "next", "batches", "seconds"}
        return event | {"history": event["history"] + 1, **[*self.steps, {"next": "done"}][event["history"]]}

    def start(self, *steps, name="r-1", root="r"):
        self.steps = steps
        given = json.dumps({"root": root, "epoch": 1, "history": 0})
        self.client.start_execution(stateMachineArn=machine.ARN, name=name, input=given)

    def finish(self):
        assert self.local.machine.wait_idle()
        return [event["type"] for event in self.histories["r-1"]]


@pytest.fixture
def script(local_aws):
    return Script(local_aws)


def test_each_batch_is_acted_on_at_the_cost_in_events_that_the_driver_counts(script):
    script.start({"next": "plan"}, {"next": "act", "batches": ["a", "b"]})
    assert len(script.finish()) == 11 + 7 + (11 + 2 * 7)
    assert sorted(script.calls, key=str) == [{"root": "r", "batch": "a"}, {"root": "r", "batch": "b"}]


def test_a_token_ends_a_park_once(script):
    script.start(*[{"next": "park", "seconds": 600}] * 2)
    first = script.parked.get(timeout=30)
    assert first == {"root": "r", "epoch": 1, "seconds": 600, "token": first["token"]}
    script.client.send_task_success(taskToken=first["token"], output="{}")
    second = script.parked.get(timeout=30)
    with pytest.raises(script.client.exceptions.TaskTimedOut):
        script.client.send_task_success(taskToken=first["token"], output="{}")
    script.client.send_task_success(taskToken=second["token"], output="{}")
    assert len(script.finish()) == 11 + 2 * 13
    with pytest.raises(script.client.exceptions.InvalidToken):
        script.client.send_task_success(taskToken=second["token"], output="{}")


def test_failed_branches_timeouts_and_a_failed_plan_all_lead_back_to_plan(script):
    failures = [OSError("once")]

    def plan(event):
        if failures:
            raise failures.pop()
        return script.plan(event)

    script.local.functions.update(plan=plan, act=lambda event: 1 / event["batch"])
    script.start({"next": "act", "batches": [0, 1]}, {"next": "park", "seconds": 1})
    kinds = script.finish()
    assert (kinds.count("LambdaFunctionFailed"), kinds.count("TaskTimedOut")) == (2, 1)
    assert kinds[-1] == "ExecutionSucceeded"


def test_a_name_starts_one_execution(script):
    park = {"next": "park", "seconds": 600}
    script.start(park)
    script.start(park)
    script.parked.get(timeout=30)
    with pytest.raises(ClientError, match="ExecutionAlreadyExists"):
        script.start(park, root="other")
    script.local.machine.lose_executions()
    assert script.finish()[-1] != "ExecutionSucceeded"
    assert script.parked.empty()
    with pytest.raises(ClientError, match="ExecutionAlreadyExists"):
        script.start(park)


def test_ended_executions_leave_nothing_in_memory(script):
    script.local.machine.observers.clear()
    script.local.functions["act"] = lambda event: None

    def objects_after(names):
        for name in names:
            script.start({"next": "act", "batches": ["a"]}, name=str(name))
        assert script.local.machine.wait_idle()
        gc.collect()
        return len(gc.get_objects())

    assert -objects_after(range(5)) + objects_after(range(5, 45)) < 400

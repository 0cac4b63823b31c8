"""The deployed definition, run with scripted functions on the local interpreter, and on stock moto's."""

import gc
import io
import json
import queue
import threading
from collections import Counter
from urllib.parse import unquote

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ClientError
from moto import mock_aws

from chalicelib.local import aws, functions, machine, states
from chalicelib.local.database import StateError
from tests.support.waiting import until

GIVEN = {"root": "r", "epoch": 1, "history": 0}
PARK = {"next": "park", "seconds": 600}
# All that `plan` can ask for, short of the end.
WAYS = [
    rule.string_equals
    for state in states.parse(machine.definition()).states.values()
    for rule in getattr(state, "choices", ())
    if rule.string_equals != "done"
]


class Script:
    """Stands in for every function. `plan` takes its replies from the steps, and each `failing` one fails once."""

    def __init__(self, *steps, failing=()):
        self.steps, self.failing, self.events, self.parked = steps, list(failing), [], queue.Queue()

    def __call__(self, name, event):
        self.events.append((name, json.dumps({**event, "token": "token" in event}, sort_keys=True)))
        if name in self.failing:
            self.failing.remove(name)
            raise OSError("once")
        if name == "park":
            self.parked.put(event)
        if name == "plan":
            return event | {"history": event["history"] + 1, **[*self.steps, {"next": "done"}][event["history"]]}
        return None

    def install(self, local):
        local.functions.update({name: lambda event, name=name: self(name, event) for name in functions.declared()})
        return self


def start(name="r-1", given=GIVEN, arn=machine.ARN):
    return boto3.client("stepfunctions").start_execution(stateMachineArn=arn, name=name, input=json.dumps(given))


def on_ours(script):
    with aws.start() as local:
        histories = {}
        local.machine.observers.append(histories.__setitem__)
        script.install(local)
        start()
        assert local.machine.wait_idle()
    return histories["r-1"]


def on_moto(script):
    def invoke(params, **_):
        name, reply = unquote(params["url_path"].split("/")[3]).rpartition("-")[2], {"StatusCode": 200}
        try:
            result = script(name, json.loads(params["body"]))
        except OSError as error:
            result, reply["FunctionError"] = {"errorType": "OSError", "errorMessage": str(error)}, "Unhandled"
        return AWSResponse("", 200, {}, None), reply | {"Payload": io.BytesIO(json.dumps(result).encode())}

    with mock_aws(config={"stepfunctions": {"execute_state_machine": True}}):
        boto3.setup_default_session()
        boto3.DEFAULT_SESSION.events.register_first("before-call.lambda.Invoke", invoke)
        client = boto3.client("stepfunctions")
        role = "arn:aws:iam::123456789012:role/latent"
        made = client.create_state_machine(name="latent", definition=machine.definition(), roleArn=role)
        arn = start(arn=made["stateMachineArn"])["executionArn"]
        until(lambda: client.describe_execution(executionArn=arn)["status"] != "RUNNING")
        return client.get_execution_history(executionArn=arn, maxResults=1000)["events"]


@pytest.mark.parametrize(
    ("ways", "failing"), [(WAYS, ()), (WAYS, ("plan", "park")), (["of another release"], ())], ids=str
)
def test_it_runs_as_on_stock_moto(ways, failing, monkeypatch):
    hurried = machine.definition().replace('"Seconds": 30', '"Seconds": 1')
    monkeypatch.setattr(machine, "definition", lambda: hurried)

    def outcome(run):
        script = Script(*({"next": way, "seconds": 1} for way in ways), failing=failing)
        history = run(script)
        entered = Counter(each["stateEnteredEventDetails"]["name"] for each in history if "Entered" in each["type"])
        return sorted(script.events), entered, history[-1]["type"], None if failing else len(history)

    assert outcome(on_ours) == outcome(on_moto)


def test_a_token_ends_a_park_once(local_aws):
    script, client = Script(PARK, PARK).install(local_aws), boto3.client("stepfunctions")
    start()
    first = script.parked.get(timeout=30)
    client.send_task_success(taskToken=first["token"], output="{}")
    second = script.parked.get(timeout=30)
    with pytest.raises(client.exceptions.TaskTimedOut):
        client.send_task_success(taskToken=first["token"], output="{}")
    assert local_aws.machine.running() == 1
    client.send_task_success(taskToken=second["token"], output="{}")
    assert local_aws.machine.wait_idle()


def test_waiting_takes_no_thread(local_aws):
    script, before = Script(PARK).install(local_aws), threading.active_count()
    client = boto3.client("stepfunctions")
    for name in range(200):
        client.start_execution(stateMachineArn=machine.ARN, name=str(name), input=json.dumps(GIVEN))
    until(lambda: script.parked.qsize() == 200 and threading.active_count() <= before)
    assert local_aws.machine.running() == 200


def test_a_name_starts_one_execution(local_aws):
    script = Script(PARK).install(local_aws)
    start()
    start()
    script.parked.get(timeout=30)
    with pytest.raises(ClientError, match="ExecutionAlreadyExists"):
        start(given=GIVEN | {"root": "other"})
    local_aws.machine.lose_executions()
    assert local_aws.machine.wait_idle() and script.parked.empty()
    with pytest.raises(ClientError, match="ExecutionAlreadyExists"):
        start()


def test_ended_executions_leave_nothing_in_memory(local_aws):
    local_aws.functions["plan"] = lambda event: {"next": "done"}
    client = boto3.client("stepfunctions")

    def objects_after(names):
        for name in names:
            client.start_execution(stateMachineArn=machine.ARN, name=str(name))
        assert local_aws.wait_idle()
        gc.collect()
        return len(gc.get_objects())

    assert -objects_after(range(5)) + objects_after(range(5, 105)) < 100


TASK = {"Type": "Task", "Resource": f"{functions.PREFIX}plan", "End": True}


@pytest.mark.parametrize(
    ("state", "named"),
    [
        ({"Type": "Parallel"}, "Parallel"),
        (TASK | {"HeartbeatSeconds": 5}, "HeartbeatSeconds"),
        (TASK | {"ResultPath": "$.result"}, "ResultPath"),
        (TASK | {"Resource": "arn:aws:states:::sqs:sendMessage"}, "sqs:sendMessage"),
        (TASK | {"Parameters": {"id.$": "States.UUID()"}}, "States.UUID"),
        ({"Type": "Choice", "Choices": [{"Variable": "$.n", "NumericEquals": 1, "Next": "A"}]}, "NumericEquals"),
        ({"Type": "Wait", "Seconds": 1, "Next": "Nowhere"}, "Nowhere"),
    ],
)
def test_what_it_does_not_implement_is_refused_by_name(state, named):
    with pytest.raises(StateError, match=named):
        states.parse(json.dumps({"StartAt": "A", "States": {"A": state}}))

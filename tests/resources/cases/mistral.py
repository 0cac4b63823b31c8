import json

from tests.resources.cases.storage import QUEUE
from tests.resources.harness import Case, Need, unique

ECHO = {"name": "say", "action": "std.echo", "input": {"output": "<% $.word %>"}}
SAYING = {"type": "direct", "input": {"word": "hello"}, "output": {"said": "<% $.word %>"}, "tasks": [ECHO]}
SAY, OTHER = (Need("OS::Mistral::Workflow", SAYING) for _ in range(2))
RECALL = Need("OS::Mistral::Workflow", SAYING | {"output": {"before": "<% env().heat_extresource_data.said %>"}})


def runs_once_for_each_signal(workflow):
    before = len(workflow.attribute("executions"))
    for body in ({"input": {"word": "first"}}, None):
        ctx = workflow.context()
        workflow.kind.on_signal(ctx, body)
        workflow.stored["signals"] = ctx.signals
    workflow.run("react", crash=True)
    executions = workflow.attribute("executions")
    assert len(executions) == before + 2
    assert {each["input"]["word"] for each in executions} == {"first", "hello"}
    assert not workflow.kind.owes_reaction(workflow.context())


def posts_its_input(trigger):
    posted = json.loads(trigger.attribute("show", "options", "post_data"))
    assert (posted["workflow_id"], posted["input"]) == (trigger.props["workflow_id"], trigger.props["input"])
    assert posted["params"]["env"]["notification"] == "$zaqar_message$"


def sleeps_and_wakes(resource):
    before = len(resource.stored["data"]["executions"])
    resource.run("suspend")
    resource.run("resume")  # For which it has no workflow.
    assert len(resource.stored["data"]["executions"]) == before + 1


CASES = [
    Case(
        "OS::Mistral::Workflow",
        SAYING | {"name": (name := unique()), "tags": ["a"], "task_defaults": {"timeout": 60}},
        drift={"tags": ["b"], "tasks": [ECHO | {"wait_after": 1}]},
        update={"description": "mine", "tags": None}
        | {"tasks": [ECHO | {"on_success": ["end"]}, {"name": "end", "action": "std.noop", "join": 1}]},
        replace={"name": unique()},
        expect={"data": {"name": name, "input": {"word": "hello"}}, ("show", "tags"): ["a"]},
        expect_updated={("show", "tags"): []},
        verify=runs_once_for_each_signal,
    ),
    Case(
        "OS::Mistral::CronTrigger",
        {"name": unique(), "workflow": {"name": SAY, "input": {"word": "x"}}, "pattern": "0 3 * * *", "count": 2}
        | {"first_time": "2090-01-01 00:00"},
        replace={"count": 3},
        expect={"next_execution_time": "2090-01-01 00:00:00", "remaining_executions": 2},
    ),
    Case(
        "OS::Mistral::ExternalResource",
        {"input": {"word": "one"}}
        | {
            "actions": {
                "UPDATE": {"workflow": RECALL},
                **{each: {"workflow": SAY} for each in ("CREATE", "SUSPEND", "DELETE")},
            }
        },
        update={"input": {"word": "two"}},
        replace={"replace_on_change_inputs": ["word"], "input": {"word": "three"}},
        expect={"output": {"said": "one"}},
        expect_updated={"output": {"said": "one", "before": "one"}},
        verify=sleeps_and_wakes,
    ),
    Case(
        "OS::Zaqar::MistralTrigger",
        {"queue_name": QUEUE, "workflow_id": SAY, "input": {"word": "x"}},
        drift={"input": {"word": "y"}},
        update={"workflow_id": OTHER, "params": {"env": {"a": 1}}, "ttl": 3600},
        replace={"queue_name": Need("OS::Zaqar::Queue")},
        verify=posts_its_input,
        service="workflowv2",
    ),
]

"""A workflow's properties, and the text in Mistral's language that they stand for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.resources.markers import Body
from chalicelib.resources.properties import normalise
from chalicelib.resources.schema import Props, boolean, integer, list_of, map_of, string
from chalicelib.template.problems import Path
from chalicelib.template.values import scalars

POLICIES = {
    "retry": map_of("When and how often to try again."),
    "wait_before": integer("Seconds to wait before it starts."),
    "wait_after": integer("Seconds to wait after it ends."),
    "pause_before": boolean("Whether the workflow pauses before it."),
    "timeout": integer("Seconds after which it fails."),
    "concurrency": integer("How many of `with_items` run at once."),
}
DEFAULTS = POLICIES | {
    "on_success": list_of("The tasks that follow its success."),
    "on_error": list_of("The tasks that follow its failure."),
    "on_complete": list_of("The tasks that follow either."),
    "requires": list_of("In a reverse workflow, the tasks that come before it."),
}
TASK = {
    "name": string("Its name.", required=True),
    "description": string("Free text about it."),
    "action": string("The action that it runs."),
    "workflow": string("Or the workflow.", lookup="mistral.workflow"),
    "input": map_of("What that is given."),
    "publish": map_of("Values for the tasks that follow."),
    "with_items": string("Runs it once for each item."),
    "keep_result": boolean("Whether Mistral stores its result."),
    "target": string("The executor that runs it."),
    "join": string("How many of the tasks that lead to it are waited for: a number, or `all`."),
    **DEFAULTS,
    "policies": map_of("An older place for `retry` and the five keys after it.", keys=POLICIES),
}
PROPERTIES = {
    "name": string("Unique in the project. By default, one made from the stack's and the resource's."),
    "type": string(
        "Whether tasks name what follows, or what precedes.", required=True, allowed=("direct", "reverse"), update=True
    ),
    "description": string("Free text about it.", update=True),
    "tags": list_of("Its tags.", update=True),
    "input": map_of("Its inputs, each with the value that a signal need not give.", update=True),
    "output": map_of("What an execution yields.", update=True),
    "params": map_of("An execution's parameters. A reverse workflow needs `task_name`.", update=True),
    "use_request_body_as_input": boolean("Whether a signal's whole body is the input.", update=True),
    "task_defaults": map_of("What each task has unless it says otherwise.", keys=DEFAULTS, update=True),
    "tasks": list_of("Its tasks.", required=True, item=map_of(keys=TASK), min_length=1, update=True),
}


def complaints(props: Props) -> Iterator[tuple[Path, str]]:
    params = props["params"]
    if props["type"] == "reverse" and isinstance(params, dict | None) and "task_name" not in (params or {}):
        yield (), "A reverse workflow needs the task to reach, as task_name in params"
    names = set()
    for index, task in enumerate(props["tasks"] if isinstance(props["tasks"], list) else ()):
        if not isinstance(task, dict):
            continue
        if (task.get("action") in (None, "")) == (task.get("workflow") in (None, "")):
            yield ("tasks", index), "Give one of action and workflow"
        if "requires" in task and props["type"] == "direct":
            yield ("tasks", index, "requires"), "Only a reverse workflow's tasks have requires"
        if "concurrency" in task and "with_items" not in task:
            yield ("tasks", index, "concurrency"), "concurrency cannot be specified without with_items."
        for key in task["policies"] if isinstance(task.get("policies"), dict) else ():
            if key in task:
                yield ("tasks", index, "policies", key), f"The task has {key} twice. Remove this one"
        if isinstance(name := task.get("name"), str):
            if name in names:
                yield ("tasks", index, "name"), f"An earlier task is also called {name}"
            names.add(name)


def _dashed(keys: Body) -> Body:
    return {key.replace("_", "-"): value for key, value in keys.items() if value not in ("", [], {})}


def _task(task: Body) -> Body:
    spec = _dashed(
        {key: value for key, value in task.items() if key not in ("name", "policies")} | task.get("policies", {})
    )
    return spec | {"join": int(spec["join"])} if spec.get("join", "").isdecimal() else spec


def specification(props: Props) -> Body:
    spec = {key: props[key] for key in ("type", "description", "tags", "output")}
    spec |= {"input": sorted(props["input"] or ()), "task-defaults": _dashed(props["task_defaults"] or {})}
    return {key: value for key, value in spec.items() if value} | {
        "tasks": {each["name"]: _task(each) for each in props["tasks"]}
    }


def _undashed(spec: Body) -> Body:
    return {key.replace("-", "_"): value for key, value in spec.items()}


def as_properties(spec: Body, given: Props) -> dict[str, Any]:
    """The properties in which a specification differs from `given`. Mistral keeps no values for the inputs."""
    inputs = [next(iter(each)) if isinstance(each, dict) else each for each in spec.get("input", ())]
    read = {
        **{key: spec.get(key) for key in ("description", "tags", "output")},
        "type": spec.get("type", "direct"),
        "input": {name: (given["input"] or {}).get(name) for name in inputs} or None,
        "task-defaults": _undashed(spec.get("task-defaults", {})) or None,
        "tasks": [{"name": name, **_undashed(task)} for name, task in spec["tasks"].items()],
    }
    wanted, held = (
        specification(Props(given, tasks=given["tasks"] or [])),
        {"type": "direct"} | spec | {"input": sorted(inputs) or None},
    )
    return _undashed({key: value for key, value in read.items() if wanted.get(key) != held.get(key)})


def is_expressible(spec: Body) -> bool:
    """Whether properties can say all of it. An update would otherwise write a definition that lacks the rest."""
    if any(value is None for _, value in scalars(spec)):  # A discovered template has no nulls.
        return False
    props, faults = normalise(PROPERTIES, as_properties(spec, Props()))
    return (
        not faults
        and not any(complaints(props))
        and specification(props) == {"type": "direct"} | spec | _sorted_input(spec)
    )


def _sorted_input(spec: Body) -> Body:
    return {"input": sorted(spec["input"], key=str)} if spec.get("input") else {}

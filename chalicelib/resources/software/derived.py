"""The config that a deployment really sends: the template's, with values for its inputs and a way to answer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.contract import Failed
from chalicelib.resources.signals import swift, urls, zaqar
from chalicelib.resources.software import own_agent
from chalicelib.signing import for_run

STANDARD_OUTPUTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")


def own_inputs(ctx: Context, source: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The declared inputs with their values, and then any other value that the deployment gives."""
    values = dict(ctx.props["input_values"] or {})
    declared = [{**each, "value": values.pop(each["name"], each.get("default"))} for each in source.get("inputs", ())]
    return declared + _undeclared(values)


def inputs(ctx: Context, source: Mapping[str, Any], action: str, config_id: str) -> list[dict[str, Any]]:
    about = {
        "server_id": ctx.props["server"],
        "action": action,
        "stack_id": f"{ctx.stack.name}/{ctx.stack.id}",
        "resource_name": ctx.name,
        "signal_transport": ctx.data["transport"],
        **_way_back(ctx, config_id),
        "progress_id": _progress_url(ctx, config_id),
    }
    given = {f"deploy_{name}": value for name, value in about.items() if value is not None}
    return own_inputs(ctx, source) + _undeclared(given)


def filled(value: Any, key: str, values: Mapping[str, Any], strict: bool) -> Any:
    """A structured config with each `{key: NAME}` replaced by that input's value."""
    if isinstance(value, list):
        return [filled(each, key, values, strict) for each in value]
    if not isinstance(value, dict):
        return value
    if len(value) != 1 or not isinstance(name := value.get(key), str):
        return {name: filled(each, key, values, strict) for name, each in value.items()}
    if strict and name not in values:
        raise Failed(f"The Parameter ({name}) was not provided.", "UserParameterMissing")
    return values.get(name)


def verdict(declared: list[dict[str, Any]], body: Any) -> tuple[dict[str, Any], str]:
    """The outputs in a guest's answer, and why it is a failure, if it is."""
    body = body if isinstance(body, dict) else {}
    sent = [each for each in declared if each["name"] in body]
    values = {each["name"]: body[each["name"]] for each in sent} | {name: body.get(name) for name in STANDARD_OUTPUTS}
    faults = [f"{each['name']} : {str(body[each['name']])[:2000]}" for each in sent if each.get("error_output")]
    if (code := body.get("deploy_status_code")) and str(code) != "0":
        faults.insert(0, f"deploy_status_code : Deployment exited with non-zero status code: {str(code)[:100]}")
    if why := body.get(own_agent.FAULT):
        faults.append(str(why)[:500])
    return values, ", ".join(faults)


def progress_object(config_id: str) -> str:
    """It is apart from the answer's, which a report that was held up would overwrite."""
    return f"{config_id}.progress"


def _progress_url(ctx: Context, config_id: str) -> str | None:
    if not ctx.data.get("own_agent") or ctx.data["transport"] == "NO_SIGNAL":
        return None
    if ctx.data["transport"] == "TEMP_URL_SIGNAL":
        return swift.temporary_url(ctx.data["mailbox"], progress_object(config_id), "PUT")
    return _signed_url(ctx)


def _signed_url(ctx: Context) -> str:
    return f"{urls.signed_url(ctx, 'signal')}&Run={ctx.step.serial}"


def _way_back(ctx: Context, config_id: str) -> dict[str, Any]:
    """The URL, password, object or queue is this action's alone, so that a late answer to another is not taken."""
    transport = ctx.data["transport"]
    if transport == "CFN_SIGNAL":
        # The notifier repeats a PUT that is answered with a 5xx, but never a POST.
        return {"signal_id": _signed_url(ctx), "signal_verb": "PUT"}
    if transport == "TEMP_URL_SIGNAL":
        return {"signal_id": swift.temporary_url(ctx.data["mailbox"], config_id, "PUT"), "signal_verb": "PUT"}
    if transport == "NO_SIGNAL":
        return {}
    if transport == "HEAT_SIGNAL":
        login = urls.login(ctx) | {"password": for_run(ctx.guest.token, ctx.step.serial)}
    else:
        login = zaqar.login(ctx.data["mailbox"]) | {"queue_id": config_id}
    return {name: value for name, value in login.items() if name != "domain_id"}


def _undeclared(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{"name": name, "type": "String", "value": value} for name, value in values.items()]

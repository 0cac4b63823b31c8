"""`latent doctor`: each check uses the service as a client or a guest would, so it needs no AWS login."""

from __future__ import annotations

import contextlib
import functools
import secrets
import shlex
import time
import uuid
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import click

from chalicelib.cli.client import Api, ApiError, Json, Stack, log_in, service_options
from chalicelib.cli.env import has_front
from chalicelib.cli.terminal import printable

if TYPE_CHECKING:
    from openstack.connection import Connection

T = TypeVar("T")

_LOGS = "Read the log of the {} function, or the output of latent serve."
_REACH = (
    "The service cannot reach its cloud, table, bucket or key. Check LATENT_AUTH_URL; a private cloud needs "
    "SUBNETS and SECURITY_GROUPS, and a private authority CA_BUNDLE. " + _LOGS.format("API")
)
_STUCK = "Look for failed executions of the state machine, and for throttled functions. " + _LOGS.format("plan")
_BY_STATUS = {
    401: "The service asks another Keystone than yours. Compare its LATENT_AUTH_URL with your OS_AUTH_URL.",
    429: "The project or the stage is over its rate limit. Wait a minute, or raise the limit.",
    403: "Changing stacks takes a writer's role in this project. A reader can run: latent doctor --read-only",
    404: "Check the URL. On AWS it includes the gateway's stage, as in https://….amazonaws.com/api",
    **dict.fromkeys((500, 502, 503, 504), _REACH),
}

_GROUP = {"type": "OS::Neutron::SecurityGroup", "properties": {"description": "Made and deleted by latent doctor"}}
_DELAY = {"type": "OS::Heat::Delay", "properties": {"min_wait": 2}}
_LARGE = 40_000  # Random bytes. More than an item holds, so the body goes to the bucket.
# Seconds. A driver that is not woken stays parked for longer, until its lease lapses or the sweep comes by.
_PROMPTLY = 30
_SWEPT = 10  # The sweep leaves a younger signal alone.
_SCHEDULE = 75


def _template(**resources: Json) -> Json:
    wait = {"type": "OS::Heat::WaitCondition", "properties": {"handle": {"get_resource": "handle"}, "timeout": 600}}
    return {
        "heat_template_version": "2021-04-16",
        "parameters": {"large": {"type": "string"}},
        "resources": {"handle": {"type": "OS::Heat::WaitConditionHandle"}, "wait": wait, **resources},
    }


def _say(mark: str, colour: str, text: str) -> None:
    click.echo(f"{click.style(f'{mark:>4}', fg=colour, bold=True)}  {printable(text)}")


@contextlib.contextmanager
def _check(what: str, remedy: str = "") -> Iterator[None]:
    """A failure ends the run, as each check stands on the last."""
    try:
        yield
    except ApiError as error:
        _say("FAIL", "red", f"{what}: {error.message}")
        if remedy := _BY_STATUS.get(error.status, remedy):
            _say("fix", "yellow", remedy)
        raise click.exceptions.Exit(1) from None
    _say("ok", "green", what)


def _check_address(api: Api) -> None:
    with _check(f"The service answers at {api.root}", _BY_STATUS[404]):
        reply = api.send("GET", f"{api.root}/", authenticated=False, redirect=False)
        try:
            link = reply.json()["versions"][0]["links"][0]["href"]
        except (ValueError, LookupError, TypeError):
            raise ApiError(f"{reply.status_code} {reply.reason}, with no list of versions", reply.status_code) from None
    if link.rstrip("/") != f"{api.root}/v1":
        _say("note", "yellow", f"Its links and guests' URLs start {link}. If that is wrong, set LATENT_PUBLIC_URL.")


def _check_login(api: Api) -> None:
    with _check("It accepts your token and reads its table", _REACH):
        api.call("GET", "/stacks", limit=1)
    if has_front(api):
        _say("ok", "green", "The Keystone front is on")
    else:
        _say("note", "yellow", "The Keystone front is off. `latent env` shows how clients do without it.")


def _settle(stack: Stack, status: str, timeout: float) -> None:
    for _ in stack.follow(timeout):
        pass
    found = stack.show()
    if found["stack_status"] != status:
        raise ApiError(f"{found['stack_status']}: {found['stack_status_reason']}")


def _until(ask: Callable[[], T | None], timeout: float, fault: str) -> T:
    end = time.monotonic() + timeout
    while not (answer := ask()):
        if time.monotonic() > end:
            raise ApiError(f"{fault} after {timeout:.0f} s")
        time.sleep(0.5)
    return answer


def _exercise(api: Api, stack: Stack, timeout: float) -> None:
    began = time.monotonic()

    def get(part: str, key: str) -> Any:
        return api.call("GET", f"{stack.path}/{part}")[key]

    def waits() -> bool:
        return any(
            each["resource_name"] == "wait" and each["resource_status"] == "CREATE_IN_PROGRESS"
            for each in get("resources", "resources")
        )

    def update(**resources: Json) -> None:
        api.call("PATCH", stack.path, {"template": _template(**resources)})
        _settle(stack, "UPDATE_COMPLETE", timeout)

    def new_run(function: str) -> Json | None:
        run: Json | None = get("driver", "driver")["schedules"][function]
        return run if run and run["seconds_ago"] < time.monotonic() - began else None

    with _check("The state machine starts on it", _STUCK):
        _until(waits, timeout, "Its wait condition has not begun")
    with _check("Its driver parks", f"The park function must be able to write to the table. {_LOGS.format('park')}"):
        _until(lambda: get("driver", "driver")["has_parked"], timeout, "No task token is stored")
    with _check("A guest's signed URL takes a signal", "Check LATENT_PUBLIC_URL, and the custom domain's DNS record."):
        handle = get("resources/handle", "resource")["attributes"]
        headers = {"X-Auth-Token": handle["token"]} if handle["token"] else {}
        reply = api.send("POST", handle["endpoint"], json={"status": "SUCCESS"}, headers=headers, authenticated=False)
        if not reply.ok:
            raise ApiError(f"{reply.status_code} {reply.reason}")
    with _check("The signal wakes the driver", f"The API's role needs states:SendTaskSuccess. {_LOGS.format('API')}"):
        sent = time.monotonic()
        _settle(stack, "CREATE_COMPLETE", min(timeout, _PROMPTLY))
    if (taken := time.monotonic() - sent) > _SWEPT:
        _say("note", "yellow", f"That took {taken:.0f} s, so perhaps only the sweep woke it. {_LOGS.format('API')}")
    with _check("A timer wakes the driver", _STUCK):
        update(delay=_DELAY)
    remedy = (
        f"The plan function must be able to invoke act, and act to reach the cloud's endpoints. {_LOGS.format('act')}"
    )
    with _check("An update makes a security group in the cloud", remedy):
        update(group=_GROUP)
    for function in get("driver", "driver")["schedules"]:
        remedy = f"Check that its EventBridge rule is enabled. {_LOGS.format(function)}"
        with _check(f"The {function} function runs each minute", remedy):
            run = _until(functools.partial(new_run, function), _SCHEDULE, "No run has ended")
            if run["failures"]:
                raise ApiError(f"Its last run failed for {run['failures']} stacks")


def _check_cloud(login: Connection) -> None:
    from chalicelib.cli.doctor_cloud import Survey

    survey, failed = Survey(login), False
    for finding in survey.findings():
        _say(finding.mark, {"ok": "green", "note": "yellow", "FAIL": "red"}[finding.mark], finding.text)
        failed |= finding.mark == "FAIL"
    click.echo("\nLatent needs these settings for this cloud:")
    for name, value in survey.to_set.items():
        click.echo(f"  export {name}={shlex.quote(value)}")
    if failed:
        raise click.exceptions.Exit(1)


@click.command()
@service_options
@click.option("--cloud", "survey", is_flag=True, help="Check the cloud itself. It needs no deployment.")
@click.option("--read-only", is_flag=True, help="Do not make a test stack.")
@click.option("--timeout", type=click.FloatRange(1), default=90, show_default=True, help="Seconds for each operation.")
def doctor(url: str | None, os_cloud: str | None, survey: bool, read_only: bool, timeout: float) -> None:
    """Check a deployment and your login from end to end, and say what to fix.

    It makes a stack that waits for a signal and a timer and has one security group, and deletes it. With --cloud it
    says what will work on your cloud and what to set, and makes and deletes only a credential and a Swift container.
    """
    if survey and read_only:
        raise click.UsageError("--cloud makes a credential and a container, so it does not go with --read-only.")
    with _check("You can log in to OpenStack"):
        cloud = log_in(os_cloud)
    if survey:
        _check_cloud(cloud)
        return
    api = Api(cloud, url)
    _check_address(api)
    _check_login(api)
    if read_only:
        return
    name = f"latent-doctor-{uuid.uuid4().hex[:8]}"
    with _check(f"It stores the stack {name}, with a large body in the bucket", _LOGS.format("API")):
        stack = api.create(name, _template(), parameters={"large": secrets.token_hex(_LARGE)})
    try:
        _exercise(api, stack, timeout)
    finally:
        with _check("The stack is deleted", f"When the service works, run: openstack stack delete {name}"):
            api.call("DELETE", stack.path)
            _settle(stack, "DELETE_COMPLETE", timeout)

"""The command's client of the API. It logs in as the stock clients do, from OS_* variables or clouds.yaml."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlsplit

import click

if TYPE_CHECKING:
    from openstack.connection import Connection
    from requests import Response

TIMEOUT = 35  # Longer than API Gateway's, so that its answer arrives.

Json = dict[str, Any]
Command = TypeVar("Command", bound=Callable[..., Any])


class ApiError(click.ClickException):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status  # 0 if there was no reply.


def http_url(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    with contextlib.suppress(ValueError):
        parts = urlsplit(value)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return value.rstrip("/")
    raise click.BadParameter(f"{value!r} is not an http:// or https:// URL")


def service_options(command: Command) -> Command:
    """Adds `url` and `os_cloud`, for `connect`."""
    url_help = "The service, as chalice or latent serve printed it. Default: LATENT_URL, or the catalog's entry."
    command = click.option("--os-cloud", envvar="OS_CLOUD", metavar="NAME", help="A login in clouds.yaml.")(command)
    return click.option("--url", envvar="LATENT_URL", metavar="URL", callback=http_url, help=url_help)(command)


def log_in(os_cloud: str | None = None, **settings: Any) -> Connection:
    import openstack
    from keystoneauth1.exceptions import ClientException

    try:
        cloud = openstack.connect(cloud=os_cloud, api_timeout=TIMEOUT, **settings)
        if not cloud.session.get_project_id():
            raise ApiError("The OpenStack login names no project. Set OS_PROJECT_NAME.")
    except (ClientException, openstack.exceptions.SDKException) as error:
        advice = "Source your cloud's openrc file, or pass --os-cloud."
        raise ApiError(f"Cannot log in to OpenStack: {str(error).rstrip('.')}. {advice}") from None
    return cloud


def service_root(url: str) -> str:
    """Also takes the catalog's form, which ends in /v1/PROJECT."""
    parts = url.rstrip("/").split("/")
    for end in (-2, -1):
        if parts[end] == "v1":
            return "/".join(parts[:end])
    return "/".join(parts)


def connect(url: str | None, os_cloud: str | None) -> Api:
    return Api(log_in(os_cloud), url)


class Api:
    def __init__(self, cloud: Connection, url: str | None = None) -> None:
        self.cloud = cloud
        url = url or cloud.endpoint_for("orchestration")
        if not url:
            raise ApiError("The cloud's catalog has no orchestration service. Give Latent's address with --url.")
        self.root = service_root(url)
        self.endpoint = f"{self.root}/v1/{cloud.current_project_id}"

    def send(self, method: str, url: str, **options: Any) -> Response:
        """Any status is returned."""
        from keystoneauth1.exceptions import ClientException

        try:
            return self.cloud.session.request(url, method, raise_exc=False, **options)
        except ClientException as error:
            raise ApiError(f"No answer from {self.root}: {error}") from None

    def call(self, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        """`path` is below the project's endpoint."""
        reply = self.send(method, self.endpoint + path, json=body, params=query)
        try:
            content: Json = reply.json() if reply.content else {}
            if reply.ok:
                return content
            message = content["error"]["message"]
        except (ValueError, KeyError, TypeError):
            message = f"{self.root} answered {reply.status_code} {reply.reason}, and not as Heat's API does."
        raise ApiError(message, reply.status_code)

    def create(self, name: str, template: str | Json, **body: Any) -> Stack:
        made = self.call("POST", "/stacks", {"stack_name": name, "template": template, **body})
        return Stack(self, name, made["stack"]["id"])


class Stack:
    def __init__(self, api: Api, name: str, id: str) -> None:
        self.api, self.name, self.id = api, name, id
        self.path = f"/stacks/{quote(name, safe='')}/{id}"
        self.types: dict[str, str] = {}
        self._marker: str | None = None

    def show(self, *, outputs: bool = False) -> Json:
        stack: Json = self.api.call("GET", self.path, resolve_outputs=outputs)["stack"]
        return stack

    def outputs(self) -> Json:
        return {output["output_key"]: output["output_value"] for output in self.show(outputs=True)["outputs"]}

    def learn_types(self, names: Iterable[str]) -> None:
        """Events do not carry a resource's type."""
        if unknown := set(names) - self.types.keys():
            listed = self.api.call("GET", f"{self.path}/resources")["resources"]
            self.types |= dict.fromkeys(unknown, "") | {r["resource_name"]: r["resource_type"] for r in listed}

    def follow(self, timeout: float) -> Iterator[list[Json]]:
        """Yields the events not yet seen, maybe none, at each poll until the stack is at rest."""
        started = time.monotonic()
        while True:
            # The status first, so that the last events are not missed.
            status = self.show()["stack_status"]
            events = self.api.call("GET", f"{self.path}/events", sort_dir="asc", marker=self._marker)["events"]
            if events:
                self._marker = events[-1]["id"]
            yield events
            if not status.endswith("IN_PROGRESS") and not events:
                return
            waited = time.monotonic() - started
            if waited > timeout:
                raise ApiError(f"The stack {self.name} is still {status} after {timeout:.0f} s.")
            time.sleep(min(0.1 + waited / 50, 2) if status.endswith("IN_PROGRESS") else 0)

"""A small client of Heat's API, written from the wire format alone.

stack = heat.create(template, parameters={...})            # waits for CREATE_COMPLETE
heat.update(stack, template, expect="UPDATE_FAILED")
heat.outputs(stack)["ip"], heat.resources(stack)["port"]["physical_resource_id"]
heat.request("GET", f"{stack.path}/template").json()
heat.cloud.network.get_port(...)                           # openstacksdk, as the same user
"""

import functools
import uuid
from dataclasses import dataclass

import requests

from tests.support.waiting import until


@dataclass(frozen=True)
class Stack:
    name: str
    id: str

    @property
    def path(self):
        return f"/stacks/{self.name}/{self.id}"


@functools.cache
def _connect(login):
    import openstack

    options = {name.removeprefix("OS_").lower(): value for name, value in login}
    return openstack.connect(load_yaml_config=False, load_envvars=False, **options)


def _checked(reply, *statuses):
    assert reply.status_code in statuses, f"{reply.request.method} {reply.url}: {reply.status_code} {reply.text}"
    return reply


class Heat:
    def __init__(self, server, login=None):
        self.server, self.login = server, login or server.login()
        self.timeout = 60 if server.simulated else 240
        self.cloud = _connect(tuple(sorted(self.login.items())))
        self.project = self.cloud.current_project_id
        self.url = f"{server.url}/v1/{self.project}"
        self._session = requests.Session()
        self._session.trust_env = False
        self._made, self._others = [], []

    @property
    def token(self):
        return self.cloud.session.get_token()

    def as_user(self, user):
        """A client for `alt` or `admin`, or for a dict of OS_* variables. It is cleaned up with this one."""
        other = Heat(self.server, user if isinstance(user, dict) else self.server.login(user))
        self._others.append(other)
        return other

    def request(self, method, path, body=None, *, headers=None, **options):
        """`path` is below /v1/PROJECT, or a whole URL. Redirects are not followed, and no status is an error."""
        url = path if path.startswith("http") else self.url + path
        headers = {"X-Auth-Token": self.token, "Accept": "application/json"} | (headers or {})
        options = {"allow_redirects": False, "timeout": 60} | options
        reply = self._session.request(method, url, json=body, headers=headers, **options)
        if (method, path, reply.status_code) == ("POST", "/stacks", 201) and body:
            self._made.append(Stack(body["stack_name"], reply.json()["stack"]["id"]))
        return reply

    def get(self, path, **query):
        return _checked(self.request("GET", path, params=query), 200).json()

    def create(self, template, name=None, *, wait=True, expect="CREATE_COMPLETE", **body):
        """`body` takes parameters, files, environment, disable_rollback, timeout_mins, tags…"""
        body = {"stack_name": name or f"test-{uuid.uuid4().hex[:10]}", "template": template, **body}
        _checked(self.request("POST", "/stacks", body), 201)
        stack = self._made[-1]
        if wait:
            self.wait(stack, expect)
        return stack

    def update(self, stack, template=None, *, wait=True, expect="UPDATE_COMPLETE", patch=False, **body):
        """With no template, or `patch`, it is a PATCH."""
        method = "PATCH" if patch or template is None else "PUT"
        _checked(self.request(method, stack.path, body | ({} if template is None else {"template": template})), 202)
        return self.wait(stack, expect) if wait else None

    def action(self, stack, action, *, wait=True, expect=None):
        _checked(self.request("POST", f"{stack.path}/actions", {action: None}), 200, 202)
        return self.wait(stack, expect or f"{action.upper()}_COMPLETE") if wait else None

    def delete(self, stack, *, wait=True, expect="DELETE_COMPLETE"):
        _checked(self.request("DELETE", stack.path), 204)
        return self.wait(stack, expect) if wait else None

    def signal(self, stack, resource, data=None):
        _checked(self.request("POST", f"{stack.path}/resources/{resource}/signal", data), 200)

    def wait(self, stack, expect=None):
        """Returns the stack once it is at rest, having checked that its status is `expect`."""
        seen = {}

        def at_rest():
            seen.update(self.show(stack, resolve_outputs=False))
            return not seen["stack_status"].endswith("IN_PROGRESS") or seen["stack_status"] == expect

        until(at_rest, self.timeout, lambda: f"{expect}: {seen['stack_status']}, {self._statuses(stack)}")
        assert expect in (None, seen["stack_status"]), f"{seen['stack_status']}: {seen['stack_status_reason']}"
        return seen

    def wait_resource(self, stack, name, status):
        def reached():
            found = self.resources(stack).get(name)
            return found if found and found["resource_status"] == status else None

        return until(reached, self.timeout, lambda: f"{name} to be {status}: {self._statuses(stack)}")

    def _statuses(self, stack):
        return {name: (r["resource_status"], r["resource_status_reason"]) for name, r in self.resources(stack).items()}

    def show(self, stack, **query):
        return self.get(stack.path, **query)["stack"]

    def outputs(self, stack):
        outputs = self.show(stack)["outputs"]
        assert not [output for output in outputs if output.get("output_error")], outputs
        return {output["output_key"]: output["output_value"] for output in outputs}

    def resources(self, stack, **query):
        """By name."""
        return {found["resource_name"]: found for found in self.get(f"{stack.path}/resources", **query)["resources"]}

    def resource(self, stack, name, **query):
        """With its attributes."""
        return self.get(f"{stack.path}/resources/{name}", **query)["resource"]

    def ids(self, stack):
        return {name: found["physical_resource_id"] for name, found in self.resources(stack).items()}

    def events(self, stack, **query):
        """Oldest first."""
        return self.get(f"{stack.path}/events", **{"sort_dir": "asc", **query})["events"]

    def clean_up(self):
        """Deletes the stacks that this client made, newest first, and fails if any stays."""
        problems = []
        for work in [other.clean_up for other in self._others] + [
            functools.partial(self._remove, stack) for stack in reversed(self._made)
        ]:
            try:
                work()
            except AssertionError as problem:
                problems.append(str(problem))
        self._made.clear()
        self._session.close()
        assert not problems, problems

    def _remove(self, stack):
        reply = self.request("GET", stack.path, params={"resolve_outputs": False})
        if reply.status_code != 404 and _checked(reply, 200).json()["stack"]["stack_status"] != "DELETE_COMPLETE":
            self.delete(stack)

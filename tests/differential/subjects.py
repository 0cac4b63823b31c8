"""The things that can be compared: an endpoint of Heat's API, and the evaluator in this process."""

import os
import time
import uuid
from dataclasses import dataclass, field

from chalicelib.template.blueprint import StackIdentity, UnknownScope, bind
from chalicelib.template.environment import Environment
from chalicelib.template.paths import select
from chalicelib.template.problems import TemplateError
from chalicelib.template.template import parse_template
from tests.differential.cases import FILES, VALUE, template_of


@dataclass(frozen=True)
class Outcome:
    kind: str  # "value", "output error" or "refused".
    value: object = None
    shown: str | None = None  # A parameter's text in the stack.
    reason: str = field(default="", compare=False)


def request_for(cases):
    """One template for cases of one version. Case number N is output oN, and has the parameter pN if it needs one."""
    outputs = {f"o{n}": {"get_param": f"p{n}"} if case.declaration else case.expression for n, case in enumerate(cases)}
    template = template_of(cases[0].version, outputs)
    given = {}
    for n, case in enumerate(cases):
        if case.declaration:
            template["parameters"][f"p{n}"] = case.declaration
            given |= {f"p{n}": value for value in case.given.values()}
    return {"template": template, "parameters": given, "files": FILES}


class _Scope(UnknownScope):
    def attribute(self, resource, name, path):
        if name != "value":
            raise TemplateError()
        return select(VALUE, path)

    def attributes(self, resource):
        return {"value": VALUE}


class InProcess:
    def observe(self, cases):
        return [self.observe_one(case) for case in cases]

    def observe_one(self, case):
        request, identity = request_for([case]), StackIdentity("name", "id", "project")
        try:
            blueprint = bind(parse_template(request["template"]), Environment(), FILES, request["parameters"], identity)
        except TemplateError as error:
            return Outcome("refused", reason=str(error))
        try:
            value = blueprint.resolve(blueprint.outputs["o0"].value, _Scope())
        except TemplateError as error:
            return Outcome("output error", reason=str(error))
        return Outcome("value", value, blueprint.shown_parameters.get("p0"))


class Endpoint:
    def __init__(self, url):
        import openstack

        assert "OS_AUTH_URL" in os.environ, "set the OS_* variables of a login that both endpoints accept"
        cloud = openstack.connect(load_yaml_config=False)
        self._session = cloud.session
        self._url = f"{url.rstrip('/').removesuffix('/v1')}/v1/{cloud.current_project_id}/stacks"

    def observe(self, cases):
        """Halves a batch that is refused, until the cases at fault stand alone."""
        try:
            stack = self._build(request_for(cases))
        except ValueError as error:
            if len(cases) == 1:
                return [Outcome("refused", reason=str(error))]
            return self.observe(cases[: len(cases) // 2]) + self.observe(cases[len(cases) // 2 :])
        outputs = {output["output_key"]: output for output in stack["outputs"]}
        return [
            Outcome("output error", reason=output["output_error"])
            if (output := outputs[f"o{n}"]).get("output_error")
            else Outcome("value", output["output_value"], stack["parameters"].get(f"p{n}"))
            for n in range(len(cases))
        ]

    def _build(self, request):
        name = f"differential-{uuid.uuid4().hex[:12]}"
        made = self._call("POST", self._url, json=request | {"stack_name": name})
        url = f"{self._url}/{name}/{made['stack']['id']}"
        try:
            while self._call("GET", f"{url}?resolve_outputs=false")["stack"]["stack_status"].endswith("IN_PROGRESS"):
                time.sleep(0.3)
            stack = self._call("GET", url)["stack"]
        finally:
            self._session.request(url, "DELETE")
        if stack["stack_status"] != "CREATE_COMPLETE":
            raise ValueError(stack["stack_status_reason"])
        return stack

    def _call(self, method, url, **options):
        reply = self._session.request(url, method, raise_exc=False, **options)
        if reply.status_code in (400, 500):  # Heat answers some bad input with 500.
            raise ValueError(f"{reply.status_code} {reply.json()['error'].get('message')}")
        reply.raise_for_status()
        return reply.json()

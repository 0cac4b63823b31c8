"""Nested stacks whose template is a property."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from chalicelib import heat_wording
from chalicelib.resources.context import Context
from chalicelib.resources.contract import no_such_attribute
from chalicelib.resources.nested.reading import absent, of_output, outputs, pick
from chalicelib.resources.nesting import Child, NestedType
from chalicelib.resources.registry import EXTERNAL_STACK
from chalicelib.resources.schema import Attribute, Props, boolean, integer, map_of, string
from chalicelib.template.problems import Code, Path, Problem, TemplateError
from chalicelib.template.template import parse_template
from chalicelib.template.unknown import UNKNOWN

_OTHER_CLOUD = "A deployment of Latent serves one cloud. Create this stack through the other cloud's own service."


class CloudFormationStack(NestedType):
    """A nested stack whose template is fetched from a URL. The attribute `Outputs.NAME` gives an output."""

    name = "AWS::CloudFormation::Stack"
    properties = {
        "TemplateURL": string("Where the template is.", required=True, update=True),
        "TimeoutInMinutes": integer("How long the nested stack may take.", update=True),
        "Parameters": map_of("The nested stack's parameters.", update=True),
    }
    passes = {("Parameters",): ("parameters",)}

    def next_child(self, ctx: Context) -> Child:
        if UNKNOWN in (ctx.props["TemplateURL"], ctx.props["Parameters"]):
            return Child()
        return Child(
            file=ctx.props["TemplateURL"],
            parameters=ctx.props["Parameters"] or {},
            timeout=_seconds(ctx.props["TimeoutInMinutes"]),
        )

    def attribute(self, ctx: Context, name: str, path: Sequence[Any]) -> Any:
        return of_output(ctx, name, path, prefix="Outputs.")


class HeatStack(NestedType):
    """A nested stack whose template is given as text, and which can be in another region of the same cloud.

    With an `external_id` it stands for another root stack of the project, and gives that one's outputs.
    """

    name = "OS::Heat::Stack"
    properties = {
        "template": string("The template, usually from get_file.", required=True, update=True),
        "parameters": map_of("The nested stack's parameters.", default={}, update=True),
        "timeout": integer("Minutes that the nested stack may take.", update=True),
        "context": map_of(
            "Where the stack is made.",
            update=True,
            keys={
                "region_name": string("The region. A change replaces the stack."),
                "credential_secret_id": string("Another cloud's credential.", update=True, refused=_OTHER_CLOUD),
                "ca_cert": string("Another cloud's certificate authority.", update=True, refused=_OTHER_CLOUD),
                "insecure": boolean("Must be false: certificates are always checked.", default=False, update=True),
            },
        ),
    }
    attributes = {
        "stack_name": Attribute("The nested stack's name.", fixed=True),
        "outputs": Attribute("The nested stack's outputs.", "map"),
    }
    passes = {("parameters",): ("parameters",), ("template",): ()}
    external = EXTERNAL_STACK

    def validate(self, props: Props) -> Iterable[tuple[Path, str]]:
        if isinstance(props["context"], dict) and props["context"].get("insecure") is True:
            yield ("context", "insecure"), f"Property insecure not implemented yet. {_OTHER_CLOUD}"

    def replaces(self, ctx: Context) -> Iterable[str]:
        return ["context"] if "context" in ctx.changed and _region(ctx.props) != _region(ctx.old) else []

    def next_child(self, ctx: Context) -> Child:
        if UNKNOWN in (ctx.props["template"], ctx.props["parameters"], _region(ctx.props)):
            return Child()
        if ctx.validating:
            _require_known_sections(ctx)
        return Child(
            text=ctx.props["template"],
            parameters=ctx.props["parameters"],
            region=_region(ctx.props),
            timeout=_seconds(ctx.props["timeout"]),
        )

    def reference(self, ctx: Context) -> Any:
        return ctx.child.identity.id if ctx.child else absent(ctx)

    def attribute(self, ctx: Context, name: str, path: Sequence[Any]) -> Any:
        if name == "show":
            identity = ctx.child and {"id": ctx.child.identity.id, "stack_name": ctx.child.identity.name}
            return pick(identity or absent(ctx), path)
        if name == "stack_name":
            return ctx.child.identity.name if ctx.child else absent(ctx)
        if name != "outputs":
            raise no_such_attribute(ctx.name, name, self.attributes)
        if ctx.child and path and path[0] in ctx.child.output_names:
            return of_output(ctx, path[0], path[1:])  # Another output's error does not spoil this one.
        return pick(outputs(ctx), path)


def _require_known_sections(ctx: Context) -> None:
    """Word a wrong section as Heat does. Any other fault is reported like one in a file, with its position."""
    try:
        parse_template(ctx.props["template"])
    except TemplateError as error:
        first = error.problems[0]
        if first.code is Code.UNKNOWN_SECTION:
            message = heat_wording.REMOTE_INVALID.format(_region(ctx.props) or ctx.stack.region, first.message)
            raise TemplateError(Problem(message, ("properties", "template"), bare=True)) from None


def _region(props: Props) -> Any:
    return UNKNOWN if props["context"] is UNKNOWN else (props["context"] or {}).get("region_name") or ""


def _seconds(minutes: Any) -> float | None:
    return minutes * 60.0 if isinstance(minutes, int) and minutes > 0 else None

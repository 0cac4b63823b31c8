"""The templates that must be fetched before a stack can be built."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.template.environment import Environment
from chalicelib.template.template import Template

# The properties in which groups, chains and stacks name their members' types.
_MEMBER_KEYS = ("resource_def", "resource")


def remote_references(template: Template, environment: Environment) -> list[str]:
    """The http(s) URLs that are written out. One that a function computes must be sent among the files."""
    names = [*environment.types.values(), *_targets(environment.resources)]
    for resource in template.resources.values():
        names += _types(resource.type, resource.properties, environment)
    urls = (name for name in names if isinstance(name, str) and name.lower().startswith(("http://", "https://")))
    return list(dict.fromkeys(urls))


def _targets(entries: dict[str, Any]) -> Iterator[Any]:
    for value in entries.values():
        yield from _targets(value) if isinstance(value, dict) else [value]


def _types(type_name: Any, properties: Any, environment: Environment) -> Iterator[Any]:
    yield type_name
    if not isinstance(type_name, str) or not isinstance(properties, dict):
        return
    meaning = environment.resolve_type(type_name).name
    if meaning == "AWS::CloudFormation::Stack":
        yield properties.get("TemplateURL")
    elif meaning == "OS::Heat::ResourceChain" and isinstance(properties.get("resources"), list):
        yield from properties["resources"]
    elif meaning in ("OS::Heat::ResourceGroup", "OS::Heat::AutoScalingGroup"):
        for member in map(properties.get, _MEMBER_KEYS):
            if isinstance(member, dict):
                yield from _types(member.get("type"), member.get("properties"), environment)

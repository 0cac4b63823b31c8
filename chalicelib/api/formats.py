"""Stacks and resources in Heat's REST format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from chalicelib.api.http import Request
from chalicelib.api.locating import blueprint_of
from chalicelib.api.times import iso
from chalicelib.engine.model import Stack, Version, Wanted
from chalicelib.engine.tree import Tree


def stack_url(request: Request, wanted: Wanted, name: str, stack_id: str) -> str:
    return request.url("v1", wanted.project, "stacks", name, stack_id)


def link(href: str, rel: str = "self") -> dict[str, str]:
    return {"href": href, "rel": rel}


def state(thing: Stack | Version) -> str:
    return f"{thing.action}_{thing.status}"


def summary(request: Request, wanted: Wanted, stack: Stack) -> dict[str, Any]:
    return {
        "id": stack.id,
        "links": [link(stack_url(request, wanted, stack.name, stack.id))],
        "stack_name": stack.name,
        "description": stack.description,
        "stack_status": state(stack),
        "stack_status_reason": stack.reason,
        "creation_time": iso(stack.created),
        "updated_time": iso(stack.updated),
        "deletion_time": iso(stack.deleted),
        "stack_owner": wanted.owner,
        "parent": stack.parent,
        # Heat keeps guests' users in a project of their own. Latent has no such users.
        "stack_user_project_id": wanted.project,
        "tags": (None if stack.parent else wanted.tags) or None,
    }


def detail(request: Request, wanted: Wanted, stack: Stack) -> dict[str, Any]:
    return summary(request, wanted, stack) | {
        "parameters": stack.parameters,
        "template_description": stack.description,
        "notification_topics": [],
        "capabilities": [],
        "disable_rollback": bool(stack.parent) or wanted.disable_rollback,
        "timeout_mins": wanted.timeout_mins,
        "tags": [] if stack.parent else wanted.tags,
    }


@dataclass
class Resource:
    """A resource as clients see it: the template names it, or it exists, or both."""

    stack: Stack
    name: str
    type: str
    version: Version | None = None
    description: str = ""
    required_by: list[str] = field(default_factory=list)
    child: Stack | None = None

    @property
    def action(self) -> str:
        return self.version.action if self.version else "INIT"

    @property
    def status(self) -> str:
        return self.version.status if self.version else "COMPLETE"

    @property
    def physical_id(self) -> str:
        return (self.version.physical_id if self.version else "") or ""


def resources_of(tree: Tree, stack: Stack) -> dict[str, Resource]:
    blueprint = blueprint_of(tree, stack)
    defined = blueprint.resources if blueprint else {}
    found = (
        {} if stack.action == "DELETE" else {name: Resource(stack, name, each.type) for name, each in defined.items()}
    )
    # A resource that has only old versions, awaiting clean-up, still exists in the cloud.
    for version in sorted(tree.in_stack(stack), key=lambda each: (each.current, each.created)):
        if not version.ghost and (version.current or version.name not in found):
            found[version.name] = Resource(stack, version.name, version.type, version, child=tree.child(version))
    users = defaultdict(list)
    for name, each in defined.items():
        for needed in each.requires:
            users[needed].append(name)
    for name, resource in found.items():
        resource.required_by = users[name]
        resource.description = defined[name].description if name in defined else ""
    return found


def walk(tree: Tree, stack: Stack, depth: int) -> Iterator[Resource]:
    resources = resources_of(tree, stack).values()
    yield from resources
    for each in resources:
        if each.child and depth:
            yield from walk(tree, each.child, depth - 1)


def resource(request: Request, wanted: Wanted, shown: Resource) -> dict[str, Any]:
    stack, version = shown.stack, shown.version
    home = ("v1", wanted.project, "stacks", stack.name, stack.id)
    links = [link(request.url(*home, "resources", shown.name)), link(request.url(*home), "stack")]
    if shown.child:
        links.append(link(stack_url(request, wanted, shown.child.name, shown.child.id), "nested"))
    created = version.created if version else stack.created
    body = {
        "resource_name": shown.name,
        "logical_resource_id": shown.name,
        "physical_resource_id": shown.physical_id,
        "resource_type": shown.type,
        "resource_status": f"{shown.action}_{shown.status}",
        "resource_status_reason": version.reason if version else "",
        "creation_time": iso(created),
        "updated_time": iso((version.updated if version else None) or created),
        "required_by": shown.required_by,
        "links": links,
    }
    return body | {"parent_resource": stack.owner_name} if stack.parent else body

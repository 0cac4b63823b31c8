"""Stacks and resources in Heat's REST format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from chalicelib.api.heat.lookup import blueprint_of
from chalicelib.api.http.request import Request
from chalicelib.api.http.times import iso
from chalicelib.engine.state.requests import DesiredState
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Role, Version
from chalicelib.resources.words import Action

LOCKED_OUT = "The cloud now refuses the stack's credential. Any update, even one that changes nothing, brings a new one"


def stack_url(request: Request, desired: DesiredState, name: str, stack_id: str) -> str:
    return request.url("v1", desired.project, "stacks", name, stack_id)


def link(href: str, rel: str = "self") -> dict[str, str]:
    return {"href": href, "rel": rel}


def state(stack: Stack) -> str:
    return f"{stack.operation.action}_{stack.operation.status}"


def reason(stack: Stack) -> str:
    """A stack that looks complete, and can no longer check, heal or scale, must say so wherever it is shown."""
    if (baseline := stack.baseline) and baseline.hold and (baseline.hold.ended or baseline.locked_out):
        return f"{stack.operation.reason}. Nothing is deleted, repaired or scaled, because {baseline.why_held}"
    if stack.baseline and stack.baseline.locked_out and stack.operation.status is Status.COMPLETE:
        return f"{stack.operation.reason}. {LOCKED_OUT}"
    waiting = stack.busy and stack.baseline and stack.baseline.waiting
    return f"{stack.operation.reason}. Waiting for {waiting}" if waiting else stack.operation.reason


def summary(request: Request, desired: DesiredState, stack: Stack) -> dict[str, Any]:
    return {
        "id": stack.id,
        "links": [link(stack_url(request, desired, stack.name, stack.id))],
        "stack_name": stack.name,
        "description": stack.summary.description,
        "stack_status": state(stack),
        "stack_status_reason": reason(stack),
        "creation_time": iso(stack.created),
        "updated_time": iso(stack.updated),
        "deletion_time": iso(stack.deleted),
        "stack_owner": desired.creator,
        "parent": stack.parent,
        # Heat keeps guests' users in a project of their own. Latent has no such users.
        "stack_user_project_id": desired.project,
        "credential_refused": bool(stack.baseline and stack.baseline.locked_out),
        "tags": (None if stack.parent else desired.tags) or None,
    }


def detail(request: Request, desired: DesiredState, stack: Stack) -> dict[str, Any]:
    return summary(request, desired, stack) | {
        "parameters": stack.summary.parameters,
        "template_description": stack.summary.description,
        "notification_topics": [],
        "capabilities": [],
        "disable_rollback": bool(stack.parent) or desired.revision.options.disable_rollback,
        "timeout_mins": desired.revision.options.timeout_mins,
        "tags": [] if stack.parent else desired.tags,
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
    hooks: list[str] = field(default_factory=list)  # Those at which it, or a version that it has replaced, waits.

    @property
    def action(self) -> str:
        return self.version.latest.action.value if self.version else "INIT"

    @property
    def status(self) -> str:
        return self.version.latest.status.value if self.version else "COMPLETE"

    @property
    def physical_id(self) -> str:
        return (self.version.physical.id if self.version else "") or ""


def resource_of(tree: Tree, stack: Stack, name: str) -> Resource | None:
    version = tree.current(stack, name)
    return resources_of(tree, stack, [version] if version else tree.named(stack, name)).get(name)


def resources_of(tree: Tree, stack: Stack, versions: Iterable[Version] | None = None) -> dict[str, Resource]:
    """`versions` are the only ones to look at."""
    versions = tree.in_stack(stack) if versions is None else list(versions)
    blueprint = blueprint_of(tree, stack)
    defined = blueprint.resources if blueprint else {}
    found = (
        {}
        if stack.operation.action is Action.DELETE
        else {name: Resource(stack, name, each.type) for name, each in defined.items()}
    )
    # A resource that has only old versions, awaiting clean-up, still exists in the cloud.
    for version in sorted(versions, key=lambda each: (each.current, each.origin.created)):
        if version.role is not Role.COPY and (version.current or version.name not in found):
            found[version.name] = Resource(stack, version.name, version.type, version, child=tree.child(version))
    for version in (each for each in versions if each.breakpoint.waiting and each.name in found):
        found[version.name].hooks.append(str(version.breakpoint.waiting))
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


def reason_of(version: Version) -> str:
    step = version.step
    return (
        f"Waiting for {step.holdup}" if step and step.setback.awaits and not step.background else version.latest.reason
    )


def resource(request: Request, desired: DesiredState, shown: Resource) -> dict[str, Any]:
    stack, version = shown.stack, shown.version
    home = ("v1", desired.project, "stacks", stack.name, stack.id)
    links = [link(request.url(*home, "resources", shown.name)), link(request.url(*home), "stack")]
    if shown.child:
        links.append(link(stack_url(request, desired, shown.child.name, shown.child.id), "nested"))
    created = version.origin.created if version else stack.created
    body = {
        "resource_name": shown.name,
        "logical_resource_id": shown.name,
        "physical_resource_id": shown.physical_id,
        "resource_type": shown.type,
        "resource_status": f"{shown.action}_{shown.status}",
        "resource_status_reason": reason_of(version) if version else "",
        "creation_time": iso(created),
        "updated_time": iso((version.latest.updated if version else None) or created),
        "required_by": shown.required_by,
        "links": links,
    }
    body |= {"hooks": shown.hooks} if shown.hooks else {}
    return body | {"parent_resource": stack.nesting.owner_name} if stack.nesting else body

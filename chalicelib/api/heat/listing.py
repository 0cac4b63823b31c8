"""Listing stacks. The usual order is the stored one, and so reads no more than its page."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from chalicelib.api.auth import authorize
from chalicelib.api.heat import formats, lookup
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http import filters, room
from chalicelib.api.http.request import ApiError, Request, too_large
from chalicelib.engine.stack import views
from chalicelib.engine.state.requests import DesiredState
from chalicelib.settings import names, settings
from chalicelib.store import roots, trees

MAX_DESCRIPTION = 10_000

_WIDENING = ("show_deleted", "show_nested")
_SORTS: dict[str, Callable[[Found], Any]] = {
    "stack_name": lambda each: each.stack.name.lower(),
    "stack_status": lambda each: each.stack.operation.status.value,
    "creation_time": lambda each: each.stack.created,
    "updated_time": lambda each: each.stack.updated or 0,
}
_FIELDS: dict[tuple[str, ...], Callable[[Found], tuple[object, ...]]] = {
    ("id",): lambda each: (each.stack.id,),
    ("name", "stack_name"): lambda each: (each.stack.name,),
    ("action", "stack_action"): lambda each: (each.stack.operation.action,),
    ("status", "stack_status"): lambda each: (each.stack.operation.status.value, formats.state(each.stack)),
    ("stack_status_reason",): lambda each: (each.stack.operation.reason,),
    ("tenant", "stack_user_project_id"): lambda each: (each.desired.project,),
    ("username", "stack_owner"): lambda each: (each.desired.creator,),
    ("owner_id", "parent"): lambda each: (each.stack.parent,),
    ("timeout_mins",): lambda each: (each.desired.revision.options.timeout_mins,),
    ("disable_rollback",): lambda each: (
        each.desired.revision.options.disable_rollback,
        str(each.desired.revision.options.disable_rollback).lower(),
    ),
}


def index(request: Request) -> dict[str, Any]:
    limit, projects = request.count("limit"), _projects(request)

    def summary(each: Found) -> dict[str, Any]:
        shown = formats.summary(request, each.desired, each.stack) | {"description": description(each)}
        return shown | {"project": each.desired.project} if request.caller.is_admin else shown

    body = _page(request, map(summary, _ordered(request, projects)))
    if limit and len(body["stacks"]) == limit:
        body["links"] = filters.next_link(request, body["stacks"])
    if request.get("with_count") and request.flag("with_count"):
        body["count"] = sum(1 for _ in _matching(request, projects))
    return body


def detail(request: Request) -> dict[str, Any]:
    listed = _ordered(request, _projects(request))
    return _page(request, (formats.detail(request, each.desired, each.stack) for each in listed))


def description(found: Found) -> str:
    """As a list has it. A few long ones would otherwise fill the reply, for everyone in the project."""
    text = found.stack.summary.description
    return text if len(text) <= MAX_DESCRIPTION else f"{text[:MAX_DESCRIPTION]} [shortened]"


def _page(request: Request, shown: Iterator[dict[str, Any]]) -> dict[str, Any]:
    """heatclient asks for a next page only if it was given a limit, so without one it must get all or an error."""
    limit = request.count("limit")
    stacks, cut = room.first(itertools.islice(shown, limit))
    if cut and limit is None:
        raise too_large("Give a limit, and the stacks come in pages: openstack stack list --limit 1000000")
    return {"stacks": stacks, "links": filters.next_link(request, stacks)} if cut else {"stacks": stacks}


def _projects(request: Request) -> list[str]:
    """The cloud's admin sees every project's stacks, unless the path names a project that is not the token's."""
    caller = request.caller
    if request.flag("global_tenant") and not caller.is_admin:
        raise authorize.forbidden("Only an admin of the whole cloud may list every project's stacks.")
    if not caller.is_admin or (request.project != caller.project and not request.flag("global_tenant")):
        return [request.project]
    chosen = filters.values(request, "tenant")
    return [project for project in roots.projects() if filters.fits(chosen, project)]


def _ordered(request: Request, projects: list[str]) -> Iterator[Found]:
    keys = filters.sort_keys(request, _SORTS)
    newest_first = filters.descending(request, default=not keys)
    marker = None
    if request.get("marker") and not (marker := lookup.by_id(request, request.get("marker"))):
        raise ApiError(400, "The marker is not the id of a stack.")
    if keys in ([], ["creation_time"]) and len(projects) == 1 and not any(map(request.flag, _WIDENING)):
        return _matching(request, projects, newest_first, marker.desired if marker else None)

    def place(each: Found) -> tuple[Any, ...]:
        return (*(_SORTS[key](each) for key in keys), each.stack.created, each.stack.id)

    listed = sorted(_matching(request, projects), key=place, reverse=newest_first)
    if marker:
        listed = [
            each for each in listed if (place(each) < place(marker) if newest_first else place(each) > place(marker))
        ]
    return iter(listed)


def _matching(
    request: Request, projects: list[str], newest_first: bool = True, after: DesiredState | None = None
) -> Iterator[Found]:
    tests = [(allowed, read) for keys, read in _FIELDS.items() if (allowed := filters.values(request, *keys))]
    every, some, not_every, not_some = (
        set(filter(None, request.get(name).split(","))) for name in ("tags", "tags_any", "not_tags", "not_tags_any")
    )
    if not request.flag("show_hidden"):
        not_some |= hidden_tags()
    nested = request.flag("show_nested")
    for project, deleted in itertools.product(projects, (False, True) if request.flag("show_deleted") else (False,)):
        for root in stored(project, deleted=deleted, newest_first=newest_first, after=after):
            for each in (root, *(_nested(root.desired) if nested and not deleted else ())):
                tags = set(() if each.stack.parent else each.desired.tags)
                if not every <= tags or (some and not some & tags) or (not_every and not_every <= tags):
                    continue
                if not tags & not_some and all(filters.fits(allowed, *read(each)) for allowed, read in tests):
                    yield each


def hidden_tags() -> set[str]:
    """Those that keep a stack out of every API's listings."""
    return set(names(settings().hidden_tags))


def stored(
    project: str, *, deleted: bool = False, newest_first: bool = True, after: DesiredState | None = None
) -> Iterator[Found]:
    """A project's root stacks."""
    ids = roots.listed(project, deleted=deleted, newest_first=newest_first, after=after)
    while chunk := list(itertools.islice(ids, 50)):
        for desired, stack in roots.summaries(chunk):
            # One that was deleted since the listing was read belongs to the other listing.
            if bool(stack and stack.deleted) == deleted:
                yield Found(desired, views.seen(desired, stack))


def _nested(desired: DesiredState) -> Iterator[Found]:
    return (Found(desired, stack) for stack in trees.load(desired).stacks.values() if stack.parent)

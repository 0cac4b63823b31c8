"""The `roles` property: which roles a user or a group has, and where."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chalicelib.cloud.client import Cloud, segment
from chalicelib.cloud.errors import CloudError, NotFound
from chalicelib.resources.schema import list_of, map_of, string
from chalicelib.template.problems import Path

Grants = list[dict[str, Any]] | None

ROLES = list_of(
    "Roles to grant, each on one project or one domain.",
    item=map_of(
        keys={
            "role": string("The role.", required=True, lookup="keystone.role"),
            "project": string("The project on which it applies.", lookup="keystone.project"),
            "domain": string("The domain on which it applies.", lookup="keystone.domain"),
        }
    ),
    update=True,
)


def complaints(grants: object) -> Iterator[tuple[Path, str]]:
    for index, grant in enumerate(grants if isinstance(grants, list) else ()):
        if not isinstance(grant, dict):
            continue
        scopes = [scope for scope in ("project", "domain") if grant.get(scope) not in (None, "")]
        if not scopes:
            yield ("roles", index), f"Either project or domain must be specified for role {grant['role']}"
        elif len(scopes) > 1 and all(isinstance(grant[scope], str) for scope in scopes):
            yield ("roles", index), "Cannot define the following properties at the same time: project, domain."


def path(actor: str, actor_id: str | None, grant: dict[str, Any]) -> str:
    """`actor` is "user" or "group"."""
    scope = "project" if grant.get("project") else "domain"
    return f"/{scope}s/{segment(grant[scope])}/{actor}s/{segment(actor_id)}/roles/{segment(grant['role'])}"


def paths(actor: str, actor_id: str | None, grants: Grants) -> list[str]:
    return [path(actor, actor_id, grant) for grant in grants or ()]


def relink(cloud: Cloud, old: list[str], new: list[str]) -> None:
    """Grants and memberships are both paths to PUT and DELETE. Adding comes first, so that access never lapses."""
    for index, each in enumerate(new):
        try:
            cloud.request("identity", "PUT", each)
        except CloudError as error:
            if error.status in (400, 403, 404):  # A rollback would not know of those added so far.
                relink(cloud, [added for added in new[:index] if added not in old], [])
            raise
    for each in old:
        if each not in new:
            cloud.delete("identity", each)


def linked(cloud: Cloud, link: str) -> bool:
    try:
        cloud.request("identity", "HEAD", link)
    except NotFound:
        return False
    return True


def held(cloud: Cloud, actor: str, actor_id: str | None, grants: Grants) -> list[dict[str, Any]]:
    return [grant for grant in grants or () if linked(cloud, path(actor, actor_id, grant))]

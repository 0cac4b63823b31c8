"""Keystone users for guests, each alone in a project of the domain that an operator has set aside."""

from __future__ import annotations

import contextlib
import functools
from typing import TYPE_CHECKING, Any

from chalicelib.cloud import errors, passwords
from chalicelib.cloud.client import Cloud
from chalicelib.settings import settings

if TYPE_CHECKING:
    from openstack.connection import Connection


def ensure(name: str, password: str) -> tuple[str, str]:
    """The ids of the project and the user of this name, made if need be."""
    project = _ensure("project", name)
    user = _ensure("user", name, password=password, default_project_id=project)
    role = settings().stack_user_role
    roles = _admin().get("identity", "/roles", params={"name": role})["roles"]
    if not roles:
        raise errors.CloudError(f"Keystone has no role {role}, which LATENT_STACK_USER_ROLE names")
    _admin().request("identity", "PUT", f"/projects/{project}/users/{user}/roles/{roles[0]['id']}")
    return project, user


def exists(name: str) -> bool:
    return _find("user", name) is not None


def remove(name: str) -> None:
    for kind in ("user", "project"):
        if found := _find(kind, name):
            admin = _admin()
            admin.warrant(found)  # It is in the domain that is set aside for guests, so it holds no user's data.
            admin.delete("identity", f"/{kind}s/{found}")


def connect(user: str, password: str, project: str, region: str) -> Cloud:
    return Cloud(_login(user, password, region, project_id=project), region)


def _ensure(kind: str, name: str, **fields: Any) -> str:
    body = {kind: {"name": name, "domain_id": settings().stack_domain, **fields}}
    with contextlib.suppress(errors.Conflict):
        return str(_admin().post("identity", f"/{kind}s", body)[kind]["id"])
    if found := _find(kind, name):
        return found
    raise errors.Conflict(f"Keystone neither makes nor lists the {kind} {name}", 409)


def _find(kind: str, name: str) -> str | None:
    query = {"name": name, "domain_id": settings().stack_domain}
    listed = _admin().get("identity", f"/{kind}s", params=query)[f"{kind}s"]
    return next((each["id"] for each in listed if query.items() <= each.items()), None)


def _admin() -> Cloud:
    config = settings()
    login = _login(
        config.stack_domain_admin,
        passwords.password("stack_domain_password"),
        config.region,
        domain_id=config.stack_domain,
    )
    return Cloud(login, config.region)


@functools.lru_cache(maxsize=32)
def _login(user: str, password: str, region: str, **scope: Any) -> Connection:
    from chalicelib.cloud import login

    return login.connection_for(login.Password(settings().auth_url, user_id=user, password=password, **scope), region)

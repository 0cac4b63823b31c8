"""Keystone users for guests, each alone in a project of the domain that an operator has set aside."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from chalicelib.cloud import errors
from chalicelib.cloud.client import TIMEOUT, Cloud
from chalicelib.settings import settings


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
            _admin().delete("identity", f"/{kind}s/{found}")


def connect(user: str, password: str, project: str, region: str) -> Cloud:
    return _login(user, password, region, project_id=project)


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
    return _login(config.stack_domain_admin, config.stack_domain_password, config.region, domain_id=config.stack_domain)


@functools.lru_cache(maxsize=32)
def _login(user: str, password: str, region: str, **scope: Any) -> Cloud:
    from keystoneauth1 import session
    from keystoneauth1.identity import v3
    from openstack.config.cloud_region import from_session
    from openstack.connection import Connection

    from chalicelib.cloud.login import transport

    config = settings()
    auth = v3.Password(config.auth_url, user_id=user, password=password, **scope)
    login = session.Session(auth=auth, session=transport(), verify=config.ca_bundle or True, timeout=TIMEOUT)
    region_config = from_session(login, region_name=region or None, interface=config.interface, app_name="latent")
    return Cloud(Connection(config=region_config), region)

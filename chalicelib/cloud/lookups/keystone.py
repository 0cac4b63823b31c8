"""Names in Keystone. One that is unique only within a domain may be written `name{domain}`."""

from __future__ import annotations

import re

from chalicelib.cloud.client import Cloud, segment
from chalicelib.cloud.errors import CloudError, NotFound
from chalicelib.cloud.lookups import Finder, only


def _find(cloud: Cloud, kind: str, value: str, domain_id: str | None = None) -> str:
    what = f"Keystone{kind.title()}"
    try:
        try:
            return str(cloud.get("identity", f"/{kind}s/{segment(value)}")[kind]["id"])
        except NotFound:
            query = {"name": value} | ({"domain_id": domain_id} if domain_id else {})
            return only(what, value, cloud.list("identity", f"/{kind}s", f"{kind}s", query))
    except CloudError as error:
        if error.status == 403 and (own := _own(cloud, kind, value, domain_id)):
            return own
        raise


def _own(cloud: Cloud, kind: str, value: str, domain_id: str | None) -> str | None:
    """A plain member may list nothing, but the token names their own user, project, domain and roles."""
    login = cloud.access
    known: dict[str, list[tuple[str | None, str | None, str | None]]] = {
        "user": [(login.user_id, login.username, login.user_domain_id)],
        "project": [(login.project_id, login.project_name, login.project_domain_id)],
        "domain": [(login.project_domain_id, login.project_domain_name, None)],
        "role": [(id, name, None) for id, name in zip(login.role_ids or (), login.role_names or (), strict=True)],
    }
    return next(
        (id for id, name, home in known.get(kind, ()) if value in (id, name) and domain_id in (None, home)), None
    )


def _in_domain(kind: str) -> Finder:
    def find(cloud: Cloud, value: str) -> str:
        if qualified := re.fullmatch(r"([^{]+)\{(.+)\}", value):
            return _find(cloud, kind, qualified[1], _find(cloud, "domain", qualified[2]))
        return _find(cloud, kind, value)

    return find


def region(cloud: Cloud, value: str) -> str:
    return only("KeystoneRegion", value, cloud.list("identity", "/regions", "regions"))


FINDERS: dict[str, Finder] = {
    **{f"keystone.{kind}": _in_domain(kind) for kind in ("group", "project", "role", "user")},
    "keystone.domain": lambda cloud, value: _find(cloud, "domain", value),
    "keystone.service": lambda cloud, value: _find(cloud, "service", value),
    "keystone.region": region,
}

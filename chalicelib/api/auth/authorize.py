"""Who may call a route."""

from __future__ import annotations

import re

from chalicelib.api.http import audit, rate_limit
from chalicelib.api.http.request import ApiError, Request
from chalicelib.api.http.router import Access
from chalicelib.cloud import errors, identity
from chalicelib.settings import names, settings

_PROJECT = re.compile(r"[\w.-]{1,64}", re.ASCII)


def forbidden(why: str) -> ApiError:
    return ApiError(403, f"You are not authorized to complete this action. {why}", "Forbidden")


def authenticate(request: Request) -> identity.Caller:
    try:
        request.authenticated = caller = identity.validate(request.token)
    except errors.Unauthorized:
        challenge = {"WWW-Authenticate": f'Keystone uri="{settings().auth_url}"'}
        raise ApiError(401, "The request you have made requires authentication.", headers=challenge) from None
    # Keystone leaves it to each service to hold an application credential to its rules.
    if caller.access_rules is not None and not any(_permits(rule, request) for rule in caller.access_rules):
        raise forbidden("No access rule of this application credential allows the request.")
    return caller


def admit(request: Request, access: Access) -> None:
    if access == "anyone":
        return
    caller = request.authenticated or authenticate(request)
    project = request.params.get("project", caller.project)
    if not _PROJECT.fullmatch(project) or (project != caller.project and not caller.is_admin):
        raise forbidden("The token is not scoped to the project in the path.")
    if access == "writer" and not caller.can_write:
        raise forbidden(lacks_writer_role(caller))
    if access == "admin" and not caller.is_admin:
        raise forbidden("Only an admin of the whole cloud may.")
    rate_limit.count(caller.project, "requests")
    if access == "writer":
        audit.begin(request)


def lacks_writer_role(login: identity.Caller) -> str:
    return (
        f"It needs one of the roles {', '.join(names(settings().writer_roles))} (the operator's LATENT_WRITER_ROLES), "
        f"and this login has {', '.join(sorted(login.roles)) or 'none'}."
    )


def _permits(rule: dict[str, str], request: Request) -> bool:
    if rule.get("service") not in ("orchestration", "cloudformation") or rule.get("method") != request.method:
        return False
    parts = re.split(r"(\*\*|\*|\{[^}]*\})", rule.get("path", ""))
    wild = (re.escape(part) if not index % 2 else ".*" if part == "**" else "[^/]+" for index, part in enumerate(parts))
    import regex  # The rule is a user's pattern, so matching it needs a time limit.

    try:
        return regex.fullmatch("".join(wild), request.path, timeout=0.1) is not None
    except TimeoutError:
        return False

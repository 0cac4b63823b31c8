"""Application credentials and trusts, and who may make or revoke them."""

from datetime import UTC, datetime
from typing import Any

from chalicelib.local.sim.keystone.tokens import (
    TIME,
    collection,
    forbidden,
    held_roles,
    role_views,
    routes,
    with_implied,
)
from chalicelib.local.sim.keystone.users import find
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, check, unsimulated
from chalicelib.local.sim.world import World

CREDENTIALS = "application_credentials"


def _expiry(world: World, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Refusal(400, "Timestamp not in expected format.") from None
    expires = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if expires <= world.now:
        raise Refusal(400, "The 'expires_at' must not be before now.")
    return expires


def _role_names(world: World, given: list[Any]) -> list[str]:
    names = []
    for role in given:
        check(role, {"id": str, "name": str}, "roles", closed=False)
        if "id" in role:
            names.append(find(world, "roles", role["id"])["name"])
        elif world.db.where("roles", name=role.get("name")):
            names.append(role["name"])
        else:
            raise Refusal(404, f"Could not find role: {role.get('name')}.")
    return with_implied(names)


def _view(world: World, row: Row, path: str, layout: str) -> Row:
    shown = {key: value for key, value in row.items() if key not in ("secret", "expires")}
    return shown | {
        "roles": role_views(world, row["roles"]),
        "expires_at": row["expires"] and world.stamp(layout, row["expires"]),
        "links": {"self": f"{world.url}/identity/v3/{path}/{row['id']}"},
    }


def _credential_view(world: World, row: Row) -> Row:
    return _view(world, row, f"users/{row['user_id']}/{CREDENTIALS}", TIME.rstrip("Z"))


def _trust_view(world: World, row: Row) -> Row:
    return _view(world, row, "OS-TRUST/trusts", TIME)


def _refuse_restricted(world: World, caller: Caller) -> None:
    credential = world.db.get(CREDENTIALS, caller.token[CREDENTIALS])
    if credential and not credential["unrestricted"]:
        raise Refusal(
            403,
            "You are not authorized to perform the requested action: Using method 'application_credential' is not "
            "allowed for managing additional application credentials.",
        )


def _credentials(world: World, caller: Caller, user_id: str, action: str) -> list[Row]:
    if not caller.admin and (user_id != caller.user_id or caller.token["trusts"]):
        raise forbidden(action)
    return world.db.where(CREDENTIALS, user_id=user_id)


def _credential(world: World, caller: Caller, user_id: str, credential_id: str, action: str) -> Row:
    for row in _credentials(world, caller, user_id, action):
        if row["id"] == credential_id:
            return row
    raise Refusal(404, f"Could not find Application Credential: {credential_id}.")


@routes("POST", "/v3/users/{}/application_credentials", "user")
def create_credential(world: World, request: Request, user_id: str) -> Reply:
    caller = request.caller
    if user_id != caller.user_id or caller.token["trusts"] or not caller.project_id:
        raise forbidden("create_application_credential")
    _refuse_restricted(world, caller)
    types = {"name": str, "roles": list, "unrestricted": bool | None}
    texts = dict.fromkeys(("description", "secret", "expires_at"), str | None)
    given = check(request.member("application_credential"), types | texts, "name", ["name"], closed=False)
    if given.get("access_rules"):
        raise unsimulated("access rules")
    if world.db.where(CREDENTIALS, user_id=user_id, name=given["name"]):
        duplicate = f"Duplicate entry found with name {given['name']}."
        raise Refusal(409, f"Conflict occurred attempting to store application_credential - {duplicate}")
    roles = _role_names(world, given.get("roles", [])) or list(caller.roles)
    if missing := set(roles) - set(caller.roles):
        raise Refusal(400, f"Invalid application credential: Could not find role assignment with role: {min(missing)}")
    row = {
        "id": world.hex(),
        "name": given["name"],
        "description": given.get("description"),
        "user_id": user_id,
        "project_id": caller.project_id,
        "system": None,
        "roles": roles,
        "unrestricted": bool(given.get("unrestricted")),
        "secret": given.get("secret") or world.hex(64),
        "expires": _expiry(world, given.get("expires_at")),
    }
    world.db.put(CREDENTIALS, row)
    return Reply(201, {"application_credential": _credential_view(world, row) | {"secret": row["secret"]}})


@routes("GET", "/v3/users/{}/application_credentials", "user")
def list_credentials(world: World, request: Request, user_id: str) -> Reply:
    rows = _credentials(world, request.caller, user_id, "list_application_credentials")
    return collection(request, CREDENTIALS, [_credential_view(world, row) for row in rows], "name")


@routes("GET", "/v3/users/{}/application_credentials/{}", "user")
def show_credential(world: World, request: Request, user_id: str, credential_id: str) -> Reply:
    row = _credential(world, request.caller, user_id, credential_id, "get_application_credential")
    return Reply(200, {"application_credential": _credential_view(world, row)})


@routes("DELETE", "/v3/users/{}/application_credentials/{}", "user")
def delete_credential(world: World, request: Request, user_id: str, credential_id: str) -> Reply:
    _credential(world, request.caller, user_id, credential_id, "delete_application_credential")
    _refuse_restricted(world, request.caller)
    world.db.drop(CREDENTIALS, credential_id)
    return Reply(204)


@routes("POST", "/v3/OS-TRUST/trusts", "user")
def create_trust(world: World, request: Request) -> Reply:
    caller = request.caller
    required = {"trustor_user_id": str, "trustee_user_id": str, "impersonation": bool}
    optional = {"project_id": str, "roles": list, "expires_at": str | None, "remaining_uses": int | None}
    given = check(request.member("trust"), required | optional, "trust", list(required), closed=False)
    if given["trustor_user_id"] != caller.user_id or caller.token["trusts"] or caller.token[CREDENTIALS]:
        raise forbidden("create_trust")
    if given.get("allow_redelegation") or "project_id" not in given:
        raise unsimulated("trusts with redelegation or without a project")
    find(world, "users", given["trustee_user_id"])
    if not (roles := _role_names(world, given.get("roles", []))):
        raise Refusal(403, "At least one role should be specified")
    if missing := set(roles) - set(held_roles(world, caller.user_id, given["project_id"])):
        raise Refusal(404, f"Could not find role: {min(missing)}.")
    row = {key: given.get(key) for key in (*required, "project_id", "remaining_uses")}
    row |= {"id": world.hex(), "roles": roles, "expires": _expiry(world, given.get("expires_at"))}
    row |= {"redelegation_count": 0, "redelegated_trust_id": None, "deleted_at": None}
    return Reply(201, {"trust": _trust_view(world, world.db.put("trusts", row))})


@routes("GET", "/v3/OS-TRUST/trusts", "user")
def list_trusts(world: World, request: Request) -> Reply:
    sides = ("trustor_user_id", "trustee_user_id")
    if not request.caller.admin and request.caller.user_id not in map(request.arg, sides):
        raise forbidden("list_trusts")
    return collection(request, "trusts", [_trust_view(world, row) for row in world.db.all("trusts")], *sides)


@routes("GET", "/v3/OS-TRUST/trusts/{}", "user")
def show_trust(world: World, request: Request, trust_id: str) -> Reply:
    trust = find(world, "trusts", trust_id)
    if not request.caller.admin and request.caller.user_id not in (trust["trustor_user_id"], trust["trustee_user_id"]):
        raise forbidden("get_trust")
    return Reply(200, {"trust": _trust_view(world, trust)})


@routes("DELETE", "/v3/OS-TRUST/trusts/{}", "user")
def delete_trust(world: World, request: Request, trust_id: str) -> Reply:
    trust = find(world, "trusts", trust_id)
    if not request.caller.admin and request.caller.user_id != trust["trustor_user_id"]:
        raise forbidden("delete_trust")
    _refuse_restricted(world, request.caller)
    world.db.drop("trusts", trust_id)
    return Reply(204)

"""Key pairs, which belong to a user, not to a project."""

import base64
import hashlib
import re

from chalicelib.local.sim.nova.common import invalid, routes
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Reply, Request, check, pick
from chalicelib.local.sim.world import World


def _owner(request: Request, asked: str | None) -> str:
    if request.version < 10 or asked in (None, request.caller.user_id):
        return request.caller.user_id
    if not request.caller.admin:
        raise Refusal(403, "Policy doesn't allow os_compute_api:os-keypairs to be performed.")
    return str(asked)


def _find(world: World, request: Request, name: str) -> Row:
    user_id = _owner(request, request.arg("user_id"))
    if row := world.db.get("keypairs", f"{user_id}/{name}"):
        return row
    raise Refusal(404, f"Keypair {name} not found for user {user_id}")


def _view(request: Request, row: Row, more: str = "") -> Row:
    return pick(row, f"name public_key fingerprint {more} {'type' if request.version >= 2 else ''}")


def _generate(world: World) -> tuple[str, str]:
    """Random bytes in the layout of a key pair. No guest runs here, so there is nothing for them to open."""
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + world.random.randbytes(32)
    filler = base64.encodebytes(world.random.randbytes(192)).decode()
    private = "-----BEGIN {0}-----\n{1}-----END {0}-----\n".format("RSA PRIVATE KEY", filler)
    return f"ssh-ed25519 {base64.b64encode(blob).decode()} Generated-by-Nova", private


def _fingerprint(public_key: str, kind: str) -> str:
    if kind == "x509" and "BEGIN CERTIFICATE" in public_key:
        return hashlib.sha1(public_key.encode(), usedforsecurity=False).digest().hex(":")
    try:
        algorithm, encoded, *_ = public_key.split()
        blob = base64.b64decode(encoded, validate=True)
        if kind == "ssh" and blob[4:].startswith(algorithm.encode()):
            return hashlib.md5(blob, usedforsecurity=False).digest().hex(":")
    except ValueError:
        pass
    raise Refusal(400, "Keypair data is invalid: failed to generate fingerprint")


@routes("POST", "/v2.1/os-keypairs", "user")
def create(world: World, request: Request) -> Reply:
    since = {"name": 1, "public_key": 1, "type": 2, "user_id": 10}
    types = {name: str for name, version in since.items() if request.version >= version}
    modern = request.version >= 92
    given = check(request.member("keypair"), types, "keypair", ["name", "public_key"] if modern else ["name"])
    name, kind, user_id = given["name"], given.get("type", "ssh"), _owner(request, given.get("user_id"))
    if not re.fullmatch(r"[\w @.-]{1,255}" if modern else r"[\w -]{1,255}", name, re.ASCII):
        raise Refusal(400, "Keypair data is invalid: Keypair name contains unsafe characters")
    if kind not in ("ssh", "x509"):
        raise invalid("type", kind, f"{kind!r} is not one of ['ssh', 'x509']")
    if world.db.get("keypairs", f"{user_id}/{name}"):
        raise Refusal(409, f"Key pair '{name}' already exists.")
    public, private = (given["public_key"], None) if "public_key" in given else _generate(world)
    row = {"id": f"{user_id}/{name}", "name": name, "type": kind, "user_id": user_id, "public_key": public}
    row |= {"fingerprint": _fingerprint(public, "ssh" if private else kind), "project_id": request.caller.project_id}
    world.db.put("keypairs", row | {"created_at": world.stamp("%Y-%m-%dT%H:%M:%S.%f")})
    shown = _view(request, row, "user_id") | ({"private_key": private} if private else {})
    return Reply(201 if request.version >= 2 else 200, {"keypair": shown})


@routes("GET", "/v2.1/os-keypairs", "user")
def list_keypairs(world: World, request: Request) -> Reply:
    rows = world.db.where("keypairs", user_id=_owner(request, request.arg("user_id")))
    after = [row for row in sorted(rows, key=lambda row: row["name"]) if row["name"] > (request.arg("marker") or "")]
    return Reply(200, {"keypairs": [{"keypair": _view(request, row)} for row in after]})


@routes("GET", "/v2.1/os-keypairs/{}", "user")
def show(world: World, request: Request, name: str) -> Reply:
    shown = _view(request, _find(world, request, name), "user_id created_at")
    return Reply(200, {"keypair": shown | {"id": 1, "deleted": False, "deleted_at": None, "updated_at": None}})


@routes("DELETE", "/v2.1/os-keypairs/{}", "user")
def delete(world: World, request: Request, name: str) -> Reply:
    world.db.drop("keypairs", _find(world, request, name)["id"])
    return Reply(204 if request.version >= 2 else 202)

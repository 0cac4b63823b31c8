"""Takes a request to its service: token, role, microversion, route, and the service's own shape of error."""

import base64
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qs

from chalicelib.local.sim import cinder, glance, keystone, neutron, nova
from chalicelib.local.sim.keystone.tokens import authenticate
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Refusal, Reply, Request, Routes
from chalicelib.local.sim.world import World, deferred

log = logging.getLogger(__name__)

FAULT_NAMES = {
    400: "badRequest",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    429: "overLimit",
    503: "serviceUnavailable",
}


def _title(status: int) -> str:
    return next((known.phrase for known in HTTPStatus if known == status), "Error")


def _keystone_error(error: Refusal) -> Row:
    return {"error": {"code": error.status, "message": error.message, "title": _title(error.status)}}


def _neutron_error(error: Refusal) -> Row:
    kind = error.kind or "HTTP" + _title(error.status).replace(" ", "")
    return {"NeutronError": {"type": kind, "message": error.message, "detail": ""}}


def _nova_error(error: Refusal) -> Row:
    return {FAULT_NAMES.get(error.status, "computeFault"): {"code": error.status, "message": error.message}}


def _glance_error(error: Refusal) -> Row:
    return {"message": error.message, "code": f"{error.status} {_title(error.status)}", "title": _title(error.status)}


@dataclass(frozen=True)
class Service:
    routes: Routes
    error: Callable[[Refusal], Row]
    microversions: tuple[int, int, int] | None = None
    """The major version, and the least and greatest minor one."""


SERVICES = {
    "identity": Service(keystone.routes, _keystone_error),
    "image": Service(glance.routes, _glance_error),
    "network": Service(neutron.routes, _neutron_error),
    "compute": Service(nova.routes, _nova_error, (2, 1, nova.NEWEST)),
    "volume": Service(cinder.routes, _nova_error, (3, 0, cinder.NEWEST)),
}


def error_reply(path: str, error: Refusal) -> Reply:
    service = SERVICES.get(path.lstrip("/").partition("/")[0])
    # Keystone's middleware gives every service's 401.
    shape = _keystone_error if service is None or error.status == 401 else service.error
    return Reply(error.status, shape(error))


def dispatch(world: World, method: str, path: str, query: str, headers: dict[str, str], body: bytes) -> Reply:
    request = Request(method, world.url + path, parse_qs(query, keep_blank_values=True), headers, body)
    try:
        with world.db.atomic():
            return _answer(world, request, path)
    except Refusal as error:
        return error_reply(path, error)
    except Exception:
        log.exception("The simulated cloud failed on %s %s", method, path)
        return error_reply(path, Refusal(500, "The simulated cloud failed on this request; its log says why."))


@deferred
def land_late(world: World, method: str, path: str, query: str, headers: dict[str, str], body: str) -> None:
    dispatch(world, method, path, query, headers, base64.b64decode(body))


def _answer(world: World, request: Request, path: str) -> Reply:
    name, _, rest = path.strip("/").partition("/")
    rest = f"/{rest}" if rest else ""
    if name not in SERVICES:
        raise Refusal(404, f"The simulated cloud has no service at {path}.")
    service = SERVICES[name]
    project = re.match(r"/v3/([0-9a-f]{32})(?=/|$)", rest) if name == "volume" else None
    if project:
        rest = "/v3" + rest[project.end() :]
    found = service.routes.find(request.method, rest)
    if found is None:
        raise Refusal(404, f"The simulated cloud does not implement {request.method} {path}.")
    route, parts = found
    if route.access != "public":
        request.caller = caller = authenticate(world, request)
        if project and project[1] != caller.project_id:
            raise Refusal(400, "Malformed request url")
        needed = "reader" if request.method in ("GET", "HEAD") else "member"
        if route.access == "project" and needed not in caller.roles:
            raise Refusal(403, f"Policy doesn't allow {request.method} {rest} to be performed.", "PolicyNotAuthorized")
    if service.microversions is None:
        return route.handler(world, request, *parts)
    request.version = _microversion(request, name, *service.microversions)
    reply = route.handler(world, request, *parts)
    used = f"{name} {service.microversions[0]}.{request.version}"
    return reply._replace(headers={**reply.headers, "OpenStack-API-Version": used})


def _microversion(request: Request, name: str, major: int, least: int, greatest: int) -> int:
    header = re.search(rf"\b{name} +([^\s,]+)", request.headers.get("openstack-api-version", ""))
    legacy = request.headers.get("x-openstack-nova-api-version") if name == "compute" else None
    asked = header[1] if header else legacy
    if asked is None:
        return least
    if asked == "latest":
        return greatest
    if not (match := re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})", asked)):
        raise Refusal(400, f"API Version String {asked} is of invalid format. Must be of format MajorNum.MinorNum.")
    if int(match[1]) != major or not least <= int(match[2]) <= greatest:
        limits = f"Minimum is {major}.{least} and maximum is {major}.{greatest}."
        raise Refusal(406, f"Version {asked} is not supported by the API. {limits}")
    return int(match[2])

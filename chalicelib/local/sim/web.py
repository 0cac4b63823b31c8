"""Requests, replies, routes and paging, shared by the simulated services."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, get_args
from urllib.parse import unquote, urlencode

from chalicelib.local.sim.store import Row

PAGE_SIZE = 1000
JSON_TYPES = {str: "string", int: "integer", bool: "boolean", list: "array", dict: "object", type(None): "null"}


class Refusal(Exception):
    """An error reply. `kind` is the exception name that Neutron reports."""

    def __init__(self, status: int, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.status, self.message, self.kind = status, message, kind


def unsimulated(what: str) -> Refusal:
    return Refusal(400, f"The simulated cloud does not implement {what}.")


@dataclass(frozen=True)
class Caller:
    user_id: str = ""
    project_id: str = ""
    roles: tuple[str, ...] = ()
    token: Row = field(default_factory=dict)

    @property
    def admin(self) -> bool:
        return "admin" in self.roles

    def owns(self, row: Row) -> bool:
        return self.admin or row["project_id"] == self.project_id


@dataclass
class Request:
    method: str
    url: str
    query: dict[str, list[str]]
    headers: dict[str, str]
    body: bytes
    caller: Caller = field(default_factory=Caller)
    version: int = 0
    """The microversion's minor number."""

    def arg(self, name: str) -> str | None:
        return self.query[name][-1] if name in self.query else None

    def flag(self, name: str) -> bool:
        return name in self.query and self.query[name][-1].lower() in ("", "1", "true", "yes")

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise Refusal(400, "Malformed request body") from None

    def member(self, key: str) -> Row:
        """The object under the body's one top-level key."""
        body = self.json()
        if not isinstance(body, dict) or not isinstance(body.get(key), dict):
            raise Refusal(400, f"Invalid input received: '{key}' is a required property")
        return dict(body[key])


class Reply(NamedTuple):
    status: int
    body: Any = None
    headers: Mapping[str, str] = {}


Handler = TypeVar("Handler", bound=Callable[..., Reply])


class Route(NamedTuple):
    pattern: re.Pattern[str]
    handler: Callable[..., Reply]
    access: str


class Routes:
    def __init__(self) -> None:
        self._routes: dict[str, list[Route]] = {}

    def __call__(self, method: str, path: str, access: str = "project") -> Callable[[Handler], Handler]:
        """Register `handler(world, request, *parts)`, where each `{}` in the path is a part.

        `access` is `public`, `user` (any token) or `project` (a scoped token, with a writing role for a change).
        """

        def register(handler: Handler) -> Handler:
            pattern = re.compile(path.replace(".", r"\.").replace("{}", "([^/]+)"))
            self._routes.setdefault(method, []).append(Route(pattern, handler, access))
            return handler

        return register

    def find(self, method: str, path: str) -> tuple[Route, list[str]] | None:
        for route in self._routes.get(method, ()):
            if match := route.pattern.fullmatch(path):
                return route, [unquote(part) for part in match.groups()]
        return None


def check(given: Any, types: Mapping[str, Any], where: str, required: Sequence[str] = (), closed: bool = True) -> Row:
    """Check an object's keys and their types, with the messages of the services that use JSON Schema."""

    def invalid(name: str, why: str) -> Refusal:
        return Refusal(400, f"Invalid input for field/attribute {name}. {why}")

    if not isinstance(given, dict):
        raise invalid(where, f"{given!r} is not of type 'object'")
    for key in required:
        if key not in given:
            raise invalid(where, f"Value: {given}. '{key}' is a required property")
    for key, value in given.items():
        if key not in types:
            if closed:
                raise invalid(where, f"Value: {given}. Additional properties are not allowed ('{key}' was unexpected)")
        elif not isinstance(value, types[key]):
            names = ", ".join(repr(JSON_TYPES[each]) for each in get_args(types[key]) or [types[key]])
            raise invalid(key, f"Value: {value}. {value!r} is not of type {names}")
    return given


def whole(value: Any, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not re.fullmatch(r"-?[0-9]{1,18}", str(value)) or int(value) < least:
        raise Refusal(400, f"Invalid input received: {name} must be an integer >= {least}")
    return int(value)


def page(request: Request, rows: list[Row], lost_marker: int = 400) -> tuple[list[Row], str | None]:
    """One page of the rows, and the next page's URL if this one is full."""
    limit = min(whole(request.arg("limit") or 0, "limit") or PAGE_SIZE, PAGE_SIZE)
    if marker := request.arg("marker"):
        ids = [row["id"] for row in rows]
        if marker not in ids:
            raise Refusal(lost_marker, f"marker [{marker}] not found")
        rows = rows[ids.index(marker) + 1 :]
    rows = rows[:limit]
    if len(rows) < limit:
        return rows, None
    return rows, f"{request.url}?{urlencode(request.query | {'marker': [rows[-1]['id']]}, doseq=True)}"


def listing(request: Request, key: str, rows: list[Row], view: Callable[[Row], Row], lost_marker: int = 400) -> Reply:
    rows, following = page(request, rows, lost_marker)
    links = {f"{key}_links": [{"rel": "next", "href": following}]} if following else {}
    return Reply(200, {key: [view(row) for row in rows], **links})


def tagged(request: Request, rows: list[Row]) -> list[Row]:
    """Apply the four tag filters that Nova and Neutron share."""
    for name, test, keep in (
        ("tags", all, True),
        ("tags-any", any, True),
        ("not-tags", all, False),
        ("not-tags-any", any, False),
    ):
        if name in request.query:
            tags = ",".join(request.query[name]).split(",")
            rows = [row for row in rows if test(tag in row.get("tags", ()) for tag in tags) is keep]
    return rows


def pick(row: Row, names: str) -> Row:
    return {name: row[name] for name in names.split()}

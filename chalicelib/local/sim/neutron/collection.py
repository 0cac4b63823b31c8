"""The REST lifecycle that every Neutron collection shares: attributes, owners, filters and tags."""

import re
from dataclasses import dataclass
from typing import Any

from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, Routes, listing, tagged
from chalicelib.local.sim.world import World

routes = Routes()

UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
NOT_FILTERS = {"limit", "marker", "fields", "sort_key", "sort_dir", "tags", "tags-any", "not-tags", "not-tags-any"}
TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", list: "list", dict: "dictionary"}
STANDARD = ("id", "project_id", "tenant_id", "revision_number", "created_at", "updated_at")

UNSET: Any = object()
"""The default of an attribute whose absence means something other than null."""
REQUIRED: Any = object()


@dataclass(frozen=True)
class Field:
    type: Any
    """`str`, `bool`, `int`, `list`, `dict`, `UUID`, or a tuple of the allowed values."""
    default: Any = None
    post: bool = True
    put: bool = True
    admin: bool = False
    """Only an admin may give it another value than its default."""


def fixed(value: Any = None) -> Field:
    return Field(str, value, post=False, put=False)


def invalid(name: str, reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for {name}. Reason: {reason}.")


def bad_input(reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for operation: {reason}.", "InvalidInput")


def disallowed(rule: str) -> Refusal:
    rules = f"(rule:{rule.partition(':')[0]} and rule:{rule})" if ":" in rule else f"rule:{rule}"
    return Refusal(403, f"{rules} is disallowed by policy", "PolicyNotAuthorized")


def usable(world: World, caller: Caller, row: Row) -> bool:
    """Whether the caller owns the object, or it is shared with everyone or with the caller's project."""
    if caller.owns(row) or row.get("shared"):
        return True
    grants = world.db.where("rbac_policies", object_id=row["id"])
    return any(grant["target_tenant"] in ("*", caller.project_id) for grant in grants)


def entries(name: str, given: list[Any], required: tuple[str, ...], optional: tuple[str, ...] = ()) -> list[Row]:
    """Check a list of small objects, such as routes or address pairs."""
    for entry in given:
        if not isinstance(entry, dict) or not set(required) <= set(entry) <= {*required, *optional}:
            raise invalid(name, f"{entry!r} must have the keys {list(required)}, and may have {list(optional)}")
    return given


def _convert(name: str, field: Field, value: Any) -> Any:
    if value is None and field.type is list:
        return []
    if value is None and (field.default is None or field.default is UNSET):
        return None
    if field.type is bool and str(value).lower() in ("true", "false", "1", "0"):
        return str(value).lower() in ("true", "1")
    if field.type is int and re.fullmatch(r"-?[0-9]{1,18}", str(value)):
        return int(value)
    if field.type is UUID:
        if not isinstance(value, str) or not UUID.fullmatch(value):
            raise invalid(name, f"'{value}' is not a valid UUID")
    elif isinstance(field.type, tuple):
        if value not in field.type:
            raise invalid(name, f"{value} is not in valid_values")
    elif field.type is int or not isinstance(value, field.type):
        raise invalid(name, f"'{value}' is not a valid {TYPE_NAMES[field.type]}")
    elif isinstance(value, str) and len(value) > 255:
        raise invalid(name, f"'{value}' exceeds maximum length of 255")
    return value


class Collection:
    """A subclass declares its fields and overrides the hooks that it needs. Making one registers its routes."""

    singular: str
    plural = ""
    standard = True
    """Whether it has a description and tags."""
    fields: dict[str, Field]
    missing: tuple[str, str]
    """The type and the message of its 404."""
    derived: tuple[str, ...] = ()
    """Attributes that `view` adds, and that can be filtered on."""

    def __init__(self) -> None:
        self.kind = self.plural or f"{self.singular}s"
        if self.standard:
            self.fields = {"description": Field(str, ""), "tags": fixed([])} | self.fields
        self.register()

    def register(self) -> None:
        path = f"/v2.0/{self.kind.replace('_', '-')}"
        routes("GET", path)(self._list)
        routes("POST", path)(self._post)
        routes("GET", path + "/{}")(self._get)
        routes("PUT", path + "/{}")(self._put)
        routes("DELETE", path + "/{}")(self._delete)
        if not self.standard:
            return
        for method in ("GET", "PUT", "POST", "DELETE"):
            routes(method, path + "/{}/tags")(self._tags)
        for method in ("GET", "PUT", "DELETE"):
            routes(method, path + "/{}/tags/{}")(self._tag)

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        """Check and complete a row that is about to be stored. `old` is None for a new one."""

    def release(self, world: World, caller: Caller, row: Row) -> None:
        """Refuse a deletion, or remove what goes with it."""

    def visible(self, world: World, caller: Caller, row: Row) -> bool:
        return usable(world, caller, row)

    def view(self, world: World, row: Row) -> Row:
        return row

    def matches(self, shown: Row, name: str, wanted: list[str]) -> bool:
        values = shown.get(name) if isinstance(shown.get(name), list) else [shown.get(name)]
        return any(
            str(value).lower() in map(str.lower, wanted) if isinstance(value, bool) else str(value) in wanted
            for value in values or ()
        )

    def find(self, world: World, caller: Caller, key: Any) -> Row:
        row = world.db.get(self.kind, key)
        if row is None or not self.visible(world, caller, row):
            raise Refusal(404, self.missing[1].format(key), self.missing[0])
        return row

    def owned(self, world: World, caller: Caller, key: Any, verb: str) -> Row:
        row = self.find(world, caller, key)
        if not caller.owns(row):
            raise disallowed(f"{verb}_{self.singular}")
        return row

    def create(self, world: World, caller: Caller, given: Row) -> Row:
        given = dict(given)
        owner = given.pop("project_id", given.pop("tenant_id", caller.project_id))
        if not isinstance(owner, str) or (owner != caller.project_id and not caller.admin):
            raise Refusal(400, "Specifying 'project_id' or 'tenant_id' other than the authenticated one needs admin")
        row = {"id": world.uuid(), "project_id": owner, "tenant_id": owner, "revision_number": 1}
        row |= {name: field.default for name, field in self.fields.items()} | self._accept(caller, given, "create")
        for name, value in row.items():
            if value is REQUIRED:
                raise Refusal(400, f"Failed to parse request. Required attribute '{name}' not specified")
        row |= {"created_at": world.stamp(), "updated_at": world.stamp()}
        self.prepare(world, caller, row, None)
        return world.db.put(self.kind, {name: value for name, value in row.items() if value is not UNSET})

    def update(self, world: World, caller: Caller, old: Row, changes: Row) -> Row:
        row = old | changes | {"revision_number": old["revision_number"] + 1, "updated_at": world.stamp()}
        self.prepare(world, caller, row, old)
        return world.db.put(self.kind, row)

    def delete(self, world: World, caller: Caller, row: Row) -> None:
        self.release(world, caller, row)
        for grant in world.db.where("rbac_policies", object_id=row["id"]):
            world.db.drop("rbac_policies", grant["id"])
        world.db.drop(self.kind, row["id"])

    def _accept(self, caller: Caller, given: Row, verb: str) -> Row:
        if unknown := [name for name in given if name not in self.fields and name not in STANDARD]:
            raise Refusal(400, f"Unrecognized attribute(s) '{', '.join(unknown)}'")
        accepted = {}
        for name, value in given.items():
            field = self.fields.get(name, fixed())
            if verb == "create" and not field.post:
                raise Refusal(400, f"Attribute '{name}' not allowed in POST")
            if verb == "update" and not field.put:
                raise Refusal(400, f"Cannot update read-only attribute {name}")
            accepted[name] = _convert(name, field, value)
            if field.admin and not caller.admin and (verb == "update" or accepted[name] != field.default):
                raise disallowed(f"{verb}_{self.singular}:{name}")
        return accepted

    def _reply(self, world: World, request: Request, status: int, row: Row) -> Reply:
        return Reply(status, {self.singular: _selected(request, self.view(world, row))})

    def _list(self, world: World, request: Request) -> Reply:
        return self.search(world, request, world.db.all(self.kind))

    def search(self, world: World, request: Request, rows: list[Row]) -> Reply:
        filters = {name: wanted for name, wanted in request.query.items() if name not in NOT_FILTERS}
        if unknown := [name for name in filters if name not in (*self.fields, *self.derived, *STANDARD)]:
            raise Refusal(400, f"{unknown} is invalid attribute for filtering")
        rows = [row for row in rows if self.visible(world, request.caller, row)]
        for name, wanted in filters.items():
            derived = name in self.derived
            rows = [row for row in rows if self.matches(self.view(world, row) if derived else row, name, wanted)]
        rows = sorted(tagged(request, rows), key=lambda row: row["id"])
        order = zip(request.query.get("sort_key", ()), request.query.get("sort_dir", ()), strict=False)
        for key, direction in reversed(list(order)):
            rows.sort(key=lambda row: str(row.get(key)), reverse=direction == "desc")
        return listing(request, self.kind, rows, lambda row: _selected(request, self.view(world, row)), 404)

    def _post(self, world: World, request: Request) -> Reply:
        body = request.json()
        if isinstance(body, dict) and isinstance(many := body.get(self.kind), list):
            if not many or not all(isinstance(given, dict) for given in many):
                raise Refusal(400, "Resources required")
            return Reply(201, {self.kind: [self.view(world, self.create(world, request.caller, one)) for one in many]})
        return self._reply(world, request, 201, self.create(world, request.caller, request.member(self.singular)))

    def _get(self, world: World, request: Request, key: str) -> Reply:
        return self._reply(world, request, 200, self.find(world, request.caller, key))

    def _put(self, world: World, request: Request, key: str) -> Reply:
        old = self.owned(world, request.caller, key, "update")
        changes = self._accept(request.caller, request.member(self.singular), "update")
        return self._reply(world, request, 200, self.update(world, request.caller, old, changes))

    def _delete(self, world: World, request: Request, key: str) -> Reply:
        self.delete(world, request.caller, self.owned(world, request.caller, key, "delete"))
        return Reply(204)

    def _tags(self, world: World, request: Request, key: str) -> Reply:
        if request.method == "GET":
            return Reply(200, {"tags": self.find(world, request.caller, key)["tags"]})
        row = self.owned(world, request.caller, key, "update")
        if request.method == "DELETE":
            self._retag(world, row, [])
            return Reply(204)
        tags = body.get("tags") if isinstance(body := request.json(), dict) else None
        if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags) or len(set(tags)) < len(tags):
            raise bad_input("tags must be a list of distinct strings")
        return Reply(200, {"tags": self._retag(world, row, tags if request.method == "PUT" else row["tags"] + tags)})

    def _tag(self, world: World, request: Request, key: str, tag: str) -> Reply:
        row = self.owned(world, request.caller, key, "update")
        if request.method == "PUT":
            self._retag(world, row, [*row["tags"], tag])
            return Reply(201)
        if tag not in row["tags"]:
            raise Refusal(404, f"Tag {tag} could not be found.", "TagNotFound")
        if request.method == "DELETE":
            self._retag(world, row, [other for other in row["tags"] if other != tag])
        return Reply(204)

    def _retag(self, world: World, row: Row, tags: list[str]) -> list[str]:
        tags = sorted(set(tags))
        if len(tags) > 50 or any(len(tag) > 255 for tag in tags):
            raise bad_input("at most 50 tags are allowed, of 255 characters each")
        world.db.change(self.kind, row["id"], tags=tags, revision_number=row["revision_number"] + 1)
        return tags


def _selected(request: Request, shown: Row) -> Row:
    names = request.query.get("fields")
    return {name: shown[name] for name in names if name in shown} if names else shown

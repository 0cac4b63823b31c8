"""One lifecycle for every type that is an object in a REST collection. Such a type is mostly a declaration:

    class Net(RestType):
        api, path, envelope = "network", "/networks", "network"
        fields = {"qos_policy": Field("qos_policy_id"), "tags": OWN}

A property that `fields` does not name is sent under its own name. Each method below is small, to be overridden.
"""

from __future__ import annotations

import string
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from chalicelib.cloud.client import segment
from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.quotas import Quota
from chalicelib.cloud.services import SERVICES
from chalicelib.resources.context import Context
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType, Result
from chalicelib.resources.importing import Discoverable, Found, Importable
from chalicelib.resources.markers import Body, ByKey, InText, Marker, without_markers
from chalicelib.resources.protocols import Findable, Metered, Observable, Readable
from chalicelib.resources.schema import Property, Props

FollowUp = Callable[[], object]

BY_KIND: Any = object()  # Empty text, an empty list or map, or a null reference. A number or a flag stays.
KEEP: Any = object()
# The services whose look-ups are named after envelopes. A category is part of an owner's stored key: see `owners.py`.
_LOOKED_UP = ("network", "load_balancer", "compute", "identity")


def _as_is(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Field:
    """How a property appears in the API."""

    name: str = ""  # Empty for the property's own name.
    empty: Any = BY_KIND  # What an update sends when the property is removed. KEEP sends nothing.
    send: Callable[[Any], Any] = _as_is
    read: Callable[[Any], Any] = _as_is  # The reverse of `send`.
    shared: bool = False  # A map to which the cloud adds keys. An update keeps those.
    ordered: bool = False  # A list whose order matters.
    sent: bool = True
    observed: bool = True


OWN = Field(sent=False, observed=False)  # The type's own code deals with it.


def agrees(wanted: Any, actual: Any) -> bool:
    """Whether `actual` is what was asked for, apart from order, the keys that the cloud added, and 80 for "80"."""
    if isinstance(wanted, dict):
        held = actual or {}
        return isinstance(held, dict) and all(agrees(value, held.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list):
        if not isinstance(actual, list | None):
            return False
        left = list(actual or [])
        # The most exacting first, so that a looser item does not take its only match.
        for item in sorted(wanted, key=lambda each: -len(each) if isinstance(each, dict) else 0):
            place = next((index for index, other in enumerate(left) if agrees(item, other)), None)
            if place is None:
                return False
            del left[place]
        return not left
    return bool(wanted == actual) or str("" if wanted is None else wanted) == str("" if actual is None else actual)


def _ours(held: Any, wanted: Any) -> Any:
    """Of a map, only the keys that the template names."""
    if isinstance(held, dict) and isinstance(wanted, dict):
        return {key: value for key, value in held.items() if key in wanted}
    return held


def _within(rule: Property | None, value: Any) -> Any:
    """Of a value from the cloud, only the keys that the schema has."""
    if rule and rule.keys and isinstance(value, dict):
        return {key: _within(rule.keys[key], held) for key, held in value.items() if key in rule.keys}
    return [_within(rule.item, each) for each in value] if rule and isinstance(value, list) else value


def _merged(held: Body | None, old: Body | None, new: Body) -> Body:
    """A map with the template's old keys exchanged for its new ones. A null removes a key."""
    theirs = {key: value for key, value in (held or {}).items() if key not in (old or {})}
    return {key: value for key, value in (theirs | new).items() if key not in new or value is not None}


def _changed_specs(old: Body, new: Body, found: Body) -> Body:
    """A plain field that `value_specs` stops naming keeps its value, because its default is not known."""
    body = {}
    for key in old.keys() | new.keys():
        before, after = old.get(key) or {}, new.get(key, {})
        if isinstance(found.get(key), dict) and isinstance(before, dict) and isinstance(after, dict):
            body[key] = _merged(found[key], before, after)
        elif key in new:
            body[key] = after
    # Some fields can be set only at creation, even to the value that they have.
    return {key: value for key, value in body.items() if key not in found or found[key] != value}


class RestType(ResourceType, Findable, Importable, Metered, Observable, Readable):
    api: ClassVar[str]  # The service, as `Cloud` names it.
    path: ClassVar[str]  # The collection. "{pool}" stands for that property, which is then not sent.
    envelope: ClassVar[str | None] = None  # The key around one object.
    plural: ClassVar[str | None] = None  # The key around a listing, if not the envelope with an "s".
    id_field: ClassVar[str] = "id"
    update_method: ClassVar[str] = "PUT"
    options: ClassVar[Mapping[str, Any]] = {}  # For each request, such as a microversion.

    fields: ClassVar[Mapping[str, Field]] = {}
    attribute_fields: ClassVar[Mapping[str, str]] = {}  # Where an attribute's field has another name.
    marker: ClassVar[Marker] = InText("description")
    name_limit: ClassVar[int] = 255  # Of the name made when the `name` property is absent. 0 makes none.

    status_field: ClassVar[str | None] = None
    ready: ClassVar[Collection[str]] = ("ACTIVE",)
    broken: ClassVar[Collection[str]] = ("ERROR",)  # Any status that is neither is waited out.
    gone: ClassVar[Collection[str]] = ("DELETED",)
    deletes_later: ClassVar[bool] = False  # The object outlasts the reply to its DELETE.
    poll: ClassVar[float] = 1.0

    # Requests.

    @property
    def category(self) -> str | None:
        return f"{SERVICES[self.api].project if self.api in _LOOKED_UP else self.api}.{self.envelope}"

    def uses(self, props: Props) -> Mapping[Quota, Any]:
        return {Quota(self.api, self.envelope): 1} if self.envelope else {}

    def collection(self, ctx: Context) -> str:
        return self.path.format_map({name: segment(ctx.props[name]) for name in self._in_path()})

    def item(self, ctx: Context) -> str:
        return f"{self.collection(ctx)}/{segment(ctx.id)}"

    def call(self, ctx: Context, method: str, path: str, body: Body | None = None) -> Body:
        wrapped = {self.envelope: body} if self.envelope and body is not None else body
        reply: Body = ctx.cloud.call(self.api, method, path, json=wrapped, **self.options) or {}
        return reply.get(self.envelope, reply) if self.envelope else reply

    def fetch(self, ctx: Context) -> Body:
        path, fetched = self.item(ctx), ctx.host.fetched
        if fetched is None:
            return self.call(ctx, "GET", path)
        if path not in fetched:
            fetched[path] = self.among_peers(ctx) or self.call(ctx, "GET", path)
        found: Body = fetched[path]
        return found

    def among_peers(self, ctx: Context) -> Body | None:
        """The object, from a listing that the batch's inspections share. None if it is to be read alone."""
        return None

    def post(self, ctx: Context, body: Body) -> Body:
        return self.call(ctx, "POST", self.collection(ctx), body)

    def change(self, ctx: Context, body: Body) -> Body:
        return self.call(ctx, self.update_method, self.item(ctx), body)

    def remove(self, ctx: Context) -> bool:
        """Whether there was something to delete."""
        return ctx.cloud.delete(self.api, self.item(ctx), **self.options)

    def listing(self, ctx: Context, query: Mapping[str, Any]) -> Iterable[Body]:
        key = self.plural or f"{self.envelope}s"
        return ctx.cloud.list(self.api, self.collection(ctx), key, query, **self.options)

    def id_of(self, found: Body) -> str:
        return str(found[self.id_field])

    # Properties to fields, and back.

    def field(self, name: str) -> Field:
        if name == "value_specs" or name in self._in_path() or name not in self.properties:
            return OWN
        field = self.fields.get(name, Field())
        return field if field.name else replace(field, name=name)

    def create_body(self, ctx: Context) -> Body:
        body: Body = {}
        for name in ctx.props.keys() | {"name"}:
            field = self.field(name)
            if field.sent and (value := self._wanted(ctx, name)) is not None:
                body[field.name] = field.send(value)
        return body | dict(ctx.props["value_specs"] or {})

    def update_body(self, ctx: Context, found: Body) -> Body:
        """Only the fields that changed, so that the rest stay as the cloud or someone else set them."""
        body: Body = {}
        for name in ctx.changed:
            field = self.field(name)
            if not field.sent or not self.properties[name].update:
                continue
            value = self._wanted(ctx, name)
            if field.shared:
                body[field.name] = _merged(found.get(field.name), ctx.old[name], field.send(value or {}))
            elif value is not None:
                body[field.name] = field.send(value)
            elif (empty := self._empty(name)) is not KEEP:
                body[field.name] = empty
        if "value_specs" in ctx.changed:
            body |= _changed_specs(ctx.old["value_specs"] or {}, ctx.props["value_specs"] or {}, found)
        return body

    def follow_ups(self, ctx: Context, found: Body, names: Collection[str]) -> list[FollowUp]:
        """Further calls that apply the properties `names` to an object that exists. Each may run twice."""
        return []

    def describe(self, ctx: Context, found: Body) -> dict[str, Any]:
        """The attributes. It must not call the cloud: add costly ones in `read`."""
        shown = self.marker.hide(found, ctx.marker)
        return {name: shown.get(self.attribute_fields.get(name, name)) for name in self.attributes} | {"show": shown}

    def actual(self, ctx: Context, found: Body) -> dict[str, Any]:
        """What `observe` returns for this object."""
        seen = {}
        specs = ctx.props["value_specs"] or {}
        for name, wanted in ctx.props.items():
            field = self.field(name)
            if not field.observed or not self.properties[name].update or field.name not in found:
                continue
            if field.name in specs:
                continue
            held, sent = found[field.name], field.send(self._wanted(ctx, name))
            if field.shared:
                held = _ours(held or {}, sent)
            same = held == sent if field.ordered else agrees(sent, held)
            seen[name] = wanted if same else None if held is None else field.read(held)
        if specs and self.properties["value_specs"].update:
            drifted = [key for key in specs if key in found and not agrees(specs[key], found[key])]
            seen["value_specs"] = specs | {key: _ours(found[key], specs[key]) for key in drifted}
        return seen

    def properties_of(self, ctx: Context, found: Body) -> dict[str, Any]:
        """What `survey` returns for this object: each property whose field it shows."""
        shown = without_markers(found)
        given = {name: ctx.props[name] for name in self._in_path()}
        for name, rule in self.properties.items():
            field = self.field(name)
            if field.observed and field.name in shown and not (rule.renamed or rule.refused or rule.sensitive):
                held, wanted = shown[field.name], ctx.props[name]
                if wanted and agrees(field.send(wanted), held):  # The template may spell it in another way.
                    given[name] = wanted
                else:
                    given[name] = None if held is None else _within(rule, field.read(held))
        return given

    def project_of(self, found: Body) -> str | None:
        """None if the service does not say."""
        return found.get("project_id") or found.get("tenant_id")

    # Status.

    def status(self, found: Body) -> str | None:
        return str(found.get(self.status_field)) if self.status_field else None

    def is_busy(self, found: Body) -> bool:
        status = self.status(found)
        return status is not None and status not in self.ready and status not in self.broken

    def require_sound(self, found: Body) -> None:
        if (status := self.status(found)) in self.broken:
            raise Failed(f'Went to status {status} due to "{self.fault(found)}"', "ResourceInError")

    def fault(self, found: Body) -> str:
        return "Unknown"

    # Steps.

    def create(self, ctx: Context) -> Result:
        body = self.create_body(ctx)
        if ctx.id is None:
            if isinstance(self.marker, ByKey) and "before" not in ctx.data:
                ctx.data["before"] = self._marked(ctx, body, shared=True)
                return Pending(0)
            return self.created(ctx, body, self.post(ctx, self.marker.put(body, ctx.marker)))
        ctx.data.pop("before", None)
        found, displaced = self.fetch(ctx), self.marker.displaced(body)
        if displaced and ctx.host.just_found:  # Until its id is stored, only the marker finds the object.
            return Pending(0)
        return self.complete(ctx, found, displaced)

    def complete(self, ctx: Context, found: Body, displaced: Body) -> Result:
        """The rest of a create, once the object exists. `displaced` has the fields that go where the marker is."""
        if ctx.state.get("applied") or self.is_busy(found):
            return self._settle(ctx, found)
        self.require_sound(found)
        return self._apply(ctx, found, displaced, ctx.props)

    def created(self, ctx: Context, body: Body, found: Body) -> Result:
        """Take up the reply to a create. It calls nothing and raises nothing, as the reply may be for others too."""
        ctx.id = self.id_of(found)
        ctx.data.pop("before", None)
        if self.is_busy(found):
            return Pending(self.poll)
        if self.status(found) in self.broken or self.marker.displaced(body) or self.follow_ups(ctx, found, ctx.props):
            return Pending(0)
        return self._settle(ctx, found)

    def find(self, ctx: Context) -> list[str]:
        if isinstance(self.marker, ByKey) and "before" not in ctx.data:
            return []
        try:
            marked = self._marked(ctx, self.create_body(ctx))
        except NotFound:  # The collection's owner is gone.
            return []
        return [each for each in marked if each not in ctx.data.get("before", ())]

    def update(self, ctx: Context) -> Result:
        found = self.fetch(ctx)
        if ctx.state.get("applied") or self.is_busy(found):
            return self._settle(ctx, found)
        try:
            return self._apply(ctx, found, self.update_body(ctx, found), ctx.changed)
        except NotFound as error:
            self.fetch(ctx)  # If this passes, what is missing is something that a property names: replace nothing.
            raise Failed(str(error), "BadReference") from None

    def delete(self, ctx: Context) -> Result:
        if ctx.id is None:
            return Done()
        if not ctx.state.get("deleting"):
            if not self.remove(ctx) or not self.deletes_later:
                return Done()
            ctx.state["deleting"] = True
            return Pending(self.poll)
        try:
            found = self.fetch(ctx)
        except NotFound:
            return Done()
        if self.status(found) in self.gone:
            return Done()
        self.require_sound(found)
        return Pending(self.poll)

    def read(self, ctx: Context) -> Mapping[str, Any]:
        return self.describe(ctx, self.fetch(ctx))

    def check(self, ctx: Context) -> Result:
        found = self.fetch(ctx)
        if self.status(found) in self.gone:
            raise NotFound(f"{ctx.id} has been deleted", 404)
        self.require_sound(found)
        return Done(self.describe(ctx, found))

    def observe(self, ctx: Context) -> Mapping[str, Any]:
        return self.actual(ctx, self.marker.hide(self.fetch(ctx), ctx.marker))

    def survey(self, ctx: Context) -> Mapping[str, Any]:
        found = self.fetch(ctx)
        if self.status(found) in self.gone:
            raise NotFound(f"{ctx.id} has been deleted", 404)
        if self.project_of(found) not in (None, ctx.stack.project, ctx.props["tenant_id"], ctx.props["project"]):
            raise Failed(f"{ctx.id} belongs to another project. To read it, use external_id.", "Conflict")
        return self.properties_of(ctx, found)

    def _apply(self, ctx: Context, found: Body, body: Body, names: Collection[str]) -> Result:
        if body:
            found = self.change(ctx, body) or self.fetch(ctx)
        calls = self.follow_ups(ctx, found, names)
        for call in calls:
            call()
        ctx.state["applied"] = True
        return self._settle(ctx, self.fetch(ctx) if calls else found)

    def _settle(self, ctx: Context, found: Body) -> Result:
        self.require_sound(found)
        return Pending(self.poll) if self.is_busy(found) else Done(self.describe(ctx, found))

    def _marked(self, ctx: Context, body: Body, *, shared: bool = False) -> list[str]:
        """With `shared`, from a listing that the batch's other steps may have made a moment ago."""
        query = self.marker.query(body, ctx.marker)
        key = f"{self.api} {self.collection(ctx)} {query}"
        listed = ctx.cloud.once(key, lambda: list(self.listing(ctx, query))) if shared else self.listing(ctx, query)
        alive = (each for each in listed if self.status(each) not in self.gone)
        return [self.id_of(each) for each in alive if self.marker.matches(each, body, ctx.marker)]

    def _wanted(self, ctx: Context, name: str) -> Any:
        value = ctx.props[name]
        if name == "name" and not value and self.name_limit:
            return ctx.physical_name(self.name_limit)
        rule = self.properties[name]
        # Templates leave an optional reference or address out by giving it a parameter that defaults to "".
        return None if value == "" and (rule.lookup or rule.constraint) else value

    def _empty(self, name: str) -> Any:
        rule, empty = self.properties[name], self.field(name).empty
        if empty is not BY_KIND:
            return empty
        return None if rule.lookup or rule.constraint else {"string": "", "list": [], "map": {}}.get(rule.kind, KEEP)

    def _in_path(self) -> list[str]:
        return [name for _, name, _, _ in string.Formatter().parse(self.path) if name]


class Listed(RestType, Discoverable):
    """A REST type whose objects `latent discover` lists."""

    def discover(self, ctx: Context) -> Iterable[Found]:
        # An admin is shown every project's, and a member what others share.
        ours = (each for each in self.listing(ctx, {}) if self.project_of(each) in (None, ctx.stack.project))
        return [self.as_found(ctx, each) for each in ours if self.status(each) not in self.gone]

    def as_found(self, ctx: Context, found: Body) -> Found:
        """`found` is an entry of the listing. If that shows less than `fetch` does, fetch it here."""
        properties, shown = self.properties_of(ctx, found), without_markers(found)
        properties.pop("tenant_id", None)
        part_of = tuple(ctx.props[name] for name in self._in_path())
        return Found(self.id_of(found), properties, shown.get("name") or "", tuple(shown.get("tags") or ()), part_of)

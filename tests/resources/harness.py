"""Drive one type's steps as the engine would, without the engine.

A file in cases/ defines `CASES`, a list of `Case`, and may define `COVERED_ELSEWHERE = {type: reason}`:

    NET = Need("OS::Neutron::Net", shared=True)
    CASES = [Case("OS::Neutron::Subnet", {"network": NET, "cidr": "10.9.0.0/24"}, update={"name": "other"})]

Anywhere in properties or expectations, a `Need` stands for its `get_resource`, `NEED.attr("name", 0)` for a `get_attr`,
and a function for what it returns when given the `Bench`.
"""

import json
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

from msgspec.structs import replace
from os_service_types import ServiceTypes

from chalicelib.cloud import lookups
from chalicelib.cloud.client import Cloud
from chalicelib.cloud.credential import Credential
from chalicelib.cloud.destructive import destruction
from chalicelib.resources import registry
from chalicelib.resources.claims import Claiming
from chalicelib.resources.context import Declared, Linked, StepInfo
from chalicelib.resources.properties import differences, look_up, normalise
from chalicelib.resources.protocols import FreeForm, HoldsData, Linking, Observable, Prepared, Referenced
from chalicelib.resources.schema import Props
from chalicelib.resources.steps import Ending, perform
from chalicelib.resources.words import Action, Verb
from chalicelib.template.blueprint import StackIdentity
from tests.resources.recording import Live, varying
from tests.support.records import context

PATIENCE = 300  # Seconds for one action.
RETRIES = 8
SERVICE_TYPES = ServiceTypes()


@dataclass(eq=False)
class Need:
    """Another resource that a case needs. It is made on first use, and deleted after the case."""

    type: str
    props: dict = field(default_factory=dict)
    after: tuple = ()  # Needs that its properties do not mention.
    admin: bool = False  # Made by the administrator, whoever runs the case.
    shared: bool = False  # Kept for the other cases. Whatever it needs must be shared too.

    def attr(self, name, *path):
        return lambda bench: bench.need(self).attribute(name, *path)


@dataclass
class Case:
    type: str
    props: dict
    update: dict | None = None  # Changes that are made in place. None as a value removes the property.
    expect: dict = field(default_factory=dict)  # Attributes after the create. A tuple as a key is a path.
    expect_updated: dict = field(default_factory=dict)
    drift: dict | None = None  # Changes that someone else makes, and that a repair undoes.
    replace: dict | None = None  # Changes that replace it. With this, even empty, it is also imported and discovered.
    verify: Callable | None = None  # Given the `Resource` after the create, and again after the update.
    after: tuple = ()  # Needs that the properties do not mention.
    admin: bool = False
    service: str = ""  # One that the cloud needs besides the type's own. Without it, the case is skipped.
    simulated: bool = False  # The simulated cloud supports it. Any other case is played from its tape.
    unrecorded: str = ""  # Why it has no tape, and so is skipped without a real cloud.
    lasts: bool = False  # The object outlives a delete, as a quota does, so `check` still passes.
    label: str = ""  # To tell several cases of one type apart.

    @property
    def id(self):
        return self.type.replace("::", ".") + (f"-{self.label}" if self.label else "")


def unique(prefix="latent"):
    return f"{prefix}-{varying(uuid.uuid4().hex[:8])}"


class StepFailed(AssertionError):
    def __init__(self, resource, verb, outcome):
        super().__init__(
            f"{verb} of {resource.kind.name} ended as {outcome.ending.value}: {outcome.error}: {outcome.message}"
        )
        self.outcome = outcome


class Login:
    """One user's connection. It notes each request that is not a read."""

    def __init__(self, auth_url, region="", token="", **password):
        from keystoneauth1 import session
        from keystoneauth1.identity import v3

        from chalicelib.cloud.login import open_connection

        token = token or session.Session(auth=v3.Password(auth_url, **password)).get_token()
        self.connection = open_connection(Credential("token", token), region, auth_url)
        self.region, self.token = region, token
        self.writes = []

    def cloud(self):
        """A fresh view, as each batch gets."""
        writes = self.writes

        class Watched(Cloud):
            def request(self, service, method, path, **options):
                if method not in ("GET", "HEAD"):
                    writes.append(f"{method} {service} {path}")
                if by_hand is self and (lost := destruction(service, method, path, options.get("json"))):
                    self.warrant(
                        *filter(None, [lost.id])
                    )  # What a test does by hand needs no warrant. A step gets a copy.
                return super().request(service, method, path, **options)

        by_hand = Watched(self.connection, self.region)
        return by_hand


class Rows(dict):
    """The project's records."""

    def __bool__(self):
        return True

    def get(self, kind, key):
        return super().get((kind, key))

    def list(self, kind, prefix=""):
        return [body for (each, key), body in sorted(self.items()) if each == kind and key.startswith(prefix)]


class Bench:
    """The resources of one test. `close` deletes them, newest first."""

    def __init__(self, login, admin, pause, parent=None, tape=None):
        self.login = login
        self.admin = admin  # A function that gives the administrator's login, or skips the test.
        self.pause = pause  # The longest sleep between steps.
        self.parent = parent  # It keeps the shared needs.
        self.rows = parent.rows if parent else Rows()
        self.tape = tape or Live()
        self.resources = []
        self.cleanups = []  # For what a case made by hand.
        self._needs, self._taped = {}, {}

    @property
    def cloud(self):
        return self.login.cloud()

    @property
    def project_id(self):
        """The project of whoever runs the case."""
        return self.cloud.access.project_id

    @property
    def member_project_id(self):
        return (self.parent or self).project_id

    def resource(self, type, props=None, *, login=None):
        """One that is not yet created."""
        made = Resource(self, type, props or {}, login or self.login)
        self.resources.append(made)  # After what it needs.
        return made

    def create(self, type, props=None, *, login=None):
        made = self.resource(type, props, login=login)
        made.create()
        return made

    def need(self, need):
        if need in self._taped:
            return self._taped[need]
        made = self.tape.need(lambda: self._make(need), self._saved, lambda saved: self._loaded(need, saved))
        if not self.tape.paused:
            self._taped[need] = made
        return made

    def _saved(self, made):
        by_admin = made.login is not (self.parent or self).login
        return {name: getattr(made, name) for name in ("props", "stored", "marker")} | {"admin": by_admin}

    def _loaded(self, need, saved):
        login = self.admin() if saved["admin"] else self.parent.login
        made = Resource(self, need.type, need.props, login, saved)
        self.resources.append(made)
        return made

    def _make(self, need):
        if need.shared and self.parent:
            return self.parent.need(need)
        if need not in self._needs:
            self.resolve(need.after)
            self._needs[need] = self.create(need.type, need.props, login=self.admin() if need.admin else None)
        return self._needs[need]

    def resolve(self, value):
        if isinstance(value, Need):
            return self.need(value).reference
        if isinstance(value, Resource):
            return value.reference
        if callable(value):
            return self.resolve(value(self))
        if isinstance(value, dict):
            return {key: self.resolve(held) for key, held in value.items()}
        if isinstance(value, list | tuple):
            return [self.resolve(held) for held in value]
        return value

    def linked(self, wanted):
        for each in self.resources:
            if each.id and wanted in (each.id, each.reference):
                ctx = each.context()
                return Linked(
                    ctx.name, each.type, each.version, ctx.id, dict(ctx.props), ctx.data, ctx.signals, ctx.attributes
                )
        return self.parent.linked(wanted) if self.parent else None

    def close(self):
        failures = []
        waiting = [each for each in reversed(self.resources) if each.exists]
        for _ in range(2):  # A need that an update brought in is newer than its user.
            failures = []
            for each in waiting:
                try:
                    each.delete()
                except StepFailed as error:
                    failures.append(error)
            waiting = [each for each in waiting if each.exists]
        for cleanup in reversed(self.cleanups):
            cleanup()
        assert not failures, f"Left behind: {failures}"


class Resource:
    """One version. Between steps it is only JSON."""

    def __init__(self, bench, type, given, login, saved=None):
        self.bench, self.login, self.kind = bench, login, registry.get(type)
        self.type, self.given = type, given
        if saved:
            self.marker, self.props, self.stored = saved["marker"], Props(saved["props"]), saved["stored"]
        else:
            self.marker, self.props = f"latent-{bench.tape.new_id().hex}", self.resolved(given)
            self.stored = {"id": None, "state": {}, "data": {}, "attributes": {}, "signals": {}}
        self.version = str(uuid.uuid5(uuid.NAMESPACE_OID, self.marker))
        self.metadata = {}
        self.notes = []
        self.lost_ids = []  # Those in outcomes that a crash threw away.
        self.serial = 0
        self.exists = False
        self.unsure = False
        self.stack = StackIdentity(name="contract", id=self.version, project=login.cloud().access.project_id)

    @property
    def id(self):
        return self.stored["id"]

    @property
    def reference(self):
        return self.kind.reference(self.context()) if isinstance(self.kind, Referenced) else self.id

    def attribute(self, name, *path):
        """Read afresh if the schema says that it is live."""
        if name == "show" or (name in self.kind.attributes and self.kind.attributes[name].live):
            self.run("read", reading=frozenset({name}))
        return self.kind.attribute(self.context(), name, path)

    def resolved(self, given):
        props, complaints = normalise(
            self.kind.properties, self.bench.resolve(given), extras=isinstance(self.kind, FreeForm)
        )
        assert not complaints, complaints
        assert not list(self.kind.validate(props)), list(self.kind.validate(props))

        def find(path, kind, name):
            try:
                uuid.UUID(name)
            except ValueError:
                return lookups.resolve(self.login.cloud(), kind, name)
            return name

        return look_up(self.kind.properties, props, find)

    def context(self, action="init", doubt=False, host=None, deletion_policy="Delete", **more):
        about = {name: more.pop(name) for name in StepInfo.__struct_fields__ if name in more}
        step = StepInfo(
            Action.__members__.get(action.upper(), Action.UPDATE), self.serial, outcome_unknown=doubt, **about
        )
        return context(
            Props(_as_stored(self.props)),
            stack=self.stack,
            version=self.version,
            marker=self.marker,
            now=self.bench.tape.now(),
            host=host,
            declared=Declared(metadata=_as_stored(self.metadata), deletion_policy=deletion_policy),
            step=step,
            **_as_stored(self.stored),
            **more,
        )

    def step(self, verb, **more):
        """One call, whose outcome is not yet kept. It has a warrant wherever the engine would ask for one."""
        named = self.kind.links(self.props) if isinstance(self.kind, Linking) else {}
        links = {label: found for label, each in named.items() if (found := self.bench.linked(each))}
        host = {"cloud": self.login.cloud(), "records": self.bench.rows}
        ctx = self.context(verb, host=host, links=links, **more)
        erases = verb == "update" and isinstance(self.kind, HoldsData) and self.kind.erases(ctx)
        if "warranted" not in more and (erases or verb in ("create", "delete", "delete_snapshot", "release")):
            ctx.step = replace(ctx.step, warranted=True)
        return perform(self.kind, Verb(verb), ctx)

    def keep(self, verb, outcome):
        self.stored |= _as_stored({"id": outcome.id, "state": outcome.state, "data": outcome.data})
        self.stored["attributes"] |= _as_stored(outcome.attributes)
        self.notes += outcome.notes
        for record in outcome.published:
            self.bench.rows.pop((record.kind, record.key), None)
            if record.body is not None:
                self.bench.rows[record.kind, record.key] = _as_stored(record.body)

    def run(self, verb, *, crash=False, retries=RETRIES, **more):
        """Call a step until it is done. With `crash`, every call is made twice and the first outcome is lost."""
        if verb not in ("read", "inspect"):
            self.serial += 1
        started = time.time()
        more |= {"started": self.bench.tape.now(), "deadline": self.bench.tape.now() + PATIENCE}
        try:
            while True:
                if crash:
                    self.unsure = True
                    lost = self.step(verb, doubt=bool(self.lost_ids), **more)
                    self.lost_ids += [lost.id] if lost.id else []
                outcome = self.step(verb, doubt=self.unsure, **more)
                self.keep(verb, outcome)
                if outcome.ending is Ending.DONE:
                    self.unsure = False
                    return outcome.observation or outcome.attributes
                self.unsure |= outcome.unknown
                retries -= outcome.ending in (Ending.CONFLICT, Ending.UNAVAILABLE)
                if outcome.ending in (Ending.FAILED, Ending.REPLACE) or retries < 0 or time.time() > started + PATIENCE:
                    raise StepFailed(self, verb, outcome)
                time.sleep(min(outcome.after if outcome.ending is Ending.PENDING else 1.0, self.bench.pause))
        finally:
            self.stored["state"] = {}

    def create(self, **more):
        ctx = self.context()
        if isinstance(self.kind, Prepared):
            self.kind.prepare(ctx)
        self.stored["data"] = _as_stored(ctx.data)
        self.exists = True
        self.run("create", **more)

    def update(self, changes, **more):
        """Change properties in place. Returns the names that changed."""
        given = {name: value for name, value in (self.given | changes).items() if value is not None}
        old, new = self.props, self.resolved(given)
        self.given, self.props = given, new
        return self.converge(old, **more)

    def claims(self):
        return claims_of(self.kind, self.props, self.id)

    def release(self, claims=None, **more):
        """Give up these claims, or all. Returns the step that takes them back."""
        claims = tuple(claims or self.claims())
        self.run("release", claims=claims, **more)
        parts = frozenset(each.part for each in claims)
        return lambda **more: self.run("update", old=self.props, changed=parts, **more)

    def repair(self):
        """Put drift right. Returns the names that had drifted."""
        return self.converge(Props(self.props | self.observe()))

    def converge(self, old, **more):
        changed = differences(old, self.props)
        ctx = self.context(old=old, changed=changed)
        assert not list(self.kind.replaces(ctx)), f"{list(self.kind.replaces(ctx))} would replace it"
        if self.kind.needs_update(ctx):
            self.run("update", old=old, changed=changed, **more)
        return changed

    def reading(self):
        """A context for the methods that only look at the cloud."""
        return self.context(host={"cloud": self.login.cloud().for_step(), "records": self.bench.rows})

    def observe(self):
        return _as_stored(self.kind.observe(self.reading())) if isinstance(self.kind, Observable) else {}

    def drift(self):
        seen = self.observe()
        return {name: seen[name] for name in differences(self.props, self.props | seen)}

    def delete(self, **more):
        try:
            self.run("delete", **more)
        except StepFailed as error:
            if error.outcome.error != "NotFound":
                raise
        self.exists = False


def claims_of(kind, props, physical_id=None):
    """What a resource with these properties claims when it is alone in its stack."""
    alone = SimpleNamespace(
        id=physical_id,
        type=kind.name,
        props=props,
        attributes={},
        data={},
        other=lambda _: None,
        built_on=list,
        reachable=list,
    )
    return list(kind.claims(alone)) if isinstance(kind, Claiming) else []


def _as_stored(value):
    return json.loads(json.dumps(value))

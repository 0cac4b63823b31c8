"""Drives the engine with a virtual clock and a toy cloud: no AWS, no HTTP and no waiting."""

import dataclasses
import json
import uuid
from collections import Counter

from chalicelib import codec
from chalicelib.cloud.credential import Credential
from chalicelib.cloud.errors import CloudError, Conflict, NotFound
from chalicelib.engine import dry, model
from chalicelib.engine.dispatch import unpack
from chalicelib.engine.model import Message, Source, Wanted
from chalicelib.engine.plan import plan
from chalicelib.engine.scope import Reader
from chalicelib.engine.tree import Tree
from chalicelib.resources import registry
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType
from chalicelib.resources.schema import Attribute, boolean, integer, string
from chalicelib.resources.steps import Outcome, perform
from chalicelib.signing import Signer

SIGNER = Signer(lambda number: b"key", 0)


class ToyCloud:
    def __init__(self):
        self.objects = {}
        self.calls = Counter()
        self.faults = {}  # (verb, resource name) -> exceptions to raise, one a call
        self.names = {"alias": "an-id"}

    def enter(self, verb, ctx):
        self.calls[verb] += 1
        if pending := self.faults.get((verb, ctx.name)):
            raise pending.pop(0)

    def get(self, id):
        if id not in self.objects:
            raise NotFound(f"{id} is gone", 404)
        return self.objects[id]


class Thing(ResourceType):
    """An object in the toy cloud. It cannot be deleted while another is `on` it, and one at a time has a `slot`."""

    name = "Toy::Thing"
    properties = {
        "size": string(),
        "on": string(),
        "slot": string(),
        "image": string(lookup="toy.image"),
        "label": string(update=True),
        "uses": string(update=True),
        "polls": integer(default=0, update=True),
        "fail": boolean(default=False, update=True),
    }
    attributes = {"label": Attribute(), "address": Attribute(live=True)}

    def holds(self, props):
        return [f"slot {props['slot']}"] if props["slot"] else []

    def create(self, ctx):
        ctx.cloud.enter("create", ctx)
        if ctx.id is None:
            self._take_slot(ctx)
            ctx.id = str(uuid.uuid4())
            ctx.cloud.objects[ctx.id] = {**ctx.props, "marker": ctx.marker, "name": ctx.name}
        return self._settle(ctx)

    def find(self, ctx):
        return [id for id, each in ctx.cloud.objects.items() if each["marker"] == ctx.marker]

    def update(self, ctx):
        ctx.cloud.enter("update", ctx)
        ctx.cloud.get(ctx.id).update({name: ctx.props[name] for name in ctx.changed})
        return self._settle(ctx)

    def delete(self, ctx):
        ctx.cloud.enter("delete", ctx)
        if users := [
            each["name"] for each in ctx.cloud.objects.values() if ctx.id in (each.get("on"), each.get("uses"))
        ]:
            raise Conflict(f"It is used by {users}", 409)
        ctx.cloud.objects.pop(ctx.id, None)
        return Done()

    def read(self, ctx):
        found = ctx.cloud.get(ctx.id)
        return {"label": found.get("label"), "address": found.get("address")}

    def observe(self, ctx):
        return {"label": ctx.cloud.get(ctx.id).get("label")}

    def release(self, ctx):
        ctx.cloud.get(ctx.id)["slot"] = None
        return Done()

    def reclaim(self, ctx):
        self._take_slot(ctx)
        ctx.cloud.get(ctx.id)["slot"] = ctx.props["slot"]
        return Done()

    def suspend(self, ctx):
        ctx.cloud.enter("suspend", ctx)
        ctx.cloud.get(ctx.id)["suspended"] = True
        return Done()

    def resume(self, ctx):
        ctx.cloud.enter("resume", ctx)
        ctx.cloud.get(ctx.id)["suspended"] = False
        return Done()

    def snapshot(self, ctx):
        ctx.data["snapshot"] = {"copy": f"copy-of-{ctx.id}-{ctx.serial}"}
        ctx.cloud.objects[ctx.data["snapshot"]["copy"]] = {"marker": None, "name": "copy"}
        return Done()

    def delete_snapshot(self, ctx):
        ctx.cloud.objects.pop(ctx.given["copy"], None)
        return Done()

    def restored(self, props, snapshot):
        return type(props)(props, size=snapshot["copy"])

    def _take_slot(self, ctx):
        others = [each for id, each in ctx.cloud.objects.items() if id != ctx.id]
        if ctx.props["slot"] and any(each.get("slot") == ctx.props["slot"] for each in others):
            raise CloudError("The slot is taken", 400)

    def _settle(self, ctx):
        ctx.state["polls"] = ctx.state.get("polls", 0) + 1
        if ctx.state["polls"] <= ctx.props["polls"]:
            return Pending()
        if ctx.props["fail"]:
            raise Failed("It went to ERROR", "ResourceInError")
        return Done(self.read(ctx))


def hot(resources, outputs=None, **rest):
    outputs = {name: {"value": value} for name, value in (outputs or {}).items()}
    return {"heat_template_version": "wallaby", "resources": resources, "outputs": outputs, **rest}


def thing(depends_on=None, **properties):
    return {"type": "Toy::Thing", "properties": properties, "depends_on": depends_on}


def ref(name):
    return {"get_resource": name}


def attr(*path):
    return {"get_attr": list(path)}


class World:
    """A `cold` world plans from what was stored each time; a warm one keeps its tree, as a warm Lambda does."""

    def __init__(self, cold=True):
        self.cold, self.now = cold, 1_000_000.0
        self.cloud = ToyCloud()
        self.wanted = self.warm = None
        self.sources, self.items, self.records = {}, {}, {}
        self.inbox, self.events, self.claimed = [], [], set()
        self.writes = self.rounds = 0
        self.lose_results = 0  # How many batches run and then lose their result.
        self.crash = None  # Called with a round's commits; returns how many of them land.

    def source(self, template, files=None, environment=None):
        files = {name: json.dumps(text) for name, text in (files or {}).items()}
        return Source(json.loads(json.dumps(template)), files, environment or {})

    def request(self, action, template=None, files=None, environment=None, **options):
        if self.wanted is None:
            self.wanted = Wanted(str(uuid.uuid4()), "stack", "project", 0, action, 0, self.now, Credential("token"))
        self.now += 1
        once = {"cancel": False, "abandon": False, "force": False, "converge": False, "adopt": {}, "snapshot": ""}
        if template is not None:
            source = self.source(template, files, environment)
            options["source"] = str(hash(repr(source)))
            self.sources[options["source"]] = source
        self.wanted = dataclasses.replace(
            self.wanted, generation=self.wanted.generation + 1, action=action, at=self.now, **once | options
        )
        self.send(Message("nudge"))

    def do(self, action, *arguments, **options):
        self.request(action, *arguments, **options)
        self.run()
        return self.status

    def preview(self, *arguments, **options):
        return dry.preview(self.load(), self.wanted, self.source(*arguments, **options))

    def send(self, message):
        message.id = str(uuid.uuid4())
        self.inbox.append(json.dumps(message, default=codec.encode))

    def tell(self, kind, name, body):
        self.send(Message(kind, version=self.version(name).id, body=body))

    def run(self, seconds=100_000, rounds=3000):
        """Until the root is at rest, or that much time has passed."""
        end = self.now + seconds
        for _ in range(rounds):
            wake_at = self.turn()
            if wake_at is None:
                return
            if wake_at > end:
                self.now = end
                return
            self.now = max(self.now + 0.01, wake_at)
        raise AssertionError(f"The engine never came to rest: {self.status}")

    def turn(self):
        self.rounds += 1
        tree = self.warm or self.load()
        tree.wanted, self.warm = self.wanted, None
        result = plan(tree, [codec.decode(Message, json.loads(each)) for each in self.inbox], self.now)
        landed = self.crash(result.commits) if self.crash else len(result.commits)
        for commit in result.commits[:landed]:
            self._commit(commit)
        if landed < len(result.commits):
            return self.now
        self.warm = None if self.cold else tree
        for batch in result.batches:
            self._act(codec.decode(model.Batch, json.loads(self.items["Batch", batch])))
        return self.now if result.batches else result.wake_at

    def load(self):
        entities = [codec.decode(getattr(model, kind), json.loads(text)) for (kind, _), text in self.items.items()]
        tree = Tree(self.wanted, self.sources.__getitem__, SIGNER, entities)
        tree.last_event = len(self.events)
        return tree

    @property
    def root(self):
        return self.load().root

    @property
    def status(self):
        return f"{self.root.action}_{self.root.status}"

    def version(self, path):
        tree = self.load()
        stack = tree.root
        for name in path.split("/"):
            version = tree.current(stack, name)
            stack = version and tree.child(version)
        return version

    def id(self, path):
        return self.version(path).physical_id

    def output(self, name):
        tree = self.load()
        return Reader(tree, self.now).output(tree.root, name)

    def story(self, since=0):
        return [f"{each.resource or 'stack'} {each.action}_{each.status}" for each in self.events[since:]]

    def _commit(self, commit):
        size = len(commit.entities) + len(commit.records) + len(commit.consumed)
        assert size + len(commit.dropped_sources) + 3 + 3 * commit.deleted <= 100
        for table, changes in ((self.items, commit.entities), (self.records, commit.records)):
            table.update(changes)
            for key in [key for key, value in changes.items() if value is None]:
                del table[key]
        for source in commit.dropped_sources:
            del self.sources[source]
        self.writes += len(commit.entities)
        assert [each.seq for each in commit.events] == [len(self.events) + n + 1 for n in range(len(commit.events))]
        self.events += commit.events
        self.inbox = [each for each in self.inbox if json.loads(each)["id"] not in commit.consumed]

    def _act(self, batch):
        if batch.id in self.claimed:
            self.send(Message("lost", batch=batch.id))
            return
        self.claimed.add(batch.id)
        outcomes = {task.key: self._perform(task) for task in batch.tasks}
        if self.lose_results:
            self.lose_results -= 1
        else:
            self.send(Message("outcomes", batch=batch.id, outcomes=outcomes))

    def _perform(self, task):
        if task.verb == "lookup":
            self.cloud.calls["lookup"] += 1
            found = self.cloud.names.get(task.key.split("|")[2])
            return Outcome("done", attributes={"value": found}) if found else Outcome("failed", message="No such image")
        ctx = unpack(task, self.wanted.root, SIGNER, self.now)
        ctx._cloud = self.cloud
        return perform(registry.get(task.type), task.verb, ctx)

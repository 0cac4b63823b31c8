"""Drives the engine with a virtual clock and a toy cloud: no AWS, no HTTP and no waiting."""

import json
import uuid
from collections import Counter

from msgspec.structs import replace

from chalicelib import stored
from chalicelib.chance import SystemChance
from chalicelib.cloud.errors import CloudError, Conflict, NotFound
from chalicelib.cloud.quotas import Quota
from chalicelib.driver.requests import following
from chalicelib.engine import polling
from chalicelib.engine.evaluate.reader import Reader
from chalicelib.engine.preview import permits
from chalicelib.engine.preview import run as previews
from chalicelib.engine.reconcile import Inputs, reconcile, sources_needed
from chalicelib.engine.stack.views import seen
from chalicelib.engine.state import requests
from chalicelib.engine.state.batches import Batch
from chalicelib.engine.state.fingerprint import fingerprint
from chalicelib.engine.state.lookups import Lookup
from chalicelib.engine.state.messages import Lost, Message, Nudge, Outcomes
from chalicelib.engine.state.requests import Source
from chalicelib.engine.state.tags import PROTECTED
from chalicelib.engine.state.tree import Deployment, Tree
from chalicelib.limits import Limits
from chalicelib.resources import registry
from chalicelib.resources.claims import Claiming, named
from chalicelib.resources.context import Host
from chalicelib.resources.contract import Done, Failed, Pending, ResourceType
from chalicelib.resources.importing import Importable
from chalicelib.resources.protocols import (
    Addition,
    Extensible,
    Findable,
    HoldsData,
    Lending,
    Metered,
    Observable,
    Readable,
    Snapshotting,
    Suspendable,
)
from chalicelib.resources.schema import Attribute, boolean, integer, string
from chalicelib.resources.steps import Ending, Outcome, perform
from chalicelib.resources.words import Action
from chalicelib.signing import Grant
from chalicelib.store import trees
from tests.support.records import AUTHOR, SIGNER, first_request

DEPLOYMENT = Deployment(SIGNER, Limits())


class ToyCloud:
    def __init__(self):
        self.objects = {}
        self.calls = Counter()
        self.faults = {}  # (verb, resource name) -> exceptions to raise, one a call
        self.names = {"alias": "an-id"}

    def for_step(self):
        self.wrote, self.warranted = False, set()
        return self

    def warrant(self, *ids):
        self.warranted.update(ids)

    def enter(self, verb, ctx):
        self.calls[verb] += 1
        if pending := self.faults.get((verb, ctx.name)):
            raise pending.pop(0)

    def by_hand(self, **fields):
        self.objects[id := str(uuid.uuid4())] = {"marker": None, "name": "by hand", **fields}
        return id

    def get(self, id):
        if id not in self.objects:
            raise NotFound(f"{id} is gone", 404)
        return self.objects[id]


class Thing(
    ResourceType,
    Claiming,
    Extensible,
    Findable,
    Importable,
    Lending,
    Metered,
    Observable,
    Readable,
    Snapshotting,
    Suspendable,
):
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

    def uses(self, props):
        return {Quota("toy", "things"): 1}

    def claims(self, own):
        return named("slot", own.props["slot"], part="slot")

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
        self._take_slot(ctx)
        ctx.cloud.get(ctx.id).update({name: ctx.props[name] for name in ctx.changed})
        return self._settle(ctx)

    def delete(self, ctx):
        ctx.cloud.enter("delete", ctx)
        if users := [
            each["name"] for each in ctx.cloud.objects.values() if ctx.id in (each.get("on"), each.get("uses"))
        ]:
            raise Conflict(f"It is used by {users}", 409)
        ctx.cloud.wrote = bool(ctx.cloud.objects.pop(ctx.id, None))
        return Done()

    def read(self, ctx):
        found = ctx.cloud.get(ctx.id)
        return {"label": found.get("label"), "address": found.get("address")}

    def observe(self, ctx):
        return {"label": ctx.cloud.get(ctx.id).get("label")}

    def survey(self, ctx):
        return {name: ctx.cloud.get(ctx.id).get(name) for name in ("size", "on", "slot")}

    def additions(self, ctx):
        return [Addition(each, key=each) for each in ctx.cloud.get(ctx.id).get("extras", ())]

    def remove_addition(self, ctx, key):
        ctx.cloud.enter("remove", ctx)
        ctx.cloud.get(ctx.id)["extras"].remove(key)
        return True

    def release(self, ctx):
        ctx.cloud.get(ctx.id)["slot"] = None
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
        ctx.data["snapshot"] = {"copy": f"copy-of-{ctx.id}-{ctx.step.serial}"}
        ctx.cloud.objects[ctx.data["snapshot"]["copy"]] = {"marker": None, "name": "copy"}
        return Done()

    def delete_snapshot(self, ctx):
        ctx.cloud.objects.pop(ctx.step.given["copy"], None)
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


class Disk(Thing, HoldsData):
    """A thing that holds data. A new `content` erases it."""

    name = "Toy::Disk"
    properties = {**Thing.properties, "content": string(update=True)}

    def erases(self, ctx):
        return "content" in ctx.changed

    def update(self, ctx):
        assert not self.erases(ctx) or ctx.id in ctx.cloud.warranted
        return super().update(ctx)

    def delete(self, ctx):
        assert ctx.id is None or ctx.id in ctx.cloud.warranted
        return super().delete(ctx)


def hot(resources, outputs=None, **rest):
    outputs = {name: {"value": value} for name, value in (outputs or {}).items()}
    return {"heat_template_version": "wallaby", "resources": resources, "outputs": outputs, **rest}


def thing(depends_on=None, **properties):
    return {"type": "Toy::Thing", "properties": properties, "depends_on": depends_on}


def disk(depends_on=None, **properties):
    return thing(depends_on, **properties) | {"type": "Toy::Disk"}


def controlled(definition, **controls):
    return definition | {"metadata": {"latent": controls}}


def ref(name):
    return {"get_resource": name}


def attr(*path):
    return {"get_attr": list(path)}


class World:
    """A `cold` world plans from what was stored each time; a warm one keeps its tree, as a warm Lambda does."""

    def __init__(self, cold=True):
        self.cold, self.now = cold, 1_000_000.0
        self.cloud = ToyCloud()
        self.desired = self.warm = None
        self.revisions = []
        self.is_full = trees.is_full
        self.sources, self.items, self.records = {}, {}, {}
        self.inbox, self.events, self.claimed = {}, [], set()
        self.chapters = {}
        self.writes = self.rounds = 0
        self.lose_results = 0  # How many batches run and then lose their result.
        self.crash = None  # Called with a round's commits; returns how many of them land.

    def source(self, template, files=None, environment=None):
        files = {name: json.dumps(text) for name, text in (files or {}).items()}
        return Source(json.loads(json.dumps(template)), files, environment or {})

    def propose(self, action, **given):
        """The next desired state. `given` has the stack's options, and the request's own fields."""
        options = {name: given.pop(name) for name in ("tags", "timeout_mins", "disable_rollback") if name in given}
        options |= {"tags": tuple(options["tags"])} if "tags" in options else {}
        request = {
            "CREATE": requests.Create,
            "ADOPT": requests.Adopt,
            "UPDATE": requests.Update,
            "ROLLBACK": requests.Cancel,
            "STOP": lambda: requests.Stop(Action.UPDATE),
            "RESTORE": requests.Restore,
            "DELETE": requests.Delete,
            "SUSPEND": requests.Suspend,
            "RESUME": requests.Resume,
            "CHECK": requests.Check,
            "RELEASE": requests.Release,
            "RECEIVE": requests.Receive,
            "SNAPSHOT": lambda snapshot: requests.TakeSnapshot(snapshot),
        }[action](**given)
        if self.desired is None:
            desired = first_request("stack", now=self.now, request=request, **options)
            return replace(desired, revision=replace(desired.revision, protected=PROTECTED in desired.tags))
        shown = seen(self.desired, self.root)
        desired = following(self.desired, shown, AUTHOR, request, replace(self.desired.revision.options, **options))
        return replace(desired, revision=replace(desired.revision, at=self.now))

    def request(self, action, template=None, files=None, environment=None, **given):
        self.now += 1
        self.desired = self.propose(action, **given)
        if template is not None:
            source = self.source(template, files, environment)
            self.sources[digest := str(hash(repr(source)))] = source
            self.desired = replace(self.desired, revision=replace(self.desired.revision, source=digest))
        self.revisions.append(self.desired.revision)
        self.send(Nudge())

    def do(self, action, *arguments, **options):
        self.request(action, *arguments, **options)
        self.run()
        return self.status

    def preview(self, *arguments, **given):
        tree = self.load()
        tree.desired = self.propose("UPDATE", **given)
        return previews.preview(tree, self.source(*arguments), SystemChance())

    def save(self, *arguments, **given):
        """The contract of a saved plan."""
        report = self.preview(*arguments, **given)
        assert not report.problems
        return permits.contract(report, "plan", fingerprint(self.load()))

    def history(self):
        """Oldest first."""
        return sorted(self.chapters.values(), key=lambda each: (each.started, each.action is Action.ROLLBACK))

    def send(self, message):
        self.inbox[str(uuid.uuid4())] = stored.encode(message)

    def tell(self, message, path, *content):
        self.send(message(self.version(path).id, *content))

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

    def reconcile(self, tree, messages, **more):
        taken = tree.baseline.revision if self.desired.root in tree.stacks else 0
        tree.desired, revisions = self.desired, self.revisions[taken:]
        tree.sources = {each: self.sources[each] for each in sources_needed(tree, revisions)}
        inputs = Inputs(self.now, SystemChance(), revisions, messages, False, self.is_full, recall=self._recall, **more)
        return reconcile(tree, inputs)

    def turn(self):
        self.rounds += 1
        tree, self.warm = self.warm or self.load(), None
        result = self.reconcile(tree, {id: stored.decode(text, Message) for id, text in self.inbox.items()})
        landed = self.crash(result.commits) if self.crash else len(result.commits)
        for commit in result.commits[:landed]:
            self._commit(commit)
        if landed < len(result.commits):
            return self.now
        if not self.cold:
            self.warm = tree
            unseen = [key for key, text in self.items.items() if stored.decode(text, key[0]) != tree.get(key)]
            assert not unseen, "These changed in place, where the journal could not see it"
        batches = [stored.decode(self.items[Batch, batch], Batch) for batch in tree.batches]
        starts = {batch.id: min(getattr(task, "at", 0) for task in batch.tasks) for batch in batches}
        due = [batch for batch in batches if starts[batch.id] <= self.now and batch.id not in tree.timers]
        for batch in due:
            self._act(batch)
        waits = [at for batch, at in starts.items() if batch not in tree.timers]
        return self.now if due else min([*waits, *filter(None, [result.wake_at])], default=None)

    def load(self):
        entities = [stored.decode(text, record) for (record, _), text in self.items.items()]
        tree = Tree(self.desired, self.sources, DEPLOYMENT, entities)
        tree.last_event = len(self.events)
        return tree

    @property
    def root(self):
        return self.load().stacks.get(self.desired.root)

    @property
    def status(self):
        return f"{self.root.operation.action}_{self.root.operation.status}"

    @property
    def reason(self):
        return self.root.operation.reason

    def version(self, path):
        return self.load().at(path.split("/"))

    def id(self, path):
        return self.version(path).physical.id

    def output(self, name):
        tree = self.load()
        return Reader(tree, self.now).output(tree.root, name)

    def story(self, since=0):
        return [f"{each.resource or 'stack'} {each.action}_{each.status}" for each in self.events[since:]]

    def _commit(self, commit):
        size = len(commit.entities) + len(commit.rows) + len(commit.consumed)
        assert size + len(commit.dropped_sources) + len(commit.chapters) + 3 + 3 * commit.deleted <= 100
        for table, changes in ((self.items, commit.entities), (self.records, commit.rows)):
            table.update(changes)
            for key in [key for key, value in changes.items() if value is None]:
                del table[key]
        for source in commit.dropped_sources:
            del self.sources[source]
        self.chapters |= commit.chapters
        self.writes += len(commit.entities)
        assert [each.seq for each in commit.events] == [len(self.events) + n + 1 for n in range(len(commit.events))]
        self.events += commit.events
        self.inbox = {id: text for id, text in self.inbox.items() if id not in commit.consumed}

    def _recall(self, batch):
        return batch not in self.claimed

    def _act(self, batch):
        """As a worker that makes each call once."""
        if batch.id in self.claimed:
            self.send(Lost(batch.id))
            return
        self.claimed.add(batch.id)
        due = [task for task in batch.tasks if getattr(task, "at", 0) <= self.now + polling.EARLY]
        outcomes = {task.key: self._perform(task) for task in due}
        if self.lose_results:
            self.lose_results -= 1
        else:
            self.send(Outcomes(batch.id, outcomes))

    def _perform(self, task):
        if isinstance(task, Lookup):
            self.cloud.calls["lookup"] += 1
            if found := self.cloud.names.get(task.name):
                return Outcome(Ending.DONE, attributes={"value": found})
            return Outcome(Ending.FAILED, message="No such image")
        host = Host(Grant(self.desired.root, task.key), SIGNER, DEPLOYMENT.limits, cloud=self.cloud)
        return perform(registry.get(task.builtin), task.verb, replace(task.context, now=self.now, lent=host))

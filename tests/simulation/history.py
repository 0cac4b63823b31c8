"""What the user has asked of each stack, and what its events have claimed since.

It learns of each request and event in the instant that it is stored, and tells the invariants, so that they can look at
the cloud just then. It holds what a client could know, and none of the engine's beliefs.
"""

from collections import deque
from dataclasses import dataclass, field

from chalicelib.store import events, roots, trees
from tests.simulation.scheduler import Violation
from tests.simulation.table import plain
from tests.simulation.templates import Design

TYPES = {
    "OS::Neutron::Net",
    "OS::Neutron::Subnet",
    "OS::Neutron::Port",
    "OS::Neutron::Router",
    "OS::Neutron::FloatingIP",
    "OS::Neutron::SecurityGroup",
    "OS::Nova::Server",
    "OS::Nova::KeyPair",
    "OS::Cinder::Volume",
}
BUILDING = ("CREATE", "ADOPT", "UPDATE", "RESTORE", "ROLLBACK")
PROTECTED = "latent:protected"


@dataclass
class Preview:
    began: float
    entries: list  # Each with its kind of change, as "change".
    moved: bool  # Whether the stack was at work, or got any message, between then and the request's operation.
    plan: str | None = None  # Its id, if it was saved.


@dataclass(eq=False)
class Request:
    action: str | None  # That of the operation which it starts.
    design: Design | None = None
    tags: tuple | None = None
    converge: bool = False
    abandon: bool = False
    flawed: bool = False  # It adopts the export of a stack that did not match its own template.
    suspended: bool = False  # It adopts the export of a stack that was suspended.
    snapshot: str | None = None  # The name of the one to take or restore.
    preview: Preview | None = None
    saved: bool = False  # It applies that preview as a saved plan.
    protected: bool = False  # Whether the stack had that tag before it, or has it after.
    at: float | None = None  # When it was stored. None if it was not.


@dataclass
class Operation:
    """One of a root's."""

    action: str
    cause: str  # "request", "repair" or "restart"
    request: Request | None
    design: Design | None  # What it builds. None is no resources at all.
    started: float
    status: str = "IN_PROGRESS"
    reason: str = ""


@dataclass(eq=False)
class Stack:
    name: str
    id: str | None = None
    tags: tuple = ()
    requests: list = field(default_factory=list)
    waiting: deque = field(default_factory=deque)  # Those whose operations have yet to begin.
    sending: Request | None = None
    operations: list = field(default_factory=list)
    events: list = field(default_factory=list)
    # The last event of each resource, by its stack's id and its name. A stack's own is under the name None.
    latest: dict = field(default_factory=dict)

    @property
    def operation(self):
        return self.operations[-1]

    @property
    def busy(self):
        return bool(self.waiting) or any(each.status == "IN_PROGRESS" for each in self.operations[-1:])

    @property
    def deleted(self):
        return bool(self.operations) and (self.operation.action, self.operation.status) == ("DELETE", "COMPLETE")

    @property
    def designs(self):
        return [each.design for each in self.requests if each.design]

    @property
    def settled(self):
        """Whether its last requested build has completed."""
        builds = [each for each in self.operations if each.action in BUILDING and each.cause == "request"]
        return bool(builds) and builds[-1].status == "COMPLETE"

    @property
    def suspended(self):
        actions = [each.action for each in self.operations if each.action in ("SUSPEND", "RESUME", "RESTORE")]
        return actions[-1] == "SUSPEND" if actions else self.requests[0].suspended

    @property
    def lets_go(self):
        """Whether it has been abandoned, or has never finished adopting."""
        adopted = any((each.action, each.status) == ("ADOPT", "COMPLETE") for each in self.operations)
        return any(each.abandon for each in self.requests) or (self.requests[0].action == "ADOPT" and not adopted)


@dataclass
class Custody:
    """An object whose create or adoption a stack has reported as complete."""

    given: float  # When that was first reported.
    stack: Stack | None  # None once that stack has reported it deleted.
    home: str  # The id of the nested stack, or the root, that holds it.


class History:
    def __init__(self, world, ledger):
        self._world, self._ledger = world, ledger
        self.stacks = {}  # By name.
        self.custody = {}  # By Thing.
        self.invariants = []
        self.wakes = None  # Called after each commit that has events.
        world.table.watchers.append(self._stored)

    def tell(self, hook, *arguments):
        for invariant in self.invariants:
            try:
                getattr(invariant, hook)(*arguments)
            except Violation as violation:
                raise Violation(f"{type(invariant).__name__}: {violation}") from violation

    def thing_in(self, event):
        return self._ledger.things.get(event.physical_id) if event.type in TYPES else None

    def owner(self, thing):
        return self.custody[thing].stack if thing in self.custody else None

    def _stored(self, items):
        with self._world.scheduler.outside():
            for item in items:
                kind, _, root = item["pk"]["S"].partition("#")
                if kind == "control" and item["sk"]["S"] == "wanted":
                    self._requested(root, plain(item["number"]))
            for item in items:
                kind, _, root = item["pk"]["S"].partition("#")
                stack = next((each for each in self.stacks.values() if each.id == root), None)
                if kind == "events":
                    self._read_events(stack)
                elif kind == "inbox" and stack and len(items) == 1 and not item["sk"]["S"].startswith("0#"):
                    for request in filter(None, (stack.sending, *stack.waiting)):
                        if request.preview:
                            request.preview.moved = True

    def _requested(self, root, number):
        stack = self.stacks[roots.desired(root).name]
        if number <= len(stack.requests):  # A deleted stack's is written again, without its credential.
            return
        request, before = stack.sending, stack.tags
        stack.id, request.at = root, self._world.time()
        stack.tags = before if request.tags is None else request.tags
        request.protected = PROTECTED in (*before, *stack.tags)
        stack.requests.append(request)
        if request.action not in (None, "ROLLBACK"):
            stack.waiting.append(request)
        self.tell("requested", stack, request)

    def _read_events(self, stack):
        self._ledger.catch_up(self._world.time())
        for event in list(events.read(stack.id, newest_first=False, after=stack.events[-1].seq if stack.events else 0)):
            about = f"{event.stack_name} {event.resource or ''}"
            self._world.trace(f"{about} {event.action}_{event.status} {event.physical_id or ''}: {event.reason}")
            stack.events.append(event)
            self.tell("reported", stack, event)
            if event.action.value not in ("HEALTH", "SIGNAL"):
                stack.latest[event.stack, event.resource] = event
            if event.resource:
                self._of_resource(stack, event)
            elif event.stack == stack.id:
                self._of_root(stack, event)
        if self.wakes:
            self.wakes()

    def _of_resource(self, stack, event):
        if event.status.value != "COMPLETE" or not (thing := self.thing_in(event)):
            return
        known = self.custody.get(thing)
        if event.action.value in ("CREATE", "ADOPT"):
            self.custody[thing] = Custody(known.given if known else self._world.time(), stack, event.stack)
        elif event.action.value == "DELETE" and known and known.stack is stack:
            known.stack = None
        elif known and event.reason.startswith("Moved from"):
            known.home = event.stack

    def _of_root(self, stack, event):
        action, status = event.action.value, event.status.value
        refused = "was not begun" in event.reason
        if status == "IN_PROGRESS":
            stack.operations.append(self._begun(stack, action, event.reason))
            self.tell("began", stack, stack.operation)
        elif refused and stack.operation.request and stack.events[-2].reason == f"Stack {action} started":
            stack.operations.pop()  # It began only so that its sender would see it fail.
        elif refused:
            self._take(stack, action)
        else:
            stack.operation.status, stack.operation.reason = status, event.reason
            self.tell("ended", stack, stack.operation)

    def _begun(self, stack, action, reason):
        cause = {"Repairing": "repair", "Restarting": "restart"}.get(reason.split()[0], "request")
        request = self._take(stack, action) if cause == "request" else None
        if action == "ROLLBACK":  # Only the template that the stack now shows says how far back it goes.
            source = trees.stack(stack.id, stack.id).source
            number = source and int(roots.source(stack.id, source).template["description"])
            design = next((each for each in stack.designs if each.number == number), None)
        else:
            design = request.design if request and request.design else stack.operation.design
        return Operation(action, cause, request, design, self._world.time(), reason=reason)

    def _take(self, stack, action):
        return stack.waiting.popleft() if stack.waiting and stack.waiting[0].action == action else None

"""How the user talks to Latent: a preview, then the request, and then a wait of one kind or another."""

from tests.simulation.history import PROTECTED, Preview, Request, Stack
from tests.simulation.scheduler import require
from tests.simulation.templates import Design

TIMEOUT_MINS = 10
# A lease runs out, the index shows it, and the sweep comes; with bad luck, more than once.
RECOVERY = 900
CHECK = "latent:check=1m"
_BULKY = ("template", "files", "adopt_stack_data")
_SHORT = (0.01, 0.1, 0.3, 2, 8)


class User:
    def __init__(self, story):
        self.story, self.world, self.client, self.history = story, story.world, story.client, story.history
        self.rng, self.scheduler = story.world.rng, story.world.scheduler
        self.stack = self.new_stack()
        self.design = Design.first(self.rng, story.plan.parts)
        self.snapshots = 0  # How many have been asked for.
        self.careful = False  # Whether every login lasts.
        self._edits = 1

    def new_stack(self):
        name = f"stack{len(self.history.stacks)}"
        return self.history.stacks.setdefault(name, Stack(name))

    def edit(self):
        self._edits += 1
        design = self.design.edited(self.rng, self._edits)
        refactors = "refactor" in self.story.plan.moves and self.rng.random() < 0.4
        return design.refactored(self.rng, self._edits) if refactors else design

    def refactor(self):
        self._edits += 1
        return self.design.refactored(self.rng, self._edits)

    def settings(self):
        """A body's options. The tags are mostly those of the run's plan."""
        rng, plan = self.rng, self.story.plan
        tags = [*(plan.tags if rng.random() < 0.85 else ()), *[PROTECTED] * (plan.protects and rng.random() < 0.5)]
        return {"disable_rollback": rng.random() < 0.5, "timeout_mins": TIMEOUT_MINS, "tags": tags}

    def login(self):
        if self.careful or self.world.calm or self.rng.random() < 0.9:
            return self.client.token
        return self.client.restricted_token(self.rng.uniform(1, 20))

    def path(self, rest="", stack=None):
        stack = stack or self.stack
        return f"/stacks/{stack.name}/{stack.id}{rest}"

    def send(self, request, method, path, body=None, stack=None):
        """The reply's body, if the request was accepted and the reply came. `request.at` shows whether it was."""
        stack = stack or self.stack
        stack.sending = request
        asked = {key: held for key, held in (body or {}).items() if key not in _BULKY}
        self.world.trace(f"USER {method} {path} {request.design or ''} {asked or ''}")
        status, reply = self.client.call(method, path, body, self.login())
        self.world.trace(f"USER got {status} {reply if status >= 400 else ''}")
        stack.sending = None
        require(status >= 300 or request.at or request.action in ("SUSPEND", "RESUME"), "An accepted request was lost")
        require(not (400 <= status < 500 and request.at), f"A request was refused with {status}, and stored")
        self.world.injected["requests"] += bool(request.at)
        return reply if status < 300 else None

    def preview(self, request, method, body=None, stack=None, of=""):
        """Whether to go ahead. Without a plan the user does so only on a protected stack, to see it refused."""
        stack = stack or self.stack
        request.preview = Preview(self.world.time(), [], moved=not self.is_at_rest(stack))
        stack.sending, asked = request, "save=true" if request.saved else "show_nested=true"
        status, reply = self.client.insist(method, self.path(f"{of}/preview?{asked}", stack), body)
        stack.sending = None
        if status == 200:
            request.preview.plan = reply["plan"]["id"] if request.saved else None
            changes = reply["resource_changes"].items()
            request.preview.entries = [entry | {"change": change} for change, entries in changes for entry in entries]
        shown = [
            (each["change"], "/".join(each["path"]), each["reason"])
            for each in request.preview.entries
            if each["change"] != "unchanged"
        ]
        self.world.trace(f"USER preview {status} {reply if status >= 400 else shown}")
        return status == 200 or (status < 500 and PROTECTED in (*stack.tags, *(request.tags or ())))

    def create(self):
        while not self.stack.id:
            body = self.design.body() | self.settings() | {"stack_name": self.stack.name}
            self.send(Request("CREATE", self.design, tuple(body["tags"])), "POST", "/stacks", body)

    def update(self, design, **options):
        body = design.body() | self.settings() | options
        request = Request("UPDATE", design, tuple(body["tags"]), body.get("converge", False))
        if self.preview(request, "PUT", body):
            self.send(request, "PUT", self.path(), body)
        if request.at:
            self.design = design

    def delete(self, stack=None, *, force=False):
        request = Request("DELETE")
        if self.preview(request, "DELETE", stack=stack):
            self.send(request, "DELETE", self.path("?force=true" * force, stack), stack=stack)

    def act(self, name, action):
        self.send(Request(action), "POST", self.path("/actions"), {name: None})

    def is_at_rest(self, stack):
        partitions = self.world.table.partitions
        return "lease" not in partitions[f"control#{stack.id}"]["head"] and not partitions[f"inbox#{stack.id}"]

    def rest(self, stack=None):
        """Wait until no driver has work on the stack."""
        stack, began, pause = stack or self.stack, self.world.time(), 0.5
        while not self.is_at_rest(stack):
            # One operation may lead to another: a rollback, a repair or a restart.
            began = max([began, *(each.started for each in stack.operations[-1:])])
            last = stack.operations[-1:]
            require(self.world.time() - began < TIMEOUT_MINS * 60 + 2 * RECOVERY, f"It is stuck in {last}")
            self.scheduler.sleep(pause := min(pause * 1.3, 20))
        require(stack.deleted or not stack.busy, f"Its driver has gone, in {stack.operations[-1:]}")
        self.history.tell("rested", stack)

    def follow(self, wanted, patience=120):
        """Wait for a new event that is `wanted`, for that many seconds at most."""
        stack, me, seen = self.stack, self.scheduler.actor, len(self.stack.events)

        def look():
            if any(map(wanted, stack.events[seen:])):
                self.history.wakes = None
                self.scheduler.wake(me)

        self.history.wakes = look
        self.scheduler.sleep(patience)
        self.history.wakes = None

    def follow_a_few(self):
        last = len(self.stack.events) + self.rng.randint(1, 12)
        self.follow(lambda event: event.seq >= last, 30)

    def pause(self):
        """Between two moves: until the stack rests, or for a moment, or for a few events."""
        rng, draw = self.rng, self.rng.random()
        if draw < 0.55:
            self.rest()
        elif draw < 0.75 or self.is_at_rest(self.stack):
            self.scheduler.sleep(rng.choice(_SHORT) * rng.random())
        else:
            self.follow_a_few()

"""One run: a user changes a stack at random moments while everything else goes wrong, and the promises are checked."""

import itertools
import random
from dataclasses import dataclass, field

import pytest

from tests.simulation import day_two, invariants  # noqa: F401  It adds to `MOVES`.
from tests.simulation.client import Client
from tests.simulation.damage import Damages
from tests.simulation.guests import Guests
from tests.simulation.history import PROTECTED, History
from tests.simulation.ledger import Ledger
from tests.simulation.moves import MOVES, stir
from tests.simulation.scheduler import Violation, require
from tests.simulation.surroundings import ORDINARY, WORST, Odds, Surroundings
from tests.simulation.templates import NEEDS, PARTS
from tests.simulation.user import CHECK, User
from tests.simulation.wire import Wire

_TAGS = [(), (), (), (CHECK,), (CHECK, "latent:repair"), (CHECK, "latent:repair"), (CHECK, "latent:repair-data")]


@dataclass(frozen=True)
class Plan:
    """What a run is about. Each has only a few parts and kinds of move, so that those meet often."""

    calm: bool
    parts: tuple
    moves: tuple
    tags: tuple = ()
    protects: bool = False
    odds: Odds = field(default_factory=Odds)

    @classmethod
    def of(cls, seed):
        rng = random.Random(f"plan {seed}")
        calm = rng.random() < 0.2
        parts = [part for part, chance in PARTS.items() if rng.random() < chance]
        parts = [part for part in parts if _has_any(parts, NEEDS.get(part, ()))]
        moves = [
            name
            for name, move in MOVES.items()
            if rng.random() < move.share and not (calm and move.mischief) and _has_any(parts, move.parts)
        ]
        tags, protects = rng.choice(_TAGS), rng.random() < 0.12
        shares = [0] if calm else rng.choice([[0, 0, 0, 0.3], [0, 0.3, 1, 1]])
        chosen = {name: rng.choice([0, 1] if calm and name in ORDINARY else shares) for name in vars(WORST)}
        odds = Odds(**{name: worst * chosen[name] for name, worst in vars(WORST).items()})
        return cls(calm, tuple(parts), tuple(moves), tags, protects, odds)

    def has(self, *wanted):
        """Each names a part, a move, a tag, a fault at its worst or one that is absent ("no_crash"), or is "protects"
        or "calm"."""
        worst = [name for name, odds in vars(self.odds).items() if odds == getattr(WORST, name)]
        absent = [f"no_{name}" for name, odds in vars(self.odds).items() if not odds]
        traits = ["protects"] * self.protects + ["calm"] * self.calm
        return {*self.parts, *self.moves, *self.tags, *worst, *absent, *traits} >= {*wanted}


def _has_any(parts, needed):
    return not needed or not set(needed).isdisjoint(parts)


def seeds(first=0, *wanted):
    """Those whose plans have all that is wanted."""
    faults = [prefix + name for name in vars(WORST) for prefix in ("", "no_")]
    known = {*PARTS, *MOVES, *itertools.chain(*_TAGS), *faults, "protects", "calm"}
    if unknown := set(wanted) - known:
        raise ValueError(f"No plan has {', '.join(unknown)}. They may have {', '.join(sorted(known))}.")
    return (seed for seed in itertools.count(first) if Plan.of(seed).has(*wanted))


class Story:
    def __init__(self, seed, patch, plan):
        self.plan = plan
        self.world = world = Surroundings(seed, patch, calm=plan.calm)
        self.wire = Wire(world, patch, seed)
        self.ledger = Ledger(self.wire.cloud, patch)
        self.history = History(world, self.ledger)
        self.client = Client(world, self.wire, self.ledger)
        self.damages = Damages(world, self.ledger, self.client)
        self.user, self.guests = User(self), Guests(self)
        self.history.invariants = [each(self) for each in invariants.ALL]
        self.ledger.on_loss = lambda thing, how: self.history.tell("lost", thing, how)

    def play(self):
        scheduler = self.world.scheduler
        if {"handle", "deployment"} & set(self.plan.parts):
            scheduler.spawn("guests", self.guests.play)
        try:
            scheduler.run_until(scheduler.spawn("user", self.tell))
        finally:
            scheduler.close()

    def tell(self):
        world, user, rng = self.world, self.user, self.world.rng
        world.odds = self.plan.odds
        stir(user)
        user.create()
        for _ in range(rng.randint(1, 5)):
            user.pause()
            if self.damages:
                self.look_at_health()
            if not user.stack.lets_go:
                name = rng.choices(self.plan.moves, [MOVES[each].weight for each in self.plan.moves])[0]
                world.injected[f"move {name}"] += 1
                MOVES[name].play(user)
        user.pause()
        stir(user)
        user.delete(force=rng.random() < 0.15)
        user.rest()
        self.clear_up()

    def clear_up(self):
        """Once the faults stop, one more delete must be enough."""
        user = self.user
        self.world.odds, user.careful = Odds(), True
        self.world.unstartable, self.world.hot = {}, {}
        self.wire.stop_lying()
        self.wire.cloud.faults.clear()
        for stack in [each for each in self.history.stacks.values() if each.id]:
            user.stack = stack
            user.rest()
            if PROTECTED in stack.tags and not stack.deleted:
                self.unprotect(stack)
            if not stack.deleted:
                user.delete(force=self.is_cluttered())
                user.rest()
            require(stack.deleted, f"The stack will not delete: {stack.operation.reason}")
        self.world.scheduler.sleep(40)  # For calls that land late.
        self.ledger.catch_up(self.world.time())
        self.history.tell("finished")

    def unprotect(self, stack):
        if stack.suspended:
            self.user.act("resume", "RESUME")
            self.user.rest()
        self.user.update(self.user.design, tags=[])
        self.user.rest()

    def is_cluttered(self):
        """Whether an abandon has left objects behind that no stack took over. They may be in a delete's way."""
        abandoned = [each.at for stack in self.history.stacks.values() for each in stack.requests if each.abandon]
        loose = [each for each in self.ledger.living() if each.place and not self.history.owner(each)]
        return any(each.born < at for each in loose for at in abandoned)

    def look_at_health(self):
        status, reply = self.client.call("GET", self.user.path("/health"))
        if status == 200:
            self.world.trace(f"USER sees {reply['health']['status']}")
            self.history.tell("saw_health", self.user.stack, reply["health"])


def run(seed, break_rule=None, *, trace=False):
    """Returns how many faults and moves of each kind there were."""
    with pytest.MonkeyPatch.context() as patch:
        story = Story(seed, patch, Plan.of(seed))
        if trace:
            began = story.world.time()
            print(story.plan)
            story.world.trace = lambda text: print(f"{story.world.time() - began:8.2f} {text}")
        if break_rule:
            break_rule(patch)
        try:
            story.play()
        except Violation as violation:
            raise Violation(f"Seed {seed}: {violation}") from violation
        return +story.world.injected

"""What the user may do next. To add a move, write a function here: a run draws its moves from `MOVES`."""

from dataclasses import dataclass, replace

from tests.simulation import damage as harm
from tests.simulation import weather
from tests.simulation.history import Request
from tests.simulation.wire import LIES, PROXIED


@dataclass(frozen=True)
class Move:
    play: object
    share: float  # Of the runs, that may draw it.
    weight: float  # Against the run's other moves.
    parts: tuple  # It is of use only if the templates have one of these.
    mischief: bool  # It may make an operation fail, so a calm run leaves it out.


MOVES = {}
_UNITS = ("top", "inner", "group", "fleet")


def move(share, *parts, weight=1.0, mischief=False):
    def register(play):
        MOVES[play.__name__] = Move(play, share, weight, parts, mischief)
        return play

    return register


def _mostly_at_rest(user):
    if user.rng.random() < 0.75:
        user.rest()


def stir(user):
    """Now and then, has what follows go wrong in one of the ways that the run has."""
    for name, spoil in (("lie", lie), ("fail_builds", _fail_a_build)):
        if name in user.story.plan.moves and user.rng.random() < 0.3:
            spoil(user)


def _fail_a_build(user):
    user.story.wire.cloud.faults.fail_build(kind=user.rng.choice(["server", "server", "volume"]))


@move(1)
def update(user):
    user.update(user.edit())


@move(0.25)
def converge(user):
    user.update(user.rng.choice([user.design, user.edit()]), converge=True)


@move(0.35, weight=1.5)
def cancel(user):
    """Of an update that is under way, or that it begins for the purpose. Often as late as it can be."""
    rng = user.rng
    if not user.stack.busy or rng.random() < 0.3:
        update(user)
        if (draw := rng.random()) < 0.3:
            user.follow(lambda event: event.action.value == "DELETE" or not user.stack.busy, 60)
        elif draw < 0.7:
            user.follow_a_few()
    user.act(*rng.choice([("cancel_update", "ROLLBACK")] * 2 + [("cancel_without_rollback", None)]))


@move(0.25, *_UNITS, mischief=True)
def fail_builds(user):
    """And then asks for something that may build."""
    _fail_a_build(user)
    if user.rng.random() < 0.7:
        update(user)


@move(0.2, weight=0.5)
def check(user):
    _mostly_at_rest(user)
    user.act("check", "CHECK")


@move(0.2, weight=0.5)
def check_health(user):
    _mostly_at_rest(user)
    user.client.call("POST", user.path("/health"))
    if user.rng.random() < 0.7:
        user.rest()
    user.story.look_at_health()


@move(0.45, *_UNITS, weight=2.5, mischief=True)
def damage(user):
    """And then, as often as not, gives Latent the chance to see it."""
    rng, story = user.rng, user.story
    _mostly_at_rest(user)
    ours = [each for each in story.ledger.living() if user.history.owner(each) is user.stack and not each.doomed]
    choices = [(way, each) for way, kinds in harm.WAYS.items() for each in ours if each.kind in kinds]
    rng.shuffle(choices)
    for way, thing in choices:
        if story.damages.do(way, thing):
            break
    user.scheduler.sleep(rng.choice([0, 3, 3]))
    stir(user)
    if user.stack.tags and rng.random() < 0.7:
        stand_by(user)
    elif rng.random() < 0.7:
        rng.choice([check, check_health, converge])(user)


@move(0.1, weight=0.5)
def stand_by(user):
    """For long enough that scheduled checks can lead to a repair."""
    user.follow(lambda event: event.reason.startswith(("Repairing", "Restarting", "Not repaired")), 200)
    user.story.look_at_health()


@move(0.85, "fleet", weight=2)
def scale(user):
    for _ in range(user.rng.randint(1, 2)):
        stir(user)
        _alarm(user, user.rng.choice(["grow", "shrink"]))
        user.pause()


@move(0.8, "restarter", weight=1.5)
def restart(user):
    _alarm(user, "restarter")


def _alarm(user, name):
    stack, guests = user.stack, user.story.guests
    for version in list(guests.tree(stack).versions.values()) if stack.events else ():
        if version.name == name and version.current and version.physical.exists:
            user.history.tell("alarmed", stack, name)
            user.world.trace(f"USER alarms {name}")
            user.world.injected["alarm"] += 1
            user.client.call("POST", guests.url(stack, version))


@move(0.15, *_UNITS)
def mark(user):
    rng, stack = user.rng, user.stack
    names = ("server", "volume", "port", "inner", "0")
    if choices := [each for each in stack.latest.values() if each.resource in names]:
        event = rng.choice(choices)
        path = f"/stacks/{event.stack_name}/{event.stack}/resources/{event.resource}"
        user.world.trace(f"USER marks {path}")
        user.client.call("PATCH", path, {"mark_unhealthy": rng.random() < 0.85})


@move(0.2, *_UNITS)
def snapshot(user):
    """Mostly followed by a restore, or by two."""
    rng = user.rng
    if not user.snapshots or rng.random() < 0.3:
        _mostly_at_rest(user)
        name = f"snapshot{user.snapshots}"
        user.snapshots += 1
        user.send(Request("SNAPSHOT", snapshot=name), "POST", user.path("/snapshots"), {"name": name})
        user.pause()
        if rng.random() < 0.4:
            update(user)
    for _ in range(rng.randint(0, 2)):
        _mostly_at_rest(user)
        status, reply = user.client.insist("GET", user.path("/snapshots"))
        if status != 200 or not reply["snapshots"]:
            return
        chosen = rng.choice(reply["snapshots"])
        path = user.path(f"/snapshots/{chosen['id']}")
        if rng.random() < 0.75:
            _restore(user, chosen["name"], path)
        if rng.random() < 0.3:
            user.history.tell("discarded", user.stack, chosen["name"])
            user.world.trace(f"USER deletes {chosen['name']}")
            user.client.call("DELETE", path)


def _restore(user, name, path):
    taken = [each for each in user.stack.operations if each.request and each.request.snapshot == name]
    request = Request("RESTORE", taken[0].design if taken else None, snapshot=name)
    if request.design:
        stir(user)
        user.send(request, "POST", f"{path}/restore")
        user.design = request.design if request.at else user.design


@move(0.12)
def suspend(user):
    """And, after whatever else, resumes."""
    _mostly_at_rest(user)
    user.act("suspend", "SUSPEND")
    user.pause()
    for _ in range(user.rng.randint(0, 2)):
        MOVES[user.rng.choice([each for each in user.story.plan.moves if each != "suspend"])].play(user)
    _mostly_at_rest(user)
    user.act("resume", "RESUME")


@move(0.15)
def adopt(user):
    """Moves the objects to a new stack. Two stacks may try at once, and the first may not have let go."""
    rng, old = user.rng, user.stack
    user.rest()
    if not (design := old.operation.design):
        return
    flawed = old.requests[0].flawed or not old.settled
    flawed |= any(each.status.value == "FAILED" for each in old.latest.values())
    # An export shows that an object is suspended only while that is its last action.
    paused = [each for each in old.operations if each.action in ("SUSPEND", "RESUME")][-1:]
    if paused and (paused[0].status == "FAILED" or (old.suspended and paused[0] is not old.operation)):
        return
    if old.suspended and not paused:
        return
    asked = Request("ADOPT", design, user.story.plan.tags, flawed=flawed, suspended=old.suspended and not flawed)
    if rng.random() < 0.25:
        export = user.client.insist("GET", user.path("/export"))[1]
    else:
        export = user.send(Request("DELETE", abandon=True), "DELETE", user.path("/abandon"))
    if not export or "resources" not in export:
        return
    heirs = [_adopt(user, asked, export) for _ in range(rng.choice([1, 1, 2]))]
    if old.lets_go and heirs[0].id:
        user.stack = heirs[0]
        if rng.random() < 0.3:
            update(user)
    for _ in range(2):
        for heir in [each for each in heirs if each.id]:
            user.rest(heir)
            if heir.lets_go:
                user.delete(heir)
                user.rest(heir)
            else:
                user.stack = heir
        if not user.stack.lets_go:
            return
        heirs = [_adopt(user, asked, export)]


def _adopt(user, asked, export):
    stack = user.new_stack()
    stir(user)
    body = user.settings() | {"stack_name": stack.name, "adopt_stack_data": export, "tags": asked.tags}
    user.send(replace(asked), "POST", "/stacks", body, stack)
    return stack


@move(0.25, mischief=True)
def lie(user):
    """A proxy answers in place of some services for a while, during whatever the user does next."""
    rng = user.rng
    told, seconds = rng.choice(list(LIES)), rng.choice([5, 20, 60, 300])
    for service in rng.sample(PROXIED, rng.choice([1, 2, 4])):
        user.world.trace(f"PROXY gives {told} for {service} for {seconds} s")
        user.story.wire.lie(service, told, seconds)


@move(0.3)
def bad_day(user):
    """A service is down, hangs or limits its rate. If that ends well before the time-out, it must fail nothing."""
    rng, world = user.rng, user.world
    kind, service = rng.choice(weather.KINDS), rng.choice([*PROXIED, "identity"])
    seconds = rng.choice([10, 100] if world.calm else [10, 100, 400, 900])
    update(user)
    world.trace(f"CLOUD {service} has {kind.__name__} for {seconds} s")
    user.story.wire.weather[service] = kind(world, seconds)


@move(0.15, mischief=True)
def bad_day_at_aws(user):
    """A function cannot start, or one kind of partition is throttled."""
    rng, world = user.rng, user.world
    update(user)
    spells, names = rng.choice(
        [(world.unstartable, ("act", "plan", "park")), (world.hot, ("tree", "control", "inbox"))]
    )
    spells[name := rng.choice(names)] = world.time() + (seconds := rng.choice([3, 20, 100]))
    world.trace(f"AWS fails {name} for {seconds} s")


@move(0.12, *_UNITS, mischief=True)
def forget(user):
    """A service denies its own objects during one check. Nothing can tell that from the truth, except asking again."""
    wire = user.story.wire
    user.rest()
    if not any(tag != "latent:protected" for tag in user.stack.tags):  # Scheduled checks would ask again too soon.
        wire.forgetful = user.rng.choice(["compute", "block_storage"])
        user.world.trace(f"CLOUD {wire.forgetful} forgets")
        user.rng.choice([check, check_health])(user)
        user.rest()
        wire.forgetful = None
        update(user)


@move(0.06, mischief=True)
def revoke(user):
    """The credentials that Latent has made for itself."""
    client = user.client
    for row in user.story.ledger.db.all("application_credentials"):
        if row["id"] != client.own_credential["id"]:
            user.world.trace("USER revokes a credential")
            client.by_hand("identity", "DELETE", f"/users/{row['user_id']}/application_credentials/{row['id']}")

"""One trial of the promise: updating A to B gives what creating B gives, and after any failure A applies.

In some trials the templates say what has moved, the updates are saved plans, and the objects pass to a new stack at the
end, which has discovered and imported them.

A *site* is a service and its cloud. It has `call`, `get`, `sleep`, `roughly`, `refuse_a_call` and `refuse_deletes`.
"""

import contextlib
import json
import random
from dataclasses import dataclass, replace

from tests.edits import designs, templates
from tests.edits.facts import Holdings

MISHAPS = ("a failure", "a failure and a rollback", "a cancel", "a refused call")
# Drawn apart from those, so that each seed keeps its pair.
STUCK = "objects that cannot be deleted"
# The fields of a part whose change the cloud cannot make in place.
_REPLACING = {
    "net": (),
    "router": (),
    "group": (),
    "fip": (),
    "volume": (),
    "port": ("net",),
    "server": ("user_data", "root"),
}
# The themes whose every kind of object `latent discover` knows.
_DISCOVERED = ("addresses", "routing", "firewalls", "servers", "disks", "balancers")


class Broken(AssertionError):
    """The promise does not hold."""


class Refused(Exception):
    """The plan says that the cloud cannot do it."""


@dataclass
class Pair:
    theme: str
    a: dict
    b: dict
    mishap: str | None
    seed: int = 0
    moves: bool = False
    saves: bool = False
    imports: bool = False

    @classmethod
    def of(cls, seed, themes):
        rng = random.Random(f"pair {seed}")
        theme = rng.choice(themes)
        a = designs.make(rng, theme)
        for _ in range(rng.randint(0, 3)):  # So that it too may have nested templates.
            a, _ = designs.edited(rng, a, theme)
        b = a
        for _ in range(rng.choice([1, 1, 2, 3, 5])):
            b, _ = designs.edited(rng, b, theme)
        pair = cls(theme, a, b, rng.choice(MISHAPS), seed, *(rng.random() < each for each in (0.5, 0.4, 0.2)))
        return replace(pair, mishap=STUCK) if rng.random() < 0.15 else pair


class Stack:
    def __init__(self, site, name, theme):
        self.site, self.name, self.path = site, name, None
        self.pair = None  # Each of its templates says what has moved since the other.
        self._services = {
            "disks": ["network", "compute", "block_storage"],
            "servers": ["network", "compute"],
            "balancers": ["network", "load_balancer"],
        }.get(theme, ["network"])

    def holdings(self):
        return Holdings(self.site.get, self.name, self._services)

    def send(self, method, path, body=None):
        """A request whose reply is lost may have been stored. Sending it again does no harm."""
        for _ in range(20):
            status, reply = self.site.call(method, path, body)
            if status < 500:
                break
            self.site.sleep(1)
        return status, reply

    def create(self, design):
        # Each killed function costs minutes, and one update may meet several.
        body = templates.request(design, self.name) | {"stack_name": self.name, "timeout_mins": 60}
        status, reply = self.send("POST", "/stacks", body)
        _require(status == 201, f"The create was refused: {reply}")
        self.path = f"/stacks/{self.name}/{reply['stack']['id']}"
        self.reaches("CREATE_COMPLETE", "A create")

    def body(self, design, fail_after=None):
        other = self.pair and (self.pair.b if design is self.pair.a else self.pair.a)
        return templates.request(design, self.name, fail_after, other)

    def plan(self, design, asked="show_nested"):
        status, reply = self.send("PUT", f"{self.path}/preview?{asked}=true", self.body(design))
        if status == 400:
            raise Refused(reply["error"]["message"])
        _require(status == 200, f"The plan gave {status}: {reply}")
        return reply

    def begin(self, design, fail_after=None, *, rollback=False):
        body = self.body(design, fail_after) | {"disable_rollback": not rollback}
        status, reply = self.send("PUT", self.path, body)
        _require(status == 202, f"The update was refused: {reply}")

    def apply(self, plan):
        """If the reply to the first try is lost, the second finds the plan stale."""
        status, reply = self.send("POST", f"/plans/{plan['plan']['id']}/apply")
        causes = [each["cause"] for each in self.send("GET", f"{self.path}/history")[1]["history"]]
        _require(status in (202, 412) and causes[0] == "plan", f"The saved plan was refused: {reply}")

    def rest(self):
        while True:
            status, reply = self.send("GET", f"{self.path}?resolve_outputs=false")
            if status == 200 and not reply["stack"]["stack_status"].endswith("IN_PROGRESS"):
                return reply["stack"]["stack_status"], reply["stack"]["stack_status_reason"]
            self.site.sleep(self.site.poll)

    def reaches(self, wanted, what):
        status, reason = self.rest()
        _require(status == wanted, f"{what} ended {status}: {reason}")

    def matches(self, design, wanted, what):
        for pause in (0, 3, 10):  # One service can lag another.
            self.site.sleep(pause)
            found = (held := self.holdings()).facts(design)
            if not (
                wrong := sorted(
                    label for label in found.keys() | wanted.keys() if found.get(label) != wanted.get(label)
                )
            ):
                return held
        raise Broken(f"After {what}, {wrong[0]} is {found.get(wrong[0])}, not {wanted.get(wrong[0])}")

    def delete(self):
        self.send("DELETE", self.path)
        self.reaches("DELETE_COMPLETE", "The delete")
        self.path = None
        self.matches({"parts": {}}, {}, "the delete")

    def discard(self):
        if self.path:
            self.send("DELETE", f"{self.path}?force=true")
            self.rest()


def _require(condition, message):
    if not condition:
        raise Broken(message)


def run(site, pair, name):
    rng, stack, fresh = (
        random.Random(pair.seed),
        Stack(site, f"{name}a", pair.theme),
        Stack(site, f"{name}b", pair.theme),
    )
    with contextlib.ExitStack() as ending:
        ending.callback(stack.discard)
        ending.callback(fresh.discard)
        fresh.create(pair.b)
        as_b = fresh.holdings().facts(pair.b)
        fresh.delete()
        stack.create(pair.a)
        as_a = stack.holdings().facts(pair.a)
        stack.pair = pair if pair.moves else None
        _update(stack, pair.a, pair.b, as_b, "the update", saved=pair.saves)
        if pair.mishap:
            _fail(stack, pair, rng, as_b)
        with site.roughly():
            _update(stack, pair.b, pair.a, as_a, "the way back", saved=pair.saves)
        if pair.imports and pair.theme in _DISCOVERED and _is_all_named(pair.a):
            _hand_over(stack, pair.a, as_a)
        stack.delete()


def _update(stack, old, new, wanted, what, *, saved):
    before, plan = stack.holdings(), stack.plan(new, "save" if saved else "show_nested")
    if saved:
        stack.apply(plan)
    else:
        stack.begin(new)
    stack.reaches("UPDATE_COMPLETE", what.capitalize())
    after = stack.matches(new, wanted, what)
    changes = plan["resource_changes"]
    named = {each["physical_resource_id"] for kind in ("replaced", "deleted") for each in changes[kind]}
    for label, physical_id in before.ids.items():
        if physical_id not in after.ids.values():
            _require(physical_id in named, f"In {what}, {label} lost its object, which the plan did not name")
            _require(not _must_stay(old, new, label, stack.pair), f"In {what}, {label} was replaced")
    rules = after.rule_ids()
    for key, rule in before.rule_ids().items():
        _require(rules.get(key, rule) == rule, f"In {what}, the rule for port {key[1]} was interrupted")
    _require_empty(stack.plan(new), what)


def _require_empty(plan, what):
    changes = plan["resource_changes"]
    left = [each["path"] for kind in changes.keys() - {"unchanged"} for each in changes[kind] if not each["nested"]]
    _require(not left, f"After {what}, the plan still changes {left}")


def _is_all_named(design):
    """Only a name tells a trial's objects from those of the trials beside it."""
    return not any(part["kind"] == "fip" or part.get("by_port") for part in design["parts"].values())


def _hand_over(stack, design, wanted):
    before = stack.holdings().ids
    stack.send("DELETE", f"{stack.path}/abandon")
    stack.reaches("DELETE_COMPLETE", "The abandon")
    status, found = stack.send("GET", f"/discovery?name={stack.name}-*")
    _require(status == 200, f"The discovery gave {status}: {found}")
    body = {"template": found["template"]}
    status, reply = stack.send("POST", "/stacks", body | {"stack_name": stack.name})
    _require(status == 201, f"The discovered template was refused: {reply}")
    stack.path = f"/stacks/{stack.name}/{reply['stack']['id']}"
    stack.reaches("CREATE_COMPLETE", "The import")
    _require(stack.matches(design, wanted, "the import").ids == before, "The import replaced an object")
    _require_empty(
        stack.send("PUT", f"{stack.path}/preview?show_nested=true", body | {"converge": True})[1], "an import"
    )


def _must_stay(old, new, label, moves):
    was, now = old["parts"].get(label), new["parts"].get(label)
    if not (was and now) or was.get("off") or now.get("off") or was["kind"] not in _REPLACING:
        return False
    fixed = _REPLACING[was["kind"]]
    return (moves or templates.path_of(old, label) == templates.path_of(new, label)) and all(
        was[field] == now[field] and (was[field] not in old["parts"] or _must_stay(old, new, was[field], moves))
        for field in fixed
    )


def _fail(stack, pair, rng, wanted):
    """Set out from B to A, and do not arrive. Then B applies."""
    keys = templates.root_keys(pair.a)
    if pair.mishap == "a refused call":
        with stack.site.refuse_a_call(rng.randrange(8)):
            stack.begin(pair.a)
            status, _ = stack.rest()
    elif pair.mishap == STUCK:
        with stack.site.refuse_deletes(rng.randrange(2)):
            stack.begin(pair.a, rollback=rng.random() < 0.5)
            status, _ = stack.rest()
        reasons = [each["reason"] for each in stack.send("GET", f"{stack.path}/history")[1]["history"]]
        _require(not any("Timed out" in each for each in reasons), f"A refused delete ended in a time-out: {reasons}")
    elif pair.mishap == "a cancel":
        stack.begin(pair.a)
        stack.site.sleep(rng.uniform(0, 4) ** 2 / 4)
        stack.send("POST", f"{stack.path}/actions", {"cancel_update": None})
        status, reason = stack.rest()
        _require(status.endswith("COMPLETE"), f"A cancel ended {status}: {reason}")
    else:
        rollback = pair.mishap.endswith("rollback")
        stack.begin(pair.a, rng.sample(keys, rng.randint(1, len(keys))), rollback=rollback)
        stack.reaches(status := "ROLLBACK_COMPLETE" if rollback else "UPDATE_FAILED", pair.mishap.capitalize())
    if status != "ROLLBACK_COMPLETE":
        stack.begin(pair.b)
        stack.reaches("UPDATE_COMPLETE", f"After {pair.mishap}, the old template")
    stack.matches(pair.b, wanted, f"{pair.mishap} and the old template")


def smaller(pair):
    """Each valid pair that is one step simpler."""

    def variant(change):
        a, b = json.loads(json.dumps([pair.a, pair.b]))
        change(a, b)
        return replace(pair, a=a, b=b)

    def without(section, key):
        return lambda a, b: (a[section].pop(key, None), b[section].pop(key, None))

    def alike(label, field):
        return lambda a, b: b["parts"][label].update({field: a["parts"][label][field]})

    simplest = {"mishap": None, "moves": False, "saves": False, "imports": False}
    found = [replace(pair, **{name: value}) for name, value in simplest.items() if getattr(pair, name)]
    found += (variant(without(each, key)) for each in ("parts", "homes", "keys") for key in pair.a[each] | pair.b[each])
    for label in sorted(pair.a["parts"].keys() & pair.b["parts"].keys()):
        was, now = json.loads(json.dumps([pair.a["parts"][label], pair.b["parts"][label]]))
        found += (variant(alike(label, field)) for field in was if was[field] != now.get(field))
    return [each for each in found if designs.is_valid(each.a) and designs.is_valid(each.b)]

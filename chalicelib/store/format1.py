"""Read what format 1 stored, as today's records. Nothing else knows that shape.

In format 1 a body was a dataclass as JSON, under Python's names, with defaults left out. Most items can be read alone.
Some of what today's records say was spread over several, so `tree` reads a whole root.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from chalicelib import stored
from chalicelib.cloud.credential import Credential
from chalicelib.engine.evaluate import secrecy
from chalicelib.engine.state import messages, requests
from chalicelib.engine.state.batches import Batch, Notification, Revocation, Task, Withdrawn
from chalicelib.engine.state.events import Event
from chalicelib.engine.state.health import Finding, Health, Repairs, RunningCheck
from chalicelib.engine.state.requests import Access, Author, DesiredState, Landmark, Options, Revision, Summary
from chalicelib.engine.state.snapshots import Copy, Snapshot
from chalicelib.engine.state.stacks import (
    BUILDING,
    Baseline,
    Cause,
    Converge,
    FromExport,
    Intent,
    Nesting,
    Operation,
    Phase,
    Removal,
    Repair,
    Restart,
    Stack,
    Standing,
)
from chalicelib.engine.state.status import Failure, Status
from chalicelib.engine.state.tags import PROTECTED, REPAIR_DATA
from chalicelib.engine.state.tree import Entity, Tree
from chalicelib.engine.state.versions import (
    Breakpoint,
    LatestAction,
    Loan,
    Origin,
    Physical,
    Role,
    Step,
    Taint,
    UnfinishedUpdate,
    Version,
)
from chalicelib.resources.context import Declared, GuestAddress, Row
from chalicelib.resources.marks import EVERYTHING
from chalicelib.resources.nesting import Child
from chalicelib.resources.properties import differences
from chalicelib.resources.steps import Condition, Ending, Observation, Outcome
from chalicelib.resources.words import Action, Verb
from chalicelib.store.items import Item

T = TypeVar("T")
Json = dict[str, Any]

_LOANS = ("release", "reclaim")
# Format 1 did not say what an object had released, so it takes back all that it could have.
_LENDABLE = frozenset({"fixed_ips", "mac_address", "networks", "port_id", "volumes"})


def read(item: Item, text: bytes, as_type: type[T]) -> T:
    old = json.loads(text)
    convert = _CONVERTERS.get(item.sk.partition("#")[0] if item.pk.startswith("tree#") else item.pk.partition("#")[0])
    converted: T = convert(old) if convert else stored.from_json(old, as_type)  # The rest have not changed.
    return converted


def tree(desired: DesiredState, bodies: Mapping[str, bytes], rewritten: Sequence[Entity]) -> list[Entity]:
    """The old items of a root, by sort key. `rewritten` are those that are in today's format already."""
    olds = {key: json.loads(text) for key, text in bodies.items() if not key.startswith("Facts#")}  # That was a cache.
    entities: dict[str, Entity] = {key: _CONVERTERS[key.partition("#")[0]](old) for key, old in olds.items()}
    if root := olds.get(f"Stack#{desired.root}"):
        whole = Tree(desired, {}, None, [*rewritten, *entities.values()])  # type: ignore[arg-type]
        for key, entity in entities.items():
            if isinstance(entity, Version):
                _place_version(entity, root)
            elif isinstance(entity, Stack) and entity.busy:
                _place_operation(whole, entity, olds[key])
    return list(entities.values())


def mark(whole: Tree) -> None:
    """Format 1 did not say which values are secret, so each version is read with all of them marked."""
    if whole.desired.root in whole.stacks:
        secrecy.mark_afresh(whole, whole.root)


def _place_version(version: Version, root: Json) -> None:
    # When the operation that a rollback is undoing began was not kept. That rollback gets a warrant instead.
    if version.origin.created >= root.get("started", 0):
        version.origin = replace(version.origin, operation=root.get("run", 0))
    if root.get("status") == "IN_PROGRESS" and (drift := root.get("repair", {}).get(version.id)) is not None:
        version.observation = Observation(Condition.DRIFT if drift else Condition.MISSING, 0.0, actual=drift)
        version.physical.taint = version.physical.taint or (None if drift else Taint.UNHEALTHY)


def _place_operation(whole: Tree, stack: Stack, old: Json) -> None:
    """Say who started an operation that is under way, and let it destroy what it was about to."""
    operation, owner, desired = stack.operation, whole.owner(stack), whole.desired
    if isinstance(intent := operation.intent, Restart):
        versions = (whole.versions.get(each) for each in intent.versions)
        # One that has been deleted, and is being made again, has no turn or one that is not a delete.
        left = [each for each in versions if each and each.begun and each.origin.created < operation.started]
        operation.intent = Restart(frozenset(each.id for each in left))
        operation.warrant = frozenset(inner.id for each in left for inner in whole.within(each))
    elif isinstance(intent, Repair):
        operation.intent, operation.warrant = (
            replace(intent, may_lose_data=REPAIR_DATA in desired.tags),
            intent.versions,
        )
    elif owner and owner.step and owner.step.action is Action.SCALE:
        staying = (stack.spec.generated or {}).get("resources", {}) if stack.spec else {}
        going = (
            each
            for each in whole.in_stack(stack)
            if each.name not in staying or not each.current or each.physical.taint
        )
        operation.cause, operation.warrant = (
            Cause.SCALING,
            frozenset(inner.id for each in going for inner in whole.within(each)),
        )
    elif owner and not owner.step and operation.action is Action.DELETE:
        operation.cause = Cause.REQUEST
    elif owner is None:
        request = desired.revision.request
        if isinstance(intent, Removal) and isinstance(request, requests.Delete):
            operation.intent = replace(intent, force=request.force)
        operation.terms.protected = PROTECTED in desired.tags and operation.action is not Action.ROLLBACK
        if operation.action in BUILDING:
            operation.phase = Phase.PLANNING  # The driver works its warrant out, and then carries on.
        if operation.action is Action.ROLLBACK:  # It may delete what the update made, and nothing says which that is.
            operation.warrant = frozenset(whole.versions)


def _desired(old: Json) -> DesiredState:
    action, number, get = Action(old["action"]), old["generation"], old.get
    asked: dict[Action, requests.Request] = {
        Action.CREATE: requests.Create(),
        Action.ADOPT: requests.Adopt(get("adopt", {})),
        Action.UPDATE: requests.Update(get("converge", False)),
        Action.ROLLBACK: requests.Cancel(),
        Action.RESTORE: requests.Restore(get("snapshot", "")),
        Action.DELETE: requests.Delete(get("abandon", False), get("force", False)),
        Action.SUSPEND: requests.Suspend(),
        Action.RESUME: requests.Resume(),
        Action.CHECK: requests.Check(),
        Action.SNAPSHOT: requests.TakeSnapshot(get("snapshot", ""), get("snapshot_name")),
    }
    request = requests.Stop(action) if get("cancel") else asked[action]
    tags, user = tuple(get("tags", ())), get("user", "")
    options = Options(get("timeout_mins"), get("disable_rollback", True), tags, get("endpoint", ""))
    # Only the creator's name was kept.
    author = Author(user, get("owner", "") if number == 1 else "")
    rollback_to = Landmark(0, None) if number == 1 else Landmark(number, old["source"])
    revision = Revision(
        number, old["at"], author, request, old["source"], options, _summary(old), rollback_to, PROTECTED in tags
    )
    revoker = Credential("token", old["token"], user=user) if get("token") else None
    access = Access(stored.from_json(old["credential"], Credential), get("foreign", False), revoker)
    return DesiredState(old["root"], old["name"], old["project"], old["created"], get("owner", ""), access, revision)


def _summary(old: Json) -> Summary:
    return Summary(old.get("description", ""), old.get("parameters", {}))


def _stack(old: Json) -> Stack:
    get = old.get
    stack = Stack(
        old["id"],
        old["name"],
        old["created"],
        get("source") or None,
        get("region", ""),
        _summary(old),
        get("updated"),
        get("deleted"),
    )
    stack.operation = operation = _operation(old)
    stack.cleanup_pending, stack.metadata_stale = get("untidy", False), get("scaled", False)
    if get("parent"):
        spec = {"untouched" if name == "held" else name: value for name, value in (get("spec") or {}).items()}
        stack.nesting = Nesting(
            old["parent"],
            old["owner"],
            old["owner_name"],
            old["owner_type"],
            old["depth"],
            stored.from_json(spec, Child),
        )
        return stack
    number, good = int(get("generation", 0)), get("good_source") or None
    asked = operation.cause is Cause.REQUEST and operation.action in BUILDING
    standing = Standing.SETTLED if good == stack.source else Standing.UNFINISHED
    if asked and operation.phase is not Phase.COMPLETE:
        adopting = operation.action is Action.ADOPT or get("abandon")
        standing = Standing.HALF_ADOPTED if adopting else Standing.UNFINISHED
    built = stack.source if asked and get("built") else good
    landmark = Landmark(number, built) if built or standing is Standing.SETTLED else None
    operation.draft.revision = number
    stack.baseline = Baseline(
        number, landmark, standing, operation.action is Action.SUSPEND, dict.fromkeys(get("sources", ()), number)
    )
    if asked and operation.action is not Action.ROLLBACK:
        operation.rollback_to = landmark or Landmark(0, None)
    return stack


def _operation(old: Json) -> Operation:
    get = old.get
    action, status, number = Action(get("action", "INIT")), get("status", "COMPLETE"), get("run", 0)
    phase = {"COMPLETE": Phase.COMPLETE, "FAILED": Phase.FAILED}.get(status, Phase.FORWARD)
    cause = (
        Cause.RESTART
        if get("condemned")
        else Cause.REPAIR
        if get("repair")
        else Cause.PARENT
        if get("parent")
        else Cause.REQUEST
    )
    intent: Intent | None = None
    if get("abandon") or (action is Action.DELETE and not get("parent")):
        intent = Removal(get("abandon", False))
    elif phase is not Phase.FORWARD:
        intent = None
    elif cause is Cause.RESTART:
        intent = Restart(frozenset(old["condemned"]))
    elif cause is Cause.REPAIR:
        intent = Repair(frozenset(old["repair"]))
    elif get("given"):
        intent = FromExport(old["given"])
    elif get("observe") and not get("parent"):
        intent = Converge()
    operation = Operation(
        number, action, phase, cause, get("reason", ""), get("started", 0.0), get("deadline", 0.0), intent, number
    )
    operation.rolls_back, operation.defers_cleanup = get("rollback", False) and not get("built"), get("defer", False)
    operation.failure, operation.left = _failure(get("failure")), tuple(get("left", ()))
    return operation


def _failure(old: Json | None) -> Failure | None:
    return Failure(old["message"], old["kind"], old["path"]) if old else None


def _version(old: Json) -> Version:
    get = old.get
    origin = Origin(old["created"], 0, GuestAddress(get("endpoint", ""), get("key", 0)))
    role = Role.COPY if get("ghost") else Role.CURRENT if get("current", True) else Role.RETIRED
    version = Version(old["id"], old["stack"], old["name"], old["type"], old["impl"], old["marker"], origin, role)
    version.props, version.names, version.signals = get("props", {}), get("names", {}), get("signals", {})
    version.declared = Declared(
        get("file") or None, get("metadata", {}), get("update_policy", {}), get("deletion_policy", "Delete"), EVERYTHING
    )
    version.requires, version.previous_requires = tuple(get("requires", ())), tuple(get("held", ()))
    if get("old") is not None:
        version.unfinished = UnfinishedUpdate(old["old"], frozenset(get("changed", ())), EVERYTHING)
    version.latest = latest = LatestAction(
        Action(get("action", "INIT")),
        Status(get("status", "COMPLETE")),
        get("reason", ""),
        _failure(get("failure")),
        get("run") or None,
        get("serial", 0),
        get("updated"),
        get("settled", 0.0),
        get("last_batch") or None,
    )
    version.physical = Physical(
        get("physical_id"),
        get("made", False),
        get("external", False),
        _taint(latest) if get("broken") else None,
        get("landing", 0.0) if get("doubt") else None,
        get("suspended", False),
        Loan(_LENDABLE) if get("released") or (get("step") or {}).get("verb") in _LOANS else None,
        {},
        get("data", {}),
        get("attributes", {}),
        {},
        tuple((kind, key) for kind, key in get("records", ())),
    )
    if get("step") and old["step"]["verb"] in _LOANS:  # What it had to give up is worked out again.
        latest.operation, latest.status = None, Status.COMPLETE
    elif get("step"):
        version.step = _step(old["step"])
    passed = [each.split(":") for each in get("passed", ())]
    version.breakpoint = Breakpoint(
        get("hook") or None, frozenset(hook for _, hook in passed), int(passed[-1][0]) if passed else 0
    )
    if get("declared") is not None:
        _separate_restore(version, old["declared"])
    return version


def _taint(latest: LatestAction) -> Taint:
    """There was one flag for every cause. A failed check may have been a proxy's 404, so that one is asked again."""
    if latest.action is Action.DELETE:
        return Taint.HALF_DELETED
    if latest.action is Action.CHECK:
        return Taint.UNHEALTHY if latest.failure else Taint.MARKED
    return Taint.NOT_UPDATABLE if latest.status is Status.FAILED else Taint.MISSING


def _separate_restore(version: Version, template: Json) -> None:
    """A restore's values were stored as the properties, with the template's beside them, even if it then failed."""
    overrides = {name: (template.get(name), version.props.get(name)) for name in differences(template, version.props)}
    unapplied = overrides.keys() & version.unfinished.changed if version.unfinished else set()
    version.props = template
    version.physical.restored = {name: pair for name, pair in overrides.items() if name not in unapplied}
    if version.unfinished:
        version.unfinished = replace(version.unfinished, changed=version.unfinished.changed - unapplied)
    if version.step:
        version.step.restoring = {name: overrides[name] for name in unapplied}


def _step(old: Json) -> Step:
    get, given = old.get, old.get("given", {})
    verb = (
        Verb.CONFIRM if "missed" in given and old["verb"] == "read" else Verb(old["verb"].replace("observe", "inspect"))
    )
    step = Step(
        verb, Action(old["action"]), old["started"], old["deadline"], get("quiet", False), warranted=not get("quiet")
    )
    step.due, step.tries, step.waiting, step.signalled = (
        get("due", 0.0),
        get("tries", 0),
        get("waiting"),
        get("poked", False),
    )
    step.state, step.reading, step.launched = get("state", {}), frozenset(get("reading", ())), get("launched", False)
    step.given, step.suspicion = ({}, given["missed"]) if verb is Verb.CONFIRM else (given, "")
    return step


def _snapshot(old: Json) -> Snapshot:
    def path_of(export: Json, copy: Json) -> Iterator[tuple[str, ...]]:
        for name, resource in (export.get("resources") or {}).items():
            if copy.items() <= (resource.get("resource_data") or {}).items():
                yield (name,)
            yield from ((name, *inner) for inner in path_of(resource, copy))

    export = old.get("data", {})
    copies = tuple(Copy(builtin, copy, next(path_of(export, copy), ())) for builtin, copy in old.get("copies", ()))
    status = Status(old.get("status", "IN_PROGRESS"))
    return Snapshot(
        old["id"], old["name"], old["created"], old["source"] or None, status, old.get("reason", ""), export, copies
    )


def _health(old: Json) -> Health:
    get = old.get
    findings = tuple(
        Finding(
            each["version"],
            each["path"],
            Condition(each["kind"]),
            each["detail"],
            each["since"],
            each.get("actual", {}),
            each.get("seen", 1),
            each.get("left") or None,
        )
        for each in get("findings", ())
    )
    running = RunningCheck(old["started"], get("scheduled", False)) if get("started") else None
    repairs = Repairs(get("generation", 0), get("repairs", 0), max(get("repairs", 0) - 1, 0), get("next_repair", 0.0))
    return Health("health", get("checks", 0), get("checked"), findings, running, repairs)


def _batch(old: Json) -> Batch:
    """A step that no worker has taken is not run from here. It is handed out again, with today's context."""

    def task(each: Json) -> Task:
        if each["verb"] == "sink":
            events = stored.from_json(each["given"]["events"], tuple[Event, ...])
            return Notification(each["key"], tuple(each["given"]["sinks"]), events)
        return Revocation() if each["verb"] == "revoke" else Withdrawn(each["key"])

    return Batch(old["id"], old["region"], old["generation"], old["at"], tuple(map(task, old["tasks"])))


def _message(old: Json) -> messages.Message:
    version, batch, body = old.get("version", ""), old.get("batch", ""), old.get("body")
    made: dict[str, Callable[[], messages.Message]] = {
        "nudge": messages.Nudge,
        "signal": lambda: messages.Signal(version, body),
        "note": lambda: messages.Note(version, old["body"]),
        "unset_hook": lambda: messages.ClearHook(version, old["body"]),
        "mark": lambda: messages.Mark(version, old["body"]["unhealthy"], old["body"].get("reason", "")),
        "delete_snapshot": lambda: messages.DeleteSnapshot(old["body"]),
        "delete_nested": lambda: messages.DeleteNested(old["body"]),
        "check": lambda: messages.CheckHealth(old["body"]["scheduled"]),
        "outcomes": lambda: messages.Outcomes(
            batch, {key: _outcome(each) for key, each in old.get("outcomes", {}).items()}
        ),
        "lost": lambda: messages.Lost(batch),
        "claimed": lambda: messages.Postponed(batch, old["body"]),
    }
    return made[old["kind"]]()


def _outcome(old: Json) -> Outcome:
    get = old.get
    outcome = Outcome(Ending(old["status"]), get("id"), get("state", {}), get("data", {}), get("notes", []))
    outcome.published, outcome.attributes = stored.from_json(get("published", []), list[Row]), get("attributes", {})
    outcome.after, outcome.until, outcome.error, outcome.message = (
        get("after", 0.0),
        get("until"),
        get("kind", ""),
        get("message", ""),
    )
    outcome.unknown, outcome.wrote = get("doubt", False), True  # Whether it wrote was not recorded.
    return outcome


# By the beginning of the sort key in a tree's partition, and of the partition key elsewhere.
_CONVERTERS: dict[str, Callable[[Json], Any]] = {
    "control": _desired,
    "inbox": _message,
    "Stack": _stack,
    "Version": _version,
    "Snapshot": _snapshot,
    "Health": _health,
    "Batch": _batch,
}

"""The life of one action on one version: begin it, apply the outcome of each call, and end it.

An action is a *step* that is called until it is done. Each call may be made by another process, may be made twice, and
may never report. So everything that a call learns comes back in its outcome, and is stored before the next call. This
module decides from each outcome when to call again, when to give up, and what is now believed about the object.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from chalicelib.engine import chronicle, gate, polling
from chalicelib.engine.evaluate import console_logs, echoes
from chalicelib.engine.evaluate.reader import is_live, is_local, links
from chalicelib.engine.resource import beliefs, breakpoints, retries
from chalicelib.engine.round import Round
from chalicelib.engine.state import ownership
from chalicelib.engine.state.stacks import BUILDING, Phase, Restart, Revisit
from chalicelib.engine.state.status import Failure, Status
from chalicelib.engine.state.versions import LatestAction, Loan, Origin, Role, Step, Taint, Version
from chalicelib.heat_wording import STATE_CHANGED
from chalicelib.resources.claims import Consuming
from chalicelib.resources.context import Context, GuestAddress, Row
from chalicelib.resources.nesting import ReadsOutputs
from chalicelib.resources.properties import same, with_defaults
from chalicelib.resources.protocols import Abortable, HoldsData, Linking
from chalicelib.resources.reacting import Reacting
from chalicelib.resources.steps import NOT_FOUND, UNAUTHORIZED, Condition, Ending, Observation, Outcome, has_step
from chalicelib.resources.words import Action, Verb
from chalicelib.template.values import scalars


def new_marker(rnd: Round) -> str:
    return f"latent-{rnd.chance.new_id().replace('-', '')}"


def origin(rnd: Round, address: GuestAddress | None = None) -> Origin:
    """That of a version which is made now."""
    tree = rnd.tree
    address = address or GuestAddress(tree.desired.revision.options.endpoint, tree.deployment.signer.current)
    return Origin(rnd.now, tree.root.operation.number, address)


def set_status(rnd: Round, version: Version, action: Action, status: Status, reason: str = STATE_CHANGED) -> None:
    latest = version.latest
    latest.action, latest.status, latest.reason = action, status, reason
    if action is not Action.CREATE:
        latest.updated = rnd.now
    rnd.event(rnd.tree.stacks[version.stack], action, status, reason, version)


def begin(
    rnd: Round, version: Version, action: Action, verb: Verb, deadline: float, reason: str = STATE_CHANGED
) -> Step:
    """Take the version's turn in its stack's operation."""
    latest = version.latest
    latest.operation, latest.serial, latest.failure = rnd.operation_of(version).number, latest.serial + 1, None
    breakpoints.leave(version)
    version.step = Step(verb, action, rnd.now, deadline)
    set_status(rnd, version, action, Status.IN_PROGRESS, reason)
    return version.step


def begin_in_background(rnd: Round, version: Version, verb: Verb, action: Action | None = None) -> Step:
    version.step = Step(verb, action or version.latest.action, rnd.now, rnd.now + rnd.tree.timeout, background=True)
    return version.step


def react(rnd: Round, version: Version) -> None:
    """Begin the calls that a signal has asked for. If another step has the version, the end of that one does."""
    resource_type, physical = version.resource_type, version.physical
    free = version.step is None and version.current and physical.exists and not physical.suspended
    if free and isinstance(resource_type, Reacting) and resource_type.owes_reaction(rnd.reader().context(version)):
        begin_in_background(rnd, version, Verb.REACT, Action.SIGNAL)


def due(rnd: Round, version: Version) -> float | None:
    """When the version's step is next to be called. None if it has none, or waits for a batch or a signal."""
    step = version.step
    if step is None or version.id in rnd.tree.out:
        return None
    at = 0.0 if step.signalled and step.waiting is not None else rnd.tree.timers.get(version.id, step.due)
    return at if at is None else max(at, version.physical.unknown_until or 0)


def work(rnd: Round, version: Version) -> None:
    """Take a step as far as it goes without the cloud."""
    while (step := version.step) and (at := due(rnd, version)) is not None and at <= rnd.now:
        if not has_step(version.resource_type, step.verb):
            finish(rnd, version)
        elif outcome := rnd.sink.perform(rnd, version, step.verb):
            step.signalled = False
            apply(rnd, version, outcome)
        else:
            return


def keep(rnd: Round, version: Version, left: Context | Outcome) -> None:
    """Store what a type has left in its context."""
    identify(rnd, version, left.id)
    version.physical.data = left.data
    if version.step:
        version.step.state = left.state
    for row in left.published:
        publish(rnd, version, row)
    for text in left.notes:
        rnd.note(version, text)


def identify(rnd: Round, version: Version, physical_id: str | None) -> None:
    """Say which object is the version's."""
    if physical_id != version.physical.id:
        disown(rnd, version)
        version.physical.id = physical_id
        if owner := ownership.row(rnd.tree.desired.root, version):
            rnd.journal.open.rows[owner.kind, owner.key] = owner.body


def forget(rnd: Round, version: Version) -> None:
    """The stack has no more to do with the version, or with its object."""
    disown(rnd, version)
    rnd.tree.remove(version)


def disown(rnd: Round, version: Version) -> None:
    if owner := ownership.row(rnd.tree.desired.root, version):
        rnd.journal.open.rows[owner.kind, owner.key] = None


def publish(rnd: Round, version: Version, row: Row) -> None:
    key = (row.kind, row.key)
    rnd.journal.open.rows[key] = row.body
    others = tuple(each for each in version.physical.rows if each != key)
    version.physical.rows = others if row.body is None else (*others, key)


def apply(rnd: Round, version: Version, outcome: Outcome) -> None:
    step, physical, ending = version.step, version.physical, outcome.ending
    assert step
    keep(rnd, version, outcome)
    if outcome.unknown and not step.verb.only_reads:
        physical.unknown_until = rnd.now + outcome.after
    # A delete that the cloud cleanly refused has changed nothing, so the object can still be taken back.
    if step.verb is Verb.DELETE and (
        outcome.wrote or outcome.unknown or outcome.published or is_local(rnd.tree, version)
    ):
        physical.taint = Taint.HALF_DELETED
    if (
        step.verb is Verb.DELETE
        and outcome.blockers
        and all(gate.is_going(rnd.tree, each) for each in outcome.blockers)
    ):
        step.given = {"going": list(outcome.blockers)}
    if outcome.observation:
        beliefs.observe(version, replace(outcome.observation, at=rnd.now))
    rnd.tree.timers.pop(version.id, None)
    retries.note_outage(rnd, version, outcome)
    if ending in (Ending.PENDING, Ending.WAITING):
        _carry_on(rnd, version, step, outcome)
    elif ending is Ending.DONE and step.verb is Verb.CONFIRM:
        fail(rnd, version, Failure(step.suspicion, "EntityNotFound"))  # What is missing is something that it names.
    elif ending is Ending.DONE or (
        outcome.error == NOT_FOUND and step.verb in (Verb.DELETE, Verb.DELETE_SNAPSHOT, Verb.RELEASE)
    ):
        finish(rnd, version, outcome.attributes)
    elif ending is Ending.CONFLICT and step.verb is Verb.DELETE and _resumes_first(rnd, version, step):
        step.tries, rnd.tree.timers[version.id] = 1, rnd.now + polling.LONGEST_PAUSE / 3
    elif retries.again(rnd, version, outcome):
        return
    elif (
        outcome.error == NOT_FOUND and step.verb is Verb.IMPORT and rnd.tree.root.operation.terms.returns_to is not None
    ):
        _leave_for_replacement(rnd, version, Taint.MISSING, "it no longer exists")
    elif ending is Ending.REPLACE:
        _leave_for_replacement(rnd, version, Taint.NOT_UPDATABLE, outcome.message)
    elif outcome.error == NOT_FOUND and step.verb is Verb.UPDATE and has_step(version.resource_type, Verb.CONFIRM):
        # The 404 may be about some other object, so first look for this one.
        step.verb, step.suspicion, step.tries = Verb.CONFIRM, outcome.message, 0
    elif outcome.error == NOT_FOUND and step.verb is Verb.CONFIRM:
        beliefs.observe(version, Observation(Condition.MISSING, rnd.now, f"it is missing: {outcome.message}"))
        _leave_for_replacement(rnd, version, Taint.MISSING, "it no longer exists")
    else:
        _judge(version, step, outcome)
        fail(rnd, version, Failure(outcome.message, outcome.error or "Error"))


def not_started(version: Version) -> None:
    """Its batch has come back without it, so it has yet to see whatever woke it."""
    if version.step and version.step.waiting is not None:
        version.step.signalled = True


def finish(rnd: Round, version: Version, attributes: Mapping[str, Any] | None = None) -> None:
    step, physical = version.step, version.physical
    assert step
    version.step = None
    if step.verb is Verb.READ or (attributes and step.verb is not Verb.INSPECT):
        physical.attributes = {**physical.attributes, **(attributes or {})}
        _note_read(rnd, version, {*step.reading, *(attributes or ())})
    if step.verb is Verb.REVIVE and (seen := version.observation):
        version.observation = replace(seen, condition=Condition.DRIFT if seen.actual else Condition.SOUND)
    if step.action is Action.RESUME and (step.verb is Verb.RESUME or not step.background):
        physical.suspended = False
    if step.background:
        if step.verb is Verb.REVIVE:
            chronicle.revived(rnd, version, step.started)
        react(rnd, version)
        return
    if step.verb is Verb.IMPORT and version.observation:  # The version says what the object is. An update follows.
        found = {**version.props, **version.observation.actual}
        version.props = {name: held for name, held in found.items() if held is not None}
    version.latest.settled = rnd.now
    if step.action is Action.DELETE:
        _deleted(rnd, version)
        return
    if step.verb is Verb.RELEASE:
        loan, keys = physical.loan or Loan(), {each.key for each in step.claims}
        physical.loan = replace(loan, released=loan.released | keys)
        physical.lingering = tuple(each for each in physical.lingering if each.key not in keys)
        version.latest.operation = None  # It may be in a stack that is at rest.
    elif step.verb is Verb.ADOPT or (
        step.action in (Action.CREATE, Action.ADOPT, Action.UPDATE) and step.verb is not Verb.REVIVE
    ):
        _arrived(rnd, version, step)
    elif step.action is Action.CHECK:
        physical.taint = None
    preliminary = step.verb in (Verb.RELEASE, Verb.REVIVE, Verb.IMPORT) or step.action is Action.RESUME
    if preliminary and rnd.operation_of(version).action in BUILDING:
        version.latest.operation = None  # What else it needs is decided afresh.
    set_status(rnd, version, step.action, Status.COMPLETE)
    react(rnd, version)


def fail(rnd: Round, version: Version, failure: Failure) -> None:
    step, physical = version.step, version.physical
    assert step
    rnd.tree.timers.pop(version.id, None)
    version.step = None
    if step.verb is Verb.INSPECT:
        beliefs.observe(version, Observation(Condition.UNKNOWN, rnd.now, failure.message))
    elif step.verb is Verb.READ:  # The stored values will have to do.
        physical.attributes = {**dict.fromkeys(step.reading), **physical.attributes}
        _note_read(rnd, version, step.reading)
    elif step.background:
        rnd.note(version, str(failure), step.action, Status.FAILED)
        if step.verb is Verb.REVIVE:
            chronicle.revived(rnd, version, step.started, echoes.reason(str(failure), echoes.given_to(version)))
    else:
        if step.verb is Verb.CHECK:
            beliefs.observe(version, Observation(Condition.UNKNOWN, rnd.now, failure.message))
        blame(rnd, version, step.action, failure)


def blame(rnd: Round, version: Version, action: Action, failure: Failure) -> None:
    """Fail the resource, and with it the operation whose turn it was taking."""
    stack, latest = rnd.tree.stacks[version.stack], version.latest
    path = ".".join(filter(None, ("resources", version.name, failure.path)))
    message = console_logs.masked(rnd.tree, failure.message)
    latest.failure = Failure(echoes.reason(message, echoes.given_to(version)), failure.error, path)
    set_status(rnd, version, action, Status.FAILED, str(latest.failure))
    operation = stack.operation
    # Clean-up goes on past a failure, and gathers its own.
    if (
        operation.busy
        and latest.operation == operation.number
        and operation.failure is None
        and action is not Action.DELETE
    ):
        operation.failure = latest.failure


def abort(rnd: Round, version: Version, why: str) -> bool:
    """Give up on a step. False while an attempt at it is out: nothing may overtake that."""
    step, resource_type = version.step, version.resource_type
    assert step
    if version.id in rnd.tree.out:
        rnd.wanted_back.add(version.id)
        return False
    if isinstance(resource_type, Abortable):
        ctx = rnd.reader().writable(version)
        resource_type.aborted(ctx)
        keep(rnd, version, ctx)
    waiting = f"; {step.holdup}" if step.holdup else ""
    fail(rnd, version, Failure(f"{step.action} aborted ({why}{waiting})"))
    return True


def _carry_on(rnd: Round, version: Version, step: Step, outcome: Outcome) -> None:
    if outcome.ending is Ending.WAITING:
        # A step that asks for a time just past must not spin.
        until = outcome.until and max(outcome.until, rnd.now + 0.001)
        step.tries, step.waiting, step.due = 0, outcome.message, until
        return
    step.tries, step.waiting, step.due = 0, None, 0.0
    if outcome.after:
        rnd.tree.timers[version.id] = rnd.now + max(outcome.after, polling.pause(rnd.now - step.started))


def _resumes_first(rnd: Round, version: Version, step: Step) -> bool:
    """Whether a delete that met a conflict is waiting for a suspended object that it names to be resumed.

    Nova detaches nothing from a suspended server, and a stack that is partly deleted takes no request to resume.
    """
    named = (rnd.tree.with_id(text) for _, text in scalars(version.props) if isinstance(text, str))
    suspended = [
        each for each in named if each and each.physical.suspended and has_step(each.resource_type, Verb.RESUME)
    ]
    for each in suspended:
        if each.step is None and not step.setback.refusals:
            begin_in_background(rnd, each, Verb.RESUME, Action.RESUME)
    if any(each.step and each.step.verb is Verb.RESUME for each in suspended):
        step.setback = replace(step.setback, refusals=1)  # So that a resume which fails is not begun again.
    return any(each.step for each in suspended)


def _judge(version: Version, step: Step, outcome: Outcome) -> None:
    """What a step's last failure says of the object. An outage or a refused credential says nothing."""
    physical = version.physical
    if outcome.ending is not Ending.FAILED or outcome.error == UNAUTHORIZED or physical.taint:
        return
    if outcome.error == NOT_FOUND and step.verb in (Verb.CHECK, Verb.SUSPEND, Verb.RESUME, Verb.REVIVE):
        physical.taint = Taint.MISSING
    elif step.verb is Verb.CHECK and not isinstance(version.resource_type, HoldsData):
        physical.taint = Taint.UNHEALTHY
    elif step.verb is Verb.REVIVE and step.background:
        physical.taint = Taint.UNHEALTHY  # Starting it was the mild remedy. A repair may now go further.


def _leave_for_replacement(rnd: Round, version: Version, taint: Taint, why: str) -> None:
    """The operation goes on, and decides on the resource again."""
    latest = version.latest
    version.step, version.physical.taint, latest.operation, latest.status = None, taint, None, Status.FAILED
    latest.reason = echoes.reason(f"It cannot be updated in place: {why}", echoes.given_to(version))


def _note_read(rnd: Round, version: Version, names: Iterable[str]) -> None:
    live = sorted(name for name in names if is_live(version, name))
    version.physical.read_at = {**version.physical.read_at, **dict.fromkeys(live, rnd.now)}


def _arrived(rnd: Round, version: Version, step: Step) -> None:
    """The object is now what the version says."""
    physical = version.physical
    physical.exists, version.unfinished, version.observation = True, None, None
    physical.suspended = physical.suspended and step.action is Action.ADOPT
    physical.loan = None
    physical.id = physical.id or rnd.chance.new_id()
    restored = {**physical.restored, **step.restoring}
    physical.restored = {name: pair for name, pair in restored.items() if same(version.props.get(name), pair[0])}
    if step.verb is not Verb.NEST:  # A nested stack's old versions may use them until its clean-up.
        version.previous_requires = ()


def _deleted(rnd: Round, version: Version) -> None:
    tree, resource_type = rnd.tree, version.resource_type
    if version.role is not Role.COPY:
        set_status(rnd, version, Action.DELETE, Status.COMPLETE)
    for kind, key in (
        version.physical.rows if isinstance(resource_type, ReadsOutputs) or not gate.lets_go(tree, version) else ()
    ):
        publish(rnd, version, Row(kind, key, None))
    if isinstance(resource_type, Linking) and resource_type.clears_links and version.current:
        for linked in links(tree, version).values():
            linked.signals = {}
    if isinstance(resource_type, Consuming) and not gate.lets_go(tree, version) and version.physical.exists:
        _consume(rnd, resource_type.consumes(with_defaults(resource_type.properties, version.props)))
    forget(rnd, version)
    intent = rnd.operation_of(version).intent
    if isinstance(intent, Restart) and version.id in intent.versions:
        # The same id and address, so that URLs which guests and alarms hold still work.
        identity = (version.id, version.stack, version.name, version.type, version.builtin)
        again = Version(*identity, new_marker(rnd), origin(rnd, version.origin.address), declared=version.declared)
        again.latest, again.physical.trail = LatestAction(serial=version.latest.serial), version.physical.trail
        tree.add(again)
        rnd.operation_of(version).intent = Restart(intent.versions - {version.id})


def _consume(rnd: Round, physical_ids: Iterable[str]) -> None:
    tree = rnd.tree
    for version in filter(None, map(tree.owner_of, physical_ids)):
        version.physical.taint = Taint.CONSUMED
        if tree.running and tree.running.phase is Phase.FORWARD and not gate.is_garbage(tree, version):
            tree.running.disturb(Revisit.NOW)

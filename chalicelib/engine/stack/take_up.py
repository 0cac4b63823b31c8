"""Take up the revisions that the API has stored, in order, and start the operation that each asks for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import assert_never

from msgspec.structs import replace

from chalicelib.engine import door, gate, operations
from chalicelib.engine.round import Round
from chalicelib.engine.state import requests
from chalicelib.engine.state.fingerprint import fingerprint
from chalicelib.engine.state.lookups import Refused
from chalicelib.engine.state.requests import DesiredState, Revision
from chalicelib.engine.state.snapshots import Snapshot
from chalicelib.engine.state.stacks import (
    Baseline,
    Cause,
    Converge,
    FromExport,
    Intent,
    Phase,
    Removal,
    Stack,
    Standing,
)
from chalicelib.engine.state.status import Failure, Status
from chalicelib.engine.state.tree import Tree
from chalicelib.resources.words import Action


def new_root(desired: DesiredState) -> Stack:
    return Stack(desired.root, desired.name, desired.created, desired.revision.source, baseline=Baseline())


def take_up(rnd: Round, revisions: Sequence[Revision]) -> None:
    """The last of them may have to wait for an operation to end. Call again when one has."""
    tree = rnd.tree
    if tree.desired.root not in tree.stacks:
        tree.add(new_root(tree.desired))
    for revision in revisions:
        if revision.number <= tree.baseline.revision:
            continue
        entrant = door.entrant_of(revision.request)
        verdict = entrant and door.ask(entrant, tree.root, replace(tree.desired, revision=revision))
        if verdict and verdict.answer is door.Answer.WAIT and revision is revisions[-1]:
            return
        tree.baseline.revision, tree.baseline.locked_out = revision.number, False
        if tree.baseline.hold and revision.number > tree.baseline.hold.revision:
            tree.baseline.hold = None
        if tree.root.deleted:
            continue
        tree.baseline.sources = {**tree.baseline.sources, revision.source: revision.number}
        if verdict and not verdict.starts:
            _refuse(rnd, revision, verdict.why)
        elif why := _obstacle(tree, revision.request):
            _refuse(rnd, revision, why)
        else:
            _start(rnd, revision)
        rnd.journal.boundary()


def _obstacle(tree: Tree, request: requests.Request) -> str | None:
    """What the door cannot see, since it is shown only the root."""
    if isinstance(request, requests.Update) and request.contract and request.contract.fingerprint != fingerprint(tree):
        return "the stack has changed since its plan was made"
    if isinstance(request, requests.Release) and any(each.busy for each in tree.stacks.values()):
        return "a nested stack is changing"
    return why_not_delete(tree, request) if isinstance(request, requests.Delete) else None


def why_not_delete(tree: Tree, request: requests.Delete) -> str | None:
    """It is refused whole: a stack that is partly deleted would take no update to lift the protection."""
    return None if _lets_all_go(tree, request) else gate.why_undeletable(tree, tree.versions.values())


def _lets_all_go(tree: Tree, request: requests.Delete) -> bool:
    """A delete that follows an abandon must not destroy what its sender meant to keep."""
    last = tree.root.operation
    abandoning = last.action is Action.DELETE and isinstance(last.intent, Removal) and last.intent.abandon
    return request.abandon or abandoning or tree.baseline.standing is Standing.HALF_ADOPTED


def _refuse(rnd: Round, revision: Revision, why: str) -> None:
    """The stack has moved on since the API accepted the request, and its sender is watching for a result."""
    root, request = rnd.tree.root, revision.request
    reason = f"Stack {request.action} was not begun, because {why}"
    too_late = isinstance(request, requests.Cancel | requests.Stop) and root.operation.number
    # The status may belong to another operation. And DELETE_FAILED would say that part of the stack is gone.
    if root.busy or too_late or Action.DELETE in (root.operation.action, request.action):
        rnd.event(root, request.action, Status.FAILED, reason)
    else:
        operations.start(rnd, root, request.action, Cause.REQUEST, rnd.now)
        operations.fail(rnd, root, Failure(reason), reason)


def _start(rnd: Round, revision: Revision) -> None:
    tree, request = rnd.tree, revision.request
    root, minutes = tree.root, revision.options.timeout_mins
    deadline = revision.at + (minutes * 60 if minutes else tree.deployment.limits.stack_timeout)
    tree.lookups.replies = {
        key: replace(reply, at=rnd.now) if isinstance(reply, Refused) else reply
        for key, reply in revision.lookups.items()
    }
    match request:
        case requests.Stop():
            operations.stop(rnd, root)
        case requests.Cancel():
            operations.roll_back(rnd, root, deadline)
        case requests.Create():
            _build(rnd, revision, deadline, revision.source)
            root.operation.terms.contract = request.contract
        case requests.Update():
            _build(
                rnd, revision, deadline, revision.source, Converge(request.remove_added) if request.converge else None
            )
            root.operation.terms.contract, root.operation.terms.returns_to = request.contract, request.returns_to
        case requests.Adopt():
            _build(rnd, revision, deadline, revision.source, FromExport(request.export))
        case requests.Restore():
            if saved := tree.snapshots.get(request.snapshot):
                _build(rnd, revision, deadline, saved.source, FromExport(saved.export))
            else:
                _refuse(rnd, revision, "the snapshot has been deleted")
        case requests.Delete():
            intent = Removal(_lets_all_go(tree, request), request.force)
            operation = operations.start(rnd, root, Action.DELETE, Cause.REQUEST, deadline, intent)
            operation.draft.deletions = sum(each.current for each in tree.versions.values())
        case requests.TakeSnapshot():
            operations.start(rnd, root, request.action, Cause.REQUEST, deadline)
            tree.add(Snapshot(request.id, request.name, revision.at, root.source))
        case requests.Suspend() | requests.Resume():
            operations.start(rnd, root, request.action, Cause.REQUEST, deadline)
            tree.baseline.suspended = isinstance(request, requests.Suspend)
        case requests.Release() | requests.Receive():
            operations.start(rnd, root, request.action, Cause.REQUEST, deadline, request)
        case requests.Check():
            operations.start(rnd, root, request.action, Cause.REQUEST, deadline)
        case _:
            assert_never(request)


def _build(rnd: Round, revision: Revision, deadline: float, source: str | None, intent: Intent | None = None) -> None:
    root, baseline, action = rnd.tree.root, rnd.tree.baseline, revision.request.action
    root.source, baseline.suspended = source, False
    baseline.standing = Standing.HALF_ADOPTED if action is Action.ADOPT else Standing.UNFINISHED
    operation = operations.start(rnd, root, action, Cause.REQUEST, deadline, intent)
    operation.phase, operation.terms.protected = Phase.PLANNING, revision.protected
    operation.rollback_to = baseline.built or revision.rollback_to
    operation.rolls_back = not revision.options.disable_rollback
    controlled = [(each, each.declared.controls) for each in rnd.tree.versions.values() if each.physical.exists]
    operation.terms.guarded = frozenset(each.id for each, controls in controlled if controls.protect)
    operation.terms.spent = frozenset(controls.import_id for _, controls in controlled if controls.import_id)

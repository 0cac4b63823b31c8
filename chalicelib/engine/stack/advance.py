"""Move one stack's operation along, as far as it goes without the cloud.

This is where an operation's phases follow one another, and where whatever goes wrong in them becomes its failure.
"""

from __future__ import annotations

from chalicelib import heat_wording, stored
from chalicelib.engine import gate, operations
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.resource import delete, imports, steps
from chalicelib.engine.resource.nested import Work
from chalicelib.engine.round import Round, failure_of
from chalicelib.engine.stack import build, revisit, snapshots, timeouts, transfers, walk
from chalicelib.engine.state.batches import Revocation
from chalicelib.engine.state.lookups import Answered, Refused
from chalicelib.engine.state.notes import DELEGATION, DelegationNote
from chalicelib.engine.state.stacks import BUILDING, Cause, Phase, Restart, Revisit, Stack
from chalicelib.engine.state.status import Failure, Status
from chalicelib.resources.contract import Failed
from chalicelib.resources.protocols import Unattended
from chalicelib.resources.words import Action
from chalicelib.template.problems import TemplateError


def finish(rnd: Round, work: Work[None]) -> None:
    """Do some work, and move along each nested stack that it waits for."""
    for child in work:
        if (child.id, child.operation.number) not in rnd.advanced:
            advance(rnd, child)


def advance(rnd: Round, stack: Stack) -> None:
    rnd.advanced.add((stack.id, stack.operation.number))
    try:
        if rnd.now >= stack.operation.deadline:
            timeouts.time_out(rnd, stack)
        elif stack.operation.action in BUILDING:
            finish(rnd, _build(rnd, stack))
        elif stack.operation.action is Action.DELETE:
            finish(rnd, _delete(rnd, stack))
        elif stack.operation.action is Action.MOVE:
            if transfers.carry_on(rnd):
                _end(rnd, stack, stack.operation.failure)
        else:
            finish(rnd, _visit(rnd, stack))
    except (Failed, TemplateError) as fault:
        _end(rnd, stack, None if rnd.sink.absorbs(rnd, stack, None, fault) else failure_of(fault))
    except Exception as error:
        _end(rnd, stack, rnd.sink.bug(rnd, error))


def _end(rnd: Round, stack: Stack, failure: Failure | None) -> None:
    if failure is None:
        operations.complete(rnd, stack)
    else:
        reason = heat_wording.RESOURCE_FAILED.format(stack.operation.action, failure) if failure.path else str(failure)
        operations.fail(rnd, stack, failure, reason)


def _build(rnd: Round, stack: Stack) -> Work[None]:
    operation, tree = stack.operation, rnd.tree
    if operation.phase is Phase.FORWARD:
        if operation.revisits.due is Revisit.NOW:
            revisit.begin(rnd)
        victims = operation.intent.versions if isinstance(operation.intent, Restart) else ()
        progress = yield from delete.clear(rnd, [tree.versions[each] for each in sorted(victims)], operation.deadline)
        if progress.busy or not (progress.failure or (yield from build.build(rnd, stack)) or operation.failure):
            return
        if failure := progress.failure or operation.failure:
            _abort_restart(rnd, stack)
            _end(rnd, stack, failure)
            return
        if not stack.parent and not (yield from revisit.ready_to_clean(rnd)):
            return
        if operation.cause is not Cause.SCALING:
            gate.require_unprotected_garbage(rnd, delete.garbage(tree, stack))
            delete.require_deletable(rnd, stack)
        if operation.defers_cleanup:
            stack.cleanup_pending = bool(delete.garbage(tree, stack) or delete.owners_with_garbage(tree, stack))
            _end(rnd, stack, None)
            return
        if not stack.parent and operation.cause is Cause.REQUEST:
            imports.end_trials(rnd)
        operations.pass_point_of_no_return(stack)
    if operation.phase is Phase.CLEANING:
        progress = yield from delete.clean_up(rnd, stack, operation.deadline)
        if not progress.busy and (progress.failure or not _outgrew_credential(rnd, stack) or _revoked(rnd)):
            _end(rnd, stack, progress.failure)


def _abort_restart(rnd: Round, stack: Stack) -> None:
    """What a restart has not got to, or has deleted and not made again, must not look sound."""
    if isinstance(intent := stack.operation.intent, Restart):
        for version in rnd.tree.resources(stack):
            if (
                (version.id in intent.versions or not version.begun)
                and version.latest.status is not Status.FAILED
                and not version.step
            ):
                action = Action.DELETE if version.physical.exists else Action.CREATE
                steps.set_status(rnd, version, action, Status.FAILED, "Resource restart aborted")
                rnd.checkpoint()


def _visit(rnd: Round, stack: Stack) -> Work[None]:
    operation = stack.operation
    if (yield from walk.walk(rnd, stack)) or (operation.failure and operation.action is not Action.CHECK):
        _end(rnd, stack, operation.failure)


def _delete(rnd: Round, stack: Stack) -> Work[None]:
    tree, operation = rnd.tree, stack.operation
    if not stack.parent and not snapshots.delete_all(rnd):
        return
    progress = yield from delete.clean_up(rnd, stack, operation.deadline)
    if progress.busy or (progress.done and not stack.parent and not _revoked(rnd)):
        return
    _end(rnd, stack, progress.failure)
    if (owner := tree.owner(stack)) and progress.done and not owner.step:
        tree.remove(stack)  # It was deleted alone. The next update makes it again.


def _outgrew_credential(rnd: Round, stack: Stack) -> bool:
    """Whether the root has a standing credential that nothing in it will use."""
    tree = rnd.tree
    return (
        tree.desired.access.provisional
        and not stack.parent
        and tree.baseline.revision == tree.desired.revision.number
        and not any(isinstance(version.resource_type, Unattended) for version in tree.versions.values())
        and not blueprints.environment(tree, stack).event_sinks
    )


def _revoked(rnd: Round) -> bool:
    """Whether the stack's credential has been dealt with."""
    desired, reply = rnd.tree.desired, rnd.tree.root.operation.revocation
    if not desired.access.credential.delegated or isinstance(reply, Answered):
        return True
    if not isinstance(reply, Refused):
        rnd.calls[Revocation.key] = Revocation()
        return False
    # A deleted stack forgets its credential, so leave a note from which the API will revoke it later.
    marker = f"latent-{desired.root}-deleted"
    note = DelegationNote(marker, desired.root, desired.revision.author.id, rnd.now, desired.access.credential)
    rnd.journal.open.rows[DELEGATION, marker] = stored.as_json(note)
    return True

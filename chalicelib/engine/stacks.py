"""Move one stack's operation along, and take up the root's newest request."""

from __future__ import annotations

import dataclasses
import logging
import traceback

from chalicelib.engine import actions, building, cleanup, operations, snapshots, walking
from chalicelib.engine.journal import Round
from chalicelib.engine.model import BUILDING, DELEGATION, FAILED, IN_PROGRESS, Failure, Stack, Version
from chalicelib.engine.tree import StoreUnavailable, Tree
from chalicelib.resources.contract import Failed
from chalicelib.template.problems import TemplateError

log = logging.getLogger(__name__)

# The errand that revokes a deleted stack's credential.
REVOKE = "revoke"


def take_request(run: Round) -> None:
    tree, wanted = run.tree, run.tree.wanted
    root = tree.root
    if root is None:
        run.add(root := Stack(wanted.root, wanted.name, wanted.created, source=wanted.source, sources=[wanted.source]))
    if root.generation >= wanted.generation:
        return
    root.generation = wanted.generation
    run.touch(root)
    if root.deleted:
        return
    answers = {key: dataclasses.replace(each, at=run.now) for key, each in wanted.answers.items()}
    if answers or tree.facts.answers:
        tree.facts.answers = answers
        run.touch(tree.facts)
    deadline = wanted.at + wanted.timeout
    if wanted.cancel:
        if not root.busy:
            operations.start(run, root, wanted.action, deadline)
        root.rollback = False
        operations.fail(run, root, Failure("", "", "cancelled"), f"Stack {root.action} cancelled")
        return
    saved = tree.snapshots.get(wanted.snapshot) if wanted.action == "RESTORE" else None
    if wanted.action == "ROLLBACK":
        root.source = root.good_source
    elif wanted.action in BUILDING:
        if root.run:  # After a failed create, a failed update returns to that template and not to nothing.
            root.good_source = root.good_source or root.source
        root.source = saved.source if saved else wanted.source
        root.sources = list(dict.fromkeys(filter(None, [*root.sources, root.source])))
    operations.start(run, root, wanted.action, deadline)
    root.rollback = not wanted.disable_rollback and wanted.action in ("CREATE", "UPDATE", "ADOPT", "RESTORE")
    root.abandon, root.observe, root.given = wanted.abandon, wanted.converge, saved.data if saved else wanted.adopt
    if wanted.action == "SNAPSHOT":
        snapshots.begin(run, root)
    elif wanted.action == "RESTORE" and not saved:
        root.failure, root.rollback = Failure("NotFound", "", "The snapshot has been deleted"), False


def advance(run: Round, stack: Stack) -> None:
    try:
        if run.now >= stack.deadline:
            _time_out(run, stack)
        elif stack.action in BUILDING:
            _build(run, stack)
        elif stack.action == "DELETE":
            _delete(run, stack)
        elif walking.walk(run, stack) or (stack.failure and stack.action != "CHECK"):
            _end(run, stack, stack.failure)
    except (Failed, TemplateError) as error:
        if run.report:
            building.report(run, stack, error)
            operations.complete(run, stack)
        else:
            _end(
                run, stack, Failure(error.kind if isinstance(error, Failed) else error.problems[0].kind, "", str(error))
            )
    except StoreUnavailable:
        raise
    except Exception as error:
        if run.report:
            raise
        _end(run, stack, bug(error))


def bug(error: Exception) -> Failure:
    """A bug must end the operation, or the stack would stick. Its text may hold a secret: log only where it was."""
    log.error("%s while planning\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return Failure(type(error).__name__, "", f"Latent failed here: {error}")


def _end(run: Round, stack: Stack, failure: Failure | None) -> None:
    if failure is None:
        operations.complete(run, stack)
    else:
        operations.fail(
            run, stack, failure, f"Resource {stack.action} failed: {failure}" if failure.path else str(failure)
        )


def _build(run: Round, stack: Stack) -> None:
    if not stack.built:
        restarting = [each for each in _condemned(run, stack) if each.reborn != stack.run]
        progress = cleanup.clear(run, stack, restarting, stack.deadline) if restarting else cleanup.Progress()
        if progress.busy or not (progress.failure or building.build(run, stack) or stack.failure):
            return
        if failure := progress.failure or stack.failure:
            _abort_restart(run, stack)
            _end(run, stack, failure)
            return
        stack.built = True
        run.touch(stack)
    if stack.defer:
        stack.untidy = bool(cleanup.garbage(run.tree, stack) or cleanup.untidy_owners(run.tree, stack))
        _end(run, stack, None)
    elif not (progress := cleanup.tidy(run, stack, stack.deadline)).busy:
        stack.rollback = False  # Part of what it would return to is gone.
        _end(run, stack, progress.failure)


def _condemned(run: Round, stack: Stack) -> list[Version]:
    return [version for each in stack.condemned if (version := run.tree.versions.get(each))]


def _abort_restart(run: Round, stack: Stack) -> None:
    for version in _condemned(run, stack):
        if version.run != stack.run and version.status != FAILED and not version.step:
            actions.set_status(run, version, "DELETE" if version.made else "CREATE", FAILED, "Resource restart aborted")
            run.checkpoint()


def _delete(run: Round, stack: Stack) -> None:
    tree = run.tree
    if not stack.parent:
        snapshots.settle(run)
        for snapshot in list(tree.snapshots.values()):
            if snapshot.status == IN_PROGRESS:
                return
            snapshots.delete(run, stack, snapshot)
    progress = cleanup.tidy(run, stack, stack.deadline)
    if progress.busy:
        return
    if progress.done and not stack.parent and tree.wanted.credential.delegated:
        answer = tree.facts.answers.get(REVOKE)
        if answer is None or answer.tries:
            run.errands[REVOKE] = None
            return
        if answer.error:
            _leave_credential(run)
    _end(run, stack, progress.failure)
    owner = tree.versions.get(stack.owner)
    if owner and progress.done and not owner.step:  # It was deleted alone. The next update makes it again.
        run.remove(stack)


def _leave_credential(run: Round) -> None:
    """A deleted stack forgets its credential, so leave a note from which the API will revoke it later."""
    wanted = run.tree.wanted
    marker = f"latent-{wanted.root}-deleted"
    note = {"marker": marker, "root": wanted.root, "user": wanted.user, "at": run.now}
    run.commit.records[DELEGATION, marker] = note | {"credential": dataclasses.asdict(wanted.credential)}


def delete_nested(run: Round, stack: Stack) -> None:
    """Only while nothing else is changing it."""
    owner = run.tree.versions[stack.owner]
    if not (owner.step or any(each.busy for each in run.tree.lineage(stack))):
        operations.start(run, stack, "DELETE", run.now + run.tree.wanted.timeout)


def _time_out(run: Round, stack: Stack) -> None:
    unfinished = _unfinished(run.tree, stack, "")
    detail = "; ".join(unfinished[:5]) + (f"; and {len(unfinished) - 5} more" if len(unfinished) > 5 else "")
    reason = f"Timed out: {stack.action.title()} timed out" + (f" waiting for {detail}" if detail else "")
    stack.rollback = stack.rollback and not stack.built
    operations.fail(run, stack, Failure("", "", reason), reason, grace=0)


def _unfinished(tree: Tree, stack: Stack, above: str) -> list[str]:
    found = []
    for version in tree.in_stack(stack):
        path = f"{above}resources.{version.name}"
        if version.hook:
            found.append(f"{path} (its hook {version.hook} was never cleared)")
        elif version.step and not version.step.quiet:
            child = tree.child(version)
            inner = _unfinished(tree, child, f"{path}.") if child else []
            found += inner or [f"{path} ({version.step.waiting})" if version.step.waiting else path]
    return found

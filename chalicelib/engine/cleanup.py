"""Delete versions, in the reverse of the order that they were built in. It needs no template."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from chalicelib.engine import actions, blueprints, hooks, nesting
from chalicelib.engine.journal import Round
from chalicelib.engine.model import FAILED, Failure, Stack, Version
from chalicelib.engine.report import Change
from chalicelib.engine.tree import Tree
from chalicelib.template.ordering import in_order


@dataclass
class Progress:
    busy: bool = False
    failure: Failure | None = None

    @property
    def done(self) -> bool:
        return not (self.busy or self.failure)


def garbage(tree: Tree, stack: Stack) -> list[Version]:
    versions = tree.in_stack(stack)
    if stack.action == "DELETE":
        return versions
    wanted = blueprints.blueprint(tree, stack).resources
    return [version for version in versions if not (version.current and version.name in wanted)]


def untidy_owners(tree: Tree, stack: Stack) -> list[Version]:
    return [version for version in tree.resources(stack) if (child := tree.child(version)) and child.untidy]


def tidy(run: Round, stack: Stack, deadline: float) -> Progress:
    """Delete what the stack no longer wants, and what nested stacks left for it."""
    doomed = garbage(run.tree, stack)
    ids = {version.id for version in doomed}
    owners = [version for version in untidy_owners(run.tree, stack) if version.id not in ids]
    progress = clear(run, stack, doomed, deadline, owners)
    if progress.done and stack.untidy:
        stack.untidy = False
        run.touch(stack)
    return progress


def clear(
    run: Round, stack: Stack, doomed: Collection[Version], deadline: float, owners: Collection[Version] = ()
) -> Progress:
    """It goes on past a failure, so that as little as possible is left."""
    progress = Progress()
    kept = {version.id for version in owners}
    in_use: set[str] = set()
    for version, needs in last_first([*doomed, *owners]):
        if version.id in in_use:
            in_use.update(needs)
            continue
        one = _tidy_within(run, version, deadline) if version.id in kept else delete(run, stack, version, deadline)
        if not one.done:
            in_use.update(needs)
            progress = Progress(progress.busy or one.busy, progress.failure or one.failure)
        run.checkpoint()
    return progress


def last_first(versions: Collection[Version]) -> Iterator[tuple[Version, list[str]]]:
    """Each version before those that it needs, which come with it. Reversed dependencies cannot stall this."""
    by_id = {version.id: version for version in versions}
    needs = {each.id: [other for other in (*each.requires, *each.held) if other in by_id] for each in versions}
    order, cycles = in_order(needs)
    if cycles:
        needs = {each.id: [other for other in each.requires if other in by_id] for each in versions}
        order, _ = in_order(needs)
    return ((by_id[each], needs[each]) for each in reversed(order))


def delete(run: Round, stack: Stack, version: Version, deadline: float) -> Progress:
    step = version.step
    if step and step.action == "DELETE" and not step.quiet and (version.run == stack.run or step.verb != "nest"):
        if version.run != stack.run:
            version.run, step.deadline = stack.run, deadline
            run.touch(version)
    elif (version.run, version.action, version.status) != (stack.run, "DELETE", FAILED):
        if step and step.verb != "nest" and not actions.abort(run, version, "the resource is being deleted"):
            return Progress(busy=True)
        if not version.ghost and not hooks.passed(run, stack, version, "pre-delete"):
            return Progress(busy=True)
        _begin(run, stack, version, deadline)
    nesting.move(run, version)
    if run.tree.versions.get(version.id) is not version:
        return Progress()
    if version.step:
        return Progress(busy=True)
    if run.tree.wanted.force and run.tree.wanted.action == "DELETE":
        _leave(run, stack, version)
        return Progress()
    return Progress(failure=version.failure)


def _begin(run: Round, stack: Stack, version: Version, deadline: float) -> None:
    if run.report and version.current:
        run.report.changes.append(Change("deleted", stack, version))
    version.broken = not nesting.is_nested(version)  # Half deleted, it is no use to a rollback.
    untouched = version.action == "INIT" or version.external or version.deletion_policy == "Retain" or stack.abandon
    if version.ghost:
        verb = "nothing" if stack.abandon else "delete_snapshot"
    elif nesting.is_nested(version):
        verb = "nest"
    elif untouched or not (version.physical_id or version.data or version.doubt):
        verb = "nothing"
    else:
        verb = "delete"
    actions.begin(run, version, "DELETE", verb, deadline, given=version.data if version.ghost else None)


def _tidy_within(run: Round, owner: Version, deadline: float) -> Progress:
    child = run.tree.child(owner)
    assert child
    if child.busy:  # It is scaling, and will tidy up after itself.
        return Progress(busy=True)
    progress = tidy(run, child, deadline)
    if failure := progress.failure:
        progress.failure = Failure(failure.kind, f"resources.{owner.name}.{failure.path}", failure.message)
    elif progress.done and owner.held:
        owner.held = []
        run.touch(owner)
    return progress


def _leave(run: Round, stack: Stack, version: Version) -> None:
    """A forced delete forgets what it cannot delete, and says so."""
    if child := run.tree.child(version):
        for each in run.tree.in_stack(child):
            _leave(run, stack, each)
        run.remove(child)
    else:
        why = version.failure.message if version.failure else "it was not reached"
        stack.left.append(f"{version.type} {version.name} ({version.physical_id}): {why}")
    run.touch(stack)
    actions.drop(run, version)

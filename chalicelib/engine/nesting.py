"""A resource that is a stack: start the child's operation, and follow it to its end."""

from __future__ import annotations

import dataclasses

from chalicelib.engine import actions, blueprints, families, operations, sizes
from chalicelib.engine.journal import Round
from chalicelib.engine.model import FAILED, Failure, Stack, Step, Version
from chalicelib.engine.scope import Reader
from chalicelib.resources.contract import Child, Failed, NestedType
from chalicelib.resources.properties import same
from chalicelib.settings import settings
from chalicelib.template.problems import TemplateError

_BUILDS = ("CREATE", "UPDATE", "ADOPT", "SCALE")


def is_nested(version: Version) -> bool:
    return isinstance(actions.kind_of(version), NestedType)


def move(run: Round, version: Version) -> None:
    """Take any version's step as far as it goes without the cloud."""
    if version.step and version.step.verb != "nest":
        actions.work(run, version)
    while (step := version.step) and step.verb == "nest":
        child = run.tree.child(version)
        if not step.launched:
            if (step.due or 0) > run.now:
                return
            _launch(run, version, step, child)
            continue
        assert child
        if child.busy and (child.id, child.run) not in run.followed:
            run.followed.add((child.id, child.run))
            run.advance(run, child)
        if child.busy:
            return
        _follow(run, version, step, child)


def interrupt(run: Round, version: Version, why: str) -> bool:
    """Abort a step, and with it the operation of the nested stack that it follows."""
    if (child := run.tree.child(version)) and child.busy:
        operations.fail(run, child, Failure("", "", "cancelled"), f"Stack {child.action} cancelled")
    return actions.abort(run, version, why)


def _launch(run: Round, version: Version, step: Step, child: Stack | None) -> None:
    parent = run.tree.stacks[version.stack]
    if step.action in _BUILDS:
        try:
            child = _build(run, parent, version, step, child)
        except (Failed, TemplateError) as error:
            if run.report:
                raise
            kind = error.kind if isinstance(error, Failed) else error.problems[0].kind
            actions.fail(run, version, kind, str(error))
            return
    elif child:
        operations.start(run, child, step.action, step.deadline)
        child.abandon = parent.abandon or version.deletion_policy == "Retain"
    if child is None:
        actions.finish(run, version)
        return
    step.launched, step.due = True, None
    run.touch(version)


def _build(run: Round, parent: Stack, version: Version, step: Step, child: Stack | None) -> Stack | None:
    kind = actions.kind_of(version)
    assert isinstance(kind, NestedType)
    ctx = Reader(run.tree, run.now, run.report).context(version)
    spec = kind.next_child(ctx)
    spec = dataclasses.replace(spec, held=sorted(spec.held))
    actions.keep(run, version, ctx)
    if spec.file is None and spec.text is None and spec.generated is None:
        _forget(run, version, child)
        return None
    if parent.depth >= settings().max_nesting:
        raise Failed(f"Recursion depth exceeds {settings().max_nesting}.", "RequestLimitExceeded")
    # An equal spec keeps its blueprint.
    changed = child is None or child.spec is None or not _same(child.spec, spec)
    if changed:
        sizes.admit_child(run, parent, spec, child.spec if child else None)
    action = "UPDATE" if child else "ADOPT" if step.action == "ADOPT" else "CREATE"
    if child is None:
        child_id = families.relative(run.tree.wanted.root, run.new_id())
        child = Stack(child_id, ctx.physical_name(1000), run.now, parent=parent.id, owner=version.id)
        child.owner_name, child.depth = version.name, parent.depth + 1
        version.physical_id = child.id
        run.add(child)
    if changed:
        child.spec = spec
    child.owner_type, child.region = version.type, spec.region or parent.region
    if step.action != "SCALE":
        child.source = parent.source
    operations.start(run, child, action, min(step.deadline, run.now + (spec.timeout or float("inf"))))
    child.defer = not (spec.more or step.action == "SCALE")
    child.given, child.observe = step.given, parent.observe and parent.busy
    if run.report:
        blueprints.blueprint(run.tree, child)  # So that a fault in it is blamed on this resource.
    return child


def _same(old: Child, new: Child) -> bool:
    return all(same(getattr(old, each.name), getattr(new, each.name)) for each in dataclasses.fields(Child))


def _forget(run: Round, version: Version, child: Stack | None) -> None:
    """A dry run cannot tell what this nested stack will hold."""
    assert run.report, "Only in a dry run may a type give no template"
    run.report.faulty.add((version.stack, version.name))
    if child:
        run.report.undecided(run.tree, child)


def _follow(run: Round, version: Version, step: Step, child: Stack) -> None:
    parent = run.tree.stacks[version.stack]
    if child.status == FAILED:
        failure = child.failure or Failure("", "", child.reason)
        actions.fail(run, version, failure.kind, failure.message, failure.path)
    elif step.action in _BUILDS and child.spec and child.spec.more:
        step.launched, step.due = False, 0.0 if run.report else run.now + child.spec.pause
        run.touch(version)
    else:
        if step.action == "DELETE":
            parent.left += child.left
            run.touch(parent)
            run.remove(child)
        elif step.action in _BUILDS:
            kind = actions.kind_of(version)
            assert isinstance(kind, NestedType)
            ctx = Reader(run.tree, run.now, run.report).context(version)
            kind.settled(ctx)
            actions.keep(run, version, ctx)
            if not child.untidy:
                version.held = []
        actions.finish(run, version)
        if step.action == "SCALE":
            parent.scaled = True
            run.touch(parent)
    run.checkpoint()

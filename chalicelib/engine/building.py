"""The forward work of a create, an update or a rollback: each resource in turn, as soon as it can begin."""

from __future__ import annotations

import contextlib
import dataclasses

from chalicelib.engine import actions, blueprints, converging, deciding, graph, masking, operations, targets
from chalicelib.engine.journal import Round
from chalicelib.engine.model import Failure, Stack
from chalicelib.engine.scope import Reader
from chalicelib.resources.contract import Failed
from chalicelib.template.problems import Path, Problem, TemplateError, dotted
from chalicelib.template.unknown import has_unknown


def build(run: Round, stack: Stack) -> bool:
    """Whether every resource is settled. A failure is left in `stack.failure`."""
    tree = run.tree
    held = tree.memo.get(("settled", stack.id))
    if not held or held[0] != stack.run:
        if not _ready(run, stack):
            return False
        held = tree.memo["settled", stack.id] = (stack.run, _held(run, stack))
    settled: set[str] = held[1]
    order = graph.ordered(tree, stack)
    for name, needs in order.items():
        if stack.failure:
            return False
        if name not in settled and settled.issuperset(needs):
            if _converge(run, stack, name, needs):
                settled.add(name)
            run.checkpoint()
    return not stack.failure and len(settled) == len(order) and _outputs_ready(run, stack)


def _held(run: Round, stack: Stack) -> set[str]:
    return {name for name in (stack.spec.held if stack.spec else ()) if name in graph.ordered(run.tree, stack)}


def _ready(run: Round, stack: Stack) -> bool:
    """What must hold before any resource is touched."""
    operations.describe(run, stack)
    bound = blueprints.blueprint(run.tree, stack)
    if run.report:
        run.report.warnings += [*bound.template.warnings, *bound.warnings]
    for version in run.tree.resources(stack):
        if version.name not in bound.resources and version.made and not (version.external or version.ghost):
            deciding.check_unprotected(run, f"{version.name} would be deleted")
    root = run.tree.root
    if not (root and root.busy and root.action != "ROLLBACK" and root.started <= stack.started):
        return True  # A rollback or a scaling must not depend on what its parameters once named.
    reader = Reader(run.tree, run.now, run.report, since=stack.started if stack.parent else None)
    problems: list[Problem] = []
    for name, kind, value in bound.custom_constraints:
        if not has_unknown(value) and not run.tree.with_id(str(value)):
            try:
                targets.look_up_at(reader, stack, ("parameters", name), kind, str(value))
            except TemplateError as error:
                problems += [
                    dataclasses.replace(each, message=f"Parameter '{name}' is invalid: {each.message}")
                    for each in error.problems
                ]
    if problems:
        raise TemplateError(*problems)
    return not targets.ask(run, reader)


def _converge(run: Round, stack: Stack, name: str, needs: list[str]) -> bool:
    tree = run.tree
    try:
        return converging.converge(run, stack, name, [each for need in needs if (each := tree.current(stack, need))])
    except (Failed, TemplateError) as error:
        if run.report:
            report(run, stack, error, ("resources", name))
            run.report.faulty.add((stack.id, name))
            _abandon_dry(run, stack, name)
            return True
        _blame(run, stack, name, error)
        return False


def _abandon_dry(run: Round, stack: Stack, name: str) -> None:
    if (version := run.tree.current(stack, name)) and version.step:
        version.step = None
        run.touch(version)
        if child := run.tree.child(version):
            child.status = "FAILED"


def _as_in_a_group(run: Round, stack: Stack, problem: Problem) -> tuple[Problem, Path] | None:
    """Heat's form for a bad property in a member's template, with the path above it. Heat's tests match on it."""
    nested = [each for each in run.tree.lineage(stack) if each.spec][::-1]
    in_member = stack.spec and stack.spec.file and any(each.spec and each.spec.generated for each in nested)
    if not in_member or problem.path[2:3] != ("properties",) or len(problem.path) < 4:
        return None
    labels = (f"{each.owner_name}<{(each.spec and each.spec.file) or 'nested_stack'}>" for each in nested)
    message = f": {problem.message}, in {dotted(problem.path[2:])}"
    above = tuple(part for label in labels for part in ("resources", label))
    return dataclasses.replace(problem, path=problem.path[:2], message=message), above


def _within(problem: Problem, here: Path) -> bool:
    """CloudFormation writes its sections' names with a capital."""
    return bool(problem.path) and (str(problem.path[0]).lower(), *problem.path[1:2]) == here


def _blame(run: Round, stack: Stack, name: str, error: Failed | TemplateError) -> None:
    """A resource that could not even begin fails like one that did."""
    here = ("resources", name)
    if isinstance(error, Failed):
        failure = Failure(error.kind, "", str(error))
    else:
        inner = [
            dataclasses.replace(each, path=each.path[2:]) if _within(each, here) else each for each in error.problems
        ]
        first = dataclasses.replace(inner[0], path=())
        failure = Failure(first.kind, dotted(inner[0].path), "\n".join(map(str, [first, *inner[1:]])))
    version = run.tree.current(stack, name)
    if version is None:
        with contextlib.suppress(Failed, TemplateError):
            definition = blueprints.blueprint(run.tree, stack).resources[name]
            version = converging.fresh_version(run, stack, targets.identify(run, stack, definition, ()))
    refused = failure.kind in ("ResourceActionRestricted", "StackProtected")
    if version and refused:  # Nothing was done to it, so its status stands.
        actions.note(run, version, failure.message, "UPDATE", "FAILED")
    if version and not (version.step or refused):
        version.run = stack.run
        begun = "ADOPT" if stack.action == "ADOPT" else "CREATE"
        actions.blame(run, stack, version, "UPDATE" if version.made else begun, failure)
    else:
        stack.failure = Failure(failure.kind, dotted((*here, failure.path)).rstrip("."), failure.message)
        run.touch(stack)


def report(run: Round, stack: Stack, error: Failed | TemplateError, here: Path = (), *, fatal: bool = True) -> None:
    """In a dry run, note each problem with its full path from the root."""
    assert run.report
    above: Path = ()
    for each in run.tree.lineage(stack):
        if each.parent:
            above = ("resources", each.owner_name, *above)
            parent = blueprints.blueprint(run.tree, run.tree.stacks[each.parent])
            unused = each.spec and each.spec.weight == 0
            fatal = fatal and not (unused or parent.resources[each.owner_name].uncertain)
    try:
        template = blueprints.template(run.tree, stack)
        fatal = fatal and not (
            here[:1] == ("resources",) and blueprints.blueprint(run.tree, stack).resources[str(here[1])].uncertain
        )
    except TemplateError:
        template = None
    for problem in error.problems if isinstance(error, TemplateError) else [Problem(str(error), kind=error.kind)]:
        if template and not problem.path and not problem.line:
            placed = template.problem(here, problem.message, problem.hint, problem.kind)
            problem = dataclasses.replace(placed, late=problem.late, stands_for=problem.stands_for)
        elif here and not _within(problem, here):  # It lies in the template that this resource nests.
            problem = dataclasses.replace(problem, path=(*here, *problem.path))
        problem, prefix = _as_in_a_group(run, stack, problem) or (problem, above)
        message, hint = masking.reason(run.tree, stack, problem.message), masking.mask(run.tree, stack, problem.hint)
        problem = dataclasses.replace(problem, path=(*prefix, *problem.path), message=message, hint=hint)
        (run.report.problems if fatal else run.report.warnings).append(problem)


def _outputs_ready(run: Round, stack: Stack) -> bool:
    """Read live attributes once more, for when the API cannot. In a dry run, check the outputs."""
    if stack.parent and not run.report:
        return True
    remote = (
        [each.settled for each in run.tree.versions.values() if not actions.kind_of(each).local]
        if not run.report
        else []
    )
    if not (remote or run.report):
        return True
    reader = Reader(run.tree, run.now, run.report, since=max([stack.started, *remote]) if remote else None)
    for name in blueprints.blueprint(run.tree, stack).outputs:
        try:
            reader.output(stack, name)
        except TemplateError as error:
            if run.report:  # Any other fault is the output's own, and fails nothing.
                report(run, stack, error, ("outputs", name), fatal=error.problems[0].kind == "InvalidTemplateAttribute")
    return not targets.ask(run, reader)

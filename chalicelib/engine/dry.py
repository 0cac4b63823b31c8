"""Validations and previews: the same rules on a tree that is thrown away, with UNKNOWN for what does not exist."""

from __future__ import annotations

import dataclasses
import time

from chalicelib.engine import plan, sizes, stacks
from chalicelib.engine.journal import Round
from chalicelib.engine.model import Source, Wanted
from chalicelib.engine.report import Report
from chalicelib.engine.tree import Tree
from chalicelib.settings import settings
from chalicelib.signing import Signer
from chalicelib.template.problems import Problem

_PROPOSED = "proposed"


def empty(wanted: Wanted) -> Tree:
    def no_source(source: str) -> Source:
        raise KeyError(source)

    return Tree(wanted, no_source, Signer(lambda _: b"a dry run hands out nothing", 0))


def validate(wanted: Wanted, source: Source, *, allow_missing: bool = False) -> tuple[Tree, Report]:
    """Every problem that shows without the cloud, trying one member of each group."""
    tree = empty(wanted)
    if allow_missing:
        tree.memo["allow_missing"] = True
    return tree, _run(tree, dataclasses.replace(wanted, tags=[]), source, Report(validating=True))


def preview(tree: Tree, wanted: Wanted, source: Source) -> Report:
    """What a create or an update would do. The tree is of no further use."""
    return _run(tree, wanted, source, Report(validating=False))


def _run(tree: Tree, wanted: Wanted, source: Source, report: Report) -> Report:
    now, root, stored = time.time(), tree.root, tree.source
    tree.source = lambda name: source if name == _PROPOSED else stored(name)
    tree.wanted = dataclasses.replace(
        wanted,
        action="UPDATE" if root else "CREATE",
        generation=root.generation + 1 if root else 1,
        source=_PROPOSED,
        at=now,
        disable_rollback=True,
        converge=False,
        cancel=False,
        adopt={},
    )
    _let_finish(tree)
    run = Round(tree, now, stacks.advance, report)
    stacks.take_request(run)
    plan.settle(run)
    _count(run, report)
    report.problems, report.warnings = list(dict.fromkeys(report.problems)), list(dict.fromkeys(report.warnings))
    return report


def _let_finish(tree: Tree) -> None:
    """Work in progress is taken as failed, which can only make the preview more cautious."""
    tree.out.clear()
    for version in list(tree.active.values()):
        if version.step and not version.step.quiet:
            version.status = "FAILED"
        version.step = None
        tree.index(version)
    for stack in tree.stacks.values():
        if stack.busy:
            stack.status = "FAILED"


def _count(run: Round, report: Report) -> None:
    report.resources = sum(sizes.weight(run, each) * len(run.tree.resources(each)) for each in run.tree.stacks.values())
    if report.resources > (limit := settings().max_resources):
        message = f"Maximum resources per stack exceeded: {report.resources} where {limit} are allowed."
        report.problems.append(Problem(message, kind="RequestLimitExceeded"))

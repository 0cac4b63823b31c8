"""Run a validation or a preview. Each changes the tree that it is given, which is then of no further use."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from chalicelib.engine import gate
from chalicelib.engine.evaluate import sizes
from chalicelib.engine.preview import itinerary
from chalicelib.engine.preview.itinerary import Itinerary
from chalicelib.engine.preview.report import Question, Report
from chalicelib.engine.preview.sink import PreviewSink
from chalicelib.engine.round import Chance, Round
from chalicelib.engine.settle import settle
from chalicelib.engine.stack.take_up import take_up
from chalicelib.engine.state import requests
from chalicelib.engine.state.journal import Journal
from chalicelib.engine.state.lookups import Answered
from chalicelib.engine.state.requests import DesiredState, Source
from chalicelib.engine.state.stacks import Foresight, Phase
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tree import Deployment, Tree
from chalicelib.engine.state.versions import Taint
from chalicelib.limits import Limits
from chalicelib.resources.context import Mode
from chalicelib.resources.steps import Outcome
from chalicelib.resources.words import Action, Verb
from chalicelib.signing import Signer
from chalicelib.template import allowance
from chalicelib.template.problems import Problem
from chalicelib.template.values import scalars

_PROPOSED = "proposed"
_NO_SIGNER = Signer(lambda number: b"a validation hands out nothing", 0)


def validate(
    desired: DesiredState,
    source: Source,
    limits: Limits,
    chance: Chance,
    *,
    region: str = "",
    allow_missing: bool = False,
) -> tuple[Tree, Report]:
    """Every problem that shows without the cloud or a stored stack, trying one member of each group."""
    revision = replace(desired.revision, number=1, request=requests.Create(), protected=False)
    tree = Tree(replace(desired, revision=revision), {}, Deployment(_NO_SIGNER, limits, region))
    tree.allow_missing = allow_missing
    return tree, _request(tree, source, chance, Mode.VALIDATION)


def preview(
    tree: Tree,
    source: Source | None,
    chance: Chance,
    contested: frozenset[str] = frozenset(),
    surveys: Mapping[str, Outcome] | None = None,
) -> Report:
    """What the tree's newest request would do. `source` is that request's, if it comes with one.

    If the report has `contested` claims that were not given here, its entries may be wrong: run it again with them.
    Likewise for `enquiries`, whose outcomes are given as `surveys`.
    """
    return _request(tree, source, chance, Mode.PREVIEW, contested, surveys)


def foresee(tree: Tree, now: float, chance: Chance) -> tuple[Report, Itinerary]:
    """What the rest of the root's operation would do. This one leaves the tree as it is."""

    def run(moves: Itinerary, contested: frozenset[str] = frozenset()) -> Report:
        scratch = tree.copy()
        _forget_work(scratch, keep_root=True)
        scratch.root.operation.rolls_back, scratch.root.operation.terms.contract = False, None
        scratch.root.operation.terms.journeys = moves.journeys
        return _run(_round(scratch, now, chance, Mode.PREVIEW, wishing=wishing), contested)

    wishing, moves = itinerary.may_move(tree), Itinerary()
    report = run(moves)
    # A move may open a nested stack to view, which has moves of its own.
    for _ in range(tree.deployment.limits.max_nesting if wishing else 0):
        before, moves = moves, itinerary.draw_up(tree, report)
        if moves.journeys == before.journeys:
            break
        report = run(moves)
    if contested := report.contested:  # That is found only after one of the two has been made to give way.
        report = run(moves, frozenset(contested))
        report.contested = contested
    return report, moves


def ids_in_use(tree: Tree) -> set[str]:
    """Every short text in the stored resources' properties, which includes each id that they name."""
    return {
        text
        for version in tree.versions.values()
        for _, text in scalars(version.props)
        if isinstance(text, str) and len(text) <= 36
    }


def on_pinned_names(tree: Tree, questions: Mapping[str, Question]) -> dict[str, Question]:
    """The questions about a name for which some stored resource has an id already."""
    pinned = {key for version in tree.versions.values() for key in version.names} if questions else set()
    return {key: each for key, each in questions.items() if f"{each.lookup.category}|{each.lookup.name}" in pinned}


def _request(
    tree: Tree,
    source: Source | None,
    chance: Chance,
    mode: Mode,
    contested: frozenset[str] = frozenset(),
    surveys: Mapping[str, Outcome] | None = None,
) -> Report:
    revision = replace(tree.desired.revision, options=replace(tree.desired.revision.options, disable_rollback=True))
    if isinstance(revision.request, requests.Adopt):
        revision = replace(revision, request=requests.Create())
    if source:
        sources: Any = tree.sources
        tree.sources, revision = ChainMap({_PROPOSED: source}, sources), replace(revision, source=_PROPOSED)
    tree.desired = replace(tree.desired, revision=revision)
    if not (isinstance(revision.request, requests.Update) and revision.request.returns_to is not None):
        _take_imports_as_kept(tree)
    _forget_work(tree, keep_root=False)
    rnd = _round(tree, revision.at, chance, mode, surveys=surveys)
    take_up(rnd, [revision])
    moves = Itinerary()
    if tree.root.operation.phase is Phase.PLANNING and itinerary.may_move(tree):
        _, moves = foresee(tree, revision.at, chance)
        tree.root.operation.terms.journeys = moves.journeys
    report = _run(rnd, contested)
    report.problems[:0] = moves.problems
    return report


def _round(
    tree: Tree,
    now: float,
    chance: Chance,
    mode: Mode,
    *,
    wishing: bool = False,
    surveys: Mapping[str, Outcome] | None = None,
) -> Round:
    def enough() -> bool:
        allowance.check()
        return False

    sink = PreviewSink(mode, ids_in_use(tree), surveys or {}, wishing=wishing)
    return Round(tree, now, chance, Journal(tree, lambda records, events: False), sink, enough)


def _run(rnd: Round, contested: frozenset[str] = frozenset()) -> Report:
    tree, sink = rnd.tree, rnd.sink
    assert isinstance(sink, PreviewSink)
    if tree.root.busy:
        operation = tree.root.operation
        operation.phase = Phase.FORWARD if operation.phase is Phase.PLANNING else operation.phase
        operation.revocation = Answered(None)
        operation.foresight = Foresight(contested)
    settle(rnd, lambda: None)
    sink.conclude(rnd)
    report = sink.report
    report.resources = sum(sizes.weight(tree, stack) * len(tree.resources(stack)) for stack in tree.stacks.values())
    if report.resources > (limit := tree.deployment.limits.max_resources):
        message = f"Maximum resources per stack exceeded: {report.resources} where {limit} are allowed."
        report.problems.append(Problem(message, kind="RequestLimitExceeded"))
    report.problems, report.warnings = list(dict.fromkeys(report.problems)), list(dict.fromkeys(report.warnings))
    return report


def _take_imports_as_kept(tree: Tree) -> None:
    """The operation under way may complete before this request comes, and what it has imported is then the stack's."""
    if tree.stacks and tree.running and tree.running.action in (Action.CREATE, Action.UPDATE):
        for version in tree.versions.values():
            if version.physical.exists and gate.is_on_trial(tree, version) and not gate.is_garbage(tree, version):
                version.physical.imported = tree.baseline.built.revision if tree.baseline.built else 0


def _forget_work(tree: Tree, *, keep_root: bool) -> None:
    """Work in progress is taken as failed, which can only make the preview more cautious."""
    for batch in list(tree.batches.values()):
        tree.remove(batch)
    tree.timers, tree.health.running = {}, None
    for version in tree.versions.values():
        version.physical.unknown_until = version.physical.unknown_until and 0.0
        if (step := version.step) and not step.background:
            version.latest.status, version.latest.operation = Status.FAILED, None
            if step.verb is Verb.DELETE:
                version.physical.taint = Taint.HALF_DELETED
        version.step = None
    for stack in tree.stacks.values():
        stack.metadata_stale = False
        if stack.busy and not (keep_root and stack is tree.root):
            stack.operation.phase = Phase.FAILED

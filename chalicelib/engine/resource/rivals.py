"""Clear the way for a create or an update, by the claims of `resources/claims.py`.

A *rival* has a claim that the resource needs. A *dependent* relies on a claim that the resource, or a rival, is about
to give up. Either gives way: it releases the claim if its type can lend, and is deleted early if it cannot. One that
the template keeps comes back at its own turn, and in case that is past, every resource gets another
(`stack/revisit.py`).

A fact that another resource wants too is never undone. The last to hold it does that.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from chalicelib.engine import gate
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.resource import delete, nested, planned, steps
from chalicelib.engine.resource.nested import Work
from chalicelib.engine.round import Round
from chalicelib.engine.state.decisions import Target
from chalicelib.engine.state.stacks import Foresight, Phase, Revisit, Stack
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Loan, Role, Step, Version
from chalicelib.resources.claims import Claim, Claiming, Kind, Reliant
from chalicelib.resources.contract import Failed
from chalicelib.resources.protocols import Lending
from chalicelib.resources.words import Action, Verb


@dataclass(frozen=True)
class Room:
    """What the step that follows must be told."""

    released: frozenset[str] = frozenset()  # What it has let go of, and is not to have again.
    shared: frozenset[str] = frozenset()
    lingering: tuple[Claim, ...] = ()
    going: tuple[Claim, ...] = ()

    def enter(self, rnd: Round, version: Version, step: Step) -> None:
        physical = version.physical
        step.shared, step.claims, physical.lingering = self.shared, self.going, self.lingering
        if physical.loan:
            physical.loan = Loan(physical.loan.parts, self.released)
        rnd.holdings.note(version)


def foresight(tree: Tree) -> Foresight | None:
    """None while no resource that the template keeps may be disturbed."""
    return tree.running.foresight if tree.running and tree.running.phase is Phase.FORWARD else None


def has_claims(tree: Tree, stack: Stack, target: Target) -> bool:
    """In a root's first operation there is nothing old that could be in the way."""
    return (
        isinstance(target.resource_type, Claiming | Reliant)
        and max(tree.root.operation.number, stack.operation.number) > 1
    )


def may_ask(rnd: Round, version: Version, other: Version, mine: Claim, theirs: Claim) -> bool:
    """Whether the other is to give that claim up. If the template gives it to both, the cloud has the last word."""
    tree, seen = rnd.tree, foresight(rnd.tree)
    if gate.is_garbage(tree, other):
        return True
    if seen is None or theirs.key in seen.contested or (theirs.chosen and not _lends(other, [theirs])):
        return False
    had_turn = other.latest.converged >= tree.root.operation.first or rnd.sink.has_decided(other)
    if (
        had_turn
        and not theirs.chosen
        and theirs in rnd.holdings.wanted(other, rnd.holdings.holder(other).props, other.requires)
    ):
        rnd.sink.contested(rnd, version, other, (mine, theirs))
        return False
    return True


def is_waiting(tree: Tree, version: Version) -> bool:
    """Whether it has stepped aside for a change that has yet to be made."""
    loan, number = version.physical.loan, tree.root.operation.number
    taker = tree.versions.get(loan.taker or "") if loan and loan.operation == number else None
    if taker and (taker.stack, taker.name) == (version.stack, version.name) and _failed_to_give_way(tree, version):
        return False  # Its successor needs a turn in which to fail.
    return bool(taker and taker.current and (taker.step or taker.latest.converged != number))


def _failed_to_give_way(tree: Tree, version: Version) -> bool:
    loan, latest = version.physical.loan, version.latest
    asked = loan is not None and loan.operation == tree.root.operation.number
    return asked and latest.status is Status.FAILED and latest.operation is not None


def make_room(rnd: Round, stack: Stack, version: Version, target: Target) -> Work[Room | None]:
    """None while something is still in the way."""
    tree, holdings, physical = rnd.tree, rnd.holdings, version.physical
    if not has_claims(tree, stack, target):
        return Room()
    if (owner := tree.owner(stack)) and gate.is_garbage(tree, owner):
        return None  # A superseded operation goes on in there until clean-up, and must take nothing more.
    wanted, held = holdings.wanted(version, target.props, target.requires), holdings.held(version)
    lent = physical.loan.parts if physical.loan else frozenset()
    taken = [each for each in wanted if each.part in lent or not any(map(each.same_as, held))]
    dropped = [each for each in held if not any(map(each.same_as, wanted))]

    released = {each.key for each in holdings.held(version, released_too=True)} - {
        each.key for each in (*held, *wanted)
    }
    asks, standing = _rivals(rnd, stack, version, taken)
    shared = released.union(standing, (each.key for each in physical.lingering))

    seen = foresight(tree)
    others = delete.kept_by_others(rnd, version, dropped, garbage_too=True)
    lingering = [each for each in dropped if each not in others and seen and each.key in seen.passed_on]
    left = {*others, *lingering}
    undone = [each for each in dropped if each not in left]
    way = _Way(rnd, version, stack.operation.deadline)
    if stale := [each for each in undone if each in physical.lingering]:  # Nobody has come for these.
        rnd.sink.claimed(rnd, version, (), stale)  # A preview may yet find that someone will.
        yield from way.give(version, stale)
        return None
    if asks and _earlier_work_may_rely(tree, version):
        return None
    clear = yield from way.clear_dependents(version, undone)
    for other_id, claims in asks.items():
        if rival := tree.versions.get(other_id):
            clear &= yield from way.give(rival, claims)
    if not clear or stack.operation.failure or (tree.running and tree.running.revisits.due is Revisit.NOW):
        return None
    rnd.sink.claimed(rnd, version, taken, dropped)
    shared = (shared - {each.key for each in undone}) | {each.key for each in left}
    return Room(frozenset(released), frozenset(shared), tuple(lingering), tuple(stranded(rnd, version)))


def _rivals(rnd: Round, stack: Stack, version: Version, taken: list[Claim]) -> tuple[dict[str, list[Claim]], set[str]]:
    """By version, what each rival is to give up. And the keys of the facts that another has made true already."""
    asks: dict[str, list[Claim]] = {}
    standing = set()
    for mine in (each for each in taken if each.is_exclusive and not each.chosen):
        for other, theirs in rnd.holdings.holders(stack.region, [mine]):
            if other is not version and mine.is_fact and mine.same_as(theirs):
                standing.add(mine.key)
            elif other is not version and may_ask(rnd, version, other, mine, theirs):
                asks.setdefault(other.id, []).append(theirs)
    return asks, standing


def _earlier_work_may_rely(tree: Tree, taker: Version) -> bool:
    """A call that an earlier operation began may be putting an object on a rival. Only its result will show that."""
    for each in tree.active.values():
        stack = tree.stacks[each.stack]
        earlier = not stack.busy or each.latest.operation != stack.operation.number
        changing = each.step and each.step.verb in (Verb.CREATE, Verb.UPDATE) and each.step.waiting is None
        if earlier and changing and each is not taker and isinstance(each.resource_type, Reliant):
            return True
    return False


def stranded(rnd: Round, version: Version) -> list[Claim]:
    """What the cloud chose to build it on, and clean-up is going to delete."""
    relied = rnd.holdings.relied_on(version)
    return [each for each in relied if each.kind is Kind.OBJECT and each.chosen and gate.is_going(rnd.tree, each.scope)]


def _lends(version: Version, claims: Iterable[Claim]) -> bool:
    resource_type, physical = version.resource_type, version.physical
    sound = physical.exists and not (physical.taint and (not version.current or physical.taint.is_beyond_use))
    return sound and isinstance(resource_type, Lending) and all(map(resource_type.lends, claims))


def _waits_for_clean_up(version: Version) -> bool:
    """A rollback may want data back. And what says what it relies on has given way already, if it had to."""
    return gate.holds_data(version) or isinstance(version.resource_type, Reliant)


class _Way:
    """Each method says whether it is done, and is called again until it is."""

    def __init__(self, rnd: Round, taker: Version, deadline: float) -> None:
        self._rnd, self._tree, self._taker, self._deadline = rnd, rnd.tree, taker, deadline
        self._visiting = {taker.id}

    def clear_dependents(self, version: Version, claims: list[Claim]) -> Work[bool]:
        tree, clear = self._tree, True
        relying: dict[str, list[Claim]] = {}
        for other, theirs in self._rnd.holdings.dependents(tree.stacks[version.stack].region, claims):
            if other.id not in self._visiting and (foresight(tree) or gate.is_garbage(tree, other)):
                relying.setdefault(other.id, []).append(theirs)
        for other_id, reliance in relying.items():
            if other_id in tree.versions:
                clear &= yield from self.give(tree.versions[other_id], reliance, dependent=True)
        return clear

    def give(self, version: Version, claims: list[Claim], *, dependent: bool = False) -> Work[bool]:
        rnd, tree = self._rnd, self._tree
        lending, garbage = _lends(version, claims), gate.is_garbage(tree, version)
        if version.step and (lending or not garbage):
            return False
        if not lending and (gate.is_retained(tree, version) or (dependent and gate.holds_data(version))):
            return True  # It stays, and the cloud will say what is in the way.
        held, parts = rnd.holdings.held(version), {each.part for each in claims}
        if not lending:
            withdrawn = [*held, Claim(Kind.OBJECT, version.physical.id or "")]
        else:
            withdrawn = [each for each in held if each in claims or (("" in parts or dependent) and each.part in parts)]
        self._visiting.add(version.id)
        clear = yield from self.clear_dependents(version, withdrawn)
        clear = clear and (lending or (yield from self._clear_garbage_on(version)))
        self._visiting.discard(version.id)
        if not clear:
            return False
        self._require_no_failure(version)
        if not lending:
            gate.require_unguarded(tree, version, f"It would be deleted to make way for {self._taker.name}")
            planned.require_deletion(tree, version)
        elif version is not self._taker:
            planned.require_release(tree, version, self._taker)
        if tree.running and not garbage and version is not self._taker:
            tree.running.disturb()
        if version is not self._taker:
            rnd.sink.gives_way(rnd, version, self._taker, claims)
        if not lending:
            return (yield from self._delete(version, garbage=garbage))
        yield from self._release(version, [*claims, *(withdrawn if "" in parts else ())], dependent=dependent)
        self._require_no_failure(version)
        return version.step is None

    def _release(self, version: Version, claims: list[Claim], *, dependent: bool) -> Work[None]:
        rnd, physical = self._rnd, version.physical
        before, taker = physical.loan or Loan(), self._taker.id if dependent else None
        parts = before.parts | {each.part for each in claims}
        physical.loan = Loan(parts, before.released, self._tree.root.operation.number, taker)
        reason = f"Making way for {self._taker.name}"
        step = steps.begin(rnd, version, Action.UPDATE, Verb.RELEASE, self._deadline, reason)
        step.claims = tuple(dict.fromkeys(claims))
        step.warranted = not (dependent or gate.is_retained(self._tree, version)) and gate.admits(rnd, version)
        rnd.journal.boundary()
        yield from nested.move(rnd, version)

    def _require_no_failure(self, version: Version) -> None:
        if _failed_to_give_way(self._tree, version):
            why = version.latest.failure.message if version.latest.failure else version.latest.reason
            raise Failed(f"{'/'.join(self._tree.path_of(version))} is in its way, and could not give way: {why}")

    def _clear_garbage_on(self, version: Version) -> Work[bool]:
        """What was built on it, and is going too, must go before it."""
        tree, doomed, waiting = self._tree, dict[str, Version](), [version]
        while waiting:
            for each in self._rnd.holdings.users_of(waiting.pop()):
                met = each.id in doomed or each.id in self._visiting
                if not met and gate.is_garbage(tree, each) and not any(map(_waits_for_clean_up, tree.within(each))):
                    doomed[each.id] = each
                    waiting.append(each)
        return (yield from self._clear(list(doomed.values())))

    def _delete(self, version: Version, *, garbage: bool) -> Work[bool]:
        rnd, tree = self._rnd, self._tree
        if not garbage:
            why = f"it is in the way of {self._taker.name}"
            if "replace" in blueprints.environment(tree, tree.stacks[version.stack]).restricted_actions(version.name):
                raise Failed(f"replace is restricted for {version.name}, and {why}.", "ResourceActionRestricted")
            gate.require_replaceable(rnd, version, why)
        version.role = Role.RETIRED
        loan, number = version.physical.loan or Loan(), tree.root.operation.number
        # Its stack may be at rest, and then nothing else tells a failure of this operation from an older one.
        if loan.operation != number:
            version.latest.operation = None
        if loan.operation != number or loan.taker is None:  # Two takers that each wrote their name would never rest.
            version.physical.loan = replace(loan, operation=number, taker=self._taker.id)
        return (yield from self._clear([version]))

    def _clear(self, doomed: list[Version]) -> Work[bool]:
        progress = yield from delete.clear(self._rnd, doomed, self._deadline)
        if progress.failure and not progress.busy:
            raise Failed(f"What is in its way could not be deleted: {progress.failure}")
        return progress.done

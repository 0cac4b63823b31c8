"""Give every resource another turn, when one has been disturbed after its own.

The order of a template says what is built on what. It does not say that a port must leave a subnet which it never
named, or come back after it has stepped aside. Such a resource needs a second turn, and so may whatever reads its
attributes. A revisit is the same operation under its next number. What is already right is found unchanged, so it costs
no call.
"""

from __future__ import annotations

from msgspec.structs import replace

from chalicelib.engine import gate
from chalicelib.engine.resource import delete, names, rivals
from chalicelib.engine.resource.nested import Work
from chalicelib.engine.round import Round
from chalicelib.engine.state.stacks import Revisits
from chalicelib.engine.state.versions import Loan, Version
from chalicelib.resources.claims import Consuming
from chalicelib.resources.contract import Failed
from chalicelib.resources.properties import with_defaults
from chalicelib.resources.protocols import Lending

MOST = 6


def ready_to_clean(rnd: Round) -> Work[bool]:
    """Call once the root is built. Whether clean-up would now take nothing from under what stays."""
    tree, operation = rnd.tree, rnd.tree.root.operation
    if operation.foresight is None:
        return True
    garbage = {each.id: each for each in tree.versions.values() if gate.is_garbage(tree, each)}
    rescued = set(operation.foresight.rescued)
    for version in [each for each in tree.versions.values() if each.id not in garbage]:
        physical = version.physical
        if physical.lingering:
            taken_over = delete.kept_by_others(rnd, version, physical.lingering)
            physical.lingering = tuple(each for each in physical.lingering if each not in taken_over)
        if physical.lingering:
            operation.foresight = replace(operation.foresight, passed_on=frozenset())
            operation.disturb()
        # Once is enough. What it stores afterwards may lag, and in a preview it always does.
        may_be_stranded = isinstance(version.resource_type, Lending) and version.id not in operation.foresight.rescued
        if garbage and may_be_stranded and (going := rivals.stranded(rnd, version)):
            physical.loan = Loan(frozenset(each.part for each in going))
            rescued.add(version.id)
            operation.disturb()
        if garbage and names.outdated(rnd, version):
            operation.disturb()
        rnd.journal.boundary()
    progress = yield from delete.clear(
        rnd, [each for each in garbage.values() if _consumes(rnd, each)], operation.deadline
    )
    if progress.failure and not progress.busy:
        raise Failed(progress.failure.message, progress.failure.error)
    if progress.done and operation.revisits.due:
        operation.foresight = replace(operation.foresight, rescued=frozenset(rescued))
        begin(rnd)
        return False
    return progress.done


def begin(rnd: Round) -> None:
    operation = rnd.tree.root.operation
    if operation.revisits.made == MOST:
        raise Failed("The template's resources keep taking what others among them need.", "Conflict")
    operation.number, operation.revisits = operation.number + 1, Revisits(operation.revisits.made + 1)


def _consumes(rnd: Round, version: Version) -> bool:
    """Whether deleting it takes an object that the template keeps. That must be made again before clean-up."""
    tree, resource_type = rnd.tree, version.resource_type
    if not isinstance(resource_type, Consuming) or gate.is_retained(tree, version):
        return False
    consumed = map(tree.owner_of, resource_type.consumes(with_defaults(resource_type.properties, version.props)))
    return any(each and not gate.is_garbage(tree, each) for each in consumed)

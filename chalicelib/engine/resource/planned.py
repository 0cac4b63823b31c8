"""Hold an operation to the saved plan that it applies. Whatever would exceed the plan fails before it is begun."""

from __future__ import annotations

from chalicelib.engine import gate
from chalicelib.engine.state.decisions import Change, Decision
from chalicelib.engine.state.plans import Contract, Permit
from chalicelib.engine.state.stacks import Cause, Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Role, Version
from chalicelib.resources.contract import Failed
from chalicelib.resources.nesting import NestedType

EXCEEDED = "PlanExceeded"


def contract_of(tree: Tree, stack: Stack) -> Contract | None:
    """A group that scales meanwhile is no part of the plan."""
    contract = tree.running.terms.contract if tree.running else None
    if contract and any(each.busy and each.operation.cause is Cause.SCALING for each in tree.lineage(stack)):
        return None
    return contract


def require_decision(tree: Tree, stack: Stack, name: str, decision: Decision) -> None:
    contract, version = contract_of(tree, stack), decision.version
    if contract is None or decision.change is Change.UNCHANGED or (version and gate.is_own(tree, version)):
        return
    if decision.change is Change.UPDATED:
        assert version
        if isinstance(version.resource_type, NestedType):
            return  # Every update visits it. What is inside is asked for itself.
        wanted = Permit(properties=decision.changed, erases=decision.erases)
        what = f"have {', '.join(sorted(decision.changed))} changed" if decision.changed else "be updated"
    elif decision.imports:
        wanted, what = Permit(), "be imported"
    elif version and version.physical.exists:
        wanted, what = Permit(makes=True, replaces=True), f"be replaced, because {decision.why}"
    else:
        wanted, what = Permit(makes=True), "be created"
    if not contract.allows(place := (*tree.path(stack), name), wanted):
        raise _exceeded(place, what)


def require_deletion(tree: Tree, version: Version) -> None:
    contract = contract_of(tree, tree.stacks[version.stack])
    of_value = version.begun and version.role is not Role.COPY and not gate.is_own(tree, version)
    if contract and of_value and version.id not in contract.deletes:
        raise _exceeded(tree.path_of(version), "be deleted")


def require_release(tree: Tree, version: Version, taker: Version) -> None:
    contract, place = contract_of(tree, tree.stacks[version.stack]), tree.path_of(version)
    if contract and not (version.id in contract.deletes or gate.is_own(tree, version)):
        journey = tree.root.operation.terms.journeys.get(version.id)
        if not contract.allows(journey.end if journey else place, Permit()):
            raise _exceeded(place, f"have to make way for {taker.name}")


def _exceeded(place: tuple[str, ...], what: str) -> Failed:
    return Failed(f"{'/'.join(place)} would {what}, and the saved plan does not say so. Plan again.", EXCEEDED)

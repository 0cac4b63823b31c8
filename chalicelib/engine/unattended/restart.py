"""A restart: delete a resource and what depends on it, and create them again.

The template's author has chosen to lose the resource that the restarter names, and no other. So a dependent that holds
data stays, and is updated to use what is made anew.
"""

from __future__ import annotations

from chalicelib.engine import door, gate, operations
from chalicelib.engine.resource import delete
from chalicelib.engine.round import Round
from chalicelib.engine.state.stacks import Cause, Restart
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.versions import Version
from chalicelib.resources.words import Action


def restart(rnd: Round, first: Version, trigger: str) -> str | None:
    """Begin it, or else say why not. `trigger` is what asks for it, in words."""
    tree, stack = rnd.tree, rnd.tree.stacks[first.stack]
    if not (verdict := door.ask(door.Entrant.RESTART, tree.root, tree.desired)).starts:
        return verdict.why
    if any(each.busy for each in tree.lineage(stack)):
        return "the stack is busy"
    if stack.parent and stack.operation.status is Status.FAILED and stack.operation.cause is Cause.SCALING:
        return "the group's last change of size did not complete"
    if first.physical.released:
        return f"{first.name} has been moved to the stack {first.physical.released.name}"
    if why := gate.why_undeletable(tree, tree.within(first)):
        return why
    victims = {first.id}
    for version, needs in reversed(list(delete.last_first(tree.resources(stack)))):
        kept = (
            each.physical.released or gate.holds_data(each) or gate.guard_of(tree, each)
            for each in tree.within(version)
        )
        if not victims.isdisjoint(needs) and not version.physical.unnamed and not any(kept):
            victims.add(version.id)
    forget_lookups(rnd)
    intent, reason = Restart(frozenset(victims)), f"Restarting {first.name}"
    operation = operations.start(rnd, stack, Action.UPDATE, Cause.RESTART, rnd.now + tree.timeout, intent, reason)
    operation.warrant, operation.draft.trigger = frozenset(each.id for each in tree.within(first)), trigger
    return None


def forget_lookups(rnd: Round) -> None:
    """Call before unattended work. The last operation may have been months ago, and a name may mean another object
    now."""
    if not any(stack.busy for stack in rnd.tree.stacks.values()):
        rnd.tree.lookups.replies = {}

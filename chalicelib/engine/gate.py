"""The one gate out: may this be destroyed?

A template can be applied again, but data cannot be made again. So no step deletes or erases an object that holds data
unless one of these covers it:

    A user's request      What its preview lists as deleted, replaced or erased. The driver runs that preview as it
                          takes the request up, and stores the result as the operation's *warrant*. A delete covers all.
    Undoing an operation  What that operation made, and what its warrant had named.
    Scaling               The members that it removes.
    A restart             The resource that the restarter names.
    A repair              What is already gone. Anything else only with the stack's tag for that.

Objects that hold no data need no such cover, except on a protected stack or with the control `protect`. A step that the
gate lets through is marked `warranted`, and `cloud/destructive.py` refuses the calls of any other, so a type cannot go
round this.
"""

from __future__ import annotations

from collections.abc import Iterable

from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.round import Round
from chalicelib.engine.state.stacks import Cause, Phase, Removal, Repair
from chalicelib.engine.state.tags import PROTECTED, REPAIR_DATA
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Role, Taint, Version
from chalicelib.resources.contract import Failed
from chalicelib.resources.protocols import HoldsData
from chalicelib.resources.words import Action
from chalicelib.template.problems import TemplateError

GUARDED = "ResourceProtected"


def holds_data(version: Version) -> bool:
    """An object whose create never finished has been given to nobody, so nothing of value is in it."""
    physical = version.physical
    return version.role is Role.COPY or (
        physical.exists and not physical.external and isinstance(version.resource_type, HoldsData)
    )


def lets_go(tree: Tree, version: Version) -> bool:
    """Whether deleting the version only forgets it, and leaves its object in the cloud."""
    if version.physical.external or version.declared.deletion_policy == "Retain":
        return True
    if is_on_trial(tree, version):
        return True
    stack = tree.stacks[version.stack]
    if stack.busy and isinstance(stack.operation.intent, Removal) and stack.operation.intent.abandon:
        return True
    owner = tree.owner(stack)
    # A nested stack that stays deletes its own old versions, whatever is to become of that stack one day.
    return bool(owner and stack.operation.action is Action.DELETE and lets_go(tree, owner))


def is_on_trial(tree: Tree, version: Version) -> bool:
    """Whether it was imported after the template that was last built, or after the one that is being returned to."""
    physical = version.physical
    if not (physical.imported and physical.exists):
        return bool(physical.imported)
    returns_to, built = tree.running.terms.returns_to if tree.running else None, tree.baseline.built
    kept = returns_to if returns_to is not None else built.revision if built else 0
    return physical.imported > kept and not version.physical.unnamed


def is_travelling(tree: Tree, version: Version) -> bool:
    """Whether the root's operation has yet to bring it to another resource."""
    running = tree.running
    forward = running and running.phase is not Phase.CLEANING
    return bool(
        running and forward and version.id in running.terms.journeys and version.physical.arrived != running.first
    )


def is_spared(tree: Tree, version: Version) -> bool:
    """Whether it stays although no template names it where it is, even if the stack that holds it goes."""
    deleting = tree.root.operation.action is Action.DELETE
    return (version.physical.unnamed and version.current and not deleting) or is_travelling(tree, version)


def is_garbage(tree: Tree, version: Version) -> bool:
    """Whether the root no longer wants it. What is in a nested stack that an update has yet to reach is still
    wanted."""
    for each in _with_owners(tree, version):
        if is_spared(tree, each):
            return not each.current
        if _is_dropped(tree, each):
            return True
    return False


def is_going(tree: Tree, physical_id: str) -> bool:
    """Whether the object is this root's, and is to be deleted by work that is under way."""
    version = tree.owner_of(physical_id)
    return bool(version and is_garbage(tree, version) and not is_retained(tree, version))


def is_retained(tree: Tree, version: Version) -> bool:
    """As `lets_go`, also before the delete of a nested stack that holds it has begun."""
    return any(
        lets_go(tree, each) and (each is version or is_garbage(tree, each)) for each in _with_owners(tree, version)
    )


def _with_owners(tree: Tree, version: Version) -> list[Version]:
    return [version, *filter(None, map(tree.owner, tree.lineage(tree.stacks[version.stack])))]


def _is_dropped(tree: Tree, version: Version) -> bool:
    stack = tree.stacks[version.stack]
    if not version.current or (stack.busy and stack.operation.action is Action.DELETE):
        return True
    try:
        return version.name not in blueprints.blueprint(tree, stack).resources
    except TemplateError:  # Its stack fails when it is reached.
        return False


def is_own(tree: Tree, version: Version) -> bool:
    """Whether the root's operation made it, or one that this has superseded or is undoing."""
    return bool(tree.running and version.origin.operation >= tree.running.since and not version.physical.imported)


def admits(rnd: Round, version: Version) -> bool:
    """Whether the data of this one version, if it has any, may be destroyed now."""
    if not holds_data(version) or version.role is Role.COPY or rnd.sink.warrants(rnd, version):
        return True  # A copy is only ever deleted because a user asked for just that.
    tree = rnd.tree
    if is_own(tree, version):
        return True
    for stack in tree.lineage(tree.stacks[version.stack]):
        operation = stack.operation
        everything = operation.cause is Cause.REQUEST and operation.action is Action.DELETE
        opted_in = isinstance(operation.intent, Repair) and operation.intent.may_lose_data
        if operation.busy and (everything or opted_in or version.id in operation.warrant):
            return True
    return False


def require(rnd: Round, version: Version, what: str) -> None:
    """Raises Failed unless the version's data may be destroyed. `what` would do that: "It would be erased"."""
    if admits(rnd, version):
        return
    running = rnd.tree.running
    if running and running.cause is Cause.REPAIR:
        remedy = f"The tag {REPAIR_DATA} allows a repair to do that"
    else:
        remedy = "No plan named that. Update the stack to see it in a plan, and to have it done"
    raise Failed(f"{what}, and {'/'.join(rnd.tree.path_of(version))} holds data. {remedy}.", "DataProtected")


def require_replaceable(rnd: Round, version: Version, why: str) -> None:
    """Asked before the successor is made, so that a refusal leaves everything as it was."""
    what = f"It would be replaced, because {why}"
    require_unprotected(rnd, what)
    tree = rnd.tree
    inside = list(tree.within(version))
    spared = {inner.id for each in inside[1:] if is_spared(tree, each) for inner in tree.within(each)}
    for each in (each for each in inside if each.id not in spared):
        require_unguarded(tree, each, what)
        if not (lets_go(tree, version) or lets_go(tree, each)):
            require(rnd, each, what)


def require_unprotected_garbage(rnd: Round, garbage: Iterable[Version]) -> None:
    """Asked before clean-up. An earlier operation may have left garbage, or a nested stack that it half made."""
    tree = rnd.tree
    for version in garbage if tree.running and tree.running.terms.protected else ():
        for each in () if lets_go(tree, version) else tree.within(version):
            valuable = holds_data(each) and each.role is not Role.COPY and each.physical.taint is not Taint.MISSING
            if valuable and not (lets_go(tree, each) or is_own(tree, each)) and is_garbage(tree, each):
                require_unprotected(rnd, f"{'/'.join(tree.path_of(each))} would be deleted")


def require_unprotected(rnd: Round, what: str) -> None:
    if rnd.tree.running and rnd.tree.running.terms.protected:
        remedy = f"Remove its tag {PROTECTED}, in an update of its own, to allow that"
        raise Failed(f"{what}, but the stack is protected. {remedy}.", "StackProtected")


def guard_of(tree: Tree, version: Version) -> Version | None:
    """The resource whose control `protect` covers this version's object: its own, or a stack that holds it."""
    physical, busy = (
        version.physical,
        [each.operation for each in tree.lineage(tree.stacks[version.stack]) if each.busy],
    )
    chain = _with_owners(tree, version)

    def was_guarded(each: Version) -> bool:
        return any(each.id in operation.terms.guarded for operation in busy)

    guard = next((each for each in chain if each.declared.controls.protect or was_guarded(each)), None)
    if guard is None or not (version.current and physical.exists) or physical.external or is_own(tree, version):
        return None
    # A group's own policy is no request, and what is gone cannot be lost.
    scaling = any(each.cause is Cause.SCALING and not each.terms.guarded for each in busy)
    return None if scaling or physical.taint is Taint.MISSING else guard


def require_unguarded(tree: Tree, version: Version, what: str) -> None:
    if guard := guard_of(tree, version):
        remedy = "To allow that, turn it off in an update of its own"
        raise Failed(f"{what}, but {'/'.join(tree.path_of(guard))} has the control protect. {remedy}.", GUARDED)


def why_undeletable(tree: Tree, versions: Iterable[Version]) -> str | None:
    """A clause, to follow "because", if deleting these would delete an object that has the control `protect`."""
    for version in versions:
        if (guard := guard_of(tree, version)) and not any(lets_go(tree, each) for each in _with_owners(tree, version)):
            return f"{'/'.join(tree.path_of(guard))} has the control protect"
    return None

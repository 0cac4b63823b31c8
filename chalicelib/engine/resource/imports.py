"""Take over the object that a resource's `import_id` names, in place of making one.

The import itself changes nothing, and fails if only a replacement could make the object what the template says. What
differs otherwise is an ordinary update, which follows it. Until a template with the resource has been built, the object
is only on trial, and whatever would delete it lets it go (`gate.is_on_trial`).
"""

from __future__ import annotations

from msgspec.structs import replace

from chalicelib.engine import chronicle, gate
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.resource import steps
from chalicelib.engine.round import Round
from chalicelib.engine.state.decisions import Target
from chalicelib.engine.state.history import Effect
from chalicelib.engine.state.stacks import Cause, Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Taint, Version
from chalicelib.resources.owners import family
from chalicelib.resources.protocols import HoldsData
from chalicelib.resources.words import Action, Verb
from chalicelib.template.controls import KEY
from chalicelib.template.problems import TemplateError


def is_due(tree: Tree, stack: Stack, target: Target) -> bool:
    """Whether the resource is to get its object by an import."""
    wanted, running = target.declared.controls.import_id, tree.running
    if not (wanted and running) or wanted in running.terms.spent or running.action is Action.ADOPT:
        return False
    if any(each.busy and each.operation.cause not in (Cause.REQUEST, Cause.PARENT) for each in tree.lineage(stack)):
        return False
    for version in tree.named(stack, target.definition.name):
        physical = version.physical
        # An old template cannot be corrected, so where its object is gone it gets a new one.
        gone = running.terms.returns_to is not None and physical.imported and physical.taint is Taint.MISSING
        if gone or physical.released or (physical.exists and not physical.external):
            return False
    return True


def require_sense(tree: Tree, stack: Stack, target: Target) -> None:
    """Raises TemplateError for an `import_id` that could only be ignored."""
    wanted, name = target.declared.controls.import_id, target.definition.name
    if not wanted or not tree.running or tree.running.terms.returns_to is not None:
        return
    current, other, message = tree.current(stack, name), tree.owner_of(wanted), None
    if current and current.physical.exists and not current.physical.external:
        if wanted not in (current.physical.id, current.declared.controls.import_id):
            message = f"{name} has the object {current.physical.id} already. Import {wanted} under another name."
    elif other and (other.stack, other.name) != (stack.id, name) and _is_same_object(tree, other, target):
        message = f"{wanted} is the object of {'/'.join(tree.path_of(other))} already."
    if message:
        where = ("resources", name, "metadata", KEY, "import_id")
        raise TemplateError(blueprints.template(tree, stack).problem(where, message))


def _is_same_object(tree: Tree, other: Version, target: Target) -> bool:
    physical, resource_type = other.physical, target.resource_type
    going = gate.is_retained(tree, other) and gate.is_garbage(tree, other)
    held = (physical.exists or other.step) and not (physical.external or going)
    # One volume may have several attachments, which all have its id.
    is_object = resource_type.category or isinstance(resource_type, HoldsData)
    return bool(held and is_object) and family(other.resource_type) == family(resource_type)


def clear_way(rnd: Round, stack: Stack, target: Target) -> None:
    """Forget what only named the object: an import that failed, or the same as an external resource."""
    for version in rnd.tree.named(stack, target.definition.name):
        physical = version.physical
        named = physical.external or (physical.imported and not physical.exists)
        if named and version.step is None:
            steps.forget(rnd, version)


def begin(rnd: Round, stack: Stack, version: Version) -> None:
    tree, wanted = rnd.tree, version.declared.controls.import_id
    version.physical.imported, version.latest.converged = tree.baseline.revision, tree.root.operation.number
    steps.identify(rnd, version, wanted)
    steps.begin(rnd, version, Action.ADOPT, Verb.IMPORT, stack.operation.deadline, f"Importing {wanted}")
    chronicle.note(tree, version, Effect.IMPORTED)
    rnd.holdings.note(version)


def end_trials(rnd: Round) -> None:
    """Call before a root's clean-up, from when its template counts as built."""
    tree = rnd.tree
    for version in [each for each in tree.versions.values() if each.physical.imported]:
        if (
            version.physical.unnamed
            and version.name in blueprints.blueprint(tree, tree.stacks[version.stack]).resources
        ):
            owner = tree.owner(tree.stacks[version.stack])
            version.physical.unnamed = bool(owner and gate.is_garbage(tree, owner))
        elif gate.is_on_trial(tree, version) and gate.is_garbage(tree, version):
            version.declared = replace(version.declared, deletion_policy="Retain")
        rnd.journal.boundary()

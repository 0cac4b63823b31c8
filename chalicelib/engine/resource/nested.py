"""A resource that is a stack: start the nested stack's operation, and follow it to its end.

Moving that operation along is the business of the layer above, which would make a cycle if this one called it. So a
function that has to wait for a nested stack is a generator. It yields that stack, and when it is resumed the stack has
gone as far as it can for now. `Work[T]` is the type of such a function that returns T.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import TypeVar

from msgspec.structs import replace

from chalicelib.engine import operations
from chalicelib.engine.evaluate import blueprints, echoes, sizes
from chalicelib.engine.resource import steps
from chalicelib.engine.round import Round, failure_of
from chalicelib.engine.state import stack_ids
from chalicelib.engine.state.stacks import Cause, FromExport, Intent, Nesting, Phase, Stack
from chalicelib.engine.state.status import Failure
from chalicelib.engine.state.versions import Step, Version
from chalicelib.resources.contract import Failed
from chalicelib.resources.nesting import REDEFINED, Child, NestedType
from chalicelib.resources.properties import same
from chalicelib.resources.words import Action, Verb
from chalicelib.template.arguments import cut_item, would_be_cut
from chalicelib.template.problems import TemplateError

T = TypeVar("T")
Work = Generator[Stack, None, T]

# The owner's actions for which its type says what the stack should be. Any other is simply passed down.
_BUILDS = (Action.CREATE, Action.UPDATE, Action.ADOPT, Action.SCALE)


def is_nested(version: Version) -> bool:
    return isinstance(version.resource_type, NestedType)


def move(rnd: Round, version: Version) -> Work[None]:
    """Take any version's step as far as it goes without the cloud."""
    if version.step and version.step.verb is not Verb.NEST:
        steps.work(rnd, version)
    while (step := version.step) and step.verb is Verb.NEST:
        child = rnd.tree.child(version)
        if not step.launched:
            if (step.due or 0) > rnd.now:
                return
            _launch(rnd, version, step, child)
            continue
        assert child
        if child.busy:
            yield child
        if child.busy or version.step is not step:
            return
        _follow(rnd, version, step, child)


def interrupt(rnd: Round, version: Version, why: str) -> bool:
    """Abort a step, and with it the operation of the nested stack that it follows."""
    if (child := rnd.tree.child(version)) and child.busy:
        operations.stop(rnd, child)
    return steps.abort(rnd, version, why)


def _launch(rnd: Round, version: Version, step: Step, child: Stack | None) -> None:
    if step.action in _BUILDS:
        try:
            child = _build(rnd, version, step, child)
        except (Failed, TemplateError) as raised:
            fault = echoes.of_fault(raised, echoes.given_to(version))
            if not rnd.sink.absorbs(rnd, rnd.tree.stacks[version.stack], version.name, fault):
                steps.fail(rnd, version, failure_of(fault))
                return
            child = None
    elif child:
        operations.start(rnd, child, step.action, Cause.PARENT, step.deadline)
    if child is None:
        steps.finish(rnd, version)
    else:
        step.launched, step.due = True, None


def _build(rnd: Round, version: Version, step: Step, child: Stack | None) -> Stack | None:
    tree, resource_type = rnd.tree, version.resource_type
    assert isinstance(resource_type, NestedType)
    parent, scaling = tree.stacks[version.stack], step.action is Action.SCALE
    ctx = rnd.reader().writable(version)
    spec = resource_type.next_child(ctx)
    # Members whose turn has not come still have the old secrets.
    earlier = child.spec.marks if child and child.spec and spec.untouched else ()
    spec = replace(spec, marks=tuple(dict.fromkeys((*resource_type.handed_down(ctx), *earlier))))
    steps.keep(rnd, version, ctx)
    if spec.file is None and spec.text is None and spec.generated is None:
        rnd.sink.undecided(rnd, version)
        return None
    if parent.depth >= (limit := tree.deployment.limits.max_nesting):
        raise Failed(f"Recursion depth exceeds {limit}.", "RequestLimitExceeded")
    if not ctx.previewing:
        _refuse_cut_items(rnd, parent, spec)
    action = Action.UPDATE if child else Action.ADOPT if step.action is Action.ADOPT else Action.CREATE
    warrant = _removed_by_scaling(rnd, child, spec, step) if child and scaling else frozenset()
    if child is None:
        sizes.admit_child(tree, parent, spec, None)
        child = Stack(stack_ids.relative(tree.desired.root, rnd.chance.new_id()), ctx.physical_name(1000), rnd.now)
        child.nesting = Nesting(parent.id, version.id, version.name, version.type, parent.depth + 1, spec)
        version.physical.id = child.id
        tree.add(child)
    assert child.nesting
    if not _same(child.nesting.spec, spec):  # An equal spec keeps its blueprint.
        sizes.admit_child(tree, parent, spec, child.nesting.spec)
        child.nesting.spec = spec
    child.nesting.owner_type, child.region = version.type, spec.region or parent.region
    child.nesting.depth = parent.depth + 1  # A stack above it may have moved.
    if not scaling:
        child.source = parent.source
    blueprints.template(tree, child)  # So that a template which cannot be read is blamed on the resource that names it.
    intent: Intent | None = FromExport(step.given) if step.given else None
    deadline = min(step.deadline, rnd.now + (spec.timeout or float("inf")))
    operation = operations.start(rnd, child, action, Cause.SCALING if scaling else Cause.PARENT, deadline, intent)
    operation.defers_cleanup, operation.warrant = not (spec.more or scaling), warrant
    operation.draft.trigger = step.trigger
    if REDEFINED in step.state:  # Unlike a policy's scaling, this is a user's request.
        operation.terms.guarded = frozenset(
            each.id for each in tree.versions.values() if each.declared.controls.protect
        )
    return child


def _refuse_cut_items(rnd: Round, parent: Stack, spec: Child) -> None:
    """The API refuses this slip, but cannot see an item that comes from a resource which is not yet made.

    A root that has the slip already keeps its meaning, and so does whatever is adopted, restored or rolled back to.
    """
    tree, running = rnd.tree, rnd.tree.running
    if not (spec.file and running and running.cause is Cause.REQUEST):
        return
    for name in (name for name, value in spec.parameters.items() if would_be_cut(value)):
        template = blueprints.file_template(tree, parent.source, spec.file)
        if (
            running.action in (Action.CREATE, Action.UPDATE)
            and (parameter := template.parameters.get(name))
            and parameter.type == "comma_delimited_list"
            and not any(each.spec and would_be_cut(each.spec.parameters.get(name)) for each in tree.stacks.values())
        ):
            raise TemplateError(cut_item(template, name))


def _removed_by_scaling(rnd: Round, group: Stack, spec: Child, step: Step) -> frozenset[str]:
    """Everything in the members that the new size leaves out, or that are tainted and so make way for sound ones.

    So too in those that a user has redefined, whose request named them.
    """
    tree, staying = rnd.tree, (spec.generated or {}).get("resources", {}).keys() - step.state.get(REDEFINED, {}).keys()
    members = (version for name in blueprints.template(tree, group).resources for version in tree.named(group, name))
    going = (version for version in members if version.name not in staying or version.physical.taint)
    last = group.operation
    unfinished = last.warrant if last.cause is Cause.SCALING else frozenset()
    return unfinished.union(each.id for version in going for each in tree.within(version))


def _same(old: Child, new: Child) -> bool:
    return old is new or all(same(getattr(old, name), getattr(new, name)) for name in Child.__struct_fields__)


def _follow(rnd: Round, version: Version, step: Step, child: Stack) -> None:
    parent, ended = rnd.tree.stacks[version.stack], child.operation
    if ended.phase is Phase.FAILED:
        steps.fail(rnd, version, ended.failure or Failure(ended.reason))
    elif step.action in _BUILDS and child.spec and child.spec.more:
        step.launched, step.due = False, rnd.now + child.spec.pause
    else:
        if step.action is Action.DELETE:
            parent.operation.left += ended.left
            rnd.tree.remove(child)
        elif step.action in _BUILDS:
            resource_type, ctx = version.resource_type, rnd.reader().writable(version)
            assert isinstance(resource_type, NestedType)
            resource_type.settled(ctx)
            steps.keep(rnd, version, ctx)
            if not child.cleanup_pending:
                version.previous_requires = ()
        steps.finish(rnd, version)
        if step.action is Action.SCALE:
            parent.metadata_stale = True
    rnd.checkpoint()

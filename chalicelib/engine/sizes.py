"""Keep a root small enough to load. Each value is bounded, but ten thousand of them would fill any function."""

from __future__ import annotations

import math
from typing import Any

from chalicelib.engine.journal import Round
from chalicelib.engine.model import Stack
from chalicelib.resources.contract import Child, Failed
from chalicelib.settings import settings
from chalicelib.template.values import size_of


def weight(run: Round, stack: Stack) -> int:
    """How many stacks this one stands for. A validation tries one member of each group."""
    validating = run.report and run.report.validating
    return math.prod(each.spec.weight for each in run.tree.lineage(stack) if each.spec) if validating else 1


def admit(run: Round, stack: Stack, *values: Any) -> None:
    """Call before storing more. Raises Failed if there is no room."""
    _grow(run, weight(run, stack) * _size(*values))


def admit_child(run: Round, parent: Stack, new: Child, old: Child | None) -> None:
    """Only the growth counts, so that a full group can always shrink."""
    members = new.weight if run.report and run.report.validating else 1
    _grow(run, weight(run, parent) * (members * _spec_size(new) - _spec_size(old)))


def _grow(run: Round, more: int) -> None:
    tree, limit = run.tree, settings().max_stack_bytes
    # What a rollback returns to has fitted before.
    if more <= 0 or (tree.root and tree.root.busy and tree.root.action == "ROLLBACK"):
        return
    # The running total only rises, and so only says when it is worth counting properly.
    if "size" not in tree.memo or tree.memo["size"] + more > limit:
        tree.memo["size"] = _total(run)
    if tree.memo["size"] + more > limit:
        message = f"The stack's parameters, properties and signals exceed maximum allowed size ({limit} bytes)."
        raise Failed(message, "RequestLimitExceeded")
    tree.memo["size"] += more


def _total(run: Round) -> int:
    total = 0
    for stack in run.tree.stacks.values():
        size = _size(stack.description, stack.parameters) + _spec_size(stack.spec)
        size += sum(_size(each.props, each.metadata, each.signals) for each in run.tree.in_stack(stack))
        total += weight(run, stack) * size
    return total


def _spec_size(spec: Child | None) -> int:
    return _size(spec.generated, spec.text, spec.parameters) if spec else 0


def _size(*values: Any) -> int:
    return sum(size_of(each) for each in values if each)

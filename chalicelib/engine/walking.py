"""Suspend, resume, check and snapshot: one step for each resource that exists, in order."""

from __future__ import annotations

from chalicelib.engine import actions, cleanup, nesting
from chalicelib.engine.journal import Round
from chalicelib.engine.model import COMPLETE, Failure, Stack, Version


def walk(run: Round, stack: Stack) -> bool:
    """Whether every resource has had its turn. A check goes on past a failure."""
    versions = [each for each in run.tree.resources(stack) if each.action != "INIT"]
    order = list(cleanup.last_first(versions))
    backward = stack.action == "SUSPEND"
    unfinished: set[str] = set()
    in_use: set[str] = set()
    for version, needs in order if backward else reversed(order):
        if stack.failure and stack.action != "CHECK":
            return False
        blocked = version.id in in_use if backward else stack.action == "RESUME" and not unfinished.isdisjoint(needs)
        if blocked or not _visit(run, stack, version):
            unfinished.add(version.id)
            in_use.update(needs)
        run.checkpoint()
    return not unfinished


def _visit(run: Round, stack: Stack, version: Version) -> bool:
    action = stack.action
    if version.run != stack.run:
        if version.step:
            return False
        if not version.made and not run.tree.child(version):
            if action == "CHECK":
                version.run = stack.run
                actions.blame(run, stack, version, action, Failure("Exception", "", "Resource not created"))
            return True
        if action == "SNAPSHOT":
            version.data.pop("snapshot", None)
        verb = _verb(version, action)
        version.suspended = version.suspended or action == "SUSPEND"
        actions.begin(run, version, action, verb, stack.deadline)
    nesting.move(run, version)
    return version.step is None and (version.status == COMPLETE or action == "CHECK")


def _verb(version: Version, action: str) -> str:
    if nesting.is_nested(version):
        return "nest"
    if version.external and action != "CHECK":
        return "nothing"
    if action == "SUSPEND" and version.suspended and version.status == COMPLETE:
        return "nothing"
    return "nothing" if action == "RESUME" and not version.suspended else action.lower()

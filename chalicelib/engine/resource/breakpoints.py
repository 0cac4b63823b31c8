"""Hooks: breakpoints that the environment sets on resources, and that a user clears with a signal."""

from __future__ import annotations

from msgspec.structs import replace

from chalicelib import heat_wording
from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.round import Round
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.versions import Breakpoint, Version


def passed(rnd: Round, stack: Stack, version: Version, hook: str) -> bool:
    """Whether the way is free. If it is not, the version is now paused at the hook."""
    if hook not in blueprints.environment(rnd.tree, stack).hooks(version.name) or not rnd.sink.pauses():
        return True
    if hook in _cleared(rnd, version):
        return True
    if version.breakpoint.waiting != hook:
        version.breakpoint = replace(version.breakpoint, waiting=hook)
        rnd.note(version, heat_wording.HOOK_PAUSED.format(hook.partition("-")[2].upper(), hook))
    return False


def clear(rnd: Round, version: Version, hook: str) -> None:
    if version.breakpoint.waiting == hook:
        version.breakpoint = Breakpoint(None, _cleared(rnd, version) | {hook}, rnd.operation_of(version).number)
        rnd.note(version, heat_wording.HOOK_CLEARED.format(hook))


def leave(version: Version) -> None:
    """The version no longer waits, as something else has become of it."""
    if version.breakpoint.waiting:
        version.breakpoint = replace(version.breakpoint, waiting=None)


def _cleared(rnd: Round, version: Version) -> frozenset[str]:
    point = version.breakpoint
    revisits = rnd.tree.running.revisits.made if rnd.tree.running else 0
    return point.cleared if point.operation >= rnd.operation_of(version).number - revisits else frozenset()

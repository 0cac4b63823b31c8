"""Breakpoints that the environment sets on resources, and that a user clears with a signal."""

from __future__ import annotations

from chalicelib.engine import blueprints
from chalicelib.engine.journal import Round
from chalicelib.engine.model import Stack, Version


def passed(run: Round, stack: Stack, version: Version, hook: str) -> bool:
    """Whether the way is free. If it is not, the version is now paused at the hook."""
    if run.report or hook not in blueprints.environment(run.tree, stack).hooks(version.name):
        return True
    if f"{stack.run}:{hook}" in version.passed:
        return True
    if version.hook != hook:
        version.hook = hook
        run.touch(version)
        reason = f"{hook.partition('-')[2].upper()} paused until Hook {hook} is cleared"
        run.event(stack, version.action, version.status, reason, version)
    return False


def clear(run: Round, version: Version, hook: str) -> None:
    if version.hook != hook:
        return
    stack = run.tree.stacks[version.stack]
    version.passed = [each for each in version.passed if each.startswith(f"{stack.run}:")] + [f"{stack.run}:{hook}"]
    version.hook = ""
    run.touch(version)
    run.event(stack, version.action, version.status, f"Hook {hook} is cleared", version)

"""Mask a server's console log, which a time-out quotes. Its guest may have printed any secret of the root's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from chalicelib.engine.evaluate import blueprints, echoes
from chalicelib.engine.state.tree import Tree
from chalicelib.heat_wording import CONSOLE_LOG
from chalicelib.resources.marks import EVERYTHING, secrets_in
from chalicelib.template.problems import TemplateError


def masked(tree: Tree, reason: str) -> str:
    """A secret is sought line by line, because the log may begin in the middle of one."""
    before, heading, log = reason.partition(CONSOLE_LOG)
    if not heading:
        return reason
    lines = {line.strip() for secret in _secrets(tree) for line in secret.splitlines()}
    return before + heading + echoes.reason(log, sorted(lines - {""}))


def _secrets(tree: Tree) -> Iterator[str]:
    for stack in tree.stacks.values():
        with contextlib.suppress(TemplateError):  # No guest was given the parameters of a stack that cannot be read.
            yield from secrets_in(blueprints.blueprint(tree, stack).parameters, blueprints.parameter_marks(tree, stack))
    for version in tree.versions.values():
        # A script is marked whole for one secret in it. That one is sought by itself, and the commands stay readable.
        yield from (each for each in echoes.given_to(version) if "\n" not in each.strip())
        for name, rule in version.resource_type.attributes.items():
            if rule.sensitive and name != "os_collect_config":  # Most of it is plain words.
                yield from secrets_in(version.physical.attributes.get(name), EVERYTHING)

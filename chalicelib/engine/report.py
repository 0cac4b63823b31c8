"""What a dry run finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from chalicelib.engine.model import Stack, Version
from chalicelib.engine.tree import Tree
from chalicelib.template.problems import Problem


@dataclass
class Change:
    kind: Literal["added", "updated", "replaced", "unchanged", "deleted"]
    stack: Stack
    version: Version  # For a replacement, the new one.
    # Property -> (before, after), hidden values masked. A value may be or hold UNKNOWN.
    differences: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    forced_by: list[str] = field(default_factory=list)  # The properties that force the replacement,
    why: str = ""  # and the cause in words, which may be something else.
    follows: list[str] = field(default_factory=list)  # Resources that it uses, and that change too.
    replaces: Version | None = None


@dataclass
class Question:
    """A look-up that the dry run had no answer to."""

    region: str
    kind: str
    value: str
    where: Problem  # With an empty message.
    stack: str = ""  # The id of the one that asks, whose hidden values the answer may quote.


@dataclass
class Report:
    validating: bool
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    questions: dict[str, Question] = field(default_factory=dict)  # By the key of `Wanted.answers`.
    types: dict[str, Problem] = field(default_factory=dict)  # Each built-in type in use, and its first place.
    resources: int = 0

    # Versions whose attributes cannot be known: those to be made, and those to be changed in place.
    unmade: set[str] = field(default_factory=set)
    altered: set[str] = field(default_factory=set)
    coming: set[str] = field(default_factory=set)  # The names that those to be made will have in the cloud.
    faulty: set[tuple[str, str]] = field(default_factory=set)  # The stack and name of each resource with a problem.

    def undecided(self, tree: Tree, stack: Stack) -> None:
        """Anything in a nested stack may be replaced when its template is not yet known."""
        for version in tree.resources(stack):
            why = "the template of the stack that holds it is not yet known"
            self.changes.append(Change("replaced", stack, version, why=why, replaces=version))
            if child := tree.child(version):
                self.undecided(tree, child)

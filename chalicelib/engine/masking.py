"""Keep hidden parameters out of reasons, events and previews, however deep they were passed."""

from __future__ import annotations

import contextlib
from typing import Any

from chalicelib.engine.blueprints import blueprint
from chalicelib.engine.model import Stack
from chalicelib.engine.tree import Tree
from chalicelib.template.problems import TemplateError
from chalicelib.template.values import MASK, redact

MAX_REASON = 4000


def secrets(tree: Tree, stack: Stack) -> list[str]:
    found: list[str] = []
    for each in tree.lineage(stack):
        with contextlib.suppress(TemplateError):  # A stack that cannot be bound has used no parameter.
            found += blueprint(tree, each).secrets
    return found


def mask(tree: Tree, stack: Stack, value: Any) -> Any:
    hidden = secrets(tree, stack)
    return _mask(value, hidden) if hidden else value


def reason(tree: Tree, stack: Stack, text: str) -> str:
    """Masked before it is shortened, so that no part of a secret is left."""
    text = mask(tree, stack, text)
    return text if len(text) <= MAX_REASON else f"{text[:MAX_REASON]} [shortened]"


def _mask(value: Any, hidden: list[str]) -> Any:
    if isinstance(value, str):
        return redact(value, hidden)
    if isinstance(value, dict):
        return {key: _mask(held, hidden) for key, held in value.items()}
    if isinstance(value, list | tuple):
        return [_mask(held, hidden) for held in value]
    return MASK if isinstance(value, int | float) and str(value) in hidden else value

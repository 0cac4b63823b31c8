"""One root's outputs, as another stack of its project reads them."""

from __future__ import annotations

import contextlib
import functools
import time
import uuid

from chalicelib.engine.evaluate import blueprints, secrecy
from chalicelib.engine.evaluate.reader import Reader
from chalicelib.resources.context import OtherStack
from chalicelib.resources.marks import Mark, under
from chalicelib.resources.properties import plain
from chalicelib.store import roots, trees
from chalicelib.template.problems import TemplateError
from chalicelib.template.unknown import has_unknown


def of(project: str, label: str) -> OtherStack | None:
    """They come from its stored attributes. One that has an error is null."""
    root = roots.named(project, label) if label.isprintable() else None
    with contextlib.suppress(ValueError):
        root = root or str(uuid.UUID(label))
    if not (root and (desired := roots.desired(root)) and desired.project == project):
        return None
    tree, values, marks = trees.load(desired), {}, list[Mark]()
    if (stack := tree.stacks.get(root)) is None:
        return OtherStack(root, desired.name, True, {}, ())
    if stack.deleted:
        return None
    reader = Reader(tree, time.time())
    with contextlib.suppress(TemplateError, roots.Superseded):
        values = dict.fromkeys(blueprints.blueprint(tree, stack).outputs)
    for name in values:
        with contextlib.suppress(TemplateError, roots.Superseded):
            evaluate = functools.partial(lambda name, each: plain(each.output(stack, name)), name)
            before, value = reader.secrets_read, evaluate(reader)
            marks += under(secrecy.marks_of(reader, value, evaluate) if reader.secrets_read > before else (), name)
            values[name] = None if has_unknown(value) else value
    busy = stack.busy or tree.baseline.revision < desired.revision.number
    return OtherStack(root, desired.name, busy, values, tuple(marks))

"""A digest that tells whether a root has changed. Scaling, a repair and a taint change it, though none is a request."""

from __future__ import annotations

import hashlib

from chalicelib import stored
from chalicelib.engine.state.tree import Tree


def fingerprint(tree: Tree) -> str:
    stacks = sorted((each.id, each.operation.number, each.busy) for each in tree.stacks.values())
    versions = [
        (each.id, each.stack, each.name, each.role, each.physical.id, each.physical.taint)
        for _, each in sorted(tree.versions.items())
    ]
    return hashlib.sha256(stored.encode((stacks, versions))).hexdigest()[:32]

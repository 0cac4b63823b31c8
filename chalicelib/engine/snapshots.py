"""Snapshots of a root: an export, and the copies that its resources made in the cloud."""

from __future__ import annotations

from chalicelib.engine import actions, cleanup, masking
from chalicelib.engine.export import export
from chalicelib.engine.journal import Round
from chalicelib.engine.model import FAILED, IN_PROGRESS, Snapshot, Stack, Version
from chalicelib.template.problems import TemplateError


def begin(run: Round, root: Stack) -> None:
    wanted = run.tree.wanted
    run.add(Snapshot(wanted.snapshot, wanted.snapshot_name, wanted.at, root.source))


def settle(run: Round) -> None:
    """Close a snapshot whose operation is over, once no step can add another copy to it."""
    tree, root = run.tree, run.tree.root
    if root is None or (root.busy and root.action == "SNAPSHOT"):
        return
    for snapshot in [each for each in tree.snapshots.values() if each.status == IN_PROGRESS]:
        if any(each.step and each.step.verb == "snapshot" for each in tree.active.values()):
            return
        ended = root.action == "SNAPSHOT"
        snapshot.status, snapshot.reason = (root.status, root.reason) if ended else (FAILED, "It was interrupted")
        try:
            snapshot.data = export(tree, root, snapshots=True)
        except TemplateError as error:  # A nested stack may have been given a template that cannot be read.
            snapshot.status, snapshot.reason = FAILED, masking.reason(tree, root, str(error))
        copied = [each for each in tree.versions.values() if each.data.get("snapshot")]
        # A version that this one never reached may still name a copy that an earlier one owns.
        owned = [copy for each in tree.snapshots.values() for copy in each.copies]
        snapshot.copies = [copy for each in copied if (copy := [each.impl, each.data["snapshot"]]) not in owned]
        run.touch(snapshot)
        for version in copied:
            del version.data["snapshot"]
            run.touch(version)
            run.checkpoint()


def delete(run: Round, root: Stack, snapshot: Snapshot) -> None:
    """Each copy becomes a ghost version, which is cleaned up like any other and so cannot be forgotten."""
    while snapshot.copies:
        impl, copy = snapshot.copies.pop()
        name = f"snapshot-{snapshot.id}"
        ghost = Version(run.new_id(), root.id, name, impl, impl, actions.marker(run), run.now, data=copy)
        ghost.current, ghost.ghost = False, True
        run.add(ghost)
        run.touch(snapshot)
        cleanup.delete(run, root, ghost, run.now + run.tree.wanted.timeout)
        run.checkpoint()
    run.remove(snapshot)

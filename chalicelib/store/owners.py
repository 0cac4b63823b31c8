"""Find the stack that owns an object in the cloud."""

from __future__ import annotations

from collections.abc import Iterator

from chalicelib.engine.state import requests
from chalicelib.engine.state.requests import DesiredState
from chalicelib.engine.state.versions import Version
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.owners import OWNER, family, prefix
from chalicelib.resources.protocols import HoldsData
from chalicelib.store import roots, trees, upgrades
from chalicelib.store.records import ProjectRecords


class NotYetKnown(Exception):
    """The project has stacks that an earlier release stored, and whose objects are not in the index yet."""


def owner_of(project: str, resource_type: ResourceType, physical_id: str) -> DesiredState | None:
    return next((owner for owner, _ in _owners(project, resource_type, physical_id)), None)


def other_owner(
    desired: DesiredState, resource_type: ResourceType, physical_id: str, marker: str
) -> DesiredState | None:
    """Call it after storing one's own entry. Then of two stacks that want an object, at least one sees the other.

    It is the asking root itself if a version there, other than the one with this marker, has the same data.
    """
    for owner, version in _owners(desired.project, resource_type, physical_id):
        if owner.root != desired.root or (isinstance(resource_type, HoldsData) and version.marker != marker):
            return owner
    return None


def _owners(project: str, resource_type: ResourceType, physical_id: str) -> Iterator[tuple[DesiredState, Version]]:
    if not upgrades.is_finished() and any(upgrades.old_roots([project])):
        raise NotYetKnown
    for row in ProjectRecords(project).list(OWNER, prefix(family(resource_type), physical_id)):
        version = trees.version(row["root"], row["version"])
        # An adoption that has failed holds nothing.
        holds = version and not version.physical.external and (version.physical.exists or version.step)
        if version and holds and (owner := roots.desired(row["root"])):
            request = owner.revision.request
            if not (isinstance(request, requests.Delete) and request.abandon):
                yield owner, version

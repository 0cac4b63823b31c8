"""A stack's snapshots."""

from __future__ import annotations

import uuid
from typing import Any

from chalicelib.api import changes, locating
from chalicelib.api.http import ApiError, Request, Response
from chalicelib.api.locating import Found
from chalicelib.api.times import iso
from chalicelib.driver.requests import deliver
from chalicelib.engine import masking
from chalicelib.engine.model import COMPLETE, IN_PROGRESS, Message, Snapshot, Wanted
from chalicelib.settings import settings


def _requested(wanted: Wanted) -> Snapshot:
    return Snapshot(wanted.snapshot, wanted.snapshot_name, wanted.at, "")


def _all(found: Found) -> dict[str, Snapshot]:
    if found.stack.parent:
        return {}
    listed, wanted = dict(found.tree.snapshots), found.wanted
    if wanted.action == "SNAPSHOT" and found.held.generation < wanted.generation:
        listed.setdefault(wanted.snapshot, _requested(wanted))
    return listed


def _named(request: Request, found: Found) -> Snapshot:
    label = request.params["snapshot"]
    if snapshot := _all(found).get(label):
        return snapshot
    message = f"The Snapshot ({label[:100]}) for Stack ({found.stack.name}) could not be found."
    raise ApiError(404, message, "SnapshotNotFound")


def _format(request: Request, found: Found, snapshot: Snapshot) -> dict[str, Any]:
    # The data holds generated secrets and the parameters of its time, which may have been hidden then.
    data = _without_environments(snapshot.data) if request.caller.can_write else {}
    return {
        "id": snapshot.id,
        "name": snapshot.name,
        "action": "CREATE",
        "status": snapshot.status,
        "status_reason": snapshot.reason or None,
        "creation_time": iso(snapshot.created),
        "data": masking.mask(found.tree, found.held, data) or None,
    }


def _without_environments(export: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in export.items() if key not in ("environment", "files")}
    if isinstance(resources := kept.get("resources"), dict):
        kept["resources"] = {name: _without_environments(each) for name, each in resources.items()}
    return kept


def index(request: Request) -> dict[str, Any]:
    found = locating.stack(request)
    return {
        "snapshots": [_format(request, found, each) for each in sorted(_all(found).values(), key=lambda s: s.created)]
    }


def show(request: Request) -> dict[str, Any]:
    found = locating.stack(request)
    return {"snapshot": _format(request, found, _named(request, found))}


def create(request: Request) -> dict[str, Any]:
    name = request.object().get("name")
    if name is not None and (not isinstance(name, str) or len(name) > 255):
        raise ApiError(400, "A snapshot's name is text of at most 255 characters.")
    found = changes.root(request, locating.stack(request))
    changes.refuse_busy(found)
    if len(_all(found)) >= (limit := settings().max_snapshots):
        message = f"You have reached the maximum snapshots per stack, {limit}. Delete some first."
        raise ApiError(400, message, "RequestLimitExceeded")
    wanted = changes.follow(request, found, "SNAPSHOT", snapshot=str(uuid.uuid4()), snapshot_name=name)
    return _format(request, found, _requested(wanted))


def delete(request: Request) -> Response:
    found = changes.root(request, locating.stack(request))
    snapshot = _named(request, found)
    if snapshot.status == IN_PROGRESS:
        raise changes.unsupported("Deleting in-progress snapshot")
    if found.stack.busy and found.wanted.snapshot == snapshot.id:
        changes.refuse_busy(found)
    deliver(found.wanted.root, Message("delete_snapshot", body=snapshot.id), wait=5)
    return Response(None, 204)


def restore(request: Request) -> Response:
    found = changes.root(request, locating.stack(request))
    snapshot = _named(request, found)
    if snapshot.status != COMPLETE:
        raise changes.unsupported("Restoring incomplete snapshot")
    changes.refuse_busy(found)
    changes.follow(request, found, "RESTORE", snapshot=snapshot.id)
    return Response(None, 202)

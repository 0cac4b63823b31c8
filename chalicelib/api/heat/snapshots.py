"""A stack's snapshots."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from typing import Any

from chalicelib.api.heat import brief, dry_runs, lookup, mutations, needs, previews, refusals
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http import etag
from chalicelib.api.http.request import ApiError, Request, Response
from chalicelib.api.http.times import iso
from chalicelib.driver.requests import deliver
from chalicelib.engine.evaluate import echoes
from chalicelib.engine.state.messages import DeleteSnapshot
from chalicelib.engine.state.requests import DesiredState, Restore, TakeSnapshot
from chalicelib.engine.state.snapshots import Snapshot
from chalicelib.engine.state.status import Status
from chalicelib.engine.state.tree import Tree
from chalicelib.resources.marks import Sight
from chalicelib.settings import settings


def _requested(desired: DesiredState) -> dict[str, Snapshot]:
    asked = desired.revision.request
    return (
        {asked.id: Snapshot(asked.id, asked.name, desired.revision.at, None)} if isinstance(asked, TakeSnapshot) else {}
    )


def _all(found: Found) -> dict[str, Snapshot]:
    if found.stack.parent:
        return {}
    pending = found.tree.baseline.revision < found.desired.revision.number
    return (_requested(found.desired) if pending else {}) | found.tree.snapshots


def _named(request: Request, found: Found) -> Snapshot:
    label = request.params["snapshot"]
    if snapshot := _all(found).get(label):
        return snapshot
    message = f"The Snapshot ({label[:100]}) for Stack ({found.stack.name}) could not be found."
    raise ApiError(404, message, "SnapshotNotFound")


def _format(request: Request, found: Found, snapshot: Snapshot) -> dict[str, Any]:
    data = _without_values(found.tree, snapshot.export) if request.caller.can_write else {}
    return {
        "id": snapshot.id,
        "name": snapshot.name,
        "action": "CREATE",
        "status": snapshot.status.value,
        "status_reason": snapshot.reason or None,
        "creation_time": iso(snapshot.created),
        "data": data or None,
    }


def _without_values(tree: Tree, export: Mapping[str, Any], path: tuple[str, ...] = ()) -> dict[str, Any]:
    """Without the parts that may hold what was a hidden value at the time."""
    left_out = ("environment", "files", *(("template", "metadata") if path else ()))
    kept = {key: value for key, value in export.items() if key not in left_out}
    if isinstance(resources := kept.get("resources"), dict):
        kept["resources"] = {name: _without_values(tree, each, (*path, name)) for name, each in resources.items()}
    if "resource_data" in kept and (version := tree.at(path)):
        kept["resource_data"] = echoes.conceal(kept["resource_data"], echoes.given_to(version, Sight.WRITER))
    return kept


def index(request: Request) -> dict[str, Any]:
    found = lookup.stack(request)
    return {
        "snapshots": [_format(request, found, each) for each in sorted(_all(found).values(), key=lambda s: s.created)]
    }


def show(request: Request) -> dict[str, Any]:
    found = lookup.stack(request)
    return {"snapshot": _format(request, found, _named(request, found))}


def create(request: Request) -> dict[str, Any]:
    name = request.object().get("name")
    if name is not None and (not isinstance(name, str) or len(name) > 255):
        raise ApiError(400, "A snapshot's name is text of at most 255 characters.")
    found = mutations.root(request, lookup.stack(request))
    if len(_all(found)) >= (limit := settings().max_snapshots):
        message = f"You have reached the maximum snapshots per stack, {limit}. Delete some first."
        raise ApiError(400, message, "RequestLimitExceeded")
    asked = TakeSnapshot(str(uuid.uuid4()), name)
    return _format(request, found, _requested(mutations.follow(request, found, asked))[asked.id])


def delete(request: Request) -> Response:
    found = mutations.root(request, lookup.stack(request))
    snapshot = _named(request, found)
    if snapshot.status is Status.IN_PROGRESS:
        raise refusals.unsupported("Deleting in-progress snapshot")
    if found.stack.busy and found.desired.revision.request == Restore(snapshot.id):
        raise refusals.in_progress(found.stack)
    needs.renew_credential(request, found)
    deliver(found.desired.root, DeleteSnapshot(snapshot.id), wait=5)
    return Response(None, 204)


def restore(request: Request) -> Response:
    mutations.follow(request, *_restoring(request))
    return Response(None, 202)


def preview(request: Request) -> Response:
    found, asked = _restoring(request)
    dry = dry_runs.preview(request, mutations.following(request, found, asked), None, found.tree)
    body = previews.of_stored(request, found, dry)
    return Response(brief.if_asked(request, body), headers=etag.etag(found.desired))


def _restoring(request: Request) -> tuple[Found, Restore]:
    found = mutations.root(request, lookup.stack(request))
    snapshot = _named(request, found)
    if snapshot.status is not Status.COMPLETE:
        raise refusals.unsupported("Restoring incomplete snapshot")
    return found, Restore(snapshot.id)

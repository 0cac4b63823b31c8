"""What each kind of request on a stack needs of its credential."""

from __future__ import annotations

from chalicelib.api.admission import vet
from chalicelib.api.admission.parse import Submission
from chalicelib.api.auth import delegation
from chalicelib.api.auth.need import Need
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http.request import Request
from chalicelib.engine.preview.report import Report
from chalicelib.engine.state import requests
from chalicelib.engine.state.requests import DesiredState


def of_template(desired: DesiredState, given: Submission, report: Report, found: Found | None = None) -> Need:
    # What goes away must be deleted.
    cloud = found is not None and (found.desired.access.credential.standing or of_action(found).cloud)
    posts = bool(given.environment.event_sinks)
    return Need.of(report.types, desired.tags, cloud=cloud, posts=posts, unsure=report.partial)


def of_action(found: Found, asked: requests.Request | None = None) -> Need:
    tree, desired = found.tree, found.desired
    types, unsure = {version.builtin for version in tree.versions.values()}, False
    if isinstance(asked, requests.Restore) and (source := tree.snapshots[asked.snapshot].source):
        report = vet.validate(desired, tree.sources[source])[1]
        types.update(report.types)
        unsure = report.partial or bool(tree.sources[source].environment.get("event_sinks"))
    if isinstance(asked, requests.Receive):
        types.update(each.builtin for each in asked.versions)
    # A stack whose driver has yet to start has no resources to tell by.
    cloud = asked is not None and desired.access.credential.kind != "token"
    return Need.of(types, desired.tags, cloud=cloud, unsure=unsure)


def renew_credential(request: Request, found: Found) -> None:
    """Call before sending the driver a message whose work calls the cloud. The stack's credential may have expired."""
    tree = found.tree
    working = bool(tree.active) or any(stack.busy for stack in tree.stacks.values())
    delegation.renew(request, found.desired, of_action(found), working=working)

"""An update of a scaling group's own nested stack, which is how Tacker upgrades members one at a time."""

from __future__ import annotations

from typing import Any

from chalicelib.api.admission import availability, parse
from chalicelib.api.heat import needs, refusals
from chalicelib.api.heat.lookup import Found
from chalicelib.api.http import etag
from chalicelib.api.http.request import ApiError, Request
from chalicelib.driver import requests as driver
from chalicelib.engine import door
from chalicelib.engine.state.messages import Redefine
from chalicelib.engine.state.versions import Version
from chalicelib.resources.nesting import Resizable
from chalicelib.resources.properties import plain, same
from chalicelib.template.template import parse_template
from chalicelib.template.values import MASK

WAIT = 15  # The caller's next read must show this update's status, and not the last one's.
_OTHER_PARTS = ("template_url", "environment", "environment_files", "files", "parameters", "tags", "converge")


def group_of(found: Found) -> Version | None:
    owner = found.tree.owner(found.held) if found.stack.parent else None
    return owner if owner and owner.current and isinstance(owner.resource_type, Resizable) else None


def update(request: Request, found: Found, group: Version) -> None:
    tree, body = found.tree, parse.body_of(request)
    etag.require(request, found.desired)
    availability.refuse_admin_types(request.caller, {version.builtin for version in tree.versions.values()})
    if not isinstance(body.get("template"), str | dict) or any(body.get(key) for key in _OTHER_PARTS):
        raise refusals.unsupported("Giving a group's nested stack anything but a template", "Update the root for that.")
    assert found.held.spec and found.held.spec.generated
    changed = _changed(found.held.spec.generated, plain(parse_template(body["template"]).data))
    refusals.require(door.Entrant.DETACH, Found(found.desired, tree.root))
    if (verdict := door.ask_to_redefine(tree, group)).answer is door.Answer.WAIT:
        raise refusals.in_progress(found.stack)
    if not verdict.starts:
        raise ApiError(400, f"The group's members cannot be changed now: {verdict.why}.", "NotSupported")
    needs.renew_credential(request, found)
    driver.deliver(found.desired.root, Redefine(group.id, changed), wait=WAIT)


def _changed(present: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    old, new = present["resources"], _unmasked(given.get("resources") or {}, present["resources"])
    if _outline(present) != _outline(given | {"resources": new}):
        more = "A policy changes the group's size, and an update of the root changes the rest."
        raise refusals.unsupported("Changing more of a group's nested stack than its members' properties", more)
    return {name: definition for name, definition in new.items() if not same(definition, old[name])}


def _outline(template: dict[str, Any]) -> Any:
    resources = {name: each | {"properties": None, "metadata": None} for name, each in template["resources"].items()}
    return resources, template.keys() - {"description"}


def _unmasked(given: Any, present: Any) -> Any:
    """The caller read the template with its secrets masked."""
    if given == MASK and present is not None:
        return present
    if isinstance(given, dict) and isinstance(present, dict):
        return {key: _unmasked(held, present.get(key)) for key, held in given.items()}
    if isinstance(given, list) and isinstance(present, list):
        return [_unmasked(held, present[index] if index < len(present) else None) for index, held in enumerate(given)]
    return given

"""Every resource of a tree, in few enough bytes that 10,000 come in one reply. Each reply loads the whole tree."""

from __future__ import annotations

import sys
from typing import Any

from chalicelib.api.heat import formats, lookup, resources
from chalicelib.api.heat.formats import Resource
from chalicelib.api.http.request import Request
from chalicelib.engine.evaluate.reader import Reader
from chalicelib.engine.state.versions import Version
from chalicelib.resources.marks import below


def index(request: Request) -> dict[str, Any]:
    found = lookup.stack(request, deleted=True)
    reader = Reader(found.tree, 0)

    def row(each: Resource) -> dict[str, Any]:
        version, child = each.version, each.child
        return {
            "home": {"name": each.stack.name, "id": each.stack.id},
            "name": each.name,
            "type": each.type,
            "status": f"{each.action}_{each.status}",
            "reason": formats.reason_of(version) if version else "",
            "physicalId": each.physical_id,
            "known": _name_in_cloud(reader, version) if version else None,
            "needs": resources.comes_after(found, each),
            "hooks": each.hooks,
            "nested": child and {"name": child.name, "id": child.id},
        }

    listed = list(formats.walk(found.tree, found.held, sys.maxsize))
    return resources.page(request, resources.after_marker(request, found, listed), row)


def _name_in_cloud(reader: Reader, version: Version) -> str | None:
    """If its type has the property `name`, and that holds no secret."""
    named = version.current and version.physical.exists and "name" in version.resource_type.properties
    if not (named and version.physical.id) or below(below(version.declared.marks, "properties"), "name"):
        return None
    return str(version.props.get("name") or reader.context(version).physical_name())

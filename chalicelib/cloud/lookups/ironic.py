"""Names in Ironic."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud, segment
from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.lookups import Finder


def _finder(what: str, path: str) -> Finder:
    def find(cloud: Cloud, value: str) -> str:
        try:
            return str(cloud.get("baremetal", f"{path}/{segment(value)}")["uuid"])
        except NotFound:
            raise NotFound(f"The {what} ({value}) could not be found.", 404, "EntityNotFound") from None

    return find


FINDERS: dict[str, Finder] = {
    "ironic.node": _finder("Node", "/nodes"),
    "ironic.portgroup": _finder("PortGroup", "/portgroups"),
}

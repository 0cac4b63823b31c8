"""The calls that destroy data. A step may make one only with a warrant, which the engine's gate gives.

This is checked where calls leave for the cloud, so that no resource type can go round the gate, by design or by
mistake. A type that holds data must have its calls here. Its contract test fails until it does.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

# By service: what is deleted at these paths holds data. The warrant must be for the very object that `id` names.
# Without an `id`, the object is a part or a copy of the step's own, and any warrant will do.
_DELETES = {
    "compute": r"/servers/(?P<id>[^/]+)",
    "block_storage": r"/volumes/(?P<id>[^/]+)|/(backups|snapshots)/[^/]+",
    "network": r"/floatingips/(?P<id>[^/]+)",
    "identity": r"/(projects|domains)/(?P<id>[^/]+)",
    "image": r"/images/[^/]+",
    "key_manager": r"/(secrets|orders)/[^/]+",
    "object_store": r"/.+",  # Not a whole URL, which is how a guest's mailbox is reached.
    "message": r"/queues/[^/]+",
    "shared_file_system": r"/shares/(?P<id>[^/]+)",
    "database": r"/(instances|clusters)/(?P<id>[^/]+)(/databases/[^/]+)?",
    "container_infra": r"/clusters/(?P<id>[^/]+)",
    "container": r"/containers/(?P<id>[^/]+)",
    "reservation": r"/leases/(?P<id>[^/]+)",
}
# The keys of an action's body that erase or delete the object which it is posted to.
_ACTIONS = {
    "compute": {"rebuild", "forceDelete", "evacuate"},
    "block_storage": {"os-force_delete", "os-reimage", "revert"},
}


@dataclass(frozen=True)
class Destruction:
    id: str | None


def destruction(service: str, method: str, path: str, body: Any) -> Destruction | None:
    path = path.partition("?")[0].rstrip("/")
    if method == "DELETE" and (match := re.fullmatch(_DELETES.get(service, "(?!)"), path)):
        named = match.groupdict().get("id")
        return Destruction(named and unquote(named))
    if method == "POST" and isinstance(body, dict):
        if (match := re.fullmatch(r"/\w+/([^/]+)/action", path)) and body.keys() & _ACTIONS.get(service, ()):
            return Destruction(unquote(match[1]))
        if service == "block_storage" and (volume := (body.get("restore") or {}).get("volume_id")):
            return Destruction(volume)
    return None

"""Copy a server's metadata to the Swift object or Zaqar queue that its guest polls."""

from __future__ import annotations

from typing import Any

from chalicelib.cloud import errors
from chalicelib.cloud.client import Cloud
from chalicelib.resources.context import Records
from chalicelib.resources.signals import swift, zaqar
from chalicelib.resources.software import rows

QUEUE = "metadata"
_TRIES = 5
# os-collect-config fetches a Swift object only if its Last-Modified, which is in whole seconds, has grown. A guest that
# polled between two writes in one second would never see the second, so an offer is written again after this long.
AGAIN_AFTER = 1.0


def needs_repeating(agent: dict[str, Any] | None) -> bool:
    return any(outlet["service"] == "swift" for outlet in (agent or {}).get("outlets", ()))


def push(cloud: Cloud, records: Records, server_id: str, agent: dict[str, Any] | None = None) -> None:
    """Deployments push side by side. Each looks again after writing, so whichever writes last leaves the newest."""
    server = rows.server(records, server_id)
    for _ in range(_TRIES):
        if not (current := agent or server.agent) or not current["outlets"]:
            return
        write(cloud, current, server.configs)
        written, server = server, rows.server(records, server_id)
        if (server.offers, server.agent) == (written.offers, written.agent):
            return
    raise errors.Conflict("The server's deployments kept changing while its metadata was being written", 409)


def write(cloud: Cloud, agent: dict[str, Any], configs: list[dict[str, Any]]) -> None:
    document = rows.document(agent["metadata"], agent["collect"], configs)
    for outlet in agent["outlets"]:
        if outlet["service"] == "swift":
            swift.write(cloud, outlet, outlet["object"], document)
        else:
            zaqar.replace(outlet, QUEUE, document)

"""The project-scoped records of software configuration, and the metadata that they add up to.

| Kind       | Key                  | Holds                                                       |
|------------|----------------------|-------------------------------------------------------------|
| config     | Its id               | A config, as the API shows it                               |
| deployment | Its id               | A deployment, as the API shows it, and who owns it          |
| guest      | SERVER#offer#ID      | The config that a deployment offers to the server           |
|            | SERVER#agent         | The rest of its metadata, and the places it is copied to    |
|            | SERVER#asked         | The ids of the configs in the last answer that it was given |

Each deployment writes only its own records, so none can overwrite another's, and one query answers a poll.
"""

from __future__ import annotations

import hashlib
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from chalicelib.resources.context import Records

CONFIG, DEPLOYMENT, GUEST = "config", "deployment", "guest"
UNGROUPED = "Heat::Ungrouped"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass
class Server:
    """All that is recorded for one server."""

    offers: list[dict[str, Any]] = field(default_factory=list)  # Each has `deployment`, an id, and `config`.
    agent: dict[str, Any] | None = None
    asked: list[str] | None = None  # None if it never has.

    @property
    def configs(self) -> list[dict[str, Any]]:
        """In the order in which the guest runs them."""
        configs = [offer["config"] for offer in self.offers]
        return sorted(configs, key=lambda config: (config["name"] or "", config["creation_time"]))


def guest_key(server_id: str, *rest: str) -> str:
    # A server's id may be any text, and one must not be the prefix of another.
    return "#".join((hashlib.sha256(server_id.encode()).hexdigest()[:32], *rest))


def server(records: Records, server_id: str) -> Server:
    found = Server()
    for body in records.list(GUEST, guest_key(server_id, "")):
        if "deployment" in body:
            found.offers.append(body)
        elif "asked" in body:
            found.asked = body["asked"]
        else:
            found.agent = body
    return found


def document(metadata: Mapping[str, Any], collect: Mapping[str, Any], configs: list[dict[str, Any]]) -> dict[str, Any]:
    """A server's metadata. The template may add settings of its own for os-collect-config."""
    own = metadata.get("os-collect-config")
    return {
        **metadata,
        "os-collect-config": {**(own if isinstance(own, dict) else {}), **collect},
        "deployments": configs,
    }


def config(config_id: str, name: str | None, at: float, given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "id": config_id,
        "name": name,
        "group": given.get("group"),
        "config": given.get("config"),
        "inputs": given.get("inputs") or [],
        "outputs": given.get("outputs") or [],
        "options": given.get("options"),
        "creation_time": timestamp(at),
    }


def text_or_config(records: Records, text: str) -> Any:
    """Where a template may give either a text or a config's id."""
    found = records.get(CONFIG, text) if is_id(text) else None
    return found["config"] if found else text


def is_id(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def timestamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))

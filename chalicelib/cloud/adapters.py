"""The services that are called through a plain adapter. The SDK has no proxy for some, and loads much for the rest."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Service:
    type: str  # In the catalog.
    version: str
    headers: Mapping[str, str] = field(default_factory=dict)  # The oldest microversion that has all that Latent uses.

    def root(self, url: str) -> str:
        """Catalogs list some services with their version, and some without."""
        url = url.rstrip("/")
        return url if re.search(r"/v\d[\d.]*(/|$)", urlsplit(url).path) else f"{url}/{self.version}"


PLAIN = {
    "alarming": Service("alarming", "v2"),
    "baremetal": Service("baremetal", "v1", {"X-OpenStack-Ironic-API-Version": "1.53"}),
    "container": Service("container", "v1", {"OpenStack-API-Version": "container 1.36"}),
    "container_infra": Service("container-infra", "v1", {"OpenStack-API-Version": "container-infra 1.9"}),
    "database": Service("database", "v1.0"),
    "dns": Service("dns", "v2"),
    "reservation": Service("reservation", "v1"),
    "shared_file_system": Service("sharev2", "v2", {"X-OpenStack-Manila-API-Version": "2.13"}),
    "workflow": Service("workflowv2", "v2"),
}

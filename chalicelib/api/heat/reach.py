"""Warn of a URL for guests at which no guest can reach this service."""

from __future__ import annotations

import ipaddress
from urllib.parse import urlsplit

from chalicelib.engine.preview.report import Report
from chalicelib.engine.state.decisions import Change
from chalicelib.resources.properties import with_defaults
from chalicelib.resources.protocols import CalledBack, HasGuest
from chalicelib.settings import settings

_SIMULATED = "/cloud/identity/v3"  # The simulated cloud's guests run in the service's own process.


def warnings(endpoint: str, report: Report) -> list[str]:
    if settings().auth_url.endswith(_SIMULATED) or not is_local(urlsplit(endpoint).hostname or ""):
        return []
    staying = [each for each in report.entries if each.change is not Change.DELETED]
    callers = [
        "/".join(each.path)
        for each in staying
        if each.change in (Change.ADDED, Change.REPLACED)
        if isinstance(kind := each.version.resource_type, CalledBack)
        and kind.is_called_back(with_defaults(kind.properties, each.version.props))
    ]
    if not callers or not any(isinstance(each.version.resource_type, HasGuest) for each in staying):
        return []
    return [
        f"Guests would be told to call {endpoint}, which is an address of their own and not this service's, so "
        f"{callers[0]} would never hear from them. Have the operator set LATENT_PUBLIC_URL to an address that they "
        "can reach, or use Swift: POLL_TEMP_URL and TEMP_URL_SIGNAL."
    ]


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified

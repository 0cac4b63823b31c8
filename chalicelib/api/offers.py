"""Which resource types this cloud offers to this caller."""

from __future__ import annotations

import time
from collections.abc import Iterable

from chalicelib.api.http import ApiError
from chalicelib.cloud import client, errors
from chalicelib.cloud.identity import Caller
from chalicelib.resources import absent, registry
from chalicelib.resources.contract import ResourceType
from chalicelib.settings import settings

KEEP_EXTENSIONS = 300
# Older names under which catalogs still list a service.
_ALIASES = {"block-storage": ("volumev3", "block-store", "volume"), "message": ("messaging",), "alarming": ("alarm",)}
_extensions: dict[str, tuple[float, frozenset[str]]] = {}


def _needs(name: str) -> ResourceType | absent.Absent:
    return absent.TYPES.get(name) or registry.get(name)


def forbidden(caller: Caller, name: str) -> bool:
    return _needs(name).admin_only and not caller.is_admin


def refuse_admin_types(caller: Caller, names: Iterable[str]) -> None:
    for name in names:
        if forbidden(caller, name):
            raise ApiError(403, f"You are not authorized to use resource_types:{name}.", "Forbidden")


def unavailable(caller: Caller, name: str) -> str | None:
    """Why the cloud cannot make this type, or None if it can."""
    kind = _needs(name)
    if kind.service and not _endpoint(caller, kind.service):
        why = f"{kind.service} endpoint is not in service catalog."
    elif kind.extension and (extensions := _neutron_extensions(caller)) and kind.extension not in extensions:
        why = f"Required extension {kind.extension} in network service is not available."
    else:
        return None
    return f"HEAT-E99001 Service {kind.service} is not available for resource type {name}, reason: {why}"


def refuse_unknown_regions(caller: Caller, regions: Iterable[str]) -> None:
    endpoints = [each for entry in caller.catalog for each in entry["endpoints"]]
    known = {"", settings().region, *(each.get(key) for each in endpoints for key in ("region_id", "region"))}
    for region in regions:
        if region not in known:
            why = f"{settings().interface} endpoint for orchestration service in {region} region not found"
            message = f'Cannot establish connection to Heat endpoint at region "{region}" due to "{why}"'
            raise ApiError(400, f"{message}. The catalog has no such region.", "StackValidationFailed")


def _endpoint(caller: Caller, service: str) -> str | None:
    config = settings()
    names = next(({main, *rest} for main, rest in _ALIASES.items() if service in (main, *rest)), {service})
    for each in (each for entry in caller.catalog if entry.get("type") in names for each in entry["endpoints"]):
        if each["interface"] == config.interface and config.region in ("", each.get("region_id"), each.get("region")):
            return str(each["url"])
    return None


def _neutron_extensions(caller: Caller) -> frozenset[str]:
    """Empty while Neutron does not say, so that a passing fault refuses no template."""
    url = _endpoint(caller, "network") or ""
    until, aliases = _extensions.get(url, (0.0, frozenset()))
    if time.monotonic() >= until:
        try:
            listed = client.connect(caller.credential).get("network", "/extensions", timeout=5)["extensions"]
        except errors.CloudError:
            _extensions[url] = (time.monotonic() + 5, aliases)
            return aliases
        aliases = frozenset(each["alias"] for each in listed)
        _extensions[url] = (time.monotonic() + KEEP_EXTENSIONS, aliases)
    return aliases

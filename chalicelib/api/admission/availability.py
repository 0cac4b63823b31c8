"""Which resource types this cloud offers to this caller."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterable

from cachetools import TTLCache
from os_service_types import ServiceTypes

from chalicelib import heat_wording
from chalicelib.api.http.request import ApiError
from chalicelib.cloud import client, errors, regions
from chalicelib.cloud.identity import Caller
from chalicelib.resources import absent, registry
from chalicelib.resources.contract import ResourceType
from chalicelib.resources.protocols import AdminOnly
from chalicelib.settings import settings

KEEP_EXTENSIONS = 300
_extensions: TTLCache[str, frozenset[str]] = TTLCache(16, KEEP_EXTENSIONS)
_silent: TTLCache[str, bool] = TTLCache(16, 5)
_lock = threading.Lock()


def _needs(name: str) -> ResourceType | absent.Absent:
    return absent.TYPES.get(name) or registry.get(name)


def forbidden(caller: Caller, name: str) -> bool:
    return isinstance(_needs(name), AdminOnly) and not caller.may_use_admin_types


def refuse_admin_types(caller: Caller, names: Iterable[str]) -> None:
    for name in names:
        if forbidden(caller, name):
            raise ApiError(403, f"You are not authorized to use resource_types:{name}.", "Forbidden")


def unavailable(caller: Caller, name: str, region: str = "") -> str | None:
    """Why the cloud cannot make this type, or None if it can. Without a region, in that of new stacks."""
    needs, region = _needs(name), region or settings().region
    if needs.service and not _endpoint(caller, needs.service, region):
        why = f"{needs.service} endpoint is not in service catalog."
    elif needs.extension and (extensions := _neutron_extensions(caller, region)) and needs.extension not in extensions:
        why = f"Required extension {needs.extension} in network service is not available."
    else:
        return None
    return heat_wording.SERVICE_ABSENT.format(needs.service, name, why)


def require_region(caller: Caller) -> str:
    """That of a new stack."""
    if (region := regions.default(caller.catalog)) is None:
        listed = ", ".join(regions.usable(caller.catalog))
        message = f"This cloud has the regions {listed}. The operator must set LATENT_REGION to the one for new stacks."
        raise ApiError(400, message, "StackValidationFailed")
    return region


def refuse_unknown_regions(caller: Caller, names: Iterable[str]) -> None:
    endpoints = [each for entry in caller.catalog for each in entry["endpoints"]]
    known = {"", settings().region, *(each.get(key) for each in endpoints for key in ("region_id", "region"))}
    for region in names:
        if region not in known:
            message = heat_wording.REMOTE_UNREACHABLE.format(region, settings().interface)
            raise ApiError(400, f"{message}. The catalog has no such region.", "StackValidationFailed")


def _endpoint(caller: Caller, service: str, region: str) -> str | None:
    anywhere = not region or service == "identity"
    names = _service_types().get_all_types(service)
    for each in (each for entry in caller.catalog if entry.get("type") in names for each in entry["endpoints"]):
        if each["interface"] == settings().interface and (anywhere or region == regions.region_of(each)):
            return str(each["url"])
    return None


def _neutron_extensions(caller: Caller, region: str) -> frozenset[str]:
    """Empty while Neutron does not say, so that a passing fault refuses no template."""
    url = _endpoint(caller, "network", region) or ""
    with _lock:
        if url in _extensions or url in _silent:
            return _extensions.get(url, frozenset())
    try:
        listed = client.connect(caller.credential, region).get("network", "/extensions", timeout=5)["extensions"]
    except errors.CloudError:
        listed = None
    with _lock:
        if listed is None:
            _silent[url] = True
        else:
            _extensions[url] = frozenset(each["alias"] for each in listed)
        return _extensions.get(url, frozenset())


@functools.cache
def _service_types() -> ServiceTypes:
    """Catalogs list a service under any of its older names too."""
    return ServiceTypes()

"""Turn a name into an id. A kind is named like its custom constraint: "neutron.network", "glance.image".

The part before the dot names a module of this package, whose `FINDERS` maps each of its kinds to a function. A finder
takes a name or an id and returns the id, or raises CloudError: NotFound, or the kind "PhysicalResourceNameAmbiguity".
"""

from __future__ import annotations

import importlib
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.errors import CloudError, NotFound

Finder = Callable[[Cloud, str], Any]

# Not a name: the value is ignored, and the answer is the list of Nova's availability zones.
ZONES = "nova.zones"
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def resolve(cloud: Cloud, kind: str, value: str) -> Any:
    service = kind.partition(".")[0]
    finders: Mapping[str, Finder] = {}
    if service in {module.name for module in pkgutil.iter_modules(__path__)}:
        finders = importlib.import_module(f"{__name__}.{service}").FINDERS
    if kind not in finders:
        raise CloudError(f"Latent does not implement the custom constraint {kind}. Remove it.", kind="NotSupported")
    return finders[kind](cloud, value)


def only(what: str, value: str, candidates: Iterable[Mapping[str, Any]]) -> str:
    """The id of the one candidate that has this id, or else this name."""
    listed = list(candidates)
    ids = {str(each["id"]) for each in listed if str(each["id"]) == value}
    ids = ids or {str(each["id"]) for each in listed if each.get("name") == value}
    if not ids:
        raise NotFound(f"The {what} ({value}) could not be found.", 404, "EntityNotFound")
    if len(ids) > 1:
        message = f"Multiple physical resources were found with name ({value}). Give the {what}'s id instead."
        raise CloudError(message, kind="PhysicalResourceNameAmbiguity")
    return ids.pop()


def fetched(cloud: Cloud, service: str, collection: str, value: str) -> bool:
    """Whether the value is the id of an object there. Some services answer 400, not 404, to what is no id."""
    try:
        return bool(UUID.fullmatch(value) and cloud.get(service, f"{collection}/{value}"))
    except NotFound:
        return False

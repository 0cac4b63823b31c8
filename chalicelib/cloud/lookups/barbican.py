"""References in Barbican. They are URLs, of which only the last part is used: no call goes where a template points."""

from __future__ import annotations

from chalicelib.cloud.client import Cloud, segment
from chalicelib.cloud.errors import NotFound
from chalicelib.cloud.lookups import Finder


def path_of(kind: str, reference: str) -> str:
    return f"/{kind}s/{segment(reference.rstrip('/').rpartition('/')[2])}"


def _finder(kind: str) -> Finder:
    def find(cloud: Cloud, value: str) -> str:
        try:
            found = cloud.get("key_manager", path_of(kind, value), headers={"Accept": "application/json"})
        except NotFound:
            raise NotFound(f"The {kind.title()} ({value}) could not be found.", 404, "EntityNotFound") from None
        return str(found[f"{kind}_ref"])

    return find


FINDERS: dict[str, Finder] = {f"barbican.{kind}": _finder(kind) for kind in ("secret", "container")}

"""Project-scoped rows: software configs and deployments, registered credentials and the like."""

from __future__ import annotations

from typing import Any

from chalicelib.resources.context import OtherStack
from chalicelib.store import items, sealing
from chalicelib.store.items import Item

_Body = dict[str, Any]


class ProjectRecords:
    def __init__(self, project: str) -> None:
        self._project = project

    def item(self, kind: str, key: str, body: dict[str, Any] | None = None) -> Item:
        pk = f"record#{self._project}#{kind}"
        return Item(pk, key) if body is None else sealing.seal(pk, key, body)

    def get(self, kind: str, key: str) -> dict[str, Any] | None:
        if kind == OtherStack.KIND:
            from chalicelib.store import outputs  # It loads the template language, which a guest's poll does not need.

            return vars(other) if (other := outputs.of(self._project, key)) else None
        found = items.get(self.item(kind, key).pk, key) if _usable(key) else None
        return sealing.unseal(found, _Body) if found else None

    def list(self, kind: str, prefix: str = "") -> list[dict[str, Any]]:
        if prefix and not _usable(prefix):
            return []
        condition = Item.sk.startswith(prefix) if prefix else None
        return [sealing.unseal(each, _Body) for each in items.query(self.item(kind, prefix).pk, condition)]

    def put(self, kind: str, key: str, body: dict[str, Any]) -> None:
        items.conditionally(self.item(kind, key, body).save)

    def delete(self, kind: str, key: str) -> None:
        if _usable(key):
            items.conditionally(self.item(kind, key).delete)


def _usable(key: str) -> bool:
    """Keys may be users' text, and DynamoDB refuses one that is empty or long."""
    return 0 < len(key) <= 250 and key.isprintable()

"""The placeholder to which an environment maps a type that it switches off."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from chalicelib.resources.context import Context
from chalicelib.resources.contract import ResourceType


class Nothing(ResourceType):
    """Makes nothing. It takes any properties, is never updated, and gives null for any attribute."""

    name = "OS::Heat::None"
    any_properties = True
    local = True

    def needs_update(self, ctx: Context) -> bool:
        return False

    def attribute(self, ctx: Context, name: str, path: Sequence[Any]) -> Any:
        return None

    def export(self, ctx: Context) -> dict[str, str]:
        return {"is_placeholder": "True"}

"""Maps whose values a service stores as text, such as extra specs. Keys that others set are not the template's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def as_text(values: Mapping[str, Any] | None) -> dict[str, str]:
    return {key: str(held) for key, held in (values or {}).items()}


def dropped(old: Mapping[str, Any] | None, new: Mapping[str, Any] | None) -> list[str]:
    return [key for key in old or () if key not in (new or ())]


def observed(given: Mapping[str, Any] | None, actual: Mapping[str, Any]) -> dict[str, Any]:
    """The actual values of the given keys, in the template's own spelling where they agree."""
    return {
        key: held if actual[key] == str(held) else actual[key] for key, held in (given or {}).items() if key in actual
    }

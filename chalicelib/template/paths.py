"""Paths into values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from chalicelib.template.unknown import UNKNOWN


def select(value: Any, path: Sequence[Any]) -> Any:
    """Follows a `get_attr` path: keys into maps, whole numbers into lists and text. None if it leads nowhere."""
    return _follow(value, path, nowhere=None, text_indexes=False)


def select_parameter(value: Any, path: Sequence[Any]) -> Any:
    """Follows a `get_param` path, in which "1" indexes a list too. Empty text if it leads nowhere."""
    return _follow(value, path, nowhere="", text_indexes=True)


def _follow(value: Any, path: Sequence[Any], *, nowhere: Any, text_indexes: bool) -> Any:
    for step in path:
        if value is UNKNOWN or step is UNKNOWN:
            return UNKNOWN
        if not isinstance(value, dict | list | tuple | str) or not isinstance(step, str | int):
            return nowhere
        try:
            if isinstance(value, dict):
                value = value[step]
            elif isinstance(step, int) or text_indexes:
                value = value[int(step)]
            else:
                return nowhere
        except (LookupError, ValueError):
            return nowhere
    return value

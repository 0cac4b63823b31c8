"""How much of a reply a value takes, and which of several values fit in one."""

from __future__ import annotations

import heapq
import json
from collections.abc import Callable, Iterable
from typing import Any

MAX_REPLY = 6 * 1024 * 1024 - 16_384
# For a reply's items. The rest is for what surrounds them, such as a link to the next page.
MAX_ITEMS = MAX_REPLY - 32_768
# Once values have had this much room between them, no more are worked out for the same reply.
MAX_TRIED = 10 * MAX_REPLY


def to_json(value: Any, *, escaped: bool = False) -> str:
    text = json.dumps(value, separators=(",", ":"), default=str, ensure_ascii=escaped)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()  # UTF-8 has no lone surrogate.


def of_text(text: str) -> int:
    """Lambda counts a body as a JSON string."""
    return len(to_json(text).encode())


def of(value: Any) -> int:
    """With room for a comma."""
    return of_text(to_json(value)) - 1


def first(items: Iterable[Any]) -> tuple[list[Any], bool]:
    """The leading items that fit, but at least one; and whether any is left over."""
    page, size = list[Any](), 0
    for item in items:
        size += of(item)
        if page and size > MAX_ITEMS:
            return page, True
        page.append(item)
    return page, False


def smallest(names: Iterable[str], make: Callable[[str], Any], room: int) -> dict[str, Any]:
    """The values that fit together, by name. The largest give way, and are not held meanwhile."""
    kept: dict[str, Any] = {}
    largest: list[tuple[int, str]] = []
    tried = 0
    for name in names:
        if tried > MAX_TRIED:
            break
        kept[name] = make(name)
        size = of(kept[name])
        heapq.heappush(largest, (-size, name))
        room, tried = room - size, tried + size
        while room < 0 and largest:
            negated, dropped = heapq.heappop(largest)
            room -= negated
            del kept[dropped]
    return kept

"""Where a create call carries its version's marker, so that the object can be found if the reply is lost."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Body = dict[str, Any]


def is_marker(text: object) -> bool:
    """Whether this is some version's marker."""
    return isinstance(text, str) and re.fullmatch(r"latent-[0-9a-f]{32}", text) is not None


def without_markers(found: Body) -> Body:
    """An object as a template would describe it, whichever stack once made it."""

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: held for key, held in value.items() if not is_marker(held)}
        return [each for each in value if not is_marker(each)] if isinstance(value, list) else value

    return {key: "" if is_marker(value) else clean(value) for key, value in found.items()}


class Marker:
    """`body` is always the request that the template asks for, without the marker."""

    def put(self, body: Body, marker: str) -> Body:
        """The create request."""
        return body

    def query(self, body: Body, marker: str) -> Mapping[str, Any]:
        """Filters for the listing. The service may ignore them."""
        return {}

    def matches(self, found: Body, body: Body, marker: str) -> bool:
        raise NotImplementedError

    def displaced(self, body: Body) -> Body:
        """The fields to set once the id is stored."""
        return {}

    def hide(self, found: Body, marker: str) -> Body:
        return found


@dataclass(frozen=True)
class InText(Marker):
    """In a text field. If the template has text for it, the field must be one that an update can set."""

    field: str = "description"

    def put(self, body: Body, marker: str) -> Body:
        return body | {self.field: marker}

    def query(self, body: Body, marker: str) -> Mapping[str, Any]:
        return {self.field: marker}

    def matches(self, found: Body, body: Body, marker: str) -> bool:
        return found.get(self.field) == marker

    def displaced(self, body: Body) -> Body:
        return {self.field: body[self.field]} if body.get(self.field) else {}

    def hide(self, found: Body, marker: str) -> Body:
        return found | {self.field: ""} if found.get(self.field) == marker else found


@dataclass(frozen=True)
class InExtra(InText):
    """In a field of its own, where the service stores any that it is sent."""

    field: str = "latent_marker"

    def hide(self, found: Body, marker: str) -> Body:
        return {key: value for key, value in found.items() if key != self.field}


@dataclass(frozen=True)
class InTags(Marker):
    field: str = "tags"

    def put(self, body: Body, marker: str) -> Body:
        return body | {self.field: [*(body.get(self.field) or []), marker]}

    def query(self, body: Body, marker: str) -> Mapping[str, Any]:
        return {self.field: marker}

    def matches(self, found: Body, body: Body, marker: str) -> bool:
        return marker in (found.get(self.field) or [])

    def hide(self, found: Body, marker: str) -> Body:
        return found | {self.field: [tag for tag in found.get(self.field) or [] if tag != marker]}


@dataclass(frozen=True)
class InMap(Marker):
    """Under one key of a map, such as Cinder's metadata."""

    field: str = "metadata"
    key: str = "latent-marker"

    def put(self, body: Body, marker: str) -> Body:
        return body | {self.field: {**(body.get(self.field) or {}), self.key: marker}}

    def query(self, body: Body, marker: str) -> Mapping[str, Any]:
        return {self.field: repr({self.key: marker})}

    def matches(self, found: Body, body: Body, marker: str) -> bool:
        return (found.get(self.field) or {}).get(self.key) == marker

    def hide(self, found: Body, marker: str) -> Body:
        return found | {self.field: {k: v for k, v in (found.get(self.field) or {}).items() if k != self.key}}


class ByKey(Marker):
    """No marker fits. What has this key is noted before the create, and only a newcomer is taken for ours.

    The service must refuse a second object with the same key, or another stack's object could pass for ours.
    """

    def __init__(self, *fields: str, filters: tuple[str, ...] | None = None) -> None:
        self.fields = fields
        self.filters = fields if filters is None else filters  # Those by which the service can filter.

    def query(self, body: Body, marker: str) -> Mapping[str, Any]:
        return {field: body[field] for field in self.filters if body.get(field) is not None}

    def matches(self, found: Body, body: Body, marker: str) -> bool:
        return all(str(found.get(field)) == str(body[field]) for field in self.fields if body.get(field) is not None)

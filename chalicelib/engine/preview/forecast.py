"""Evaluate templates against objects that do not exist yet, or are about to change.

Whatever only the cloud could say is UNKNOWN. That differs from every value, so a property that holds it counts as
changed, and a preview errs only toward naming too much.
"""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from chalicelib.engine.evaluate import blueprints
from chalicelib.engine.evaluate.reader import Reader, is_live
from chalicelib.engine.preview.report import Question, Report
from chalicelib.engine.state.lookups import Lookup
from chalicelib.engine.state.stacks import Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.resources.context import Context, Mode, Outlook
from chalicelib.resources.nesting import NestedType
from chalicelib.resources.protocols import Predictable
from chalicelib.template.problems import Path
from chalicelib.template.unknown import UNKNOWN


@dataclass
class Forecast:
    mode: Mode
    in_use: Container[str]  # The ids that stored resources use. An image may be gone, and its servers still be sound.
    unmade: set[str] = field(default_factory=set)  # The versions that are to be made.
    found: set[str] = field(default_factory=set)  # Those that are to be imported or read, and so have an id already.
    altered: set[str] = field(default_factory=set)  # Those that are to be changed in place.
    shifted: set[str] = field(default_factory=set)  # Those of them that lose an address, which others may show.
    coming: set[str] = field(default_factory=set)  # The names that the unmade will have in the cloud.
    faulty: set[tuple[str, str]] = field(default_factory=set)  # The stack and name of each resource with a problem.


class ForecastReader(Reader):
    """It waits for nothing: a live attribute is taken as stored, and a look-up becomes one of the report's
    questions."""

    absent = UNKNOWN

    def __init__(self, tree: Tree, now: float, forecast: Forecast, report: Report) -> None:
        super().__init__(tree, now)
        self._forecast, self._report, self.mode = forecast, report, forecast.mode

    def resource(self, stack: Stack, name: str) -> Version | None:
        return None if (stack.id, name) in self._forecast.faulty else super().resource(stack, name)

    def writable(self, version: Version) -> Context:
        ctx = super().writable(version)
        ctx.host.outlook = self._report.outlooks.setdefault(version.id, Outlook())
        return ctx

    def look_up(self, stack: Stack, category: str, name: str, path: Path = ()) -> Any:
        return UNKNOWN if name in self._forecast.coming else super().look_up(stack, category, name, path)

    def check_id(self, stack: Stack, category: str, physical_id: str, path: Path) -> None:
        if physical_id not in self._forecast.in_use:
            self.look_up(stack, category, physical_id, path)
            if question := self._report.questions.get(Lookup(stack.region, category, physical_id).key):
                question.is_id = True

    def lacks(self, stack: Stack, lookup: Lookup, path: Path) -> None:
        if path:
            where = blueprints.template(self.tree, stack).problem(path, "")
            self._report.questions.setdefault(lookup.key, Question(lookup, where)).secret |= self.asks_in_secret

    def identity(self, version: Version) -> Any:
        return UNKNOWN if version.id in self._forecast.unmade else super().identity(version)

    def reference(self, version: Version) -> Any:
        if version.id not in self._forecast.unmade:
            return super().reference(version)
        if version.physical.id is None or not isinstance(version.resource_type, NestedType):
            return UNKNOWN
        value = super().reference(version)
        return UNKNOWN if version.physical.id in str(value) else value

    def attribute(self, version: Version, name: str, path: Sequence[Any] = ()) -> Any:
        resource_type = version.resource_type
        rule = resource_type.attributes.get(name)
        altered = version.id in self._forecast.altered and not (rule and rule.fixed)
        altered |= version.id in self._forecast.found and name not in version.physical.attributes
        altered |= bool(rule and rule.live) and not self._forecast.shifted.isdisjoint(version.requires)
        if isinstance(resource_type, Predictable | NestedType) or not (altered or version.id in self._forecast.unmade):
            value = super().attribute(version, name, path)
            return UNKNOWN if value is None and _is_unread(version, name) else value
        if rule is None and name != "show":
            super().attribute(version, name, path)  # It raises if there is no such attribute.
        return UNKNOWN


def _is_unread(version: Version, name: str) -> bool:
    """A live attribute is read only when something asks for it, so it may be absent or older than the last change."""
    return is_live(version, name) and version.physical.read_at.get(name, -math.inf) < version.latest.settled

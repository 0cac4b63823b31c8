"""How much more of the project's quotas an operation needs at its peak.

A replacement is made before the old object goes, and nothing goes before clean-up, so deletes give no room. A roll is
the exception: it deletes what each batch has replaced, and its extra members come on top.
"""

from __future__ import annotations

from collections import Counter, defaultdict

from chalicelib.cloud.quotas import Quota
from chalicelib.engine.preview.report import Entry, Report
from chalicelib.engine.state.decisions import Change
from chalicelib.engine.state.versions import Version
from chalicelib.resources.context import Roll
from chalicelib.resources.properties import with_defaults
from chalicelib.resources.protocols import Metered
from chalicelib.resources.schema import Props

Path = tuple[str, ...]


def needed(report: Report) -> dict[str, Counter[Quota]]:
    """By region. An amount may be negative, as for the flavor that a server is resized from."""
    rolls = {
        entry.path: outlook.roll
        for entry in report.entries
        if (outlook := report.outlooks.get(entry.version.id)) and outlook.roll
    }
    total: dict[str, Counter[Quota]] = defaultdict(Counter)
    rolled: dict[tuple[Path, str], dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in report.entries:
        group = next((entry.path[:end] for end in range(1, len(entry.path)) if entry.path[:end] in rolls), None)
        if group:
            rolled[group, entry.stack.region][entry.path[len(group)]].append(entry)
        if not (group and entry.change is Change.REPLACED):
            total[entry.stack.region].update(_growth(entry))
    for (group, region), members in rolled.items():
        total[region].update(_of_roll(rolls[group], list(members.values())))
    return total


def _of_roll(roll: Roll, members: list[list[Entry]]) -> Counter[Quota]:
    replaced = [each for member in members if (each := _sum(member, Change.REPLACED))]
    added = sum(all(entry.change is Change.ADDED for entry in member) for member in members)
    whole = _sum(members[0], Change.ADDED, Change.UNCHANGED, Change.UPDATED, Change.REPLACED)
    return sum([*replaced[: roll.batch_size], *[whole] * max(roll.extra - added, 0)], Counter())


def _sum(entries: list[Entry], *changes: Change) -> Counter[Quota]:
    return sum((_uses(entry.version, {}) for entry in entries if entry.change in changes), Counter())


def _growth(entry: Entry) -> Counter[Quota]:
    if entry.imported or entry.change not in (Change.ADDED, Change.REPLACED, Change.UPDATED):
        return Counter()
    amounts = _uses(entry.version, {})
    if entry.change is Change.UPDATED:
        amounts.subtract(_uses(entry.version, {name: before for name, (before, _) in entry.differences.items()}))
    return amounts


def _uses(version: Version, instead: dict[str, object]) -> Counter[Quota]:
    resource_type = version.resource_type
    if version.physical.external or not isinstance(resource_type, Metered):
        return Counter()
    amounts = resource_type.uses(Props(with_defaults(resource_type.properties, version.props), **instead))
    return Counter({quota: amount for quota, amount in amounts.items() if isinstance(amount, int)})

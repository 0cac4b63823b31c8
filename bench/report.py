"""What a section found, as Markdown, and its place in a page."""

from __future__ import annotations

import os
import platform
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path


class BenchError(Exception):
    """The benchmark cannot go on; the message says why."""


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@dataclass
class Target:
    claim: str
    measured: str
    met: bool | None  # None if this run could not measure it.


@dataclass
class Report:
    parts: list[str] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)

    def table(self, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self.parts.append(_table(heads, rows))

    def target(self, claim: str, measured: str, met: bool | None) -> None:
        self.targets.append(Target(claim, measured, met))

    def markdown(self, load: float) -> str:
        verdicts = {True: "met", False: "**missed**", None: "not measured"}
        rows = [(each.claim, each.measured, verdicts[each.met]) for each in self.targets]
        targets = [_table(("Target", "Measured", "Result"), rows)] if rows else []
        return "\n\n".join([*self.parts, *targets, f"Measured on {_hardware()}; load {load:.1f} at the start."])


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, {memory:.0f} GiB, Python {platform.python_version()}"


def placed(page: str, section: str, markdown: str) -> str:
    """The page with `markdown` between the section's markers."""
    opening, closing = f"<!-- bench:{section} -->", f"<!-- /bench:{section} -->"
    before, _, rest = page.partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise BenchError(f"The page has no place for this section. Add the lines {opening} and {closing}.")
    return f"{before}{opening}\n{markdown}\n{closing}{after}"

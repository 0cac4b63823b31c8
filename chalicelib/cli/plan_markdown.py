"""A plan as a comment for a pull request."""

from __future__ import annotations

import re

from chalicelib.cli import plan_view
from chalicelib.cli.plans import Plan
from chalicelib.cli.terminal import counted

MAX_BLOCK = 60_000  # Characters. GitHub takes 65,536 in a comment.
# A diff is coloured by each line's first character.
_SIGNS = {"+": "+", "←": "+", "-": "-", "~": "!", "±": "!", "→": "!", "!": "!"}


def render(plan: Plan, *, full: bool) -> str:
    """Whatever a template or a cloud has said stays inside the block, where it is only text."""
    lines = [
        f"{_SIGNS.get(text.plain.lstrip()[:1], ' ')} {text.plain}".rstrip()
        for text in plan_view.render(plan, full=full)
    ]
    block = "\n".join(lines)
    if len(block) > MAX_BLOCK:
        block = block[:MAX_BLOCK].rpartition("\n")[0]
        block += f"\n  … and {counted(len(lines) - block.count(chr(10)) - 1, 'more line')}"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block))])
    parts = [
        f"### Plan for `{plan.request.name}`",
        plan_view.summary(plan).plain if plan.has_changes else "No changes.",
    ]
    if lost := sum(each["loses_data"] for each in plan.resources):
        parts.append(f"> **Data will be lost** in {counted(lost, 'resource')}.")
    return "\n\n".join([*parts, f"{fence}diff\n{block}\n{fence}"])

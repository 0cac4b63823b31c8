"""Groups of interchangeable members: which to add, change and remove next."""

from __future__ import annotations

import base64
import hashlib
from dataclasses import dataclass, field
from typing import Any, ClassVar

from chalicelib.resources.context import Context
from chalicelib.resources.nested.members import Definition, GroupType, generated, require_room
from chalicelib.resources.nested.reading import declared, differs
from chalicelib.resources.nested.rolling import Pace, foresee, next_batch, serving
from chalicelib.resources.nesting import REDEFINED, Child, Resizable
from chalicelib.resources.protocols import Resize
from chalicelib.resources.scaling import capacity
from chalicelib.resources.scaling.capacity import Limits
from chalicelib.resources.schema import Props
from chalicelib.resources.words import Action
from chalicelib.template.unknown import UNKNOWN, has_unknown

# A resource of the nested stack whose name begins so is the group's own, and not a member.
HELPER = "_"


@dataclass(frozen=True)
class Step:
    members: dict[str, Definition]
    more: bool = False
    pause: float = 0.0
    untouched: frozenset[str] = field(default_factory=frozenset)


def members(ctx: Context) -> dict[str, Definition]:
    """In the order in which they are given up: those that have failed, then the oldest."""
    existing = ctx.child.members if ctx.child else {}

    def rank(name: str) -> tuple[bool, float, str]:
        member = existing.get(name)
        return (False, 0.0, name) if member is None else (not member.failed, member.created, name)

    found = declared(ctx)
    return {name: found[name] for name in sorted(found, key=rank) if not name.startswith(HELPER)}


def in_service(ctx: Context) -> list[str]:
    """The healthy members, oldest first."""
    healthy = serving(ctx)
    return [name for name in members(ctx) if name in healthy]


class Fleet(GroupType, Resizable):
    # Whether the extra members of a roll go at its end. Otherwise they stay, and as many of the old ones go.
    keeps_originals: ClassVar[bool] = True

    def limits(self, props: Props) -> Limits:
        raise NotImplementedError

    def definition(self, ctx: Context) -> Definition | None:
        """What a new member is. None if that is not yet known."""
        raise NotImplementedError

    def pace(self, ctx: Context) -> Pace | None:
        """How members take up a new definition. With None, they keep the one that they were made with."""
        raise NotImplementedError

    def child(self, ctx: Context, step: Step) -> Child:
        ctx.state["begun"] = True
        return generated(step.members, more=step.more, pause=step.pause, untouched=step.untouched)

    def next_child(self, ctx: Context) -> Child:
        definition, limits = self.definition(ctx), self.limits(ctx.props)
        if definition is None:
            return Child()
        if ctx.validating:
            size = limits.low if limits.desired is None else limits.desired
            size = 1 if size is UNKNOWN else size
            require_room(ctx, size)
            return generated({"0": definition}, weight=size)
        if has_unknown([limits.low, limits.high, limits.desired]):
            return Child()
        current = members(ctx)
        if (given := ctx.state.get(REDEFINED)) is not None:
            changed = {name: given.get(name, each) for name, each in current.items()}
            return self.child(ctx, Step(changed, untouched=frozenset(current.keys() - given.keys())))
        if "size" not in ctx.state:
            if ctx.step.action is not Action.SCALE:
                capacity.aim_for_template(ctx, limits, len(current), len(in_service(ctx)))
            ctx.data["round"] = ctx.data.get("round", 0) + 1
            ctx.state["size"] = ctx.data["aim"]
            if ctx.step.action is Action.ADOPT:
                adopted = [name for name in ctx.step.given.get("resources") or () if not name.startswith(HELPER)]
                ctx.state["size"] = ctx.data["aim"] = len(adopted)
                return self.child(ctx, Step(dict.fromkeys(adopted, definition)))
        require_room(ctx, ctx.state["size"], definition)
        return self.child(ctx, self._step(ctx, current, definition, ctx.state["size"]))

    def resize(self, ctx: Context, command: Resize) -> str | None:
        return capacity.resize(ctx, self.limits(ctx.props), command, len(in_service(ctx)))

    def settled(self, ctx: Context) -> None:
        if REDEFINED not in ctx.state:
            ctx.data.pop("extra", None)
            capacity.settle(ctx, self.limits(ctx.props))

    def _step(self, ctx: Context, current: dict[str, Definition], definition: Definition, size: int) -> Step:
        healthy, scaling = serving(ctx) & current.keys(), ctx.step.action is Action.SCALE
        pace = None if scaling else self.pace(ctx)
        outdated = {name for name in current if differs(ctx, name, definition)} if pace else set()
        extra = set(ctx.data.get("extra", ()))
        order = sorted(current, key=lambda name: (name not in extra, name in healthy, name not in outdated))
        surplus = set(order[: max(len(order) - size, 0)])
        if extra:
            ctx.data["extra"] = sorted(extra & surplus)
        kept = {name: each for name, each in current.items() if name not in surplus}
        added = _new(ctx, current, definition, size - len(kept))
        waiting = [name for name in kept if name in outdated]
        if not (pace and waiting):
            kept |= {name: definition for name in kept if pace or name not in healthy}
            # An alarm changes the size and nothing else.
            return Step(kept | added, untouched=frozenset(kept.keys() & healthy if scaling else ()))

        pace.require_time(ctx, len(waiting))
        if ctx.previewing:
            floor = min(pace.min_in_service, size)
            displaced = foresee(ctx, waiting, {*healthy, *added}, pace, floor, displace=not self.keeps_originals)
            added |= _new(ctx, current | added, definition, len(displaced))
            return Step(dict.fromkeys([*sorted(kept.keys() - displaced), *added], definition))
        # The surplus serves until the end, and what does not serve goes now. A file may have a new name.
        present = {
            name: each if name in outdated else definition
            for name, each in current.items()
            if name in kept or name in healthy
        }
        resting = frozenset(outdated & present.keys())
        if added:  # Grow first, and then roll.
            return Step(present | added, more=True, untouched=resting)
        return self._batch(ctx, Step(present, untouched=resting), waiting, definition, pace)

    def _batch(self, ctx: Context, now: Step, waiting: list[str], definition: Definition, pace: Pace) -> Step:
        healthy, size, room = serving(ctx) & now.members.keys(), ctx.state["size"], pace.max_batch_size
        if not ctx.state.get("begun"):
            # What an earlier attempt left broken is tried again first, so that a bad definition does not spread.
            room -= len(now.members.keys() - healthy - now.untouched)
        batch = next_batch(waiting, healthy, room, min(pace.min_in_service, size))
        made = _new(ctx, members(ctx), definition, batch.extra)
        if made and self.keeps_originals:
            ctx.data["extra"] = sorted({*ctx.data.get("extra", ()), *made})
        following, left = (
            now.members | dict.fromkeys(batch.changed, definition) | made,
            now.untouched - {*batch.changed},
        )
        return Step(following, more=bool(left) or len(following) > size, pause=pace.pause_time, untouched=left)


def _new(ctx: Context, taken: dict[str, Any], definition: Definition, count: int) -> dict[str, Definition]:
    """Names come from the group's state and not from chance, so that planning twice gives the same members."""
    found: dict[str, Definition] = {}
    serial = 0
    while len(found) < count:
        digest = hashlib.sha256(f"{ctx.marker} {ctx.data['round']} {serial}".encode()).digest()
        if (name := base64.b32encode(digest).decode().lower()[:12]) not in taken:
            found[name] = definition
        serial += 1
    return found

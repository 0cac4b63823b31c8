"""Which versions go to which resources?

That takes every template of the tree, and a nested one is known only once its parent's properties are. So a preview is
run first, for the sake of the resources that it comes across. A version goes to a resource for one of four reasons:

1. The operation returns to a revision, under which the version was there.
2. The resource's `moved_from` names it.
3. An operation that never completed took it from there, and the template no longer asks for that.
4. The template has dropped it, and the resource has no object, and either was its place before or has its id as
   `import_id`. So reverting a rename destroys nothing.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from chalicelib import stored
from chalicelib.engine.preview.report import Report, Wish
from chalicelib.engine.resource.moves import path_at
from chalicelib.engine.state.requests import Source
from chalicelib.engine.state.stacks import Journey, Stack
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Role, Version
from chalicelib.template.controls import KEY, Place, source_of, spelling_of
from chalicelib.template.problems import Problem, suggest

_MAX_COMPARED = 200


@dataclass
class Itinerary:
    journeys: dict[str, Journey] = field(default_factory=dict)  # By version.
    problems: list[Problem] = field(default_factory=list)


def mentions(source: Source, *controls: str) -> bool:
    """Whether it may use one of these controls. Most never do, and are spared a preview."""
    text = stored.encode(source)
    return any(each.encode() in text for each in controls)


def may_move(tree: Tree) -> bool:
    if not (tree.versions and tree.root.source):
        return False
    travelled = any(each.physical.trail for each in tree.versions.values())
    return travelled or mentions(tree.sources[tree.root.source], "moved_from", "import_id")


def draw_up(tree: Tree, report: Report) -> Itinerary:
    """`report` is from a preview of the root's operation. `tree` is as it was before that."""
    return _Planner(tree, report.wishes, report.bound).itinerary()


class _Planner:
    def __init__(self, tree: Tree, wishes: Mapping[Place, Wish], bound: set[Place]) -> None:
        self._tree, self._wishes, self._bound = tree, wishes, bound
        self._returns_to = tree.root.operation.terms.returns_to
        self._built = tree.baseline.built.revision if tree.baseline.built else 0
        self._taken: dict[Place, Version] = {}
        self._ends: dict[str, Place] = {}
        self._problems: list[Problem] = []
        # One version stands for all those of its resource.
        firsts = {(each.stack, each.name) for each in tree.versions.values() if each.role is not Role.COPY}
        self._all = [tree.named(tree.stacks[stack], name)[0] for stack, name in sorted(firsts)]
        self._unfinished = self._by_path_at(self._built)
        self._earlier = self._unfinished if self._returns_to is None else self._by_path_at(self._returns_to)
        self._former: dict[Place, list[Version]] = defaultdict(list)
        for version in self._all:
            for stay in (each for each in version.physical.trail if not each.carried):
                self._former[stay.path].append(version)

    def itinerary(self) -> Itinerary:
        places = sorted(self._wishes, key=len)
        asked = (self._source(place) for place in places if self._is_asking(place))
        reserved = {each.id for each in asked if each} if self._returns_to is None else set()
        for place in places:
            if self._returns_to is not None and self._take(place, self._earlier.get(place)):
                continue
            if not (self._is_asking(place) and self._explicit(place)):
                self._implicit(place, reserved)
        for place, version in list(self._taken.items()):
            self._check_occupant(place, version)
        self._check_unmatched(place for place in places if self._is_asking(place) and place not in self._taken)
        return Itinerary(self._journeys(), self._problems)

    def _by_path_at(self, revision: int) -> dict[Place, Version]:
        """Of two that have had a path since, the one that left it first is the one that was there."""
        left = [(each, path) for each in self._all if (path := path_at(each, revision))]
        left.sort(key=lambda pair: -min(stay.until for stay in pair[0].physical.trail if stay.until > revision))
        return {path: version for version, path in left}

    # Where things are, and will be.

    def _stack_at(self, place: Place) -> Stack | None:
        if not place:
            return self._tree.root
        holder = self._taken.get(place) or self._staying(place)
        return self._tree.child(holder) if holder else None

    def _occupant(self, place: Place) -> Version | None:
        """The one that is there if nothing moves but the stacks above it."""
        stack = self._stack_at(place[:-1])
        version = self._tree.current(stack, place[-1]) if stack else None
        return version if version and (version.physical.exists or self._tree.child(version)) else None

    def _staying(self, place: Place) -> Version | None:
        version = self._occupant(place)
        return version if version and self._ends.get(version.id, place) == place else None

    def _end(self, version: Version) -> Place:
        if version.id in self._ends:
            return self._ends[version.id]
        owner = self._tree.owner(self._tree.stacks[version.stack])
        return (*(self._end(owner) if owner else ()), version.name)

    def _is_dropped(self, version: Version) -> bool:
        """What lies in a stack whose template the preview did not get to is taken to stay."""
        place = self._end(version)
        depth = next((end for end in range(1, len(place) + 1) if place[:end] not in self._wishes), None)
        if depth is None or version.id in self._ends:
            return False
        above = place[: depth - 1]
        return above in self._bound or bool(above and not self._wishes[above].nests)

    # The reasons.

    def _take(self, place: Place, version: Version | None) -> bool:
        if version is None or version.id in self._ends or version.builtin != self._wishes[place].builtin:
            return False
        self._taken[place], self._ends[version.id] = version, place
        return True

    def _is_asking(self, place: Place) -> bool:
        """A version that has moved keeps the `moved_from` that brought it, as does one that was made with that."""
        wanted, here = self._wishes[place].controls.moved_from, self._occupant(place)
        return bool(wanted) and not (here and here.declared.controls.moved_from == wanted)

    def _source(self, place: Place) -> Version | None:
        """The path may give a stack that is itself moving by its new name or its old."""
        if (path := source_of(place, self._wishes[place].controls.moved_from)) is None:
            return None
        found = self._unfinished.get(path) or self._occupant(path) or self._tree.at(path)
        return found if found and (found.physical.exists or self._tree.child(found)) else None

    def _explicit(self, place: Place) -> bool:
        source = self._source(place)
        if source is None:
            return False
        if self._returns_to is not None:  # That template's moves were made long ago, unless this one is plain.
            return not self._staying(place) and self._is_dropped(source) and self._take(place, source)
        if source.id in self._ends:
            self._complain(place, f"{'/'.join(self._ends[source.id])} is moved from there too.")
        elif not self._take(place, source):
            self._complain(place, f"That is of the type {source.type}, so its object cannot be this resource's.")
        return True

    def _implicit(self, place: Place, reserved: set[str]) -> None:
        wish = self._wishes[place]
        if self._returns_to is None and (home := self._unfinished.get(place)) and home.id not in reserved:
            there = self._wishes.get(self._end(home))
            still_asked = there and there.controls.moved_from and not self._is_asking(self._end(home))
            if not still_asked and self._take(place, home):
                return
        if self._staying(place) is None:
            imported = self._tree.owner_of(wish.controls.import_id) if wish.controls.import_id else None
            for version in filter(None, (imported, *self._former.get(place, ()))):
                free = version.current and version.physical.exists and version.id not in reserved
                if free and self._is_dropped(version) and self._take(place, version):
                    return

    # What can be judged only once all that leaves is known.

    def _check_occupant(self, place: Place, version: Version) -> None:
        other = self._staying(place)
        if other is None or other is version or self._returns_to is not None or other.builtin != version.builtin:
            return
        if any(each is version for each in self._tree.within(other)):
            return
        if self._is_asking(place) and self._source(place) is version:
            message = f"{place[-1]} has an object of its own, so it cannot take that one as well."
            self._complain(place, message, "Remove moved_from, or first remove or rename one of the two.")
        elif path_at(other, self._built) is None:
            return  # It was made by the unfinished operation that took this one away.
        del self._taken[place], self._ends[version.id]

    def _check_unmatched(self, places: Iterable[Place]) -> None:
        """A name that means nothing is no fault, unless the resource that was surely meant would be deleted."""
        dropped: dict[str, list[Place]] | None = None
        for place in (each for each in places if self._returns_to is None and not self._occupant(each)):
            if dropped is None:
                dropped = defaultdict(list)
                for version in (each for each in self._all if each.physical.exists and self._is_dropped(each)):
                    dropped[version.builtin].append(self._tree.path_of(version))
            wish = self._wishes[place]
            meant = source_of(place, wish.controls.moved_from) or tuple(wish.controls.moved_from.split("/"))
            near = {spelling_of(each, place): each for each in dropped[wish.builtin][:_MAX_COMPARED]}
            namesake = next((text for text, each in near.items() if each[-1] == meant[-1]), None)
            hint = f'Did you mean "{namesake}"?' if namesake else suggest(wish.controls.moved_from, near)
            if hint and self._source(place) is None:
                self._complain(place, f'The stack has no resource "{wish.controls.moved_from}".', hint)

    def _complain(self, place: Place, message: str, hint: str | None = None) -> None:
        wish = self._wishes[place]
        where = ("resources", place[-1], *(("metadata", KEY, "moved_from") if wish.written else ()))
        problem = wish.template.problem(
            where, message if wish.written else f"The environment's moved_from: {message}", hint
        )
        above = tuple(part for name in place[:-1] for part in ("resources", name))
        self._problems.append(dataclasses.replace(problem, path=(*above, *problem.path)))

    def _journeys(self) -> dict[str, Journey]:
        tree, found = self._tree, {}
        for place, first in self._taken.items():
            if self._occupant(place) is not first:
                for version in tree.named(tree.stacks[first.stack], first.name):
                    found[version.id] = Journey(tree.path_of(first), place)
        return found

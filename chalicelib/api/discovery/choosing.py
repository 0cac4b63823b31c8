"""Which of a project's objects go into the template, and why each of the others does not."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from chalicelib.api.discovery.census import Candidate
from chalicelib.resources.importing import Found
from chalicelib.template.values import scalars

_NETWORK = "neutron.network"
_FILTERED = "no filter takes it"


@dataclass(frozen=True)
class Filters:
    """An object must pass each sort of filter that is given, by any one of that sort."""

    names: Sequence[str] = ()  # Patterns, with * and ?.
    tags: Sequence[str] = ()
    networks: Sequence[str] = ()  # Ids.


class Choice:
    def __init__(self, candidates: Sequence[Candidate], filters: Filters) -> None:
        # By id: the object that has it, or that stands for it.
        self.objects = {each.found.id: each for each in candidates if each.is_object}
        self.covered = {id: each for each in candidates for id in each.found.covers}
        self.left_out: dict[Candidate, str] = {}
        self._all = [each for each in candidates if each.found.id not in self.covered]
        takers = {id: each.owner for each in candidates if each.owner for id in each.found.takes}
        for each in self._all:
            owner = each.owner or takers.get(each.found.id)
            if why := f"the stack {owner} owns it" if owner else each.found.left_out:
                self.left_out[each] = why
        free = [each for each in self._all if each not in self.left_out]
        taken = self._filtered(free, filters)
        self.chosen = [each for each in free if each in taken]
        unused = "it is your own and not the project's, and no server here uses it"
        self.left_out |= {each: unused if each.found.personal else _FILTERED for each in free if each not in taken}

    def named_by(self, candidate: Candidate, stated: Mapping[str, Any] | None = None) -> list[Candidate]:
        """In all its properties, or only in those that the template states."""
        texts = (
            text
            for _, text in scalars(candidate.found.properties if stated is None else stated)
            if isinstance(text, str)
        )
        return [each for each in self._meant(texts) if each is not candidate]

    def _meant(self, ids: Iterable[str]) -> list[Candidate]:
        return [found for id in ids if (found := self.covered.get(id) or self.objects.get(id))]

    def _filtered(self, free: Sequence[Candidate], filters: Filters) -> set[Candidate]:
        pool = self._around(free, filters.networks) if filters.networks else set(free)
        if filters.names or filters.tags:
            taken = {each for each in pool if _matches(each.found, filters)}
            while parts := {each for each in pool - taken if self._is_part(each, taken)}:
                taken |= parts
        else:
            taken = {each for each in pool if not each.found.personal}
        return taken | {used for each in taken for used in self.named_by(each) if used.found.personal and used in free}

    def _is_part(self, candidate: Candidate, wholes: Collection[Candidate]) -> bool:
        found = self._meant(candidate.found.part_of)
        return bool(found) and all(each in wholes for each in found)

    def _around(self, free: Sequence[Candidate], networks: Collection[str]) -> set[Candidate]:
        """The networks, whatever is on them, and whatever that uses, short of another network."""
        naming = {each: self.named_by(each) for each in self._all}

        def is_on(each: Candidate, inside: Collection[Candidate]) -> bool:
            texts = (text for _, text in scalars(each.found.properties))
            return any(other in inside for other in naming[each]) or any(text in networks for text in texts)

        inside = {each for each in self._all if each.found.id in networks}
        while more := {each for each in self._all if each not in inside and is_on(each, inside)}:
            inside |= more
        elsewhere = {each for each in self._all if each.type.category == _NETWORK} - inside
        while more := {each for each in self._all if each not in inside | elsewhere and self._is_part(each, elsewhere)}:
            elsewhere |= more
        while more := {
            *(used for each in inside for used in naming.get(each, ())),
            *(each for each in self._all if self._is_part(each, inside)),
        }.difference(inside, elsewhere):
            inside |= more
        return inside.intersection(free)


def _matches(found: Found, filters: Filters) -> bool:
    by_name = not filters.names or (found.name and any(fnmatchcase(found.name, each) for each in filters.names))
    return bool(by_name and (not filters.tags or not set(found.tags).isdisjoint(filters.tags)))

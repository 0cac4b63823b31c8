"""Who has each claim, and who relies on it, across a whole root.

Nothing of this is stored: it follows from the versions. An index is built when a round first needs it, and only says
where to look, so each answer is checked against the version as it is now.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.resources.claims import Claim, Claiming, Holder, Reliant
from chalicelib.resources.properties import with_defaults
from chalicelib.resources.schema import Props

# By region and key: the ids of versions.
_Index = dict[tuple[str, str], dict[str, None]]


class Holdings:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._named: dict[tuple[str, str, str], list[Version]] | None = None

    def held(self, version: Version, *, released_too: bool = False) -> list[Claim]:
        """An unfinished update may have the old as well as the new."""
        resource_type, physical = version.resource_type, version.physical
        if not isinstance(resource_type, Claiming):
            return []
        return self._standing(version, resource_type.claims, physical.lingering, released_too=released_too)

    def relied_on(self, version: Version) -> list[Claim]:
        resource_type = version.resource_type
        return self._standing(version, resource_type.relies_on) if isinstance(resource_type, Reliant) else []

    def wanted(self, version: Version, props: Props, requires: tuple[str, ...]) -> list[Claim]:
        """What it would claim with these properties. It does not ask again for what the cloud chose and it gave up."""
        resource_type, loan = version.resource_type, version.physical.loan
        if not isinstance(resource_type, Claiming):
            return []
        claims = resource_type.claims(_Holder(self, self._tree, version, props, requires))
        return [each for each in claims if not (each.chosen and loan and each.part in loan.parts)]

    def holders(self, region: str, claims: Iterable[Claim]) -> list[tuple[Version, Claim]]:
        return self._find(self._holders, self.held, region, claims)

    def dependents(self, region: str, claims: Iterable[Claim]) -> list[tuple[Version, Claim]]:
        return self._find(self._dependents, self.relied_on, region, claims) if claims else []

    def users_of(self, version: Version) -> list[Version]:
        found = filter(None, map(self._tree.versions.get, self._users.get(version.id, ())))
        return [each for each in found if version.id in each.requires]

    def note(self, version: Version) -> None:
        """Call when a version has begun to take claims."""
        if "_holders" in vars(self):
            self._file(self._holders, version, self.held(version))
        if self._named is not None:
            self._name(self._named, version)

    def namesakes(self, region: str, category: str, name: str) -> list[Version]:
        """The objects that a look-up of this name would find."""
        if self._named is None:
            self._named = defaultdict(list)
            for version in self._tree.versions.values():
                self._name(self._named, version)
        found = {each.id: each for each in self._named.get((region, category, name), ())}.values()
        return [each for each in found if each.id in self._tree.versions and each.props.get("name") == name]

    def holder(self, version: Version) -> Holder:
        props = with_defaults(version.resource_type.properties, version.props)
        return _Holder(self, self._tree, version, props, version.requires)

    @functools.cached_property
    def _holders(self) -> _Index:
        return self._index(self.held)

    @functools.cached_property
    def _dependents(self) -> _Index:
        return self._index(self.relied_on)

    @functools.cached_property
    def _users(self) -> dict[str, list[str]]:
        users = defaultdict(list)
        for version in self._tree.versions.values():
            for each in version.requires:
                users[each].append(version.id)
        return users

    def _name(self, named: dict[tuple[str, str, str], list[Version]], version: Version) -> None:
        if (category := version.resource_type.category) and isinstance(name := version.props.get("name"), str):
            named[self._tree.stacks[version.stack].region, category, name].append(version)

    def _standing(
        self,
        version: Version,
        ask: Callable[[Holder], Iterable[Claim]],
        more: Iterable[Claim] = (),
        *,
        released_too: bool = False,
    ) -> list[Claim]:
        physical, schema = version.physical, version.resource_type.properties
        if physical.external or not version.begun:
            return []
        sides = (version.props, *([version.unfinished.old] if version.unfinished else ()))
        found = (
            each
            for props in sides
            for each in ask(_Holder(self, self._tree, version, with_defaults(schema, props), version.requires))
        )
        released = physical.loan.released if physical.loan and not released_too else ()
        return [each for each in dict.fromkeys((*found, *more)) if each.key not in released]

    def _index(self, claims_of: Callable[[Version], list[Claim]]) -> _Index:
        index: _Index = defaultdict(dict)
        for version in self._tree.versions.values():
            self._file(index, version, claims_of(version))
        return index

    def _file(self, index: _Index, version: Version, claims: list[Claim]) -> None:
        for key in (key for each in claims for key in each.filed_under()):
            index[self._tree.stacks[version.stack].region, key][version.id] = None

    def _find(
        self, index: _Index, claims_of: Callable[[Version], list[Claim]], region: str, claims: Iterable[Claim]
    ) -> list[tuple[Version, Claim]]:
        keys = dict.fromkeys(key for each in claims for key in each.looks_under())
        ids = dict.fromkeys(each for key in keys for each in index.get((region, key), ()))
        return [
            (version, each)
            for version in filter(None, map(self._tree.versions.get, ids))
            for each in claims_of(version)
            if not keys.keys().isdisjoint(each.filed_under())
        ]


@dataclass
class _Holder:
    holdings: Holdings
    tree: Tree
    version: Version
    props: Props
    requires: tuple[str, ...]

    @property
    def id(self) -> str | None:
        return self.version.physical.id

    @property
    def type(self) -> str:
        return self.version.builtin

    @property
    def attributes(self) -> Mapping[str, Any]:
        return self.version.physical.attributes

    @property
    def data(self) -> Mapping[str, Any]:
        return self.version.physical.data

    def claims(self) -> list[Claim]:
        return self.holdings.held(self.version)

    def other(self, physical_id: Any) -> Holder | None:
        found = self.tree.owner_of(physical_id) if isinstance(physical_id, str) else None
        return self.holdings.holder(found) if found else None

    def built_on(self) -> list[Holder]:
        return [self.holdings.holder(each) for each in filter(None, map(self.tree.versions.get, self.requires))]

    def reachable(self) -> list[Holder]:
        tree = self.tree
        owners = filter(None, map(tree.owner, tree.lineage(tree.stacks[self.version.stack])))
        ids = (*self.requires, *(each for owner in owners for each in owner.requires))
        needed = filter(None, map(tree.versions.get, ids))
        return [self.holdings.holder(inner) for each in needed for inner in tree.within(each) if inner.current]

    def holders(self, claims: Iterable[Claim]) -> list[tuple[Holder, Claim]]:
        found = self.holdings.holders(self.tree.stacks[self.version.stack].region, claims)
        return [(self.holdings.holder(version), each) for version, each in found]

"""The chosen objects as a template that a person would be content to have written."""

from __future__ import annotations

import contextlib
import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from chalicelib.api.discovery.census import Candidate
from chalicelib.api.discovery.choosing import Choice
from chalicelib.cloud import errors, lookups
from chalicelib.cloud.client import Cloud, segment
from chalicelib.resources.importing import CHOSEN, Discoverable
from chalicelib.resources.properties import normalise, same
from chalicelib.resources.schema import Property
from chalicelib.template.controls import KEY
from chalicelib.template.ordering import in_order

# Where to read the name of an object that the template only uses: the service, the collection and the envelope.
_NAMED = {
    "neutron.network": ("network", "/networks", "network"),
    "neutron.subnet": ("network", "/subnets", "subnet"),
    "neutron.router": ("network", "/routers", "router"),
    "neutron.security_group": ("network", "/security-groups", "security_group"),
    "neutron.subnetpool": ("network", "/subnetpools", "subnetpool"),
    "neutron.qos_policy": ("network", "/qos/policies", "policy"),
    "nova.flavor": ("compute", "/flavors", "flavor"),
    "glance.image": ("image", "/images", None),
}
_EMPTY: tuple[Any, ...] = (None, "", [], {})


class Writer:
    def __init__(self, choice: Choice, cloud: Cloud) -> None:
        self._choice, self._cloud = choice, cloud
        self._name_of = functools.cache(self._readable)
        self._properties = {each: _stated(each) for each in choice.chosen}
        for each, properties in list(self._properties.items()):
            schema = each.type.properties
            props, complaints = normalise(schema, properties)
            if wrong := [c.message for c in complaints] or [message for _, message in each.type.validate(props)]:
                choice.left_out[each] = f"a template cannot describe it: {wrong[0]}"
                del self._properties[each]
        self.names = self._named(list(self._properties))

    def resources(self) -> dict[str, Any]:
        """Each after those that it refers to. Of a cycle, one reference stays an id."""
        by_name = {name: each for each, name in self.names.items()}
        needs = {
            name: [self.names[u] for u in self._choice.named_by(each, self._properties[each]) if u in self.names]
            for name, each in by_name.items()
        }
        order, cycles = in_order(needs)
        while cycles:
            for first, second, *_ in cycles:
                needs[first] = [each for each in needs[first] if each != second]
            order, cycles = in_order(needs)
        return {name: self._definition(by_name[name], needs[name]) for name in order}

    def _definition(self, candidate: Candidate, needs: Sequence[str]) -> dict[str, Any]:
        def visit(value: Any, rule: Property | None) -> Any:
            if isinstance(value, dict):
                written = {
                    name: visit(held, (rule.keys or {} if rule else {}).get(name)) for name, held in value.items()
                }
                return {name: held for name, held in written.items() if held is not None}
            if isinstance(value, list):
                return [visit(each, rule.item if rule else None) for each in value]
            return self._reference(value, rule, needs) if rule and isinstance(value, str) else value

        schema = candidate.type.properties
        properties = visit(self._properties[candidate], Property("map", keys=schema))
        definition = {"type": candidate.type.name, "metadata": {KEY: {"import_id": candidate.found.id}}}
        return definition | ({"properties": properties} if properties else {})

    def _reference(self, text: str, rule: Property, needs: Sequence[str]) -> Any:
        """None for something that another resource makes, and joins to this one by a property of its own."""
        if (coverer := self._choice.covered.get(text)) and self.names.get(coverer):
            attribute = coverer.found.provides.get(text)
            return {"get_attr": [self.names[coverer], attribute]} if attribute else None
        other = self._choice.objects.get(text)
        # A key pair's id is its name, which any other text may happen to equal.
        if other and self.names.get(other) in needs and (rule.lookup or other.found.name != text):
            return {"get_resource": self.names[other]}
        return self._name_of(rule.lookup, text) if rule.lookup else text

    def _readable(self, category: str, id: str) -> str:
        """Its name, if that finds it and nothing else."""
        if category in _NAMED:
            service, collection, envelope = _NAMED[category]
            with contextlib.suppress(errors.CloudError):
                shown = self._cloud.get(service, f"{collection}/{segment(id)}")
                name = (shown[envelope] if envelope else shown).get("name")
                if name and lookups.resolve(self._cloud, category, name) == id:
                    return str(name)
        return id

    def _named(self, chosen: Sequence[Candidate]) -> dict[Candidate, str]:
        """Those with a name in the cloud choose first. The others are called after what they are a part of."""
        names: dict[Candidate, str] = {}
        taken: set[str] = set()
        for each in sorted(chosen, key=lambda c: (not _slug(c.found.name), c.found.name, c.type.name, c.found.id)):
            noun, stem = _noun(each), _slug(each.found.name)
            first = stem or "_".join(filter(None, (self._stem(each, depth=3), noun)))
            numbered = (f"{first}_{number}" for number in range(2, len(chosen) + 2))
            names[each] = next(n for n in (first, *([f"{stem}_{noun}"] if stem else ()), *numbered) if n not in taken)
            taken.add(names[each])
        return {each: names[each] for each in sorted(names, key=lambda c: (_rank(c), names[c]))}

    def _stem(self, candidate: Candidate, depth: int) -> str:
        choice = self._choice
        wholes = [
            found for id in candidate.found.part_of if (found := choice.covered.get(id) or choice.objects.get(id))
        ]
        stems = (_slug(each.found.name) or (self._stem(each, depth - 1) if depth else "") for each in wholes)
        return "_".join(dict.fromkeys(filter(None, stems)))


def _rank(candidate: Candidate) -> int:
    """Networks come first, as they do in templates that people write."""
    services = ("network", "block-storage", "compute")
    service = candidate.type.service
    return services.index(service) if service in services else len(services)


def _slug(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "_", plain.lower()).strip("_")[:60]


def _noun(candidate: Candidate) -> str:
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z][a-z]+", candidate.type.name.rpartition("::")[2])
    return "_".join(words).lower()


def _stated(candidate: Candidate) -> dict[str, Any]:
    """Its properties, less those that a template need not give."""
    resource_type, found = candidate.type, candidate.found
    assert isinstance(resource_type, Discoverable)
    usual = resource_type.usual
    given = {
        name: held
        for name, held in found.properties.items()
        if not (name in usual and (usual[name] is CHOSEN or same(usual[name], held)))
    }
    schema = resource_type.properties
    empty = {
        name: given[name] if given[name] is not None else schema[name].null for name in found.stated if name in given
    }
    stated = empty | _without_defaults(given, schema)
    return {name: stated[name] for name in sorted(stated, key=lambda name: (name != "name", [*schema].index(name)))}


def _without_defaults(given: Mapping[str, Any], schema: Mapping[str, Property]) -> dict[str, Any]:
    def visit(value: Any, rule: Property) -> Any:
        if rule.keys and isinstance(value, dict):
            return _without_defaults(value, rule.keys)
        return [visit(each, rule.item) for each in value] if rule.item and isinstance(value, list) else value

    kept = {name: visit(held, schema[name]) for name, held in given.items() if not same(held, schema[name].default)}
    return {name: held for name, held in kept.items() if not any(same(held, each) for each in _EMPTY)}

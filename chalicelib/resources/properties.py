"""Check resolved properties against a schema, and bring them to one form: types, defaults, current spellings."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from chalicelib.resources.schema import Property, Props
from chalicelib.template.constraints import check_custom
from chalicelib.template.problems import Path, suggest
from chalicelib.template.unknown import UNKNOWN, has_unknown


@dataclass(frozen=True)
class Complaint:
    path: Path
    message: str
    hint: str | None = None
    of_value: bool = True  # As opposed to which properties are given.


def normalise(schema: Mapping[str, Property], given: Any, *, extras: bool = False) -> tuple[Props, list[Complaint]]:
    complaints: list[Complaint] = []
    if given is UNKNOWN:
        # The empty name stands for whatever other properties there may be.
        names = [*(name for name, rule in schema.items() if rule.required), *([""] if extras else [])]
        return Props(dict.fromkeys(names, UNKNOWN)), complaints
    if not isinstance(given, dict | None):
        return Props(), [Complaint((), "The properties must be a map")]
    return Props(_map(schema, given or {}, (), complaints, extras)), complaints


def with_defaults(schema: Mapping[str, Property], stored: Mapping[str, Any]) -> Props:
    """Stored properties as today's schema reads them, so that a property added since is not a change."""
    return Props({name: rule.default for name, rule in schema.items() if rule.default is not None}, **stored)


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> frozenset[str]:
    return frozenset(name for name in old.keys() | new.keys() if not same(old.get(name), new.get(name)))


def same(old: Any, new: Any) -> bool:
    """Equal as JSON, where true is not 1. A value that is not yet known equals nothing."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(same(held, new[key]) for key, held in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same, old, new))
    return bool(old == new) and new is not UNKNOWN and isinstance(old, bool) == isinstance(new, bool)


def look_up(schema: Mapping[str, Property], props: Props, find: Callable[[Path, str, str], Any]) -> Props:
    """Replace each name that the schema marks with `find(path, kind, name)`."""

    def visit(rule: Property | None, value: Any, path: Path) -> Any:
        if rule is None:
            return value
        if rule.lookup and isinstance(value, str) and value:
            return find(path, rule.lookup, value)
        if rule.keys and isinstance(value, dict):
            return {key: visit(rule.keys.get(key), held, (*path, key)) for key, held in value.items()}
        if rule.item and isinstance(value, list):
            return [visit(rule.item, held, (*path, index)) for index, held in enumerate(value)]
        return value

    return Props({name: visit(schema.get(name), value, (name,)) for name, value in props.items()})


def plain(value: Any) -> Any:
    """A copy as it will read back from storage, where keys are text."""
    if isinstance(value, dict):
        return {key if isinstance(key, str) else json.dumps(key): plain(held) for key, held in value.items()}
    if isinstance(value, list | tuple):
        return [plain(held) for held in value]
    return value


def _map(
    schema: Mapping[str, Property], given: dict[str, Any], path: Path, complaints: list[Complaint], extras: bool = False
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    spelt: dict[str, str] = {}
    for name, value in given.items():
        rule = schema.get(name)
        if rule is None:
            if extras:
                found[str(name)] = plain(value)
            else:
                current = [known for known, each in schema.items() if not each.renamed]
                complaints.append(Complaint((*path, name), f"Unknown Property {name}", suggest(name, current), False))
            continue
        target = rule.renamed or name
        rule = schema[target]
        if value is None and (value := rule.null) is None and not (rule.kind == "any" and rule.required):
            continue
        if rule.refused:
            complaints.append(Complaint((*path, name), f"Property {name} not implemented yet", rule.refused))
        elif found.get(target) in (None, ""):
            spelt[target] = name
            found[target] = _value(rule, value, (*path, name), complaints)
        elif value != "":
            message = f"Cannot define the following properties at the same time: {spelt[target]}, {name}"
            complaints.append(Complaint((*path, name), message, f"Keep only {target}."))
    for name, rule in schema.items():
        if name in found or rule.renamed:
            continue
        if rule.default is not None:
            found[name] = _value(rule, rule.default, (*path, name), complaints)
        elif rule.required:
            complaints.append(_missing(name, schema, given, path))
    return found


def _missing(name: str, schema: Mapping[str, Property], given: dict[str, Any], path: Path) -> Complaint:
    message = f"Property {name} not assigned"
    # Telling someone to add a property that is there would hide the fault, which is in its value.
    for written in given:
        if written in schema and (schema[written].renamed or written) == name:
            hint = "Its value is null. Check the attribute or key that it reads."
            return Complaint((*path, written), message, hint, False)
    return Complaint(path, message, f"Add {name}: it is required.", False)


def _value(rule: Property, value: Any, path: Path, complaints: list[Complaint]) -> Any:
    if value is UNKNOWN:
        return value
    try:
        value = _CONVERT[rule.kind](value)
    except (TypeError, ValueError, OverflowError):
        article = "an" if rule.kind == "integer" else "a"
        shown = f"'{value}'" if isinstance(value, str) and len(value) <= 200 else _brief(value)
        complaints.append(Complaint(path, f"Value {shown} is not {article} {rule.kind}"))
        return UNKNOWN
    if rule.keys is not None:
        value = _map(rule.keys, value, path, complaints)
    elif rule.item:
        # A null item is what a reference to a resource that a condition switched off leaves behind.
        items = [(index, held) for index, held in enumerate(value) if held is not None]
        value = [_value(rule.item, held, (*path, index), complaints) for index, held in items]
    else:
        value = plain(value)
    if not has_unknown(value):
        complaints.extend(Complaint(path, message, hint) for message, hint in _broken_rules(rule, value))
    return value


def _broken_rules(rule: Property, value: Any) -> Iterator[tuple[str, str | None]]:
    for each in value if rule.allowed and isinstance(value, list) else [value]:
        if rule.allowed and each not in rule.allowed:
            choices = [str(choice) for choice in rule.allowed]
            yield f"{_brief(each)} is not an allowed value [{', '.join(choices)}]", suggest(each, choices)
    if not _within(value, rule.minimum, rule.maximum):
        yield f"{value} is out of range (min: {rule.minimum}, max: {rule.maximum})", None
    if (rule.min_length or rule.max_length) and not _within(len(value), rule.min_length, rule.max_length):
        yield f"length ({len(value)}) is out of range (min: {rule.min_length}, max: {rule.max_length})", None
    if rule.pattern and not re.fullmatch(rule.pattern, value):
        yield f'{_brief(value)} does not match pattern "{rule.pattern}"', None
    if rule.constraint and value != "" and (complaint := check_custom(rule.constraint, value)):
        yield complaint, None


def _within(value: Any, low: float | None, high: float | None) -> bool:
    return (low is None or value >= low) and (high is None or value <= high)


def _brief(value: Any) -> str:
    # Cutting a long text short could leave a piece of a hidden value that masking would then miss.
    text = json.dumps(value, default=str, ensure_ascii=False)
    return text if len(text) <= 200 else f"({len(text)} characters)"


def _string(value: Any) -> str:
    if not isinstance(value, str | int):
        raise TypeError
    return str(value)


def _number(value: Any) -> int | float:
    if isinstance(value, str):
        value = int(value) if re.fullmatch(r"\s*[-+]?\d+\s*", value) else float(value)
    if not isinstance(value, int | float) or value - value != 0:  # The second catches NaN and infinity.
        raise TypeError
    return value


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool | str) or str(value).lower() not in ("true", "false"):
        raise TypeError
    return str(value).lower() == "true"


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise TypeError
    return list(value)


def _dict(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError
    return value


_CONVERT: dict[str, Callable[[Any], Any]] = {
    "string": _string,
    "integer": int,
    "number": _number,
    "boolean": _boolean,
    "list": _list,
    "map": _dict,
    "any": lambda value: value,
}

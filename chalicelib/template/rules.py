"""The constraints that a parameter can declare."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from chalicelib.template.constraints import CLOUD_CONSTRAINTS, PURE_CONSTRAINTS, check_custom
from chalicelib.template.patterns import compile_pattern, matches_whole
from chalicelib.template.problems import suggest
from chalicelib.template.values import MASK, to_number

# In the order in which Heat looks for them, with the parameter types that each fits.
FITS = {
    "modulo": ("number",),
    "range": ("number",),
    "length": ("string", "comma_delimited_list", "json"),
    "allowed_values": ("string", "number", "boolean", "comma_delimited_list"),
    "allowed_pattern": ("string",),
    "custom_constraint": ("string", "number", "boolean", "comma_delimited_list"),
}
_API_NAMES = {
    "modulo": {"step": "Step", "offset": "Offset"},
    "range": {"min": "MinValue", "max": "MaxValue"},
    "length": {"min": "MinLength", "max": "MaxLength"},
}


@dataclass(frozen=True)
class Constraint:
    kind: str  # A key of FITS.
    rule: Any  # What the template wrote under that key, with numbers converted.
    description: str | None = None

    def describe(self) -> dict[str, Any]:
        if self.kind in _API_NAMES:
            return {_API_NAMES[self.kind][key]: value for key, value in self.rule.items()}
        return {self.kind.title().replace("_", ""): self.rule}

    def complaint(self, value: Any, convert: Callable[[Any], Any], *, hidden: bool) -> str | None:
        """Takes a converted value. A constraint that needs a cloud passes."""
        try:
            text = self._check(value, convert, hidden)
        except ValueError as error:
            return str(error)
        return text and (self.description or text)

    def _check(self, value: Any, convert: Callable[[Any], Any], hidden: bool) -> str | None:
        rule, shown = self.rule, MASK if hidden else str(value)[:200]
        if self.kind in ("range", "length"):
            if self.kind == "length":
                if not isinstance(value, str | list | dict):
                    return f"{shown} has no length"
                value, shown = len(value), "length" if hidden else f"length ({len(value)})"
            if not rule.get("min", value) <= value <= rule.get("max", value):
                return f"{shown} is out of range (min: {rule.get('min')}, max: {rule.get('max')})"
        elif self.kind == "modulo":
            if value % int(rule["step"]) != rule["offset"]:
                return f"{shown} is not a multiple of {rule['step']} with an offset of {rule['offset']}"
        elif self.kind == "allowed_pattern":
            if not matches_whole(rule, value):
                return f'"{shown}" does not match pattern "{rule}"'
        elif self.kind == "allowed_values":
            if isinstance(value, list):
                allowed = set(value) <= set(map(str, rule))
            else:
                allowed = value in [convert(each) for each in rule]
            if not allowed:
                if hidden:
                    return f"{MASK} is not an allowed value"
                return f"{json.dumps(value)[:200]} is not an allowed value {json.dumps(rule)}"
        elif rule in PURE_CONSTRAINTS:
            for item in value if isinstance(value, list) else [value]:
                if text := check_custom(rule, item):
                    return f"Error validating value '{MASK}' as {rule}" if hidden else text
        elif rule not in CLOUD_CONSTRAINTS:
            hint = suggest(rule, PURE_CONSTRAINTS | CLOUD_CONSTRAINTS) or ""
            raise ValueError(f'"{shown}" does not validate {rule} (constraint not found). {hint}'.strip())
        return None


def make_constraint(kind: str, rule: Any, description: Any) -> Constraint:
    """Raises ValueError if the constraint is badly written."""
    if kind in _API_NAMES:
        rule = _numbers(kind, rule)
    elif kind == "allowed_values":
        if not isinstance(rule, list):
            raise ValueError("AllowedValues must be a list")
    elif not isinstance(rule, str):
        raise ValueError(f"{kind.title().replace('_', '')} must be a string")
    elif kind == "allowed_pattern":
        try:
            compile_pattern(rule)
        except ValueError as error:
            raise ValueError(f"The pattern is not a valid regular expression: {error}") from None
    return Constraint(kind, rule, str(description) if description else None)


def _numbers(kind: str, rule: Any) -> dict[str, int | float]:
    if not isinstance(rule, dict):
        raise ValueError(f"Invalid {kind} constraint, expected a mapping")
    for key in rule:
        if key not in _API_NAMES[kind]:
            raise ValueError(f"Invalid key '{key}' for {kind} constraint; it takes {' and '.join(_API_NAMES[kind])}")
    numbers = {key: to_number(value) for key, value in rule.items() if value is not None}
    if kind == "modulo":
        _check_modulo(numbers)
    elif not numbers:
        raise ValueError(f"A {kind} constraint needs a min, a max or both.")
    elif kind == "length" and not all(isinstance(number, int) for number in numbers.values()):
        raise ValueError("The min and max of a length must be whole numbers.")
    return numbers


def _check_modulo(numbers: dict[str, int | float]) -> None:
    if len(numbers) < 2 or any(number != int(number) or abs(number) > 2**63 for number in numbers.values()):
        raise ValueError("A modulo constraint needs a step and an offset, both whole numbers.")
    step, offset = numbers["step"], numbers["offset"]
    if step == 0 or offset % step != offset:
        raise ValueError("The offset must lie between 0 and the step, and the step cannot be 0.")

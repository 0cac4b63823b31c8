"""Each function's written form and, where it needs nothing but its arguments, its implementation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from chalicelib.template.functions import query, structures, text
from chalicelib.template.functions.base import Refusal, WrongArguments
from chalicelib.template.unknown import UNKNOWN

FACADE_PARTS = {"metadata": "metadata", "deletion_policy": "deletion_policy", "update_policy": "update_policy"}
CFN_FACADE_PARTS = {"Metadata": "metadata", "DeletionPolicy": "deletion_policy", "UpdatePolicy": "update_policy"}

Check = Callable[[Any], object]


@dataclass(frozen=True)
class Function:
    form: str
    # Sees the arguments as written, with UNKNOWN where they, or an item of theirs, are a call. Raises Refusal.
    check: Check | None = None
    apply: Callable[[Any], Any] | None = None
    # Whether an argument that a two-argument `if` leaves out keeps its place, as null.
    fixed: bool = False

    def explain(self, name: str, refusal: Refusal, *, masked: bool = False) -> str:
        if isinstance(refusal, WrongArguments):
            return f'Incorrect arguments to "{name}" should be: {self.form}'
        return refusal.text(masked=masked)


def _require(holds: object) -> None:
    if not holds:
        raise WrongArguments


def _items(least: int, most: int | None = None) -> Check:
    return lambda args: _require(isinstance(args, list) and least <= len(args) <= (most or len(args)))


def _one_of(parts: dict[str, str]) -> Check:
    return lambda args: _require(isinstance(args, str) and args in parts)


def _check_replace(args: Any) -> None:
    _require(isinstance(args, dict) and {"template", "params"} <= args.keys())
    _require(args["params"] is UNKNOWN or isinstance(args["params"], dict))


def _check_cfn_replace(args: Any) -> None:
    _items(2, 2)(args)
    _require(args[0] is UNKNOWN or isinstance(args[0], dict))


def _check_repeat(args: Any, *, pairs: bool = False) -> None:
    _require(isinstance(args, dict) and {"template", "for_each"} <= args.keys())
    if args["for_each"] is not UNKNOWN and not isinstance(args["for_each"], dict):
        raise Refusal('The "for_each" argument must contain a map.')
    if pairs and not isinstance(args.get("permutations", True), bool):
        raise Refusal('"permutations" should be boolean type: write true or false, not a function or a string.')


def _check_query(args: Any) -> None:
    _require(isinstance(args, dict) and "expression" in args and args.keys() <= {"expression", "data"})
    if args["expression"] is not UNKNOWN:
        query.check_expression(args["expression"])


def _check_url(args: Any) -> None:
    _require(isinstance(args, dict))
    for name, value in args.items():
        text.check_url_part(name, value)


def _check_members(args: Any) -> None:
    _items(3, 3)(args)
    _require(isinstance(args[0], str) and isinstance(args[1], str))


def _replace(*, structures: bool = True, strict: bool = False, filled: bool = False) -> Function:
    form = "{template: text, params: {placeholder: value, ...}}"
    apply = partial(text.replace, structures=structures, strict=strict, filled=filled)
    return Function(form, _check_replace, apply, fixed=True)


def _repeat(*, maps: bool, pairs: bool) -> Function:
    form = "{for_each: {placeholder: [item, ...], ...}, template: value}"
    apply = partial(structures.repeat, maps=maps, pairs=pairs)
    return Function(form, partial(_check_repeat, pairs=pairs), apply, fixed=True)


_ATTRIBUTE = "[resource_name, attribute, path, ...]"
_CHOICE = "[condition_name, value_if_true, value_if_false]"
_LISTS = "[[item, ...], [item, ...], ...]"

FUNCTIONS = {
    "get_param": Function("parameter_name, or [parameter_name, path, ...]"),
    "get_resource": Function("resource_name"),
    "get_file": Function("file_name"),
    "get_attr": Function(f"[resource_name], or {_ATTRIBUTE}", _items(1)),
    "get_attr/path": Function(_ATTRIBUTE, _items(2)),
    "get_attr/select": Function(_ATTRIBUTE, _items(2)),
    "resource_facade": Function(f"one of {', '.join(FACADE_PARTS)}", _one_of(FACADE_PARTS)),
    "if": Function(f"{_CHOICE}, of which the last may be left out", _items(2, 3)),
    "if/both": Function(_CHOICE, _items(3, 3)),
    "not": Function("a condition", lambda args: _require(args is not None)),
    "and": Function("[condition, condition, ...]", _items(2)),
    "or": Function("[condition, condition, ...]", _items(2)),
    "equals": Function("[value_1, value_2]", _items(2, 2), structures.equals, fixed=True),
    "list_join": Function("[delimiter, [item, ...], ...]", _items(2), text.join_many, fixed=True),
    "list_join/one": Function("[delimiter, [item, ...]]", _items(2, 2), text.join_one, fixed=True),
    "str_replace": _replace(),
    "str_replace/scalars": _replace(structures=False),
    "str_replace_strict": _replace(strict=True),
    "str_replace_vstrict": _replace(strict=True, filled=True),
    "str_split": Function(
        "[delimiter, text], or [delimiter, text, index]",
        lambda args: _require(not isinstance(args, str | dict)),
        text.split,
    ),
    "digest": Function("[algorithm, text]", apply=text.digest),
    "make_url": Function(f"a map with any of {', '.join(text.URL_PARTS)}", _check_url, text.make_url),
    "repeat": _repeat(maps=True, pairs=True),
    "repeat/maps": _repeat(maps=True, pairs=False),
    "repeat/lists": _repeat(maps=False, pairs=False),
    "map_merge": Function("[{key: value, ...}, {key: value, ...}, ...]", apply=structures.map_merge),
    "map_replace": Function(
        "[{key: value, ...}, {keys: {old: new}, values: {old: new}}]", apply=structures.map_replace
    ),
    "list_concat": Function(_LISTS, apply=structures.concat),
    "list_concat_unique": Function(_LISTS, apply=structures.concat_unique),
    "filter": Function("[[unwanted, ...], [item, ...]]", _items(2, 2), structures.without, fixed=True),
    "contains": Function("[value, [item, ...]]", _items(2, 2), structures.contains, fixed=True),
    "yaql": Function("{expression: text, data: value}", _check_query, query.query, fixed=True),
    "Ref": Function("the name of a resource or a parameter", lambda args: _require(not isinstance(args, list | dict))),
    "Ref/parameter": Function("the name of a parameter"),
    "Fn::GetAtt": Function("[resource_name, attribute]", _items(2, 2)),
    "Fn::FindInMap": Function("[map_name, key, key]", _items(3, 3)),
    "Fn::GetAZs": Function("a region's name, or an empty string"),
    "Fn::ResourceFacade": Function(f"one of {', '.join(CFN_FACADE_PARTS)}", _one_of(CFN_FACADE_PARTS)),
    "Fn::Not": Function("[condition]", _items(1, 1)),
    "Fn::Base64": Function("text", apply=text.base64),
    "Fn::Select": Function("[index, collection]", _items(2, 2), structures.select),
    "Fn::Split": Function("[delimiter, text]", _items(2, 2), text.cfn_split),
    "Fn::Replace": Function("[{placeholder: value, ...}, text]", _check_cfn_replace, text.cfn_replace),
    "Fn::MemberListToMap": Function(
        "[key_field, value_field, [.member.0.field=value, ...]]", _check_members, structures.member_list_to_map
    ),
}

# CloudFormation's names for what HOT has too.
SAME_AS = {"Fn::If": "if/both", "Fn::Equals": "equals", "Fn::And": "and", "Fn::Or": "or", "Fn::Join": "list_join/one"}

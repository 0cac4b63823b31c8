"""Functions that make or cut text."""

from __future__ import annotations

import hashlib
import json
from typing import Any
from urllib.parse import quote, urlencode, urlunsplit

from chalicelib.template.functions.base import Refusal, WrongArguments, check_size
from chalicelib.template.problems import suggest
from chalicelib.template.unknown import UNKNOWN
from chalicelib.template.values import ITEM_SIZE, kind_of

URL_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")
_MAX_SEARCHED = 500_000_000  # Characters that one str_replace may look through, over all its placeholders.


def join_one(args: list[Any]) -> str:
    delimiter, items = args
    return _join(delimiter, [] if items is None else items, structures=False)


def join_many(args: list[Any]) -> str:
    lists = [each for each in args[1:] if each]
    if not all(isinstance(each, list) for each in lists):
        raise Refusal("The function must operate on a list.")
    return _join(args[0], [item for each in lists for item in each], structures=True)


def _join(delimiter: Any, items: Any, *, structures: bool) -> str:
    if not isinstance(items, list):
        raise Refusal(f"The function must operate on a list, not {kind_of(items)}.")
    if not isinstance(delimiter, str):
        raise Refusal(f"The delimiter must be a string, not {kind_of(delimiter)}.")
    texts = []
    for item in items:
        if item is None or isinstance(item, str):
            texts.append(item or "")
        elif structures and isinstance(item, dict | list):
            texts.append(json.dumps(item, sort_keys=True))
        else:
            allowed = "string, map or list" if structures else "strings"
            raise Refusal(f"Items to join must be {allowed} not {{}}", repr(item), hint="Put a number in quotes.")
    check_size(len(delimiter) * len(texts) + sum(map(len, texts)))
    return delimiter.join(texts)


def replace(args: dict[str, Any], *, structures: bool = True, strict: bool = False, filled: bool = False) -> str:
    template, params = args["template"], args["params"]
    if not isinstance(template, str):
        raise Refusal(f"The template must be a string, not {kind_of(template)}.")
    if not isinstance(params, dict):
        raise Refusal(f"The params must be a map, not {kind_of(params)}.")
    # Even pieces are the template's own text. Odd ones are values, which are never searched again.
    pieces, size, searched, unused = [template], len(template), 0, []
    for key in sorted(params, key=lambda key: (-len(key), key)):
        if not key:
            raise Refusal("A placeholder cannot be empty.")
        value = _replacement(key, params[key], structures, filled)
        searched += len(template) + 50 * len(pieces)
        if searched > _MAX_SEARCHED:
            raise Refusal("There are too many placeholders for a text this long.", kind="RequestLimitExceeded")
        count = sum(piece.count(key) for piece in pieces[::2]) if key in template else 0
        if not count:
            unused.append(key)
            continue
        size += count * (len(value) + ITEM_SIZE)
        check_size(size)
        pieces = _fill(pieces, key, value)
    if strict and unused:
        raise Refusal("The following params were not found in the template: {}", ",".join(unused))
    return "".join(pieces)


def _fill(pieces: list[str], key: str, value: str) -> list[str]:
    result = []
    for index, piece in enumerate(pieces):
        if index % 2 or key not in piece:
            result.append(piece)
            continue
        for part in piece.split(key):
            result += (part, value)
        result.pop()
    return result


def _replacement(key: str, value: Any, structures: bool, filled: bool) -> str:
    if filled and value in (None, "", [], {}):
        raise Refusal("There is an undefined or empty value for param {}.", key)
    if not isinstance(value, dict | list):
        return "" if value is None else str(value)
    if not structures:
        hint = "Maps and lists need heat_template_version 2015-10-15 or later."
        raise Refusal("The params must be strings or numbers, and {} is neither.", key, hint=hint)
    return json.dumps(value, sort_keys=True)


def cfn_replace(args: list[Any]) -> str:
    return replace({"params": args[0], "template": args[1]}, structures=False)


def split(args: Any) -> Any:
    if not isinstance(args, list) or len(args) < 2:
        raise WrongArguments
    if args[1] is None:
        return None
    pieces = _split(args[0], args[1])
    if len(args) == 2:
        return pieces
    try:
        return pieces[int(args[2])]
    except (TypeError, ValueError):
        raise Refusal("Incorrect index: {} is not a whole number.", repr(args[2])) from None
    except IndexError:
        raise Refusal("Incorrect index: it should be between 0 and {}.", len(pieces) - 1) from None


def cfn_split(args: list[Any]) -> list[str]:
    if args[0] is None:
        raise Refusal("The delimiter must be a string, not null.")
    return _split(*args)


def _split(delimiter: Any, text: Any) -> list[str]:
    if not isinstance(text, str):
        raise Refusal(f"The value to split must be a string, not {kind_of(text)}.")
    if delimiter == "" or not isinstance(delimiter, str | None):
        raise Refusal("The delimiter must be a string of one character or more.")
    check_size(text.count(delimiter or " ") * ITEM_SIZE)
    return text.split(delimiter)


def base64(value: Any) -> str:
    if not isinstance(value, str):
        raise Refusal(f"The argument must be a string, not {kind_of(value)}.")
    return value


def digest(args: Any) -> str:
    if not (isinstance(args, list) and len(args) == 2 and all(isinstance(each, str) for each in args)):
        raise WrongArguments
    algorithm, text = str(args[0]).lower(), str(args[1])
    known = sorted(name for name in hashlib.algorithms_available if not name.startswith("shake"))
    if algorithm not in known:
        raise Refusal(f"Algorithm must be one of {', '.join(known)}.")
    try:
        return hashlib.new(algorithm, text.encode("latin-1"), usedforsecurity=False).hexdigest()
    except UnicodeEncodeError:
        raise Refusal("Only text in Latin-1 can be hashed.") from None
    except ValueError:
        raise Refusal("The algorithm {} is not available here.", algorithm) from None


def check_url_part(name: str, value: Any) -> None:
    if name not in URL_PARTS:
        raise Refusal("Invalid arguments: a URL has no part called {}.", name, hint=suggest(name, URL_PARTS))
    if value is UNKNOWN:
        return
    if name == "port":
        try:
            port = int(value)
        except (TypeError, ValueError):
            raise Refusal('Invalid URL port "{}".', value) from None
        if not 0 < port < 65536:
            raise Refusal("Invalid URL port {}, must be in range 1-65535.", port)
    elif not isinstance(value, dict if name == "query" else str):
        raise Refusal(f'The "{name}" argument must be {"a map" if name == "query" else "a string"}.')


def make_url(args: dict[str, Any]) -> str:
    for name, value in args.items():
        check_url_part(name, value)
    scheme, username, password, host, port, path, query, fragment = (args.get(name, "") for name in URL_PARTS)
    if ":" in scheme:
        raise Refusal("The scheme should not contain ':'.")
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
    place = f"[{quote(host, safe=':')}]" if ":" in host else quote(host, safe="")
    if port:
        place += f":{port}"
    if password:
        place = f"{quote(username, safe='')}:{quote(password, safe='')}@{place}"
    elif username:
        place = f"{quote(username, safe='')}@{place}"
    parts: tuple[str, ...] = (scheme, place, quote(path), urlencode(query or {}, safe="/"), quote(fragment))
    return urlunsplit(parts)

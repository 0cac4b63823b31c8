"""Joins the console's modules into one script, so that loading it is one request and shipping it needs no build."""

from __future__ import annotations

import graphlib
import json
import os
import re
from pathlib import Path

_IMPORT = re.compile(r'^import (\{(?:\s*\w+,)*\s*\w*\s*\}) from "(\.[\w./]+)";$', re.MULTILINE)
# Not `let`: an importer gets the value once, and would miss a later one.
_EXPORT = re.compile(r"^export ((?:async )?(?:function\*?|class|const) (\w+))", re.MULTILINE)
_OTHER = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


def link(folder: Path, entry: str) -> str:
    """Each module keeps a scope of its own, and runs after those that it imports."""
    bodies: dict[str, str] = {}
    order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) not in bodies:
            bodies[name], needs = _as_function(name, (folder / name).read_text(encoding="utf-8"))
            order.add(name, *needs)
            waiting += needs
    return "const modules = {};\n" + "".join(bodies[name] for name in order.static_order())


def _as_function(name: str, text: str) -> tuple[str, list[str]]:
    needs: list[str] = []

    def take(found: re.Match[str]) -> str:
        needs.append(Path(os.path.normpath(Path(name).parent / found[2])).as_posix())
        return f"const {found[1]} = modules[{json.dumps(needs[-1])}];"

    exported = ", ".join(each for _, each in _EXPORT.findall(text))
    body = _EXPORT.sub(r"\1", _IMPORT.sub(take, text))
    if other := _OTHER.search(body):
        raise ValueError(f"{name} may only import names, and export constants, functions and classes: {other[0]}")
    return f"modules[{json.dumps(name)}] = (() => {{\n{body}return {{ {exported} }};\n}})();\n", needs

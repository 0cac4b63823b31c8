"""`latent graph`. Nodes have made-up ids, and names appear only as escaped labels."""

from __future__ import annotations

import re
from collections.abc import Iterator

import click

from chalicelib.cli import terminal
from chalicelib.cli.client import Json, connect, service_options
from chalicelib.cli.options import json_option, stack_argument
from chalicelib.cli.terminal import printable, status_style

# The fill and the border for each style of status.
_COLOURS = {
    "green": ("#dcfce7", "#15803d"),
    "yellow": ("#fef9c3", "#a16207"),
    "red": ("#fee2e2", "#b91c1c"),
    "dim": ("#f3f4f6", "#6b7280"),
}


@click.command()
@stack_argument
@click.option("--format", "form", type=click.Choice(["mermaid", "dot"]), default="mermaid", show_default=True)
@json_option
@service_options
def graph(name: str, form: str, as_json: bool, url: str | None, os_cloud: str | None) -> None:
    """Print a stack's dependencies as a diagram. An arrow leads to what is built next."""
    found = build(connect(url, os_cloud).get(name).resources())
    if as_json:
        terminal.emit(found)
    else:
        click.echo("\n".join(mermaid(found) if form == "mermaid" else dot(found)))


def build(resources: list[Json]) -> Json:
    ids = {each["path"]: f"n{index}" for index, each in enumerate(resources)}
    nodes = [
        {
            "id": ids[each["path"]],
            "parent": ids.get(each["path"][:-1]),
            "path": each["path"],
            "type": each["resource_type"],
            "status": each["resource_status"],
        }
        for each in resources
    ]
    edges = [
        {"from": ids[each["path"]], "to": later}
        for each in resources
        for name in each["required_by"]
        if (later := ids.get((*each["path"][:-1], name)))
    ]
    return {"nodes": nodes, "edges": edges}


def _members(found: Json) -> dict[str | None, list[Json]]:
    members: dict[str | None, list[Json]] = {}
    for node in found["nodes"]:
        members.setdefault(node["parent"], []).append(node)
    return members


def _entities(text: str) -> str:
    # A single colon is escaped too, because Mermaid draws "fa:fa-car" as an icon.
    return re.sub(r"(::)|[^\w ./-]", lambda found: found[1] or f"#{ord(found[0])};", printable(text))


def mermaid(found: Json) -> Iterator[str]:
    members = _members(found)

    def nodes(parent: str | None, indent: str) -> Iterator[str]:
        for node in members.get(parent, ()):
            name, kind = _entities(node["path"][-1]), _entities(node["type"])
            if node["id"] in members:
                yield f'{indent}subgraph {node["id"]}["{name}"]'
                yield from nodes(node["id"], indent + "  ")
                yield f"{indent}end"
            else:
                yield f'{indent}{node["id"]}["{name}<br>{kind}"]:::{status_style(node["status"])}'

    yield "flowchart LR"
    yield from nodes(None, "  ")
    yield from (f"  {edge['from']} --> {edge['to']}" for edge in found["edges"])
    yield from (f"  classDef {name} fill:{fill},stroke:{line},color:#111" for name, (fill, line) in _COLOURS.items())


def _quoted(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def dot(found: Json) -> Iterator[str]:
    members = _members(found)

    def nodes(parent: str | None, indent: str) -> Iterator[str]:
        for node in members.get(parent, ()):
            fill, border = _COLOURS[status_style(node["status"])]
            label = f"{_quoted(node['path'][-1])}\\n{_quoted(node['type'])}"
            statement = f'{node["id"]} [label="{label}", fillcolor="{fill}", color="{border}"];'
            if node["id"] in members:
                yield f"{indent}subgraph cluster_{node['id']} {{"
                yield f"{indent}  {statement}"
                yield from nodes(node["id"], indent + "  ")
                yield f"{indent}}}"
            else:
                yield indent + statement

    yield "digraph {"
    yield '  rankdir=LR; node [shape=box, style="rounded,filled", fontname=Helvetica];'
    yield from nodes(None, "  ")
    yield from (f"  {edge['from']} -> {edge['to']};" for edge in found["edges"])
    yield "}"

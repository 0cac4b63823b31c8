"""`latent discover`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from chalicelib.cli import options, terminal
from chalicelib.cli.client import Json, connect, service_options
from chalicelib.cli.terminal import counted, line

if TYPE_CHECKING:
    from rich.text import Text

_NAMED = 10


@click.command()
@click.option("--name", "names", multiple=True, metavar="PATTERN", help="Only objects with such a name, as in 'web*'.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only objects with this tag.")
@click.option(
    "--network", "networks", multiple=True, metavar="NETWORK", help="Only what is on this network, and what that uses."
)
@click.option("--import-ids/--no-import-ids", default=True, help="Without them, the template builds a copy.")
@options.json_option
@service_options
def discover(
    names: tuple[str, ...],
    tags: tuple[str, ...],
    networks: tuple[str, ...],
    import_ids: bool,
    as_json: bool,
    url: str | None,
    os_cloud: str | None,
) -> None:
    """Print a template for what the project has and no stack owns.

    Applying it imports those objects. Each filter is repeatable. What is left out is listed on stderr.
    """
    found = connect(url, os_cloud).call("GET", "/discovery", name=names, tag=tags, network=networks)
    for definition in () if import_ids else found["template"]["resources"].values():
        del definition["metadata"]
    if as_json:
        terminal.emit(found)
    else:
        click.echo(as_yaml(found["template"]).encode(), nl=False)
    terminal.say(terminal.console(stderr=True), _remarks(found))


def as_yaml(template: Json) -> str:
    """As people write one: a function or a control on one line, and a blank line between resources."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

        def represent_map(self, data: dict[str, Any]) -> yaml.Node:
            short = len(data) == 1 and next(iter(data)) in ("get_resource", "get_attr", "import_id")
            return self.represent_mapping("tag:yaml.org,2002:map", data.items(), flow_style=short)

    Dumper.add_representer(dict, Dumper.represent_map)

    def dump(data: Json, indent: str = "") -> str:
        text = yaml.dump(data, Dumper=Dumper, width=10_000, allow_unicode=True)
        return "".join(f"{indent}{each}\n" for each in text.removesuffix("\n").split("\n"))

    resources = [dump({name: each}, "  ") for name, each in template["resources"].items()]
    head = f"heat_template_version: {template['heat_template_version']}\n\nresources:"
    return f"{head}\n" + "\n".join(resources) if resources else f"{head} {{}}\n"


def _remarks(found: Json) -> Iterator[Text]:
    by_cause, by_remark = defaultdict(list), defaultdict(list)
    for each in found["left_out"]:
        by_cause[each["because"]].append(f"{each['type']}  {each['name'] or each['id'] or ''}".rstrip())
    for each in found["remarks"]:
        by_remark[each["remark"]].append(each["resource"])
    for cause, objects in by_cause.items():
        yield line((f"Left out, because {cause}:", "yellow"))
        yield from (line("  ", each) for each in objects[:_NAMED])
        if len(objects) > _NAMED:
            yield line((f"  … and {len(objects) - _NAMED:,} more, which --json lists", "dim"))
    for remark, names in by_remark.items():
        yield line((f"{', '.join(names[:_NAMED])}{', …' * (len(names) > _NAMED)}: ", "cyan"), f"{remark}.")
    yield line((f"Found {counted(len(found['template']['resources']), 'resource')}.", "bold"))

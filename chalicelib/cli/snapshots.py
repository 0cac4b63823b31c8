"""`latent snapshot`."""

from __future__ import annotations

import click

from chalicelib.cli import options, terminal
from chalicelib.cli.client import ApiError, Json, Stack, connect
from chalicelib.cli.terminal import columns, line, status_style


@click.command()
@click.option("--name", "title", help="A name for the new snapshot.")
@click.option("--list", "listing", is_flag=True, help="List the snapshots instead.")
@click.option("--restore", metavar="SNAPSHOT", help="Return to one instead, by its name or id.")
@click.option("--delete", metavar="SNAPSHOT", help="Delete one instead, with its images and backups.")
@options.wait_option
@options.changing_options
def snapshot(
    name: str,
    title: str | None,
    listing: bool,
    restore: str | None,
    delete: str | None,
    yes: bool,
    wait: bool,
    as_json: bool,
    url: str | None,
    os_cloud: str | None,
) -> None:
    """Save a stack's servers and volumes. Or list, restore or delete its snapshots."""
    from chalicelib.cli import executing, operating, plans

    if listing + sum(each is not None for each in (title, restore, delete)) > 1:
        raise click.UsageError("Give only one of --name, --list, --restore and --delete.")
    stack, manner = connect(url, os_cloud).get(name), executing.Manner(yes, as_json, wait)
    if listing:
        listed = _listed(stack)
        terminal.emit(listed) if as_json else terminal.say(manner.console, columns([*map(_row, listed)]))
    elif restore is not None:
        route = f"/snapshots/{_named(stack, restore)['id']}/restore"
        request = plans.Request(stack.name, "POST", route=route, action="RESTORE")
        executing.execute(stack.api, plans.make(stack.api, request, stack), manner)
    elif delete is not None:
        chosen = _named(stack, delete)
        heading = line(("Delete a snapshot of ", "bold"), (stack.name, "bold cyan"), ", with its images and backups")
        manner.ask([heading, line(), *columns([_row(chosen)], "  ")], "Delete it?")
        stack.api.call("DELETE", f"{stack.path}/snapshots/{chosen['id']}")
        manner.report("The snapshot is being deleted.", stack, snapshot=chosen)
    else:

        def start() -> Json:
            made = stack.api.call("POST", f"{stack.path}/snapshots", {"name": title})
            terminal.say(manner.console, [line(f"Snapshot {made['id']}")])
            return {"snapshot": {"id": made["id"], "name": made["name"]}}

        manner.ask(operating.listing("Snapshot", stack, operating.existing(stack)), f"Snapshot {stack.name}?")
        manner.run(stack, "SNAPSHOT", start)


def _listed(stack: Stack) -> list[Json]:
    listed = stack.api.call("GET", f"{stack.path}/snapshots")["snapshots"]
    return [{key: held for key, held in each.items() if key != "data"} for each in listed]


def _named(stack: Stack, label: str) -> Json:
    found = [each for each in _listed(stack) if label in (each["id"], each["name"])]
    if len(found) > 1:
        raise ApiError(f'{stack.name} has {len(found)} snapshots named "{label}". Give an id.', kind="Ambiguous")
    if not found:
        raise ApiError(f'{stack.name} has no snapshot "{label}". --list shows those it has.', 404, "SnapshotNotFound")
    return found[0]


def _row(saved: Json) -> list[tuple[str, str]]:
    status = saved["status"]
    return [
        (saved["id"], "dim"),
        (saved["creation_time"], ""),
        (status, status_style(status)),
        (saved["name"] or "", "cyan"),
    ]

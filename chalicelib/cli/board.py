"""What is known of one operation so far, from its events."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import quote

from chalicelib.cli.client import ApiError, Json, Stack, linked_id
from chalicelib.cli.plans import Plan, in_tree_order
from chalicelib.heat_wording import CONFIG_RUNNING, DEPLOYMENT_FAILED

Path = tuple[str, ...]

_MOST_READ = 5  # Deployments whose output is read after one poll. A group may have a thousand.
_STOPPED = re.compile(r"([A-Z]{5}|restart) (aborted|cancelled)( \(.*\))?$|: cancelled$")


@dataclass
class Row:
    path: Path
    type: str
    status: str = ""  # Empty until its first event.
    reason: str = ""
    began: float = 0.0
    ended: float = 0.0
    replaced: bool = False
    printed: list[str] = field(default_factory=list)  # The last lines of a config that is running.

    @property
    def busy(self) -> bool:
        return self.status.endswith("IN_PROGRESS")

    @property
    def failed(self) -> bool:
        return self.status.endswith("FAILED")


def _moment(event: Json) -> float:
    """Heat has only whole seconds."""
    if "event_timestamp" in event:
        return float(event["event_timestamp"])
    return datetime.fromisoformat(event["event_time"]).timestamp()


class Board:
    """It has rows in advance for what a plan names, or else for what has yet to be created."""

    def __init__(self, stack: Stack, plan: Plan | None = None) -> None:
        self.stack = stack
        expected = plan.resources if plan else []
        self.rows = {tuple(each["path"]): Row(tuple(each["path"]), each["type"]) for each in expected}
        self.action = ""
        self.began: float | None = None
        self.ended: float | None = None
        self.failures: list[Json] = []
        self._plan = plan
        self._owners: dict[str, tuple[str, str]] = {}  # For a nested stack's id, its parent's id and its name there.
        self._types: dict[Path, str] = {}

    def survey(self) -> None:
        """Events do not carry a resource's place in the tree, nor Heat's its type."""
        for each in self.stack.resources():
            path = each["path"]
            self._types[path] = each["resource_type"]
            if each["nested_id"]:
                self._owners[each["nested_id"]] = (each["stack_id"], each["resource_name"])
            if not self._plan and each["resource_status"] == "INIT_COMPLETE":
                self.rows.setdefault(path, Row(path, each["resource_type"]))

    def begin_with(self, start: Json | None) -> None:
        if start:
            self._of_root(start)

    def take(self, events: list[Json]) -> Iterator[tuple[Row, Json]]:
        """Yields each event of a resource, with its row as the event left it."""
        own = [each for each in events if each["physical_resource_id"] != linked_id(each, "stack")]
        # A nested stack that has come and gone since the last poll is known from its owner's events alone.
        self._owners |= {
            each["physical_resource_id"]: (linked_id(each, "stack"), each["resource_name"]) for each in own
        }
        if any(self._home(linked_id(each, "stack")) is None for each in own):
            with contextlib.suppress(ApiError):  # The next poll tells why.
                self.survey()
        # Only a deployment's newest event can still be true of it.
        newest = {(linked_id(each, "stack"), each["resource_name"]): each for each in own}
        running = [each for each in newest.values() if each["resource_status_reason"].startswith(CONFIG_RUNNING)]
        for event in events:
            home = linked_id(event, "stack")
            if event["physical_resource_id"] == home:
                if home == self.stack.id:
                    self._of_root(event)
            elif not (self._plan and self._path(event) in self._plan.idle) or "FAILED" in event["resource_status"]:
                row = self._of_resource(event)
                row.printed = _last_lines(self.stack, event) if event in running[-_MOST_READ:] else []
                yield row, event

    def _home(self, stack_id: str) -> Path | None:
        if stack_id == self.stack.id:
            return ()
        above, name = self._owners.get(stack_id, ("", ""))
        home = self._home(above) if above else None
        return None if home is None else (*home, name)

    def _path(self, event: Json) -> Path:
        home = self._home(linked_id(event, "stack"))
        return (*(_stack_link(event)[:1] if home is None else home), event["resource_name"])

    def _of_root(self, event: Json) -> None:
        action, _, status = event["resource_status"].partition("_")
        at = _moment(event)
        if status == "IN_PROGRESS" and self.ended is not None and action != "ROLLBACK":  # Another operation.
            self.rows, self.failures, self.began = {}, [], None
        self.action, self.began, self.ended = action, self.began or at, None if status == "IN_PROGRESS" else at

    def _of_resource(self, event: Json) -> Row:
        path, status, at = self._path(event), event["resource_status"], _moment(event)
        if path not in self.rows and status == "CREATE_IN_PROGRESS":
            self._rename_member(path)
        row = self.rows.setdefault(path, Row(path, event.get("resource_type") or self._types.get(path, "")))
        if status.startswith(("SIGNAL", "HEALTH", "INIT")):  # Remarks, which are no step of the operation.
            return row
        if status == "DELETE_COMPLETE" and row.replaced and self.action in ("UPDATE", "RESTORE"):
            status = "REPLACE_COMPLETE"
        row.replaced = row.replaced or event["resource_status_reason"].startswith("Replaces ")
        row.status, row.reason, row.began, row.ended = status, event["resource_status_reason"], row.began or at, at
        self.began = self.began or at
        if row.failed:
            self.failures.append(self._failure(row, event))
        return row

    def _rename_member(self, path: Path) -> None:
        """A scaling group's new member gets another name than the one made up for the plan."""
        group = self.rows.get(path[:-1])
        if not (self._plan and group and group.type.endswith(("AutoScalingGroup", "InstanceGroup"))):
            return
        added = (tuple(each["path"]) for each in self._plan.resources if each["change"] == "added")
        old = next((p for p in added if p[:-1] == path[:-1] and p in self.rows and not self.rows[p].status), None)
        for key in [key for key in self.rows if key[: len(path)] == old]:
            row = self.rows.pop(key)
            row.path = (*path, *key[len(path) :])
            self.rows[row.path] = row

    def _failure(self, row: Row, event: Json) -> Json:
        """The guest's words are fetched at once, because a rollback deletes them."""
        stderr = None
        if DEPLOYMENT_FAILED in row.reason and not any(_within(f["path"], row.path) for f in self.failures):
            stderr = guest_stderr(self.stack, event)
        return {"path": row.path, "type": row.type, "status": row.status, "reason": row.reason, "stderr": stderr}

    def ordered(self) -> list[Row]:
        paths = self.rows if self._plan else {**self._types, **self.rows}
        return [self.rows[each["path"]] for each in in_tree_order([{"path": p} for p in paths if p in self.rows])]

    def elapsed(self) -> float:
        return (self.ended or time.time()) - self.began if self.began else 0


def _within(inner: Path, outer: Path) -> bool:
    return len(inner) > len(outer) and inner[: len(outer)] == outer


def _stack_link(item: Json) -> list[str]:
    """The name and the id of its stack, as they stand in a URL."""
    return next(str(each["href"]) for each in item["links"] if each["rel"] == "stack").split("/")[-2:]


def guest_stderr(stack: Stack, item: Json) -> str | None:
    """`item` is a failed deployment, or one of its events."""
    found = _attributes(stack, item).get("deploy_stderr")
    return str(found) if found else None


def _last_lines(stack: Stack, event: Json) -> list[str]:
    attributes = _attributes(stack, event, mask=True)
    streams = (str(attributes.get(name) or "").rstrip().splitlines() for name in ("deploy_stdout", "deploy_stderr"))
    return [text for lines in streams for text in lines[-3:]]


def _attributes(stack: Stack, item: Json, **query: bool) -> Json:
    name, stack_id = _stack_link(item)
    path = f"/stacks/{name}/{stack_id}/resources/{quote(item['resource_name'], safe='')}"
    try:
        return dict(stack.api.call("GET", path, None, **query)["resource"]["attributes"])
    except ApiError:
        return {}


def root_causes(failures: list[Json]) -> list[Json]:
    """Without the stacks that failed because a member did, and what was only stopped because of those."""
    holders = {each["path"][:length] for each in failures for length in range(1, len(each["path"]))}
    leaves = [each for each in failures if each["path"] not in holders]
    return [each for each in leaves if not _STOPPED.search(each["reason"])]

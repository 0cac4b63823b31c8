"""Everything that is stored about a root stack. A field that is added later must have a default."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from chalicelib.cloud.credential import Credential
from chalicelib.resources.contract import Child
from chalicelib.resources.steps import Outcome
from chalicelib.settings import settings

IN_PROGRESS, COMPLETE, FAILED = "IN_PROGRESS", "COMPLETE", "FAILED"

# The actions that converge a stack toward a template.
BUILDING = ("CREATE", "UPDATE", "ROLLBACK", "ADOPT", "RESTORE")

# A stack with this tag refuses deletion and replacement.
PROTECTED = "latent:protected"
# The kind of a project's records that note credentials which may need revoking.
DELEGATION = "delegation"


@dataclass
class Source:
    """A template with its files and environment. The environment holds the parameters."""

    template: Any  # Text or an object, as it was sent: text keeps the line numbers.
    files: dict[str, str] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)


@dataclass
class Answer:
    """The result of a look-up in the cloud."""

    value: Any = None
    error: str = ""
    kind: str = ""
    at: float = 0.0
    tries: int = 0  # Above zero while the cloud has not yet answered.


@dataclass
class Wanted:
    """The newest request on a root stack. The API writes it, and the engine only reads it."""

    root: str
    name: str
    project: str
    generation: int
    action: str  # One of BUILDING, or DELETE, SUSPEND, RESUME, CHECK or SNAPSHOT.
    at: float
    created: float
    credential: Credential
    source: str = ""  # The store sets this. Only CREATE, UPDATE and ADOPT take it up.
    token: str = field(default="", repr=False)  # The caller's, to revoke the credential with.
    foreign: bool = False  # The credential is an admin's token for another project, so it must make nothing.
    user: str = ""
    owner: str = ""  # The creator's name.
    endpoint: str = ""  # The service's base URL, for guests.
    timeout_mins: int | None = None
    disable_rollback: bool = True
    tags: list[str] = field(default_factory=list)

    # What the API shows until the driver has taken the request up.
    description: str = ""
    parameters: dict[str, str] = field(default_factory=dict)

    # For this request alone.
    answers: dict[str, Answer] = field(default_factory=dict)  # Look-ups that the API has already made.
    cancel: bool = False  # Fail the operation in progress, and do not roll back.
    abandon: bool = False  # DELETE: leave the cloud as it is.
    force: bool = False  # DELETE: finish, and list what could not be deleted.
    converge: bool = False  # UPDATE: compare with the cloud, not only with what is stored.
    adopt: dict[str, Any] = field(default_factory=dict)
    snapshot: str = ""  # The id to make or to restore.
    snapshot_name: str | None = None

    @property
    def timeout(self) -> float:
        return self.timeout_mins * 60 if self.timeout_mins else settings().stack_timeout


@dataclass
class Failure:
    kind: str
    path: str  # Such as resources.group.resources.0; empty if no resource is to blame.
    message: str

    def __str__(self) -> str:
        return ": ".join(part for part in (self.kind, self.path, self.message) if part)


@dataclass
class Stack:
    id: str
    name: str
    created: float
    source: str = ""  # Empty for no resources at all, as after the rollback of a create.
    region: str = ""
    description: str = ""
    parameters: dict[str, str] = field(default_factory=dict)  # As shown: hidden ones are masked.
    updated: float | None = None
    deleted: float | None = None
    scaled: bool = False  # A group in it has changed size, and metadata has yet to follow.

    # Nested stacks alone.
    parent: str | None = None
    owner: str = ""  # The version, in the parent, that this stack is.
    owner_name: str = ""
    owner_type: str = ""
    depth: int = 0
    spec: Child | None = None

    # The root alone.
    generation: int = 0  # Of the request last taken up.
    good_source: str = ""  # What a rollback returns to.
    sources: list[str] = field(default_factory=list)  # All that have been taken up and not yet dropped.

    # In a repair: each version to mend, with its drifted values. One that has none is replaced.
    repair: dict[str, dict[str, Any]] = field(default_factory=dict)

    # The newest operation.
    run: int = 0
    action: str = "INIT"
    status: str = COMPLETE
    reason: str = ""
    started: float = 0.0
    deadline: float = 0.0
    built: bool = False  # Its forward work is done.
    untidy: bool = False  # It left old versions for an ancestor's clean-up.
    defer: bool = False  # It is to do so, because the root may yet roll back.
    rollback: bool = False
    abandon: bool = False
    observe: bool = False
    condemned: list[str] = field(default_factory=list)  # The versions that a restart deletes and creates again.
    given: dict[str, Any] = field(default_factory=dict)  # The export to adopt or restore from.
    failure: Failure | None = None
    left: list[str] = field(default_factory=list)  # What a forced delete could not remove.

    @property
    def busy(self) -> bool:
        return self.status == IN_PROGRESS


@dataclass
class Step:
    """The unfinished work on a version."""

    verb: str  # A step of the type, or "nest" while a nested stack does the work.
    action: str
    started: float
    deadline: float
    quiet: bool = False  # It changes no status, and the stack's operation does not depend on it.
    due: float | None = 0.0  # None: only a signal wakes it. `Facts.timers` overrides it.
    tries: int = 0  # Failures in a row that may pass.
    state: dict[str, Any] = field(default_factory=dict)
    waiting: str | None = None  # Why, while it waits and does not poll.
    poked: bool = False  # A signal came that the step has not yet seen.
    reading: list[str] = field(default_factory=list)
    given: dict[str, Any] = field(default_factory=dict)
    launched: bool = False  # "nest": the child's operation has begun.


@dataclass
class Version:
    """One physical incarnation of a resource."""

    id: str
    stack: str
    name: str
    type: str  # As the template spells it.
    impl: str  # The built-in type behind it.
    marker: str
    created: float
    key: int = 0  # The signing key, and
    endpoint: str = ""  # the address, in what it hands to guests.
    file: str = ""  # For a template resource.
    current: bool = True
    action: str = "INIT"
    status: str = COMPLETE
    reason: str = ""
    run: int = 0  # The stack's operation in which its action began.
    serial: int = 0
    updated: float | None = None
    settled: float = 0.0

    props: dict[str, Any] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)  # The look-ups behind props, which a later update keeps.
    declared: dict[str, Any] | None = None  # The template's properties, where a restore has put others in props.
    old: dict[str, Any] | None = None  # The properties last applied, while an update is unfinished or has failed.
    changed: list[str] = field(default_factory=list)  # What that update changes.
    metadata: dict[str, Any] = field(default_factory=dict)
    update_policy: dict[str, Any] = field(default_factory=dict)
    deletion_policy: str = "Delete"
    requires: list[str] = field(default_factory=list)  # The versions that it was built on.
    held: list[str] = field(default_factory=list)  # Earlier ones, which a part of it may still use.

    physical_id: str | None = None
    data: dict[str, Any] = field(default_factory=dict)
    signals: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    read: float = 0.0  # When the attributes were read.
    actual: dict[str, Any] | None = None  # What `observe` saw in this operation,
    observed: int = 0  # which has this number.
    records: list[list[str]] = field(default_factory=list)  # The kind and key of each that it has published.

    step: Step | None = None
    last_batch: str = ""  # Keeps an outcome from being applied twice.
    failure: Failure | None = None
    made: bool = False  # Its create finished.
    broken: bool = False  # Only a replacement can mend it.
    doubt: bool = False  # A step's effect may never have been recorded.
    landing: float = 0.0  # That effect may come until this time, so no step runs before it.
    released: bool = False
    suspended: bool = False  # From when a suspend begins until a resume ends.
    external: bool = False
    reborn: int = 0  # The operation in which a restart deleted its predecessor of the same id.
    ghost: bool = False  # Not a resource: it only deletes a snapshot's copy.
    hook: str = ""  # The hook that it waits at.
    passed: list[str] = field(default_factory=list)  # Hooks cleared, as "run:hook".


@dataclass
class Snapshot:
    id: str
    name: str | None
    created: float
    source: str
    status: str = IN_PROGRESS
    reason: str = ""
    data: dict[str, Any] = field(default_factory=dict)  # An export.
    copies: list[list[Any]] = field(default_factory=list)  # (type, description) of each copy in the cloud.


@dataclass
class Facts:
    id: str = "facts"
    answers: dict[str, Answer] = field(default_factory=dict)  # This operation's look-ups, by "region|kind|value".
    # When a version, a look-up or a batch is next due. Kept together, so that a poll rewrites no version.
    timers: dict[str, float] = field(default_factory=dict)


@dataclass
class Finding:
    version: str
    path: str  # Resources' names from the root down, joined by slashes.
    kind: str  # missing, unhealthy, drift, or unknown when the cloud would not say.
    detail: str
    since: float
    actual: dict[str, Any] = field(default_factory=dict)  # The properties that have drifted.
    seen: int = 1  # In this many checks in a row.
    left: str = ""  # Why it has not been repaired.


@dataclass
class Health:
    id: str = "health"
    checks: int = 0  # How many have finished.
    checked: float | None = None  # When the last finished check began.
    findings: list[Finding] = field(default_factory=list)

    # The check in progress.
    started: float | None = None
    scheduled: bool = False
    waiting: list[str] = field(default_factory=list)
    sightings: dict[str, dict[str, Any]] = field(default_factory=dict)

    # Repairs since the last clean check, or the last request.
    repairs: int = 0
    next_repair: float = 0.0
    generation: int = 0


@dataclass
class Task:
    key: str  # A version's id, or a look-up's key.
    verb: str  # A step of a type, or lookup, revoke or sink.
    type: str = ""
    given: dict[str, Any] = field(default_factory=dict)  # All that `act` needs.


@dataclass
class Batch:
    """One attempt at some tasks. While it exists, nothing else touches their versions."""

    id: str
    region: str
    generation: int
    at: float
    tasks: list[Task]


@dataclass
class Message:
    """An item of a root's inbox."""

    # nudge:            none; the wanted state changed
    # signal:           version, body
    # note:             version, body (the text of an event)
    # unset_hook:       version, body (the hook's name)
    # mark:             version, body ({"unhealthy": bool, "reason": str})
    # delete_snapshot:  body (its id)
    # delete_nested:    body (the stack's id)
    # check:            body ({"scheduled": bool})
    # outcomes:         batch, outcomes; a task with none was not started
    # lost:             batch; its worker died
    # claimed:          batch, body (when its worker's time is up)
    kind: Literal[
        "nudge",
        "signal",
        "note",
        "unset_hook",
        "mark",
        "delete_snapshot",
        "delete_nested",
        "check",
        "outcomes",
        "lost",
        "claimed",
    ]
    id: str = ""  # The store sets this. Messages are taken in its order.
    version: str = ""
    body: Any = None
    batch: str = ""
    outcomes: dict[str, Outcome] = field(default_factory=dict)


@dataclass
class Event:
    seq: int  # Counts the events of a root and everything nested in it, from 1.
    time: float
    stack: str
    stack_name: str
    depth: int
    action: str
    status: str
    reason: str
    resource: str | None = None  # None for an event of the stack itself.
    type: str = ""
    physical_id: str | None = None
    version: str = ""
    ancestors: list[str] = field(default_factory=list)  # The ids of the stacks between the root and this one.


Entity = Stack | Version | Snapshot | Facts | Health | Batch

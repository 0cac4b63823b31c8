"""What users have asked for. The API writes these records, and the engine only reads them.

Every accepted request becomes a revision, which never changes. The driver takes revisions up in order, so two requests
that come within one of its rounds have the same effect as two that come far apart.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from msgspec import field

from chalicelib.cloud.credential import Credential
from chalicelib.engine.state.lookups import Reply
from chalicelib.engine.state.plans import Contract
from chalicelib.engine.state.versions import Destination, Version
from chalicelib.resources.words import Action
from chalicelib.stored import Value


class Source(Value, frozen=True):
    """A template with its files and environment. It is stored apart, under a digest of its content: its id."""

    # Text or an object, as it was sent. Text keeps the line numbers.
    template: Any = field(name="template")
    files: Mapping[str, str] = field(name="files", default={})
    # It holds the parameters' values too.
    environment: Mapping[str, Any] = field(name="environment", default={})


class Create(Value, frozen=True, tag="create"):
    action: ClassVar = Action.CREATE
    contract: Contract | None = field(name="contract", default=None)


class Adopt(Value, frozen=True, tag="adopt"):
    action: ClassVar = Action.ADOPT
    # The stack, as `abandon` gave it.
    export: Mapping[str, Any] = field(name="export")


class Update(Value, frozen=True, tag="update"):
    action: ClassVar = Action.UPDATE
    # Whether to compare the template with the cloud, and not only with what is stored.
    converge: bool = field(name="converge", default=False)
    # It was asked for as a repair, with the template that the stack has.
    repair: bool = field(name="repair", default=False)
    remove_added: bool = field(name="remove_added", default=False)
    # The revision whose source it brings back. What has been moved or imported since is undone.
    returns_to: int | None = field(name="returns_to", default=None)
    contract: Contract | None = field(name="contract", default=None)


class Release(Value, frozen=True, tag="release"):
    """Give objects up to another root."""

    action: ClassVar = Action.MOVE
    # By version.
    destinations: Mapping[str, Destination] = field(name="destinations")


class Receive(Value, frozen=True, tag="receive"):
    """Take over what another root has released."""

    action: ClassVar = Action.MOVE
    # That root's name.
    giver: str = field(name="giver")
    # As they are there.
    versions: tuple[Version, ...] = field(name="versions")


class Restore(Value, frozen=True, tag="restore"):
    action: ClassVar = Action.RESTORE
    snapshot: str = field(name="snapshot")


class Cancel(Value, frozen=True, tag="cancel"):
    """Undo the update in progress."""

    action: ClassVar = Action.ROLLBACK


class Stop(Value, frozen=True, tag="stop"):
    """Fail the operation in progress, and undo nothing."""

    # That operation's.
    action: Action = field(name="action")


class Delete(Value, frozen=True, tag="delete"):
    action: ClassVar = Action.DELETE
    # Forget the stack, and leave the cloud as it is.
    abandon: bool = field(name="abandon", default=False)
    # Finish even so, and list what could not be deleted.
    force: bool = field(name="force", default=False)


class Suspend(Value, frozen=True, tag="suspend"):
    action: ClassVar = Action.SUSPEND


class Resume(Value, frozen=True, tag="resume"):
    action: ClassVar = Action.RESUME


class Check(Value, frozen=True, tag="check"):
    action: ClassVar = Action.CHECK


class TakeSnapshot(Value, frozen=True, tag="snapshot"):
    action: ClassVar = Action.SNAPSHOT
    id: str = field(name="id")
    name: str | None = field(name="name", default=None)


Request = (
    Create
    | Adopt
    | Update
    | Restore
    | Cancel
    | Stop
    | Delete
    | Suspend
    | Resume
    | Check
    | TakeSnapshot
    | Release
    | Receive
)
# The requests that come with a template of their own.
WithTemplate = Create | Adopt | Update


class Author(Value, frozen=True):
    id: str = field(name="id")
    name: str = field(name="name")


class Options(Value, frozen=True):
    """A stack's settings. Each lasts until a request gives another value."""

    timeout_mins: int | None = field(name="timeout_mins", default=None)
    disable_rollback: bool = field(name="disable_rollback", default=True)
    tags: tuple[str, ...] = field(name="tags", default=())
    # The service's base URL, for the guests of resources that are made from now on.
    endpoint: str = field(name="endpoint", default="")


class Summary(Value, frozen=True):
    """What a listing shows of a template, kept so that the API need not parse one."""

    description: str = field(name="description", default="")
    # As they are shown: hidden ones are masked.
    parameters: Mapping[str, str] = field(name="parameters", default={})


class Landmark(Value, frozen=True):
    """A template that a rollback can return to."""

    revision: int = field(name="revision")
    # None is no resources at all, which is what the rollback of a create returns to.
    source: str | None = field(name="source")


class Revision(Value, frozen=True):
    # 1 is the create.
    number: int = field(name="number")
    at: float = field(name="at")
    author: Author = field(name="author")
    request: Request = field(name="request")
    # The id of the newest source that this request or an earlier one came with.
    source: str = field(name="source")
    options: Options = field(name="options", default=Options())
    summary: Summary = field(name="summary", default=Summary())
    # What undoing this request returns to, unless a later template has been built by the time that it is taken up.
    rollback_to: Landmark = field(name="rollback_to", default=Landmark(0, None))
    # Whether the stack is protected before or after it. The request that lifts protection still runs under it.
    protected: bool = field(name="protected", default=False)
    # The look-ups that the API has already made for it.
    lookups: Mapping[str, Reply] = field(name="lookups", default={})


class Access(Value, frozen=True):
    """What the stack's calls to the cloud run on."""

    credential: Credential = field(name="credential")
    # The credential is an admin's token for another project. What it made would land there, so it must make nothing.
    foreign: bool = field(name="foreign", default=False)
    # The token of whoever deletes the stack, with which the credential is revoked.
    revoker: Credential | None = field(name="revoker", default=None)
    # It is a standing one only in case the stack will work unattended. If what is built does not, it is revoked.
    provisional: bool = field(name="provisional", default=False)
    # The token of whoever sent the template, if it has a type that is `Trusting`.
    in_person: Credential | None = field(name="in_person", default=None)


class DesiredState(Value, frozen=True):
    """A root stack's identity, and the newest request on it."""

    root: str = field(name="root")
    name: str = field(name="name")
    project: str = field(name="project")
    created: float = field(name="created")
    # The name of the user who created it.
    creator: str = field(name="creator")
    access: Access = field(name="access")
    revision: Revision = field(name="revision")
    # Where its objects are. Empty until that has been found out for a stack of format 1, or if the cloud names none.
    region: str = field(name="region", default="")

    @property
    def tags(self) -> tuple[str, ...]:
        return self.revision.options.tags

"""The one door in: may this start now?

Requests, cancels, alarms, repairs and restarts all start work on a stack, and each is wrong in some states. If each had
its own guards, one would lack a guard that another has. So there is one table, and everything asks it. The API asks in
order to answer at once. The driver asks again, because the stack may have moved on in between.

    START   It begins, and supersedes any operation that is under way.
    WAIT    Not while this operation runs. The API answers 409. A request that it has already accepted is taken up when
            the operation ends. An alarm or a repair is dropped, since it comes again if it is still needed.
    REFUSE  It would end wrongly from here.

To look an answer up, find the row with `situation_of` and the column with `entrant_of`. In the table, START is GO and
REFUSE is NO. Where it says GO, `ask` may still say otherwise, for the stack's protection, an admin's token or a stack
that is held after a restore from backup, and so may `ask_to_scale`, for the group's own state.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import assert_never

from chalicelib.engine.state import requests
from chalicelib.engine.state.requests import DesiredState
from chalicelib.engine.state.stacks import BUILDING, Cause, Phase, Stack, Standing
from chalicelib.engine.state.tags import PROTECTED
from chalicelib.engine.state.tree import Tree
from chalicelib.engine.state.versions import Version
from chalicelib.resources.words import Action


class Entrant(enum.Enum):
    """What wants to start."""

    UPDATE = enum.auto()
    RESTORE = enum.auto()
    CANCEL = enum.auto()  # With a rollback.
    STOP = enum.auto()  # Without one.
    DELETE = enum.auto()
    DETACH = enum.auto()  # An abandon, a release, or the delete of one nested stack. The stack must hold still.
    VISIT = enum.auto()  # A suspend, resume, check, snapshot or receipt: a step for each resource, and no template.
    INSPECT = enum.auto()  # A health check.
    SCALE = enum.auto()
    REPAIR = enum.auto()
    RESTART = enum.auto()


class Situation(enum.Enum):
    """Where a root stands. Each value completes "The stack is"."""

    SETTLED = "at rest"
    UNFINISHED = "left from a create or an update that did not complete"
    HALF_ADOPTED = "left from an adoption that did not complete. Delete it, which lets its objects go, and adopt again"
    SUSPENDED = "suspended"
    HALF_DELETED = "partly deleted"
    CREATING = "being created"
    ADOPTING = "being adopted"
    UPDATING = "being updated"
    RESTORING = "being restored"
    ROLLING_BACK = "rolling back"
    CLEANING_UP = "deleting what it has replaced, so there is no way back"
    VISITING = "being resumed, checked or saved, or moving resources"
    SUSPENDING = "suspended, and busy"
    DELETING = "being deleted"


class Answer(enum.Enum):
    START = enum.auto()
    WAIT = enum.auto()
    REFUSE = enum.auto()


GO, WAIT, NO = Answer.START, Answer.WAIT, Answer.REFUSE

# fmt: off
_ROWS = {
    #                        update restore cancel stop delete detach visit inspect scale repair restart
    Situation.SETTLED:      (GO,    GO,     NO,    NO,  GO,    GO,    GO,   GO,     GO,   GO,    GO),
    Situation.UNFINISHED:   (GO,    GO,     NO,    NO,  GO,    GO,    GO,   GO,     GO,   NO,    NO),
    Situation.HALF_ADOPTED: (NO,    NO,     NO,    NO,  GO,    GO,    NO,   GO,     NO,   NO,    NO),
    Situation.SUSPENDED:    (NO,    GO,     NO,    NO,  GO,    GO,    GO,   NO,     NO,   NO,    NO),
    Situation.HALF_DELETED: (NO,    NO,     NO,    NO,  GO,    GO,    NO,   NO,     NO,   NO,    NO),
    Situation.CREATING:     (GO,    WAIT,   NO,    GO,  GO,    WAIT,  WAIT, WAIT,   GO,   WAIT,  WAIT),
    Situation.ADOPTING:     (WAIT,  WAIT,   NO,    NO,  GO,    WAIT,  WAIT, WAIT,   WAIT, WAIT,  WAIT),
    Situation.UPDATING:     (GO,    WAIT,   GO,    GO,  GO,    WAIT,  WAIT, WAIT,   GO,   WAIT,  WAIT),
    Situation.RESTORING:    (GO,    WAIT,   NO,    NO,  GO,    WAIT,  WAIT, WAIT,   GO,   WAIT,  WAIT),
    Situation.ROLLING_BACK: (GO,    WAIT,   NO,    NO,  GO,    WAIT,  WAIT, WAIT,   GO,   WAIT,  WAIT),
    Situation.CLEANING_UP:  (GO,    WAIT,   NO,    GO,  GO,    WAIT,  WAIT, WAIT,   GO,   WAIT,  WAIT),
    Situation.VISITING:     (GO,    WAIT,   NO,    NO,  GO,    WAIT,  WAIT, WAIT,   WAIT, WAIT,  WAIT),
    Situation.SUSPENDING:   (NO,    WAIT,   NO,    NO,  GO,    WAIT,  WAIT, WAIT,   NO,   NO,    NO),
    Situation.DELETING:     (NO,    WAIT,   NO,    NO,  GO,    WAIT,  WAIT, WAIT,   NO,   NO,    NO),
}
# fmt: on
TABLE = {situation: dict(zip(Entrant, row, strict=True)) for situation, row in _ROWS.items()}

# Whatever the table says, these are refused on a stack that is protected: their whole purpose is to destroy or let go.
_DESTRUCTIVE = frozenset({Entrant.DELETE, Entrant.DETACH, Entrant.RESTART})
# And these while the stack runs on an admin's token, with which they would make objects in the admin's project.
_UNATTENDED = frozenset({Entrant.SCALE, Entrant.REPAIR, Entrant.RESTART})


@dataclass(frozen=True)
class Verdict:
    answer: Answer
    situation: Situation
    why: str = ""  # A clause, to follow "because".
    protected: bool = False  # Only its protection is in the way.

    @property
    def starts(self) -> bool:
        return self.answer is Answer.START


def ask(entrant: Entrant, root: Stack, desired: DesiredState) -> Verdict:
    situation = situation_of(root)
    if entrant in _DESTRUCTIVE and PROTECTED in desired.tags:
        return Verdict(NO, situation, f"the stack has the tag {PROTECTED}", protected=True)
    if entrant in _UNATTENDED and desired.access.foreign:
        return Verdict(
            NO, situation, "the stack has no working credential of its project. An update by a member brings one"
        )
    if entrant in _UNATTENDED and root.baseline and (why := root.baseline.why_held):
        return Verdict(WAIT, situation, why)
    answer = TABLE[situation][entrant]
    return Verdict(answer, situation, "" if answer is GO else f"the stack is {situation.value}")


def ask_for_rest(root: Stack) -> Verdict:
    """A move between roots and a user's repair take the template as built, so neither may follow a failed update."""
    if (situation := situation_of(root)) is Situation.SETTLED:
        return Verdict(GO, situation)
    return Verdict(WAIT if root.busy else NO, situation, f"the stack is {situation.value}")


def ask_to_scale(tree: Tree, group: Version) -> Verdict:
    """A group scales by itself, so its own state matters as well as the root's."""
    verdict, members = ask(Entrant.SCALE, tree.root, tree.desired), tree.child(group)
    if not verdict.starts:
        return verdict
    if group.step or not group.physical.exists:
        return Verdict(WAIT, verdict.situation, f"{group.name} is already changing")
    # Its members are between two definitions, or some are kept for a rollback. A change of size would settle that.
    if (
        group.unfinished
        or (members and members.cleanup_pending)
        or any(each.operation.action is Action.DELETE for each in tree.lineage(members or tree.root))
    ):
        return Verdict(NO, verdict.situation, f"the last update of {group.name} has not completed")
    return verdict


def ask_to_redefine(tree: Tree, group: Version) -> Verdict:
    """Changing a group's members may replace them, outside any operation of the root's."""
    verdict = ask(Entrant.DETACH, tree.root, tree.desired)
    return ask_to_scale(tree, group) if verdict.starts else verdict


def situation_of(root: Stack) -> Situation:
    operation, baseline = root.operation, root.baseline
    assert baseline, "Only a root has a situation"
    if operation.action is Action.DELETE:
        return Situation.DELETING if operation.busy else Situation.HALF_DELETED
    if baseline.standing is Standing.HALF_ADOPTED:
        return Situation.ADOPTING if operation.busy else Situation.HALF_ADOPTED
    if baseline.suspended:
        return Situation.SUSPENDING if operation.busy else Situation.SUSPENDED
    if not operation.busy:
        return Situation.SETTLED if baseline.standing is Standing.SETTLED else Situation.UNFINISHED
    if operation.action not in BUILDING:
        return Situation.VISITING
    if operation.action is Action.ROLLBACK:
        return Situation.ROLLING_BACK
    if operation.action is Action.RESTORE:
        return Situation.RESTORING
    # A restart deletes first, so it has no way back from its start.
    if operation.phase is Phase.CLEANING or operation.cause is Cause.RESTART:
        return Situation.CLEANING_UP
    return Situation.CREATING if operation.action is Action.CREATE else Situation.UPDATING


def entrant_of(request: requests.Request) -> Entrant | None:
    """None for the request that makes a stack, which nothing can be in the way of."""
    match request:
        case requests.Create() | requests.Adopt():
            return None
        case requests.Update():
            return Entrant.UPDATE
        case requests.Restore():
            return Entrant.RESTORE
        case requests.Cancel():
            return Entrant.CANCEL
        case requests.Stop():
            return Entrant.STOP
        case requests.Delete():
            return Entrant.DETACH if request.abandon else Entrant.DELETE
        case requests.Release():
            return Entrant.DETACH
        case requests.Suspend() | requests.Resume() | requests.Check() | requests.TakeSnapshot() | requests.Receive():
            return Entrant.VISIT
        case _:
            assert_never(request)

"""The words that the engine and the types share."""

from __future__ import annotations

from chalicelib.stored import Word


class Action(Word):
    """What is being done to a stack or a resource, as clients see it: the UPDATE of UPDATE_COMPLETE."""

    INIT = "INIT"  # Nothing has been done yet.
    CREATE = "CREATE"
    ADOPT = "ADOPT"
    UPDATE = "UPDATE"
    ROLLBACK = "ROLLBACK"
    RESTORE = "RESTORE"
    DELETE = "DELETE"
    SUSPEND = "SUSPEND"
    RESUME = "RESUME"
    CHECK = "CHECK"
    SNAPSHOT = "SNAPSHOT"
    MOVE = "MOVE"  # Objects are released to another root, or received from one.
    SCALE = "SCALE"  # A group's, on an alarm.
    SIGNAL = "SIGNAL"  # Only in events.
    HEALTH = "HEALTH"  # Only in events.


class Verb(Word):
    """What a step does. Most name the type's method that is called."""

    CREATE = "create"
    ADOPT = "adopt"
    IMPORT = "import"  # SURVEY, and then `adopt`.
    SURVEY = "survey"  # Compare an object that the stack does not have with the resource that is to import it.
    RECEIVE = "receive"  # `read`, of an object that another root has released.
    UPDATE = "update"
    DELETE = "delete"
    READ = "read"
    CHECK = "check"
    INSPECT = "inspect"  # `check` and then `observe`.
    CONFIRM = "confirm"  # `read`, to learn whether the object is what an update's 404 was about.
    REVIVE = "revive"
    SUSPEND = "suspend"
    RESUME = "resume"
    SNAPSHOT = "snapshot"
    DELETE_SNAPSHOT = "delete_snapshot"
    RELEASE = "release"
    REACT = "react"
    NEST = "nest"  # The resource is a stack, whose own operation does the work.
    NOTHING = "nothing"  # Only the resource's status changes.

    @property
    def only_reads(self) -> bool:
        return self in (Verb.READ, Verb.CHECK, Verb.INSPECT, Verb.CONFIRM, Verb.SURVEY, Verb.RECEIVE)

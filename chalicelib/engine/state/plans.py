"""What a saved plan allows. The request that applies one carries this, and its operation may do nothing else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import field

from chalicelib.stored import Value


class Permit(Value, frozen=True):
    """What may be done to one resource. Each of these allows an update too."""

    # It may get a new object.
    makes: bool = field(name="makes", default=False)
    # It may do so in place of one that it has.
    replaces: bool = field(name="replaces", default=False)
    # Otherwise, those that an update may change.
    properties: frozenset[str] = field(name="properties", default=frozenset())
    erases: bool = field(name="erases", default=False)
    # The keys of the entries that others have added to its object, and that may be removed.
    removes: frozenset[str] = field(name="removes", default=frozenset())
    # It is a stack in which members may be made that the plan could not name, as a scaling group makes up its names.
    grows: bool = field(name="grows", default=False)

    def covers(self, other: Permit) -> bool:
        changes = self.makes or (other.properties <= self.properties and self.erases >= other.erases)
        return changes and self.makes >= other.makes and self.replaces >= other.replaces


class Contract(Value, frozen=True):
    # The saved plan's id.
    plan: str = field(name="plan")
    # What the tree was when the plan was made. See `fingerprint.py`.
    fingerprint: str = field(name="fingerprint")
    # By each resource's names from the root down, joined by slashes.
    permits: Mapping[str, Permit] = field(name="permits", default={})
    # The ids of the versions that may be deleted or let go.
    deletes: frozenset[str] = field(name="deletes", default=frozenset())

    def allows(self, place: Sequence[str], wanted: Permit) -> bool:
        if (permit := self.permits.get("/".join(place))) and permit.covers(wanted):
            return True
        above = (self.permits.get("/".join(place[:end])) for end in range(1, len(place)))
        return wanted.makes and not wanted.replaces and any(each and each.grows for each in above)

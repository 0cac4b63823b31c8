"""COMPLETE means that the cloud matches the template, at the moment that it is stored."""

import base64
import re
from collections import defaultdict

from tests.simulation.history import BUILDING
from tests.simulation.invariants.base import Invariant
from tests.simulation.scheduler import require
from tests.simulation.templates import FLEET_SIZES

# The facts that each kind of damage spoils, as (kind of object, fact). None stands for the object's being there.
_SPOILS = {
    ("delete", "servers"): {("servers", None), ("servers", "status"), ("servers", "volumes"), ("servers", "ports")},
    ("delete", "volumes"): {("volumes", None), ("servers", "volumes")},
    ("delete", "ports"): {("ports", None), ("servers", "ports"), ("floatingips", "port")},
    ("delete", "floatingips"): {("floatingips", None)},
    ("stop", "servers"): {("servers", "status")},
    ("detach", "ports"): {("servers", "ports")},
    ("detach", "volumes"): {("servers", "volumes")},
    **{("rename", kind): {(kind, "name")} for kind in ("servers", "volumes", "networks")},
}


class CompleteIsTrue(Invariant):
    def reported(self, stack, event):
        action = event.action.value
        if (
            event.status.value == "FAILED"
            and action in ("CHECK", "HEALTH")
            and re.search("missing|NotFound|SHUTOFF", event.reason)
        ):
            for damage in self.damages:
                attachment = event.resource == "disk"
                if damage.shown and event.physical_id == damage.thing.id and attachment == (damage.way == "detach"):
                    damage.reported = damage.reported or (action, self.time())

    def ended(self, stack, operation):
        if operation.status != "COMPLETE" or operation.action not in BUILDING or stack.lets_go:
            return
        if stack.requests[0].flawed:  # An adoption changes nothing, and a plain update leaves drift alone.
            return
        excused = {
            (damage.thing.place, *spoilt)
            for damage in self.damages
            if self._may_remain(damage, stack, operation)
            for spoilt in _SPOILS[damage.way, damage.thing.kind]
        }
        wrong = [text for key, text in self._differences(stack, operation.design) if key not in excused]
        require(not wrong, f"It is {operation.action}_COMPLETE, but {'; '.join(wrong)}")

    def _may_remain(self, damage, stack, operation):
        """Whether Latent has not seen it, or has and was not asked to mend it."""
        if self.history.owner(damage.thing) is not stack or (damage.mended or self.time()) < operation.started:
            return False
        if operation.request and operation.request.converge:
            return damage.at > operation.request.at
        seen_by, at = damage.reported or (None, self.time())
        gone = damage.way == "delete" or (damage.way, damage.thing.kind) == ("detach", "volumes")  # Its attachment.
        mends = operation.cause == "request" and (gone or (damage.way == "stop" and seen_by == "CHECK"))
        return not (mends and at < operation.started)

    def _differences(self, stack, design):
        """Each as ((place, kind, fact), words)."""
        found, wanted = defaultdict(list), defaultdict(list)
        for thing in self.ledger.living():
            if thing.place and (self.history.owner(thing) is stack or not self._is_left(stack, thing)):
                found[thing.place, thing.kind].append(thing)
        members = {self.history.custody[each].home for each in self.owned(stack) if each.place == "fleet"}
        size = min(max(len(members), FLEET_SIZES[0]), FLEET_SIZES[-1])
        for each in design.wanted(size) if design else ():
            wanted[each.place, each.kind].append(each)
        for place, kind in sorted({*found, *wanted}):
            things, wishes = found[place, kind], wanted[place, kind]
            if self._is_changing(stack, place):
                continue
            if len(things) != len(wishes):
                fact = None if len(things) < len(wishes) else "count"
                yield (place, kind, fact), f"{place} has {things} where it should have {len(wishes)} {kind}"
            for thing in things if wishes else ():
                facts = self._facts(thing)
                for name, value in wishes[0].facts.items():
                    if facts[name] != value and not self._is_lasting(stack, name, facts[name], value):
                        yield (place, kind, name), f"the {thing} has {name} {facts[name]!r}, and not {value!r}"

    def _is_left(self, stack, thing):
        """Whether it may be in the cloud without being the stack's: it was retained, or is another stack's."""
        return self.may_be_retained(thing) or thing.born < stack.requests[0].at

    def _is_changing(self, stack, place):
        """Whether an alarm's work on the nested stack there is under way, or has failed, apart from the root's."""
        design = stack.operation.design
        holder = stack.latest.get((stack.id, design.key(place, place) if design else place))
        own = holder and stack.latest.get((holder.physical_id, None))
        unattended = stack.operation.cause != "request" or (own and own.seq > holder.seq)
        return bool(own and own.status.value != "COMPLETE" and unattended)

    def _is_lasting(self, stack, name, actual, wanted):
        """A volume cannot shrink, and a restored server keeps its snapshot's image."""
        if name == "status":  # What was suspended when it was exported is adopted so.
            return (stack.operation.action, actual) == ("ADOPT", "SUSPENDED") and stack.suspended
        restored = any(each.action == "RESTORE" for stack in self.history.stacks.values() for each in stack.requests)
        return actual > wanted if name == "size" else name == "image" and actual is None and restored

    def _facts(self, thing):
        row, ledger = thing.row, self.ledger
        facts = {"name": row.get("name"), "label": row.get("description"), "size": row.get("size")}
        if thing.kind == "servers":
            text = base64.b64decode(row["user_data"]).decode()
            ports = [ledger.things[each["id"]].place for each in ledger.db.where("ports", device_id=thing.id)]
            return facts | {
                "label": row["metadata"].get("label"),
                "image": ledger.images.get(row["image_id"]),
                "flavor": row["flavor_id"],
                "user_data": re.search(r"data=(\w)", text)[1],
                "status": "deleting" if thing.doomed else row["status"],
                "volumes": [each.place for each in ledger.volumes_of(thing)],
                "ports": ports,
            }
        if thing.kind == "security_groups":
            rules = ledger.db.where("security_group_rules", security_group_id=thing.id)
            return {"protocols": [each["protocol"] for each in rules if each["protocol"]]}
        return facts | {"port": bool(row.get("port_id"))}

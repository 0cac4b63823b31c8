"""Trunks and their sub-ports."""

from chalicelib.local.sim.neutron.collection import REQUIRED, UUID, Collection, Field, bad_input, entries, fixed, routes
from chalicelib.local.sim.neutron.ports import PORTS
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, check, whole
from chalicelib.local.sim.world import World

SEGMENT = ("segmentation_type", "segmentation_id")


def _members(trunk: Row) -> list[str]:
    return [trunk["port_id"], *(each["port_id"] for each in trunk["sub_ports"])]


def _refuse_disabled(trunk: Row) -> None:
    if not trunk["admin_state_up"]:
        raise Refusal(409, f"Trunk {trunk['id']} is currently disabled.", "TrunkDisabled")


class Trunks(Collection):
    singular = "trunk"
    missing = ("TrunkNotFound", "Trunk {} could not be found.")
    fields = {
        "name": Field(str, ""),
        "port_id": Field(UUID, REQUIRED, put=False),
        "sub_ports": Field(list, [], put=False),
        "admin_state_up": Field(bool, True),
        "status": fixed("DOWN"),
    }

    def release(self, world: World, caller: Caller, row: Row) -> None:
        _refuse_disabled(row)

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        given = entries("sub_ports", row["sub_ports"], ("port_id", *SEGMENT))
        row["sub_ports"] = [each | {"segmentation_id": whole(each["segmentation_id"], SEGMENT[1])} for each in given]
        used = [key for trunk in world.db.all(self.kind) if trunk["id"] != row["id"] for key in _members(trunk)]
        for key in _members(row):
            PORTS.find(world, caller, key)
            if key in used and key == row["port_id"]:
                message = f"Port {key} is currently in use and is not eligible for use as a parent port."
                raise Refusal(409, message, "ParentPortInUse")
            if key in used:
                raise Refusal(409, f"Port {key} is in use by another trunk.", "TrunkPortInUse")
            used.append(key)
        tags = [each["segmentation_id"] for each in row["sub_ports"]]
        if any(each["segmentation_type"] != "vlan" for each in given) or not all(0 < tag < 4095 for tag in tags):
            raise bad_input("a sub-port needs the segmentation type vlan, and an id from 1 to 4094")
        if len(set(tags)) < len(tags):
            raise Refusal(409, f"A segmentation_id is already in use on trunk {row['id']}.", "DuplicateSubPort")


@routes("PUT", "/v2.0/trunks/{}/(add|remove)_subports")
def change_sub_ports(world: World, request: Request, key: str, verb: str) -> Reply:
    trunk = TRUNKS.owned(world, request.caller, key, "update")
    given = check(request.json(), {"sub_ports": list}, "body", ["sub_ports"])["sub_ports"]
    _refuse_disabled(trunk)
    wanted = trunk["sub_ports"] + given
    if verb == "remove":
        leaving = [each["port_id"] for each in entries("sub_ports", given, ("port_id",), SEGMENT)]
        if absent := [port for port in leaving if port not in _members(trunk)[1:]]:
            raise Refusal(404, f"SubPort {absent[0]} on trunk {key} could not be found.", "SubPortNotFound")
        wanted = [each for each in trunk["sub_ports"] if each["port_id"] not in leaving]
    return Reply(200, TRUNKS.update(world, request.caller, trunk, {"sub_ports": wanted}))


@routes("GET", "/v2.0/trunks/{}/get_subports")
def list_sub_ports(world: World, request: Request, key: str) -> Reply:
    return Reply(200, {"sub_ports": TRUNKS.find(world, request.caller, key)["sub_ports"]})


TRUNKS = Trunks()

"""Port forwardings, which live below a floating IP."""

from chalicelib.local.sim.neutron.collection import REQUIRED, UUID, Collection, Field, routes
from chalicelib.local.sim.neutron.floating import FLOATING_IPS, FORWARDING, forwardings_of, router_between
from chalicelib.local.sim.neutron.ports import PORTS, drop_forwarding
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal, Reply, Request, pick
from chalicelib.local.sim.world import World

ENDS = ("floatingip_id protocol external_port", "internal_port_id protocol internal_ip_address internal_port")


def _bad(reason: str) -> Refusal:
    return Refusal(400, f"Bad port_forwarding request: {reason}.", "BadRequest")


class Forwardings(Collection):
    singular = "port_forwarding"
    missing = ("PortForwardingNotFound", "Port Forwarding {} could not be found.")
    fields = {
        "floatingip_id": Field(UUID, REQUIRED, put=False),
        "protocol": Field(("tcp", "udp", "icmp", "icmp6", "sctp", "dccp"), REQUIRED),
        "external_port": Field(int, REQUIRED),
        "internal_port": Field(int, REQUIRED),
        "internal_port_id": Field(UUID, REQUIRED),
        "internal_ip_address": Field(str, REQUIRED),
    }

    def register(self) -> None:
        for method in ("GET", "POST"):
            routes(method, "/v2.0/floatingips/{}/port_forwardings")(self._all)
        for method in ("GET", "PUT", "DELETE"):
            routes(method, "/v2.0/floatingips/{}/port_forwardings/{}")(self._one)

    def view(self, world: World, row: Row) -> Row:
        return pick(row, FORWARDING)

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        floating = FLOATING_IPS.find(world, caller, row["floatingip_id"])
        if floating["port_id"]:
            raise Refusal(409, f"Floating IP {floating['id']} is associated with a port.", "FloatingIPInUse")
        port = PORTS.find(world, caller, row["internal_port_id"])
        if not (held := [ip for ip in port["fixed_ips"] if ip["ip_address"] == row["internal_ip_address"]]):
            raise _bad(f"Requested internal IP address {row['internal_ip_address']} is not suitable for the port")
        for ends in ENDS:
            if any(other["id"] != row["id"] for other in world.db.where(self.kind, **pick(row, ends))):
                raise _bad("A duplicate port forwarding entry with same attributes already exists")
        try:
            router_id = router_between(world, port, held[0]["subnet_id"], floating["floating_network_id"])
        except Refusal as error:
            raise _bad(f"{error.message.partition('.')[0]}. Cannot set Port forwarding for port {port['id']}") from None
        world.db.change("floatingips", floating["id"], router_id=router_id)

    def delete(self, world: World, caller: Caller, row: Row) -> None:
        drop_forwarding(world, row)

    def _all(self, world: World, request: Request, floating_id: str) -> Reply:
        floating = FLOATING_IPS.find(world, request.caller, floating_id)
        if request.method == "GET":
            return self.search(world, request, forwardings_of(world, floating))
        given = request.member(self.singular) | {"floatingip_id": floating_id, "project_id": floating["project_id"]}
        return self._reply(world, request, 201, self.create(world, request.caller, given))

    def _one(self, world: World, request: Request, floating_id: str, key: str) -> Reply:
        FLOATING_IPS.find(world, request.caller, floating_id)
        if self.find(world, request.caller, key)["floatingip_id"] != floating_id:
            raise Refusal(404, self.missing[1].format(key), self.missing[0])
        return {"GET": self._get, "PUT": self._put, "DELETE": self._delete}[request.method](world, request, key)


FORWARDINGS = Forwardings()

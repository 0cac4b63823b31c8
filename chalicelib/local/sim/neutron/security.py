"""Security groups and their rules."""

from chalicelib.local.sim.neutron.addresses import cidr
from chalicelib.local.sim.neutron.collection import REQUIRED, UUID, Collection, Field, bad_input, fixed
from chalicelib.local.sim.store import Row
from chalicelib.local.sim.web import Caller, Refusal
from chalicelib.local.sim.world import World

PROTOCOLS = {
    "ah": 51,
    "dccp": 33,
    "egp": 8,
    "esp": 50,
    "gre": 47,
    "icmp": 1,
    "igmp": 2,
    "ip": 0,
    "ipip": 4,
    "hopopt": 0,
    "ipv6-encap": 41,
    "ipv6-frag": 44,
    "ipv6-icmp": 58,
    "icmpv6": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ipv6-route": 43,
    "ospf": 89,
    "pgm": 113,
    "rsvp": 46,
    "sctp": 132,
    "tcp": 6,
    "udp": 17,
    "udplite": 136,
    "vrrp": 112,
}
WITH_PORTS = {PROTOCOLS[name] for name in ("tcp", "udp", "udplite", "sctp", "dccp")}
ICMP = {PROTOCOLS["icmp"], PROTOCOLS["icmpv6"]}


class Groups(Collection):
    singular = "security_group"
    missing = ("SecurityGroupNotFound", "Security group {} does not exist")
    fields = {"name": Field(str, ""), "stateful": Field(bool, True), "shared": fixed(False)}

    def view(self, world: World, row: Row) -> Row:
        return row | {"security_group_rules": world.db.where(RULES.kind, security_group_id=row["id"])}

    def create(self, world: World, caller: Caller, given: Row) -> Row:
        group = super().create(world, caller, given)
        for ethertype in ("IPv4", "IPv6"):
            rule = {"security_group_id": group["id"], "direction": "egress", "ethertype": ethertype}
            RULES.create(world, Caller(project_id=group["project_id"]), rule)
        return group

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        if old and old["name"] == "default" != row["name"]:
            raise Refusal(409, "Updating default security group not allowed.", "SecurityGroupCannotUpdateDefault")
        others = world.db.where(self.kind, name="default", project_id=row["project_id"])
        if row["name"].lower() == "default" and any(other["id"] != row["id"] for other in others):
            raise Refusal(409, "Default security group already exists.", "SecurityGroupDefaultAlreadyExists")

    def release(self, world: World, caller: Caller, row: Row) -> None:
        if any(row["id"] in port["security_groups"] for port in world.db.all("ports")):
            raise Refusal(409, f"Security Group {row['id']} in use.", "SecurityGroupInUse")
        if row["name"] == "default" and not caller.admin:
            message = "Insufficient rights for removing default security group."
            raise Refusal(409, message, "SecurityGroupCannotRemoveDefault")
        for field in ("security_group_id", "remote_group_id"):
            for rule in world.db.where(RULES.kind, **{field: row["id"]}):
                world.db.drop(RULES.kind, rule["id"])


class Rules(Collection):
    singular = "security_group_rule"
    missing = ("SecurityGroupRuleNotFound", "Security group rule {} does not exist")
    fields = {
        "description": Field(str, "", put=False),
        "security_group_id": Field(UUID, REQUIRED, put=False),
        "direction": Field(("ingress", "egress"), REQUIRED, put=False),
        "ethertype": Field(str, "IPv4", put=False),
        "protocol": Field(object, put=False),
        "port_range_min": Field(int, put=False),
        "port_range_max": Field(int, put=False),
        "remote_ip_prefix": Field(str, put=False),
        "remote_group_id": Field(UUID, put=False),
        "remote_address_group_id": Field(UUID, put=False),
        "normalized_cidr": fixed(),
    }

    def prepare(self, world: World, caller: Caller, row: Row, old: Row | None) -> None:
        GROUPS.find(world, caller, row["security_group_id"])
        row["ethertype"] = {"ipv4": "IPv4", "ipv6": "IPv6"}.get(row["ethertype"].lower())
        if row["ethertype"] is None:
            raise bad_input("ethertype must be IPv4 or IPv6")
        if row["protocol"] is not None:
            row["protocol"] = str(row["protocol"]).lower()
        _check_ports(row)
        if row["remote_address_group_id"]:
            message = f"Address group {row['remote_address_group_id']} could not be found."
            raise Refusal(404, message, "AddressGroupNotFound")
        if row["remote_group_id"] and row["remote_ip_prefix"]:
            message = "Only one of remote_ip_prefix or remote_group_id or remote_address_group_id may be provided."
            raise Refusal(400, message, "SecurityGroupMultipleRemoteEntites")
        if row["remote_group_id"]:
            GROUPS.find(world, caller, row["remote_group_id"])
        if row["remote_ip_prefix"]:
            block = cidr(row["remote_ip_prefix"], "remote_ip_prefix")
            if f"IPv{block.version}" != row["ethertype"]:
                message = f"Conflicting value ethertype {row['ethertype']} for CIDR {row['remote_ip_prefix']}"
                raise Refusal(400, message, "SecurityGroupRuleParameterConflict")
            row["normalized_cidr"] = str(block)
            if "/" not in row["remote_ip_prefix"]:
                row["remote_ip_prefix"] = str(block)
        for other in world.db.where(self.kind, security_group_id=row["security_group_id"]):
            if other["id"] != row["id"] and _meaning(other) == _meaning(row):
                message = f"Security group rule already exists. Rule id is {other['id']}."
                raise Refusal(409, message, "SecurityGroupRuleExists")


def _protocol(rule: Row) -> int | None:
    name = rule["protocol"]
    if name in (None, "any") or name in PROTOCOLS:
        return PROTOCOLS.get(name)
    if name.isdecimal() and int(name) < 256:
        return int(name)
    raise Refusal(400, f"Security group rule protocol {name} not supported.", "SecurityGroupRuleInvalidProtocol")


def _check_ports(rule: Row) -> None:
    protocol, low, high = _protocol(rule), rule["port_range_min"], rule["port_range_max"]
    if low is None and high is None:
        return
    for port in (low, high):
        if port is not None and not 0 <= port <= 65535:
            raise Refusal(400, f"Invalid value for port {port}", "SecurityGroupInvalidPortValue")
    if protocol is None:
        message = "Must also specify protocol if port range is given."
        raise Refusal(400, message, "SecurityGroupProtocolRequiredWithPorts")
    if protocol in WITH_PORTS:
        if 0 in (low, high):
            raise Refusal(400, "Invalid value for port 0", "SecurityGroupInvalidPortValue")
        if low is None or high is None or low > high:
            message = "For TCP/UDP protocols, port_range_min must be <= port_range_max"
            raise Refusal(400, message, "SecurityGroupInvalidPortRange")
        if (low, high) == (1, 65535):
            rule["port_range_min"] = rule["port_range_max"] = None
    elif protocol not in ICMP:
        message = f"Port cannot be specified for protocol {rule['protocol']}."
        raise Refusal(400, message, "SecurityGroupInvalidProtocolForPort")
    elif low is None or max(low, high or 0) > 255:
        message = "Invalid value for ICMP type or code. It must be 0 to 255, and a code needs a type."
        raise Refusal(400, message, "SecurityGroupInvalidIcmpValue")


def _meaning(rule: Row) -> tuple[object, ...]:
    prefix = None if rule["remote_ip_prefix"] in ("0.0.0.0/0", "::/0", "") else rule["remote_ip_prefix"]
    same = ("direction", "ethertype", "port_range_min", "port_range_max", "remote_group_id")
    return _protocol(rule), prefix, *(rule[name] for name in same)


def default_group(world: World, project_id: str) -> Row:
    """The project's default group, which is made on first need."""
    if found := world.db.where(GROUPS.kind, name="default", project_id=project_id):
        return found[0]
    owner = Caller(project_id=project_id)
    group = GROUPS.create(world, owner, {"name": "default", "description": "Default security group"})
    for ethertype in ("IPv4", "IPv6"):
        rule = {"security_group_id": group["id"], "remote_group_id": group["id"], "direction": "ingress"}
        RULES.create(world, owner, rule | {"ethertype": ethertype})
    return group


GROUPS = Groups()
RULES = Rules()

from tests.resources.cases.neutron import NET, SUBNET
from tests.resources.harness import Case, Need, unique

LDAP, KERBEROS = (Need("OS::Manila::SecurityService", {"type": kind}) for kind in ("ldap", "kerberos"))
NETWORK = Need("OS::Manila::ShareNetwork", {"neutron_subnet": SUBNET})


def rule(prefix, level=None):
    return {"access_type": "ip", "access_to": prefix} | ({"access_level": level} if level else {})


def has_only_its_rules(share):
    listed = share.bench.cloud.post("shared_file_system", f"/shares/{share.id}/action", {"access_list": None})
    held = sorted((each["access_to"], each["access_level"], each["state"]) for each in listed["access_list"])
    assert held == [
        (each["access_to"], each.get("access_level", "rw"), "active") for each in share.props["access_rules"]
    ]
    assert share.attribute("export_locations")


CASES = [
    Case(
        "OS::Manila::Share",
        {"share_protocol": "NFS", "size": 1, "share_type": "default", "description": "mine"}
        | {"metadata": {"a": 1, "b": "x"}, "access_rules": [rule("10.1.0.0/24"), rule("10.2.0.0/24", "ro")]},
        drift={"access_rules": [rule("10.1.0.0/24", "ro")], "metadata": {"a": 2}},
        update={"name": "renamed", "size": 2, "description": None, "metadata": {"c": "y"}}
        | {"access_rules": [rule("10.2.0.0/24"), rule("10.3.0.0/24", "ro")]},
        replace={"share_type": "networked", "share_network": NETWORK},
        expect={"status": "available", ("show", "metadata"): {"a": "1", "b": "x"}},
        expect_updated={("show", "size"): 2, ("show", "name"): "renamed", ("show", "metadata"): {"c": "y"}},
        verify=has_only_its_rules,
    ),
    Case(
        "OS::Manila::ShareNetwork",
        {"neutron_subnet": SUBNET, "security_services": [LDAP], "description": "mine"},
        drift={"security_services": []},
        update={"name": "renamed", "security_services": [KERBEROS], "neutron_network": NET},
        replace={},
        expect={("show", "neutron_net_id"): NET, ("show", "description"): "mine", "cidr": None},
        expect_updated={("show", "name"): "renamed"},
    ),
    Case(
        "OS::Manila::SecurityService",
        {"type": "ldap", "server": "ldap.example.org", "user": "reader", "password": unique(), "dns_ip": "10.0.0.2"},
        drift={"server": "other.example.org"},
        update={"password": (password := unique()), "domain": "example.org", "dns_ip": None},
        replace={"type": "kerberos"},
        expect={("show", "server"): "ldap.example.org"},
        expect_updated={("show", "password"): password, ("show", "dns_ip"): ""},
    ),
    Case(
        "OS::Manila::ShareType",
        {"name": unique(), "driver_handles_share_servers": False, "is_public": False, "extra_specs": {"a": 1}},
        drift={"extra_specs": {"a": 2}},
        update={"extra_specs": {"b": "x"}},
        replace={"snapshot_support": False},
        expect={("show", "extra_specs", "snapshot_support"): "True", ("show", "share_type_access:is_public"): False},
        expect_updated={("show", "extra_specs", "a"): None, ("show", "extra_specs", "b"): "x"},
        admin=True,
    ),
]

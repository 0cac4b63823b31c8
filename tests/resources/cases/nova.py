from cryptography import x509
from cryptography.hazmat.primitives import serialization

from tests.resources.cases.neutron import FLOATING, GROUP, INTERFACE, NET, PORT, SUBNET
from tests.resources.harness import Case, Need, unique

SMALL = {"image": "cirros", "flavor": "m1.tiny", "user_data_format": "RAW"}
SERVER = Need("OS::Nova::Server", SMALL | {"networks": [{"network": NET}]}, after=(SUBNET,), shared=True)
OTHER_SERVER = Need("OS::Nova::Server", SMALL | {"networks": [{"subnet": SUBNET}]}, shared=True)
KEY = Need("OS::Nova::KeyPair", {"name": unique()})
PLACEMENT = Need("OS::Nova::ServerGroup", {"policies": ["soft-affinity"]})
ROOT = Need("OS::Cinder::Volume", {"size": 1, "image": "cirros"})


def member_project(bench):
    return bench.member_project_id


def compute_host(bench):
    return bench.cloud.get("compute", "/os-services", params={"binary": "nova-compute"})["services"][0]["host"]


def halves_match(pair):
    public = pair.attribute("public_key").encode()
    private = serialization.load_pem_private_key(pair.attribute("private_key").encode(), None)
    if pair.props["type"] == "x509":
        assert x509.load_pem_x509_certificate(public).public_key() == private.public_key()
    else:
        assert serialization.load_ssh_public_key(public) == private.public_key()


def port_is_as_asked(server):
    (entry,) = server.props["networks"]
    floating, fixed = server.attribute("addresses", entry["network"])
    assert (floating["OS-EXT-IPS:type"], fixed["addr"]) == ("floating", "10.71.0.231")
    assert fixed["subnets"][0]["cidr"] == "10.71.0.0/24"
    port = server.bench.cloud.get("network", f"/ports/{fixed['port']}")["port"]
    assert port["security_groups"] == server.props["security_groups"]
    pairs = entry["port_extra_properties"].get("allowed_address_pairs", [])
    assert [each["ip_address"] for each in port["allowed_address_pairs"]] == [each["ip_address"] for each in pairs]


def floating_ip_reaches_server(association):
    cloud = association.bench.cloud
    port = cloud.get("network", f"/floatingips/{association.props['floating_ip']}")["floatingip"]["port_id"]
    assert cloud.get("network", f"/ports/{port}")["port"]["device_id"] == association.props["server_id"]


OWN_PORT = {"network": NET, "subnet": SUBNET, "fixed_ip": "10.71.0.231", "floating_ip": FLOATING}

CASES = [
    Case(
        "OS::Nova::Server",
        SMALL
        | {"networks": [{"uuid": NET}], "key_name": KEY, "tags": ["a", "b"], "metadata": {"n": [1], "gone": "x"}}
        | {"user_data": "#!/bin/sh\n", "config_drive": True},
        after=(SUBNET,),
        update={"name": "renamed", "flavor": "m1.small", "tags": ["c"], "metadata": {"n": 2}},
        expect={"tags": ["a", "b"], ("show", "metadata"): {"n": "[1]", "gone": "x"}, ("show", "key_name"): KEY},
        expect_updated={"name": "renamed", "tags": ["c"], ("show", "metadata"): {"n": "2"}},
        simulated=True,
    ),
    Case(
        "OS::Nova::Server",
        SMALL
        | {"networks": [OWN_PORT | {"port_extra_properties": {"allowed_address_pairs": [{"ip_address": "10.9.9.9"}]}}]}
        | {"security_groups": [GROUP]},
        update={"networks": [OWN_PORT | {"port_extra_properties": {}}]},
        expect={"first_address": "10.71.0.231"},
        verify=port_is_as_asked,
        simulated=True,
        label="own-port",
    ),
    Case(
        "OS::Nova::Server",
        SMALL
        | {"networks": [{"port": PORT, "tag": "front"}], "personality": {"/etc/motd": "hello"}, "admin_pass": "one"}
        | {"scheduler_hints": {"group": PLACEMENT}, "diskConfig": "AUTO", "availability_zone": "nova"}
        | {
            "block_device_mapping_v2": [
                {"image_id": "cirros", "volume_size": 1, "boot_index": -1, "delete_on_termination": True}
            ]
        },
        update={"admin_pass": "two"},
        expect={"first_address": PORT.attr("fixed_ips", 0, "ip_address"), ("show", "OS-DCF:diskConfig"): "AUTO"},
        label="rarities",
    ),
    Case(
        "OS::Nova::Server",
        {"flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
        | {"block_device_mapping": [{"device_name": "vda", "volume_id": ROOT}]},
        expect={("show", "os-extended-volumes:volumes_attached", 0, "id"): ROOT, "networks": {}, "first_address": ""},
        simulated=True,
        label="from-volume",
    ),
    Case("OS::Nova::KeyPair", {"name": unique(), "save_private_key": True}, verify=halves_match, simulated=True),
    Case(
        "OS::Nova::KeyPair",
        {"name": unique(), "save_private_key": True, "type": "x509"},
        verify=halves_match,
        simulated=True,
        label="x509",
    ),
    Case(
        "OS::Nova::KeyPair",
        {"name": unique(), "public_key": KEY.attr("public_key")},
        expect={"public_key": KEY.attr("public_key"), "private_key": ""},
        simulated=True,
        label="given",
    ),
    Case(
        "OS::Nova::ServerGroup",
        {"name": unique(), "rules": {"max_server_per_host": 2}},
        expect={("show", "policy"): "anti-affinity", ("show", "rules"): {"max_server_per_host": 2}},
    ),
    Case("OS::Nova::FloatingIP", {}, expect={"pool": FLOATING.attr("floating_network_id")}, simulated=True),
    Case(
        "OS::Nova::FloatingIPAssociation",
        {"floating_ip": FLOATING, "server_id": SERVER},
        update={"server_id": OTHER_SERVER},
        after=(INTERFACE,),
        verify=floating_ip_reaches_server,
        simulated=True,
    ),
    Case(
        "OS::Nova::Flavor",
        {"ram": 64, "vcpus": 1, "ephemeral": 2, "is_public": False, "extra_specs": {"a": 1, "b": "x"}},
        update={"extra_specs": {"a": 2}, "tenants": [member_project]},
        expect={"is_public": False, "extra_specs": {"a": "1", "b": "x"}, ("show", "OS-FLV-EXT-DATA:ephemeral"): 2},
        expect_updated={"extra_specs": {"a": "2"}},
        admin=True,
    ),
    Case(
        "OS::Nova::HostAggregate",
        {"name": unique(), "metadata": {"a": 1}},
        update={"name": unique(), "metadata": {"b": "x"}, "hosts": [compute_host]},
        expect={("show", "metadata"): {"a": "1"}},
        expect_updated={("show", "metadata"): {"b": "x"}, ("show", "hosts"): [compute_host]},
        admin=True,
    ),
    Case(
        "OS::Nova::Quota",
        {"project": lambda bench: bench.project_id, "key_pairs": 77, "metadata_items": 99},
        update={"key_pairs": -1, "metadata_items": None},
        expect={("show", "key_pairs"): 77},
        expect_updated={("show", "key_pairs"): -1, ("show", "metadata_items"): 128},
        admin=True,
        lasts=True,
    ),
]
